//! Commits on the user's own branch. Only `looper land` does this, and only because it was asked to.

use super::{Repository, Scratch};
use crate::model::{CommitId, Context, Problem, Result, TreeId};

impl Scratch {
    /// A commit with the user's identity, signed if their configuration says so.
    pub fn commit_as_user(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        // As in `git -c user.email=... looper land`.
        const GIVEN: &str = "GIT_CONFIG_PARAMETERS";
        let as_typed =
            || std::env::var_os(GIVEN).into_iter().fold(self.git(), |git, given| git.env(GIVEN, given));
        let signs = as_typed().args(["config", "--type=bool", "commit.gpgSign"]).optional_line()?.as_deref()
            == Some("true");
        let git =
            as_typed().interactive().args(["commit-tree", tree.as_ref()]).args(signs.then_some("--gpg-sign"));
        let id =
            git.args(parent.into_iter().flat_map(|parent| ["-p", parent.as_ref()])).input(message).line();
        let id = id.map_err(|problem| {
            Problem::new(problem.cause, "Nothing was committed. Make sure that `git commit` works here.")
        })?;
        CommitId::try_from(id).cannot("make a commit")
    }
}

impl Repository {
    /// Moves `HEAD` and the index forward, keeping what the user has staged. Files are not touched.
    pub fn advance_head(&self, old: Option<&CommitId>, old_tree: &TreeId, new: &CommitId) -> Result<()> {
        let carry_index = |from: &str, to: &str| self.git().args(["read-tree", "-m", "-i", from, to]).run();
        carry_index(old_tree.as_ref(), new.as_ref()).map_err(|problem| {
            Problem::new(
                problem.cause,
                "Nothing was committed. Unstage your changes to those files, and run `looper land` again.",
            )
        })?;
        let git = self.git().config("core.logAllRefUpdates=true").config("core.fsync=reference");
        let moved = git
            .args(["update-ref", "-m", "looper land", "HEAD", new.as_ref(), old.map_or("", AsRef::as_ref)])
            .run();
        if moved.is_err() {
            carry_index(new.as_ref(), old_tree.as_ref())?;
        }
        self.git().args(["update-index", "-q", "--refresh"]).run_accepting(&[0, 1])?;
        moved.map(drop)
    }
}
