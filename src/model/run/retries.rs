//! Failures that are no task's own. They are stored, so that a crash does not renew the number of tries.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{AgentName, TaskId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Retries {
    pub plan: Rejections,
    pub review: Rejections,
    pub outages: BTreeMap<AgentName, Outage>,
    /// How often in a row an operation has lost its node, by its kind and task.
    pub losses: BTreeMap<String, u32>,
    pub unmeasured: Unmeasured,
}

/// What some finished agent call did not report, since a start last named another agent or model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unmeasured {
    pub cost: bool,
    pub tokens: bool,
}

/// Unusable answers in a row from the planner or the reviewer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rejections {
    pub count: u32,
    /// Why the last answer was refused, for the next prompt.
    pub reason: Option<String>,
}

/// A time during which an agent's provider cannot be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub reason: DelayReason,
    pub until: Timestamp,
    /// Calls in a row that failed so.
    pub failures: u32,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DelayReason {
    /// Busy or unreachable.
    #[default]
    Provider,
    UsageLimit,
    Machine,
}

/// The diagnosis of all blocked tasks together, which a run asks for before it waits for the user.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockedDiagnosis {
    /// A hash of what it was shown last, so that it is not asked about the same again.
    pub evidence: Option<String>,
    /// Those that were applied since the user last changed anything.
    pub fixes: u32,
    /// The tasks that the last fix reopened, until one of them is done.
    pub reopened: Vec<TaskId>,
    /// One of those is done, and no worker has started since.
    pub awaits_dispatch: bool,
}
