//! The `HOME` of a confined child: a folder of links to the user's files. Tools find their settings through the links, and
//! can add files beside them, but the sandbox lets nothing be written through one. It is made anew with its workspace.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::user_home::{UserHome, resolved};
use super::{caches, credentials, settings_files};
use crate::process::{Access, Launch, Policy, remove_tree};

/// Folders in which tools add entries of their own.
const OPEN_FOLDERS: &[&str] =
    &[".config", ".local/bin", ".local/share", ".cargo/bin", "go/bin", "Library/Application Support"];
/// What tools expect to rewrite, and can do without.
const LEFT_OUT: &[&str] = &[
    ".local/state",
    ".config/configstore",
    ".config/go/telemetry",
    ".local/share/uv/tools/.lock",
    ".local/share/direnv",
    ".local/share/virtualenv",
    ".local/share/virtualenvs",
    ".gradle/.tmp",
    ".gradle/daemon",
    ".gradle/native",
    ".gradle/notifications",
    ".gradle/workers",
    "Library/Logs",
];
/// What tools expect to rewrite, and need.
const COPIED: &[&str] = &[".cargo/.crates.toml", ".cargo/.crates2.json"];
const UV_TOOLS: &str = ".local/share/uv/tools";

pub struct PrivateHome<'a> {
    pub path: &'a Path,
    pub user: &'a UserHome,
    pub policy: &'a Policy,
}

impl PrivateHome<'_> {
    /// `kept` is the folder that outlasts this home, for downloads. It gets copies of `settings`.
    pub fn create(&self, kept: &Path, settings: &[PathBuf]) -> io::Result<()> {
        self.open(Path::new(""))?;
        for moved in &self.user.moved {
            self.link_to_users(moved.usual)?;
        }
        for folder in OPEN_FOLDERS {
            self.open(folder.as_ref())?;
        }
        for name in LEFT_OUT {
            self.clear(name.as_ref())?;
        }
        // A tool does without a file that is missing, but may fail on one that it cannot read.
        for name in credentials::usual_paths().filter(|name| name.is_relative()) {
            if self.user.locate(name).exists() && !self.is_shown(name) {
                self.clear(name)?;
            }
        }
        let uv_tools = fs::read_dir(self.user.locate(UV_TOOLS)).into_iter().flatten().flatten();
        let receipts =
            uv_tools.map(|tool| Path::new(UV_TOOLS).join(tool.file_name()).join("uv-receipt.toml"));
        for name in &settings
            .iter()
            .cloned()
            .chain(COPIED.iter().map(PathBuf::from))
            .chain(receipts)
            .collect::<Vec<_>>()
        {
            if let Some(text) = settings_files::text_for_child(name, self.user, self.policy) {
                self.clear(name)?.map_or(Ok(()), |path| fs::write(path, text))?;
            }
        }
        caches::KEPT.iter().try_for_each(|name| self.keep(name, kept))
    }

    /// Has `name` lead to its place in `kept`. It is a folder if it ends in a slash.
    pub fn keep(&self, name: &str, kept: &Path) -> io::Result<()> {
        let (is_folder, name) = (name.ends_with('/'), Path::new(name.trim_end_matches('/')));
        let Some(link) = self.clear(name)? else { return Ok(()) };
        let target = kept.join(name);
        // Another child can write there, and must not have this process create a folder elsewhere.
        if resolved(&target).starts_with(kept) {
            fs::create_dir_all(if is_folder { &target } else { target.parent().unwrap_or(kept) })?;
        }
        symlink(target, link)
    }

    pub fn link_to_users(&self, name: &Path) -> io::Result<()> {
        match self.clear(name)? {
            Some(link) if self.is_shown(name) => symlink(self.user.locate(name), link),
            _ => Ok(()),
        }
    }

    /// Makes room at `name`, and returns its path. Absent if the user has made the real one writable.
    pub fn clear(&self, name: &Path) -> io::Result<Option<PathBuf>> {
        if !name.parent().map_or(Ok(true), |parent| self.open(parent))? {
            return Ok(None);
        }
        let (path, real) = (self.path.join(name), self.user.locate(name));
        remove_tree(&path)?;
        if self.policy.can_write(&resolved(&real)) {
            return symlink(real, path).map(|()| None);
        }
        Ok(Some(path))
    }

    /// Makes `name` a folder with a link to each of the user's entries, and returns true. It returns false if the real
    /// folder is to be used. A link that an earlier command left on the way is replaced, never followed.
    pub fn open(&self, name: &Path) -> io::Result<bool> {
        let path = self.path.join(name);
        if !name.parent().map_or(Ok(true), |parent| self.open(parent))? {
            return Ok(false);
        }
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Ok(true);
        }
        if name.parent().is_some() && self.clear(name)?.is_none() {
            return Ok(false);
        }
        fs::create_dir(&path)?;
        for entry in fs::read_dir(self.user.locate(name)).into_iter().flatten().flatten() {
            if self.is_shown(&entry.path()) {
                symlink(entry.path(), path.join(entry.file_name()))?;
            }
        }
        Ok(true)
    }

    /// Whether the user's `name` exists, and it or something inside it can be read.
    fn is_shown(&self, name: &Path) -> bool {
        let Ok(real) = self.user.locate(name).canonicalize() else { return false };
        self.policy.can_read(&real)
            || self
                .policy
                .rules()
                .any(|(inner, access)| inner.starts_with(&real) && *access != Access::Hidden)
    }

    pub fn set_variables(&self, launch: &mut Launch) {
        launch.set("HOME", self.path);
        for moved in &self.user.moved {
            launch.set(moved.variable, self.path.iter().chain(moved.usual_value).collect::<PathBuf>());
        }
        // Java asks the system for the home folder, and ignores `HOME`.
        launch.set("GRADLE_USER_HOME", self.path.join(".gradle"));
        if let Some(home) = self.path.to_str().filter(|home| !home.contains(char::is_whitespace)) {
            launch.set(
                "MAVEN_OPTS",
                format!("{} -Duser.home={home}", std::env::var("MAVEN_OPTS").unwrap_or_default()),
            );
        }
        // What setup installs in `~/.cargo/bin` or the like has to be found.
        launch.edit_path_list("PATH", |folder| {
            let name = self
                .user
                .name_of(&folder)
                .filter(|name| OPEN_FOLDERS.iter().any(|open| name == Path::new(open)));
            name.map(|name| self.path.join(name)).into_iter().chain([folder]).collect()
        });
    }
}
