//! How a task file that the controller watches stands.

use jiff::Timestamp;

use crate::model::{Attention, AttentionKind, TaskFileState};

#[derive(Default)]
pub struct TaskFileWatch {
    /// Why its run cannot go on until the user mends the file.
    pub hold: Option<Attention>,
    pub is_read: bool,
    pub is_missing: bool,
    pub is_stashed: bool,
    /// The file is to be written anew from the run's own copy.
    pub is_behind: bool,
    pub write: WriteProgress,
    pub written_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WriteProgress {
    #[default]
    Idle,
    Requested,
    Failed,
}

impl TaskFileWatch {
    /// Whether what is read next is the answer to an edit of Looper's.
    pub fn take_own_edit(&mut self) -> bool {
        let is_own_edit = self.write == WriteProgress::Requested;
        if is_own_edit {
            self.write = WriteProgress::Idle;
        }
        is_own_edit
    }

    pub fn note(&mut self, found: &TaskFileState) {
        (self.is_missing, self.is_stashed) =
            (*found == TaskFileState::Missing, *found == TaskFileState::Stashed);
        (self.is_read, self.is_behind, self.hold) = (true, false, None);
        if let TaskFileState::Invalid(problem) = found {
            self.hold = Some(Attention::about(AttentionKind::InvalidTaskFile, problem));
        }
    }
}
