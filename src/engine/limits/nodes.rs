//! Operations on other machines. One that loses its node simply starts again, since the state still calls for it.
//! No task is charged.

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::model::{Detail, Label, Node, OperationKind, Problem, QueueState, Trace, text};

/// A runner that has never reached a node is more likely wrong than unlucky.
const TRIES_OF_AN_UNPROVEN_RUNNER: u32 = 3;

pub fn note_placed(cx: &mut RunContext, label: &Label, node: Node) {
    if let Some(running) = cx.shared.state.operations.get_mut(&label.id) {
        (running.started, running.queued, running.node) = (Some(cx.shared.now), false, Some(node.clone()));
    }
    cx.emit(
        label.task.as_ref(),
        format!("{} runs on {node}", label.kind),
        Detail::Placed { operation: label.id.clone(), node },
    );
}

/// An agent that still waits for a node has not been called, and after a pause or a stop it must not be.
pub fn withdraw_queued_calls(cx: &mut RunContext) {
    if !cx.may_call_agents() {
        let queued = cx.operations().filter(|running| running.queued && running.label.agent.is_some());
        let queued = queued
            .filter(|running| running.label.kind != OperationKind::TaskReview || !cx.may_review_tasks());
        let calls: Vec<_> = queued.map(|running| running.label.id.clone()).collect();
        cx.cancel(|label| calls.contains(&label.id));
    }
}

/// `is_proven` says that the runner has reached a node before.
pub fn note_lost(
    cx: &mut RunContext,
    label: &Label,
    node: Option<Node>,
    why: String,
    is_proven: bool,
    trace: Trace,
) {
    if let Some(entry) = cx.run.queue_entry_of(label)
        && let QueueState::Checking { candidate, .. } = &entry.state
    {
        entry.state = QueueState::Merged { candidate: candidate.clone() };
    }
    let losses = cx.run.retries.losses.remove(&label.subject()).unwrap_or(0).saturating_add(1);
    let limit = if is_proven { cx.shared.settings.rate_limit_max } else { TRIES_OF_AN_UNPROVEN_RUNNER };
    if losses >= limit {
        // The count stays removed, so whoever starts Looper again gets new tries.
        let cause = format!("the runner failed {} in a row: {why}", text::count(losses as usize, "time"));
        let remedy = "`looper doctor` tries it. If the scheduler ends the job, allow it more time or memory. \
                      Then run `looper` again; no task is charged.";
        return block::fault(cx, label, Problem::new(cause, remedy), trace);
    }
    cx.run.retries.losses.insert(label.subject(), losses);
    let what = node.as_ref().map_or("got no node".to_owned(), |node| format!("lost {node}"));
    let message = format!("{} {what}, and starts again: {}", label.kind, text::headline(&why));
    cx.emit(label.task.as_ref(), message, Detail::NodeLost { node, error: why, trace });
}
