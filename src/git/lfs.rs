//! Git LFS. Its filter would download whatever it lacks, so Looper checks out pointers and then asks only for
//! content that the user's store has. Content travels with `push` and `pull` alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Deserialize;

use super::command::Git;
use super::objects::access::Objects;
use super::refs::own::RefName;
use super::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result, TreeId};
use crate::process::{LogError, remove_tree};

pub(super) const SKIP_SMUDGE: &str = "GIT_LFS_SKIP_SMUDGE";
const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";
const LARGEST_POINTER: u64 = 1024;
/// Beside the store's `objects`. `git lfs prune` does not know Looper's refs, and would drop what only they point to.
const KEPT_FOLDER: &str = "looper";
const ARGUMENTS_AT_ONCE: usize = 500;

pub struct Lfs {
    objects: PathBuf,
    /// The user's filter settings, without the `--skip` of `git lfs install --skip-smudge`.
    filter: Vec<String>,
}

/// The SHA-256 by which a pointer names its content.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct ContentId(String);

impl ContentId {
    fn from_pointer_line(line: &[u8]) -> Option<Self> {
        let hex = line.strip_prefix(b"oid sha256:")?;
        (hex.len() == 64 && hex.iter().all(u8::is_ascii_hexdigit)).then(|| Self(hex.as_bstr().to_string()))
    }

    pub fn from_pointer_file(file: &Path) -> Option<Self> {
        file.symlink_metadata().ok().filter(|found| found.is_file() && found.len() < LARGEST_POINTER)?;
        Self::from_pointer(&fs::read(file).ok()?)
    }

    fn from_pointer(pointer: &[u8]) -> Option<Self> {
        pointer.strip_prefix(POINTER_START)?.lines().find_map(Self::from_pointer_line)
    }
}

impl Lfs {
    /// Absent unless the filter is configured.
    pub fn of(repository: &Repository) -> Result<Option<Self>> {
        let (mut storage, mut filter) = (PathBuf::from("lfs"), Vec::new());
        for (name, value) in repository
            .settings(|name| ["filter.lfs.process", "filter.lfs.smudge", "lfs.storage"].contains(&name))?
        {
            if name == "lfs.storage" {
                storage = value.into();
            } else {
                filter.push(format!("{name}={}", value.replace(" --skip", "")));
            }
        }
        let objects = repository.common_dir.join(storage).join("objects");
        Ok((!filter.is_empty()).then_some(Self { objects, filter }))
    }

    /// Puts the content back into the store if it was pruned from there.
    pub fn has(&self, id: &ContentId) -> bool {
        let (object, kept) = self.places_of(id);
        object.is_file() || (kept.is_file() && link(&kept, &object).is_ok())
    }

    /// Where the store has the content, and where Looper keeps a second name for it.
    fn places_of(&self, ContentId(hex): &ContentId) -> (PathBuf, PathBuf) {
        (
            self.objects.join(&hex[..2]).join(&hex[2..4]).join(hex),
            self.objects.with_file_name(KEPT_FOLDER).join(hex),
        )
    }

    pub fn smudging(&self, git: Git) -> Git {
        // The dummy URL keeps git-lfs from downloading an object that has vanished meanwhile.
        let offline = ["lfs.fetchinclude=", "lfs.fetchexclude=", "lfs.url=file:///dev/null"];
        let settings = self.filter.iter().map(String::as_str).chain(offline);
        settings.fold(git, Git::config).env(SKIP_SMUDGE, "0")
    }
}

fn link(file: &Path, name: &Path) -> std::io::Result<()> {
    fs::create_dir_all(name.parent().unwrap_or(name)).and_then(|()| fs::hard_link(file, name))
}

impl Repository {
    /// Keeps `git lfs prune` from dropping the content that the files of `new` point to, and those of `old` do not.
    pub fn keep_lfs_content(&self, objects: &Objects, old: &TreeId, new: &TreeId) -> Result<()> {
        let Some(lfs) = Lfs::of(self)?.filter(|lfs| lfs.objects.exists()) else { return Ok(()) };
        let files = objects.diff(old, new)?.into_iter().filter_map(|change| change.new);
        let small = files.filter(|file| objects.blob_size(*file).is_some_and(|size| size < LARGEST_POINTER));
        for id in small.filter_map(|file| ContentId::from_pointer(&objects.blob(file).ok()?)) {
            let (object, kept) = lfs.places_of(&id);
            if object.is_file() && !kept.exists() {
                link(&object, &kept).log_error("keep an LFS object");
            }
        }
        Ok(())
    }

    pub fn release_lfs_content(&self) -> Result<()> {
        let folder = Lfs::of(self)?.map(|lfs| lfs.objects.with_file_name(KEPT_FOLDER));
        folder.map_or(Ok(()), |folder| remove_tree(&folder).cannot_at("remove", &folder))
    }

