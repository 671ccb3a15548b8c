//! An undo is an attempt with no worker, whose change leads from a task's commit back to its parent. It goes through
//! the merge queue like any other.

use crate::engine::attempt::block;
use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::completion;
use crate::engine::terms::commands;
use crate::model::{
    Attempt, BlockReason, Code, Detail, Failure, Obstacle, Problem, Result, Stage, Status, TaskId,
    UndoOptions,
};

pub fn begin(cx: &mut RunContext, id: &TaskId, options: UndoOptions) -> Result<()> {
    let task = cx.run.task(id).ok_or_else(|| id.unknown_among(cx.run.tasks.keys()))?;
    if task.status == Status::Doing && task.is_being_undone() {
        cx.memory.undo_options.insert(id.clone(), options);
        return Ok(());
    }
    let Some(last) = task.integrations.last().filter(|_| task.is_proven() && task.is_workable()) else {
        return Err(Problem::new(
            format!("{id} has no finished work to undo"),
            "`looper diff` shows what this run has delivered.",
        ));
    };
    require_checks(cx, id, Some(&options))?;
    let (commit, parent) = (last.commit.clone(), last.receipt.base.clone());
    let code = Code {
        base: commit.clone(),
        head: parent,
        edited: true,
        conflicted: false,
        withheld: Vec::new(),
        kept_in: None,
    };
    let attempt =
        Attempt { stage: Stage::Queued, code: Some(code), undoes: Some(commit), ..cx.shared.new_attempt() };
    if let Some(task) = cx.run.task_mut(id) {
        (task.status, task.attempt) = (Status::Doing, Some(attempt));
    }
    cx.memory.undo_options.insert(id.clone(), options);
    completion::restart_for_user(cx);
    cx.emit(Some(id), "Looper is taking its work back", Detail::TaskStatus { status: Status::Doing });
    Ok(())
}

/// An undo's own flags are lost with a restart, so it may be left with no check. It is never delivered like that.
pub fn give_up_if_unchecked(cx: &mut RunContext) {
    let queued: Vec<_> = cx
        .run
        .tasks()
        .filter(|task| task.is_open() && task.is_being_undone())
        .map(|task| task.spec.id.clone())
        .collect();
    for id in queued {
        if let Err(problem) = require_checks(cx, &id, cx.memory.undo_options.get(&id))
            && !cx.run.is_publishing(&id)
        {
            cx.halt(&id);
            give_up(cx, &id, problem);
        }
    }
}

pub fn finish(cx: &mut RunContext, id: &TaskId) {
    cx.run.task_mut(id).into_iter().for_each(|task| task.attempt = None);
    block::block(cx, id, BlockReason::Undone, Obstacle::because("you took its work back with `looper undo`"));
}

/// No agent is paid to mend an undo.
pub fn fail(cx: &mut RunContext, id: &TaskId, failure: &Failure) {
    let remedy =
        "Nothing was changed. Undo the later tasks that build on it first, or add a task that removes it.";
    give_up(cx, id, Problem::new(failure.to_string(), remedy));
}

/// The task simply stays done.
pub fn give_up(cx: &mut RunContext, id: &TaskId, Problem { cause, remedy }: Problem) {
    if let Some(task) = cx.run.task_mut(id) {
        (task.status, task.attempt) = (Status::Done, None);
    }
    cx.emit(
        Some(id),
        format!("the task stays done, since it cannot be undone: {cause}"),
        Detail::TaskStatus { status: Status::Done },
    );
    for pending in cx
        .memory
        .pending
        .values_mut()
        .filter(|pending| matches!(pending, PendingRequest::Undo(task) if task == id))
    {
        *pending = PendingRequest::Failed(Problem::new(format!("{id} cannot be undone: {cause}"), &remedy));
    }
}

fn require_checks(cx: &RunContext, id: &TaskId, options: Option<&UndoOptions>) -> Result<()> {
    if commands::undo_skips_checks(cx, options) {
        return Ok(());
    }
    if commands::undo_checks(cx, id, options).is_empty() {
        return Err(Problem::new(
            format!("without {id} there is no check to run"),
            "Name one with --verify, or pass --no-verify.",
        ));
    }
    cx.run
        .terms
        .for_undo(options)
        .require_complete(|setting| ["setup", "verify", "hidden_checks"].contains(&setting.name))
}
