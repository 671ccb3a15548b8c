//! What a command asks of the controller, and the answer that the journal gives.

use serde::{Deserialize, Serialize};

use super::{CommitId, Problem, Receipt, RequestId, TaskId};

/// Sent again until it is answered; its id makes that harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Restore(Resolution),
    Undo(TaskId),
    /// Attach receipts to commits that the user made of accepted work.
    Landed(Vec<(CommitId, Receipt)>),
}

/// Which side wins where the working directory contradicts the accepted work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Accepted,
    Mine,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub request: RequestId,
    pub result: Result<String, Problem>,
}