    /// The files of `HEAD` whose content has not been fetched. Empty where `git lfs` cannot say.
    pub fn missing_lfs_files(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listing {
            files: Vec<Listed>,
        }
        #[derive(Deserialize)]
        struct Listed {
            name: String,
            downloaded: bool,
        }
        // In a repository that has never used it, `git lfs` would write to the configuration.
        if Lfs::of(self)?.is_none_or(|lfs| !lfs.objects.exists()) {
            return Ok(Vec::new());
        }
        let printed = self.git().args(["lfs", "ls-files", "--json", "HEAD"]).run().unwrap_or_default();
        let files = serde_json::from_slice(&printed).map(|Listing { files }| files).unwrap_or_default();
        Ok(files.into_iter().filter(|file| !file.downloaded).map(|file| file.name).collect())
    }

    /// Does the work of the `pre-push` hook of Git LFS, which Looper does not run.
    pub(super) fn push_lfs_content(&self, remote: &str) -> Result<()> {
        self.push_added_content(remote, &code_of_runs(|name| RefName::looper(name)), Git::interactive)
    }

    /// For the commits of a branch, and while nobody is there to type a password.
    pub fn push_lfs_content_between(&self, url: &str, old: &CommitId, new: &CommitId) -> Result<()> {
        self.push_added_content(url, &[format!("{old}..{new}")], |git| git)
    }

    fn push_added_content(
        &self,
        remote: &str,
        revisions: &[String],
        configure: fn(Git) -> Git,
    ) -> Result<()> {
        let Some(lfs) = Lfs::of(self)?.filter(|lfs| lfs.objects.exists()) else { return Ok(()) };
        let added = self.added_pointers(revisions)?.into_iter();
        let ids = added.filter(|(_, id)| lfs.has(id)).map(|(_, ContentId(hex))| hex);
        self.transfer(&["push", "--object-id"], remote, ids.collect(), configure)
    }

    /// For the run under [`RefName::incoming`].
    pub(super) fn fetch_lfs_content(&self, remote: &str) -> Result<()> {
        let is_bundle = self.root.join(remote).is_file();
        let Some(lfs) = Lfs::of(self)?.filter(|_| !is_bundle) else { return Ok(()) };
        let added = self.added_pointers(&code_of_runs(|name| RefName::incoming(name)))?.into_iter();
        self.transfer(
            &["fetch"],
            remote,
            added.filter(|(_, id)| !lfs.has(id)).map(|(at, _)| at).collect(),
            Git::interactive,
        )
    }

    /// What these commits point to and no remote's branch does, each with the commit that added it.
    fn added_pointers(&self, revisions: &[String]) -> Result<Vec<(String, ContentId)>> {
        let git = self.git().args(["log", "--format=%H", "--patch", "--unified=0", "-G^oid sha256:"]);
        let patches = git
            .args(["--diff-merges=first-parent", "--no-color", "--no-ext-diff", "--no-textconv"])
            .args(["--no-show-signature", "--no-renames", "--root"])
            .args(revisions)
            .args(["--not", "--remotes", "--"])
            .run()?;
        let (mut commit, mut added) = (String::new(), Vec::new());
        for line in patches.lines() {
            if !line.is_empty() && line.iter().all(u8::is_ascii_hexdigit) {
                commit = line.as_bstr().to_string();
            }
            added.extend(
                line.strip_prefix(b"+").and_then(ContentId::from_pointer_line).map(|id| (commit.clone(), id)),
            );
        }
        Ok(added)
    }

    fn transfer(
        &self,
        command: &[&str],
        remote: &str,
        wanted: BTreeSet<String>,
        configure: fn(Git) -> Git,
    ) -> Result<()> {
        // `git lfs` takes a path only as a URL.
        let is_named =
            || self.settings(|name| name == format!("remote.{remote}.url")).map(|urls| !urls.is_empty());
        let address = match self.root.join(remote).canonicalize() {
            Ok(path) if !is_named()? => format!("file://{}", path.display()),
            _ => remote.to_owned(),
        };
        for some in Vec::from_iter(wanted).chunks(ARGUMENTS_AT_ONCE) {
            let git = configure(self.git()).args(["lfs"]).args(command).args(["--", &address]).args(some);
            git.run().map_err(|problem| {
                Problem::new(
                    format!("the run's Git LFS files could not be exchanged with {remote}: {problem}"),
                    "Make sure that `git lfs push` and `git lfs fetch` work with that remote.",
                )
            })?;
        }
        Ok(())
    }
}

fn code_of_runs(folder: impl Fn(&str) -> RefName) -> [String; 2] {
    ["runs/*", "attempts/*"].map(|name| format!("--glob={}", folder(name)))
}
