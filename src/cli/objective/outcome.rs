//! Follows a `looper do` to its end, and says how it ended.

use std::process::ExitCode;
use std::time::Duration;

use crate::cli::progress::Display;
use crate::cli::{output, summary};
use crate::controller::Progress;
use crate::git::Repository;
use crate::model::{Context, Exit, ExitReason, Result, Run, RunId, Settings, Status, Task, question, text};
use crate::report::spending;
use crate::runtime::Holder;
use crate::store;

const LOOK_EVERY: Duration = Duration::from_millis(100);

/// While another process works on it. Returns that one's exit, if it ends first.
pub fn follow(
    repository: &Repository,
    run: &Run,
    mut seen: u64,
    settings: &Settings,
) -> Result<Option<Exit>> {
    let mut display = Display::new(settings);
    loop {
        // In this order, so that the state of a controller that has gone is its last.
        let holder = Holder::of(&repository.common_dir);
        let state = store::read_state(repository)?.unwrap_or_default();
        for event in store::read_events(repository, seen)? {
            seen = event.id;
            if event.task.as_ref().is_some_and(|id| run.tasks.contains_key(id)) {
                display.event(&event, &state);
            }
        }
        if !state.find_run(&run.id).and_then(Run::objective_task).is_some_and(Task::is_open) {
            return Ok(None);
        }
        if holder.is_none() {
            return Ok(Some(
                state.session.and_then(|session| session.exit).unwrap_or(Exit::because(ExitReason::Error)),
            ));
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

pub fn print(repository: &Repository, id: &RunId, exit: Option<&Exit>) -> Result<ExitCode> {
    let run = store::read_runs(repository)?.into_iter().find(|run| run.id == *id);
    let found = run.as_ref().and_then(|run| Some((run, run.objective_task()?, run.delivery.as_ref()?)));
    let (run, task, delivery) = found.ok_or("it is not in the journal").cannot("find the objective")?;
    let (id, branch) = (&task.spec.id, &delivery.branch);
    let (reason, said) = match (task.status, task.integrations.last()) {
        (Status::Done, Some(done)) => (ExitReason::Complete, format!("Delivered {} on {branch}. `git show --notes=looper {}` shows it with its receipt.", done.commit.short(), shell_words::quote(branch))),
        (Status::Done, None) => (ExitReason::Complete, "The checks pass already, so no agent was called and nothing was delivered. Give a check that fails until the work is done, or pass --allow-green.".to_owned()),
        (Status::Blocked, _) if !run.is_pending_objective() => (ExitReason::NoRunnableTasks, format!("{id} was cancelled.")),
        (Status::Blocked, _) => (ExitReason::NoRunnableTasks, summary::needs(question(task, run).as_slice()) + "\nThe same `looper do` then goes on."),
        (Status::Todo | Status::Doing, _) => {
            let attention = store::read_state(repository)?.unwrap_or_default().attention();
            let reason = exit.map(|exit| exit.reason).filter(|reason| reason.exit_code() != 0).unwrap_or(ExitReason::NoRunnableTasks);
            (reason, format!("{}\n{id} is not finished. Its work is kept, and the same `looper do` goes on.", summary::needs(&attention)))
        }
    };
    let remarks = run
        .finish
        .leads
        .iter()
        .map(|lead| format!("The worker also noticed: {}", text::headline(&lead.title)));
    let state = store::read_state(repository)?.unwrap_or_default();
    let others = state
        .objectives
        .values()
        .filter_map(Run::objective_task)
        .filter(|other| other.is_open() && other.spec.id != *id);
    let stranded = Some(text::list(others.map(|other| &other.spec.id)))
        .filter(|ids| !ids.is_empty() && Holder::of(&repository.common_dir).is_none());
    let remarks =
        remarks.chain(stranded.map(|ids| {
            format!("Stopped with it: {ids}. The next `looper do` or `looper` goes on with them.")
        }));
    let spent = spending::of_run(
        &run.totals.counts,
        &run.totals.usage,
        &run.totals.shares,
        run.totals.times.active_seconds,
    );
    output::result(
        [said]
            .into_iter()
            .chain(run.notices.iter().map(|notice| text::one_line(notice)))
            .chain(remarks)
            .chain(spent)
            .collect::<Vec<_>>()
            .join("\n")
            .trim_start(),
    );
    Ok(reason.exit_code().into())
}
