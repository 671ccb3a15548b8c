//! Follows a `looper do` to its end, and says how it ended.

use std::process::ExitCode;

use crate::cli::ui::progress::ProgressPrinter;
use crate::cli::ui::{output, summary};
use crate::controller::Progress;
use crate::git::Repository;
use crate::model::{
    AttentionKind, Branch, Context, Exit, ExitReason, Integration, Result, Run, RunId, Settings, Status,
    Task, question, spending, text,
};
use crate::report::{EventCursor, JournalFollower, notices};
use crate::runtime::Holder;
use crate::store;

/// Prints the objective's events while another process works on it. Returns that controller's exit if it ends first.
pub fn follow(
    repository: &Repository,
    run: &Run,
    after_event: u64,
    settings: &Settings,
) -> Result<Option<Exit>> {
    let (mut printer, mut cursor) = (ProgressPrinter::new(settings), EventCursor::after(after_event));
    JournalFollower::new(repository.clone()).follow(|journal| {
        let state = journal.state()?;
        for event in journal.new_events(&mut cursor)? {
            if event.task.as_ref().is_some_and(|id| run.tasks.contains_key(id)) {
                printer.event(&event, &state);
            }
        }
        let own = state.runs.get(&run.id);
        let is_held = state.attention().iter().any(|item| item.kind == AttentionKind::Forge);
        let awaits_its_pull =
            own.is_some_and(|run| run.has_open_pull_request() && run.pull_request_url().is_none());
        if !own.and_then(Run::single_task).is_some_and(Task::is_open) && (!awaits_its_pull || is_held) {
            return Ok(Some(None));
        }
        let exit = state.session.as_ref().and_then(|session| session.exit.clone());
        Ok(journal.controller.is_none().then(|| exit.or(Some(Exit::because(ExitReason::Error)))))
    })
}

pub fn print(repository: &Repository, id: &RunId, exit: Option<&Exit>) -> Result<ExitCode> {
    let run = store::read_runs(repository)?.into_iter().find(|run| run.id == *id);
    let found = run.as_ref().and_then(|run| Some((run, run.single_task()?, run.destination.branch()?)));
    let (run, task, delivery) = found.ok_or("it is not in the journal").cannot("find the objective")?;
    let id = &task.spec.id;
    let attention = store::read_state(repository)?.unwrap_or_default().attention();
    let (reason, said) = match (task.status, task.integrations.last()) {
        (status, _) if let Some(end) = run.end() => {
            let reason =
                if status == Status::Done { ExitReason::Complete } else { ExitReason::NoRunnableTasks };
            (reason, format!("The run of {id} has ended, since {end}."))
        }
        (Status::Done, Some(done)) if let Some(url) = run.pull_request_url() => {
            let who = if Holder::of(&repository.common_dir).is_some() { "Looper" } else { "`looper start`" };
            let next = format!("{who} acts on comments, failed CI and conflicts there.");
            (
                ExitReason::Complete,
                format!("Delivered as {}{}\n{next}", text::one_line(url), proof_line(done)),
            )
        }
        (Status::Done, _) if run.has_open_pull_request() => {
            let said = format!("{id} is pushed, but has no pull request yet. The same `looper do` opens it.");
            (ExitReason::NoRunnableTasks, format!("{}\n{said}", summary::needs(&attention)))
        }
        (Status::Done, done) => {
            (ExitReason::Complete, done.map_or(format!("{id} is done."), |done| delivered(done, delivery)))
        }
        (Status::Blocked, _) if !run.is_pending_objective() => {
            (ExitReason::NoRunnableTasks, format!("{id} was cancelled."))
        }
        (Status::Blocked, _) => (
            ExitReason::NoRunnableTasks,
            summary::needs(question(task, run).as_slice()) + "\nThe same `looper do` then goes on.",
        ),
        (Status::Todo | Status::Doing, _) => {
            let reason = exit
                .map(|exit| exit.reason)
                .filter(|reason| reason.exit_code() != 0)
                .unwrap_or(ExitReason::NoRunnableTasks);
            (
                reason,
                format!(
                    "{}\n{id} is not finished. Its work is kept, and the same `looper do` goes on.",
                    summary::needs(&attention)
                ),
            )
        }
    };
    let remarks = run
        .finish
        .leads
        .iter()
        .map(|lead| format!("The worker also noticed: {}", text::headline(&lead.title)));
    let state = store::read_state(repository)?.unwrap_or_default();
    let others = state
        .objectives()
        .filter_map(Run::single_task)
        .filter(|other| other.is_open() && other.spec.id != *id);
    let left_waiting = Some(text::list(others.map(|other| &other.spec.id)))
        .filter(|ids| !ids.is_empty() && Holder::of(&repository.common_dir).is_none());
    let remarks =
        remarks.chain(left_waiting.map(|ids| {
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
            .chain(notices(run).iter().map(|notice| text::one_line(notice)))
            .chain(remarks)
            .chain(spent)
            .collect::<Vec<_>>()
            .join("\n")
            .trim_start(),
    );
    Ok(reason.exit_code().into())
}

fn delivered(done: &Integration, Branch { name: branch, at, .. }: &Branch) -> String {
    format!(
        "Delivered {} on {branch}. `git show --notes=looper {}` shows it with its receipt.{}",
        at.as_ref().unwrap_or(&done.commit).short(),
        shell_words::quote(branch),
        proof_line(done)
    )
}

fn proof_line(done: &Integration) -> String {
    let proof = done.receipt.proof.as_ref();
    proof.map(|proof| format!("\nProof: {}.", text::one_line(&proof.summary))).unwrap_or_default()
}
