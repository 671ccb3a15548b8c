//! The user's repository: where it is, and what state its checkout is in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::command::{Git, split_fields};
use super::objects::access::Objects;
use super::objects::database::{Database, RecentObjects};
use super::query_cache::QueryCache;
use super::refs::updater::RefUpdaters;
use crate::model::{CheckoutId, CommitId, Context, Home, Problem, Result, text};

const OLDEST_GIT: (u32, u32) = (2, 39);
pub(super) const TRACKED_IGNORED: [&str; 5] =
    ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of the working directory.
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by all linked worktrees.
    pub common_dir: PathBuf,
    pub timeout: Option<Duration>,
    pub(super) hash: gix::hash::Kind,
    pub(super) shared: Arc<Shared>,
}

/// What the copies of one [`Repository`] share, so as to start fewer processes.
#[derive(Debug, Default)]
pub(super) struct Shared {
    pub ref_updaters: RefUpdaters,
    pub queries: QueryCache,
    pub recent_objects: Arc<RecentObjects>,
    pub has_tried_recent_history: AtomicBool,
}

impl Repository {
    /// The repository that `directory` is in, if any.
    pub fn discover(directory: &Path) -> Result<Option<Self>> {
        let output = Git::at(directory, None)
            .args(["rev-parse", "--path-format=absolute", "--show-object-format"])
            .args(["--show-toplevel", "--git-dir", "--git-common-dir"])
            .run_accepting(&[0, 128])?;
        let said = output.stderr.trim().to_str_lossy();
        if said.contains("not a git repository (or any") {
            return Ok(None);
        }
        let lines: Vec<_> = output.stdout.lines().collect();
        let &[hash, root, git_dir, common_dir] = lines.as_slice() else {
            supported_version()?;
            return Err(Problem::new(
                format!("git cannot use {} as a working directory: {said}", directory.display()),
                "Run Looper inside a checkout in which `git status` works.",
            ));
        };
        let path = |bytes: &[u8]| bytes.to_path_lossy().into_owned();
        Ok(Some(Self {
            root: path(root),
            git_dir: path(git_dir),
            common_dir: path(common_dir),
            timeout: None,
            hash: hash_named(hash),
            shared: Arc::default(),
        }))
    }

    /// The repository around the current directory, if this one is gone from its path.
    pub fn after_move(&self) -> Option<Self> {
        let directory = std::env::current_dir().ok().filter(|_| !self.git_dir.exists())?;
        Some(Self { timeout: self.timeout, ..Self::discover(&directory).ok()?? })
    }

    pub fn init(directory: &Path) -> Result<Self> {
        Git::at(directory, None).args(["init", "--quiet"]).run()?;
        Self::discover(directory)?.ok_or_else(|| {
            Problem::of_machine(format!("git init left no repository in {}", directory.display()))
        })
    }

    /// A new repository with the directory's files as its first commit. Never for a user's project.
    pub fn create_sample(directory: &Path, message: &str) -> Result<Self> {
        let repository = Self::init(directory)?;
        repository.git().args(["add", "--all", "--force"]).run()?;
        let git = repository.git().config("user.name=Looper demo").config("user.email=looper@localhost");
        git.args(["commit", "--quiet", "--no-gpg-sign", "--message", message]).run()?;
        Ok(repository)
    }

    /// Refuses what a run could only get wrong.
    pub fn require_supported(&self) -> Result<()> {
        supported_version().map(drop)
    }

    pub(super) fn git(&self) -> Git {
        self.git_in(&self.root)
    }

    pub(super) fn git_in(&self, work_tree: &Path) -> Git {
        Git::at(work_tree, self.timeout).env("GIT_DIR", &self.git_dir).env("GIT_WORK_TREE", work_tree)
    }

    pub fn objects_dir(&self) -> PathBuf {
        self.common_dir.join("objects")
    }

    /// What is written through it stays in memory until [`super::Packs::store`].
    pub fn objects(&self) -> Objects {
        Objects {
            database: Database::buffered(self.objects_dir(), self.hash, self.shared.recent_objects.clone()),
        }
    }

    /// Survives a move of the checkout, and differs for a fresh clone at the same path.
    pub fn checkout_id(&self) -> Result<CheckoutId> {
        fingerprint(&self.git_dir)
    }

