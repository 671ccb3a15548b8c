//! Which of the user's files a snapshot may take. What they track is taken even if it is ignored or looks
//! like a secret. Any other file is left out if there is a doubt about it.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::{BStr, BString, ByteSlice};

use crate::git::{Entry, Repository, WorkTree};
use crate::model::secrets::may_be_a_secret;
use crate::model::{Context, Line, ProjectPath, Result, WithheldReason};
use crate::workspace::history::History;
use crate::workspace::paths::{has_file, on_disk};
use crate::workspace::snapshot::included::IncludeRules;
use crate::workspace::snapshot::new_files::{NewFiles, SecretTest, is_unreadable, reason_to_withhold};
use crate::workspace::snapshot::size_limit::{LARGEST_SMALL_FILE, Room};
use crate::workspace::snapshot::take::SnapshotRules;

pub struct UsersFiles<'a> {
    pub work_tree: &'a WorkTree<'a>,
    /// Ends in the commit that the snapshot is based on.
    pub line: &'a Line,
}

impl SnapshotRules for UsersFiles<'_> {
    const IS_USERS: bool = true;
    const IS_SECRET: SecretTest = may_be_a_secret;

    fn untracked(&self) -> Result<Vec<BString>> {
        self.work_tree.untracked()
    }

    fn not_read_from_disk(&self) -> Result<Vec<(BString, Entry)>> {
        let indexed = self.repository().indexed_only()?;
        let absent =
            indexed.outside_sparse_checkout.into_iter().filter(|(path, _)| !has_file(self.root(), path));
        Ok(absent.chain(indexed.submodules).collect())
    }

    /// After `git rm --cached .env`, the file is still in Looper's line. Its new content must not follow.
    fn no_longer_tracked(&self, mut changed: Vec<BString>) -> Result<Vec<BString>> {
        if !changed.is_empty() {
            let ignored: HashSet<_> = self.work_tree.tracked_ignored()?.into_iter().collect();
            let (tracked, mut included) = (self.tracked()?, IncludeRules::of(self.repository()));
            let size =
                |path: &BString| on_disk(self.root(), path).symlink_metadata().map_or(0, |file| file.len());
            let has_large =
                changed.iter().any(|path| !tracked.contains(path) && size(path) > LARGEST_SMALL_FILE);
            let room = if has_large { self.room(&tracked)? } else { Room::FULL };
            let is_too_large = |path: &BString| size(path) > room.large.max(LARGEST_SMALL_FILE);
            changed.retain(|path| {
                !tracked.contains(path)
                    && (ignored.contains(path)
                        || included.lists(path)
                        || reason_to_withhold(self.root(), path.as_ref(), may_be_a_secret).is_some()
                        || is_too_large(path))
            });
        }
        Ok(changed)
    }

    fn choose(&self, new: &mut NewFiles) -> Result<()> {
        self.leave_out_own_output(new);
        self.leave_out_included(new)?;
        let exposed = self.exposed_by_agents(&new.safe)?;
        new.withheld.extend(
            new.safe
                .extract_if(.., |path| exposed.contains(path))
                .map(|path| (path, WithheldReason::Unignored)),
        );
        if !new.safe.is_empty() || !new.withheld.is_empty() {
            let tracked = self.tracked()?;
            let added: Vec<_> = new.safe.extract_if(.., |path| tracked.contains(path)).collect();
            let base = self.work_tree.scratch.objects().tree_of(&self.line.tip)?;
            self.room(&tracked)?.withhold_excess(self.work_tree, &base, new)?;
            new.safe.extend(added);
            // A submodule is listed with a closing slash here, and without one in the index.
            let entry = |path: &BString| BString::from(path.trim_end_with(|c| c == '/'));
            let trusted = new.withheld.extract_if(.., |(path, reason)| {
                *reason != WithheldReason::Unreadable && tracked.contains(&entry(path))
            });
            new.safe.extend(trusted.map(|(path, _)| entry(&path)));
        }
        let is_file =
            |path: &BString| has_file(self.root(), path) && !is_unreadable(&on_disk(self.root(), path));
        new.safe.extend(self.repository().tracked_ignored_files()?.into_iter().filter(is_file));
        Ok(())
    }
}

