//! Which of a workspace's files make an agent's result. Whatever is left out is named, with the reason.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;

use bstr::{BString, ByteSlice};

use super::generated::is_generated;
use super::submodules::Submodule;
use crate::git::{Entry, WorkTree};
use crate::model::secrets::holds_a_secret;
use crate::model::{ProjectPath, Result, WithheldReason};
use crate::workspace::paths::{has_file, holds, on_disk};
use crate::workspace::snapshot::included::IncludeRules;
use crate::workspace::snapshot::listing::Listing;
use crate::workspace::snapshot::new_files::{NewFiles, SecretTest};
use crate::workspace::snapshot::size_limit::Room;
use crate::workspace::snapshot::take;
use crate::workspace::snapshot::take::{Snapshot, SnapshotRules};

/// Two files that are shorter may well be the same by chance.
const SMALLEST_SECRET: u64 = 8;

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

    /// As after `cp .env .env.example`.
    fn withhold_copies_of_included(&self, new: &mut NewFiles) {
        let (root, top) = (&self.work_tree.scratch.repository.root, &self.work_tree.directory);
        let size = |file: &std::path::Path| Some(file.metadata().ok().filter(|found| found.is_file())?.len());
        let mut by_size = HashMap::<_, Vec<_>>::new();
        for original in self.copied.iter().map(|path| on_disk(root, path)) {
            by_size
                .entry(size(&original).filter(|size| *size >= SMALLEST_SECRET))
                .or_default()
                .push(original);
        }
        by_size.remove(&None);
        let copies = new.take_out(|path| {
            let mut originals = by_size.get(&size(&on_disk(top, path))).into_iter().flatten();
            originals
                .any(|original| fs::read(original).is_ok_and(|content| holds(&on_disk(top, path), &content)))
        });
        new.withheld.extend(copies.into_iter().map(|path| (path, WithheldReason::Secret)));
    }

    /// Each such folder is named once. One that the project has committed already is the project's own choice.
    fn withhold_generated(&self, new: &mut NewFiles) {
        let (known, mut verdicts) = (self.base.folders(), BTreeMap::<BString, bool>::new());
        new.take_out(|path| {
            let mut folders =
                path.find_iter("/").map(|slash| &path[..slash]).filter(|folder| !known.contains(folder));
            folders.any(|folder| {
                *verdicts
                    .entry(folder.into())
                    .or_insert_with(|| is_generated(&self.work_tree.directory, folder))
            })
        });
        let generated = verdicts.into_iter().filter(|(_, is_generated)| *is_generated);
        new.withheld.extend(
            generated.map(|(folder, _)| ([&folder, &b"/"[..]].concat().into(), WithheldReason::Generated)),
        );
    }
}

impl SnapshotRules for AgentsFiles<'_> {
    fn not_read_from_disk(&self) -> Result<Vec<(BString, Entry)>> {
        Ok(self.base.submodules().map(|(path, entry)| (path.clone(), *entry)).collect())
    }

    const IS_USERS: bool = false;
    const IS_SECRET: SecretTest = holds_a_secret;

    fn untracked(&self) -> Result<Vec<BString>> {
        let top = &self.work_tree.directory;
        if self.base.accounts_for(top) {
            return Ok(Vec::new());
        }
        let mut forced = self.work_tree.force_added();
        forced.retain(|path| {
            ProjectPath::parse(&path.to_str_lossy()).is_some()
                && !self.base.contains(path)
                && has_file(top, path)
        });
        Ok([self.work_tree.untracked()?, forced].concat())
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
        self.withhold_copies_of_included(new);
        self.withhold_generated(new);
        Room::FULL.withhold_excess(self.work_tree, &self.base.tree, new)
    }
}

fn file_name(path: &BString) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or_default()
}
