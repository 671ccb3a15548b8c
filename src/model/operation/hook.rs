//! What the user's hook is told. Its failure changes no result.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::{AttemptId, Attention, TaskId};

/// What the hook is told. This is also its summary file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notification {
    pub status: NotificationKind,
    pub task: Option<TaskId>,
    pub attempt: Option<AttemptId>,
    /// One line for a person.
    pub message: String,
    /// What the agent said.
    pub summary: String,
    pub attention: Vec<Attention>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NotificationKind {
    Done,
    Blocked,
    NeedsYou,
    Complete,
}

impl Notification {
    pub fn of_run(status: NotificationKind, message: String) -> Self {
        Self { status, task: None, attempt: None, message, summary: String::new(), attention: Vec::new() }
    }
}

impl fmt::Display for NotificationKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::NeedsYou => "needs-you",
            Self::Complete => "complete",
        })
    }
}
