//! The journal's entries. Events explain the state to people and scripts; they are never replayed.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{AgentName, Detail, OperationId, RequestId, Result, RunId, State, TaskId, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    pub id: u64,
    #[schemars(with = "String")]
    pub time: Timestamp,
    #[serde(default)]
    pub run: Option<RunId>,
    pub task: Option<TaskId>,
    pub message: String,
    #[serde(flatten)]
    pub detail: Detail,
}

/// An event with the state that follows it: one commit of the journal.
#[derive(Clone, Debug)]
pub struct Entry {
    pub event: Event,
    pub state: State,
}

/// What an operation cost, and where its prompt and logs are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    pub operation: Option<OperationId>,
    #[serde(default)]
    pub agent: Option<AgentName>,
    pub seconds: f64,
    /// A crash cut it off, so `seconds` reaches only to its last output.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_cut_off: bool,
    pub usage: Usage,
    pub evidence: Option<String>,
}

impl Event {
    /// What the controller said to this request, or why it refused it.
    pub fn answer_to(&self, id: &RequestId) -> Option<Result<String>> {
        let Detail::Answered { request, refusal, .. } = &self.detail else { return None };
        (request == id).then(|| refusal.clone().map_or_else(|| Ok(self.message.clone()), Err))
    }

    /// Its own task, and the others that were checked with it.
    pub fn tasks(&self) -> impl Iterator<Item = &TaskId> {
        self.task.iter().chain(self.detail.batched())
    }
}
