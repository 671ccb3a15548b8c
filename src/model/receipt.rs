//! The proof attached to each published commit, and the usage that it records.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::{AttemptId, CommitId, RunId, TaskId, TreeId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub run: RunId,
    pub task: TaskId,
    pub attempt: AttemptId,
    pub verdict: Verdict,
    /// The commit that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<CommitId>,
    pub base: CommitId,
    pub checked_commit: CommitId,
    pub tree: TreeId,
    /// The tasks that were checked together.
    pub covers: Vec<TaskId>,
    pub setup: Option<CommandResult>,
    pub checks: Vec<CommandResult>,
    pub cache: Cache,
    pub agent: String,
    pub repairs: u32,
    pub usage: Usage,
    /// The ref that holds the checks' logs.
    pub evidence: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// The same change, on a tree that was not itself checked.
    Derived,
    Unchecked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cache {
    Warm,
    #[default]
    Cold,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandResult {
    pub command: String,
    pub exit_code: i32,
    pub seconds: f64,
}

/// Setup and checks that all passed on one tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub setup: Option<CommandResult>,
    pub checks: Vec<CommandResult>,
    pub cache: Cache,
}

/// What agents reported of their own use. What they did not report is null, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub tokens: Option<Tokens>,
    pub reported_cost_usd: Option<f64>,
}

/// The four counts do not overlap: `input` is what was neither read from nor written to a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cache_read, self.cache_write, self.output].into_iter().fold(self.input, u64::saturating_add)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        if let Some(tokens) = other.tokens {
            *self.tokens.get_or_insert_default() += tokens;
        }
        if let Some(cost) = other.reported_cost_usd {
            *self.reported_cost_usd.get_or_insert_default() += cost;
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Derived => "derived",
            Self::Unchecked => "unchecked",
        })
    }
}
