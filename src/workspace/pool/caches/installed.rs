//! Records what a setup has installed in a workspace, so that it need not run again while nothing has changed.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::{CachePaths, holds_packages, installers, is_python_environment, relative};
use crate::model::{Commands, Context, Result, text};
use crate::process::remove_tree;
use crate::workspace::pool::workspace::Workspace;

/// The record's name in a slot.
pub const INSTALLED: &str = "installed.json";
/// What tools write among the packages while they run.
const TOOL_CACHES: &[&str] = &["__pycache__", ".cache", ".tmp", ".vite", ".vite-temp", ".vitest"];
/// Download caches that are needed only while installing.
const PACKAGE_CACHES: &[&str] = &["node", "node-gyp", "pip", "pnpm", "uv", "yarn", "Yarn"];

#[derive(Serialize, Deserialize)]
struct Installed {
    /// A hash of all that decides what is installed.
    inputs: String,
    /// From the top of the workspace.
    folders: Vec<PathBuf>,
    /// A hash of the names and times of the files in them.
    files: String,
    /// The download caches, if something such as a browser may have been installed there.
    downloads: Option<PathBuf>,
}

impl Workspace<'_> {
    /// Whether the workspace is as a run of the setup would leave it.
    pub fn is_set_up(&self, commands: &Commands) -> bool {
        let record = fs::read(self.slot_path().join(INSTALLED)).ok();
        record.and_then(|record| serde_json::from_slice::<Installed>(&record).ok()).is_some_and(|installed| {
            installed.downloads.is_none_or(|home| home == self.downloads().home() && home.exists())
                && self.setup_inputs(commands) == Some(installed.inputs)
                && hash_of_files(self.path(), &installed.folders) == Some(installed.files)
        })
    }

    pub fn forget_setup(&self) -> Result<()> {
        remove_tree(&self.slot_path().join(INSTALLED)).cannot_at("write into", self.slot_path())
    }

    /// For a setup that began at `started`, and has passed. Nothing is recorded if it has left anything that the next use
    /// of the workspace would lack.
    pub fn record_setup(&self, commands: &Commands, started: SystemTime) -> Result<()> {
        let Some(inputs) = self.setup_inputs(commands) else { return Ok(()) };
        let Some(folders) = self.package_folders(commands)? else { return Ok(()) };
        let environments: Vec<_> = folders
            .iter()
            .map(|folder| self.path().join(folder))
            .filter(|folder| is_python_environment(folder))
            .collect();
        let uses_pip = commands.setup.as_ref().is_some_and(|setup| setup.contains("pip"));
        if (uses_pip && environments.is_empty())
            || environments.iter().any(|environment| has_copy_of_local_code(environment))
            || has_new_file(&self.private_dir().join("home"), started)
            || !self.differences()?.is_empty()
        {
            return Ok(());
        }
        let Some(files) = hash_of_files(self.path(), &folders) else { return Ok(()) };
        let downloads = Some(self.downloads().home()).filter(|home| has_installed_programs(home));
        let record = serde_json::to_vec(&Installed { inputs, folders, files, downloads }).unwrap_or_default();
        fs::write(self.slot_path().join(INSTALLED), record).cannot_at("write into", self.slot_path())
    }

    /// `None` if there is no telling what the setup reads.
    fn setup_inputs(&self, commands: &Commands) -> Option<String> {
        let setup = commands.setup.as_ref().filter(|setup| installers::only_installs(setup))?;
        let (scratch, session) = (self.work_tree.scratch, self.seeds.as_ref()?.operation.session());
        let (listing, objects) = (self.files.as_ref()?, scratch.objects());
        let mut inputs = format!("{} {session}", self.cache_key);
        for (path, entry) in listing.files().filter(|(path, _)| installers::is_input(&path.to_str_lossy())) {
            let is_manifest = *path == "package.json" || path.ends_with(b"/package.json");
            if is_manifest && installers::installs_own_code(&objects.blob(*entry).ok()?, setup) {
                return None;
            }
            write!(inputs, " {path:?} {entry:?}").ok()?;
        }
        Some(text::digest(inputs.as_bytes()))
    }

    /// `None` if there is none, or if the workspace holds another ignored file that does not last until its next use.
    fn package_folders(&self, commands: &Commands) -> Result<Option<Vec<PathBuf>>> {
        let caches = CachePaths::new(self.path(), &commands.cache).cannot("read the cache paths")?;
        let mut left = self.work_tree.ignored()?;
        let copied = self.copied_paths()?;
        left.retain(|path| {
            let is_unneeded =
                ["__pycache__/", ".egg-info/", ".husky/_/"].iter().any(|name| path.ends_with_str(name));
            !is_unneeded && !copied.contains(path)
        });
        let left: Vec<PathBuf> =
            left.iter().map(|path| path.to_path_lossy().components().collect()).collect();
        let (folders, others): (Vec<_>, Vec<_>) =
            left.into_iter().partition(|path| holds_packages(&self.path().join(path)));
        let lasts = others.iter().all(|path| caches.cover(path, self.path().join(path).is_dir()));
        Ok(Some(folders).filter(|folders| lasts && !folders.is_empty()))
    }
}

/// Sizes and links' targets are left out, since they differ in the copy of a seed.
fn hash_of_files(top: &Path, folders: &[PathBuf]) -> Option<String> {
    let is_installed = |entry: &DirEntry| !TOOL_CACHES.iter().any(|name| entry.file_name() == *name);
    let mut listing = String::new();
    for folder in folders {
        let entries = WalkDir::new(top.join(folder)).follow_root_links(false).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(is_installed) {
            let entry = entry.ok()?;
            let found = entry.metadata().ok()?;
            let stamp = found.is_file().then(|| (found.mode(), found.mtime(), found.mtime_nsec()));
            writeln!(listing, "{:?} {stamp:?}", relative(top, entry.path())).ok()?;
        }
    }
    Some(text::digest(listing.as_bytes()))
}

/// As after `pip install .`, which would leave the tests to run an earlier version. An `.egg-link` needs a folder that
/// does not last.
fn has_copy_of_local_code(environment: &Path) -> bool {
    let is_copy =
        |record: serde_json::Value| record["dir_info"].is_object() && record["dir_info"]["editable"] != true;
    WalkDir::new(environment).max_depth(5).into_iter().flatten().any(|entry| {
        let record = || serde_json::from_slice(&fs::read(entry.path()).ok()?).ok();
        entry.path().extension().is_some_and(|extension| extension == "egg-link")
            || (entry.file_name() == "direct_url.json" && record().is_none_or(is_copy))
    })
}

/// Package managers note their own update checks in the two folders that are passed over.
fn has_new_file(home: &Path, since: SystemTime) -> bool {
    let is_wanted = |entry: &DirEntry| {
        ![".local/state", ".config/configstore"].iter().any(|name| entry.path().ends_with(name))
    };
    let is_new = |found: fs::Metadata| found.is_file() && found.modified().is_ok_and(|time| time > since);
    WalkDir::new(home)
        .into_iter()
        .filter_entry(is_wanted)
        .flatten()
        .any(|entry| entry.metadata().is_ok_and(is_new))
}

fn has_installed_programs(downloads: &Path) -> bool {
    let caches = [".cache", "Library/Caches"].map(|folder| fs::read_dir(downloads.join(folder)));
    caches
        .into_iter()
        .flatten()
        .flatten()
        .flatten()
        .any(|entry| !PACKAGE_CACHES.iter().any(|name| entry.file_name() == *name))
}
