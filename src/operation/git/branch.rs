//! The two operations of a run that delivers to a branch.

use std::path::Path;

use crate::model::{
    Attention, AttentionKind, Branch, CommitId, MoveBranchRequest, OpenRequest, Problem, Result, text,
};
use crate::operation::context::OperationContext;

impl OperationContext<'_> {
    pub fn open_branch(&self, request: &OpenRequest) -> Result<(CommitId, Branch)> {
        let previous = request.previous.as_ref();
        let repository = &self.machine.scratch.repository;
        let base = repository.head()?.ok_or_else(|| {
            Problem::new(
                "a branch needs a commit to start from, and HEAD has none",
                "Commit the requirements first.",
            )
        })?;
        let name = Path::new(self.task_file.as_ref()).with_extension("");
        let branch = repository.default_branch_for(&text::slug(&name.to_string_lossy()), &[])?;
        let is_apart = previous.map(|line| repository.contains(&base, line)).transpose()? == Some(false);
        Ok((base, Branch { earlier_line: previous.filter(|_| is_apart).cloned(), ..Branch::named(branch) }))
    }

    pub fn move_branch(&self, request: &MoveBranchRequest) -> Result<Result<(), Attention>> {
        let MoveBranchRequest { branch: Branch { name: branch, at, .. }, to } = request;
        let repository = &self.machine.scratch.repository;
        let tip = repository.branch_tip(branch)?;
        let held = |how: &str, way_out: String| {
            Ok(Err(Attention::new(
                AttentionKind::BranchTaken,
                format!("the branch {branch} {how}, so Looper leaves it alone"),
                way_out,
            )))
        };
        if tip.as_ref() != Some(to) {
            if tip.is_some() && tip != *at {
                return held(
                    "was moved by someone else",
                    format!(
                        "Give theirs another name with `git branch -m {} NAME`.",
                        shell_words::quote(branch)
                    ),
                );
            }
            if repository.is_checked_out(branch)? {
                return held(
                    "is checked out",
                    "Switch away from it. `git switch --detach` keeps its files.".into(),
                );
            }
            repository.move_branch(branch, tip.as_ref(), to)?;
        }
        Ok(Ok(()))
    }
}
