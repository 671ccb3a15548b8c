//! The user's branches. They move only for `looper land`, and for a run that was asked to deliver to one.

use crate::git::history::commit_ids;
use crate::git::repository::Repository;
use crate::model::{CommitId, Problem, ProjectPath, Result, TreeId};
use bstr::BString;
use std::collections::HashMap;

impl Repository {
    /// Moves `HEAD` and the index forward, keeping what the user has staged. Files are touched only `with_files`, and then as
    /// in a merge: never one that the user has changed.
    pub fn advance_head(
        &self,
        old: Option<&CommitId>,
        old_tree: &TreeId,
        new: &CommitId,
        with_files: bool,
    ) -> Result<()> {
        let refresh = || self.git().args(["update-index", "-q", "--refresh"]).run_accepting(&[0, 1]);
        let carry_index = |from: &str, to: &str| {
            self.keeping_index_flags(|| {
                self.git().args(["read-tree", "-m", if with_files { "-u" } else { "-i" }, from, to]).run()
            })
        };
        refresh()?;
        carry_index(old_tree.as_ref(), new.as_ref()).map_err(|problem| {
            Problem::new(
                problem.cause,
                format!(
                    "Nothing was committed. {} your changes to those files, and run `looper land` again.",
                    if with_files { "Commit or stash" } else { "Unstage" }
                ),
            )
        })?;
        let git = self.git().config("core.logAllRefUpdates=true").config("core.fsync=reference");
        let moved = git
            .args(["update-ref", "-m", "looper land", "HEAD", new.as_ref(), old.map_or("", AsRef::as_ref)])
            .run();
        if moved.is_err() {
            carry_index(new.as_ref(), old_tree.as_ref())?;
        }
        refresh()?;
        moved.map(drop)
    }

    /// `git read-tree` forgets, of each file that it updates, that the user has told git to overlook its changes.
    fn keeping_index_flags(&self, update: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        let list = || self.git().args(["ls-files", "-z", "-v"]).fields();
        let flagged: HashMap<_, _> = list()?
            .into_iter()
            .filter(|entry| !entry.starts_with(b"H"))
            .map(|entry| (entry[2..].to_vec(), entry[0]))
            .collect();
        update()?;
        if flagged.is_empty() {
            return Ok(());
        }
        let changed =
            list()?.into_iter().filter(|entry| flagged.get(&entry[2..]).is_some_and(|tag| *tag != entry[0]));
        let changed: Vec<BString> = changed.map(|entry| entry[2..].into()).collect();
        // A file outside a sparse checkout that a task has written is in the directory now, and rightly loses its flag.
        let is_sparse = self.git_dir.join("info/sparse-checkout").exists();
        for (option, tags) in
            [("--assume-unchanged", "hs"), ("--skip-worktree", if is_sparse { "" } else { "Ss" })]
        {
            let has_tag = |path: &&BString| tags.as_bytes().contains(&flagged[path.as_slice()]);
            let paths: Vec<_> = changed.iter().filter(has_tag).cloned().collect();
            self.git().args(["update-index", option, "-z", "--stdin"]).input_paths(&paths).run()?;
        }
        Ok(())
    }
}

impl Repository {
    fn branches(&self) -> Result<Vec<(String, CommitId)>> {
        let listing = self
            .git()
            .args(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads/"])
            .line()?;
        let entry = |line: &str| {
            line.split_once(' ')
                .and_then(|(name, id)| Some((name.to_owned(), id.to_owned().try_into().ok()?)))
        };
        Ok(listing.lines().filter_map(entry).collect())
    }

    pub fn branch_tip(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.branches()?.into_iter().find(|(own, _)| own == name).map(|(_, tip)| tip))
    }

    /// The commits at the end of a branch that no other branch, tag or remote has, the newest first.
    pub fn commits_only_on(&self, name: &str, tip: &CommitId) -> Result<Vec<CommitId>> {
        let git = self.git().args(["rev-list", "--first-parent", tip.as_ref(), "--not"]);
        let others = [&format!("--exclude={name}"), "--branches", "--tags", "--remotes", "--"];
        commit_ids(&git.args(others).line()?)
    }

    /// Going by the note that `git branch -m` leaves in the reflog.
    pub fn was_renamed(&self, old: &str, new: &str) -> Result<bool> {
        let git = self.git().args(["rev-list", "--walk-reflogs", "--fixed-strings"]);
        let git = git.args([
            format!("--grep-reflog=Branch: renamed refs/heads/{old} to"),
            format!("refs/heads/{new}"),
            "--".into(),
        ]);
        Ok(!git.run_accepting(&[0, 128])?.stdout.is_empty())
    }

    /// The first of `names` that git could create.
    pub fn free_branch(&self, names: impl IntoIterator<Item = String>) -> Result<Option<String>> {
        let taken = self.branches()?;
        let clashes = |a: &str, b: &str| format!("{a}/").starts_with(&format!("{b}/"));
        Ok(names
            .into_iter()
            .find(|name| !taken.iter().any(|(other, _)| clashes(name, other) || clashes(other, name))))
    }

    /// `HEAD`, and a free name for the branch of a run of `task_file`.
    pub fn start_of_branch_for(
        &self,
        task_file: &ProjectPath,
        also_taken: &[&str],
    ) -> Result<(CommitId, String)> {
        let head = self.head()?.ok_or_else(|| {
            Problem::new("a branch needs a commit to start from, and HEAD has none", "Make a first commit.")
        })?;
        Ok((head, self.default_branch_for(&task_file.slug(), also_taken)?))
    }

    /// `looper/SLUG`, with a number if that is taken.
    pub fn default_branch_for(&self, slug: &str, also_taken: &[&str]) -> Result<String> {
        // No branch can lie under another.
        let separator =
            if self.branch_tip("looper")?.is_some() || also_taken.contains(&"looper") { '-' } else { '/' };
        let names = (1..).map(|number| {
            if number == 1 {
                format!("looper{separator}{slug}")
            } else {
                format!("looper{separator}{slug}-{number}")
            }
        });
        Ok(self.free_branch(names.filter(|name| !also_taken.contains(&name.as_str())))?.unwrap_or_default())
    }

    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        let is_valid =
            self.git().args(["check-ref-format", &format!("refs/heads/{name}")]).optional_line()?.is_some();
        Ok(is_valid && !name.starts_with('-') && !name.starts_with("refs/") && !["HEAD", "@"].contains(&name))
    }

    /// In any worktree. One that is being rebased counts, although git shows no branch for it.
    pub fn is_checked_out(&self, name: &str) -> Result<bool> {
        let full = format!("refs/heads/{name}");
        let linked = std::fs::read_dir(self.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut rebased = linked.chain([self.common_dir.clone()]).flat_map(|git_dir| {
            ["rebase-merge", "rebase-apply"].map(|state| git_dir.join(state).join("head-name"))
        });
        let listing = self.git().args(["worktree", "list", "--porcelain", "-z"]).fields()?;
        Ok(listing.contains(&format!("branch {full}").into())
            || rebased.any(|file| std::fs::read_to_string(file).is_ok_and(|head| head.trim() == full)))
    }

    /// Only if it is still at `old`, or absent.
    pub fn move_branch(&self, name: &str, old: Option<&CommitId>, new: &CommitId) -> Result<()> {
        let git = self.git().config("core.logAllRefUpdates=true").config("core.fsync=reference");
        let name = format!("refs/heads/{name}");
        git.args([
            "update-ref",
            "--no-deref",
            "-m",
            "looper",
            &name,
            new.as_ref(),
            old.map_or("", AsRef::as_ref),
        ])
        .run()
        .map(drop)
    }
}
