//! Asks git for the user's settings and refs. Every workspace needs them, so the answers are cached.

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::query_cache::Settings;
use super::repository::Repository;
use crate::model::Result;

const USERS_REFS: [&str; 3] = ["refs/heads", "refs/remotes", "refs/tags"];

impl Repository {
    /// The wanted names, each with its value, the winning one last. Sections and keys are in lower case.
    pub(super) fn settings(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let mut values = self.all_settings()?.values;
        values.retain(|(name, _)| is_wanted(name));
        Ok(values)
    }

    /// The files that the settings come from.
    pub fn settings_files(&self) -> Result<Vec<std::path::PathBuf>> {
        Ok(self.all_settings()?.files)
    }

    fn all_settings(&self) -> Result<Settings> {
        // A file may be included on one branch only.
        let files = |last: Option<&Settings>| {
            last.iter().flat_map(|last| last.files.clone()).chain([self.git_dir.join("HEAD")]).collect()
        };
        self.shared.queries.settings.get(files, || self.read_settings())
    }

    fn read_settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for [origin, setting] in
            self.git().args(["config", "-z", "--list", "--show-origin"]).fields()?.as_chunks().0
        {
            settings
                .files
                .extend(origin.strip_prefix(b"file:").map(|path| self.root.join(path.to_path_lossy())));
            let setting = setting.to_string();
            let (name, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            settings.values.push((name.to_owned(), value.to_owned()));
        }
        settings.files.dedup();
        Ok(settings)
    }

    /// Absent on a detached `HEAD`.
    pub fn branch(&self) -> Result<Option<String>> {
        let ask = || {
            let name = self.git().args(["symbolic-ref", "--quiet", "HEAD"]).optional_line()?;
            Ok(name.map(|name| name.strip_prefix("refs/heads/").unwrap_or(&name).to_owned()))
        };
        self.shared
            .queries
            .branch
            .get(|_| ["HEAD", "reftable/tables.list"].map(|name| self.git_dir.join(name)).into(), ask)
    }

    /// Branches, remotes' branches and tags, as lines of a `packed-refs` file. A symbolic one, such as
    /// `origin/HEAD`, is `NAME -> TARGET`.
    pub(super) fn users_refs(&self) -> Result<Vec<u8>> {
        // A ref moves by a rename, which shows on its folder.
        let files = |_: Option<&_>| {
            let walk = |name| {
                WalkDir::new(self.common_dir.join(name))
                    .into_iter()
                    .filter_entry(|entry| entry.file_type().is_dir())
            };
            let folders = USERS_REFS.into_iter().flat_map(walk).flatten().map(walkdir::DirEntry::into_path);
            folders
                .chain(["packed-refs", "reftable/tables.list"].map(|name| self.common_dir.join(name)))
                .collect()
        };
        let format =
            "--format=%(if)%(symref)%(then)%(refname) -> %(symref)%(else)%(objectname) %(refname)%(end)";
        self.shared
            .queries
            .users_refs
            .get(files, || self.git().args(["for-each-ref", format]).args(USERS_REFS).run())
    }
}
