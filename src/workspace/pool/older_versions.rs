//! Keeps an agent's git commands from taking back the user's or another task's work.
//!
//! After `git checkout main`, a workspace lacks everything that came after `main`. The agent did not mean to remove
//! that. So its files are compared with the commit that git wrote them from, and only that difference is applied to the
//! commit on which it was to work. A file that the agent changes or deletes by itself is its own change, whatever that
//! undoes.

use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::git::{Change, FileCommand, Scratch, WorkTree, file_commands};
use crate::model::{CommitId, Result, TreeId};
use crate::process::LogError;
use crate::workspace::history::History;

pub struct Corrected {
    pub tree: TreeId,
    /// Files where the agent has to look again: it may have meant to go back, or its change conflicts.
    pub to_confirm: Vec<BString>,
    pub has_conflict_markers: bool,
}

/// A commit from which git has written files.
struct Source {
    /// Absent for a command that removes files.
    commit: Option<CommitId>,
    reach: Reach,
    /// The command may have deleted the files that the commit lacks.
    deletes: bool,
}

enum Reach {
    /// The workspace's `HEAD` is now built on it.
    Head,
    /// The command was about no file in particular, as in `git checkout main -- .`.
    AllFiles,
    Paths(Vec<String>),
    /// The agent may have come back since, so only an exact match counts.
    Perhaps,
}

/// `files` are the workspace's, which was prepared on `onto`. `log` is the trace of its agent's git commands.
pub fn correct(work_tree: &WorkTree, onto: &CommitId, files: TreeId, log: &Path) -> Result<Corrected> {
    let scratch = work_tree.scratch;
    let head = work_tree.base_of_head(onto)?.map(|commit| Source {
        commit: Some(commit),
        reach: Reach::Head,
        deletes: true,
    });
    let commands = file_commands(log, &work_tree.directory);
    let has_commands = !commands.is_empty();
    let named = commands.into_iter().rev().flat_map(|command| sources_of(scratch, onto, command));
    let mut result = Corrected { tree: files, to_confirm: Vec::new(), has_conflict_markers: false };
    for source in head.into_iter().chain(named) {
        apply(scratch, onto, &source, &mut result)?;
    }
    if has_commands {
        keep_newer_versions(scratch, onto, &mut result)?;
    }
    Ok(result)
}

fn sources_of(scratch: &Scratch, onto: &CommitId, command: FileCommand) -> Vec<Source> {
    match command {
        FileCommand::RemoveFiles => vec![Source { commit: None, reach: Reach::AllFiles, deletes: true }],
        // To revert a commit of the user's history can well be the task.
        FileCommand::Revert { revisions } => revisions
            .iter()
            .filter_map(|revision| {
                scratch.objects().commit(&scratch.resolve_in_workspace(revision, onto)?).ok()
            })
            .filter(|commit| commit.is_loopers)
            .map(|commit| Source {
                commit: commit.parents.first().cloned(),
                reach: Reach::Perhaps,
                deletes: true,
            })
            .collect(),
        FileCommand::Other => Vec::new(),
        FileCommand::Checkout { words, mut paths, is_overlay } => {
            // After commits of the agent's own, `HEAD~` is not known. Where `HEAD` has ended up is.
            let is_relative =
                words.first().is_some_and(|word| word.starts_with("HEAD") || word.starts_with('@'));
            let mut commit = None;
            for word in words {
                match commit.is_none().then(|| scratch.resolve_in_workspace(&word, onto)).flatten() {
                    None => paths.push(word),
                    found => commit = found,
                }
            }
            let deletes = !is_overlay || paths.is_empty();
            let reach = match paths {
                paths if paths.is_empty() && is_relative => return Vec::new(),
                paths if paths.is_empty() => Reach::Perhaps,
                paths if paths.iter().any(|path| [".", "./", ":/", "*"].contains(&path.as_str())) => {
                    Reach::AllFiles
                }
                paths => Reach::Paths(paths),
            };
            Vec::from_iter(commit.filter(|commit| commit != onto).map(|commit| Source {
                commit: Some(commit),
                reach,
                deletes,
            }))
        }
    }
}

