//! `looper wait`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::project::Project;
use super::request::LOOK_EVERY;
use super::summary;
use crate::git::Repository;
use crate::model::{AttentionKind, Context, Exit, ExitReason, Problem, Result, Session, State};
use crate::runtime::{Holder, Inbox};
use crate::store;

const LOOK_AT_THE_JOURNAL_EVERY: Duration = Duration::from_millis(200);

pub fn run() -> Result<ExitCode> {
    let project = Project::here()?;
    let repository = project.require_repository()?;
    loop {
        // In this order, so that the state of a controller that has gone is its last.
        let holder = Holder::of(&repository.common_dir);
        let state = project.state()?;
        let Some(holder) = holder else {
            let exit = last_exit(&state)?;
            return Ok(conclude(&state, Some(&exit), exit.reason));
        };
        if is_idle(&state, &holder) && has_seen_every_edit(repository, &holder)? {
            let state = store::read_state(repository)?.unwrap_or_default();
            if is_idle(&state, &holder) {
                return Ok(conclude(&state, None, reason_at_rest(&state)));
            }
        }
        std::thread::sleep(LOOK_AT_THE_JOURNAL_EVERY);
    }
}

fn is_idle(state: &State, holder: &Holder) -> bool {
    state
        .session
        .as_ref()
        .is_some_and(|session| session.id == holder.session && session.idle && session.exit.is_none())
}

/// An edit that was saved just before this command began counts.
fn has_seen_every_edit(repository: &Repository, holder: &Holder) -> Result<bool> {
    let knock =
        Inbox::of(holder).knock().cannot_at("reach the controller through", Path::new(&holder.runtime))?;
    while !knock.is_answered() {
        if !holder.is_still_at(&repository.common_dir) {
            return Ok(false);
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(true)
}

/// What `--once` would have ended with.
fn reason_at_rest(state: &State) -> ExitReason {
    match state.session.iter().flat_map(|session| &session.holds).next() {
        Some(hold) if hold.kind == AttentionKind::InvalidTaskFile => ExitReason::Error,
        None if state.is_fulfilled() => ExitReason::Complete,
        _ => ExitReason::NoRunnableTasks,
    }
}

fn last_exit(state: &State) -> Result<Exit> {
    match &state.session {
        None => Err(Problem::new("Looper has not run in this repository", "Start it with `looper start`.")),
        Some(Session { exit: None, .. }) => Err(Problem::new(
            "Looper is not running, and its last session did not end cleanly",
            "`looper start` recovers the run.",
        )),
        Some(Session { errand: true, .. }) => Ok(Exit::because(reason_at_rest(state))),
        Some(Session { exit: Some(exit), .. }) => Ok(exit.clone()),
    }
}

fn conclude(state: &State, exit: Option<&Exit>, reason: ExitReason) -> ExitCode {
    summary::print_closing(state, exit);
    reason.exit_code().into()
}
