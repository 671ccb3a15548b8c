//! Questions about commits that only the git program answers well.

use super::repository::Repository;
use crate::model::{CommitId, Context, Problem, ProjectPath, Result};

use super::objects::access::{Entry, EntryKind};
use jiff::Timestamp;
use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;

/// `HEAD` names nothing before the first commit.
const USERS_HISTORY: [&str; 6] = ["--branches", "--tags", "--remotes", "--ignore-missing", "HEAD", "--"];

impl Repository {
    /// Whether `tip` is `commit` or comes after it.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        let git = self.git().args(["merge-base", "--is-ancestor", commit.as_ref(), tip.as_ref()]);
        // A commit that is gone is on no branch.
        Ok(git.run_accepting(&[0, 1, 128])?.status.success())
    }

    /// Whether every object that `commit` reaches is there.
    pub fn is_whole(&self, commit: &CommitId) -> bool {
        self.git().args(["rev-list", "--objects", "--quiet", commit.as_ref()]).run().is_ok()
    }

    /// The first-parent commits of a range as the user typed it, oldest first.
    pub fn commits_in(&self, range: &str) -> Result<Vec<CommitId>> {
        let listing = self
            .git()
            .args(["rev-list", "--first-parent", "--reverse", "--end-of-options", range, "--"])
            .line();
        let listing = listing.map_err(|problem| {
            Problem::new(problem.cause, "Name a range as for `git log`, such as main..HEAD.")
        })?;
        commit_ids(&listing)
    }

    /// How many commits `tip` has that `other` lacks.
    pub fn commits_ahead(&self, tip: &CommitId, other: &CommitId) -> Result<usize> {
        self.git()
            .args(["rev-list", "--count", &format!("{other}..{tip}")])
            .line()?
            .parse()
            .cannot("count commits")
    }

    /// The commits with code that `refs/looper/` reaches and the user's own refs do not, parents first.
    pub fn commits_only_in_runs(&self) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", "--topo-order", "--reverse"]);
        let git =
            git.args(["evidence/*", "journal", "notes"].map(|name| format!("--exclude=refs/looper/{name}")));
        commit_ids(&git.args(["--glob=refs/looper", "--not"]).args(USERS_HISTORY).line()?)
    }

    /// Those of `files` whose content is in any commit of the user's.
    pub fn in_users_history(&self, files: impl Iterator<Item = Entry>) -> Result<HashSet<Entry>> {
        let mut files: HashSet<_> = files.collect();
        if !files.is_empty() {
            let git = self.git().args(["rev-list", "--objects", "--no-object-names", "--missing=allow-any"]);
            let listing = git.args(USERS_HISTORY).line()?;
            let known: HashSet<_> = listing.lines().collect();
            files.retain(|file| file.kind == EntryKind::Commit || known.contains(file.hex().as_str()));
        }
        Ok(files)
    }

    /// The last few commits up to `tip` that changed this file.
    pub fn latest_changes_of(&self, tip: &CommitId, path: &[u8]) -> Result<Vec<CommitId>> {
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1").args([
            "rev-list",
            "--max-count=20",
            tip.as_ref(),
            "--",
        ]);
        commit_ids(&git.args([std::ffi::OsStr::from_bytes(path)]).line()?)
    }

    /// The latest contents that a file has had up to any of `tips`, on every side of a merge.
    pub fn versions_of(&self, path: &ProjectPath, tips: &[CommitId]) -> Result<Vec<Vec<u8>>> {
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1");
        let git = git
            .args(["rev-list", "--full-history", "--max-count=200"])
            .args(tips.iter().map(AsRef::<str>::as_ref));
        let objects = self.objects();
        let version = |commit: &CommitId| objects.resolve_file(&objects.tree_of(commit)?, path);
        let commits = commit_ids(&git.args(["--", path.as_ref()]).line()?)?;
        // A partial clone lacks old files.
        Ok(commits.iter().filter_map(|commit| version(commit).ok().flatten()).collect())
    }

    /// The last commit of each of the user's branches.
    pub fn branch_tips(&self) -> Result<Vec<CommitId>> {
        commit_ids(&self.git().args(["rev-parse", "--branches"]).line()?)
    }

    /// The lines that start with `prefix` in the messages up to `tip`, without it. Older commits are not read.
    pub fn trailers_since(&self, tip: &CommitId, since: Timestamp, prefix: &str) -> Result<HashSet<String>> {
        let git =
            self.git().args(["rev-list", "--format=%B", &format!("--max-age={}", since.as_second().max(0))]);
        let messages = git.args([tip.as_ref(), "--"]).line()?;
        Ok(messages.lines().filter_map(|line| Some(line.trim().strip_prefix(prefix)?.to_owned())).collect())
    }

    /// The newest first.
    pub fn stashes(&self) -> Result<Vec<CommitId>> {
        let output =
            self.git().args(["rev-list", "--walk-reflogs", "refs/stash", "--"]).run_accepting(&[0, 128])?;
        commit_ids(&String::from_utf8_lossy(&output.stdout))
    }

    /// Every commit in the repository, whether a ref reaches it or not.
    pub fn all_commits(&self) -> Result<Vec<CommitId>> {
        let git = self.git().args([
            "cat-file",
            "--batch-all-objects",
            "--unordered",
            "--batch-check=%(objecttype) %(objectname)",
        ]);
        let listing = String::from_utf8_lossy(&git.run_accepting(&[0, 1, 128])?.stdout).into_owned();
        Ok(listing
            .lines()
            .filter_map(|line| CommitId::try_from(line.strip_prefix("commit ")?.to_owned()).ok())
            .collect())
    }

    /// The bytes that `commit` keeps on disk beyond what `others` do.
    pub fn disk_usage(&self, commit: &CommitId, others: &[&CommitId]) -> Result<u64> {
        let git = self.git().args(["rev-list", "--objects", "--disk-usage", commit.as_ref(), "--not"]);
        git.args(others.iter().map(|id| id.as_ref() as &str)).line()?.parse().cannot("measure a commit")
    }

    /// The bytes that `refs/looper/` keeps on disk beyond what branches and tags do.
    pub fn disk_usage_of_runs(&self) -> Result<u64> {
        let git = self.git().args([
            "rev-list",
            "--objects",
            "--disk-usage",
            "--glob=refs/looper",
            "--not",
            "--branches",
            "--tags",
        ]);
        git.line()?.parse().cannot("measure the runs")
    }

    /// The patch for `paths`, as text even if attributes call them binary. With no paths, the patch for
    /// every file.
    pub fn patch_of(&self, old: &CommitId, new: &CommitId, paths: &[&str]) -> Result<Vec<u8>> {
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "1").args([
            "diff-tree",
            "-r",
            "--patch",
            "--find-renames",
        ]);
        git.args((!paths.is_empty()).then_some("--text"))
            .args([old.as_ref(), new.as_ref(), "--"])
            .args(paths)
            .run()
    }

    /// The first files that differ, with their numbers of lines, and the totals.
    pub fn diff_summary(&self, old: &CommitId, new: &CommitId) -> Result<String> {
        let git = self.git().config("core.quotePath=false").args([
            "diff-tree",
            "-r",
            "--find-renames",
            "--stat=100,80,30",
        ]);
        git.args(["--stat-graph-width=10", old.as_ref(), new.as_ref()]).line()
    }

    pub fn diff(&self, old: &CommitId, new: &CommitId, stat_only: bool) -> Result<String> {
        let form = if stat_only { "--stat" } else { "--patch" };
        let git = self.git().config("core.quotePath=false").args([
            "diff-tree",
            "-r",
            "--find-renames",
            form,
            old.as_ref(),
            new.as_ref(),
        ]);
        Ok(String::from_utf8_lossy(&git.run()?).into_owned())
    }
}

pub(super) fn commit_ids(listing: &str) -> Result<Vec<CommitId>> {
    listing.lines().map(|id| CommitId::try_from(id.to_owned()).cannot("list commits")).collect()
}
