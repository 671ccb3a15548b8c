//! What a command asks of the controller. The answer is an event in the journal.

use serde::{Deserialize, Serialize};

use super::{AgentName, Commission, CommitId, Dials, Receipt, RequestId, TaskId, TaskSpec};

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
    Stop {
        now: bool,
    },
    Pause,
    /// With `force`, a failure that Looper is waiting out becomes work for an agent.
    Resume {
        force: bool,
    },
    Skip(Option<Target>),
    Note {
        task: Option<Target>,
        text: String,
    },
    /// The engine gives it its id.
    Add(TaskSpec),
    Import {
        name: String,
        text: String,
    },
    Requeue {
        task: Target,
        fresh: bool,
        agent: Option<AgentName>,
    },
    Cancel(Target),
    Approve(Target),
    Do(Box<Commission>),
    Schedule(super::ScheduleRequest),
    /// Only what differs from what the sender saw is changed.
    Tune {
        seen: Box<Dials>,
        wanted: Box<Dials>,
    },
}

/// A task as the sender saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub id: TaskId,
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
    pub fn task(&self) -> Option<&TaskId> {
        match self {
            Self::Skip(Some(task))
            | Self::Note { task: Some(task), .. }
            | Self::Requeue { task, .. }
            | Self::Cancel(task)
            | Self::Approve(task) => Some(&task.id),
            _ => None,
        }
    }

    pub fn changes_tasks(&self) -> bool {
        matches!(
            self,
            Self::Add(_)
                | Self::Note { task: Some(_), .. }
                | Self::Requeue { .. }
                | Self::Cancel(_)
                | Self::Approve(_)
        )
    }
}
