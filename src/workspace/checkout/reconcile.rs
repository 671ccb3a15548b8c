//! Merges the user's directory with the accepted work, or says why that would be a guess.

use std::collections::BTreeSet;

use bstr::BString;

use super::missed_commits::MissedCommits;
use super::missing_work::{Loss, MissingWork};
use crate::git::{Entry, Scratch};
use crate::model::{Attention, AttentionKind, CommitId, Resolution, Result, TreeId, text};

const WAYS_OUT: &str = "`looper restore` writes the finished work back and leaves your other edits alone. \
                        `looper restore --keep-mine` takes the directory as it is, and reopens tasks whose work is gone. \
                        `looper --new-run` sets the run aside.";

pub struct Sides<'a> {
    /// What the directory last held.
    pub published: &'a TreeId,
    pub accepted: &'a TreeId,
    pub mine: &'a TreeId,
}

pub struct Reconciled {
    pub tree: TreeId,
    pub lost: Vec<CommitId>,
    pub partly_lost: Vec<CommitId>,
    pub overruled: Vec<String>,
}

pub fn reconcile(
    scratch: &Scratch,

    missed: &MissedCommits,
    sides: &Sides,
    missing: &MissingWork,
    resolution: Option<Resolution>,
) -> Result<Result<Reconciled, Attention>> {
    let conflicts = scratch.merge(sides.published, sides.accepted, sides.mine)?;
    let (mut accepted, mut mine) = (sides.accepted.clone(), sides.mine.clone());
    let (mut lost, mut partly_lost, mut overruled) = (Vec::new(), Vec::new(), Vec::new());
    let objects = scratch.objects();
    // A side loses a path by going back to the common version there.
    let yield_paths = |side: &TreeId, paths: &[BString]| {
        let common = paths.iter().map(|path| Ok((path.clone(), objects.entry(sides.published, path)?)));
        objects.write_tree(Some(side), common.collect::<Result<Vec<_>>>()?)
    };
    match (resolution, conflicts.conflicts) {
        (None, _) if !missing.tasks.is_empty() || !missing.partly.is_empty() => {
            let tasks = missing.tasks.iter().chain(&missing.partly);
            let (titles, paths) = (
                text::list(tasks.filter_map(|commit| commit.message.lines().next())),
                text::list(missing.paths.keys()),
            );
            let message = format!("finished work is gone from the working directory: {titles}, in {paths}");
            let action = format!("If you stashed it, run `git stash pop`. {WAYS_OUT}");
            return Ok(Err(Attention::new(AttentionKind::WorkVanished, message, action)));
        }
        (None, None) => return Ok(Ok(Reconciled { tree: conflicts.tree, lost, partly_lost, overruled })),
        (None, Some(_)) => {}
        (Some(Resolution::Accepted), conflicts) => {
            let mut paths = BTreeSet::from_iter(conflicts.into_iter().flatten());
            for (path, loss) in &missing.paths {
                match with_lines_restored(scratch, sides.mine, path, loss)?.filter(|_| !paths.contains(path))
                {
                    Some(merged) => mine = objects.write_tree(Some(&mine), [(path.clone(), Some(merged))])?,
                    None => drop(paths.insert(path.clone())),
                }
            }
            mine = yield_paths(&mine, &Vec::from_iter(paths.clone()))?;
            paths.extend(missing.paths.keys().cloned());
            overruled = paths.iter().map(ToString::to_string).collect();
        }
        (Some(Resolution::Mine), conflicts) => {
            [lost, partly_lost] = [&missing.tasks, &missing.partly]
                .map(|tasks| tasks.iter().map(|commit| commit.id.clone()).collect());
            let conflicts = conflicts.unwrap_or_default();
            lost.extend(missed.tasks_touching(&conflicts)?);
            accepted = yield_paths(&accepted, &conflicts)?;
        }
    }
    let merge = scratch.merge(sides.published, &accepted, &mine)?;
    Ok(match merge.conflicts {
        None => Ok(Reconciled { tree: merge.tree, lost, partly_lost, overruled }),
        Some(paths) => {
            let message = format!("your edits conflict with finished work in {}", text::list(&paths));
            Err(Attention::new(
                AttentionKind::EditConflict,
                message,
                if resolution.is_none() { WAYS_OUT } else { "Move those paths away first." },
            ))
        }
    })
}

/// The user's version of a file with the missing work merged back in, if that is possible.
fn with_lines_restored(
    scratch: &Scratch,
    mine: &TreeId,
    path: &BString,
    loss: &Loss,
) -> Result<Option<Entry>> {
    let (Loss::Lines(changes), objects) = (loss, scratch.objects()) else { return Ok(None) };
    let only = |version| objects.write_tree(None, [(path.clone(), version)]);
    let mut merged = only(objects.entry(mine, path)?)?;
    for change in changes {
        let merge = scratch.merge(&only(change.old)?, &merged, &only(change.new)?)?;
        if merge.conflicts.is_some() {
            return Ok(None);
        }
        merged = merge.tree;
    }
    objects.entry(&merged, path)
}
