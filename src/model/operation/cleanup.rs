//! What a setup has made outside its workspace, such as a container, and has left a cleanup script for.

use serde::{Deserialize, Serialize};

use crate::model::{CommitId, Label, ResourcePrefix};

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
pub struct CleanupRequest {
    pub prefix: ResourcePrefix,
    /// The script may need the project's files.
    pub commit: CommitId,
}
