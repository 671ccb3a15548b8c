//! What a workspace keeps of earlier builds, and what it takes over from another.

mod copy;
mod installed;
mod installers;
mod seeds;
mod usual;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fmt::Write, io};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::bytes::Regex;

pub use self::seeds::Seeds;
pub use self::usual::usual_caches;
use crate::model::text::constant_regex;
use crate::model::{CommandSet, ProjectPath, text};
use crate::workspace::snapshot::listing::Listing;

#[derive(Clone, Copy)]
pub enum Caching<'a> {
    /// Keep the ignored paths that `cache` names, if they were built the same way. Where there are none, copy a seed's.
    Reuse(&'a CommandSet),
    /// Start from an empty folder; what this use builds may serve the next.
    Rebuild(&'a CommandSet),
    Never,
}

/// Caches that were built under another key are dropped. `has_alias` is as in [`Seeds`].
pub fn key(command_set: &CommandSet, listing: &Listing, has_alias: bool) -> String {
    // Python's manifests count too, since pip leaves a package installed when they no longer ask for it.
    static LOCK_FILE: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?sx-u)(\.lock|\.lockb|\.lockfile|-lock\.json|-lock\.yaml|go\.sum
                |requirements.*\.txt|pyproject\.toml|setup\.py|setup\.cfg)$",
        )
    });
    let mut recipe = format!("{:?} {} {has_alias}", command_set.commands.setup, command_set.cache_epoch);
    for entry in listing.files().filter(|(path, _)| LOCK_FILE.is_match(path)).chain(listing.submodules()) {
        write!(recipe, " {entry:?}").unwrap_or_default();
    }
    text::digest(recipe.as_bytes())
}

/// The `cache` setting, applied to the files under one folder.
pub struct CachePaths(Gitignore);

impl CachePaths {
    pub fn new(top: &Path, caches: &[ProjectPath]) -> io::Result<Self> {
        let mut rules = GitignoreBuilder::new(top);
        for path in caches {
            rules.add_line(None, &format!("/{path}")).map_err(io::Error::other)?;
        }
        rules.build().map(Self).map_err(io::Error::other)
    }

    /// `path` is relative, or under the folder.
    pub fn cover(&self, path: &Path, is_folder: bool) -> bool {
        self.0.matched_path_or_any_parents(path, is_folder).is_ignore()
    }
}

fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

/// Whether it is what npm or pip installs into.
fn holds_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules") || is_python_environment(folder)
}

fn relative(top: &Path, path: &Path) -> PathBuf {
    path.strip_prefix(top).unwrap_or(path).to_owned()
}
