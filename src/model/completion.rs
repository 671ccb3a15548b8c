//! The user's own criteria for done, as a review has judged them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, Criterion, Finding, text};

/// Ends the name of the file that says how they were met.
pub const COMPLETION_SUMMARY: &str = "completionSummary.md";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub commit: CommitId,
    /// Every criterion is met, and the review had no finding.
    pub met: bool,
    pub summary: String,
    pub criteria: Vec<Criterion>,
}

impl Criterion {
    pub fn to_finding(&self) -> Finding {
        Finding {
            title: format!("Meet: {}", text::subject(&self.criterion)),
            details: format!("This criterion for done has to hold: {}", self.criterion),
            evidence: format!("A review found it unmet. {}", self.evidence),
            ..Finding::default()
        }
    }
}
