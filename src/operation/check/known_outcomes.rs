//! How each check has ended on each tree in this session, so that a proof need not run it there again.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use crate::model::{CheckOutcome, RunId, TaskId, TreeId};

/// In names of tests. An outcome counts as a hundred besides its own.
const ROOM: usize = 200_000;

#[derive(Default)]
pub struct KnownOutcomes(Mutex<VecDeque<(OutcomeKey, Option<TaskId>, CheckOutcome)>>);

#[derive(Clone, PartialEq)]
pub struct OutcomeKey {
    pub run: RunId,
    pub tree: TreeId,
    pub setup: Option<String>,
    pub command: String,
}

impl KnownOutcomes {
    /// `task` is the one that the check was told of.
    pub fn remember(&self, key: OutcomeKey, task: Option<TaskId>, outcome: CheckOutcome) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.push_front((key, task, outcome));
        let mut used = 0;
        known.retain(|(.., outcome)| {
            let fits = used < ROOM;
            used += 100 + outcome.tests.as_ref().map_or(0, |tests| tests.passed.names.len());
            fits
        });
    }

    /// The latest. With `task`, only from a check that was told of that task.
    pub fn find(&self, key: &OutcomeKey, task: Option<&TaskId>) -> Option<CheckOutcome> {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut fitting =
            known.iter().filter(|(own, told, _)| own == key && (task.is_none() || told.as_ref() == task));
        fitting.next().map(|(.., outcome)| outcome.clone())
    }
}
