//! The order in which one run's decisions are made. Every run takes this path, whatever its source and destination.

use crate::engine::attempt::block;
use crate::engine::backlog::dispatch;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::Opening;
use crate::engine::health::{base, probe};
use crate::engine::helpers::cleanup;
use crate::engine::limits::{budget, nodes};
use crate::engine::queue::merge_queue;
use crate::engine::source::steps::SourceSteps;
use crate::engine::steering::slow_requests;
use crate::engine::{destination, proof, source};
use crate::model::BlockReason;

/// Starts whatever the run's state allows.
pub fn advance(cx: &mut RunContext) {
    if cx.is_current() && cx.shared.next_run.stage == Opening::Due {
        return slow_requests::refuse_all(cx);
    }
    let (source, destination) = (source::steps_of(cx.run), destination::steps_of(cx.run));
    destination.before_work(cx);
    if cx.is_active {
        // A term whose secret was not stored, or whose file is gone, must not be replaced by a default.
        if let Err(problem) = cx.run.terms.require_complete(|_| true) {
            block::stop_run(cx, BlockReason::Fault, problem);
        }
        source.before_work(cx);
        if source.may_spend(cx) {
            budget::enforce(cx);
        }
        cleanup::start_next(cx);
    }
    let may_go_on = cx.has_reason_to_act() && !cx.is_stopping() && cx.shared.disk_hold.is_none();
    if may_go_on && source.hold(cx).is_none() && source.has_work(cx) && destination.sync(cx) {
        source.drive(cx, &|cx| work(cx, source));
    }
    source.after_work(cx);
    destination.after_work(cx);
    slow_requests::answer_finished(cx, source.hold(cx));
    if cx.is_active && source.may_spend(cx) {
        budget::wake_for_runtime(cx);
    }
    nodes::withdraw_queued_calls(cx);
}

/// Finished work comes first, so that it is checked before new work asks for a slot.
fn work(cx: &mut RunContext, source: &dyn SourceSteps) {
    let only_plans = cx.shared.options.plan_only;
    if !only_plans {
        merge_queue::advance(cx);
        proof::steps::advance(cx);
    }
    if cx.may_call_agents() {
        source.plan(cx);
        // The planner may be waiting for one.
        probe::start_if_needed(cx);
        if !only_plans && !base::is_in_doubt(cx) {
            dispatch::start_workers(cx);
            source.review(cx);
        }
    }
}
