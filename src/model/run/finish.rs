//! How far a run is from being complete: its reviews, its final check and the user's criteria for done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Attention, CommitId, Criterion, Finding};

/// Ends the name of the file that says how the criteria for done were met.
pub const COMPLETION_SUMMARY: &str = "completionSummary.md";

/// A change to the backlog, the requirements or the accepted work starts this anew.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finish {
    /// Set once the final check has run: a hash of the user's own commands at that time.
    pub checked_with: Option<String>,
    pub stage: FinishStage,
    pub edits: EditCheck,
    /// Tasks that findings have opened since the user last changed anything.
    pub opened_findings: u32,
    /// Final checks and reviews that added work since the user last changed anything.
    pub rounds: u32,
    /// Final reviews in a row that had to start again, because the task file was edited while they ran.
    pub outdated_reviews: u32,
    /// What workers noticed outside their tasks, for the reviewer to confirm.
    pub leads: Vec<Finding>,
    /// A hash of the criteria for done that `verdict` is about.
    pub criteria: Option<String>,
    /// What the latest review said of the criteria for done.
    pub verdict: Option<CriteriaVerdict>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum FinishStage {
    #[default]
    Unreviewed,
    /// Not complete, and more agent calls would not change that.
    Disputed {
        attention: Attention,
    },
    Complete {
        summary: String,
    },
}

impl FinishStage {
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Complete { .. })
    }
}

/// How the checks stand on what the user has edited since the final review began.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum EditCheck {
    /// Also if there is no such edit.
    #[default]
    Passed,
    Due,
    Failed {
        attention: Attention,
    },
}

/// Decides when the next review beside the workers is due.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reviews {
    /// Finished tasks that changed something and that no review has seen.
    pub unseen: u32,
    /// The `assess` command has asked for a review.
    pub requested: bool,
    /// Reviews in a row that added work, with none of the user's own tasks done in between.
    pub rounds: u32,
    /// How many of the unseen tasks the running review was shown.
    pub shown_tasks: u32,
    pub shown_leads: usize,
    /// The commit that the running review looks at.
    pub commit: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriteriaVerdict {
    pub commit: CommitId,
    /// Every criterion is met, and the review had no finding.
    pub met: bool,
    pub summary: String,
    pub criteria: Vec<Criterion>,
}
