//! A pull request that is merged or closed ends its run.

use crate::engine::context::run_context::RunContext;
use crate::engine::destination::pull_request::follow_ups;
use crate::engine::steering::task_changes;
use crate::model::{Detail, FinishStage, Listing, OperationKind, PullEnd, Status, Task};

pub fn end_run(cx: &mut RunContext, end: PullEnd) {
    let Some(pull) = cx.run.destination.pull_request_mut() else { return };
    (pull.end, pull.base_merge, pull.feedback) = (Some(end), None, Vec::new());
    (cx.run.publication, cx.memory.pull.pushes.hold, cx.shared.label.may_have_more) = (None, None, true);
    cx.abandon(|label| !label.kind.is_hook_or_cleanup() && label.kind != OperationKind::Observe);
    let unfinished = cx.run.tasks().filter(|task| task.is_unfinished() || task.is_open());
    for task in unfinished.cloned().collect::<Vec<Task>>() {
        let id = &task.spec.id;
        cx.halt(id);
        if task.redo.is_some() {
            task_changes::end_redo(cx, id);
        } else if task.listing == Listing::OfPullRequest || cx.run.source.single_task().is_some() {
            follow_ups::give_up(cx, id, &end.to_string());
        } else if let Some(task) = cx.run.task_mut(id).filter(|task| task.status == Status::Doing) {
            task.status = Status::Todo;
        }
    }
    // No review could add anything to work that people have accepted.
    let is_accepted = end == PullEnd::Merged && !cx.run.has_unfinished_work() && !cx.memory.pull.was_complete;
    if is_accepted && cx.has_task_file() && !cx.run.finish.stage.is_complete() {
        cx.run.finish.stage = FinishStage::Complete { summary: "Its pull request was merged.".into() };
    }
    let is_complete = cx.run.is_complete();
    let shown = cx.run.destination.pull_request_mut().and_then(|pull| pull.shown.as_mut());
    shown.into_iter().for_each(|shown| shown.is_complete = is_complete || cx.memory.pull.was_complete);
    cx.emit(None, format!("The run has ended, since {end}"), Detail::RunEnded { end });
}

/// What the user has asked of a complete run since its pull request ended is for a new run, with a new pull request.
pub fn make_way_if_due(cx: &mut RunContext) {
    let has_new_demand = cx.run.was_shown_complete() && !cx.run.is_complete();
    if cx.run.end().is_some() && has_new_demand && cx.is_current() && cx.is_active {
        cx.run.source.task_file_mut().into_iter().for_each(|file| file.is_superseded = true);
    }
}
