//! The record that is attached to each published commit.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Approval, AttemptId, CommitId, Node, Proof, RunId, TaskId, TreeId, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    pub run: RunId,
    pub task: TaskId,
    pub attempt: AttemptId,
    pub verdict: Verdict,
    /// The commit that this one takes back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<CommitId>,
    pub base: CommitId,
    /// The task's own commit, where a later one was checked in its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    pub checked_commit: CommitId,
    pub tree: TreeId,
    /// The tasks that were checked together.
    pub covers: Vec<TaskId>,
    pub setup: Option<CommandResult>,
    pub checks: Vec<CommandResult>,
    pub cache: Cache,
    /// Setup or a check failed on this tree, and then all passed.
    #[serde(default)]
    pub flaky: bool,
    /// The names of those that passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_checks: Vec<String>,
    /// What the checks show about the change. An undo has none, and nor has work that nothing has checked or read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// Of a change that may weaken the checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
    pub agent: String,
    pub repairs: u32,
    pub usage: Usage,
    /// The ref that holds the checks' logs.
    pub evidence: Option<String>,
    /// Absent for the controller's own machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    /// Its checks passed on a later commit, together with the tasks in between.
    PassedInBatch,
    /// The same change, on a tree that was not itself checked.
    Derived,
    Unchecked,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cache {
    Warm,
    #[default]
    Cold,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandResult {
    pub command: String,
    pub exit_code: i32,
    pub seconds: f64,
    /// A setup that did not run, since the workspace had what an earlier run of it installed from the same files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
}

/// Setup and checks that all passed on one tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeId>,
    /// Its workspace began as an empty folder, so not even what git overlooks was left from earlier.
    #[serde(default)]
    pub is_fresh: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_on: Option<Node>,
    pub setup: Option<CommandResult>,
    pub checks: Vec<CommandResult>,
    pub cache: Cache,
    #[serde(default)]
    pub flaky: bool,
    #[serde(default)]
    pub hidden_checks: Vec<String>,
    #[serde(default)]
    pub assessment: Option<Assessment>,
}

/// A pass on the last of some commits that were made of accepted work.
pub struct LaterCheck<'a> {
    pub commit: &'a CommitId,
    pub tree: &'a TreeId,
    pub pass: Pass,
    pub covers: &'a [TaskId],
}

/// The advice of the `assess` command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub outcome: AssessOutcome,
    /// The start of its report, or why there is none.
    pub report: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AssessOutcome {
    Pass,
    Fail,
    Review,
    /// It crashed, ran out of time or wrote no usable report.
    Error,
}

impl Receipt {
    /// The task's commit on its run's line.
    pub fn own_commit(&self) -> &CommitId {
        self.commit.as_ref().unwrap_or(&self.checked_commit)
    }

    pub fn pass(&self) -> Pass {
        let Self { setup, checks, cache, flaky, hidden_checks, ran_on, .. } = self.clone();
        Pass { setup, checks, cache, flaky, hidden_checks, ran_on, ..Pass::default() }
    }

    /// For the same work in a commit with another tree, on which or after which `check` has passed.
    pub fn moved_to(&self, commit: &CommitId, parent: Option<&CommitId>, check: &LaterCheck) -> Self {
        let Pass { setup, checks, cache, flaky, hidden_checks, ran_on, .. } = check.pass.clone();
        Self {
            verdict: match (checks.len() + hidden_checks.len(), commit == check.commit) {
                (0, _) => Verdict::Unchecked,
                (_, true) => Verdict::Passed,
                (_, false) => Verdict::PassedInBatch,
            },
            base: parent.unwrap_or(&self.base).clone(),
            commit: (commit != check.commit).then(|| commit.clone()),
            checked_commit: check.commit.clone(),
            tree: check.tree.clone(),
            covers: check.covers.to_vec(),
            evidence: None,
            setup,
            checks,
            cache,
            flaky,
            hidden_checks,
            ran_on,
            ..self.clone()
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::PassedInBatch => "passed in a batch",
            Self::Derived => "derived",
            Self::Unchecked => "unchecked",
        })
    }
}
