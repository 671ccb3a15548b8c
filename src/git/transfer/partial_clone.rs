//! A partial clone lacks objects, which git fetches as it needs them. gix cannot, and an agent in the sandbox has no login
//! for the remote, so Looper fetches what is going to be read.

use std::fs::File;
use std::sync::atomic::Ordering;

use crate::git::command::Git;
use crate::git::refs::own::RefName;
use crate::git::repository::Repository;
use crate::model::{CommitId, Context, Problem, Result};
use crate::process::LogError;

/// The whole history may be too large, or the user would not have left it out.
const RECENT_COMMITS: &str = "--max-count=50";

impl Repository {
    pub fn is_partial_clone(&self) -> bool {
        let mut packs = self.objects_dir().join("pack").read_dir().into_iter().flatten().flatten();
        packs.any(|file| file.path().extension().is_some_and(|extension| extension == "promisor"))
    }

    /// What a plain fetch of a run has left out.
    pub fn fetch_missing_objects(&self, except: &RefName) -> Result<()> {
        let (wanted, unwanted) = (format!("--glob={}", RefName::looper("*")), format!("--exclude={except}"));
        self.fetch_missing(&[&unwanted, &wanted, "--not", "--branches", "--remotes"], Git::interactive)
    }

    /// Git would fetch them as it needs them, but into a scratch directory that no workspace's `.git` sees.
    pub fn fetch_missing_files(&self, commit: &CommitId) -> Result<()> {
        if !self.is_partial_clone() {
            return Ok(());
        }
        self.fetch_missing(&["--no-walk", "--ignore-missing", commit.as_ref()], Git::without_passphrase)
    }

    /// The settings with which a workspace's git fetches what is missing, as the user's does.
    pub(in crate::git) fn promisor_settings(&self) -> Result<Vec<(String, String)>> {
        let mut settings = self.settings(|name| {
            name.starts_with("remote.")
                && (name.ends_with(".promisor") || name.ends_with(".partialclonefilter"))
        })?;
        // Older versions of git named the remote here.
        let named = self.settings(|name| name == "extensions.partialclone")?;
        settings.extend(named.iter().map(|(_, remote)| (format!("remote.{remote}.promisor"), "true".into())));
        Ok(settings)
    }

    /// So that a workspace can show the latest commits, and compare with the upstream, even where it cannot reach the remote.
    /// It is tried once, since no task depends on it and a remote that is down can take long to say so.
    pub(in crate::git) fn fetch_recent_history(&self) -> Result<()> {
        if !self.is_partial_clone() || self.shared.has_tried_recent_history.load(Ordering::Relaxed) {
            return Ok(());
        }
        // Under a limit on size, all that is missing is large files.
        if !self.promisor_settings()?.iter().any(|(_, filter)| filter.contains("blob:limit")) {
            let recent = [RECENT_COMMITS, "--ignore-missing", "HEAD"];
            let upstream =
                self.git().args(["rev-parse", "--verify", "@{upstream}"]).line().unwrap_or("HEAD".into());
            let compared = ["--no-walk", "--ignore-missing", "refs/remotes/origin/HEAD", &upstream];
            self.fetch_missing(&recent, Git::without_passphrase)
                .and_then(|()| self.fetch_missing(&compared, Git::without_passphrase))
                .log_error("fetch the recent history");
        }
        self.shared.has_tried_recent_history.store(true, Ordering::Relaxed);
        Ok(())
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
}
