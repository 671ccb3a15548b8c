//! Where the user's own files are. Other modules name them from the home folder, as in `.cargo/config.toml`, even if a
//! variable has moved them.

use std::path::{Path, PathBuf};

use crate::agent;

/// Each variable, the folder that it moves, and where that is inside the variable's value.
const MOVABLE: &[(&str, &str, &str)] = &[
    ("XDG_CACHE_HOME", ".cache", ""),
    ("XDG_CONFIG_HOME", ".config", ""),
    ("XDG_DATA_HOME", ".local/share", ""),
    ("XDG_STATE_HOME", ".local/state", ""),
    ("CARGO_HOME", ".cargo", ""),
    ("GOPATH", "go", ""),
    ("GRADLE_USER_HOME", ".gradle", ""),
    ("PNPM_HOME", ".local/share/pnpm", ""),
    ("BUN_INSTALL", ".bun", ""),
    ("HF_HOME", ".cache/huggingface", ""),
    ("NPM_CONFIG_USERCONFIG", ".npmrc", ""),
    ("npm_config_userconfig", ".npmrc", ""),
];

#[derive(Clone)]
pub struct UserHome {
    pub path: PathBuf,
    pub moved: Vec<Moved>,
}

#[derive(Clone)]
pub struct Moved {
    pub variable: &'static str,
    pub usual: &'static Path,
    pub actual: PathBuf,
    /// What the variable would say if nothing were moved, from the home folder.
    pub usual_value: &'static Path,
}

impl UserHome {
    pub fn find() -> Self {
        let agents = agent::all_footprints().into_iter().filter_map(|footprint| footprint.moved_by);
        let moved = MOVABLE.iter().copied().chain(agents).filter_map(|(variable, usual, inner)| {
            let value = std::env::split_paths(&std::env::var_os(variable)?)
                .next()
                .filter(|path| path.is_absolute())?;
            let usual_value = Path::new(usual.strip_suffix(inner).unwrap_or(usual));
            Some(Moved {
                variable,
                usual: Path::new(usual),
                actual: value.join(inner).components().collect(),
                usual_value,
            })
        });
        Self { path: std::env::home_dir().unwrap_or("/nonexistent".into()), moved: moved.collect() }
    }

    /// An absolute `path` stays as it is.
    pub fn locate(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let inside =
            self.moved.iter().filter_map(|moved| Some((moved, path.strip_prefix(moved.usual).ok()?)));
        match inside.min_by_key(|(_, rest)| rest.as_os_str().len()) {
            Some((moved, rest)) => moved.actual.join(rest).components().collect(),
            None => self.path.join(path).components().collect(),
        }
    }

    /// The reverse of [`UserHome::locate`].
    pub fn name_of(&self, path: &Path) -> Option<PathBuf> {
        let moved = self
            .moved
            .iter()
            .rev()
            .find_map(|moved| Some(moved.usual.join(path.strip_prefix(&moved.actual).ok()?)));
        moved
            .or_else(|| Some(path.strip_prefix(&self.path).ok()?.to_owned()))
            .map(|name| name.components().collect())
    }

    /// As a user would write it in a setting.
    pub fn shortened(&self, path: &Path) -> String {
        let inside = path
            .strip_prefix(&self.path)
            .ok()
            .or_else(|| path.strip_prefix(self.path.canonicalize().ok()?).ok());
        let short: PathBuf =
            inside.map_or(path.to_owned(), |rest| Path::new("~").iter().chain(rest).collect());
        short.display().to_string()
    }
}

/// `path` without links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let existing =
        path.ancestors().find_map(|outer| Some((outer.canonicalize().ok()?, path.strip_prefix(outer).ok()?)));
    existing.map_or(path.to_owned(), |(outer, rest)| outer.iter().chain(rest).collect())
}

/// Whether no folder above `path` is a link. A child could make one, to have Looper change a file elsewhere.
pub fn has_no_link_above(path: &Path) -> bool {
    path.parent().is_some_and(|folder| resolved(folder) == folder)
}
