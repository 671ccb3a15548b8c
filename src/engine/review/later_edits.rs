//! What the user's edits mean for a run whose work is finished. The edited files are always checked again, which is free.
//! A further review is bought only for a reason, since something may be changing files all the time.

use super::{completion, reviewer};
use crate::engine::context::run_context::RunContext;
use crate::model::{Attention, AttentionKind, CommandFailure, EditCheck, FinishStage, OperationKind};

/// How often in one session an edit is taken for the answer to a final review that left the run to the user.
const MAX_ANSWERS_BY_EDIT: u32 = 3;

/// `is_volatile` says that every edited file was different at the looks before this one too, as a log is.
pub fn take(cx: &mut RunContext, edited: &[String], reverted: &[String], is_volatile: bool) {
    // Unfinished work is judged by the requirements as they are. Complete work is followed only by a new demand.
    let counts = |path: &&String| !(cx.run.finish.stage.is_complete() && reverted.contains(path));
    let is_requirement =
        |path: &String| cx.run.requirement_files().iter().any(|source| path == source.as_ref());
    let is_checking = cx.running(|label| label.kind == OperationKind::Check && label.task.is_none()) > 0;
    match cx.run.finish.stage {
        _ if edited.iter().filter(counts).any(is_requirement) => completion::take_new_requirements(cx),
        // To start the check again for such a file would keep it from ever ending.
        _ if edited.is_empty() || (is_volatile && is_checking) => {}
        FinishStage::Disputed { .. } if is_volatile || cx.memory.answers_by_edit >= MAX_ANSWERS_BY_EDIT => {}
        FinishStage::Disputed { .. } => {
            cx.memory.answers_by_edit += 1;
            completion::restart_for_user(cx);
        }
        FinishStage::Unreviewed if !reviewer::is_final_running(cx) => completion::restart(cx),
        FinishStage::Unreviewed | FinishStage::Complete { .. } => {
            (cx.run.finish.edits, cx.run.finish.checked_with) = (EditCheck::Due, None);
            cx.abandon(|label| label.kind == OperationKind::Check && label.task.is_none());
        }
    }
}

/// No agent is sent into what may be the user's unfinished work.
pub fn note_failure(cx: &mut RunContext, failure: &CommandFailure) {
    let attention = Attention::new(
        AttentionKind::BrokenByEdit,
        format!("all tasks are done, but since your own edits, {failure}"),
        "Fix that or take the edits back, and `looper` checks again. `looper add 'TITLE'` has a worker fix it.",
    );
    cx.run.finish.edits = EditCheck::Failed { attention };
}
