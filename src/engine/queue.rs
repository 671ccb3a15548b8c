//! The merge queue. Each entry is built on the ones ahead of it, and is good only while they stay there.

use std::collections::BTreeSet;
use std::ops::Range;

use super::turn::{Origin, Turn};
use crate::model::{
    AssessJob, AssessOutcome, Candidate, CheckJob, CommitId, Detail, Job, MergeJob, Outcome, Pass,
    QueueEntry, QueueState, Stage, Status, Task, TaskId, in_sequence, text,
};

impl Turn<'_> {
    pub fn advance_queue(&mut self) {
        self.follow_commands();
        self.admit();
        self.invalidate();
        self.convict_suspects();
        // What stood on a culprit has lost its base.
        self.invalidate();
        self.blame();
        self.examine();
        if self.core.policy.errand || !self.run.health.stops_work() {
            self.merge_next();
            self.start_checks();
        }
        self.publish_passed();
    }

    fn admit(&mut self) {
        let is_queued = |task: &Task| {
            task.status == Status::Doing
                && task.attempt.as_ref().is_some_and(|attempt| attempt.stage == Stage::Queued)
                && self.may_proceed(task)
        };
        let mut queued: BTreeSet<_> =
            self.run.tasks().filter(|task| is_queued(task)).map(|t| t.spec.id.clone()).collect();
        for entry in self.run.queue.extract_if(.., |entry| !queued.remove(&entry.task)) {
            self.core.abandon(|label| label.task.as_ref() == Some(&entry.task) && !label.kind.is_worker());
        }
        self.run.queue.extend(queued.into_iter().map(|task| QueueEntry {
            task,
            state: QueueState::Waiting,
            displaced: 0,
            excused: 0,
        }));
    }

    /// Resets entries whose base or commands are no longer the ones in force.
    fn invalidate(&mut self) {
        let mut tip = Some(self.run.accepted.clone());
        for index in 0..self.run.queue.len() {
            let QueueEntry { task, state, .. } = self.run.queue[index].clone();
            let reset = match &state {
                _ if state.base().is_some_and(|base| Some(base) != tip.as_ref()) => Some(QueueState::Waiting),
                QueueState::Checking { candidate, commands, .. }
                | QueueState::Passed { candidate, commands, .. }
                    if *commands != self.commands_hash(state.riders(), &task) =>
                {
                    Some(QueueState::Merged { candidate: candidate.clone() })
                }
                _ => None,
            };
            if let Some(reset) = reset {
                self.core.abandon(|label| label.task.as_ref() == Some(&task));
                self.run.queue[index].state = reset;
            }
            // Those behind a failed entry are built without it.
            let state = &self.run.queue[index].state;
            if !matches!(state, QueueState::Failed { .. }) {
                tip = state.candidate().map(|candidate| candidate.commit.clone());
            }
        }
    }

    /// A failure is the task's own once nothing unpublished is under it, and the machine is in the clear.
    fn blame(&mut self) {
        while let Some(entry) = self.run.queue.first().cloned()
            && let QueueState::Failed { failure, evidence, .. } = entry.state.clone()
            && self.doubt_about(&entry).is_none()
            && (self.core.policy.errand || !self.run.health.stops_work())
        {
            self.run.queue.remove(0);
            self.hold_to_failed_check(&entry.task, &failure);
            self.fail(&entry.task, failure, evidence);
        }
    }

    fn merge_next(&mut self) {
        // One spare batch keeps the slots busy; more would only be rebuilt after a failure.
        let mut room = self.core.policy.check_jobs.saturating_add(1).saturating_mul(self.largest_batch());
        let mut tip = &self.run.accepted;
        for (index, entry) in self.run.queue.iter().enumerate() {
            match &entry.state {
                QueueState::Waiting if room > 0 => return self.merge(index, tip.clone()),
                QueueState::Waiting | QueueState::Merging { .. } | QueueState::Suspect { .. } => return,
                QueueState::Merged { .. } | QueueState::Checking { .. } => room = room.saturating_sub(1),
                QueueState::Passed { .. } | QueueState::Failed { .. } => {}
            }
            tip = entry.state.candidate().map_or(tip, |candidate| &candidate.commit);
        }
    }

    /// From the front, so that the oldest result is always the next to get a slot.
    fn start_checks(&mut self) {
        for index in 0..self.run.queue.len() {
            match self.run.queue[index].state {
                // Whatever is behind it holds the culprit.
                QueueState::Suspect { .. } => return,
                _ if !self.awaits_a_check(index) => {}
                _ if self.core.policy.no_verify => self.check(index..index + 1),
                _ => match self.next_batch(index) {
                    Some(batch) => self.check(batch),
                    None => return,
                },
            }
        }
    }

    fn merge(&mut self, index: usize, onto: CommitId) {
        let id = self.run.queue[index].task.clone();
        let Some(task) = self.run.tasks.get(&id).cloned() else { return };
        let Some((attempt, code)) =
            task.attempt.as_ref().and_then(|attempt| Some((attempt, attempt.code.clone()?)))
        else {
            self.run.queue.remove(index);
            return self.repair(&id);
        };
        self.run.queue[index].state = QueueState::Merging { base: onto.clone() };
        let title = &task.spec.contract.title;
        let title = if task.is_being_undone() { format!("Undo \"{title}\"") } else { title.clone() };
        let job = MergeJob {
            onto,
            code,
            title,
            summary: attempt.summary.clone(),
            protect: if task.is_being_undone() { Vec::new() } else { self.core.policy.protect.clone() },
            guard: self.guard_for(&task),
        };
        self.launch(Some(&id), Job::Merge(job));
    }

    fn check(&mut self, batch: Range<usize>) {
        let last = batch.end - 1;
        let riders: Vec<_> =
            self.run.queue[batch.start..last].iter().map(|entry| entry.task.clone()).collect();
        let QueueEntry { task: id, state, .. } = self.run.queue[last].clone();
        let Some((task, candidate)) = self.run.tasks.get(&id).zip(state.candidate().cloned()) else { return };
        let (commit, commands) = (candidate.commit.clone(), self.commands_hash(&riders, &id));
        let mut job = self.check_job(task, &candidate, &riders, self.witness_for(last));
        // With no cache to lose, the backlog's last check can as well be one that counts for the final check.
        job.cold |= job.toolchain.commands.cache.is_empty() && task.is_required() && self.is_last_work(last);
        if self.core.policy.no_verify {
            let (pass, evidence) = (Pass::default(), None);
            self.run.queue[last].state = QueueState::Passed { candidate, commands, pass, evidence, riders };
        } else if let Some((pass, evidence)) = self.earlier_pass(&id, &candidate.tree, &job) {
            self.remember_pass(&commit, Some(&id), &pass, &evidence);
            self.run.queue[last].state = QueueState::Passed { candidate, commands, pass, evidence, riders };
            let message = format!("the files of {} have passed its checks already", commit.short());
            self.emit(Some(&id), message, Detail::CheckReused { commit });
        } else {
            let (message, with) =
                (format!("checking {}{}", commit.short(), together_with(&riders)), riders.clone());
            self.run.queue[last].state = QueueState::Checking { candidate, commands, riders };
            let operation = self.launch(Some(&id), Job::Check(job));
            self.emit(Some(&id), message, Detail::CheckStarted { operation, commit, with });
        }
    }

    fn check_job(
        &self,
        task: &Task,
        candidate: &Candidate,
        riders: &[TaskId],
        witness: Option<&Task>,
    ) -> CheckJob {
        let mut toolchain = self.toolchain();
        let preflight = task.occurrence.as_ref().and_then(|own| own.terms.preflight.as_ref());
        toolchain.commands.setup = in_sequence([toolchain.commands.setup.as_ref(), preflight]);
        CheckJob {
            commit: candidate.commit.clone(),
            toolchain,
            checks: self.checks_with(task, self.tasks_named(riders).chain(witness)),
            cold: task.scope.as_ref().is_some_and(|scope| scope.cold),
            is_batch: !riders.is_empty(),
            assess: task.attempt.as_ref().filter(|_| !task.is_being_undone()).map(|attempt| AssessJob {
                task: task.spec.clone(),
                base: candidate.base.clone(),
                summary: attempt.summary.clone(),
            }),
        }
    }

    fn is_last_work(&self, index: usize) -> bool {
        let is_ahead = |task: &Task| self.run.queue[..=index].iter().any(|entry| entry.task == task.spec.id);
        self.run.tasks().filter(|task| task.is_unfinished()).all(is_ahead)
    }

    fn tasks_named<'a>(&'a self, ids: &'a [TaskId]) -> impl Iterator<Item = &'a Task> {
        ids.iter().filter_map(|id| self.run.tasks.get(id).map(AsRef::as_ref))
    }

    fn commands_hash(&self, riders: &[TaskId], id: &TaskId) -> String {
        let checks = self
            .run
            .tasks
            .get(id)
            .map(|task| self.checks_with(task, self.tasks_named(riders)))
            .unwrap_or_default();
        let checks: Vec<_> = checks.into_iter().map(|check| check.command).collect();
        text::digest(serde_json::json!([self.toolchain().commands.setup, checks]).to_string().as_bytes())
    }

    pub fn queue_outcome(&mut self, id: &TaskId, outcome: Outcome, origin: Origin) {
        let Origin { trace, evidence, .. } = origin;
        let assessment = if let Outcome::Passed(pass) = &outcome { pass.assessment.clone() } else { None };
        let Some(entry) = self.run.queue.iter_mut().find(|entry| entry.task == *id) else { return };
        let was_check = matches!(entry.state, QueueState::Checking { .. });
        let (state, message, detail) = match (entry.state.clone(), outcome) {
            (QueueState::Merging { base }, Outcome::Merged(candidate)) => {
                let message = format!("merged onto {} as {}", base.short(), candidate.commit.short());
                let detail = Detail::Candidate { base, commit: candidate.commit.clone() };
                (QueueState::Merged { candidate }, message, detail)
            }
            (QueueState::Merging { base }, Outcome::Failed(failure)) => {
                let (message, detail) = (failure.to_string(), Detail::Conflict { failure: failure.clone() });
                (QueueState::Failed { base, failure, evidence, confirmed: false }, message, detail)
            }
            (QueueState::Checking { candidate, commands, riders }, Outcome::Passed(pass)) => {
                let flaky = if pass.flaky { ", but only at the second try" } else { "" };
                let message = format!(
                    "{} passed in {:.1}s{}{flaky}",
                    text::count(pass.checks.len() + pass.hidden_checks.len(), "check"),
                    trace.seconds,
                    together_with(&riders)
                );
                let detail =
                    Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, with: riders.clone(), trace };
                (QueueState::Passed { candidate, commands, pass, evidence, riders }, message, detail)
            }
            (QueueState::Checking { candidate, riders, .. }, Outcome::Failed(failure))
                if !riders.is_empty() =>
            {
                let message = format!("{failure}{}; looking for the cause", together_with(&riders));
                let detail = Detail::BatchFailed { with: riders, failure: failure.clone(), trace };
                (QueueState::Suspect { candidate, failure, evidence }, message, detail)
            }
            (QueueState::Checking { candidate, .. }, Outcome::Failed(failure)) => {
                let (message, detail) =
                    (failure.to_string(), Detail::CheckFailed { failure: failure.clone(), trace });
                (
                    QueueState::Failed { base: candidate.base, failure, evidence, confirmed: false },
                    message,
                    detail,
                )
            }
            _ => return,
        };
        entry.state = state.clone();
        if let QueueState::Passed { candidate, pass, evidence, .. } = &state {
            self.remember_pass(&candidate.commit, Some(id), pass, evidence);
        }
        if was_check {
            self.run.totals.count(self.core.now, |counts| &mut counts.checks);
        }
        self.emit(Some(id), message, detail);
        if let Some(assessment) = assessment {
            let message = match assessment.outcome {
                AssessOutcome::Pass => "the judge has no objection".to_owned(),
                AssessOutcome::Fail | AssessOutcome::Review => {
                    format!("the judge asks for a review: {}", text::headline(&assessment.report))
                }
                AssessOutcome::Error => {
                    format!("the judge gave no advice: {}", text::headline(&assessment.report))
                }
            };
            self.emit(Some(id), message, Detail::Assessed { assessment });
        }
    }
}

fn together_with(riders: &[TaskId]) -> String {
    if riders.is_empty() { String::new() } else { format!(", together with {}", text::list(riders)) }
}
