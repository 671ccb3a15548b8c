//! The source of a `looper do`: one task with the user's own checks. It has no planner and no review.

use crate::engine::context::run_context::RunContext;
use crate::engine::source::steps::SourceSteps;
use crate::model::{Detail, ObjectiveSource, Run, Status, Task};

pub struct Steps;

impl SourceSteps for Steps {
    fn may_spend(&self, cx: &RunContext) -> bool {
        cx.run.single_task().is_some_and(|task| task.is_open() && !task.is_being_undone())
    }

    fn has_work(&self, run: &Run) -> bool {
        run.is_pending_objective()
    }

    /// Checks that pass without the work cannot show that it was done, so no agent is paid for it.
    fn before_work(&self, cx: &mut RunContext) {
        let Some(ObjectiveSource { task: id, allow_green: false, .. }) = cx.run.source.objective().cloned()
        else {
            return;
        };
        let is_untouched = |task: &Task| task.is_open() && task.attempt.is_none() && task.reopenings == 0;
        if cx.run.health.is_proven() && cx.run.task(&id).is_some_and(is_untouched) {
            cx.run.task_mut(&id).into_iter().for_each(|task| task.status = Status::Done);
            cx.emit(None, "its checks pass already, so no agent is called", Detail::AlreadyGreen {});
        }
    }
}
