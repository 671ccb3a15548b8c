//! What names an operation, and what the state keeps of one while it runs.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{AgentName, AttemptId, Node, OperationId, RunId, TaskId};

/// Says whose an operation is. That is enough to name its refs and its processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub id: OperationId,
    pub kind: OperationKind,
    pub run: RunId,
    pub task: Option<TaskId>,
    pub attempt: Option<AttemptId>,
    /// Absent if it calls no agent.
    #[serde(default)]
    pub agent: Option<AgentName>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Running {
    pub label: Label,
    /// Its outcome no longer matters. It keeps its slot until it ends, and its usage still counts.
    pub abandoned: bool,
    /// Absent while it is queued, so that no time is counted.
    pub started: Option<Timestamp>,
    /// It waits for its runner to find a node.
    pub queued: bool,
    pub node: Option<Node>,
    /// The task that a hook is told about.
    pub subject: Option<TaskId>,
}

impl Label {
    /// What its lost nodes are counted for. Each task has its own count, or one that kills its node would go on for as
    /// long as the others succeed.
    pub fn subject(&self) -> String {
        self.task.as_ref().map_or_else(|| self.kind.to_string(), |task| format!("{} {}", self.kind, task.0))
    }
}

impl Running {
    /// The task that its time is counted for.
    pub fn task(&self) -> Option<&TaskId> {
        self.label.task.as_ref().or(self.subject.as_ref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    Observe,
    Plan,
    Work,
    Report,
    Diagnose,
    // Making lock files anew counts as this too: a command rewrites a result, with no agent.
    Format,
    Merge,
    Prove,
    TaskReview,
    Check,
    Publish,
    Review,
    InterimReview,
    Probe,
    /// The diagnosis of all blocked tasks together.
    Consult,
    CleanUp,
    Hook,
    Ask,
    Shell,
    Poll,
    /// Reads or writes issues and pull requests.
    Forge,
}

impl OperationKind {
    /// Whether it takes one of the `jobs` slots.
    pub fn is_worker(self) -> bool {
        matches!(
            self,
            Self::Work
                | Self::Report
                | Self::Diagnose
                | Self::Format
                | Self::Prove
                | Self::TaskReview
                | Self::Ask
                | Self::Shell
        )
    }

    /// Whether it takes one of the `check_jobs` slots.
    pub fn is_check(self) -> bool {
        matches!(self, Self::Check | Self::Probe)
    }

    pub fn is_hook_or_cleanup(self) -> bool {
        matches!(self, Self::CleanUp | Self::Hook)
    }

    /// As an agent knows it from `LOOPER_ROLE`.
    pub fn role(self) -> Self {
        match self {
            Self::InterimReview | Self::TaskReview => Self::Review,
            Self::Consult => Self::Diagnose,
            other => other,
        }
    }

    /// What a screen calls it.
    pub fn shown(self) -> String {
        match self.role() {
            Self::Probe => Self::Check.to_string(),
            Self::Publish => "deliver".into(),
            role => role.to_string(),
        }
    }

    /// Whether it only runs git or looks for news, and so is quick, free, safe to repeat and worth no event.
    pub fn is_bookkeeping(self) -> bool {
        matches!(self, Self::Observe | Self::Merge | Self::Publish | Self::Poll | Self::Forge)
    }
}

/// One word, since it is a part of ref names.
impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Observe => "observe",
            Self::Plan => "plan",
            Self::Work => "work",
            Self::Report => "report",
            Self::Diagnose => "diagnose",
            Self::Format => "format",
            Self::Merge => "merge",
            Self::Prove => "prove",
            Self::TaskReview => "task_review",
            Self::Check => "check",
            Self::Publish => "publish",
            Self::Review => "review",
            Self::InterimReview => "interim",
            Self::Probe => "probe",
            Self::Consult => "consult",
            Self::CleanUp => "cleanup",
            Self::Hook => "hook",
            Self::Ask => "ask",
            Self::Shell => "shell",
            Self::Poll => "poll",
            Self::Forge => "forge",
        })
    }
}
