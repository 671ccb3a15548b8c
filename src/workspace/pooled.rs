//! A private workspace, reset between uses.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::BString;

use super::snapshot::{self, Snapshot};
use crate::git::{Scratch, WorkTree};
use crate::model::{Cache, CommitId, Context, ProjectPath, Result, Toolchain, TreeId, text};
use crate::process::remove_tree;
use crate::runtime::Slot;

/// A change to one of these makes cached dependencies doubtful.
const LOCK_FILES: &[&str] =
    &["*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*go.sum", "*requirements*.txt"];

pub struct Workspace<'a> {
    slot: Slot,
    work_tree: WorkTree<'a>,
    pub cache: Cache,
}

#[derive(Clone, Copy)]
pub enum Caching<'a> {
    /// Keep the ignored paths that `cache` names, if they were built the same way.
    Reuse(&'a Toolchain),
    /// Start without them; what this use builds may serve the next.
    Rebuild(&'a Toolchain),
    Never,
}

impl<'a> Workspace<'a> {
    /// Leaves `files` on disk and a new `.git` at `head`, so that their difference shows as uncommitted.
    pub fn prepare(
        scratch: &'a Scratch,
        slot: Slot,
        head: &CommitId,
        files: &TreeId,
        caching: Caching,
    ) -> Result<Self> {
        let mut workspace = Self::as_it_is(scratch, slot);
        if workspace.reset(files, caching).is_err() {
            // The last user left something that git cannot clear, such as a read-only folder.
            for leftover in ["files", "index", "cache-key"].map(|name| workspace.slot.path.join(name)) {
                remove_tree(&leftover).cannot_at("clear", &leftover)?;
            }
            workspace.reset(files, caching)?;
        }
        let head_tree = scratch.objects()?.tree_of(head)?;
        if head_tree != *files {
            workspace.work_tree.load(&head_tree)?;
        }
        workspace.work_tree.create_light_repository(head)?;
        Ok(workspace)
    }

    /// With whatever its last user left.
    pub fn as_it_is(scratch: &'a Scratch, slot: Slot) -> Self {
        // Tools derive package and container names from the folder's name.
        let name = scratch.repository.root.file_name().unwrap_or("project".as_ref());
        let mut work_tree =
            WorkTree::new(scratch, &slot.path.join("files").join(name), slot.path.join("index"));
        work_tree.lock = slot.lock.try_clone().ok();
        Self { slot, work_tree, cache: Cache::Cold }
    }

    pub fn slot_name(&self) -> &OsStr {
        self.slot.path.file_name().unwrap_or_default()
    }

    fn reset(&mut self, files: &TreeId, caching: Caching) -> Result<()> {
        let directory = self.path().to_owned();
        // Never follow a link that was left in the workspace's place.
        let doomed = if directory.is_symlink() { directory.clone() } else { directory.join(".git") };
        remove_tree(&doomed)
            .and_then(|()| fs::create_dir_all(&directory))
            .cannot_at("prepare", &directory)?;
        self.work_tree.check_out(files)?;

        let key_file = self.slot.path.join("cache-key");
        let (key, keep) = match caching {
            Caching::Reuse(toolchain) | Caching::Rebuild(toolchain)
                if !toolchain.commands.cache.is_empty() =>
            {
                let key = self.cache_key(toolchain)?;
                let valid = matches!(caching, Caching::Reuse(_))
                    && fs::read_to_string(&key_file).is_ok_and(|old| old == key);
                (key, if valid { toolchain.commands.cache.as_slice() } else { &[] })
            }
            _ => (String::new(), &[][..]),
        };
        self.work_tree.clean(keep)?;
        self.cache = if keep.is_empty() { Cache::Cold } else { Cache::Warm };
        fs::write(&key_file, key).cannot_at("write", &key_file)
    }

    fn cache_key(&self, toolchain: &Toolchain) -> Result<String> {
        let Toolchain { commands, cache_epoch, .. } = toolchain;
        let recipe = format!("{:?} {:?} {cache_epoch} ", commands.setup, commands.cache);
        Ok(text::digest(&[recipe.into_bytes(), self.work_tree.list_staged(LOCK_FILES)?].concat()))
    }

    pub fn path(&self) -> &Path {
        &self.work_tree.directory
    }

    pub fn lock(&self) -> &File {
        &self.slot.lock
    }

    pub fn snapshot(&self, base: &TreeId, task_file: &ProjectPath) -> Result<Snapshot> {
        let take = || snapshot::take(&self.work_tree, base, task_file, &());
        take().or_else(|problem| make_storable(self.path()).map_or(Err(problem), |()| take()))
    }

    /// Tracked or unignored files that differ from `head`: `R` removed, `C` changed, `?` new.
    pub fn differences(&self) -> Result<Vec<(char, BString)>> {
        self.work_tree.differences()
    }
}

/// Makes every file readable, and removes pipes and sockets. Git could store none of that anyway.
fn make_storable(root: &Path) -> io::Result<()> {
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        let found = path.symlink_metadata()?;
        let allow =
            |bits| fs::set_permissions(&path, Permissions::from_mode(found.permissions().mode() | bits));
        if found.is_dir() {
            allow(0o700)?;
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        } else if found.is_file() {
            allow(0o400)?;
        } else if !found.is_symlink() {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}
