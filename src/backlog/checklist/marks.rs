//! The text that Looper itself writes into a checklist, and has to recognise there again.

use serde::{Deserialize, Serialize};

use crate::model::TaskId;

/// Above the tasks that Looper appends.
pub const OWN_HEADING: &str = "Added by Looper";
pub const BLOCKED_NOTE: &str = "> Looper, blocked:";
pub const NEEDED_NOTE: &str = "> Looper, needed:";

/// What a box cannot say of a task that Looper appended. It stands in a comment after the title.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub id: TaskId,
    pub priority: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}
