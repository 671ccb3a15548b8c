//! What the simulated world makes of a proof and of a task's review.

use super::world::{Content, Flaw, World};
use crate::model::*;

impl World {
    #[expect(clippy::result_large_err, reason = "it is the type that an operation's result holds")]
    pub(super) fn prove(&mut self, label: &Label, request: &ProofRequest) -> Result<Proved, FailedProof> {
        let own = label.task.as_ref().and_then(|task| self.files(&request.check.commit).get(&task.0));
        let suspicion = match own {
            Some(Content::Work { flaw: Some(Flaw::Weakens(change)), .. }) => Some(Suspicion {
                signs: Vec::new(),
                change: change.to_string(),
                files: Vec::new(),
                evidence: String::new(),
            }),
            _ => None,
        };
        let red_check = (!self.one_in(4)).then(|| "test all".to_owned());
        let is_checked = request.must_check_result || suspicion.is_some() || red_check.is_none();
        let pass = is_checked.then(|| self.check(label, &request.check)).transpose();
        let pass = pass.map_err(|failure| FailedProof { failure, has_tests: false, has_code: true })?;
        for failure in suspicion
            .clone()
            .map(Failure::Weakening)
            .into_iter()
            .chain(red_check.is_none().then_some(Failure::Unproven))
        {
            self.blame(label, failure);
        }
        let facts = ProofFacts { red_check, ..ProofFacts::default() };
        Ok(Proved { answers: Answers { facts, suspicion, ..Answers::default() }, pass, has_tests: false })
    }

    pub(super) fn review_task(&mut self, label: &Label) -> Review {
        let complete = !self.one_in(4);
        if !complete {
            self.blame(label, Failure::Review { findings: Vec::new() });
        }
        Review { complete, ..Review::default() }
    }
}
