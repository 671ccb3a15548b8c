//! The user's working directory. Their `HEAD`, index and configuration are only ever read.

use std::collections::HashSet;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::snapshot::{self, NewFiles, Snapshot, on_disk};
use crate::git::{Repository, Scratch, WorkTree};
use crate::model::{Attention, AttentionKind, ProjectPath, Result, TreeId, WithheldReason};

pub const OR_NEW_RUN: &str = "or run `looper --new-run` to start a run from the directory as it is";

/// Only one may exist at a time.
pub struct UserCheckout<'a> {
    pub(super) work_tree: WorkTree<'a>,
    task_file: &'a ProjectPath,
}

impl<'a> UserCheckout<'a> {
    pub fn new(scratch: &'a Scratch, index: PathBuf, task_file: &'a ProjectPath) -> Self {
        Self { work_tree: WorkTree::new(scratch, &scratch.repository.root, index), task_file }
    }

    pub(super) fn root(&self) -> &Path {
        &self.work_tree.directory
    }

    pub(super) fn repository(&self) -> &Repository {
        &self.work_tree.scratch.repository
    }

    /// What the user tracks is theirs to decide: it is taken even if it is ignored or looks like a secret.
    pub(super) fn snapshot(&self, base: &TreeId) -> Result<Snapshot> {
        snapshot::take(&self.work_tree, base, self.task_file, |new| {
            self.leave_out_own_output(new);
            if !new.doubtful.is_empty() {
                let tracked: HashSet<_> = self.repository().tracked_files()?.into_iter().collect();
                let is_tracked = |(path, reason): &mut (bstr::BString, WithheldReason)| {
                    if *reason == WithheldReason::NestedRepository
                        && tracked.contains(bstr::BStr::new(&path[..path.len() - 1]))
                    {
                        path.pop();
                    }
                    tracked.contains(path)
                };
                new.safe.extend(new.doubtful.extract_if(.., is_tracked).map(|(path, _)| path));
            }
            let is_file = |path: &bstr::BString| {
                on_disk(self.root(), path).symlink_metadata().is_ok_and(|found| !found.is_dir())
            };
            new.safe.extend(self.repository().tracked_ignored_files()?.into_iter().filter(is_file));
            Ok(())
        })
    }

    /// With `looper > run.log` or `nohup`, Looper's own progress would otherwise be an edit at every look.
    fn leave_out_own_output(&self, new: &mut NewFiles) {
        let identity = |stream: BorrowedFd| {
            let found = File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?;
            found.is_file().then(|| (found.dev(), found.ino()))
        };
        let own: Vec<_> = [identity(std::io::stdout().as_fd()), identity(std::io::stderr().as_fd())]
            .into_iter()
            .flatten()
            .collect();
        if !own.is_empty() {
            new.safe.retain(|path| {
                !on_disk(self.root(), path)
                    .symlink_metadata()
                    .is_ok_and(|found| own.contains(&(found.dev(), found.ino())))
            });
        }
    }

    pub(super) fn unfinished_git_command(&self) -> Option<Attention> {
        let command = self.repository().unfinished_command()?;
        Some(Attention::new(
            AttentionKind::GitOperation,
            format!("a git {command} is in progress in the working directory"),
            format!("Finish or abort the {command}."),
        ))
    }

    /// Why the directory's files cannot be read as the run's plus the user's edits.
    pub(super) fn ambiguity(&self, run_branch: Option<&str>) -> Result<Option<Attention>> {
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
