//! A check that fails on a full disk says nothing about its task. A running check is left to end, since to cancel it would
//! free the room that starts it again.

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::model::{
    BlockReason, CommandFailure, Detail, Failure, Label, Obstacle, OperationKind, QueueState, TaskId, Trace,
};

/// How often one check runs again before its own need for room is taken to be the cause.
const MAX_RETRIES: u32 = 2;

/// The disk has too little room from now on.
pub fn note_low_space(cx: &mut RunContext) {
    let checks = cx
        .operations()
        .filter(|running| running.label.kind.is_check() || running.label.kind == OperationKind::Prove);
    let checks: Vec<_> = checks.map(|running| running.label.id.clone()).collect();
    cx.memory.disk.affected.extend(checks);
}

/// Returns whether the disk explains the failed check of `tasks`, and has dealt with it.
pub fn excuses_check(
    cx: &mut RunContext,
    label: &Label,
    tasks: &[TaskId],
    failure: &Failure,
    trace: &Trace,
) -> bool {
    let (Failure::Command(failed), Some(id)) = (failure, &label.task) else { return false };
    let was_low = cx.memory.disk.affected.contains(&label.id);
    if may_retry(cx, label, failed) {
        for entry in cx.run.queue.iter_mut().filter(|entry| tasks.contains(&entry.task) || entry.task == *id)
        {
            entry.state = QueueState::Waiting;
        }
        let message = format!("the change is checked again once there is room on the disk: {failure}");
        cx.emit(Some(id), message, Detail::Interrupted { trace: trace.clone() });
        return true;
    }
    // A test may merely speak of a full disk. A batch is bisected first, to find whose check it is.
    let is_stuck = was_low
        && ran_out_of_room(failed)
        && tasks.is_empty()
        && cx.run.task(id).is_some_and(|task| !task.is_being_undone());
    if is_stuck {
        cx.halt(id);
        cx.memory.disk.retries.remove(&label.task);
        let blockers = vec![format!("the disk filled up in each of {} tries: {failure}", MAX_RETRIES + 1)];
        let unblock_when = "More room on the disk. The work is kept, and no repair is charged.".to_owned();
        block::block(cx, id, BlockReason::Fault, Obstacle { blockers, unblock_when });
    }
    is_stuck
}

/// Whether a proof has to be made again. Any of its runs may have failed for want of room.
pub fn spoils_proof(cx: &mut RunContext, label: &Label, failure: Option<&Failure>) -> bool {
    match failure {
        Some(Failure::Command(failed)) => may_retry(cx, label, failed),
        _ => cx.memory.disk.affected.remove(&label.id) && has_try_left(cx, label),
    }
}

/// Whether the disk may be why this check has failed, and it has a try left.
pub fn may_retry(cx: &mut RunContext, label: &Label, failed: &CommandFailure) -> bool {
    (cx.memory.disk.affected.remove(&label.id) || ran_out_of_room(failed)) && has_try_left(cx, label)
}

fn has_try_left(cx: &mut RunContext, label: &Label) -> bool {
    let retries = cx.memory.disk.retries.entry(label.task.clone()).or_default();
    *retries = retries.saturating_add(1);
    *retries <= MAX_RETRIES
}

/// The disk may have filled up and emptied again between two looks at it.
pub fn ran_out_of_room(failed: &CommandFailure) -> bool {
    let output = failed.excerpt.to_lowercase();
    ["no space left on device", "disk quota exceeded"].iter().any(|words| output.contains(words))
}
