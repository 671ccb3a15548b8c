//! Small jobs around a run, whose failure changes no result: calling the hook, and cleaning up resources.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AttemptId, Attention, CommitId, Label, ResourcePrefix, TaskId};

/// What the hook is told. This is also its summary file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub status: Occasion,
    pub task: Option<TaskId>,
    pub attempt: Option<AttemptId>,
    /// One line for a person.
    pub message: String,
    /// What the agent said.
    pub summary: String,
    pub attention: Vec<Attention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    Done,
    Blocked,
    NeedsYou,
    Complete,
}

impl Notification {
    pub fn of_run(status: Occasion, message: String) -> Self {
        Self { status, task: None, attempt: None, message, summary: String::new(), attention: Vec::new() }
    }
}

impl fmt::Display for Occasion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::NeedsYou => "needs-you",
            Self::Complete => "complete",
        })
    }
}

/// What a setup made outside its workspace and left a cleanup script for. This is also `resources.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    pub owner: Label,
    pub prefix: ResourcePrefix,
    pub status: ResourceStatus,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceStatus {
    /// In use, or abandoned by a crash.
    Active,
    /// Its work was interrupted and will go on.
    Kept,
    Cleaned,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CleanupJob {
    pub prefix: ResourcePrefix,
    /// The script may need the project's files.
    pub commit: CommitId,
}
