//! The one shape of an error: its cause and the way out. It is plain data, so a failure inside an
//! operation travels through the engine and the journal to the person unchanged.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub cause: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    /// A failure of the machine or the repository, where no more specific advice is known.
    pub fn of_machine(cause: impl Into<String>) -> Self {
        Self::new(cause, "Fix that and run `looper` again; recorded work is kept.")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

/// Turns a library's error into a [`Problem`] that says what Looper was doing.
pub trait Context<T> {
    fn cannot(self, action: &str) -> Result<T>;
    fn cannot_at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|error| Problem::of_machine(format!("cannot {action}: {error}")))
    }

    fn cannot_at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Problem::of_machine(format!("cannot {action} {}: {error}", path.display())))
    }
}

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    pub task: Option<super::TaskId>,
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
    Error,
}

impl Attention {
    pub fn new(kind: AttentionKind, message: impl Into<String>, action: impl Into<String>) -> Self {
        Self { kind, message: message.into(), action: action.into(), task: None }
    }

    pub fn to_problem(&self) -> Problem {
        Problem::new(&self.message, &self.action)
    }

    pub fn about(kind: AttentionKind, problem: &Problem) -> Self {
        Self::new(kind, &problem.cause, &problem.remedy)
    }
}
