//! The line of `looper.toml` that allows what was denied.

use std::path::{Path, PathBuf};

use super::Reader;
use crate::operation::isolation::user_home::resolved;

impl Reader<'_> {
    /// Opens a tool's whole folder in the user's home, or else the nearest folder that exists, but never one that holds the
    /// home or the checkout. Absent if the user could not write there either.
    pub(super) fn to_write(&self, path: &Path) -> Option<String> {
        let existing = path.ancestors().find(|outer| outer.exists())?;
        rustix::fs::access(existing, rustix::fs::Access::WRITE_OK).ok()?;
        let (user, checkouts) = (&self.child.user, &self.child.checkouts);
        let home = resolved(&user.path);
        let holders =
            [".config", ".local/share", ".local/state", ".cache"].map(|name| resolved(&user.locate(name)));
        let is_tools = |folder: &&Path| {
            let is_dot_folder =
                folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            folder.parent().is_some_and(|outer| {
                holders.iter().any(|holder| holder == outer) || (outer == home && is_dot_folder)
            })
        };
        let is_too_wide = |folder: &Path| {
            holders.contains(&folder.into())
                || checkouts.roots.iter().chain([&home]).any(|own| own.starts_with(folder))
        };
        let nearest = if existing.is_dir() { existing } else { existing.parent()? };
        let folder =
            existing.ancestors().find(is_tools).filter(|folder| !is_too_wide(folder)).unwrap_or(nearest);
        let open = if is_too_wide(folder) {
            path.ancestors().find(|inner| inner.parent() == Some(folder))?
        } else {
            folder
        };
        let line = self.paths_line("sandbox_writable", &self.terms.sandbox_writable, [open]);
        Some(if open.exists() {
            format!("To allow that, {line}")
        } else {
            format!("To allow that, create {}, then {line}", user.shortened(open))
        })
    }

    pub(super) fn to_read(&self, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> String {
        self.paths_line("sandbox_readable", &self.terms.sandbox_readable, paths)
    }

    pub(super) fn to_keep(&self, variable: &str) -> String {
        line("keep_env", self.terms.keep_env.iter().map(String::as_str).chain([variable]))
    }

    /// A key replaces its earlier value, so the line repeats what is `listed`.
    fn paths_line(
        &self,
        setting: &str,
        listed: &[PathBuf],
        more: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> String {
        let paths = listed.iter().cloned().chain(more.into_iter().map(Into::into));
        line(setting, paths.map(|path| self.child.user.shortened(&path)))
    }
}

fn line(setting: &str, values: impl Iterator<Item = impl Into<toml::Value>>) -> String {
    format!(
        "put this line in looper.toml and start Looper again: {setting} = {}",
        toml::Value::Array(values.map(Into::into).collect())
    )
}
