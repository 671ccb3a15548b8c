//! Requests about one task.

use crate::engine::attempt::{block, guard, undo};
use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::completion;
use crate::engine::source;
use crate::engine::source::task_file::edits;
use crate::engine::steering::slow_requests::Reply;
use crate::engine::steering::task_changes::{
    end_redo, find, note_task_change, reopen, require_delivery, require_unpublished, until_started,
};
use crate::engine::steering::{notes, tuning};
use crate::model::{
    AgentName, Attempt, BlockReason, Drafting, Obstacle, OperationKind, Problem, Result, Stage, Status,
    Target, Task, TaskAction, TaskId, UndoOptions, text,
};

pub fn serve(cx: &mut RunContext, target: &Target, action: TaskAction) -> Result<Reply> {
    let id = &target.id;
    match action {
        TaskAction::Undo(options) => return begin_undo(cx, id, options).map(Reply::Later),
        TaskAction::Cancel
            if !cx.run.tasks.contains_key(id)
                && cx.run.planning.imports.iter().any(|import| import.name == id.0) =>
        {
            Ok(withdraw_import(cx, &id.0))
        }
        TaskAction::Cancel => find(cx, target).and_then(|task| cancel(cx, &task)),
        TaskAction::Skip => find(cx, target).and_then(|_| skip(cx, Some(id))),
        TaskAction::Note(text) => find(cx, target).map(|task| notes::add_to_task(cx, &task, text)),
        TaskAction::Redo { feedback, is_landed } => {
            find(cx, target).and_then(|task| notes::redo(cx, &task, feedback, is_landed))
        }
        TaskAction::Requeue { fresh, agent } => {
            find(cx, target).and_then(|task| requeue(cx, &task, fresh, agent))
        }
        TaskAction::MarkDone => find(cx, target).and_then(|task| mark_done(cx, &task)),
        TaskAction::Approve => find(cx, target).and_then(|task| approve(cx, &task)),
    }
    .map(Reply::Now)
}

/// Ends one agent call. With no task named, it has to be clear which.
pub fn skip(cx: &mut RunContext, task: Option<&TaskId>) -> Result<String> {
    let mut calls: Vec<_> = cx
        .shared
        .agent_calls()
        .filter(|call| task.is_none() || call.task.as_ref() == task)
        .cloned()
        .collect();
    if calls.iter().any(|call| call.task.is_some()) {
        calls.retain(|call| call.task.is_some());
    }
    match calls.as_slice() {
        [] => {
            Err(Problem::new("there is no such agent call to skip", "`looper status` shows what is running."))
        }
        [call] => {
            cx.shared.cancel(|label| label.id == call.id);
            let whose = call.task.as_ref().map(|task| format!(" of {task}")).unwrap_or_default();
            Ok(format!("Ending the {} call{whose}. Its files are kept for the next one.", call.kind.role()))
        }
        several => Err(Problem::new(
            format!("{} are running", text::count(several.len(), "agent call")),
            format!("Name a task: {}.", text::list(several.iter().filter_map(|call| call.task.as_ref()))),
        )),
    }
}

