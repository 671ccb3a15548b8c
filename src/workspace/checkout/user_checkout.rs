//! The user's working directory. Their `HEAD`, index and configuration are only ever read.

use std::path::{Path, PathBuf};

use super::user_files::UsersFiles;
use crate::git::{Repository, Scratch, WorkTree};
use crate::model::{Attention, AttentionKind, CommitId, Line, ProjectPath, Result};
use crate::workspace::snapshot::take;
use crate::workspace::snapshot::take::Snapshot;

pub const OR_NEW_RUN: &str = "or run `looper --new-run` to start a run from the directory as it is";

/// Only one may exist at a time.
pub struct UserCheckout<'a> {
    pub work_tree: WorkTree<'a>,
    pub(super) task_file: &'a ProjectPath,
}

impl<'a> UserCheckout<'a> {
    pub fn new(scratch: &'a Scratch, index: PathBuf, task_file: &'a ProjectPath) -> Self {
        Self { work_tree: WorkTree::new(scratch, &scratch.repository.root, index), task_file }
    }

    pub fn root(&self) -> &Path {
        &self.work_tree.directory
    }

    pub fn repository(&self) -> &Repository {
        &self.work_tree.scratch.repository
    }

    /// A snapshot of the directory. The tip of `line` is the commit that was last published to it.
    pub fn snapshot(&self, line: &Line) -> Result<Snapshot> {
        let base = self.work_tree.scratch.objects().tree_of(&line.tip)?;
        take::take(&self.work_tree, &base, self.task_file, &UsersFiles { work_tree: &self.work_tree, line })
    }

    pub fn unfinished_git_command(&self) -> Option<Attention> {
        let command = self.repository().unfinished_command()?;
        Some(Attention::new(
            AttentionKind::GitOperation,
            format!("a git {command} is in progress in the working directory"),
            format!("Finish or abort the {command}."),
        ))
    }

    /// The branch that is checked out, if it has taken the place of the run's: that one is gone, and this one has all
    /// that it had at `last_head`.
    pub fn renamed_branch(
        &self,
        run_branch: Option<&str>,
        last_head: Option<&CommitId>,
    ) -> Result<Option<String>> {
        let repository = self.repository();
        let Some((old, new)) = run_branch.zip(repository.branch()?).filter(|(old, new)| old != new) else {
            return Ok(None);
        };
        let has_it_all = match last_head.zip(repository.head()?) {
            Some((last, now)) => repository.contains(&now, last)? || repository.was_renamed(old, &new)?,
            None => true,
        };
        Ok((has_it_all && repository.branch_tip(old)?.is_none()).then_some(new))
    }

    /// Why the directory's files cannot be read as the run's plus the user's edits.
    pub fn ambiguity(&self, run_branch: Option<&str>) -> Result<Option<Attention>> {
        if let Some(attention) = self.unfinished_git_command() {
            return Ok(Some(attention));
        }
        let branch = self.repository().branch()?;
        let describe = |branch: Option<&str>| {
            branch.map_or("a detached HEAD".to_owned(), |name| format!("branch {name}"))
        };
        Ok((branch.as_deref() != run_branch).then(|| {
            let back = run_branch.map_or("--detach".into(), shell_words::quote);
            Attention::new(
                AttentionKind::BranchSwitched,
                format!(
                    "the run belongs to {}, but the checkout is on {}",
                    describe(run_branch),
                    describe(branch.as_deref())
                ),
                format!("Go back with `git switch {back}`, {OR_NEW_RUN}."),
            )
        }))
    }
}
