//! The operations on the user's working directory. They are short, and cannot be cancelled.

use crate::model::{
    Attention, Observation, ObserveRequest, OpenRequest, PublishRequest, PublishResult, Result,
};
use crate::operation::context::OperationContext;
use crate::workspace::{Observed, Published, UserCheckout};

impl OperationContext<'_> {
    fn user_checkout(&self) -> UserCheckout<'_> {
        UserCheckout::new(&self.machine.scratch, self.machine.runtime.checkout_index(), self.task_file)
    }

    pub fn open(&self, request: &OpenRequest) -> Result<Result<Observation, Attention>> {
        self.keep_observed(self.user_checkout().open_line(request.previous.as_ref())?)
    }

    pub fn observe(&self, request: &ObserveRequest) -> Result<Result<Observation, Attention>> {
        let ObserveRequest { line, branch, checkout, obstructed, waiting, requirements, resolution } =
            request;
        let user = self.user_checkout();
        let mut observed =
            user.follow_line(line, branch.as_deref(), checkout.as_ref(), obstructed.as_ref(), *resolution)?;
        if let Observed::Current { observation, .. } = &mut observed {
            for path in requirements.iter().filter(|path| observation.edited.contains(&path.to_string())) {
                let bytes = self
                    .machine
                    .scratch
                    .objects()
                    .resolve_file(&self.tree_of(&observation.line.tip)?, path)?;
                if !self.asks_for_more(path, &bytes.unwrap_or_default(), std::slice::from_ref(&line.tip))? {
                    observation.reverted.push(path.to_string());
                }
            }
            for change in waiting {
                if user.has_room_for(change, &observation.line.tip)? {
                    observation.cleared.push(change.task.clone());
                }
            }
        }
        self.keep_observed(observed)
    }

    fn keep_observed(&self, observed: Observed) -> Result<Result<Observation, Attention>> {
        match observed {
            Observed::Current { observation, known } => {
                self.keep(&observation.line.tip, known).map(|()| Ok(*observation))
            }
            Observed::Held(attention) => Ok(Err(attention)),
        }
    }

    pub fn publish(&self, request: &PublishRequest) -> Result<PublishResult> {
        Ok(match self.user_checkout().publish(request, &self.directory)? {
            Published::Whole => PublishResult::Written(request.to.clone()),
            Published::Except(commit) => {
                self.keep(&commit, vec![request.from.tip.clone(), request.to.clone()])?;
                PublishResult::Written(commit)
            }
            Published::Outdated => PublishResult::Outdated,
            Published::Obstructed(task, attention) => PublishResult::Obstructed(task, attention),
            Published::Held(attention) => PublishResult::Held(attention),
        })
    }
}
