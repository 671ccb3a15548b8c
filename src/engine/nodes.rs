//! Operations on other machines. One that loses its node is simply started again, since the state still calls for it.
//! No task is charged.

use std::time::Duration;

use super::turn::Turn;
use crate::model::{Detail, Label, Node, OperationId, Problem, QueueState, Run, Trace, text};

/// A runner that has never reached a node is more likely wrong than unlucky.
const TRIES_OF_AN_UNPROVEN_RUNNER: u32 = 3;
const LONGEST_DELAY: Duration = Duration::from_secs(5 * 60);

/// Counted for each apart, or a task that kills its node would go on for as long as others succeed.
fn subject(label: &Label) -> String {
    label.task.as_ref().map_or_else(|| label.kind.to_string(), |task| format!("{} {}", label.kind, task.0))
}

/// None after a first loss, then a second, doubling.
pub fn delay_for(run: &Run, label: &Label) -> Duration {
    let losses = run.retries.losses.get(&subject(label)).and_then(|losses| losses.checked_sub(2));
    losses
        .map_or(Duration::ZERO, |losses| Duration::from_secs(2u64.saturating_pow(losses)).min(LONGEST_DELAY))
}

impl Turn<'_> {
    pub fn placed(&mut self, operation: OperationId, node: Node) {
        let Some(running) = self.core.state.operations.get_mut(&operation) else { return };
        (running.started, running.queued, running.node) = (Some(self.core.now), false, Some(node.clone()));
        let Label { task, kind, .. } = running.label.clone();
        self.emit(task.as_ref(), format!("{kind} runs on {node}"), Detail::Placed { operation, node });
    }

    /// An agent that still waits for a node has not been called, and after a pause or a stop it must not be.
    pub fn withdraw_queued_calls(&mut self) {
        if !self.may_call_agents() {
            let queued = self.core.state.operations.values().filter(|running| running.queued);
            let calls: Vec<_> = queued
                .filter(|running| running.label.agent.is_some())
                .map(|running| running.label.id.clone())
                .collect();
            self.core.cancel(|label| calls.contains(&label.id));
        }
    }

    pub fn forget_losses(&mut self, label: &Label) {
        self.run.retries.losses.remove(&subject(label));
    }

    pub fn lost(&mut self, label: &Label, node: Option<Node>, why: String, is_proven: bool, trace: Trace) {
        let entry = self.run.queue.iter_mut().find(|entry| Some(&entry.task) == label.task.as_ref());
        if let Some(entry) = entry
            && let QueueState::Checking { candidate, .. } = &entry.state
        {
            entry.state = QueueState::Merged { candidate: candidate.clone() };
        }
        let losses = self.run.retries.losses.entry(subject(label)).or_default();
        *losses = losses.saturating_add(1);
        let (losses, limit) =
            (*losses, if is_proven { self.core.policy.rate_limit_max } else { TRIES_OF_AN_UNPROVEN_RUNNER });
        if losses >= limit {
            // A person who starts Looper again gets a new allowance.
            self.forget_losses(label);
            let cause = format!("the runner failed {} in a row: {why}", text::count(losses as usize, "time"));
            let remedy = "`looper doctor` tries it. If the scheduler ends the job, allow it more time or memory. \
                          Then run `looper` again; no task is charged.";
            return self.fault(label, Problem::new(cause, remedy), trace);
        }
        let place = node.as_ref().map_or("got no node".to_owned(), |node| format!("lost {node}"));
        let message = format!("{} {place}, and starts again: {}", label.kind, text::headline(&why));
        self.emit(label.task.as_ref(), message, Detail::NodeLost { node, error: why, trace });
    }
}
