//! With `completion_doc`, every review judges the user's criteria for done, and meeting them ends the session.

use super::turn::Turn;
use crate::model::{Detail, Exit, ExitReason, Judgement, OperationKind, Review, text};

impl Turn<'_> {
    /// What was judged by other criteria says nothing about these.
    pub fn follow_criteria(&mut self) {
        let Some(criteria) = self.core.policy.criteria.as_ref().filter(|_| !self.core.policy.errand) else {
            return;
        };
        let digest = Some(text::digest(criteria.text.as_bytes()));
        if self.run.finish.criteria != digest {
            (self.run.finish.criteria, self.run.finish.judgement) = (digest, None);
            self.restart_finish_for_user();
            self.core.abandon(|label| label.kind == OperationKind::InterimReview);
        }
    }

    /// Tasks are left, but none of them is begun.
    pub fn is_winding_down(&self) -> bool {
        self.core.policy.criteria.is_some() && self.run.meets_criteria() && self.run.has_unfinished_work()
    }

    /// Once the final check has passed. What was published since the review has to be judged too.
    pub fn wind_down(&mut self) {
        if self.run.has_met_criteria_as_it_is() {
            self.core.draining.get_or_insert(Exit::because(ExitReason::Drained));
        } else {
            self.start_review(OperationKind::InterimReview, Vec::new());
        }
    }

    pub fn judge(&mut self, Review { complete, summary, findings, criteria }: Review) {
        let Some(commit) = self.run.reviews.commit.clone().filter(|_| self.core.policy.criteria.is_some())
        else {
            return;
        };
        let unmet =
            text::list(criteria.iter().filter(|one| !one.met).map(|one| text::headline(&one.criterion)));
        // Leaving tasks undone takes a verdict on each criterion.
        let is_thorough = !criteria.is_empty() || !self.run.has_unfinished_work();
        let met = complete && findings.is_empty() && unmet.is_empty() && is_thorough;
        let message = match (met, unmet.is_empty()) {
            (true, _) => "The criteria for done are met".to_owned(),
            (false, true) => "The criteria for done are not met yet".to_owned(),
            (false, false) => format!("Not met yet: {unmet}"),
        };

        let judgement = Judgement { commit, met, summary, criteria };
        self.run.finish.judgement = Some(judgement.clone());
        self.emit(None, message, Detail::Judged { judgement });
    }
}
