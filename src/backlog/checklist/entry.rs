//! One task of a checklist, with the places in the file that belong to it.

use std::ops::Range;

use super::boxes::Mark;
use super::own_text::{BLOCKED_NOTE, Label, NEEDED_NOTE};
use crate::model::{Contract, Obstacle};

#[derive(Default)]
pub struct Entry {
    pub contract: Contract,
    pub label: Option<Label>,
    /// The headings above it.
    pub section: String,
    pub is_done: bool,
    pub is_manual: bool,
    /// What its worker should know while it is open, such as which steps are ticked.
    pub hints: Vec<String>,
    /// All that changes when it is ticked.
    pub marks: Vec<Mark>,
    /// Looper's lines, each with the line break before it.
    pub notes: Vec<Range<usize>>,
    pub obstacle: Obstacle,
    /// Where a note goes, and the indentation that keeps it inside the item.
    pub note_place: (usize, String),
}

impl Entry {
    /// Returns whether `line` is one of Looper's notes. `place` begins with the line break before it.
    pub fn take_note(&mut self, line: &str, place: Range<usize>) -> bool {
        if let Some(blocker) = line.trim_start().strip_prefix(BLOCKED_NOTE) {
            self.obstacle.blockers.push(blocker.trim().into());
        } else if let Some(needed) = line.trim_start().strip_prefix(NEEDED_NOTE) {
            self.obstacle.unblock_when = needed.trim().into();
        } else {
            return false;
        }
        self.notes.push(place);
        true
    }
}

pub fn done_hint(title: &str) -> String {
    format!("done already: {title}")
}
