//! Finds the user's files that are in Looper's commits and not in their own.

use std::collections::{BTreeSet, HashSet};

use bstr::BString;

use super::history::{History, is_of_the_checkout, is_task};
use super::lines::{lines_beyond, text_of};
use crate::git::{Change, Entry, Repository, Scratch};
use crate::model::{CommitId, Result, TreeId};

/// The files that `result` deletes from `onto` or empties, and that the user's git could not give back. To move their
/// content to another file is not to delete it.
pub fn uncommitted_deletions(scratch: &Scratch, onto: &CommitId, result: &TreeId) -> Result<Vec<String>> {
    let objects = scratch.objects();
    let changes = objects.diff(&objects.tree_of(onto)?, result)?;
    let has_content =
        |entry: Option<Entry>| entry.and_then(|entry| objects.blob_size(entry)).is_some_and(|size| size > 0);
    let is_deleted =
        |change: &&Change| change.new.is_none() || (has_content(change.old) && !has_content(change.new));
    let is_renamed =
        |change: &Change| has_content(change.old) && changes.iter().any(|other| other.new == change.old);
    let deleted: Vec<_> = changes.iter().filter(is_deleted).filter(|change| !is_renamed(change)).collect();
    if deleted.is_empty() {
        return Ok(Vec::new());
    }
    let history = History::with_earlier_runs(&objects, onto)?;
    let head = scratch.repository.head()?.map(|head| objects.tree_of(&head)).transpose()?;
    let mut paths = Vec::new();
    for Change { path, old, .. } in deleted {
        let Some(edit) = history.last_written_by_user(path)? else { continue };
        let committed = head.as_ref().map(|head| objects.entry(head, path)).transpose()?.flatten();
        if committed.is_some() && history.has_had_since(edit, path, committed)? {
            continue;
        }
        let own = text_of(&objects, *old);
        let mut at_risk = lines_beyond(&own, &text_of(&objects, committed));
        let has_lines = !at_risk.is_empty();
        for other in changes.iter().filter(|other| other.new.is_some()) {
            let (new, old) = (text_of(&objects, other.new), text_of(&objects, other.old));
            let gained = lines_beyond(&new, &old);
            at_risk.retain(|line| !gained.contains(line));
        }
        if !has_lines || !at_risk.is_empty() {
            paths.push(path.to_string());
        }
    }
    Ok(paths)
}

/// The paths of which any run, however old, holds a version that the user wrote and never committed.
pub fn uncommitted_in_runs(repository: &Repository) -> Result<BTreeSet<BString>> {
    let objects = repository.objects();
    let (mut by_agents, mut by_user) = (HashSet::new(), Vec::new());
    for id in repository.commits_only_in_runs()? {
        let commit = objects.commit(&id)?;
        let Some(parent) = commit.parents.first().filter(|_| commit.is_loopers) else { continue };
        let written = objects.diff(&objects.tree_of(parent)?, &commit.tree)?.into_iter();
        let written = written.filter_map(|change| Some((change.path, change.new?)));
        if is_task(&commit) {
            by_agents.extend(written);
        } else if is_of_the_checkout(&commit) {
            // A later run finds an earlier one's work among the user's files.
            by_user.extend(written.filter(|version| !by_agents.contains(version)));
        }
    }
    let committed = repository.in_users_history(by_user.iter().map(|(_, entry)| *entry))?;
    Ok(by_user.into_iter().filter(|(_, entry)| !committed.contains(entry)).map(|(path, _)| path).collect())
}
