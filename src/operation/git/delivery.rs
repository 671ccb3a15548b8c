//! The two operations of a run that delivers to a branch.

use std::path::Path;

use crate::model::{Attention, AttentionKind, CommitId, DeliverJob, Delivery, Outcome, Problem, text};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;

impl OperationContext<'_> {
    pub fn open_branch(&self, previous: Option<&CommitId>) -> StepResult<Outcome> {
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
        Ok(Outcome::Branched {
            base,
            delivery: Delivery {
                earlier_line: previous.filter(|_| is_apart).cloned(),
                ..Delivery::to(branch)
            },
        })
    }

    pub fn deliver(
        &self,
        DeliverJob { delivery: Delivery { branch, at, .. }, to }: &DeliverJob,
    ) -> StepResult<Outcome> {
        let repository = &self.machine.scratch.repository;
        let tip = repository.branch_tip(branch)?;
        let held = |how: &str, way_out: String| {
            Ok(Outcome::Held(Attention::new(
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
        Ok(Outcome::Published(to.clone()))
    }
}
