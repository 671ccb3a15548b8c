//! Which of the queue's candidates are checked together, and whose fault it is when they fail.
//!
//! A batch is checked on its last candidate, the carrier, which holds all the others, its riders. If that fails, the
//! carrier is the suspect, and the riders are bisected as they are, with no new merge. The first that fails is the culprit.

use std::ops::Range;

use super::turn::Turn;
use crate::model::{CheckCommand, Detail, Failure, QueueState, Task, TaskId, Toolchain, Trace, carrier};

/// It bounds how long the oldest result waits for others to be merged, and how many checks find a culprit.
const LARGEST_BATCH: usize = 16;

/// A command with one of these looks at one task or at its commit, and would miss the rest of a batch.
const SIGNS_OF_ONE_TASK: [&str; 4] = ["LOOPER_TASK_ID", "LOOPER_ATTEMPT_ID", "HEAD~", "HEAD^"];

pub fn asks_for_its_task(toolchain: &Toolchain, checks: &[CheckCommand]) -> bool {
    let mut commands = checks.iter().map(|check| &check.command).chain(&toolchain.commands.setup);
    commands.any(|command| SIGNS_OF_ONE_TASK.iter().any(|sign| command.contains(sign)))
}

impl Turn<'_> {
    pub fn largest_batch(&self) -> usize {
        if self.core.policy.batch && !self.core.policy.has_judge { LARGEST_BATCH } else { 1 }
    }

    /// An undo, a job's run, and a task that needs a cold check or is doubted each have terms of their own.
    pub fn may_share_a_check(&self, id: &TaskId) -> bool {
        self.largest_batch() > 1
            && self.run.tasks.get(id).is_some_and(|task| {
                !task.is_being_undone()
                    && !task.is_scheduled()
                    && !task.scope.as_ref().is_some_and(|scope| scope.cold)
                    && task.attempt.as_ref().is_some_and(|attempt| attempt.answers_to.is_empty())
                    && !asks_for_its_task(&self.toolchain(), &self.checks_of(task))
            })
    }

    /// Whether the entry is merged, and in no batch.
    pub fn awaits_a_check(&self, index: usize) -> bool {
        matches!(carrier(&self.run.queue, index).state, QueueState::Merged { .. })
    }

    /// The entries from `first` on that take the next slot. Absent if that is worth a moment's wait.
    pub fn next_batch(&self, first: usize) -> Option<Range<usize>> {
        let (queue, slots) = (&self.run.queue, self.core.free_check_slots());
        let may_join =
            |index: &usize| self.awaits_a_check(*index) && self.may_share_a_check(&queue[*index].task);
        let waiting = (first..queue.len()).take_while(may_join).count();
        let size = match queue.get(first + waiting).map(|next| (&next.task, &next.state)) {
            _ if slots == 0 => return None,
            // The slots cut the suspect and its riders into equal parts, of which the last needs no check.
            Some((_, QueueState::Suspect { .. })) => (waiting + 1) / (slots + 1),
            // A merge takes a moment, and a check may take an hour.
            Some((next, QueueState::Merging { .. }))
                if slots == 1 && waiting < LARGEST_BATCH && self.may_share_a_check(next) =>
            {
                return None;
            }
            _ => waiting.div_ceil(slots),
        };
        Some(first..first + size.clamp(1, LARGEST_BATCH))
    }

    /// While a failed batch is bisected, the task whose check failed, if the entry at `last` holds its work.
    /// A later task may be what broke that check.
    pub fn witness_for(&self, last: usize) -> Option<&Task> {
        let behind = &self.run.queue[last + 1..];
        let owner = behind.iter().find_map(|entry| match &entry.state {
            QueueState::Suspect { failure, .. } => Some(failure.check_owner()),
            _ => None,
        })??;
        self.run
            .tasks
            .get(owner)
            .filter(|_| behind.iter().all(|entry| entry.task != *owner))
            .map(AsRef::as_ref)
    }

    /// Returns whether the failure is of another task's check, which `task` has to pass from now on.
    pub fn hold_to_failed_check(&mut self, task: &TaskId, failure: &Failure) -> bool {
        let owner = failure.check_owner().filter(|owner| *owner != task);
        owner
            .and_then(|owner| self.attempt_mut(task).map(|attempt| attempt.answers_to.insert(owner.clone())))
            .is_some()
    }

    /// Gives a batch's failure to its last entry, once all before it have passed.
    pub fn convict_suspects(&mut self) {
        for index in 0..self.run.queue.len() {
            let ahead = self.run.queue[..index].last().map(|ahead| &ahead.state);
            if let QueueState::Suspect { candidate, failure, evidence } = &self.run.queue[index].state
                && ahead.is_none_or(|ahead| matches!(ahead, QueueState::Passed { .. }))
            {
                let (candidate, failure, evidence) = (candidate.clone(), failure.clone(), evidence.clone());
                let task = self.run.queue[index].task.clone();
                // Alone it would never have met that check, which may be flaky. So it gets one of its own, as soon as
                // that check's task is published.
                if self.hold_to_failed_check(&task, &failure) {
                    if index == 0 {
                        self.run.queue[index].state = QueueState::Merged { candidate };
                    }
                    continue;
                }
                let trace = Trace {
                    evidence: evidence.as_ref().map(|log| log.reference.clone()),
                    ..Trace::default()
                };
                let message = format!("the rest of its batch passes, and with it {failure}");
                let detail = Detail::CheckFailed { failure: failure.clone(), trace };
                self.run.queue[index].state =
                    QueueState::Failed { base: candidate.base, failure, evidence, confirmed: false };
                self.emit(Some(&task), message, detail);
            }
        }
    }
}
