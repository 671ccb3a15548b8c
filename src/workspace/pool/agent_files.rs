//! Which of a workspace's files make an agent's result. Whatever is left out is named, with the reason.

use std::collections::{HashMap, HashSet};
use std::fs;

use bstr::BString;

use super::submodules::Submodule;
use crate::git::{Entry, WorkTree};
use crate::model::{ProjectPath, Result, WithheldReason};
use crate::workspace::paths::{holds, on_disk};
use crate::workspace::snapshot::included::IncludeRules;
use crate::workspace::snapshot::listing::Listing;
use crate::workspace::snapshot::take;
use crate::workspace::snapshot::take::{NewFiles, Snapshot, SnapshotRules};

pub struct AgentsFiles<'a> {
    pub work_tree: &'a WorkTree<'a>,
    pub base: &'a Listing,
    pub submodules: &'a [Submodule],
    /// What `.worktreeinclude` listed when the workspace was prepared. The user may have changed it since.
    pub copied: &'a HashSet<BString>,
}

impl AgentsFiles<'_> {
    pub fn snapshot(&self, task_file: &ProjectPath) -> Result<Snapshot> {
        let (scratch, top) = (self.work_tree.scratch, &self.work_tree.directory);
        let mut snapshot = take::take(self.work_tree, &self.base.tree, task_file, self)?;
        snapshot.withhold_escaping_links(&scratch.objects(), &self.base.tree)?;
        for submodule in self.submodules {
            let edits = submodule.differences(top, scratch)?.into_iter();
            snapshot.withhold(edits.map(|(_, path)| (path, WithheldReason::Submodule)));
        }
        // Git names a nested repository only where it knows no file in the folder.
        let folders = self.base.folders().into_iter();
        let nested = folders.filter(|folder| {
            let folder = on_disk(top, folder);
            !folder.is_symlink() && folder.join(".git").exists()
        });
        snapshot.withhold(
            nested.map(|folder| ([folder, b"/.git"].concat().into(), WithheldReason::NestedRepository)),
        );
        Ok(snapshot)
    }
}

impl SnapshotRules for AgentsFiles<'_> {
    fn not_read_from_disk(&self) -> Result<Vec<(BString, Entry)>> {
        Ok(self.base.submodules().map(|(path, entry)| (path.clone(), *entry)).collect())
    }

    fn may_have_new_files(&self) -> bool {
        !self.base.accounts_for(&self.work_tree.directory)
    }

    fn choose(&self, new: &mut NewFiles) -> Result<()> {
        let repository = &self.work_tree.scratch.repository;
        let mut rules = IncludeRules::of(repository);
        let mut by_name = HashMap::<_, Vec<_>>::new();
        self.copied.iter().for_each(|path| {
            by_name.entry(file_name(path)).or_default().push(on_disk(&repository.root, path))
        });
        // Renaming a folder takes its ignored files along.
        let was_moved = |path: &BString| {
            let mut originals =
                by_name.get(file_name(path)).into_iter().flatten().filter_map(|file| fs::read(file).ok());
            originals.any(|content| {
                !content.is_empty() && holds(&on_disk(&self.work_tree.directory, path), &content)
            })
        };
        let included =
            new.take_out(|path| self.copied.contains(path) || rules.lists(path) || was_moved(path));
        let is_as_copied = |path: &BString| {
            let [copy, original] =
                [&self.work_tree.directory, &repository.root].map(|top| fs::read(on_disk(top, path)).ok());
            self.copied.contains(path) && copy == original
        };
        let written = included.into_iter().filter(|path| !is_as_copied(path));
        new.withheld.extend(written.map(|path| (path, WithheldReason::Included)));
        Ok(())
    }
}

fn file_name(path: &BString) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or_default()
}
