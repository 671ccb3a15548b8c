//! Reads the journal for anyone: no lock is taken and nothing is written.

use std::cmp::Reverse;

use super::derived::notes_ref;
use super::format::layout;
use crate::git::{RefName, Repository};
use crate::model::{CommitId, Event, Receipt, Result, Run, RunId, State, TreeId};

pub fn journal_ref() -> RefName {
    RefName::looper("journal")
}

/// The current state, or `None` where Looper has never run.
pub fn read_state(repository: &Repository) -> Result<Option<State>> {
    tip_tree(repository)?.map(|tree| layout::read(&repository.objects(), &tree)).transpose()
}

/// Every run, finished ones included, and the backlog's current one last.
pub fn read_runs(repository: &Repository) -> Result<Vec<Run>> {
    let (Some(tree), objects) = (tip_tree(repository)?, repository.objects()) else { return Ok(Vec::new()) };
    let mut runs = layout::read_finished(&objects, &tree)?;
    let State { current, runs: mut live, .. } = layout::read(&objects, &tree)?;
    let current = current.and_then(|id| live.remove(&id));
    runs.extend(live.into_values().chain(current));
    Ok(runs)
}

/// The runs that `run` follows, oldest first.
pub fn earlier_runs(repository: &Repository, run: &Run) -> Result<Vec<Run>> {
    let (mut all, mut earlier) = (Vec::new(), Vec::<Run>::new());
    if run.follows.is_some() {
        all = read_runs(repository)?;
    }
    while let Some(index) =
        all.iter().position(|other| Some(&other.id) == earlier.first().unwrap_or(run).follows.as_ref())
    {
        earlier.insert(0, all.swap_remove(index));
    }
    Ok(earlier)
}

/// The id of every run, newest first. Unlike [`read_runs`], this reads no task.
pub fn run_ids(repository: &Repository) -> Result<Vec<RunId>> {
    let refs = repository.list_refs(&RefName::looper("runs/"))?.into_iter();
    let mut ids: Vec<RunId> = refs.filter_map(|(name, _)| name.try_into().ok()).collect();
    ids.sort_by_key(|id| Reverse((id.as_ref().len(), id.clone())));
    Ok(ids)
}

/// The receipt in a commit's note. Git files a note under its commit's id, split over up to three levels.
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

pub(super) fn tip_tree(repository: &Repository) -> Result<Option<TreeId>> {
    let read =
        || repository.read_ref(&journal_ref())?.map(|tip| repository.objects().tree_of(&tip)).transpose();
    read().map_err(|problem| layout::damaged(&problem.cause))
}

/// The events with an id above `after`, oldest first.
pub fn read_events(repository: &Repository, after: u64) -> Result<Vec<Event>> {
    read_latest_events(repository, |event| event.id > after)
}

/// The newest commit of the journal. It usually costs no git process, so it can be polled.
pub fn journal_tip(repository: &Repository) -> Result<Option<CommitId>> {
    repository.read_recent_ref(&journal_ref()).map_err(|problem| layout::damaged(&problem.cause))
}

/// Reads events from the newest backwards, for as long as `is_wanted` accepts them. Returns them oldest first.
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
            layout::read_format(&objects, &commit.tree)?;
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
