//! Publishing to a branch. The working directory plays no part, so there are no edits to take in.

use super::turn::Turn;
use crate::model::{Attention, BlockReason, DeliverJob, Delivery, Job, OperationKind};

impl Turn<'_> {
    /// Returns whether work may go on. A delivery that was held or cut short is simply tried again.
    pub fn follow_branch(&mut self, delivery: Delivery) -> bool {
        if !self.core.is_running(OperationKind::Publish) {
            let is_due = std::mem::take(&mut self.core.needs_look) || self.core.checkout_hold.is_none();
            if let Some(to) = self.run.publication.as_ref().filter(|_| is_due).map(|intent| intent.to.clone())
            {
                self.launch(None, Job::Deliver(DeliverJob { delivery, to }));
            }
        }
        self.core.checkout_hold.is_none()
    }

    pub fn branch_is_taken(&mut self, attention: Attention) {
        if !self.block_objective(BlockReason::BranchTaken, &attention.to_problem()) {
            self.core.checkout_hold = Some(attention);
        }
    }
}