fn apply(scratch: &Scratch, onto: &CommitId, source: &Source, result: &mut Corrected) -> Result<()> {
    let objects = scratch.objects();
    let current = objects.tree_of(onto)?;
    let mut older = older_files(scratch, onto, source)?;
    older.retain(|file| source.deletes || file.new.is_some());
    let differing = older.len();
    let changed = objects.diff(&current, &result.tree)?;
    older.retain(|file| {
        let change =
            changed.binary_search_by(|change| change.path.cmp(&file.path)).map(|index| &changed[index]);
        change.is_ok_and(|change| source.commit.is_some() || change.new.is_none())
    });
    // If not, git may have written none of them, as after `git reset --soft`.
    let have_all_moved = older.len() == differing;
    older.sort_by_key(|file| file.new.is_some());
    let base = objects.write_tree(Some(&current), older.into_iter().map(|file| (file.path, file.new)))?;
    let merge = scratch.merge(&base, &current, &result.tree)?;
    let (mut tree, mut conflicts) = (merge.tree, merge.conflicts.unwrap_or_default());
    if matches!(source.reach, Reach::Perhaps) {
        let own =
            conflicts.drain(..).map(|path| objects.entry(&result.tree, &path).map(|entry| (path, entry)));
        tree = objects.write_tree(Some(&tree), own.collect::<Result<Vec<_>>>()?)?;
    }
    let may_be_meant = match source.reach {
        Reach::Head | Reach::AllFiles => !have_all_moved,
        Reach::Paths(_) | Reach::Perhaps => true,
    };
    result.has_conflict_markers |= !conflicts.is_empty();
    if may_be_meant {
        conflicts = objects
            .diff(&result.tree, &tree)?
            .into_iter()
            .map(|change| change.path)
            .chain(conflicts)
            .collect();
    }
    result.to_confirm.extend(conflicts);
    result.tree = tree;
    Ok(())
}

/// Finds the files that are exactly as they were before the user's edit or another task's. This needs no name of a
/// commit, and so also catches `git show main:FILE > FILE`.
fn keep_newer_versions(scratch: &Scratch, onto: &CommitId, result: &mut Corrected) -> Result<()> {
    let objects = scratch.objects();
    let mut changes = objects.diff(&objects.tree_of(onto)?, &result.tree)?;
    changes.retain(|change| change.old.is_some() && change.new.is_some());
    let (history, mut older) = (History::with_earlier_runs(&objects, onto)?, Vec::new());
    for change in changes {
        if history.oldest_first().any(|(_, before)| objects.entry(before, &change.path) == Ok(change.new)) {
            result.to_confirm.push(change.path.clone());
            older.push((change.path, change.old));
        }
    }
    result.tree = objects.write_tree(Some(&result.tree), older)?;
    Ok(())
}

/// The changes that lead from `onto` back to `source`.
fn older_files(scratch: &Scratch, onto: &CommitId, source: &Source) -> Result<Vec<Change>> {
    let objects = scratch.objects();
    let current = objects.tree_of(onto)?;
    let Some(commit) = &source.commit else { return objects.diff(&current, &objects.write_tree(None, [])?) };
    // In a partial clone, the workspace may have fetched them for itself alone.
    scratch.repository.fetch_missing_files(commit).log_error("fetch older files");
    let mut changes = objects.diff(&current, &objects.tree_of(commit)?)?;
    if let Reach::Paths(paths) = &source.reach {
        // The command may have run in any folder.
        let names = |path: &String| {
            path.split('*').next().unwrap_or_default().trim_start_matches(['.', '/']).to_owned()
        };
        changes.retain(|change| paths.iter().any(|path| change.path.contains_str(names(path))));
    }
    if !matches!(source.reach, Reach::Head) {
        // To bring in another branch's newer version of a file takes nothing back.
        let shared = scratch.repository.merge_base(onto, commit)?.unwrap_or_else(|| onto.clone());
        scratch.repository.fetch_missing_files(&shared).log_error("fetch older files");
        let newer = objects.diff(&objects.tree_of(&shared)?, &objects.tree_of(commit)?)?;
        changes.retain(|change| newer.binary_search_by(|newer| newer.path.cmp(&change.path)).is_err());
    }
    Ok(changes)
}
