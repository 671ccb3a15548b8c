//! How far the proof of an attempt's finished work has come.

use serde::{Deserialize, Serialize};

use crate::model::{Candidate, CommitId, Evidence, ProofFacts, Suspicion};

#[derive(Clone, Debug, PartialEq)]
pub struct ProofProgress {
    /// A hash of the work and the commands that it is about. With others, the proof starts again.
    pub subject: String,
    /// The work, merged onto what was accepted at the time.
    pub candidate: Candidate,
    pub state: ProofState,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProofState {
    Due,
    /// The candidate fails its checks. The merge queue finds out whose fault that is.
    ChecksFailed,
    Answered {
        answers: Box<Answers>,
        evidence: Option<Evidence>,
    },
    /// Version 0.1.0 has let these very files into the merge queue, and it made no proofs.
    Migrated,
}

/// What the three questions of a proof have brought out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers {
    pub facts: ProofFacts,
    /// Set if the change needs approval.
    pub suspicion: Option<Suspicion>,
    /// A check needed a second try on the new code.
    #[serde(default)]
    pub is_flaky: bool,
    /// The end of what the checks printed for the change, for a reviewer.
    pub output: String,
}

/// A reviewer has accepted the attempt's files as they are in `head`.
#[derive(Clone, Debug, PartialEq)]
pub struct Acceptance {
    pub head: CommitId,
    pub summary: String,
}

impl ProofProgress {
    pub fn answers(&self) -> Option<&Answers> {
        if let ProofState::Answered { answers, .. } = &self.state { Some(answers) } else { None }
    }
}
