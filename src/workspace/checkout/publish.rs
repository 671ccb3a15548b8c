//! Writes a checked tree into the user's directory, file by file, each by compare and rename. After a crash
//! every path is old, new or the user's. `git read-tree -m -u` checks first and writes later, and so can
//! lose an edit made in between.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use jiff::Timestamp;

use super::targets::{PublishTargets, Target, stamp_of};
use super::user_checkout::UserCheckout;
use crate::git::{EntryKind, WorkTree};
use crate::model::{Attention, CommitId, Context, PublishMode, PublishRequest, Result, TaskId, TreeId};
use crate::process::{LogError, crash_point, remove_leftover_file};
use crate::runtime::{Expected, TEMPORARY_PREFIX, replace_if};
use crate::workspace::history::CHECKOUT_FILES;
use crate::workspace::paths::{first_non_folder, on_disk};

pub enum Published {
    Whole,
    /// The user changed some files halfway through. This new commit has the old version of those.
    Except(CommitId),
    Outdated,
    Held(Attention),
    /// Nothing was written, because this task's files cannot be.
    Obstructed(TaskId, Attention),
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Old,
    New,
    Theirs,
}

impl UserCheckout<'_> {
    /// `staging` is an empty folder of Looper's own.
    pub fn publish(&self, request: &PublishRequest, staging: &Path) -> Result<Published> {
        // The next look makes sure that it is the same branch.
        let is_renamed = self.renamed_branch(request.branch.as_deref(), None)?.is_some();
        if is_renamed && request.mode != PublishMode::Resume {
            return Ok(Published::Outdated);
        }
        let branch = if is_renamed { self.repository().branch()? } else { request.branch.clone() };
        if let Some(attention) = self.ambiguity(branch.as_deref())? {
            return Ok(Published::Held(attention));
        }
        let objects = self.work_tree.scratch.objects();
        let (from, to) = (objects.tree_of(&request.from.tip)?, objects.tree_of(&request.to)?);
        // Stamps come before the snapshot: a file whose stamp still matches later is the one that was read.
        let planned = PublishTargets::new(self, &from, &to)?;
        let edits = objects.diff(&from, &self.snapshot(&request.from)?.tree)?;
        if request.mode == PublishMode::Exact
            && edits.iter().any(|edit| !request.volatile.contains(&edit.path.to_string()))
        {
            return Ok(Published::Outdated);
        }
        let staged = self.stage(&to, &planned, staging)?;
        let edits: HashMap<_, _> = edits.into_iter().map(|edit| (edit.path, edit.new)).collect();
        let has_task_file = self.root().join(self.task_file.as_ref()).exists();
        let version = |target: &Target| match edits.get(&target.change.path) {
            Some(now) if *now == target.change.new => Version::New,
            // It has the statuses that no commit has.
            Some(_) if planned.new_task_file.as_ref() == Some(&target.change.path) && !has_task_file => {
                Version::New
            }
            Some(_) => Version::Theirs,
            None if is_written_unseen(target, &staged) => Version::New,
            None => Version::Old,
        };
        let versions: Vec<_> = planned.targets.iter().map(version).collect();
        let with = |wanted| {
            planned.targets.iter().zip(&versions).filter(move |(_, v)| **v == wanted).map(|(t, _)| t)
        };

        if request.mode == PublishMode::Resume {
            for target in
                planned.targets.iter().filter(|target| first_non_folder(self.root(), &target.file).is_none())
            {
                remove_leftover_file(&temporary_for(&target.file));
            }
        }
        let outdated = match request.mode {
            PublishMode::Resume => !versions.contains(&Version::New),
            PublishMode::Exact | PublishMode::Around => versions.contains(&Version::Theirs),
        };
        if outdated {
            return Ok(Published::Outdated);
        }
        if let Some(attention) = planned.obstruction(with(Version::Old)) {
            for change in request.changes.iter().filter(|_| request.mode != PublishMode::Resume) {
                let own = objects.diff(&objects.tree_of(&change.from)?, &objects.tree_of(&change.to)?)?;
                let is_own = |target: &&Target| own.iter().any(|own| own.path == target.change.path);
                if let Some(attention) = planned.obstruction(with(Version::Old).filter(is_own)) {
                    return Ok(Published::Obstructed(change.task.clone(), attention));
                }
            }
            return Ok(Published::Held(attention));
        }

        let mut targets: Vec<_> = with(Version::Old).collect();
        if let Some(new_place) = &planned.new_task_file {
            self.move_task_file(new_place)?;
            targets.retain(|target| {
                target.change.path != *new_place && target.change.path != self.task_file.as_ref()
            });
        }
        let mut kept = self.write_all(targets, &staged)?;
        kept.extend(with(Version::Theirs));
        if kept.is_empty() {
            return Ok(Published::Whole);
        }
        let tree = objects.write_tree(
            Some(&to),
            kept.iter().map(|target| (target.change.path.clone(), target.change.old)),
        )?;
        Ok(Published::Except(objects.write_commit(
            &tree,
            &[&request.to],
            CHECKOUT_FILES,
            Timestamp::now(),
        )?))
    }

    /// The file on disk is moved, since it has the user's latest edits and the statuses.
    fn move_task_file(&self, new_place: &[u8]) -> Result<()> {
        let (old, new) = (self.root().join(self.task_file.as_ref()), on_disk(self.root(), new_place));
        if !old.exists() || new.exists() {
            return Ok(());
        }
        fs::create_dir_all(new.parent().unwrap_or(&new))
            .and_then(|()| fs::rename(&old, &new))
            .cannot_at("move", &old)
    }

    /// Has git write the new files, so that its filters and line endings apply.
    fn stage(&self, to: &TreeId, planned: &PublishTargets, staging: &Path) -> Result<PathBuf> {
        let files = staging.join("files");
        fs::create_dir_all(&files).cannot_at("create", &files)?;
        let work_tree = WorkTree::new(self.work_tree.scratch, &files, staging.join("index"));
        let changes = planned.targets.iter().map(|target| &target.change);
        let paths: Vec<_> =
            changes.filter(|change| change.new.is_some()).map(|change| change.path.clone()).collect();
        if !paths.is_empty() {
            // An index of only these files and the attributes for them is much quicker to make than the whole one.
            let folders = paths.iter().flat_map(|path| folders_above(path));
            let attributes = folders.map(|folder| BString::from([folder, b".gitattributes"].concat()));
            let (objects, mut entries) = (work_tree.scratch.objects(), Vec::new());
            for path in BTreeSet::from_iter(attributes.chain(paths.iter().cloned())) {
                entries.extend(
                    objects
                        .entry(to, &path)?
                        .filter(|entry| entry.kind != EntryKind::Tree)
                        .map(|entry| (path, entry)),
                );
            }
            work_tree.set_entries(&entries)?;
            work_tree.write_files(&paths)?;
        }
        Ok(files)
    }

    /// Returns the targets that the user changed in the meantime.
    fn write_all<'t>(&self, mut targets: Vec<&'t Target>, staged: &Path) -> Result<Vec<&'t Target>> {
        // Deletions go first: a file may be giving way to a folder.
        targets.sort_by_key(|target| target.change.new.is_some());
        let (mut kept, mut folders) = (Vec::new(), BTreeSet::new());
        for target in targets {
            let done = match target.change.new {
                None => delete(self.root(), target),
                Some(_) => write(self.root(), target, &on_disk(staged, &target.change.path)),
            };
            if !done.cannot_at("publish", &target.file)? {
                kept.push(target);
            }
            crash_point("file published");
            folders
                .extend(target.file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root())));
        }
        // The journal is about to say "done", so the files must outlast a power cut too.
        for folder in folders.into_iter().filter(|folder| folder.is_dir()) {
            File::open(folder).and_then(|folder| folder.sync_all()).cannot_at("sync", folder)?;
        }
        Ok(kept)
    }
}

