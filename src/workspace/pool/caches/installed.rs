//! Records what a setup has installed in a workspace, so that it need not run again while nothing has changed.

use std::collections::HashSet;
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
        if let Some(reason) = self.why_setup_must_repeat(commands, &folders, started)? {
            tracing::debug!("the setup will run again, since {reason}");
            return Ok(());
        }
        let Some(files) = hash_of_files(self.path(), &folders) else { return Ok(()) };
        let downloads = Some(self.downloads().home()).filter(|home| has_installed_programs(home));
        let record = serde_json::to_vec(&Installed { inputs, folders, files, downloads }).unwrap_or_default();
        fs::write(self.slot_path().join(INSTALLED), record).cannot_at("write into", self.slot_path())
    }

    fn why_setup_must_repeat(
        &self,
        commands: &Commands,
        folders: &[PathBuf],
        started: SystemTime,
    ) -> Result<Option<&'static str>> {
        let folders = folders.iter().map(|folder| self.path().join(folder));
        let environments: Vec<_> = folders.filter(|folder| is_python_environment(folder)).collect();
        let uses_pip = commands.setup.as_ref().is_some_and(|setup| setup.contains("pip"));
        Ok(if uses_pip && environments.is_empty() {
            Some("pip has installed outside the workspace")
        } else if environments.iter().any(|environment| has_copy_of_local_code(environment)) {
            Some("it has installed a copy of the project")
        } else if has_new_file(&self.private_dir().join("home"), started) {
            Some("it has written to the home folder")
        } else if !self.differences()?.is_empty() {
            Some("it has changed the project's files")
        } else {
            None
        })
    }

    /// `None` if there is no telling what the setup reads.
    fn setup_inputs(&self, commands: &Commands) -> Option<String> {
        let setup = commands.setup.as_ref().filter(|setup| installers::only_installs(setup))?;
        let (scratch, session) = (self.work_tree.scratch, self.seeds.as_ref()?.operation.session());
        let (listing, objects) = (self.files.as_ref()?, scratch.objects());
        let mut inputs = format!("{} {session}", self.cache_key);
        let mut words = HashSet::new();
        for (path, entry) in listing.files().filter(|(path, _)| installers::is_input(&path.to_str_lossy())) {
            write!(inputs, " {path:?} {entry:?}").ok()?;
            if installers::MANIFESTS.iter().any(|name| name.as_bytes() == file_name(path)) {
                let manifest = objects.blob(*entry).ok()?;
                if file_name(path) == b"package.json" && installers::installs_own_code(&manifest, setup) {
                    return None;
                }
                words.extend(
                    manifest.fields_with(|c| !c.is_alphanumeric() && !"._-".contains(c)).map(<[u8]>::to_vec),
                );
            }
        }
        // For a file that a manifest names, such as a script in `bin` or the README, it matters whether it is there.
        for (path, _) in listing.files().filter(|(path, _)| words.contains(file_name(path))) {
            write!(inputs, " {path:?}").ok()?;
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

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit_str("/").next().unwrap_or(path)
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

/// Passes over the places where package managers note their update checks, and a file that rustup writes when pip asks
/// for its version.
fn has_new_file(home: &Path, since: SystemTime) -> bool {
    let is_wanted = |entry: &DirEntry| {
        ![".local/state", ".config/configstore", ".rustup/settings.toml"]
            .iter()
            .any(|name| entry.path().ends_with(name))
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
