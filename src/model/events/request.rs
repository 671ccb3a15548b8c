//! What a command asks of the controller. The answer is an event in the journal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentName, CommitId, Document, LiveSettings, NoteNumber, ObjectiveRequest, Receipt, RequestId, RunId,
    ScheduleRequest, SideRunRequest, TaskId, TaskSpec, Term,
};

/// It is sent again until it is answered, which its id makes harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// The run that it is about. By default that is the one with its task, or else the current one.
    pub run: Option<RunId>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Controller(ControllerAction),
    Run(RunAction),
    Task(Target, TaskAction),
}

/// An action that concerns all runs, or opens a new one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ControllerAction {
    Stop {
        now: bool,
    },
    Pause,
    /// With `force`, a failure that Looper is waiting out becomes work for an agent.
    Resume {
        force: bool,
    },
    Do(Box<ObjectiveRequest>),
    SideRun(Box<SideRunRequest>),
    Schedule(ScheduleRequest),
    /// Only what differs from what the sender saw is changed.
    Tune {
        seen: Box<LiveSettings>,
        wanted: Box<LiveSettings>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunAction {
    Restore(Resolution),
    /// Attach receipts to commits that the user made of accepted work.
    Landed(Vec<(CommitId, Receipt)>),
    Skip,
    Note(String),
    WithdrawNote(NoteNumber),
    /// Show the notice with this text no longer.
    DismissNotice(String),
    /// The engine gives the task its id.
    Add(Box<TaskSpec>),
    Import(Document),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskAction {
    Skip,
    Note(String),
    Requeue {
        fresh: bool,
        agent: Option<AgentName>,
    },
    /// `is_landed` says that Looper may no longer replace the task's commit.
    Redo {
        feedback: String,
        is_landed: bool,
    },
    Cancel,
    Approve,
    /// For a task that is left to the user.
    MarkDone,
    Undo(UndoOptions),
}

/// The flags and variables of one `looper undo`. They hold for that undo alone, and change no term of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UndoOptions {
    pub no_verify: bool,
    pub settings: BTreeMap<String, Term>,
}

/// A task as the sender saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub id: TaskId,
    /// With this, the request is refused if the task has changed since.
    pub revision: Option<String>,
}

/// Which side wins where the working directory contradicts the accepted work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Accepted,
    Mine,
}

impl Action {
    /// With no `task`, it is for the run as a whole.
    pub fn note(task: Option<Target>, text: String) -> Self {
        match task {
            Some(task) => Self::Task(task, TaskAction::Note(text)),
            None => Self::Run(RunAction::Note(text)),
        }
    }

    /// Whether the task file may have to be written after it.
    pub fn changes_tasks(&self) -> bool {
        matches!(self, Self::Task(..) | Self::Run(RunAction::Add(_) | RunAction::WithdrawNote(_)))
    }
}

impl From<TaskId> for Target {
    fn from(id: TaskId) -> Self {
        Self { id, revision: None }
    }
}

impl From<ControllerAction> for Action {
    fn from(action: ControllerAction) -> Self {
        Self::Controller(action)
    }
}

impl From<RunAction> for Action {
    fn from(action: RunAction) -> Self {
        Self::Run(action)
    }
}
