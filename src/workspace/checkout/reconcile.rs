//! Merges the user's directory with the accepted work, or says why that would be a guess.

use bstr::BString;

use super::missed_commits::MissedCommits;
use crate::git::{Change, Scratch};
use crate::model::{Attention, AttentionKind, CommitId, Resolution, Result, TreeId, text};
use crate::workspace::history::History;

const WAYS_OUT: &str = "`looper restore` writes the accepted work back and leaves your other edits alone. \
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
    pub overruled: Vec<String>,
}

/// `edits` lead from `published` to `mine`.
pub fn reconcile(
    scratch: &Scratch,
    history: &History,
    missed: &MissedCommits,
    sides: &Sides,
    edits: &[Change],
    resolution: Option<Resolution>,
) -> Result<Result<Reconciled, Attention>> {
    let undone = history.undone_by(edits)?;
    let conflicts = scratch.merge(sides.published, sides.accepted, sides.mine)?;
    let (mut accepted, mut mine) = (sides.accepted.clone(), sides.mine.clone());
    let (mut lost, mut overruled) = (Vec::new(), Vec::new());
    let objects = scratch.objects();
    // A side loses a path by going back to the common version there.
    let yield_paths = |side: &TreeId, paths: &[BString]| {
        let common = paths.iter().map(|path| Ok((path.clone(), objects.entry(sides.published, path)?)));
        objects.write_tree(Some(side), common.collect::<Result<Vec<_>>>()?)
    };
    match (resolution, conflicts.conflicts) {
        (None, _) if !undone.tasks.is_empty() => {
            let titles = text::list(undone.tasks.iter().filter_map(|commit| commit.message.lines().next()));
            let message = format!("published work is gone from the working directory: {titles}");
            let action = format!("If you stashed it, run `git stash pop`. {WAYS_OUT}");
            return Ok(Err(Attention::new(AttentionKind::WorkVanished, message, action)));
        }
        (None, None) => return Ok(Ok(Reconciled { tree: conflicts.tree, lost, overruled })),
        (None, Some(_)) => {}
        (Some(Resolution::Accepted), conflicts) => {
            let mut paths = undone.paths;
            paths.extend(conflicts.into_iter().flatten());
            overruled = paths.iter().map(ToString::to_string).collect();
            mine = yield_paths(&mine, &Vec::from_iter(paths))?;
        }
        (Some(Resolution::Mine), conflicts) => {
            lost = undone.tasks.iter().map(|commit| commit.id.clone()).collect();
            let conflicts = conflicts.unwrap_or_default();
            lost.extend(missed.tasks_touching(&conflicts)?);
            accepted = yield_paths(&accepted, &conflicts)?;
        }
    }
    let merge = scratch.merge(sides.published, &accepted, &mine)?;
    Ok(match merge.conflicts {
        None => Ok(Reconciled { tree: merge.tree, lost, overruled }),
        Some(paths) => {
            let message = format!("your edits conflict with accepted work in {}", text::list(&paths));
            Err(Attention::new(
                AttentionKind::EditConflict,
                message,
                if resolution.is_none() { WAYS_OUT } else { "Move those paths away first." },
            ))
        }
    })
}
