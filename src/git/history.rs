//! Questions about commits that only the git program answers well.

use super::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result};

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
        listing.lines().map(|id| CommitId::try_from(id.to_owned()).cannot("list commits")).collect()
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
