//! The source of the current run and of each side run: a task file that the user and Looper both edit, and for
//! the current run the schedules beside it.

pub mod copies;
pub mod edits;
pub mod identity;
pub mod reading;
pub mod succession;
mod writing;

use crate::engine::attempt::diagnosis;
use crate::engine::backlog::planning;
use crate::engine::context::run_context::RunContext;
use crate::engine::review::{completion, finishing, reviewer};
use crate::engine::schedules::triggers;
use crate::engine::source::steps::SourceSteps;
use crate::model::{Attention, Task};

pub struct Steps;

impl SourceSteps for Steps {
    fn may_spend(&self, cx: &RunContext) -> bool {
        // To check the user's later edits costs nothing.
        if cx.run.end().is_some() {
            return false;
        }
        let is_at_rest = cx.run.finish.stage.is_complete() || cx.run.has_only_schedules();
        !is_at_rest
            || (cx.is_current() && !cx.shared.schedules.due.is_empty())
            || cx.run.tasks().any(Task::is_open)
    }

    fn hold(&self, cx: &RunContext) -> Option<Attention> {
        cx.task_file().hold.clone()
    }

    fn has_work(&self, cx: &RunContext) -> bool {
        !cx.run.is_side_run() || cx.task_file().is_read
    }

    fn before_work(&self, cx: &mut RunContext) {
        completion::follow_criteria(cx);
        if runs_schedules(cx) {
            triggers::update(cx);
        }
    }

    /// A schedule that is due gets a worker ahead of the backlog, and another that the backlog has left free.
    fn drive(&self, cx: &mut RunContext, work: &dyn Fn(&mut RunContext)) {
        if !runs_schedules(cx) {
            return work(cx);
        }
        for is_ahead_of_backlog in [true, false] {
            if triggers::start_due(cx, is_ahead_of_backlog) || is_ahead_of_backlog {
                work(cx);
                triggers::update(cx);
            }
        }
    }

    fn plan(&self, cx: &mut RunContext) {
        if !succession::is_due(cx) {
            planning::start_if_needed(cx);
        }
    }

    fn review(&self, cx: &mut RunContext) {
        if succession::is_due(cx) {
            return;
        }
        reviewer::start_interim_if_due(cx);
        if cx.run.task_file_text().is_some() && !cx.task_file().is_behind {
            finishing::advance(cx);
        }
        diagnosis::ask_about_blocked_tasks(cx);
    }

    fn after_work(&self, cx: &mut RunContext) {
        writing::write_if_needed(cx);
    }
}

fn runs_schedules(cx: &RunContext) -> bool {
    cx.is_active && cx.is_current() && !cx.shared.options.plan_only
}
