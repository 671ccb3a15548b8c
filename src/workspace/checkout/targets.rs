//! What is on disk at the paths that a publication is about to touch.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::user_checkout::UserCheckout;
use crate::git::{Change, EntryKind};
use crate::model::{Attention, AttentionKind, Problem, ProjectPath, Result, TreeId, text};
use crate::process::FileStamp;
use crate::workspace::paths::{first_non_folder, on_disk};
use crate::workspace::snapshot::new_files::is_unreadable;
use crate::workspace::task_file_move;

pub struct PublishTargets {
    root: PathBuf,
    pub targets: Vec<Target>,
    /// Set if the publication moves the task file.
    pub new_task_file: Option<BString>,
    /// The files that the publication deletes. Known by inode, as a file system may ignore case.
    deleted_inodes: HashSet<u64>,
    outside_sparse_checkout: HashSet<BString>,
}

pub struct Target {
    pub change: Change,
    pub file: PathBuf,
    /// Absent unless a file or a link is there, below real folders only.
    pub stamp: Option<FileStamp>,
}

impl PublishTargets {
    pub fn new(checkout: &UserCheckout, from: &TreeId, to: &TreeId) -> Result<Self> {
        let root = checkout.root().to_owned();
        let mut targets = Vec::new();
        let changes = checkout.work_tree.scratch.objects().diff(from, to)?;
        let new_task_file = task_file_move::new_place(&changes, checkout.task_file);
        for mut change in changes {
            if ProjectPath::try_from(change.path.to_str_lossy().into_owned()).is_err() {
                return Err(Problem::new(
                    format!(
                        "the work to deliver has the path {:?}, which leaves the project or enters .git",
                        change.path
                    ),
                    "Nothing was written. Start again from your files with `looper --new-run`.",
                ));
            }
            // A submodule is another repository's to check out.
            for side in [&mut change.old, &mut change.new] {
                side.take_if(|entry| entry.kind == EntryKind::Commit);
            }
            if change.old != change.new {
                let file = on_disk(&root, &change.path);
                let stamp = stamp_of(&file).filter(|_| first_non_folder(&root, &file).is_none());
                targets.push(Target { change, file, stamp });
            }
        }
        let deleted = targets.iter().filter(|target| target.change.new.is_none());
        let deleted_inodes = deleted.filter_map(|target| Some(target.stamp?.inode)).collect();
        let outside = checkout.repository().indexed_only()?.outside_sparse_checkout;
        let outside_sparse_checkout = outside.into_iter().map(|(path, _)| path).collect();
        Ok(Self { root, targets, new_task_file, deleted_inodes, outside_sparse_checkout })
    }

    /// Why these targets cannot be published yet.
    pub fn obstruction<'a>(&self, targets: impl Iterator<Item = &'a Target>) -> Option<Attention> {
        let targets: Vec<_> = targets.collect();
        self.forbidden_paths(&targets)
            .or_else(|| self.overwritten_files(&targets))
            .or_else(|| self.unseen_deletions(&targets))
    }

    /// A folder that may not be changed, or a file that cannot be compared with what it is to replace.
    fn forbidden_paths(&self, targets: &[&Target]) -> Option<Attention> {
        let forbidden = |target: &&Target| {
            let folder = target.file.ancestors().skip(1).find(|folder| folder.is_dir())?;
            // Only a file that is marked as immutable gives this error.
            let is_immutable = access(&target.file, Access::WRITE_OK) == Err(Errno::PERM);
            match access(folder, Access::WRITE_OK | Access::EXEC_OK) {
                Err(_) => Some(folder.to_owned()),
                Ok(()) => (is_immutable || is_unreadable(&target.file)).then(|| target.file.clone()),
            }
        };
        let paths: BTreeSet<_> = targets.iter().filter_map(forbidden).collect();
        let names = paths.iter().map(|path| {
            path.strip_prefix(&self.root).ok().filter(|name| *name != "").unwrap_or(path).display()
        });
        (!paths.is_empty()).then(|| {
            Attention::new(
                AttentionKind::PathInTheWay,
                format!("checked work has to change {}, and Looper has no permission to", text::list(names)),
                "Make that readable and writable.",
            )
        })
    }

    /// Only the user's index could show that such a file is deleted, so their next commit would keep it.
    fn unseen_deletions(&self, targets: &[&Target]) -> Option<Attention> {
        let deleted =
            targets.iter().filter(|target| target.change.new.is_none()).map(|target| &target.change.path);
        let unseen: Vec<_> = deleted.filter(|path| self.outside_sparse_checkout.contains(*path)).collect();
        let first = unseen.first()?.to_str_lossy();
        let folder = first.rsplit_once('/').map_or(first.as_ref(), |(folder, _)| folder);
        Some(Attention::new(
            AttentionKind::PathInTheWay,
            format!("checked work deletes files outside your sparse checkout: {}", text::list(&unseen)),
            format!(
                "Bring them in, as with `git sparse-checkout add {}` at the top.",
                shell_words::quote(folder)
            ),
        ))
    }

    /// Finds what git does not see, such as an ignored file, where a new file has to go.
    fn overwritten_files(&self, targets: &[&Target]) -> Option<Attention> {
        let added = targets.iter().filter(|target| target.change.old.is_none());
        let mut paths: Vec<_> = added.filter_map(|target| self.in_the_way(&target.file)).collect();
        paths.dedup();
        let names = paths.iter().map(|path| path.strip_prefix(&self.root).unwrap_or(path).display());
        (!paths.is_empty()).then(|| {
            Attention::new(
                AttentionKind::PathInTheWay,
                format!(
                    "checked work would overwrite files of yours that git does not track: {}",
                    text::list(names)
                ),
                "Move them away or delete them.",
            )
        })
    }

    fn in_the_way(&self, file: &Path) -> Option<PathBuf> {
        let start = first_non_folder(&self.root, file).unwrap_or(file);
        let stays = |found: &Metadata| !found.is_dir() && !self.deleted_inodes.contains(&found.ino());
        let mut pending = vec![start.to_owned()];
        while let Some(path) = pending.pop() {
            match path.symlink_metadata() {
                Ok(found) if stays(&found) => return Some(path),
                Ok(found) if found.is_dir() => {
                    pending.extend(
                        fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
                    );
                }
                _ => {}
            }
        }
        None
    }
}

/// Absent for a folder. Publication compares a file after renaming it, which changes its ctime.
pub fn stamp_of(path: &Path) -> Option<FileStamp> {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
    Some(FileStamp::from(&found).without_ctime())
}
