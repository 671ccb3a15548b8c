//! The user's notes, as reports list them.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{NoteNumber, Run, RunId, TaskId, text};

#[derive(Clone, Serialize, JsonSchema)]
pub struct NoteLine {
    pub run: RunId,
    /// For `looper note --withdraw`.
    pub number: NoteNumber,
    pub task: Option<TaskId>,
    pub text: String,
    /// It came with a `looper redo`.
    pub is_feedback: bool,
}

impl NoteLine {
    pub fn all(run: &Run) -> Vec<Self> {
        let lines = run.notes.in_force().map(|(number, note)| Self {
            run: run.id.clone(),
            number,
            task: note.task.clone(),
            text: note.text.clone(),
            is_feedback: note.is_feedback,
        });
        lines.collect()
    }
}

impl fmt::Display for NoteLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.is_feedback { "feedback on" } else { "on" };
        let about = self.task.as_ref().map(|task| format!("({kind} {task}) ")).unwrap_or_default();
        write!(f, "{}. {about}{}", self.number, text::headline(&self.text))
    }
}