fn requeue(cx: &mut RunContext, task: &Task, fresh: bool, agent: Option<AgentName>) -> Result<String> {
    let id = &task.spec.id;
    require_unpublished(cx.run, task)?;
    if task.is_for_operator() {
        let hand_over = if task.is_tagged_for_operator() { "remove its looper: tag" } else { "reword it" };
        return Err(Problem::new(
            format!("{id} is left to the operator, so no agent gets it"),
            format!("Mark it done in {}, or {hand_over} to hand it over.", cx.run.task_file),
        ));
    }
    if cx.run.source.task_file().is_some() && !cx.has_task_file() {
        let cause =
            format!("another run has taken the place of run {}, so no agent would get {id}", cx.run.id);
        return Err(Problem::new(cause, "Have it done in the current run, with `looper add 'TITLE'`."));
    }
    let is_of_same_schedule = |other: &&Task| {
        other.spec.id != *id && other.schedule().is_some() && other.schedule() == task.schedule()
    };
    if let Some(other) = cx.run.tasks().filter(|other| other.is_open()).find(is_of_same_schedule) {
        return Err(Problem::new(
            format!("its schedule is running as {}", other.spec.id),
            "Try again once that has ended.",
        ));
    }
    agent.iter().try_for_each(|agent| tuning::require_usable(&cx.agents(), agent))?;
    if task.is_open() && !fresh && agent.is_none() {
        return Ok(format!(
            "{id} is {} already.",
            if task.status == Status::Doing { "under way" } else { "in the queue" }
        ));
    }
    let with = agent.as_ref().map(|agent| format!(", with {agent}")).unwrap_or_default();
    if let Some(task) = cx.run.task_mut(id).filter(|_| agent.is_some()) {
        task.agent = agent;
        task.attempt.iter_mut().for_each(|attempt| attempt.escalations = 0);
    }
    // What the user has changed may lie outside the tree.
    cx.memory.passes.clear();
    reopen(cx, id, fresh);
    let keeps_work = !fresh && task.attempt.as_ref().is_some_and(Attempt::has_edits);
    Ok(format!(
        "Requeued {id}, from {}{with}.{}",
        if keeps_work { "its saved work" } else { "the beginning" },
        until_started(cx.shared)
    ))
}

fn approve(cx: &mut RunContext, task: &Task) -> Result<String> {
    let (id, change) = (&task.spec.id, guard::approve_for_user(cx, task)?);
    reopen(cx, id, false);
    Ok(format!("Approved that {id} {change}. It still has to pass its checks.{}", until_started(cx.shared)))
}

/// An agent's task is done only once it has passed its checks, so this is for the user's own.
fn mark_done(cx: &mut RunContext, task: &Task) -> Result<String> {
    let id = &task.spec.id;
    if !task.is_for_operator() {
        let remedy = format!("To do without an agent's work on it, set it to done in {}.", cx.run.task_file);
        return Err(Problem::new(format!("{id} is not left to you"), remedy));
    }
    edits::take_status(cx, id, Status::Done);
    note_task_change(cx, id);
    Ok(format!("Marked {id} as done.{}", until_started(cx.shared)))
}

pub fn cancel(cx: &mut RunContext, task: &Task) -> Result<String> {
    let id = &task.spec.id;
    require_unpublished(cx.run, task)?;
    if task.status == Status::Done {
        return Err(Problem::new(format!("{id} is done already"), "`looper undo` takes its work back."));
    }
    if task.redo.is_some() {
        end_redo(cx, id);
        return Ok(format!("Cancelled the rework of {id}, which stays done as it was."));
    }
    cx.halt(id);
    // A result that was cancelled is never delivered as it is.
    cx.run.attempt_mut(id).into_iter().for_each(|attempt| attempt.stage = Stage::Work);
    block::block(cx, id, BlockReason::Cancelled, Obstacle::because("you cancelled it"));
    note_task_change(cx, id);
    if cx.run.source.single_task().is_some() {
        cx.abandon(|label| !label.kind.is_hook_or_cleanup());
    }
    Ok(format!("Cancelled {id}: the run goes on without it. Its files are kept but not delivered."))
}

fn withdraw_import(cx: &mut RunContext, name: &str) -> String {
    let planning = &mut cx.run.planning;
    let withdrawn = planning
        .imports
        .iter()
        .rposition(|import| import.name == name)
        .map(|index| planning.imports.remove(index));
    if withdrawn.is_some_and(|import| {
        planning.drafting.take_if(|what| *what == Drafting::Import(import.digest)).is_some()
    }) {
        cx.abandon(|label| label.kind == OperationKind::Plan);
    }
    completion::restart_for_user(cx);
    format!(
        "Withdrew {}: no review judges by it. Any tasks that were made of it remain.",
        text::one_line(name)
    )
}

fn begin_undo(cx: &mut RunContext, id: &TaskId, options: UndoOptions) -> Result<PendingRequest> {
    if let Some(hold) = source::steps_of(cx.run).hold(cx).or(cx.memory.sync.hold.clone()) {
        return Err(hold.to_problem());
    }
    cx.run.task(id).map_or(Ok(()), |task| require_delivery(cx, task))?;
    undo::begin(cx, id, options).map(|()| PendingRequest::Undo(id.clone()))
}
