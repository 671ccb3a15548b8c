//! Product reviews: now and then beside the workers, and a final one that decides on completion.

use super::turn::{Origin, Turn};
use crate::model::{
    AssessOutcome, Assessment, CheckCommand, Criterion, Detail, Document, Exit, Failure, Finding,
    FinishStage, Job, Label, Notification, Occasion, OperationKind, Outcome, Problem, Provenance, Rejections,
    Review, ReviewJob, TaskId, text,
};

/// Reviews beside the workers that may add work before one of the user's own tasks gets its turn.
const MAX_INTERIM_ROUNDS: u32 = 2;

impl Turn<'_> {
    pub fn count_for_review(&mut self, id: &TaskId, assessment: Option<&Assessment>) {
        let Some(task) = self.run.tasks.get(id).cloned() else { return };
        let reviews = &mut self.run.reviews;
        reviews.unseen = reviews
            .unseen
            .saturating_add(task.attempt.as_ref().is_some_and(|attempt| attempt.has_edits()).into());
        if task.provenance != Provenance::Finding {
            reviews.rounds = 0;
        }
        if let Some(Assessment { outcome: AssessOutcome::Fail | AssessOutcome::Review, report }) = assessment
        {
            reviews.requested = true;
            let title = format!("An advisory judge has doubts about {id}: {}", task.spec.contract.title);
            self.run.finish.leads.push(Finding { title, evidence: report.clone(), ..Finding::default() });
        }
    }

    /// With nothing left to do, the final review takes its place.
    pub fn review_meanwhile(&mut self) {
        let (reviews, every) = (&self.run.reviews, self.core.policy.review_every);
        let is_due = reviews.requested || (every > 0 && reviews.unseen >= every);
        if is_due
            && reviews.rounds < MAX_INTERIM_ROUNDS
            && self.run.has_unfinished_work()
            && self.core.running(|label| label.kind.role() == OperationKind::Review) == 0
        {
            self.start_review(OperationKind::InterimReview, Vec::new());
        }
    }

    pub fn start_review(&mut self, kind: OperationKind, checks: Vec<CheckCommand>) {
        let interim = kind == OperationKind::InterimReview;
        if let Some(lost) = self.run.imports.iter().find(|import| import.text.is_none() && !interim) {
            return self.core.stop(Exit::failed(missing_import(&lost.name)));
        }
        let Some(agent) = self.available_reviewer() else { return };
        let imports = self.run.imports.iter().filter_map(|import| {
            Some(Document { name: import.name.clone(), text: import.text.as_deref()?.to_owned() })
        });
        let job = ReviewJob {
            line: self.run.line(),
            backlog: self.brief(),
            toolchain: self.toolchain_for(kind, None),
            checks,
            leads: self.run.finish.leads.clone(),
            imports: imports.collect(),
            criteria: self.core.policy.criteria.clone(),
            notes: self.run.notes.clone(),
            rejection: self.run.retries.review.reason.clone().filter(|_| !interim),
        };
        self.run.reviews.shown =
            (self.run.reviews.unseen, job.leads.len(), if interim { 0 } else { job.notes.len() });
        self.run.reviews.commit = Some(self.run.accepted.clone());
        let (job, message) = if interim {
            (Job::InterimReview(job), "Review started, beside the workers")
        } else {
            (Job::Review(job), "Final review started")
        };
        let operation = self.launch_with(Some(agent), None, job);
        self.emit(
            None,
            message.into(),
            Detail::ReviewStarted { operation, interim, commit: self.run.accepted.clone() },
        );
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

    pub fn review_outcome(&mut self, interim: bool, outcome: Outcome, origin: Origin) {
        match outcome {
            Outcome::Reviewed(review) if interim => self.take_interim_review(review, origin),
            Outcome::Reviewed(review) => self.take_final_review(review, origin),
            // It is not tried again: the next review sees the same leads, and more.
            Outcome::Failed(failure) if interim => {
                self.run.reviews.shown.1 = 0;
                self.run.finish.judgement.take_if(|judgement| judgement.met);
                self.put_away_what_was_shown();
                self.emit(
                    None,
                    format!("The review was discarded: {failure}"),
                    Detail::Rejected { failure, trace: origin.trace },
                );
            }
            Outcome::Failed(failure) => self.reject(OperationKind::Review, failure, origin),
            _ => {}
        }
    }

    fn put_away_what_was_shown(&mut self) {
        let run = &mut *self.run;
        let (integrations, leads, notes) = std::mem::take(&mut run.reviews.shown);
        run.reviews.unseen = run.reviews.unseen.saturating_sub(integrations);
        run.finish.leads.drain(..leads.min(run.finish.leads.len()));
        run.notes.drain(..notes.min(run.notes.len()));
        run.reviews.requested &= run.reviews.unseen > 0 && !run.finish.leads.is_empty();
    }

    /// Returns the findings that can become tasks.
    fn record_review(&mut self, name: &str, review: Review, origin: Origin) -> Vec<Finding> {
        self.put_away_what_was_shown();
        let Review { complete, summary, findings, .. } = review.clone();
        let message =
            format!("{name}, {}: {}", text::count(findings.len(), "finding"), text::headline(&summary));
        let message = message.trim_end_matches(": ").to_owned();
        self.emit(
            None,
            message,
            Detail::Reviewed { complete, summary, findings: findings.clone(), trace: origin.trace },
        );
        self.judge(review);
        let (new, vague): (Vec<_>, Vec<_>) =
            self.note_known(findings).into_iter().partition(Finding::is_actionable);
        self.keep_as_leads(vague);
        new
    }

    fn take_interim_review(&mut self, review: Review, origin: Origin) {
        let new = self.record_review("Review", review, origin);
        self.run.reviews.rounds = self.run.reviews.rounds.saturating_add((!new.is_empty()).into());
        self.open_findings(new);
    }

    fn take_final_review(&mut self, mut review: Review, origin: Origin) {
        // With no task left, nothing else would ever meet them.
        if review.findings.is_empty() && self.core.policy.criteria.is_some() {
            review.findings = review
                .criteria
                .iter()
                .filter(|criterion| !criterion.met)
                .map(Criterion::to_finding)
                .collect();
        }
        let uncovered: Vec<_> =
            review.findings.iter().filter(|finding| self.task_covering(finding).is_none()).collect();
        if !uncovered.is_empty() && !uncovered.iter().any(|finding| finding.is_actionable()) {
            let titles = text::list(uncovered.iter().map(|finding| &finding.title));
            let problem =
                format!("a finding needs acceptance criteria in `details` and its `evidence`: {titles}");
            return self.reject(OperationKind::Review, Failure::InvalidReply { problem }, origin);
        }
        self.run.retries.review = Rejections::default();
        let (complete, summary) = (review.complete, review.summary.clone());
        let titles = text::list(review.findings.iter().map(|finding| &finding.title));
        let new = self.record_review("Final review", review, origin);
        match (new.is_empty(), titles.is_empty()) {
            (_, true) if complete => self.complete(summary),
            (_, true) => {
                self.dispute(format!("the final review is not satisfied, but named no finding: {summary}"))
            }
            (true, _) => {
                self.dispute(format!("the final review repeats findings whose tasks are done: {titles}"))
            }
            _ if self.begin_round(&titles) => self.open_findings(new),
            _ => {}
        }
    }

    fn complete(&mut self, summary: String) {
        const MESSAGE: &str = "The run is complete";
        self.run.finish.stage = FinishStage::Complete { summary: summary.clone() };
        // A job may have published since the review began.
        let commit = self.run.reviews.commit.clone().unwrap_or(self.run.accepted.clone());
        self.emit(None, MESSAGE.into(), Detail::Complete { commit });
        self.notify(Notification { summary, ..Notification::of_run(Occasion::Complete, MESSAGE.into()) });
    }
}

pub fn missing_import(name: &str) -> Problem {
    Problem::new(
        format!("the journal has lost the text of the imported plan {name}, so nothing can be judged by it"),
        "Import it again under that name with `looper add --plan FILE`, and run `looper`.",
    )
}
