//! From "nothing left to do" to "complete": every check once more without caches, then the final review.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::turn::{Origin, Turn};
use crate::model::{
    Attention, AttentionKind, CheckCommand, CheckJob, CommandFailure, CommandSource, Contract, Detail,
    FINDING_TAG_PREFIX, Failure, Finding, FinishStage, Job, Label, Listing, OPERATOR_TAG, OperationKind,
    Outcome, Owner, Rejections, Review, ReviewJob, Scope, Status, Task, TaskId, TaskSpec, text,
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
        self.restart_finish();
        self.run.finish.rounds = 0;
    }

    /// A reviewer can reach the real task file too, and nothing tells its edit there from the user's.
    pub fn distrust_review(&mut self) {
        let is_review = |label: &Label| label.kind == OperationKind::Review;
        if self.core.state.operations.values().any(|running| is_review(&running.label) && !running.abandoned)
        {
            self.core.abandon(is_review);
            let problem = format!("{} was changed while the reviewer ran", self.run.task_file);
            self.reject(OperationKind::Review, Failure::InvalidReply { problem }, Origin::default());
        }
    }

    pub fn advance_finish(&mut self) {
        if self.run.task_file_text.is_none()
            || self.core.task_file_is_behind
            || self.run.has_unfinished_work()
            || !self.core.state.operations.is_empty()
        {
            return;
        }
        let commit = self.run.accepted.clone();
        let checks = self.checks_for(self.run.tasks().filter(|task| task.is_required() && task.is_proven()));
        match self.run.finish.stage {
            _ if !checks.is_empty() && self.needs_final_check() => {
                let message = format!("Final check: {} without caches", text::count(checks.len(), "command"));
                let job =
                    CheckJob { commit: commit.clone(), toolchain: self.toolchain(), checks, cold: true };
                let operation = self.launch(None, Job::Check(job));
                self.emit(None, message, Detail::CheckStarted { operation, commit });
            }
            FinishStage::Unreviewed => {
                let operation = self.launch(None, Job::Review(self.review_job(checks)));
                self.emit(None, "Final review started".into(), Detail::ReviewStarted { operation, commit });
            }
            FinishStage::Disputed { .. } | FinishStage::Complete { .. } => {}
        }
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

    fn review_job(&self, checks: Vec<CheckCommand>) -> ReviewJob {
        ReviewJob {
            line: self.run.line(),
            backlog: self.brief(),
            toolchain: self.toolchain(),
            checks,
            leads: self.run.finish.leads.clone(),
            rejection: self.run.retries.review.reason.clone(),
        }
    }

    pub fn final_check_outcome(&mut self, outcome: Outcome, origin: Origin) {
        let trace = origin.trace;
        self.run.finish.checked_with = Some(self.users_commands_hash());
        self.run.totals.checks = self.run.totals.checks.saturating_add(1);
        match outcome {
            Outcome::Passed(pass) => {
                self.emit(
                    None,
                    "Final check passed".into(),
                    Detail::CheckPassed { cache: pass.cache, trace },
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
                if self.begin_round(&failed.to_string()) {
                    self.open_cold_task(&failed);
                }
            }
            _ => {}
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
            TaskSpec { id: self.free_id(&HashSet::new()), contract, priority: 1, ..TaskSpec::default() };
        self.add_task(spec, Some(Scope { verify, cold: true, ..Scope::default() }));
    }

    pub fn review_outcome(&mut self, outcome: Outcome, origin: Origin) {
        match outcome {
            Outcome::Reviewed(review) => self.take_review(review, origin),
            Outcome::Failed(failure) => self.reject(OperationKind::Review, failure, origin),
            _ => {}
        }
    }

    fn take_review(&mut self, review: Review, origin: Origin) {
        let Review { complete, summary, findings } = review;
        self.run.retries.review = Rejections::default();
        self.run.finish.leads.clear();
        let message =
            format!("Final review, {}: {}", text::count(findings.len(), "finding"), text::headline(&summary));
        let detail = Detail::Reviewed {
            complete,
            summary: summary.clone(),
            findings: findings.clone(),
            trace: origin.trace,
        };
        self.emit(None, message, detail);

        if complete && findings.is_empty() {
            self.run.finish.stage = FinishStage::Complete { summary };
            let commit = self.run.accepted.clone();
            return self.emit(None, "The run is complete".into(), Detail::Complete { commit });
        }
        let titles = text::list(findings.iter().map(|finding| &finding.title));
        let new: Vec<_> = findings.iter().filter(|finding| !self.is_known(finding)).collect();
        match (new.is_empty(), findings.is_empty()) {
            (true, true) => {
                self.dispute(format!("the final review is not satisfied, but named no finding: {summary}"))
            }
            (true, false) => {
                self.dispute(format!("the final review repeats findings whose tasks are done: {titles}"))
            }
            _ if self.begin_round(&titles) => self.open_findings(&new),
            _ => {}
        }
    }

    /// Every task is done by now, so a finding that only names one in `existing_task_id` is still new work.
    fn is_known(&self, finding: &Finding) -> bool {
        let tag = format!("{FINDING_TAG_PREFIX}{}", finding.key);
        self.run
            .tasks()
            .filter(|task| task.is_required())
            .any(|task| !finding.key.is_empty() && task.spec.has_tag(&tag))
    }

    fn open_findings(&mut self, findings: &[&Finding]) {
        let mut by_key = HashMap::new();
        for finding in findings {
            if self.is_known(finding) {
                continue;
            }
            let id = self.free_id(&HashSet::new());
            // Only tasks that already exist can be named, so a finding cannot close a cycle.
            let named = finding.depends_on.iter().map(|name| by_key.get(&name.0).unwrap_or(name));
            let depends_on = named.filter(|id| self.run.tasks.contains_key(id)).cloned().collect();
            by_key.insert(finding.key.clone(), id.clone());
            self.add_task(TaskSpec { depends_on, ..spec_for(id, finding) }, None);
        }
    }

    fn add_task(&mut self, spec: TaskSpec, scope: Option<Scope>) {
        let (id, title) = (spec.id.clone(), spec.contract.title.clone());
        self.run.tasks.insert(id.clone(), Arc::new(Task { scope, ..Task::new(spec, Listing::Unwritten) }));
        self.restart_finish();
        self.emit(Some(&id), format!("added: {}", text::headline(&title)), Detail::TaskAdded { title });
    }

    /// Whether more work may be added. If not, the operator is told what is still wrong.
    fn begin_round(&mut self, defects: &str) -> bool {
        self.run.finish.rounds = self.run.finish.rounds.saturating_add(1);
        let allowed = self.run.finish.rounds <= MAX_ROUNDS;
        if !allowed {
            self.dispute(format!(
                "{MAX_ROUNDS} rounds of final checks and reviews kept adding work; now: {defects}"
            ));
        }
        allowed
    }

    fn dispute(&mut self, message: String) {
        let action = format!(
            "Add a task for it to {}, make the requirements clearer, or fix it by hand and start `looper` again. Each brings a new review.",
            self.run.task_file
        );
        self.run.finish.stage =
            FinishStage::Disputed { attention: Attention::new(AttentionKind::Review, message, action) };
    }
}

fn spec_for(id: TaskId, finding: &Finding) -> TaskSpec {
    let for_operator = finding.owner == Owner::Operator;
    let key = (!finding.key.is_empty()).then(|| format!("{FINDING_TAG_PREFIX}{}", finding.key));
    let evidence = if finding.evidence.is_empty() {
        String::new()
    } else {
        format!("\n\nEvidence: {}", finding.evidence)
    };
    TaskSpec {
        id,
        contract: Contract {
            title: finding.title.clone(),
            details: format!("{}{evidence}", finding.details).trim().to_owned(),
            ..Contract::default()
        },
        priority: 2,
        status: if for_operator { Status::Blocked } else { Status::Todo },
        tags: key.into_iter().chain(for_operator.then(|| OPERATOR_TAG.to_owned())).collect(),
        ..TaskSpec::default()
    }
}
