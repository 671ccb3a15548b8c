//! Which of the queue's candidates are checked together, and whose fault it is when they fail.
//!
//! A batch is checked on its last candidate, which contains all the others. If that fails, the last entry becomes the
//! suspect, and those before it are bisected as they are, with no new merge. The first that fails is at fault.

use std::ops::Range;

use crate::engine::context::run_context::RunContext;
use crate::engine::terms::commands;
use crate::model::{
    CheckCommand, Detail, Failure, QueueEntry, QueueState, Run, Task, TaskId, Trace, checked_entry,
};

/// It bounds how long the oldest result waits for others to be merged, and how many checks a bisection takes.
const LARGEST_BATCH: usize = 16;
/// A command with one of these looks at one task or at its commit, and would miss the rest of a batch.
const SIGNS_OF_ONE_TASK: [&str; 4] = ["LOOPER_TASK_ID", "LOOPER_ATTEMPT_ID", "HEAD~", "HEAD^"];

pub fn looks_at_one_task(setup: Option<&String>, checks: &[CheckCommand]) -> bool {
    let mut commands = checks.iter().map(|check| &check.command).chain(setup);
    commands.any(|command| SIGNS_OF_ONE_TASK.iter().any(|sign| command.contains(sign)))
}

/// The `assess` command judges one task's change, so with it there are no batches.
pub fn largest(cx: &RunContext) -> usize {
    if cx.settings().batch && cx.settings().assess.is_none() { LARGEST_BATCH } else { 1 }
}

/// An undo, a schedule's task, and a task that needs a cold check, has broken another's check or is known to fail are checked alone.
pub fn may_share_a_check(cx: &RunContext, id: &TaskId) -> bool {
    let entry = cx.run.queue.iter().find(|entry| entry.task == *id);
    largest(cx) > 1
        && !entry.and_then(|entry| entry.state.candidate()).is_some_and(|candidate| candidate.reads_task_id)
        && cx.run.task(id).is_some_and(|task| {
            !task.is_being_undone()
                && !task.is_scheduled()
                && !task.has_failed_its_proof()
                && !task.scope.as_ref().is_some_and(|scope| scope.cold)
                && task.attempt.as_ref().is_some_and(|attempt| attempt.broken_checks_of.is_empty())
                && !looks_at_one_task(cx.run.terms.setup(), &commands::checks_of(cx, task, []))
        })
}

/// Whether the entry is merged, and in no batch.
pub fn awaits_a_check(run: &Run, index: usize) -> bool {
    matches!(checked_entry(&run.queue, index).state, QueueState::Merged { .. })
}

/// The entries from `first` on that take the next slot. Absent if there is no slot, or a larger batch is worth a wait.
pub fn next(cx: &RunContext, first: usize) -> Option<Range<usize>> {
    let (queue, slots) = (&cx.run.queue, cx.free_check_slots());
    let may_join =
        |index: &usize| awaits_a_check(cx.run, *index) && may_share_a_check(cx, &queue[*index].task);
    let waiting = (first..queue.len()).take_while(may_join).count();
    let size = match queue.get(first + waiting).map(|next| (&next.task, &next.state)) {
        _ if slots == 0 => return None,
        // The slots cut a failed batch into equal parts, of which the last needs no check.
        Some((_, QueueState::Suspect { .. })) => (waiting + 1) / (slots + 1),
        // A merge takes a moment, and a check may take an hour.
        Some((next, QueueState::Merging { .. }))
            if slots == 1 && waiting < LARGEST_BATCH && may_share_a_check(cx, next) =>
        {
            return None;
        }
        _ => waiting.div_ceil(slots),
    };
    Some(first..first + size.clamp(1, LARGEST_BATCH))
}

/// While a failed batch is bisected: the task whose check failed, if the entry at `last` contains its work. That check
/// has to run again, since a later task may be what broke it.
pub fn owner_of_failed_check(run: &Run, last: usize) -> Option<&Task> {
    let behind = &run.queue[last + 1..];
    let owner = behind.iter().find_map(|entry| match &entry.state {
        QueueState::Suspect { failure, .. } => Some(failure.check_owner()),
        _ => None,
    })??;
    run.task(owner).filter(|_| behind.iter().all(|entry| entry.task != *owner))
}

/// Returns whether the failure is of another task's check, which `task` has to pass from now on.
pub fn require_broken_check(run: &mut Run, task: &TaskId, failure: &Failure) -> bool {
    let owner = failure.check_owner().filter(|owner| *owner != task);
    owner
        .and_then(|owner| run.attempt_mut(task).map(|attempt| attempt.broken_checks_of.insert(owner.clone())))
        .is_some()
}

/// Gives a batch's failure to its last entry, once all before it have passed.
pub fn blame_suspects(cx: &mut RunContext) {
    for index in 0..cx.run.queue.len() {
        let is_rest_sound =
            cx.run.queue[..index].last().is_none_or(|ahead| matches!(ahead.state, QueueState::Passed { .. }));
        let QueueEntry { task, state: QueueState::Suspect { candidate, failure, evidence }, .. } =
            &cx.run.queue[index]
        else {
            continue;
        };
        if !is_rest_sound {
            continue;
        }
        let (task, candidate, failure, evidence) =
            (task.clone(), candidate.clone(), failure.clone(), evidence.clone());
        // Alone it would never have met that check, which may be flaky. So it gets a check of its own, as soon as that
        // check's task is delivered.
        if require_broken_check(cx.run, &task, &failure) {
            if index == 0 {
                cx.run.queue[index].state = QueueState::Merged { candidate };
            }
            continue;
        }
        let trace =
            Trace { evidence: evidence.as_ref().map(|log| log.reference.clone()), ..Trace::default() };
        cx.run.queue[index].state =
            QueueState::Failed { base: candidate.base, failure: failure.clone(), evidence, confirmed: false };
        cx.emit(
            Some(&task),
            format!("the rest of its batch passes, and with it {failure}"),
            Detail::CheckFailed { failure, trace },
        );
    }
}
