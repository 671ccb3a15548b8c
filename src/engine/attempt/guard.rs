//! Changes that need approval. One that may weaken the checks needs the review agent's, or else the user's. Only the user
//! can approve that a file which they have not committed is deleted.

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::model::{
    Approval, Approver, BlockReason, Detail, Failure, Obstacle, Problem, Result, Stage, Suspicion, Task,
    TaskId, text,
};

pub fn approve(cx: &mut RunContext, id: &TaskId, suspicion: Suspicion, by: Approver, reason: String) {
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let who = if by == Approver::Operator { "you approve" } else { "the reviewer approves" };
    let message = format!("{who} that it {}", text::headline(&suspicion.to_string()));
    let approval = Approval { by, reason, suspicion };
    attempt.approvals.push(approval.clone());
    attempt.approved_head =
        attempt.code.as_ref().map(|code| code.head.clone()).filter(|_| by == Approver::Operator);
    (attempt.stage, attempt.last_failure) = (Stage::Queued, None);
    cx.emit(Some(id), message, Detail::Approved { approval });
}

/// Blocks the task with both agents' views, until the user approves the change or sends it back.
pub fn leave_to_user(cx: &mut RunContext, id: &TaskId) {
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let Some(last) = attempt.last_failure.clone() else { return };
    attempt.stage = Stage::Work;
    let views = [
        ("the reviewer says", last.advice.unwrap_or_default()),
        ("the worker says", attempt.summary.clone()),
    ];
    let views = views
        .into_iter()
        .filter(|(_, view)| !view.is_empty())
        .map(|(who, view)| format!("{who}: {}", view.replace('\n', " ")));
    let blockers = [last.failure.to_string()].into_iter().chain(views).collect();
    block::block(cx, id, BlockReason::Disputed, Obstacle { blockers, unblock_when: String::new() });
}

/// Takes the user's approval of a blocked task's change, and returns what that change does.
pub fn approve_for_user(cx: &mut RunContext, task: &Task) -> Result<String> {
    let id = &task.spec.id;
    // Only a blocked task's change can be approved, since no worker is changing its files.
    match task.last_failure().filter(|_| task.block_reason() == Some(BlockReason::Disputed)) {
        Some(Failure::Weakening(suspicion)) => {
            approve(cx, id, suspicion.clone(), Approver::Operator, String::new());
            Ok(suspicion.to_string())
        }
        Some(Failure::DeletesUncommitted { paths }) => {
            if let Some(attempt) = cx.run.attempt_mut(id) {
                attempt.approved_deletions.extend_from_slice(paths);
                (attempt.stage, attempt.last_failure) = (Stage::Queued, None);
            }
            Ok(format!("deletes {}", text::list(paths)))
        }
        _ => Err(Problem::new(
            format!("{id} has no change that waits for approval"),
            "`looper status` shows what needs you.",
        )),
    }
}
