//! The merge queue. Each entry is built on the ones ahead of it, and is good only while they stay there.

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
        self.blame();
        self.examine();
        if self.core.policy.errand || !self.run.health.stops_work() {
            self.build();
        }
        self.publish_passed();
    }

    fn admit(&mut self) {
        let is_queued = |task: &Task| {
            task.status == Status::Doing
                && task.attempt.as_ref().is_some_and(|attempt| attempt.stage == Stage::Queued)
                && self.may_proceed(task)
        };
        let queued: Vec<_> =
            self.run.tasks().filter(|task| is_queued(task)).map(|t| t.spec.id.clone()).collect();
        for entry in self.run.queue.extract_if(.., |entry| !queued.contains(&entry.task)) {
            self.core.abandon(|label| label.task.as_ref() == Some(&entry.task) && !label.kind.is_worker());
        }
        for task in queued {
            if !self.run.queue.iter().any(|entry| entry.task == task) {
                self.run.queue.push(QueueEntry {
                    task,
                    state: QueueState::Waiting,
                    displaced: 0,
                    excused: 0,
                });
            }
        }
    }

    /// Resets entries whose base or commands are no longer the ones in force.
    fn invalidate(&mut self) {
        let mut tip = Some(self.run.accepted.clone());
        for index in 0..self.run.queue.len() {
            let QueueEntry { task, state, .. } = self.run.queue[index].clone();
            let reset = match &state {
                _ if state.base().is_some_and(|base| Some(base) != tip.as_ref()) => Some(QueueState::Waiting),
                QueueState::Checking { candidate, commands }
                | QueueState::Passed { candidate, commands, .. }
                    if *commands != self.commands_hash(&task) =>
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
            self.fail(&entry.task, failure, evidence);
        }
    }

    fn build(&mut self) {
        let mut tip = self.run.accepted.clone();
        let mut unchecked = 0;
        for index in 0..self.run.queue.len() {
            let QueueEntry { task, state, .. } = self.run.queue[index].clone();
            match &state {
                QueueState::Failed { .. } => continue,
                // One spare candidate keeps the slots busy; more would only be rebuilt after a failure.
                QueueState::Waiting if unchecked <= self.core.policy.check_jobs => {
                    return self.merge(index, tip);
                }
                QueueState::Waiting | QueueState::Merging { .. } => return,
                QueueState::Merged { candidate } => {
                    let (candidate, commands) = (candidate.clone(), self.commands_hash(&task));
                    if self.core.policy.no_verify {
                        let (pass, evidence) = (Pass::default(), None);
                        self.run.queue[index].state =
                            QueueState::Passed { candidate, commands, pass, evidence };
                    } else if self.core.has_check_slot() {
                        self.run.queue[index].state =
                            QueueState::Checking { candidate: candidate.clone(), commands };
                        self.check(&task, candidate);
                    }
                    unchecked += 1;
                }
                QueueState::Checking { .. } => unchecked += 1,
                QueueState::Passed { .. } => {}
            }
            if let Some(candidate) = state.candidate() {
                tip = candidate.commit.clone();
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

    fn check(&mut self, id: &TaskId, Candidate { base, commit, .. }: Candidate) {
        let Some(task) = self.run.tasks.get(id).cloned() else { return };
        let mut toolchain = self.toolchain();
        let preflight = task.occurrence.as_ref().and_then(|own| own.terms.preflight.as_ref());
        toolchain.commands.setup = in_sequence([toolchain.commands.setup.as_ref(), preflight]);
        let job = CheckJob {
            commit: commit.clone(),
            toolchain,
            checks: self.checks_of(&task),
            cold: task.scope.as_ref().is_some_and(|scope| scope.cold),
            assess: task.attempt.as_ref().filter(|_| !task.is_being_undone()).map(|attempt| AssessJob {
                task: task.spec.clone(),
                base,
                summary: attempt.summary.clone(),
            }),
        };
        let operation = self.launch(Some(id), Job::Check(job));
        self.emit(
            Some(id),
            format!("checking {}", commit.short()),
            Detail::CheckStarted { operation, commit },
        );
    }

    fn commands_hash(&self, id: &TaskId) -> String {
        let checks = self.run.tasks.get(id).map(|task| self.checks_of(task)).unwrap_or_default();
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
            (QueueState::Checking { candidate, commands }, Outcome::Passed(pass)) => {
                let flaky = if pass.flaky { ", but only at the second try" } else { "" };
                let message = format!(
                    "{} passed in {:.1}s{flaky}",
                    text::count(pass.checks.len() + pass.hidden_checks.len(), "check"),
                    trace.seconds
                );
                let detail = Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, trace };
                (QueueState::Passed { candidate, commands, pass, evidence }, message, detail)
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
        entry.state = state;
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
