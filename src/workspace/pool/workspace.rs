//! A private workspace, reset between uses.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::agent_files::AgentsFiles;
use super::caches::{self, Caching, Seeds};
use super::generated::{is_by_product, is_generated};
use super::inventory::Inventory;
use super::submodules::Submodule;
use super::{older_versions, withheld_copies};
use crate::git::{Scratch, WorkTree};
use crate::model::{Cache, CommitId, Context, ProjectPath, Result, TreeId, Withheld, WithheldReason, text};
use crate::process::{LogError, remove_tree};
use crate::runtime::{SharedFolder, Slot};
use crate::workspace::paths::{first_non_folder, on_disk};
use crate::workspace::snapshot::included::{IncludeRules, copy_agent_settings, copy_included};
use crate::workspace::snapshot::listing::Listing;
use crate::workspace::snapshot::take::Snapshot;

// What a slot holds, besides its lock.
const FILES: &str = "files";
const PRIVATE: &str = "private";
const DISCARDED: &str = "discarded";
const INDEX: &str = "index";
const SUBMODULES: &str = "submodules";
const CACHE_KEY: &str = "cache-key";
const LAYOUT_KEY: &str = "layout-key";
const COPIED_PATHS: &str = "copied";

pub struct Workspace<'a> {
    slot: Slot,
    pub(super) work_tree: WorkTree<'a>,
    submodules: Vec<Submodule>,
    /// The tree that it was last prepared with.
    pub(super) files: Option<Arc<Listing>>,
    /// Absent where nothing may be taken over from earlier builds.
    pub(super) seeds: Option<Seeds>,
    pub(super) cache_key: String,
    has_alias: bool,
    pub cache: Cache,
    /// It was prepared in an empty folder.
    pub is_fresh: bool,
    /// The copies of the user's local files are removed after this use, as on a machine that is not theirs.
    pub removes_included_files: bool,
}

impl<'a> Workspace<'a> {
    /// Leaves `files` on disk and a new `.git` at `head`, so that their difference shows as uncommitted.
    pub fn prepare(
        scratch: &'a Scratch,
        slot: Slot,
        head: &CommitId,
        files: &TreeId,
        caching: Caching,
        seeds: Seeds,
    ) -> Result<Self> {
        let mut workspace = Self::open_unchanged(scratch, slot);
        workspace.has_alias = seeds.has_alias;
        workspace.seeds = Some(seeds).filter(|_| matches!(caching, Caching::Reuse(_)));
        workspace.cache = workspace.renew(head, files, caching)?;
        Ok(workspace)
    }

    /// Prepares it again, at the same path.
    pub fn renew(&mut self, head: &CommitId, files: &TreeId, caching: Caching) -> Result<Cache> {
        let scratch = self.work_tree.scratch;
        scratch.repository.fetch_missing_files(head)?;
        remove_tree(&self.private_dir()).cannot_at("clear", &self.private_dir())?;
        let listing = self.listing_of(files)?;
        self.files = Some(listing.clone());
        let layout = self.layout_key(&listing);
        let is_laid_out_alike =
            fs::read_to_string(self.slot.path.join(LAYOUT_KEY)).is_ok_and(|old| old == layout);
        let discarded = self.slot.path.join(DISCARDED);
        if !is_laid_out_alike || matches!(caching, Caching::Rebuild(_)) {
            // Deleted last, since ext4 can be many times slower at creating files just after deleting some.
            let _ = fs::rename(self.slot.path.join(FILES), &discarded);
            self.clear()?;
            self.is_fresh = true;
        }
        self.write_state(LAYOUT_KEY, layout)?;
        let cache = self.reset(&listing, caching).or_else(|_| {
            // The last user left something that git cannot clear, such as a read-only folder, or a seed cannot be copied.
            self.seeds = None;
            self.clear()?;
            self.reset(&listing, caching)
        })?;
        remove_tree(&discarded).cannot_at("clear", &discarded)?;
        let copied = copy_included(&scratch.repository, &listing, self.path())?;
        self.write_state(COPIED_PATHS, bstr::join("\0", &copied))?;

        let head_tree = scratch.objects().tree_of(head)?;
        if head_tree != *files {
            self.load_for_uncommitted_work(&head_tree, files)?;
        }
        self.work_tree.create_git_dir(head)?;
        self.work_tree.exclude(&copied)?;
        if head_tree == *files {
            listing.accept_as_checked_out(&self.work_tree)?;
        }
        Ok(cache)
    }

