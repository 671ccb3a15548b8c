//! `looper wait`.

use std::path::Path;
use std::process::ExitCode;

use crate::cli::project::Project;
use crate::cli::ui::{output, summary};
use crate::model::{AttentionKind, Context, Exit, ExitReason, Problem, Result, Run, Session, State};
use crate::report::{JournalFollower, poll};
use crate::report::{RunState, StatusReport};
use crate::runtime::Inbox;

pub fn run() -> Result<ExitCode> {
    let project = Project::here()?;
    let repository = project.require_repository()?;
    let mut journal = JournalFollower::new(repository.clone());
    let (state, exit) = journal.follow(|journal| {
        let state = journal.state()?;
        if journal.controller.is_none() {
            return last_exit(&state).map(|exit| Some((state, Some(exit))));
        }
        Ok(if is_idle(journal)? && is_idle_after_rereading_files(journal)? {
            Some((journal.state()?, None))
        } else {
            None
        })
    })?;
    if exit.as_ref().is_some_and(|exit| exit.reason == ExitReason::Complete) {
        let view = project.observer()?.view;
        let report = StatusReport::new(&view);
        if report.state == RunState::Complete
            && let report = report.with_later_edits(&view, Some(repository))
            && report.state != RunState::Complete
        {
            output::result(format_args!("{}\n\n{}", summary::describe(&report), summary::next_step(&report)));
            return Ok(ExitReason::NoRunnableTasks.exit_code().into());
        }
    }
    summary::print_closing(&state, exit.as_ref(), Some(repository));
    Ok(exit.map_or_else(|| reason_at_rest(&state), |exit| exit.reason).exit_code().into())
}

fn is_idle(journal: &mut JournalFollower) -> Result<bool> {
    journal.state().map(|state| journal.live_session(&state).is_some_and(|session| session.idle))
}

/// Has the controller read the files that it watches, so that an edit saved just before this command counts.
fn is_idle_after_rereading_files(journal: &mut JournalFollower) -> Result<bool> {
    let Some(asked) = journal.controller.clone() else { return Ok(false) };
    let refresh = Inbox::of(&asked)
        .ask_for_refresh()
        .cannot_at("reach the controller through", Path::new(&asked.runtime))?;
    poll(|| {
        // Before the journal is read, which then has whatever the edit led to.
        let has_read_files = refresh.is_answered();
        journal.refresh()?;
        if journal.controller.as_ref().is_none_or(|holder| holder.session != asked.session) {
            return Ok(Some(false));
        }
        has_read_files.then(|| is_idle(journal)).transpose()
    })
}

/// The reason with which `--once` would have exited in this state.
fn reason_at_rest(state: &State) -> ExitReason {
    let has_only_done_objectives = state.backlogs().next().is_none()
        && state.objectives().next().is_some()
        && !state.objectives().any(Run::is_pending_objective);
    match state.session.iter().flat_map(|session| &session.holds).next() {
        Some(hold) if hold.kind == AttentionKind::InvalidTaskFile => ExitReason::Error,
        None if state.is_fulfilled() || has_only_done_objectives => ExitReason::Complete,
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
        Some(Session { is_one_off: true, .. }) => Ok(Exit::because(reason_at_rest(state))),
        Some(Session { exit: Some(exit), .. }) => Ok(exit.clone()),
    }
}
