//! What an attempt has met of newer work, and whose turn it is to change a file that conflicts.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Run, Task, TaskId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conflicts {
    /// Its place among the tasks that have a conflict to resolve. It keeps that until it is done, or fails by itself.
    pub turn: Option<Turn>,
    /// How often newer work has sent it back, to a worker or to have its lock files made anew.
    pub resolutions: u32,
    pub needs_lock_files: bool,
    /// Its latest candidate has lines that Looper has put together with those of newer work.
    pub is_joined: bool,
    /// A failure of such a candidate has been put down to that once already.
    pub was_join_excused: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    /// A lower one goes first.
    pub number: u64,
    /// No work that changes one of these gets past it.
    pub paths: BTreeSet<String>,
    /// These were merged already when it took the paths, so they may still change them.
    pub after: Vec<TaskId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConflictKind {
    #[default]
    NewerWork,
    /// With newer work too, but only in lock files that a package manager can make anew.
    LockFiles,
    /// The worker has left the markers of an earlier conflict in the files.
    MarkersLeft,
}

/// A file that conflicts and has no markers, so that the workspace does not show both of its versions.
pub struct UnmarkedConflict {
    pub path: String,
    pub is_lock_file: bool,
    /// `None` where that side has no such file.
    pub accepted: Option<Vec<u8>>,
    pub task: Option<Vec<u8>>,
    /// The workspace has the accepted side of it, and not the task's.
    pub shows_accepted: bool,
}

impl Task {
    pub fn turn(&self) -> Option<&Turn> {
        self.attempt.as_ref()?.conflicts.turn.as_ref()
    }
}

impl Run {
    /// The tasks whose turn comes before that of `task`. One that is ahead of it in the merge queue has had its turn.
    pub fn turns_before(&self, task: &Task) -> impl Iterator<Item = (&TaskId, &Turn)> {
        let own = task.turn().map_or(u64::MAX, |turn| turn.number);
        let place = |id: &TaskId| self.queue.iter().position(|entry| entry.task == *id);
        let own_place = place(&task.spec.id);
        self.tasks().filter_map(move |other| {
            let turn = other.turn().filter(|turn| turn.number < own)?;
            let goes_on = other.is_open() && other.delivered_with().is_none() && self.dependencies_met(other);
            let is_ahead = place(&other.spec.id).zip(own_place).is_some_and(|(its, own)| its < own);
            (goes_on && !is_ahead).then_some((&other.spec.id, turn))
        })
    }

    /// The tasks that have to be delivered before `task` resolves its conflict, or it would have to do so again.
    pub fn awaited_for_turn<'r>(&'r self, task: &'r Task) -> Vec<&'r TaskId> {
        let Some(own) = task.turn() else { return Vec::new() };
        let mut earlier: Vec<_> =
            self.turns_before(task).filter(|(_, turn)| !turn.paths.is_disjoint(&own.paths)).collect();
        earlier.sort_by_key(|(_, turn)| turn.number);
        let is_merged = |id: &&TaskId| {
            self.queue.iter().any(|entry| entry.task == **id && entry.state.candidate().is_some())
        };
        let is_queued = self.queue.iter().any(|entry| entry.task == task.spec.id);
        earlier
            .into_iter()
            .map(|(id, _)| id)
            .chain(own.after.iter().filter(is_merged).filter(|_| !is_queued))
            .collect()
    }
}