    /// For an agent that starts in the folder `project`. Checks do not get them, since they may hold keys.
    pub fn add_agent_settings(&self, project: &str, is_node: bool) -> Result<()> {
        let (scratch, Some(listing)) = (self.work_tree.scratch, &self.files) else { return Ok(()) };
        let added = copy_agent_settings(&scratch.repository, listing, project, self.path(), is_node)?;
        if added.is_empty() {
            return Ok(());
        }
        self.write_state(COPIED_PATHS, bstr::join("\0", self.copied_paths()?.iter().chain(&added)))?;
        self.work_tree.exclude(&added)
    }

    /// Sets the index to `head`, but keeps in it the ignored files that an earlier worker has added by force.
    fn load_for_uncommitted_work(&self, head: &TreeId, files: &TreeId) -> Result<()> {
        let ignored: HashSet<_> = self.work_tree.tracked_ignored()?.into_iter().collect();
        let added = self.work_tree.scratch.objects().diff(head, files)?.into_iter();
        let added = added.filter(|change| change.old.is_none() && ignored.contains(&change.path));
        let forced: Vec<_> = added.filter_map(|change| Some((change.path, change.new?))).collect();
        self.work_tree.load(head)?;
        if forced.is_empty() { Ok(()) } else { self.work_tree.set_entries(&forced) }
    }

    /// Makes the commits from `base` to `head` look like one, to whatever runs here.
    pub fn squash(&self, base: &CommitId, head: &CommitId) -> Result<()> {
        self.work_tree.squash(base, head)
    }

    /// For a `head` that was made only for this workspace, and is not in the repository.
    pub fn copy_commit(&self, head: &CommitId) -> Result<()> {
        self.work_tree.copy_commit(head)
    }

    /// Opens it with whatever files its last user left.
    fn open_unchanged(scratch: &'a Scratch, slot: Slot) -> Self {
        // Tools derive package and container names from the folder's name.
        let name = scratch.repository.root.file_name().unwrap_or("project".as_ref());
        let mut work_tree = WorkTree::new(scratch, &slot.path.join(FILES).join(name), slot.path.join(INDEX));
        work_tree.lock = slot.lock.try_clone().ok();
        Self {
            slot,
            work_tree,
            submodules: Vec::new(),
            files: None,
            seeds: None,
            cache_key: String::new(),
            has_alias: false,
            cache: Cache::Cold,
            is_fresh: false,
            removes_included_files: false,
        }
    }

    /// Opens the files that a crashed worker left, even if the project's folder has had another name since.
    pub fn open_left_behind(scratch: &'a Scratch, slot: Slot) -> Self {
        let folders =
            fs::read_dir(slot.path.join(FILES)).into_iter().flatten().flatten().map(|entry| entry.path());
        let left = folders.into_iter().find(|folder| folder.join(".git").exists());
        let mut workspace = Self::open_unchanged(scratch, slot);
        if let Some(left) = left.filter(|_| !workspace.path().exists()) {
            workspace.work_tree.directory = left;
        }
        workspace
    }

    pub fn slot_path(&self) -> &Path {
        &self.slot.path
    }

    pub fn slot_name(&self) -> &OsStr {
        self.slot.path.file_name().unwrap_or_default()
    }

    fn clear(&self) -> Result<()> {
        let parts = [CACHE_KEY, INDEX, SUBMODULES, FILES].map(|name| self.slot.path.join(name));
        parts.iter().try_for_each(|part| remove_tree(part).cannot_at("clear", part))
    }

    /// Tools look for their configuration and packages in the folders above a project too.
    fn clear_surroundings(&self) -> io::Result<()> {
        let folder = self.slot.path.join(FILES);
        if folder.is_symlink() {
            return remove_tree(&folder);
        }
        let beside = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        beside.filter(|path| path != self.path()).try_for_each(|path| remove_tree(&path))
    }

