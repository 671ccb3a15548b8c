//! Blocks a task, or stops a whole run, until the user acts.

use crate::engine::backlog::{findings, readiness};
use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::engine::helpers::hook;
use crate::model::{
    Block, BlockReason, Detail, Exit, Label, NotificationKind, Obstacle, Problem, Stage, Status, Task,
    TaskId, Trace, text,
};

pub fn block(cx: &mut RunContext, id: &TaskId, reason: BlockReason, mut obstacle: Obstacle) {
    let has_unread_note = cx.run.notes.about(id).any(|note| !note.is_read);
    let Some(task) = cx.run.task_mut(id) else { return };
    obstacle.blockers.retain(|blocker| !blocker.trim().is_empty());
    if obstacle.blockers.is_empty() {
        obstacle.blockers.push("the agent gave no reason".into());
    }
    (task.status, task.block) = (Status::Blocked, Some(Block { reason, obstacle: obstacle.clone() }));
    if reason.is_agents() {
        task.attempt.iter_mut().for_each(|attempt| attempt.stage = Stage::Work);
        if has_unread_note {
            task.reopen();
            let message = "the task gets another try, since you left a note that no worker has read";
            return cx.emit(Some(id), message, Detail::TaskStatus { status: Status::Todo });
        }
        base::count_blocked_task(cx.run, id);
    }
    // What stopped this worker may be the machine, and would stop the next one too.
    cx.memory.probing.is_wanted |=
        reason == BlockReason::Worker && cx.run.health.is_proven() && readiness::has_work_for_agents(cx);
    let Obstacle { blockers, unblock_when } = obstacle;
    cx.emit(
        Some(id),
        format!("the task is blocked: {}", text::headline(&blockers[0])),
        Detail::Blocked { reason, blockers, unblock_when },
    );
    if !matches!(reason, BlockReason::Cancelled | BlockReason::Undone) {
        hook::notify_of_task(cx, id, NotificationKind::Blocked);
    }
    if let Some(attempt) = cx.run.attempt_mut(id).filter(|_| reason.is_agents()) {
        let follow_ups = std::mem::take(&mut attempt.follow_ups);
        findings::take_follow_ups(cx, id, follow_ups, false);
    }
}

/// The user may have allowed what their checks were denied. To find out costs no agent call.
pub fn reopen_denied_tasks(cx: &mut RunContext) {
    let denied = cx.run.tasks().filter(|task| task.block_reason() == Some(BlockReason::Denied));
    for id in denied.map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
        cx.run.task_mut(&id).into_iter().for_each(Task::reopen_for_checks);
        cx.emit(
            Some(&id),
            "the task is open again, so that its checks get another try",
            Detail::TaskStatus { status: Status::Todo },
        );
    }
}

/// Records that an operation could not run, for a reason that no retry would change.
pub fn fault(cx: &mut RunContext, label: &Label, problem: Problem, trace: Trace) {
    let message =
        format!("Looper could not run the {} step: {}", label.kind.shown(), text::headline(&problem.cause));
    cx.emit(label.task.as_ref(), message, Detail::Fault { error: problem.cause.clone(), trace });
    stop_run(cx, BlockReason::Fault, problem);
}

/// A run of a single task has that task blocked, so that the other runs go on. Any other run stops.
pub fn stop_run(cx: &mut RunContext, reason: BlockReason, problem: Problem) {
    if cx.run.single_task().is_none() {
        return cx.stop(Exit::failed(problem));
    }
    let open: Vec<_> =
        cx.run.tasks().filter(|task| task.is_open()).map(|task| task.spec.id.clone()).collect();
    for id in open {
        cx.halt(&id);
        cx.abandon(|label| !label.kind.is_hook_or_cleanup());
        cx.run.publication = None;
        block(
            cx,
            &id,
            reason,
            Obstacle { blockers: vec![problem.cause.clone()], unblock_when: problem.remedy.clone() },
        );
    }
}
