//! Reads the journal for anyone: no lock is taken and nothing is written.

use super::derived::notes_ref;
use super::layout;
use crate::git::{RefName, Repository};
use crate::model::{CommitId, Event, Receipt, Result, Run, State, TreeId};

pub fn journal_ref() -> RefName {
    RefName::looper("journal")
}

/// Absent where Looper has never run.
pub fn read_state(repository: &Repository) -> Result<Option<State>> {
    tip_tree(repository)?.map(|tree| layout::read(&repository.objects(), &tree)).transpose()
}

/// Every run, finished ones included, and the backlog's current one last.
pub fn read_runs(repository: &Repository) -> Result<Vec<Run>> {
    let (Some(tree), objects) = (tip_tree(repository)?, repository.objects()) else { return Ok(Vec::new()) };
    let mut runs = layout::read_finished(&objects, &tree)?;
    let State { run, objectives, .. } = layout::read(&objects, &tree)?;
    runs.extend(objectives.into_values().chain(run));
    Ok(runs)
}

/// The note on a commit, wherever the fan-out has put it.
pub fn read_receipt(repository: &Repository, commit: &CommitId) -> Result<Option<Receipt>> {
    let Some(notes) = repository.read_ref(&notes_ref())? else { return Ok(None) };
    let objects = repository.objects();
    let (tree, id) = (objects.tree_of(&notes)?, commit.as_ref());
    for path in [
        format!("{}/{}", &id[..2], &id[2..]),
        id.to_owned(),
        format!("{}/{}/{}", &id[..2], &id[2..4], &id[4..]),
    ] {
        if let Some(note) = objects.file(&tree, path)? {
            return Ok(serde_json::from_slice(&note).ok());
        }
    }
    Ok(None)
}

fn tip_tree(repository: &Repository) -> Result<Option<TreeId>> {
    let read =
        || repository.read_ref(&journal_ref())?.map(|tip| repository.objects().tree_of(&tip)).transpose();
    read().map_err(|problem| layout::damaged(&problem.cause))
}

/// Those with an id above `after`, oldest first.
pub fn read_events(repository: &Repository, after: u64) -> Result<Vec<Event>> {
    read_latest_events(repository, |event| event.id > after)
}

/// Changes whenever the state does.
pub fn journal_tip(repository: &Repository) -> Result<Option<CommitId>> {
    repository.read_ref(&journal_ref()).map_err(|problem| layout::damaged(&problem.cause))
}

/// Goes back from the newest for as long as they are wanted. Returns them oldest first.
pub fn read_latest_events(
    repository: &Repository,
    mut is_wanted: impl FnMut(&Event) -> bool,
) -> Result<Vec<Event>> {
    let mut next = repository.read_ref(&journal_ref())?;
    let objects = repository.objects();
    let mut events = Vec::new();
    while let Some(id) = next {
        let commit = objects.commit(&id)?;
        if events.is_empty() {
            layout::require_format(&objects, &commit.tree)?;
        }
        let event: Event = layout::read_json(&objects, &commit.tree, layout::EVENT_FILE)?;
        if !is_wanted(&event) {
            break;
        }
        events.push(event);
        next = commit.parents.into_iter().next();
    }
    events.reverse();
    Ok(events)
}
