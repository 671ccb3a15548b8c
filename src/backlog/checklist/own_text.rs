//! The text that Looper itself writes into a checklist, and has to recognise there again.

use serde::{Deserialize, Serialize};

use crate::model::TaskId;

/// The heading above the tasks that Looper appends.
pub const OWN_HEADING: &str = "Added by Looper";
pub const BLOCKED_NOTE: &str = "> Looper, blocked:";
pub const NEEDED_NOTE: &str = "> Looper, needed:";

/// The fields of an appended task that Markdown has no place for. They stand in a comment after its title.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub id: TaskId,
    pub priority: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
}
