//! The accepted commits that a checkout lacks, because the run went on in another clone.

use std::collections::HashSet;

use bstr::BString;

use crate::git::{Commit, Objects, Scratch};
use crate::model::{Checkout, CommitId, Line, Result, TreeId};
use crate::workspace::history::{History, is_task};

pub struct MissedCommits<'a> {
    scratch: &'a Scratch,
    objects: &'a Objects,
    line: Line,
    /// The line's commits that the checkout never had, each with its parent's tree.
    missed: Vec<(Commit, TreeId)>,
}

impl<'a> MissedCommits<'a> {
    pub fn of(scratch: &'a Scratch, objects: &'a Objects, line: &Line, published: &CommitId) -> Result<Self> {
        let mut missed = Vec::new();
        if *published != line.tip {
            let shared = scratch.repository.merge_base(published, &line.tip)?;
            for (commit, before) in History::of(objects, line)?.into_commits() {
                if Some(&commit.id) == shared.as_ref() {
                    break;
                }
                // The shared commit may be a `HEAD` that the line took in on the side.
                let is_last = shared.as_ref().is_some_and(|shared| commit.parents.contains(shared));
                missed.push((commit, before));
                if is_last {
                    break;
                }
            }
        }
        Ok(Self { scratch, objects, line: line.clone(), missed })
    }

    /// The tree from which `files` differ by just those edits of the user's that the line lacks.
    pub fn merge_base(&self, checkout: &Checkout, files: &TreeId) -> Result<TreeId> {
        let mut base = self.objects.tree_of(&checkout.published)?;
        if checkout.diverged {
            base = self.without_dropped_edits(&checkout.published, base)?;
        }
        if self.missed.is_empty() {
            return Ok(base);
        }
        // A version that the line has had came by a commit or a pull of Looper's work, and is no edit.
        let mut arrived = Vec::new();
        for edit in self.objects.diff(&base, files)? {
            for (commit, _) in &self.missed {
                if self.objects.entry(&commit.tree, &edit.path)? == edit.new {
                    arrived.push((edit.path, edit.new));
                    break;
                }
            }
        }
        self.objects.write_tree(Some(&base), arrived)
    }

    fn without_dropped_edits(&self, published: &CommitId, mut tree: TreeId) -> Result<TreeId> {
        let history =
            |tip: &CommitId| History::of(self.objects, &Line { tip: tip.clone(), ..self.line.clone() });
        let kept: HashSet<_> = history(&self.line.tip)?.into_commits().map(|(commit, _)| commit.id).collect();
        let dropped = history(published)?.into_commits().take_while(|(commit, _)| !kept.contains(&commit.id));
        for (commit, before) in dropped.filter(|(commit, _)| !is_task(commit)) {
            let merge = self.scratch.merge(&commit.tree, &tree, &before)?;
            // Where a dropped task built on the edit, the whole file counts as the user's.
            let whole = merge.conflicts.into_iter().flatten();
            let whole = whole.map(|path| self.objects.entry(&before, &path).map(|entry| (path, entry)));
            tree = self.objects.write_tree(Some(&merge.tree), whole.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(tree)
    }

    /// The missed tasks that changed any of these files.
    pub fn tasks_touching(&self, paths: &[BString]) -> Result<Vec<CommitId>> {
        let mut found = Vec::new();
        for (commit, before) in self.missed.iter().filter(|(commit, _)| is_task(commit)) {
            if self.objects.diff(before, &commit.tree)?.iter().any(|change| paths.contains(&change.path)) {
                found.push(commit.id.clone());
            }
        }
        Ok(found)
    }
}
