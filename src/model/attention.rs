//! Why a controller ended, and what waits for the user.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Problem, RunId, TaskId};

/// Why a controller ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExitReason {
    Complete,
    Drained,
    Cancelled,
    Error,
    Panic,
    NoRunnableTasks,
    DispatchLimit,
    Budget,
}

impl ExitReason {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete | Self::Drained => 0,
            Self::Error | Self::Panic => 1,
            Self::NoRunnableTasks | Self::DispatchLimit | Self::Budget => 2,
            Self::Cancelled => 130,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exit {
    pub reason: ExitReason,
    pub error: Option<Problem>,
}

impl Exit {
    pub fn because(reason: ExitReason) -> Self {
        Self { reason, error: None }
    }

    pub fn failed(problem: Problem) -> Self {
        Self { reason: ExitReason::Error, error: Some(problem) }
    }

    pub fn attention(&self) -> Option<Attention> {
        let kind =
            if self.reason == ExitReason::Budget { AttentionKind::Budget } else { AttentionKind::Error };
        self.error.as_ref().map(|error| Attention::about(kind, error))
    }
}

/// Something that only the operator can settle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attention {
    pub kind: AttentionKind,
    pub message: String,
    pub action: String,
    /// Set if it is about one task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// Set if it is about one run's task or review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttentionKind {
    BlockedTask,
    OperatorTask,
    Import,
    DisputedChange,
    Schedule,
    InvalidTaskFile,
    OtherBacklog,
    BranchSwitched,
    BranchTaken,
    GitOperation,
    WorkVanished,
    EditConflict,
    PathInTheWay,
    Review,
    RunningElsewhere,
    Paused,
    /// A login, model, credit, provider or launcher that fails every call.
    AgentUnusable,
    MachineFault,
    LowDiskSpace,
    BrokenByEdit,
    RedBase,
    Budget,
    /// The forge refuses something or cannot be reached, or a pull request needs a person.
    Forge,
    Error,
}

impl Attention {
    pub fn new(kind: AttentionKind, message: impl Into<String>, action: impl Into<String>) -> Self {
        Self { kind, message: message.into(), action: action.into(), task: None, run: None }
    }

    pub fn to_problem(&self) -> Problem {
        Problem::new(&self.message, &self.action)
    }

    pub fn about(kind: AttentionKind, problem: &Problem) -> Self {
        Self::new(kind, &problem.cause, &problem.remedy)
    }
}
