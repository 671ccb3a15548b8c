//! Finds out whether the journal is whole, and goes back to where it last was.

use super::format::layout;
use super::reading::{journal_ref, read_events, read_state};
use crate::git::{Commit, RefName, Repository};
use crate::model::{CommitId, Event, Problem, Result};

/// Absent for a journal that is whole, and where Looper has never run.
pub fn journal_flaw(repository: &Repository) -> Option<Problem> {
    let tip = repository.read_ref_unchecked(&journal_ref());
    let check = || {
        read_state(repository)?;
        let Some(tip) = &tip else { return require_no_run(repository) };
        event_if_whole(repository, tip)?;
        let events = read_events(repository, 0).map_err(|problem| layout::damaged(&problem.cause))?;
        let gap = events.iter().zip(1..).find(|(event, expected)| event.id != *expected);
        gap.map_or(Ok(()), |(event, expected)| {
            Err(layout::damaged(&format!("event {} stands where {expected} should", event.id)))
        })
    };
    check().err()
}

/// For a repository with no journal. Starting afresh beside a run's other refs would bury that run.
pub(super) fn require_no_run(repository: &Repository) -> Result<()> {
    if repository.list_refs(&RefName::looper(""))?.is_empty() {
        return Ok(());
    }
    Err(Problem::new(
        "refs/looper/journal is gone, although the run's other refs are there",
        "`looper doctor --repair` looks for its last event, `looper pull REMOTE` fetches it, and `looper forget` starts over.",
    ))
}

fn event_if_whole(repository: &Repository, commit: &CommitId) -> Result<Event> {
    let objects = repository.objects();
    let tree = objects.tree_of(commit)?;
    let state = layout::read(&objects, &tree)?;
    if !repository.is_whole(commit)
        || state.needed_commits().into_iter().any(|needed| objects.commit(needed).is_err())
    {
        return Err(layout::damaged("objects that it needs are missing"));
    }
    layout::read_json(&objects, &tree, layout::EVENT_FILE)
}

/// Only for the lock holder. Returns the new last event, and the ref that keeps the old tip if git can
/// still hold one.
pub fn rewind(repository: &Repository) -> Result<(Event, Option<RefName>)> {
    let objects = repository.objects();
    let old = repository.read_ref_unchecked(&journal_ref());
    let mut chain = Vec::new();
    let mut next = old.clone();
    while let Some(commit) = next.and_then(|id| objects.commit(&id).ok()) {
        if chain.is_empty() && layout::is_newer(&objects, &commit.tree) {
            layout::read_format(&objects, &commit.tree)?;
        }
        next = commit.parents.first().cloned();
        chain.push(commit);
    }
    let whole = |commits: Vec<Commit>| {
        commits.into_iter().find_map(|commit| Some((event_if_whole(repository, &commit.id).ok()?, commit.id)))
    };
    let found = match whole(chain) {
        Some(found) => Some(found),
        // The chain is broken, so the way back is lost; but each commit says which event it is.
        None => {
            let number = |commit: &Commit| {
                commit
                    .message
                    .lines()
                    .find_map(|line| line.strip_prefix("Looper-Event-Id: ")?.parse::<u64>().ok())
            };
            let mut commits: Vec<_> = repository
                .all_commits()?
                .iter()
                .filter_map(|id| objects.commit(id).ok())
                .filter(|commit| number(commit).is_some())
                .collect();
            commits.sort_by_key(|commit| std::cmp::Reverse((commit.time, number(commit))));
            whole(commits)
        }
    };
    let (event, commit) = found.ok_or_else(|| {
        Problem::new(
            "no event of the journal is whole",
            "Fetch the run again from another copy, or start over with `looper forget`.",
        )
    })?;
    let aside = old
        .map(|old| (RefName::damaged(old.short()), old))
        .filter(|aside| repository.set_refs(std::slice::from_ref(aside)).is_ok());
    repository.discard_if_broken(&journal_ref());
    repository.set_refs(&[(journal_ref(), commit)])?;
    Ok((event, aside.map(|(name, _)| name)))
}
