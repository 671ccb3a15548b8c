//! A change that may weaken the checks needs the review agent's approval, or else the operator's.

use super::turn::Turn;
use crate::model::{
    Approval, Approver, BlockReason, CommandSource, Detail, Failure, Guard, Obstacle, Problem, Result, Stage,
    Suspicion, Task, TaskId, text,
};

impl Turn<'_> {
    /// An undo is the user's own change.
    pub fn guard_for(&self, task: &Task) -> Option<Guard> {
        let attempt =
            task.attempt.as_ref().filter(|_| self.core.policy.guard_checks && !task.is_being_undone())?;
        let checks = self.checks_for(
            self.run.tasks().filter(|other| other.is_required() && other.is_proven()).chain([task]),
        );
        let checks = checks
            .into_iter()
            .filter(|check| check.source != CommandSource::Hidden)
            .map(|check| check.command);
        Some(Guard {
            commands: checks.chain(self.toolchain().commands.setup).collect(),
            approvals: attempt.approvals.clone(),
        })
    }

    pub fn grant(&mut self, id: &TaskId, suspicion: Suspicion, by: Approver, reason: String) {
        let Some(attempt) = self.attempt_mut(id) else { return };
        let who = if by == Approver::Operator { "you approve" } else { "the review agent approves" };
        let message = format!("{who} that it {}", text::headline(&suspicion.to_string()));
        let approval = Approval { by, reason, suspicion };
        attempt.approvals.push(approval.clone());
        (attempt.stage, attempt.setback) = (Stage::Queued, None);
        self.emit(Some(id), message, Detail::Approved { approval });
    }

    pub fn dispute_change(&mut self, id: &TaskId) {
        let Some(attempt) = self.attempt_mut(id) else { return };
        let Some(setback) = attempt.setback.clone() else { return };
        attempt.stage = Stage::Work;
        let views = [
            ("the review agent says", setback.advice.unwrap_or_default()),
            ("the worker says", attempt.summary.clone()),
        ];
        let views = views
            .into_iter()
            .filter(|(_, view)| !view.is_empty())
            .map(|(who, view)| format!("{who}: {view}"));
        let blockers = [setback.failure.to_string()].into_iter().chain(views).collect();
        self.block(id, BlockReason::Disputed, Obstacle { blockers, unblock_when: String::new() });
    }

    /// Only a blocked task, whose files no worker is changing.
    pub fn disputed_change(&self, task: &Task) -> Result<Suspicion> {
        match task
            .attempt
            .as_ref()
            .and_then(|attempt| attempt.setback.as_ref())
            .map(|setback| &setback.failure)
        {
            Some(Failure::Weakening(suspicion)) if task.block_reason() == Some(BlockReason::Disputed) => {
                Ok(suspicion.clone())
            }
            _ => Err(Problem::new(
                format!("{} has no change that waits for approval", task.spec.id),
                "`looper status` shows what needs you.",
            )),
        }
    }
}
