//! Bounds how often something on the forge may set agents to work.

use crate::engine::context::run_context::RunContext;
use crate::engine::source;
use crate::model::{BlockReason, Task};

pub const MOST_ROUNDS: u32 = 10;
/// In a row, for failed CI jobs.
pub const MOST_CI_ROUNDS: u32 = 3;

/// Whether the run could take new work at this moment. An objective that has spent its budget has been granted the next one
/// already, which only the user may release.
pub fn can_work(cx: &RunContext) -> bool {
    cx.may_call_agents()
        && !cx.is_stopping()
        && !cx.shared.options.plan_only
        && cx.run.end().is_none()
        && source::steps_of(cx.run).hold(cx).is_none()
        && cx.run.tasks().all(|task| task.block_reason() != Some(BlockReason::Budget))
}

pub fn has_rounds_left(cx: &RunContext) -> bool {
    cx.run.destination.pull_request().is_some_and(|pull| pull.rounds < MOST_ROUNDS)
}

/// Whether nothing of the run's is under way, or about to be.
pub fn is_at_rest(cx: &RunContext) -> bool {
    let can_start = |task: &Task| task.is_open() && cx.run.dependencies_met(task);
    cx.run.publication.is_none()
        && !cx.run.tasks().any(can_start)
        && cx.running(|label| !label.kind.is_bookkeeping() && !label.kind.is_hook_or_cleanup()) == 0
        && cx.run.destination.pull_request().is_some_and(|pull| pull.base_merge.is_none())
}

/// For `looper resume`. Returns whether the run was waiting for that.
pub fn grant_again(cx: &mut RunContext) -> bool {
    let Some(pull) = cx.run.destination.pull_request_mut() else { return false };
    let (memory, was_spent) =
        (&mut cx.memory.pull, pull.rounds >= MOST_ROUNDS || pull.ci_rounds >= MOST_CI_ROUNDS);
    if was_spent {
        (pull.rounds, pull.ci_rounds, memory.is_out_of_rounds) = (0, 0, false);
    }
    let were_failing = [&mut memory.pushes, &mut memory.looks].map(|timer| timer.retry_at.take().is_some());
    was_spent || were_failing.contains(&true)
}
