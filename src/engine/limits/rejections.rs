//! Bounds the unusable answers of the planner and the reviewer.

use crate::engine::attempt::block;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::model::{BlockReason, Detail, Failure, OperationKind, Problem, Rejections};

const MAX_REJECTIONS: u32 = 3;

/// Counts an unusable answer, and keeps its reason for the next prompt. Returns whether it was the last one allowed.
pub fn count(rejections: &mut Rejections, failure: &Failure) -> bool {
    let count = rejections.count.saturating_add(1);
    let is_last = count >= MAX_REJECTIONS;
    // Whoever starts Looper again gets new tries.
    *rejections = Rejections { count: if is_last { 0 } else { count }, reason: Some(failure.to_string()) };
    is_last
}

/// Records the discarded answer, and stops the controller if it was the last one allowed.
pub fn discard(cx: &mut RunContext, role: OperationKind, is_last: bool, failure: Failure, info: ResultInfo) {
    if is_last {
        let log = info.evidence.as_ref().zip(failure.log());
        let look =
            log.map(|(evidence, log)| format!("`git show {}:{log}` shows its output. ", evidence.reference));
        block::stop_run(
            cx,
            BlockReason::Fault,
            Problem::new(
                format!("no usable {role} after {MAX_REJECTIONS} calls; the last: {failure}"),
                format!(
                    "{}Run `looper` to try again, perhaps with another agent for this role (--review-agent, --review-agent-cmd).",
                    look.unwrap_or_default()
                ),
            ),
        );
    }
    cx.emit(
        None,
        format!("The {role} was discarded: {failure}"),
        Detail::Rejected { failure, trace: info.trace },
    );
}
