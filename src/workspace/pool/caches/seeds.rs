//! A seed is a copy of the caches that a check of the accepted work has left. A workspace that has no caches of its own starts from it.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Timespec, UTIME_NOW};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::copy::{Move, copy_tree, set_modified};
use super::installed::INSTALLED;
use super::{CachePaths, holds_packages, relative};
use crate::model::{Context, OperationId, ProjectPath, Result, TreeId};
use crate::process::{LogError, remove_tree};
use crate::runtime::SharedFolder;
use crate::workspace::paths::{first_non_folder, on_disk};
use crate::workspace::pool::generated::is_generated;
use crate::workspace::pool::workspace::Workspace;
use crate::workspace::snapshot::listing::Listing;

/// Enough for the accepted lock files, and those of two tasks that change them.
const MOST_SEEDS: usize = 3;
const RECORD: &str = "seed.json";
const FILES: &str = "files";

/// The seeds as one operation finds them.
pub struct Seeds {
    pub folder: SharedFolder,
    pub operation: OperationId,
    /// The slot from which all of them are taken.
    pub origin: PathBuf,
    /// The sandbox shows each workspace at the origin's path too, so even the paths in compiled files stay right.
    pub has_alias: bool,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// What the caches were built from.
    tree: TreeId,
    /// The latest time at which one of those files was written, in seconds and nanoseconds.
    written: (i64, i64),
    /// From the top of the workspace.
    caches: Vec<PathBuf>,
}

/// A seed, with those of its caches that one workspace can use.
pub struct Seed {
    path: PathBuf,
    record: Record,
    origin: PathBuf,
}

impl Seeds {
    /// A seed serves one start of the controller, since the user's tools may be others at the next.
    fn path(&self, key: &str) -> PathBuf {
        self.folder.path.join(format!("{}-{key}", self.operation.session()))
    }

    /// `None` too if the workspace at `top` has one of the seed's caches already.
    pub fn find(&self, key: &str, top: &Path, caches: &[ProjectPath]) -> Option<Seed> {
        let (path, wanted) = (self.path(key), CachePaths::new(top, caches).ok()?);
        let mut record: Record = serde_json::from_slice(&fs::read(path.join(RECORD)).ok()?).ok()?;
        record.caches.retain(|cache| {
            wanted.cover(cache, true)
                && (self.has_alias || holds_packages(&path.join(FILES).join(cache)))
                && first_non_folder(top, &top.join(cache)).is_none()
        });
        let is_needed =
            !record.caches.is_empty() && record.caches.iter().all(|cache| !top.join(cache).exists());
        is_needed.then(|| Seed { path, record, origin: self.origin.clone() })
    }

    /// Keeps those of this start that were used last.
    fn remove_old(&self) -> io::Result<()> {
        let entries = fs::read_dir(&self.folder.path)?.flatten().map(|entry| entry.path());
        let mut seeds: Vec<_> = entries.filter(|path| path.is_dir()).collect();
        seeds.sort_by_cached_key(|path| path.metadata().and_then(|found| found.modified()).ok());
        let session = self.operation.session();
        let is_current =
            |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(session));
        let kept: Vec<_> = seeds.iter().rev().filter(|path| is_current(path)).take(MOST_SEEDS).collect();
        for seed in seeds.iter().filter(|path| !kept.contains(path)) {
            // First, so that whoever is copying from it can tell.
            remove_tree(&seed.join(RECORD)).and_then(|()| remove_tree(seed))?;
        }
        Ok(())
    }
}

