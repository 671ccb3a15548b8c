//! Delivers to a branch on a forge, and looks after its pull request.
//!
//! A task is done once its commit is pushed. So if somebody else has pushed first, the run takes their commits, and the merge
//! queue checks the work again on top of them. Nothing is ever forced.

mod content;
mod ending;
mod feedback;
mod follow_ups;
pub mod following;
pub mod rounds;

use crate::engine::context::run_context::RunContext;
use crate::engine::destination::branch;
use crate::engine::destination::publication::DestinationSteps;
use crate::engine::limits::forge;
use crate::model::{CommitId, ContractHash, OperationKind, Receipt, TaskId};

pub struct Steps;

impl DestinationSteps for Steps {
    /// No agent is paid before the first look, since the pull request may have been merged meanwhile.
    fn sync(&self, cx: &mut RunContext) -> bool {
        follow_ups::settle_merge(cx);
        if !branch::read_requirements(cx) || cx.run.end().is_some() || cx.memory.pull.is_outdated {
            return false;
        }
        if cx.is_active && !cx.shared.options.plan_only && cx.memory.pull.looks.succeeded_at.is_none() {
            return false;
        }
        let is_waiting = cx.run.publication.is_some() && !cx.is_running(OperationKind::Publish);
        if is_waiting && forge::may_try(cx.shared, &cx.memory.pull.pushes) {
            branch::try_again(cx);
        }
        true
    }

    fn publish(&self, cx: &mut RunContext, to: CommitId, results: Vec<(ContractHash, Receipt)>) {
        if forge::may_try(cx.shared, &cx.memory.pull.pushes) {
            branch::Steps.publish(cx, to, results);
        }
    }

    fn before_work(&self, cx: &mut RunContext) {
        ending::make_way_if_due(cx);
        follow_ups::settle_merge(cx);
        feedback::answer_finished(cx);
        feedback::hand_out(cx);
    }

    fn after_work(&self, cx: &mut RunContext) {
        following::start_if_due(cx);
    }

    fn accepts_no_change(&self, cx: &mut RunContext, task: &TaskId, summary: &str) -> bool {
        follow_ups::take_no_change(cx, task, summary) || feedback::take_no_change(cx, task, summary)
    }
}
