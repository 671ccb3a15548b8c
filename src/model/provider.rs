//! An agent whose provider cannot be used for a while.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub reason: DelayReason,
    pub until: Timestamp,
    /// Calls in a row that ended so. Stored, so that a crash does not renew the allowance.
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
