//! Reads the journal again and again, as a dashboard does, and pays only for what has changed.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::format::layout::{self, DecodedTasks};
use super::reading::{journal_tip, tip_tree};
use crate::git::{Entry, Objects, Repository};
use crate::model::{CommitId, Event, Result, Run, State};

pub struct JournalCache {
    pub repository: Repository,
    tasks: Mutex<DecodedTasks>,
    /// With the folder that they were read from.
    finished_runs: Mutex<(Option<Entry>, Arc<[Run]>)>,
    events: Mutex<Events>,
}

/// An unbroken part of the journal that ends at `tip`.
#[derive(Default)]
struct Events {
    tip: Option<CommitId>,
    newest_first: VecDeque<Arc<Event>>,
    /// The commit before the oldest of them.
    older: Option<CommitId>,
}

impl JournalCache {
    pub fn new(repository: Repository) -> Self {
        let (tasks, finished_runs, events) = Default::default();
        Self { repository, tasks, finished_runs, events }
    }

    /// It is empty where Looper has never run.
    pub fn state(&self) -> Result<State> {
        let Some(tree) = tip_tree(&self.repository)? else { return Ok(State::default()) };
        layout::read_again(&self.repository.objects(), &tree, &mut lock(&self.tasks))
    }

    /// The runs that are no longer in the state.
    pub fn finished_runs(&self) -> Result<Arc<[Run]>> {
        let Some(tip) = journal_tip(&self.repository)? else { return Ok(Arc::default()) };
        let objects = self.repository.objects();
        let tree = objects.tree_of(&tip)?;
        let (folder, mut known) = (objects.entry(&tree, "finished")?, lock(&self.finished_runs));
        if known.0 != folder {
            *known = (folder, layout::read_finished(&objects, &tree)?.into());
        }
        Ok(known.1.clone())
    }

    /// Goes from the newest event backwards, for as long as `is_wanted` accepts them. Returns them oldest first.
    pub fn latest_events(&self, mut is_wanted: impl FnMut(&Event) -> bool) -> Result<Vec<Arc<Event>>> {
        let (mut events, objects) = (lock(&self.events), self.repository.objects());
        events.move_to(&objects, journal_tip(&self.repository)?)?;
        let mut wanted = Vec::new();
        while let Some(event) = events.nth_newest(&objects, wanted.len())?.filter(|event| is_wanted(event)) {
            wanted.push(event);
        }
        wanted.reverse();
        Ok(wanted)
    }
}

impl Events {
    fn move_to(&mut self, objects: &Objects, tip: Option<CommitId>) -> Result<()> {
        let newest_known = self.newest_first.front().map_or(u64::MAX, |event| event.id);
        let (mut next, mut added) = (tip.clone(), Vec::new());
        while let Some(id) = next.take_if(|id| Some(&*id) != self.tip.as_ref()) {
            let (event, parent) = read_event(objects, &id)?;
            if event.id <= newest_known {
                // This is the first read, or the journal was rewound or replaced.
                *self = Self { tip: tip.clone(), newest_first: VecDeque::new(), older: tip };
                return Ok(());
            }
            added.push(event);
            next = parent;
        }
        if next.is_none() {
            *self = Self::default();
        }
        added.into_iter().rev().for_each(|event| self.newest_first.push_front(event));
        self.tip = tip;
        Ok(())
    }

    fn nth_newest(&mut self, objects: &Objects, index: usize) -> Result<Option<Arc<Event>>> {
        if let Some(id) = self.older.as_ref().filter(|_| index == self.newest_first.len()) {
            let (event, parent) = read_event(objects, id)?;
            self.newest_first.push_back(event);
            self.older = parent;
        }
        Ok(self.newest_first.get(index).cloned())
    }
}

/// Also returns the commit before it.
fn read_event(objects: &Objects, id: &CommitId) -> Result<(Arc<Event>, Option<CommitId>)> {
    let commit = objects.commit(id)?;
    Ok((layout::read_json(objects, &commit.tree, layout::EVENT_FILE)?, commit.parents.into_iter().next()))
}

fn lock<T>(part: &Mutex<T>) -> MutexGuard<'_, T> {
    part.lock().unwrap_or_else(PoisonError::into_inner)
}
