//! From "nothing left to do" to "complete": every check once more without caches, then the final review.

use std::collections::HashSet;

use super::turn::{Origin, Turn};
use crate::model::{
    Attention, AttentionKind, CheckCommand, CheckJob, CommandFailure, CommandSource, Contract, Detail,
    Evidence, Failure, FinishStage, Job, Label, OperationKind, Outcome, Provenance, Red, RedCause, Scope,
    Status, Task, TaskSpec, text,
};

/// Final checks and reviews that may add work before the operator is asked.
const MAX_ROUNDS: u32 = 8;

impl Turn<'_> {
    /// What a running final check or review looks at is out of date now.
    pub fn restart_finish(&mut self) {
        (self.run.finish.stage, self.run.finish.checked_with) = (FinishStage::Unreviewed, None);
        self.core.abandon(|label| {
            label.task.is_none() && matches!(label.kind, OperationKind::Check | OperationKind::Review)
        });
    }

    pub fn restart_finish_for_user(&mut self) {
        self.run.finish.judgement.take_if(|judgement| judgement.met);
        self.restart_finish();
        (self.run.finish.rounds, self.run.reviews.rounds, self.run.consultation.fixes) = (0, 0, 0);
    }

    pub fn advance_finish(&mut self) {
        if self.run.task_file_text.is_none()
            || self.core.task_file_is_behind
            || (self.run.has_unfinished_work() && !self.is_winding_down())
            || self.run.tasks().any(|task| {
                task.is_required()
                    && task.status == Status::Doing
                    && task.attempt.is_some()
                    && self.may_proceed(task)
            })
            || self.core.running(|label| !self.is_beside_the_backlog(label)) > 0
        {
            return;
        }
        let checks = self.checks_for(self.run.tasks().filter(|task| task.is_required() && task.is_proven()));
        if !checks.is_empty() && self.needs_final_check() && !self.pass_final_check(checks.clone()) {
            return;
        }
        match self.run.finish.stage {
            _ if self.is_winding_down() => self.wind_down(),
            FinishStage::Unreviewed => self.start_review(OperationKind::Review, checks),
            FinishStage::Disputed { .. } | FinishStage::Complete { .. } => {}
        }
    }

    /// Starts it and returns false, unless every command has passed cold on these very files.
    fn pass_final_check(&mut self, checks: Vec<CheckCommand>) -> bool {
        let commit = self.run.accepted.clone();
        let mut job = CheckJob {
            commit: commit.clone(),
            toolchain: self.toolchain(),
            checks,
            cold: true,
            is_batch: false,
            assess: None,
        };
        self.leave_out_passed_checks(&mut job);
        if job.checks.is_empty() {
            self.run.finish.checked_with = Some(self.users_commands_hash());
            let message = format!(
                "Final check passed: every command has run on {} in a fresh checkout",
                commit.short()
            );
            self.emit(None, message, Detail::CheckReused { commit });
            return true;
        }
        if self.core.has_check_slot() {
            let message = format!("Final check: {} without caches", text::count(job.checks.len(), "command"));
            let operation = self.launch(None, Job::Check(job));
            self.emit(None, message, Detail::CheckStarted { operation, commit, with: Vec::new() });
        }
        false
    }

    fn is_beside_the_backlog(&self, label: &Label) -> bool {
        matches!(label.kind, OperationKind::Hook | OperationKind::Poll)
            || label
                .task
                .as_ref()
                .and_then(|id| self.run.tasks.get(id))
                .is_some_and(|task| task.is_scheduled())
    }

    /// A check that the user newly names is run even on a complete run. That costs no agent call.
    fn needs_final_check(&self) -> bool {
        let names_a_check = self.core.policy.verify.is_some();
        self.run
            .finish
            .checked_with
            .as_ref()
            .is_none_or(|hash| names_a_check && *hash != self.users_commands_hash())
    }

    fn users_commands_hash(&self) -> String {
        text::digest(
            serde_json::json!([self.core.policy.setup, self.core.policy.verify]).to_string().as_bytes(),
        )
    }

    pub fn final_check_outcome(&mut self, outcome: Outcome, origin: Origin) {
        let trace = origin.trace;
        self.run.totals.count(self.core.now, |counts| &mut counts.checks);
        match outcome {
            Outcome::Passed(pass) => {
                self.run.finish.checked_with = Some(self.users_commands_hash());
                self.remember_pass(&self.run.accepted.clone(), None, &pass, &origin.evidence);
                self.integrated_with(&self.run.accepted.clone(), pass.cache);
                let message =
                    format!("Final check passed{}", if pass.flaky { " at the second try" } else { "" });
                self.emit(
                    None,
                    message,
                    Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, with: Vec::new(), trace },
                );
            }
            Outcome::Failed(Failure::Command(failed)) => {
                self.run.cache_epoch = self.run.cache_epoch.wrapping_add(1);
                let failure = Failure::Command(failed.clone());
                self.emit(
                    None,
                    format!("Final check failed: {failed}"),
                    Detail::CheckFailed { failure, trace },
                );
                if self.core.disk_hold.is_none() && !self.doubt_final_check(&failed, &origin.evidence) {
                    self.final_check_failed(failed, origin.evidence);
                }
            }
            _ => {}
        }
    }

    pub fn final_check_failed(&mut self, failure: CommandFailure, evidence: Option<Evidence>) {
        self.run.finish.judgement = None;
        self.run.finish.checked_with = Some(self.users_commands_hash());
        if self.begin_round(&failure.to_string()) {
            self.open_cold_task(&failure);
        }
        if !matches!(failure.source, CommandSource::Task(_)) {
            self.run.health.red =
                Some(Red { commit: self.run.accepted.clone(), failure, evidence, cause: RedCause::BASE });
        }
    }

    fn open_cold_task(&mut self, failed: &CommandFailure) {
        let own_check = |task: &Task| task.scope.as_ref()?.verify.clone();
        // Every result needs a check, so a failed setup borrows one where the project has none.
        let verify = match &failed.source {
            CommandSource::Task(id) => self.run.tasks.get(id).and_then(|task| own_check(task)),
            _ if self.checks_for([]).is_empty() => {
                self.run.tasks().filter(|t| t.is_proven()).find_map(own_check)
            }
            _ => None,
        };
        let contract = Contract {
            title: format!("Make `{}` pass in a fresh checkout", text::headline(&failed.command)),
            details: format!(
                "With every task integrated, and no cached files, {failed}. Either a later task broke it, or it \
                 passed only thanks to ignored files from an earlier build. Fix the cause.\n\n{}",
                failed.excerpt
            ),
            ..Contract::default()
        };
        let spec =
            TaskSpec { id: self.free_id('F', &HashSet::new()), contract, priority: 1, ..TaskSpec::default() };
        self.add_task(spec, Provenance::Finding, Some(Scope { verify, cold: true, ..Scope::default() }));
    }

    /// Whether more work may be added. If not, the operator is told what is still wrong.
    pub fn begin_round(&mut self, defects: &str) -> bool {
        self.run.finish.rounds = self.run.finish.rounds.saturating_add(1);
        let allowed = self.run.finish.rounds <= MAX_ROUNDS;
        if !allowed {
            self.dispute(format!(
                "{MAX_ROUNDS} rounds of final checks and reviews kept adding work; now: {defects}"
            ));
        }
        allowed
    }

    pub fn dispute(&mut self, message: String) {
        let action = format!(
            "Answer with `looper note 'TEXT'`, add a task with `looper add` or in {}, make the requirements clearer, or fix it by hand and start `looper` again. Each brings a new review.",
            self.run.task_file
        );
        self.run.finish.stage =
            FinishStage::Disputed { attention: Attention::new(AttentionKind::Review, message, action) };
    }
}
