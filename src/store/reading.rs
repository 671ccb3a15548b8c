//! Reads the journal for anyone: no lock is taken and nothing is written.

use super::layout;
use crate::git::{RefName, Repository};
use crate::model::{Event, Result, State};

pub fn journal_ref() -> RefName {
    RefName::looper("journal")
}

/// Absent where Looper has never run.
pub fn read_state(repository: &Repository) -> Result<Option<State>> {
    let Some(tip) = repository.read_ref(&journal_ref())? else { return Ok(None) };
    let objects = repository.objects()?;
    layout::read(&objects, &objects.tree_of(&tip)?).map(Some)
}

/// Oldest first.
pub fn read_events(repository: &Repository) -> Result<Vec<Event>> {
    let mut next = repository.read_ref(&journal_ref())?;
    let objects = repository.objects()?;
    let mut events = Vec::new();
    while let Some(id) = next {
        let commit = objects.commit(&id)?;
        if events.is_empty() {
            layout::require_format(&objects, &commit.tree)?;
        }
        events.push(layout::read_json(&objects, &commit.tree, layout::EVENT_FILE)?);
        next = commit.parents.into_iter().next();
    }
    events.reverse();
    Ok(events)
}
