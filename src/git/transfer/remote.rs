//! Exchanges a whole run with a remote.

use std::fs::File;

use crate::git::command::Git;
use crate::git::refs::own::RefName;
use crate::git::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result};

impl Repository {
    /// Pushes all of Looper's refs but those under `except`, or none. Nothing is forced.
    pub fn push_run(&self, remote: &str, except: Option<&RefName>) -> Result<()> {
        self.push_lfs_content(remote)?;
        let all = RefName::looper("*");
        let git = self.git().interactive();
        let git = git.args([
            "push",
            "--atomic",
            "--porcelain",
            "--no-follow-tags",
            "--no-recurse-submodules",
            "--",
            remote,
        ]);
        let output = git
            .args([format!("{all}:{all}")])
            .args(except.map(|name| format!("^{name}")))
            .run_accepting(&[0, 1, 128])?;
        if String::from_utf8_lossy(&output.stdout).contains("[rejected]") {
            return Err(Problem::new(
                format!("{remote} has events that this repository lacks, so nothing was pushed"),
                format!("Run `looper pull {}` first.", shell_words::quote(remote)),
            ));
        }
        if String::from_utf8_lossy(&output.stdout).contains("[remote rejected]") {
            return Err(Problem::new(
                format!("{remote} declined the run: {}", String::from_utf8_lossy(&output.stderr).trim()),
                "Allow refs/looper/* there, or push the run to another repository.",
            ));
        }
        output.status.success().then_some(()).ok_or_else(|| unreachable_remote(remote, &output.stderr))
    }

    /// Fetches the remote's run into [`RefName::incoming`], and touches no other ref.
    pub fn fetch_run(&self, remote: &str) -> Result<()> {
        let git = self.git().config("core.fsync=objects,reference").interactive().args([
            "fetch",
            "--quiet",
            "--atomic",
            "--no-prune",
            "--no-tags",
            "--refmap=",
            "--no-filter",
        ]);
        let git = git.args([
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--no-auto-maintenance",
            "--",
            remote,
        ]);
        let refspec = format!("+{}:{}", RefName::looper("*"), RefName::incoming("*"));
        let output = git.args([refspec]).run_accepting(&[0, 1, 128])?;
        output.status.success().then_some(()).ok_or_else(|| unreachable_remote(remote, &output.stderr))?;
        self.fetch_lfs_content(remote)
    }

    /// In a partial clone a plain fetch leaves objects out, and gix cannot ask for them as git does.
    pub fn fetch_missing_objects(&self, except: &RefName) -> Result<()> {
        let (wanted, unwanted) = (format!("--glob={}", RefName::looper("*")), format!("--exclude={except}"));
        self.fetch_missing(&[&unwanted, &wanted, "--not", "--branches", "--remotes"], Git::interactive)
    }

    /// Git would fetch them as it needs them, but into a scratch directory that no workspace's `.git` sees.
    pub fn fetch_missing_files(&self, commit: &CommitId) -> Result<()> {
        if !self.is_partial_clone() {
            return Ok(());
        }
        self.fetch_missing(&["--no-walk", "--ignore-missing", commit.as_ref()], |git| git)
    }

    fn fetch_missing(&self, revisions: &[&str], configure: fn(Git) -> Git) -> Result<()> {
        let mut asked_for = String::new();
        // A tree that was missing names more objects.
        loop {
            let listing =
                self.git().args(["rev-list", "--objects", "--missing=print"]).args(revisions).line()?;
            let missing: String =
                listing.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix('?')?))).collect();
            if missing.is_empty() || missing == asked_for {
                return Ok(());
            }
            let nowhere = File::create("/dev/null").cannot("open /dev/null")?;
            // It asks the remote for all of them at once.
            let git = configure(self.git()).args(["pack-objects", "--quiet", "--stdout", "--window=0"]);
            git.input(missing.as_str()).output_file(nowhere).run().map_err(|problem| {
                Problem::new(
                    format!("this partial clone lacks parts of the run, and cannot fetch them: {problem}"),
                    "Make sure that `git fetch` works here.",
                )
            })?;
            asked_for = missing;
        }
    }

    pub fn is_partial_clone(&self) -> bool {
        let mut packs = self.objects_dir().join("pack").read_dir().into_iter().flatten().flatten();
        packs.any(|file| file.path().extension().is_some_and(|extension| extension == "promisor"))
    }
}

fn unreachable_remote(remote: &str, said: &[u8]) -> Problem {
    Problem::new(
        format!("git could not use {remote}: {}", String::from_utf8_lossy(said).trim()),
        "Name a remote, a URL or a path that `git fetch` accepts.",
    )
}