    pub fn home(&self) -> Result<Home> {
        let system = rustix::system::uname();
        let host = OsStr::from_bytes(system.nodename().to_bytes());
        let address = format!("{:?} {:?}", host, self.common_dir);
        Ok(Home { repository: fingerprint(&self.common_dir)?, address: text::digest(address.as_bytes()) })
    }

    /// Where git looks for the user's hooks.
    pub fn hooks_dir(&self) -> Result<PathBuf> {
        let configured = self.overridden_setting("core.hooksPath", "--type=path")?;
        Ok(configured.map_or_else(|| self.common_dir.join("hooks"), |path| self.root.join(path)))
    }

    /// The last value is Looper's own override, so the user's is the one before it.
    fn overridden_setting(&self, name: &str, kind: &str) -> Result<Option<String>> {
        Ok(self
            .git()
            .args(["config", kind, "--get-all", name])
            .line()?
            .lines()
            .rev()
            .nth(1)
            .map(str::to_owned))
    }

    /// Absent before the first commit.
    pub fn head(&self) -> Result<Option<CommitId>> {
        let id = self.git().args(["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]).optional_line()?;
        id.map(CommitId::try_from).transpose().cannot("read HEAD")
    }

    /// The git command that the user is in the middle of.
    pub fn unfinished_command(&self) -> Option<&'static str> {
        [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ]
        .into_iter()
        .find_map(|(marker, command)| self.git_dir.join(marker).exists().then_some(command))
    }

    /// The commit that a revision names, as the user typed it.
    pub fn find_commit(&self, revision: &str) -> Result<Option<CommitId>> {
        let git = self.git().args([
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        // Git exits with 128 if a branch has no upstream.
        let found = git.run_accepting(&[0, 1, 128])?.stdout;
        Ok(CommitId::try_from(String::from_utf8_lossy(&found).trim().to_owned()).ok())
    }

    pub fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        let id = self.git().args(["merge-base", a.as_ref(), b.as_ref()]).optional_line()?;
        id.map(CommitId::try_from).transpose().cannot("find a merge base")
    }

    /// The paths in the user's index, less those whose changes they have told git to overlook.
    pub fn tracked_files(&self) -> Result<Vec<BString>> {
        let entries = self.git().args(["ls-files", "-z", "-v"]).fields()?;
        Ok(entries.iter().filter_map(|entry| Some(entry.strip_prefix(b"H ")?.into())).collect())
    }

    /// The paths that the user tracks although an ignore rule matches them.
    pub fn tracked_ignored_files(&self) -> Result<Vec<BString>> {
        self.git().args(TRACKED_IGNORED).fields()
    }

    /// Those of `paths` that are untracked and ignored.
    pub fn ignored_among(&self, paths: &[BString]) -> Result<Vec<BString>> {
        check_ignore(self.git().args(["check-ignore"]), paths)
    }

    /// Those of `paths` that the `.gitignore` files in `rules` would hide.
    pub fn ignored_under(&self, rules: &Path, paths: &[BString]) -> Result<Vec<BString>> {
        check_ignore(self.git_in(rules).args(["check-ignore", "--no-index"]), paths)
    }
}

fn check_ignore(git: Git, paths: &[BString]) -> Result<Vec<BString>> {
    // The prefix keeps a name that starts with a colon from being read as a pattern.
    let paths: Vec<BString> = paths.iter().map(|path| [b"./", path.as_slice()].concat().into()).collect();
    let ignored =
        split_fields(&git.args(["-z", "--stdin"]).input_paths(&paths).run_accepting(&[0, 1])?.stdout);
    Ok(ignored.iter().map(|path| path.strip_prefix(b"./").unwrap_or(path).into()).collect())
}

pub(super) fn hash_named(name: &[u8]) -> gix::hash::Kind {
    if name == b"sha256" { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 }
}

/// As git states it.
pub fn supported_version() -> Result<String> {
    let version = Git::at(Path::new("/"), None).args(["version"]).line()?;
    let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(found) if found < OLDEST_GIT => Err(Problem::new(
            format!("{version} is too old"),
            format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1),
        )),
        _ => Ok(version),
    }
}

fn fingerprint(directory: &Path) -> Result<CheckoutId> {
    let found = std::fs::metadata(directory).cannot_at("read", directory)?;
    Ok(CheckoutId::from_fingerprint(format!("{} {:?}", found.ino(), found.created().ok()).as_bytes()))
}