impl UsersFiles<'_> {
    fn root(&self) -> &Path {
        &self.work_tree.directory
    }

    fn repository(&self) -> &Repository {
        &self.work_tree.scratch.repository
    }

    fn tracked(&self) -> Result<HashSet<BString>> {
        Ok(self.repository().tracked_files()?.into_iter().collect())
    }

    /// What the run's earlier looks have left for untracked files. Every version of a large file counts, since git keeps
    /// them all.
    fn room(&self, tracked: &HashSet<BString>) -> Result<Room> {
        let objects = self.work_tree.scratch.objects();
        let (mut room, mut seen) = (Room::FULL, HashSet::new());
        for (path, entry) in History::of(&objects, self.line)?.users_files()? {
            let size = (!tracked.contains(&path)).then(|| objects.blob_size(entry)).flatten();
            size.filter(|size| seen.insert(path) || *size > LARGEST_SMALL_FILE)
                .into_iter()
                .for_each(|size| room.count(size));
        }
        Ok(room)
    }

    fn leave_out_included(&self, new: &mut NewFiles) -> Result<()> {
        let mut included = IncludeRules::of(self.repository());
        let listed = new.take_out(|path| included.lists(path));
        if !listed.is_empty() {
            let tracked = self.tracked()?;
            new.safe.extend(listed.into_iter().filter(|path| tracked.contains(path)));
        }
        Ok(())
    }

    /// Files that the user's own `.gitignore` hid, and that show only because an agent changed it.
    fn exposed_by_agents(&self, paths: &[BString]) -> Result<HashSet<BString>> {
        const ACTION: &str = "apply your own ignore rules";
        let rule_files: BTreeSet<_> = paths.iter().flat_map(|path| rule_files_for(path.as_ref())).collect();
        if rule_files.is_empty() {
            return Ok(HashSet::new());
        }
        let objects = self.work_tree.scratch.objects();
        let (history, tip) = (History::of(&objects, self.line)?, objects.tree_of(&self.line.tip)?);
        let (rules, mut differs) = (self.work_tree.scratch.temporary_folder()?, false);
        for path in rule_files {
            let users = history.without_agents_edits(self.work_tree.scratch, &path)?;
            differs |= users != objects.resolve_file(&tip, &path)?;
            let Some(users) = users else { continue };
            let file = rules.path().join(path.as_ref());
            fs::create_dir_all(file.parent().unwrap_or(rules.path()))
                .and_then(|()| fs::write(&file, users))
                .cannot(ACTION)?;
        }
        let ignored = differs.then(|| self.repository().ignored_under(rules.path(), paths)).transpose()?;
        Ok(ignored.into_iter().flatten().collect())
    }

    /// With `looper > run.log` or `nohup`, Looper's own progress would otherwise be an edit at every look.
    fn leave_out_own_output(&self, new: &mut NewFiles) {
        let identity = |stream: BorrowedFd| {
            let found = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
            found.is_file().then(|| (found.dev(), found.ino()))
        };
        let own = [identity(std::io::stdout().as_fd()), identity(std::io::stderr().as_fd())];
        let is_own = |path: &BString| {
            on_disk(self.root(), path)
                .symlink_metadata()
                .is_ok_and(|found| own.contains(&Some((found.dev(), found.ino()))))
        };
        new.safe.retain(|path| !is_own(path));
    }
}

/// The `.gitignore` of each folder above a file.
fn rule_files_for(path: &BStr) -> impl Iterator<Item = ProjectPath> {
    let folder_ends = std::iter::once(0).chain(path.find_iter("/").map(|slash| slash + 1));
    folder_ends.filter_map(|end| ProjectPath::parse(&format!("{}.gitignore", path[..end].to_str().ok()?)))
}