    fn reset(&mut self, listing: &Listing, caching: Caching) -> Result<Cache> {
        self.clear_surroundings().cannot_at("clear", &self.slot.path)?;
        listing.check_out(&self.work_tree)?;
        self.cache_key = match caching {
            Caching::Reuse(commands) | Caching::Rebuild(commands) => {
                caches::key(commands, listing, self.has_alias)
            }
            Caching::Never => String::new(),
        };
        let wanted = if let Caching::Reuse(set) = caching { set.commands.cache.as_slice() } else { &[] };
        let is_valid =
            fs::read_to_string(self.slot.path.join(CACHE_KEY)).is_ok_and(|old| old == self.cache_key);
        let mut keep = if is_valid { wanted } else { &[] };
        if !listing.accounts_for(self.path()) {
            self.work_tree.clean(keep)?;
        }
        self.submodules = self.submodules_in(listing)?;
        self.submodules.iter().try_for_each(|submodule| submodule.check_out(self.path(), keep))?;
        if let Some(seed) =
            self.seeds.as_ref().and_then(|seeds| seeds.find(&self.cache_key, self.path(), wanted))
        {
            // If this is cut short, the next use must not take a part of the copy for a cache.
            self.write_state(CACHE_KEY, "")?;
            // The files get other times, so what was built here before could be taken for up to date.
            self.work_tree.clean(&[])?;
            self.copy_seed(&seed, listing)?;
            // These files may not ignore all that the seed's did.
            self.work_tree.clean(wanted)?;
            (keep, self.is_fresh) = (wanted, false);
        }
        self.write_state(CACHE_KEY, &self.cache_key)?;
        Ok(if keep.is_empty() { Cache::Cold } else { Cache::Warm })
    }

    fn listing_of(&self, tree: &TreeId) -> Result<Arc<Listing>> {
        let known = self.files.clone().filter(|listing| listing.tree == *tree);
        known.map_or_else(|| Listing::of(self.work_tree.scratch, tree).map(Arc::new), Ok)
    }

    fn submodules_in(&self, listing: &Listing) -> Result<Vec<Submodule>> {
        Submodule::all_in(self.work_tree.scratch, listing, &self.slot.path.join(SUBMODULES))
    }

    fn write_state(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        let (path, content) = (self.slot.path.join(name), content.as_ref());
        // Some file systems flush a file that is written over.
        if fs::read(&path).is_ok_and(|old| old == content) {
            return Ok(());
        }
        fs::write(path, content).cannot_at("write into", &self.slot.path)
    }

    /// Git rewrites only the files whose blobs differ, so after a change to this the rest could be stale.
    fn layout_key(&self, listing: &Listing) -> String {
        let entries: Vec<_> = listing.attribute_files().chain(listing.submodules()).collect();
        let rules = self.work_tree.conversion_rules();
        text::digest(format!("{entries:?} {rules}").as_bytes())
    }

    pub fn path(&self) -> &Path {
        &self.work_tree.directory
    }

    /// For a home and other folders that last as long as this use of the workspace. It may not exist yet.
    pub fn private_dir(&self) -> PathBuf {
        self.slot.path.join(PRIVATE)
    }

    pub fn downloads(&self) -> &SharedFolder {
        &self.slot.downloads
    }

    pub fn lock(&self) -> &File {
        &self.slot.lock
    }

    pub fn snapshot(&self, base: &TreeId, task_file: &ProjectPath) -> Result<Snapshot> {
        let base = self.listing_of(base)?;
        let (submodules, copied) = (self.submodules_in(&base)?, self.copied_paths()?);
        let files =
            AgentsFiles { work_tree: &self.work_tree, base: &base, submodules: &submodules, copied: &copied };
        let take = || files.snapshot(task_file);
        let is_whole = |snapshot: &Snapshot| {
            snapshot.withheld.iter().all(|file| file.reason != WithheldReason::Unreadable)
        };
        match take() {
            Ok(snapshot) if is_whole(&snapshot) => Ok(snapshot),
            first => make_storable(self.path()).map_or(first, |()| take()),
        }
    }

