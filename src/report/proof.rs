//! What `looper prove` has found.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{CommandFailure, CommitId, FailedProof, Failure, Proof, Proved, Result, Suspicion};
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Serialize, JsonSchema)]
pub struct ProofReport {
    schema_version: u32,
    pub base: CommitId,
    pub head: CommitId,
    /// There is a `failure` or a `suspicion`.
    pub needs_a_look: bool,
    /// Null if the checks fail.
    pub proof: Option<Proof>,
    /// How setup or a check fails on `head`.
    pub failure: Option<CommandFailure>,
    /// Why the change may pass only because it alters what judges it.
    pub suspicion: Option<Suspicion>,
    /// A check passed only at the second try.
    pub flaky: bool,
}

impl ProofReport {
    pub fn new(base: CommitId, head: CommitId, result: Result<Proved, FailedProof>) -> Self {
        let (proof, failure, suspicion, flaky) = match result {
            Ok(Proved { answers, pass, .. }) => (
                Some(Proof::new(answers.facts, None)),
                None,
                answers.suspicion,
                pass.is_some_and(|pass| pass.flaky),
            ),
            Err(FailedProof { failure: Failure::Command(failure), .. }) => (None, Some(failure), None, false),
            Err(_) => (None, None, None, false),
        };
        let needs_a_look = proof.is_none() || suspicion.is_some();
        Self { schema_version: SCHEMA_VERSION, base, head, needs_a_look, proof, failure, suspicion, flaky }
    }
}
