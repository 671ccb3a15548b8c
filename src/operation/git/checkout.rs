//! The two operations on the user's working directory. Neither can be cancelled; both are short.

use crate::model::{ObserveJob, Outcome, PublishJob};
use crate::operation::context::OperationContext;
use crate::operation::early_exit::StepResult;
use crate::workspace::{Observed, Published, UserCheckout};

impl OperationContext<'_> {
    fn user_checkout(&self) -> UserCheckout<'_> {
        UserCheckout::new(&self.machine.scratch, self.machine.runtime.checkout_index(), self.task_file)
    }

    pub fn observe(&self, request: &ObserveJob) -> StepResult<Outcome> {
        let user = self.user_checkout();
        let observed = match request {
            ObserveJob::OpenBranch { previous } => return self.open_branch(previous.as_ref()),
            ObserveJob::Open { previous } => user.open_line(previous.as_ref())?,
            ObserveJob::Follow { line, branch, checkout, obstructed, resolution } => user.follow_line(
                line,
                branch.as_deref(),
                checkout.as_ref(),
                obstructed.as_ref(),
                *resolution,
            )?,
        };
        Ok(match observed {
            Observed::Current { observation, known } => {
                self.keep(&observation.line.tip, known)?;
                Outcome::Observed(*observation)
            }
            Observed::Held(attention) => Outcome::Held(attention),
        })
    }

    pub fn publish(&self, request: &PublishJob) -> StepResult<Outcome> {
        Ok(match self.user_checkout().publish(request, &self.directory)? {
            Published::Whole => Outcome::Published(request.to.clone()),
            Published::Except(commit) => {
                self.keep(&commit, vec![request.from.tip.clone(), request.to.clone()])?;
                Outcome::Published(commit)
            }
            Published::Outdated => Outcome::Outdated,
            Published::Held(attention) => Outcome::Held(attention),
        })
    }
}
