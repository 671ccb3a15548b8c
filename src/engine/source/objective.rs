//! The source of a `looper do`: one task. It has no final review, and a planner only if the user gave no check.

use crate::engine::attempt::block;
use crate::engine::backlog::{planning, readiness};
use crate::engine::context::run_context::RunContext;
use crate::engine::source::steps::SourceSteps;
use crate::model::{BlockReason, Problem};

pub struct Steps;

impl SourceSteps for Steps {
    fn may_spend(&self, cx: &RunContext) -> bool {
        cx.run.single_task().is_some_and(|task| task.is_open() && !task.is_being_undone())
    }

    fn has_work(&self, cx: &RunContext) -> bool {
        cx.run.is_pending_objective()
    }

    fn plan(&self, cx: &mut RunContext) {
        planning::start_if_needed(cx);
        let planned = cx.run.single_task().filter(|task| task.scope.is_some() && !task.is_being_undone());
        if planned.is_some_and(|task| !readiness::is_checkable(cx, task)) {
            let problem = Problem::new(
                "you gave no check, and the planner found none",
                "Name one with --check 'COMMAND'.",
            );
            block::stop_run(cx, BlockReason::Fault, problem);
        }
    }
}
