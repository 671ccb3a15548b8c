//! Tells the user's edits from the agents' work in a run's `Line`, which is its chain of accepted commits.

use bstr::BString;

use crate::git::{Commit, Entry, Objects, Scratch};
use crate::model::{ATTEMPT_TRAILER, CommitId, Line, ProjectPath, Result, TreeId};

// The messages of the commits that hold no task's work.
pub(super) const NEW_RUN: &str = "Start a new run";
pub(super) const OUTSIDE_EDITS: &str = "Outside edits";
pub(super) const CHECKOUT_FILES: &str = "Files of a checkout";

pub struct History<'a> {
    objects: &'a Objects,
    start: TreeId,
    /// Newest first, each with its parent's tree.
    commits: Vec<(Commit, TreeId)>,
}

impl<'a> History<'a> {
    pub fn of(objects: &'a Objects, line: &Line) -> Result<Self> {
        let (mut id, mut commits) = (line.tip.clone(), Vec::new());
        while id != line.base {
            let commit = objects.commit(&id)?;
            let Some(parent) = commit.parents.first() else { break };
            id = parent.clone();
            commits.push((commit, objects.tree_of(&id)?));
        }
        Ok(Self { objects, start: objects.tree_of(&line.base)?, commits })
    }

    /// From `tip` back through the lines of the earlier runs, whose work may still lie uncommitted in the checkout.
    pub(super) fn with_earlier_runs(objects: &'a Objects, tip: &CommitId) -> Result<Self> {
        let (mut commit, mut commits) = (objects.commit(tip)?, Vec::new());
        while let Some(parent) = commit.parents.first().filter(|_| commit.is_loopers) {
            if let Some(earlier) = commit.parents.get(1).filter(|_| commit.message.starts_with(NEW_RUN)) {
                commit = objects.commit(earlier)?;
            } else {
                let parent = objects.commit(parent)?;
                commits.push((std::mem::replace(&mut commit, parent), commit.tree.clone()));
            }
        }
        Ok(Self { objects, start: commit.tree, commits })
    }

    /// Each with its parent's tree.
    pub(super) fn oldest_first(&self) -> impl Iterator<Item = &(Commit, TreeId)> {
        self.commits.iter().rev()
    }

    /// The commit that took in the user's latest version of a file, unless they have deleted it since.
    pub(super) fn last_written_by_user(&self, path: &BString) -> Result<Option<&CommitId>> {
        let (mut by_agents, mut last) = (Vec::new(), None);
        for (commit, before) in self.oldest_first() {
            let version = self.objects.entry(&commit.tree, path)?;
            if version == self.objects.entry(before, path)? {
                continue;
            }
            if is_task(commit) {
                by_agents.extend(version);
                last = version.and(last);
            } else if version.is_none_or(|version| !by_agents.contains(&version)) {
                last = version.map(|_| &commit.id);
            }
        }
        Ok(last)
    }

    /// Newest first, each with its parent's tree.
    pub(super) fn into_commits(self) -> impl Iterator<Item = (Commit, TreeId)> + use<> {
        self.commits.into_iter()
    }

    /// Whether `commit` or a later one has this version of a file.
    pub(super) fn has_had_since(
        &self,
        commit: &CommitId,
        path: &BString,
        version: Option<Entry>,
    ) -> Result<bool> {
        for (later, _) in &self.commits {
            if self.objects.entry(&later.tree, path)? == version {
                return Ok(true);
            }
            if later.id == *commit {
                break;
            }
        }
        Ok(false)
    }

    /// A file as the line found it, with only the user's edits applied since.
    pub fn without_agents_edits(&self, scratch: &Scratch, path: &ProjectPath) -> Result<Option<Vec<u8>>> {
        let mut version = self.objects.resolve_file(&self.start, path)?;
        for (commit, parent) in self.outside_edits().rev() {
            let (before, after) =
                (self.objects.resolve_file(parent, path)?, self.objects.resolve_file(&commit.tree, path)?);
            version = match (&version, &before, &after) {
                _ if before == after => version,
                (Some(own), Some(before), Some(after)) if own != before => {
                    Some(scratch.merge_lines(before, own, after)?)
                }
                _ => after,
            };
        }
        Ok(version)
    }

    /// The commit with the user's last edit of any of these files.
    pub fn users_edit_of(&self, paths: &[BString]) -> Result<Option<CommitId>> {
        let entries =
            |tree| paths.iter().map(|path| self.objects.entry(tree, path)).collect::<Result<Vec<_>>>();
        for (commit, before) in self.outside_edits() {
            if entries(&commit.tree)? != entries(before)? {
                return Ok(Some(commit.id.clone()));
            }
        }
        Ok(None)
    }

    /// Every version of a file that the user's edits brought in.
    pub fn users_files(&self) -> Result<Vec<(BString, Entry)>> {
        let diffs = self.outside_edits().map(|(commit, before)| self.objects.diff(before, &commit.tree));
        let changes = diffs.collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(changes.filter_map(|change| Some((change.path, change.new?))).collect())
    }

    fn outside_edits(&self) -> impl DoubleEndedIterator<Item = &(Commit, TreeId)> {
        self.commits.iter().filter(|(commit, _)| !is_task(commit))
    }

    /// The tasks' commits, oldest first, each with its parent's tree.
    pub fn tasks(&self) -> impl DoubleEndedIterator<Item = &(Commit, TreeId)> {
        self.commits.iter().rev().filter(|(commit, _)| is_task(commit))
    }

    /// The user's commits that the line took in after `commit`, each with the commit that did so.
    pub(super) fn heads_after(&self, commit: &CommitId) -> impl Iterator<Item = (&Commit, &CommitId)> {
        let later = self.commits.iter().map(|(later, _)| later).take_while(move |later| later.id != *commit);
        later.filter_map(|later| Some((later, later.parents.get(1)?)))
    }
}

/// The subjects of the latest commits that people wrote up to `tip`. A merge is followed into the branch that it brought.
pub fn users_subjects(objects: &Objects, tip: &CommitId) -> Vec<String> {
    const WANTED: usize = 50;
    let commits = std::iter::successors(objects.commit(tip).ok(), |commit| {
        objects.commit(if commit.is_loopers { commit.parents.first() } else { commit.parents.last() }?).ok()
    });
    // A first commit follows no convention.
    let by_people = commits.filter(|commit| !commit.is_loopers && commit.parents.len() == 1);
    by_people
        .take(WANTED)
        .map(|commit| commit.message.lines().next().unwrap_or_default().to_owned())
        .collect()
}

pub fn is_task(commit: &Commit) -> bool {
    commit.message.lines().any(|line| line.starts_with(ATTEMPT_TRAILER))
}

/// Whether it holds files as they were in the user's directory.
pub(super) fn is_of_the_checkout(commit: &Commit) -> bool {
    [OUTSIDE_EDITS, CHECKOUT_FILES].contains(&commit.message.trim_end())
}
