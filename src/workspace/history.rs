//! Tells the user's edits from the agents' work in a run's `Line`, which is its chain of accepted commits.

use std::collections::{BTreeSet, HashMap};

use bstr::BString;

use crate::git::{Change, Commit, Entry, Objects, Scratch};
use crate::model::{CommitId, Line, ProjectPath, Result, TreeId};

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

    /// Finds where `edits` put files back as they were before a task, as `git stash` or `git reset --hard`
    /// does. Those leave new files alone, so new files count only for a task that changed nothing else.
    pub(super) fn undone_by(&self, edits: &[Change]) -> Result<Undone<'_>> {
        let is_renamed = |edit: &Change| {
            edit.new.is_none() && edits.iter().any(|other| other.old.is_none() && other.new == edit.old)
        };
        let edits: HashMap<_, _> =
            edits.iter().filter(|edit| !is_renamed(edit)).map(|edit| (&edit.path, edit)).collect();
        let mut earlier: HashMap<BString, Vec<Option<Entry>>> = HashMap::new();
        let mut undone = Undone::default();
        for (commit, before) in self.commits.iter().rev() {
            let changes = self.objects.diff(before, &commit.tree)?;
            for change in changes.iter().filter(|change| edits.contains_key(&change.path)) {
                earlier.entry(change.path.clone()).or_default().push(change.old);
            }
            if !is_task(commit) {
                continue;
            }
            let is_undone = |change: &&Change| {
                let versions = earlier.get(&change.path).zip(edits.get(&change.path));
                versions.is_some_and(|(versions, edit)| {
                    versions.contains(&edit.new) && !versions.contains(&edit.old)
                })
            };
            undone.paths.extend(changes.iter().filter(is_undone).map(|change| change.path.clone()));
            let only_added = changes.iter().all(|change| change.old.is_none());
            let mut relevant = changes.iter().filter(|change| only_added || change.old.is_some());
            if !changes.is_empty() && relevant.all(|change| is_undone(&change)) {
                undone.tasks.push(commit);
            }
        }
        Ok(undone)
    }
}

#[derive(Default)]
pub(super) struct Undone<'a> {
    /// The commits whose work is gone as a whole.
    pub tasks: Vec<&'a Commit>,
    pub paths: BTreeSet<BString>,
}

pub fn is_task(commit: &Commit) -> bool {
    commit.message.lines().any(|line| line.starts_with("Looper-Attempt: "))
}
