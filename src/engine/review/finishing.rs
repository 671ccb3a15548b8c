//! Decides when the final check and the final review run.

use crate::engine::backlog::readiness;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::{final_check, reviewer};
use crate::engine::terms::commands;
use crate::model::{EditCheck, Exit, ExitReason, FinishStage, Label, OperationKind, Task};

pub fn advance(cx: &mut RunContext) {
    let is_winding_down = cx.run.is_winding_down();
    let is_of_a_schedule =
        |label: &Label| label.task.as_ref().and_then(|id| cx.run.task(id)).is_some_and(Task::is_scheduled);
    let is_part_of_the_work = |label: &Label| {
        !matches!(label.kind, OperationKind::Hook | OperationKind::Poll) && !is_of_a_schedule(label)
    };
    if (cx.run.has_unfinished_work() && !is_winding_down)
        || cx
            .run
            .tasks()
            .any(|task| task.is_required() && task.is_under_way() && readiness::may_proceed(cx, task))
        || cx.running(is_part_of_the_work) > 0
    {
        return;
    }
    let checks = commands::checks_with(cx, cx.run.proven_tasks());
    if matches!(cx.run.finish.edits, EditCheck::Failed { .. })
        || (!checks.is_empty() && !final_check::has_passed(cx, checks.clone()))
    {
        return;
    }
    cx.run.finish.edits = EditCheck::Passed;
    match cx.run.finish.stage {
        _ if is_winding_down && cx.run.meets_criteria_now() => cx.drain(Exit::because(ExitReason::Drained)),
        // What was delivered since the criteria were met has to be judged too.
        _ if is_winding_down => reviewer::start_interim(cx),
        FinishStage::Unreviewed => reviewer::start_final(cx, checks),
        FinishStage::Disputed { .. } | FinishStage::Complete { .. } => {}
    }
}