impl Workspace<'_> {
    /// Makes a seed of what a check has left, unless there is one for these lock files. It takes the tools' own folders
    /// too, since the first check can come before the planner has named any cache.
    pub fn save_seed(&self, caches: &[ProjectPath]) -> io::Result<()> {
        let (Some(seeds), Some(listing)) = (&self.seeds, &self.files) else { return Ok(()) };
        let path = seeds.path(&self.cache_key);
        if self.slot_path() != seeds.origin || path.join(RECORD).exists() {
            return Ok(());
        }
        let caches = cache_folders(self.path(), caches)?;
        if caches.is_empty() {
            return Ok(());
        }
        seeds.folder.mark_as_used(&seeds.operation)?;
        remove_tree(&path)?;
        let files =
            listing.files().filter_map(|(file, _)| on_disk(self.path(), file).symlink_metadata().ok());
        let written = files.map(|found| (found.mtime(), found.mtime_nsec())).max().unwrap_or_default();
        let record = Record { tree: listing.tree.clone(), written, caches };
        let copy = || {
            copy_all(&record.caches, self.path(), &path.join(FILES), None)?;
            copy_if_there(&self.slot_path().join(INSTALLED), &path.join(INSTALLED))?;
            // Last, since it says that the seed is whole.
            fs::write(path.join(RECORD), serde_json::to_vec(&record)?)
        };
        copy().inspect_err(|_| remove_tree(&path).log_error("remove part of a seed"))?;
        seeds.remove_old()
    }

    /// For a workspace that holds nothing but the files of `listing`.
    pub(in crate::workspace::pool) fn copy_seed(&self, seed: &Seed, listing: &Listing) -> Result<()> {
        let Seed { path, record, origin } = seed;
        let changes = self.work_tree.scratch.objects().diff(&record.tree, &listing.tree)?;
        let changed: HashSet<_> = changes.iter().map(|change| &change.path).collect();
        let copy = || {
            let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
            set_modified(path, now)?;
            copy_all(
                &record.caches,
                &path.join(FILES),
                self.path(),
                Some(Move { old: origin, new: self.slot_path() }),
            )?;
            copy_if_there(&path.join(INSTALLED), &self.slot_path().join(INSTALLED))?;
            path.join(RECORD).metadata()?;
            // A build tool takes a file that is older than its output for unchanged.
            let written = Timespec { tv_sec: record.written.0, tv_nsec: record.written.1 };
            listing.files().filter(|(_, entry)| entry.is_file()).try_for_each(|(file, _)| {
                set_modified(&on_disk(self.path(), file), if changed.contains(file) { now } else { written })
            })
        };
        copy().cannot_at("copy caches into", self.path())?;
        self.work_tree.refresh()
    }
}

/// The outermost folders under `top` that `caches` names, or that a tool has made.
fn cache_folders(top: &Path, caches: &[ProjectPath]) -> io::Result<Vec<PathBuf>> {
    let (named, mut found) = (CachePaths::new(top, caches)?, Vec::new());
    let is_walked = |entry: &walkdir::DirEntry| {
        entry.file_type().is_dir() && entry.file_name() != ".git" && entry.file_name() != "__pycache__"
    };
    let mut folders = WalkDir::new(top).min_depth(1).into_iter().filter_entry(is_walked);
    while let Some(folder) = folders.next().transpose()? {
        let folder = relative(top, folder.path());
        if named.cover(&folder, true)
            || (caches.is_empty() && is_generated(top, folder.as_os_str().as_encoded_bytes()))
        {
            found.push(folder);
            folders.skip_current_dir();
        }
    }
    Ok(found)
}

fn copy_all(caches: &[PathBuf], from: &Path, to: &Path, moved: Option<Move>) -> io::Result<()> {
    for cache in caches {
        let (original, copy) = (from.join(cache), to.join(cache));
        // Cargo corrects the paths in its own files, and would take a correction of Looper's for a change.
        let is_cargos = original.join(".rustc_info.json").exists();
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        copy_tree(&original, &copy, moved.filter(|_| !is_cargos))?;
    }
    Ok(())
}

fn copy_if_there(file: &Path, copy: &Path) -> io::Result<()> {
    if file.exists() { fs::copy(file, copy).map(drop) } else { remove_tree(copy) }
}