/// A new file that is already in place, but that the snapshot passed over as ignored.
fn is_written_unseen(target: &Target, staged: &Path) -> bool {
    let content = |path: &Path| match fs::read_link(path) {
        Ok(link) => Some((true, link.into_os_string().into_encoded_bytes())),
        Err(_) => path.is_file().then(|| fs::read(path).ok().map(|bytes| (false, bytes)))?,
    };
    target.change.old.is_none()
        && target.stamp.is_some()
        && content(&target.file)
            .is_some_and(|found| Some(found) == content(&on_disk(staged, &target.change.path)))
}

fn temporary_for(file: &Path) -> PathBuf {
    file.with_file_name(format!("{TEMPORARY_PREFIX}publish"))
}

fn delete(root: &Path, target: &Target) -> io::Result<bool> {
    if target.stamp.is_none() || stamp_of(&target.file) != target.stamp {
        return Ok(target.stamp.is_none());
    }
    fs::remove_file(&target.file)?;
    let emptied = target.file.ancestors().skip(1).take_while(|folder| *folder != root);
    let _ = emptied.into_iter().try_for_each(fs::remove_dir);
    Ok(true)
}

fn write(root: &Path, target: &Target, staged: &Path) -> io::Result<bool> {
    if first_non_folder(root, &target.file).is_some() {
        return Ok(false);
    }
    fs::create_dir_all(target.file.parent().unwrap_or(root))?;
    remove_empty_folders(&target.file);
    let old = target.stamp.filter(|_| target.change.old.is_some());
    let temporary = temporary_for(&target.file);
    remove_leftover_file(&temporary);
    if staged.is_symlink() {
        symlink(fs::read_link(staged)?, &temporary)?;
    } else {
        let mut copy = File::create_new(&temporary)?;
        copy.set_permissions(permissions(target, staged)?)?;
        io::copy(&mut File::open(staged)?, &mut copy)?;
        copy.sync_all()?;
    }
    crash_point("file about to be replaced");
    let is_unchanged = |path: &Path| stamp_of(path) == old;
    replace_if(
        &temporary,
        &target.file,
        &if old.is_some() { Expected::File(&is_unchanged) } else { Expected::Absent },
    )
}

/// Git knows only the executable bit, so a file that the user made private stays private.
fn permissions(target: &Target, staged: &Path) -> io::Result<Permissions> {
    let Some(stamp) = target.stamp.filter(|_| target.change.old.is_some_and(|old| old.is_file())) else {
        return Ok(staged.metadata()?.permissions());
    };
    let plain = stamp.mode & 0o666;
    let executable = target.change.new.is_some_and(|new| new.kind == EntryKind::BlobExecutable);
    Ok(Permissions::from_mode(if executable { plain | (plain & 0o444) >> 2 } else { plain }))
}

fn remove_empty_folders(path: &Path) {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|entry| remove_empty_folders(&entry.path()));
        fs::remove_dir(path).log_error("remove an empty folder");
    }
}

/// Each ends in a slash, but for the top one, which is empty.
fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::once(0).chain(path.find_iter("/").map(|slash| slash + 1)).map(|end| &path[..end])
}
