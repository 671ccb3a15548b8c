//! The user's notes and feedback. They are part of a run's requirements until the user withdraws them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::TaskId;

/// A note's place among those of its run, from 1. It never changes, since a withdrawn note keeps its place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NoteNumber(pub usize);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Note {
    /// The task that it is about, if any. The agents of every other task see it too.
    pub task: Option<TaskId>,
    pub text: String,
    /// It came with a `looper redo`.
    pub is_feedback: bool,
    /// A worker of its task has been given it.
    pub is_read: bool,
    pub is_withdrawn: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes(Vec<Note>);

impl Note {
    pub fn new(task: Option<TaskId>, text: String) -> Self {
        Self { task, text, ..Self::default() }
    }
}

impl Notes {
    pub fn add(&mut self, note: Note) -> NoteNumber {
        self.0.push(note);
        NoteNumber(self.0.len())
    }

    /// Those that are not withdrawn, oldest first.
    pub fn in_force(&self) -> impl Iterator<Item = (NoteNumber, &Note)> {
        (1..).map(NoteNumber).zip(&self.0).filter(|(_, note)| !note.is_withdrawn)
    }

    /// Those in force that `earlier`, an older state of the same notes, did not have yet.
    pub fn added_since<'a>(&'a self, earlier: Option<&Self>) -> impl Iterator<Item = &'a Note> + use<'a> {
        self.0.iter().skip(earlier.map_or(0, |notes| notes.0.len())).filter(|note| !note.is_withdrawn)
    }

    pub fn about<'a>(&'a self, task: &'a TaskId) -> impl Iterator<Item = &'a Note> {
        self.in_force().map(|(_, note)| note).filter(move |note| note.task.as_ref() == Some(task))
    }

    pub fn mark_as_read(&mut self, task: &TaskId) {
        self.0.iter_mut().for_each(|note| note.is_read |= note.task.as_ref() == Some(task));
    }

    /// Returns `None` if no such note is in force.
    pub fn withdraw(&mut self, NoteNumber(number): NoteNumber) -> Option<Note> {
        let note = self.0.get_mut(number.checked_sub(1)?).filter(|note| !note.is_withdrawn)?;
        note.is_withdrawn = true;
        Some(note.clone())
    }
}

impl fmt::Display for NoteNumber {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
