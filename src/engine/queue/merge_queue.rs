//! Moves the queue on by whatever its state allows.

use std::collections::BTreeSet;

use crate::engine::attempt::{repair, undo};
use crate::engine::context::run_context::RunContext;
use crate::engine::destination;
use crate::engine::health::{base, probe};
use crate::engine::proof::progress::{self, Step};
use crate::engine::queue::{batches, checking, merging};
use crate::model::{QueueEntry, QueueState, Task};

pub fn advance(cx: &mut RunContext) {
    base::follow_commands(cx);
    undo::give_up_if_unchecked(cx);
    admit(cx);
    reset_outdated(cx);
    batches::blame_suspects(cx);
    // What was built on a failed entry has now lost its base.
    reset_outdated(cx);
    charge_failures(cx);
    probe::start_if_needed(cx);
    let is_failed = |entry: &&QueueEntry| matches!(entry.state, QueueState::Failed { .. });
    let failed = cx.run.queue.iter().filter(is_failed).count();
    if !base::holds_up_checks(cx) {
        merging::start_next(cx);
        checking::start_checks(cx);
    }
    // A failure that a proof has met needs no check, so no result would bring the queue back to it.
    if cx.run.queue.iter().filter(is_failed).count() > failed {
        return advance(cx);
    }
    destination::publish_passed(cx);
}

/// The queue follows from the tasks: it has exactly those whose work is finished and proven, or fails its checks.
fn admit(cx: &mut RunContext) {
    let is_wanted = |task: &&Task| progress::is_finished(cx, task) && progress::next(cx, task) == Step::Queue;
    let mut missing: BTreeSet<_> =
        cx.run.tasks().filter(is_wanted).map(|task| task.spec.id.clone()).collect();
    let dropped: Vec<_> =
        cx.run.queue.extract_if(.., |entry| !missing.remove(&entry.task)).map(|entry| entry.task).collect();
    cx.abandon(|label| {
        !label.kind.is_worker() && label.task.as_ref().is_some_and(|task| dropped.contains(task))
    });
    cx.run.queue.extend(missing.into_iter().map(|task| QueueEntry {
        task,
        state: QueueState::Waiting,
        deferrals: 0,
        machine_faults: 0,
    }));
}

/// Resets the entries whose base or commands are no longer the ones in force.
fn reset_outdated(cx: &mut RunContext) {
    let mut tip = Some(cx.run.line.tip.clone());
    for index in 0..cx.run.queue.len() {
        let QueueEntry { task, state, .. } = cx.run.queue[index].clone();
        let reset = match &state {
            _ if state.base().is_some_and(|base| Some(base) != tip.as_ref()) => Some(QueueState::Waiting),
            QueueState::Checking { candidate, commands, .. }
            | QueueState::Passed { candidate, commands, .. }
                if *commands != checking::commands_hash(cx, state.batched(), &task) =>
            {
                Some(QueueState::Merged { candidate: candidate.clone() })
            }
            _ => None,
        };
        if let Some(reset) = reset {
            cx.abandon(|label| label.task.as_ref() == Some(&task));
            cx.run.queue[index].state = reset;
        }
        // Those behind a failed entry are built without it.
        let state = &cx.run.queue[index].state;
        if !matches!(state, QueueState::Failed { .. }) {
            tip = state.candidate().map(|candidate| candidate.commit.clone());
        }
    }
}

/// A failure is the task's own once only accepted work is under it, and the machine is known to be sound.
fn charge_failures(cx: &mut RunContext) {
    while let Some(entry) = cx.run.queue.first().cloned()
        && let QueueState::Failed { failure, evidence, .. } = entry.state.clone()
        && probe::needed_for(cx, &entry).is_none()
        && !base::holds_up_checks(cx)
    {
        cx.run.queue.remove(0);
        batches::require_broken_check(cx.run, &entry.task, &failure);
        repair::fail(cx, &entry.task, failure, evidence);
    }
}
