//! Starts what finished work needs. Each step takes a worker's slot, so none holds up the merge queue.

use crate::engine::attempt::{conflicts, repair};
use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::engine::proof::progress::{Step, is_finished, next, reserved_slots, take_candidate};
use crate::engine::proof::{formatting, running, task_review, tests_first};
use crate::engine::queue::merging;
use crate::model::{OperationKind, QueueState, Task, TaskId, checked_entry};

pub fn advance(cx: &mut RunContext) {
    tests_first::release_abandoned(cx);
    take_back_unproven(cx);
    for (id, step) in waiting(cx) {
        // Another run may have taken the slot that this work has freed, and must not keep it waiting for an hour.
        let free = cx.shared.settings.workers.saturating_sub(
            cx.shared.running(|label| matches!(label.kind, OperationKind::Prove | OperationKind::Format)),
        );
        match step {
            Step::Fail(failure, evidence) => repair::fail(cx, &id, *failure, evidence),
            _ if base::holds_up_checks(cx) || cx.is_running(OperationKind::CleanUp) => {}
            Step::Prove if free > 0 => running::start(cx, &id),
            Step::Format if free > reserved_slots(cx) => formatting::start(cx, &id),
            Step::Regenerate if free > reserved_slots(cx) => conflicts::start_regeneration(cx, &id),
            Step::Merge if free > reserved_slots(cx) => merging::launch(cx, &id, cx.run.line.tip.clone()),
            Step::Review if !base::is_in_doubt(cx) && cx.shared.free_worker_slots() > reserved_slots(cx) => {
                task_review::start(cx, &id)
            }
            _ => {}
        }
    }
}

/// Those that are furthest come first.
fn waiting(cx: &RunContext) -> Vec<(TaskId, Step)> {
    let is_idle = |task: &&Task| cx.running(|label| label.task.as_ref() == Some(&task.spec.id)) == 0;
    let finished = cx.run.tasks().filter(|task| is_finished(cx, task)).filter(is_idle);
    let mut waiting: Vec<_> = finished.map(|task| (task.spec.id.clone(), next(cx, task))).collect();
    waiting.sort_by_key(|(_, step)| [Step::Prove, Step::Review].map(|early| *step != early));
    waiting
}

/// Work that failed its checks here may pass them in the merge queue, as on top of newer work. It is proven as it is there.
fn take_back_unproven(cx: &mut RunContext) {
    let Some(first) =
        cx.run.queue.first().filter(|first| cx.run.task(&first.task).is_some_and(Task::has_failed_its_proof))
    else {
        return;
    };
    if let Some(candidate) = first.state.candidate().cloned()
        && matches!(checked_entry(&cx.run.queue, 0).state, QueueState::Passed { .. })
    {
        let id = first.task.clone();
        cx.halt(&id);
        take_candidate(cx, &id, candidate);
    }
}
