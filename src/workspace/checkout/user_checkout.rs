//! The user's working directory. Their `HEAD`, index and configuration are only ever read.

use std::path::{Path, PathBuf};

use super::user_files::UsersFiles;
use crate::git::{Repository, Scratch, WorkTree};
use crate::model::{Attention, AttentionKind, Line, ProjectPath, Result};
use crate::workspace::snapshot::take;
use crate::workspace::snapshot::take::Snapshot;

pub const OR_NEW_RUN: &str = "or run `looper --new-run` to start a run from the directory as it is";

/// Only one may exist at a time.
pub struct UserCheckout<'a> {
    pub work_tree: WorkTree<'a>,
    task_file: &'a ProjectPath,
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
