//! What a confined child may do with each path. It can read whatever no rule covers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Backend;

/// Where all of a user's programs keep temporary files and sockets.
const SHARED_TEMP_FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
    /// The child finds this other folder in its place, or else an empty one. Only bubblewrap can do that.
    Replaced(Option<OsString>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    pub backend: Backend,
    pub offline: bool,
    /// Paths with no link in them, each before those inside it. The innermost rule for a path wins.
    rules: Vec<(OsString, Access)>,
    /// Writable folders, each with a second path at which the child finds it. Only bubblewrap can do that.
    pub(super) aliases: Vec<(OsString, OsString)>,
}

impl Policy {
    pub fn new(backend: Backend, offline: bool) -> Self {
        Self { backend, offline, rules: Vec::new(), aliases: Vec::new() }
    }

    /// Does nothing if `path` does not exist.
    pub fn set(&mut self, path: impl AsRef<Path>, access: Access) {
        let Ok(path) = path.as_ref().canonicalize() else { return };
        match self.rules.binary_search_by(|(other, _)| Path::new(other).cmp(&path)) {
            Ok(index) => self.rules[index].1 = access,
            Err(index) => self.rules.insert(index, (path.into(), access)),
        }
    }

    /// Makes `path` readable, if it is not.
    pub fn show(&mut self, path: impl AsRef<Path>) {
        if path.as_ref().canonicalize().is_ok_and(|path| !self.can_read(&path)) {
            self.set(path, Access::Read);
        }
    }

    /// Shows the writable `folder` at the hidden path `alias` too. Returns false if that cannot be done.
    pub fn add_alias(&mut self, folder: &Path, alias: &Path) -> bool {
        let is_possible =
            self.backend == Backend::Bubblewrap && self.can_write(folder) && !self.can_read(alias);
        if is_possible {
            self.aliases.push((folder.into(), alias.into()));
        }
        is_possible
    }

    /// Gives the child temporary folders of its own where the back end can, with `own` as its `/tmp` if that is to outlast it.
    pub fn replace_temp_folders(&mut self, own: Option<&Path>) {
        if self.backend == Backend::Bubblewrap {
            let [temp, memory] = SHARED_TEMP_FOLDERS;
            self.set(temp, Access::Replaced(own.map(OsString::from)));
            self.set(memory, Access::Replaced(None));
        }
    }

    /// If `path` is inside a replaced folder, shows the entry of that folder that holds it.
    pub fn keep_in_place(&mut self, path: impl AsRef<Path>) {
        let Some(path) = path.as_ref().ancestors().find_map(|path| path.canonicalize().ok()) else { return };
        let is_replaced = |folder: &Path| matches!(self.rule_at(folder), Some(Access::Replaced(_)));
        let entry = path.ancestors().find(|entry| entry.parent().is_some_and(is_replaced));
        if let Some(entry) = entry.filter(|entry| self.rule_at(entry).is_none()) {
            self.set(entry, Access::Read);
        }
    }

    /// Landlock opens the shared memory folder for writing, unless a rule protects something in it. This adds such a rule.
    pub fn protect_in_shared_memory(&mut self, path: &Path) {
        let [_, memory] = SHARED_TEMP_FOLDERS.map(|folder| Path::new(folder).canonicalize());
        if let (Ok(path), Ok(memory)) = (path.canonicalize(), memory)
            && path.starts_with(&memory)
            && !self.rule_for(&path).0.starts_with(&memory)
        {
            self.set(path, Access::Read);
        }
    }

    /// Does [`Policy::keep_in_place`] for the paths that a command or a variable names.
    pub fn keep_named_in_place(&mut self, text: &str) {
        for start in
            SHARED_TEMP_FOLDERS.iter().flat_map(|folder| text.match_indices(folder)).map(|(at, _)| at)
        {
            let mut words = text[start..].split(|c: char| c.is_whitespace() || "\"'`:;,()<>|&".contains(c));
            self.keep_in_place(words.next().unwrap_or_default());
        }
    }

    pub fn rules(&self) -> impl DoubleEndedIterator<Item = (&Path, &Access)> {
        self.rules.iter().map(|(path, access)| (Path::new(path), access))
    }

    /// The hidden paths apart from sockets, which cannot be read anyway.
    #[cfg(target_os = "linux")]
    pub(super) fn hidden_files(&self) -> impl Iterator<Item = &Path> {
        let hidden = self.rules().filter(|(_, access)| **access == Access::Hidden).map(|(path, _)| path);
        hidden.filter(|path| path.is_dir() || path.is_file())
    }

    /// The rule that decides on `path`, which must have no link in it.
    pub fn rule_for(&self, path: &Path) -> (&Path, &Access) {
        let aliases = self.aliases.iter().map(|(_, alias)| (Path::new(alias), &Access::Write));
        aliases
            .chain(self.rules().rev())
            .find(|(outer, _)| path.starts_with(outer))
            .unwrap_or((Path::new("/"), &Access::Read))
    }

    fn rule_at(&self, path: &Path) -> Option<&Access> {
        self.rules().find(|(own, _)| *own == path).map(|(_, access)| access)
    }

    pub fn can_read(&self, path: &Path) -> bool {
        matches!(self.rule_for(path).1, Access::Read | Access::Write)
    }

    pub fn can_write(&self, path: &Path) -> bool {
        *self.rule_for(path).1 == Access::Write
    }

    /// A socket in a shared temporary folder is another program's, such as tmux, unless a rule names it.
    pub fn can_connect(&self, socket: &Path) -> bool {
        let (rule, access) = self.rule_for(socket);
        let is_anothers = |folder: &PathBuf| socket.starts_with(folder) && !rule.starts_with(folder);
        *access == Access::Write
            || (*access == Access::Read && !shared_temp_folders().iter().any(is_anothers))
    }
}

pub(super) fn shared_temp_folders() -> Vec<PathBuf> {
    SHARED_TEMP_FOLDERS.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()).collect()
}

#[test]
fn the_innermost_rule_wins_whatever_the_order() -> std::io::Result<()> {
    let scratch = tempfile::tempdir()?;
    let top = scratch.path().canonicalize()?;
    std::fs::create_dir_all(top.join("a/b/c"))?;
    std::fs::create_dir(top.join("a-b"))?;
    let mut policy = Policy::new(Backend::Landlock, false);
    policy.set(top.join("a/b/c"), Access::Write);
    policy.set(top.join("a-b"), Access::Write);
    policy.set(top.join("a"), Access::Hidden);
    policy.show(top.join("a/b"));
    policy.show(top.join("a/b/c"));
    let access = |path: &str| policy.rule_for(&top.join(path)).1.clone();
    assert_eq!(
        ["a/x", "a/b/x", "a/b/c/x", "ab"].map(access),
        [Access::Hidden, Access::Read, Access::Write, Access::Read]
    );
    Ok(())
}
