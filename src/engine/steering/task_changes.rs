//! What the requests about tasks have in common: when they are refused, and how a task is reopened.

use std::sync::Arc;

use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::Shared;
use crate::engine::health::base;
use crate::engine::review::completion;
use crate::engine::source;
use crate::model::{Attention, Detail, Problem, Result, Run, Status, Target, Task, TaskId, text};

/// A request never acts on a backlog other than the one that its sender saw.
pub fn require_source(cx: &RunContext) -> Result<()> {
    let refusal = |hold: Attention| {
        Problem::new(format!("conflict: {}", hold.message), format!("{} Then try again.", hold.action))
    };
    source::steps_of(cx.run).hold(cx).map(refusal).map_or(Ok(()), Err)
}

/// Refuses a task that has changed since the sender saw it.
pub fn find(cx: &RunContext, Target { id, revision }: &Target) -> Result<Arc<Task>> {
    require_source(cx)?;
    let listed = || cx.run.tasks().filter(|task| task.is_required()).map(|task| &task.spec.id);
    let task =
        cx.run.tasks.get(id).filter(|task| task.is_workable()).ok_or_else(|| id.unknown_among(listed()))?;
    if revision.as_ref().is_some_and(|seen| *seen != task.revision()) {
        return Err(Problem::new(
            format!(
                "conflict: {id} was rewritten, finished or reopened since you looked; it is {} now",
                task.status
            ),
            "Nothing was changed. See `looper status`, and try again if you still want this.",
        ));
    }
    Ok(task.clone())
}

/// Ends an answer that would otherwise read as if work began now. It is empty while Looper runs.
pub fn until_started(shared: &Shared) -> &'static str {
    if shared.is_one_off() { " Looper is not running; `looper` starts it." } else { "" }
}

/// The task file follows, and new work starts from the user's latest files.
pub fn note_backlog_change(cx: &mut RunContext) {
    (cx.memory.has_unwritten_changes, cx.memory.sync.needs_look) = (true, true);
    completion::restart_for_user(cx);
}

/// With `fresh`, its saved work is dropped.
pub fn reopen(cx: &mut RunContext, id: &TaskId, fresh: bool) {
    cx.halt(id);
    let Some(task) = cx.run.task_mut(id) else { return };
    if let Some(last) = task.integrations.last_mut() {
        last.requeued = true;
    }
    if fresh {
        (task.attempt, task.block) = (None, task.block.take().filter(|_| task.status == Status::Blocked));
    }
    task.reopen();
    base::stop_asking(cx);
    note_task_change(cx, id);
    cx.emit(Some(id), "the task is open again", Detail::TaskStatus { status: Status::Todo });
}

pub fn require_unpublished(run: &Run, task: &Task) -> Result<()> {
    if run.is_publishing(&task.spec.id) || (task.is_open() && task.is_being_undone()) {
        return Err(Problem::new(
            format!("conflict: {} is being delivered or undone", task.spec.id),
            "Try again in a moment.",
        ));
    }
    Ok(())
}

/// A schedule's task is no part of the backlog, so a change to it brings no new review.
pub fn note_task_change(cx: &mut RunContext, id: &TaskId) {
    if cx.run.task(id).is_some_and(Task::is_scheduled) {
        cx.memory.sync.needs_look = true
    } else {
        note_backlog_change(cx)
    }
}

/// Refuses to change the finished work of a run that cannot deliver the change.
pub fn require_delivery(cx: &RunContext, task: &Task) -> Result<()> {
    if let Some(end) = cx.run.end() {
        return Err(Problem::new(
            format!("the run has ended, since {end}"),
            "Have the work changed with `looper do`.",
        ));
    }
    if let Some(merge) = cx.run.destination.pull_request().and_then(|pull| pull.base_merge.as_ref()) {
        let cause = format!("conflict: {} is merging the base branch", merge.task);
        return Err(Problem::new(cause, "Try again once that is done or cancelled."));
    }
    if cx.run.destination.working_directory().is_none() || cx.is_current() {
        return Ok(());
    }
    let (run, typed) = (&cx.run.id, text::as_argument(&task.spec.id.0));
    Err(Problem::new(
        format!(
            "run {run} no longer delivers to the working directory, so its work counts as your own files there"
        ),
        format!(
            "Have it changed with `looper add 'TITLE'`, or commit it with `looper land --run {run}` and `git revert` it. `looper diff --run {run} {typed}` shows it."
        ),
    ))
}

/// Gives up a rework, with its feedback. The task is done as it was before.
pub fn end_redo(cx: &mut RunContext, id: &TaskId) {
    cx.halt(id);
    let Some(task) = cx.run.task_mut(id) else { return };
    let Some(redo) = task.redo.take() else { return };
    (task.status, task.attempt, task.block) = (Status::Done, None, None);
    task.integrations.last_mut().into_iter().for_each(|last| last.requeued = false);
    for number in redo.feedback {
        cx.run.notes.withdraw(number);
    }
    note_task_change(cx, id);
    cx.emit(Some(id), "the task stays done, without its rework", Detail::TaskStatus { status: Status::Done });
}