    /// What a worker meant to change on `onto`, and whether that holds conflict markers. `git_log` is the trace of
    /// its git commands.
    pub fn result(
        &self,
        onto: &CommitId,
        task_file: &ProjectPath,
        git_log: &Path,
    ) -> Result<(Snapshot, bool)> {
        let mut snapshot = self.snapshot(&self.work_tree.scratch.objects().tree_of(onto)?, task_file)?;
        let corrected = older_versions::correct(&self.work_tree, onto, snapshot.tree, git_log)?;
        snapshot.tree = corrected.tree;
        snapshot.withhold(corrected.to_confirm.into_iter().map(|path| (path, WithheldReason::OlderVersion)));
        Ok((snapshot, corrected.has_conflict_markers))
    }

    /// What the last snapshot passed over as ignored, and a check might miss: all but what tools make and the
    /// user's local files.
    pub fn ignored_files(&self, snapshot: &TreeId) -> Result<Vec<BString>> {
        if self.listing_of(snapshot)?.accounts_for(self.path()) {
            return Ok(Vec::new());
        }
        let (copied, mut paths) = (self.copied_paths()?, self.work_tree.ignored()?);
        paths.retain(|path| {
            let is_copied =
                copied.iter().any(|copy| copy == path || (path.ends_with(b"/") && copy.starts_with(path)));
            !is_copied
                && !is_by_product(path)
                && !path.find_iter("/").any(|slash| is_generated(self.path(), &path[..slash]))
        });
        Ok(paths)
    }

    /// Keeps these files in `folder`. Returns whether there was any.
    pub fn keep_copies(&self, withheld: &[Withheld], folder: &Path) -> bool {
        let is_users =
            |file: &Withheld| file.reason == WithheldReason::Included && self.removes_included_files;
        let files: Vec<_> = withheld.iter().filter(|file| !is_users(file)).cloned().collect();
        withheld_copies::keep(self.path(), &files, folder)
    }

    /// Turns the nested repositories among `withheld` into plain folders. Returns whether there were any.
    pub fn flatten_nested_repositories(&self, withheld: &[Withheld]) -> bool {
        let nested = withheld
            .iter()
            .filter(|file| file.reason == WithheldReason::NestedRepository && file.path.ends_with('/'));
        nested.filter(|folder| remove_tree(&self.path().join(&folder.path).join(".git")).is_ok()).count() > 0
    }

    /// Tracked or unignored files that differ from `head`: `R` removed, `C` changed, `?` new.
    pub fn differences(&self) -> Result<Vec<(char, BString)>> {
        let mut differences = self.work_tree.differences()?;
        for submodule in &self.submodules {
            differences.extend(submodule.differences(self.path(), self.work_tree.scratch)?);
        }
        let (copied, mut rules) =
            (self.copied_paths()?, IncludeRules::of(&self.work_tree.scratch.repository));
        differences.retain(|(how, path)| *how != '?' || !(copied.contains(path) || rules.lists(path)));
        Ok(differences)
    }

    /// On disk, since a restart may have to snapshot what a crashed worker left.
    pub(super) fn copied_paths(&self) -> Result<HashSet<BString>> {
        let record = fs::read(self.slot.path.join(COPIED_PATHS)).cannot_at("read", &self.slot.path)?;
        Ok(record.split_str("\0").map(BString::from).collect())
    }

    /// Removes a path in the workspace, unless a command has replaced a folder above it with a link.
    pub fn remove(&self, path: &Path) {
        if first_non_folder(self.path(), path).is_none() {
            remove_tree(path).log_error("remove a copy of a user's file");
        }
    }

    /// Absent if a folder cannot be read.
    pub fn inventory(&self, caches: &[ProjectPath]) -> Option<Inventory> {
        Inventory::take(self.path(), caches).ok()
    }

    /// Returns false if only [`Workspace::renew`] can undo what has happened since.
    pub fn restore(&self, inventory: &Inventory) -> bool {
        self.clear_surroundings().and_then(|()| inventory.restore()).unwrap_or(false)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        if self.removes_included_files {
            let copies = self.copied_paths().into_iter().flatten().filter(|path| !path.is_empty());
            copies.for_each(|path| self.remove(&on_disk(self.path(), &path)));
        }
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
