//! Delivers to a branch of Looper's own. The working directory plays no part, so there are no edits to take in.

use crate::engine::attempt::{block, undo};
use crate::engine::context::run_context::RunContext;
use crate::engine::destination::publication;
use crate::engine::destination::publication::DestinationSteps;
use crate::model::{
    Attention, BlockReason, CommitId, ContractHash, Destination, MoveBranchRequest, OperationKind,
    OperationRequest, Publication, Receipt, Result, Run,
};

pub struct Steps;

impl DestinationSteps for Steps {
    /// A delivery that was held or cut short is simply tried again.
    fn sync(&self, cx: &mut RunContext) -> bool {
        if !cx.is_running(OperationKind::Publish) {
            let is_due = std::mem::take(&mut cx.memory.sync.needs_look) || cx.memory.sync.hold.is_none();
            if let Some(request) =
                cx.run.publication.as_ref().filter(|_| is_due).and_then(|intent| request(cx.run, &intent.to))
            {
                cx.launch(None, request);
            }
        }
        cx.memory.sync.hold.is_none()
    }

    fn publish(&self, cx: &mut RunContext, to: CommitId, results: Vec<(ContractHash, Receipt)>) {
        let Some(request) = request(cx.run, &to) else { return };
        let intent = Publication {
            checkout: cx.shared.facts.checkout.clone(),
            from: cx.run.line.tip.clone(),
            to,
            results,
        };
        publication::begin(cx, intent, request);
    }
}

fn request(run: &Run, to: &CommitId) -> Option<OperationRequest> {
    Some(OperationRequest::MoveBranch(MoveBranchRequest {
        branch: run.destination.branch()?.clone(),
        to: to.clone(),
    }))
}

pub fn take_move(cx: &mut RunContext, moved: Result<(), Attention>) {
    match (moved, cx.run.single_task()) {
        (Ok(()), _) => {
            let Some(Publication { to, results, .. }) = cx.run.publication.take() else { return };
            (cx.memory.sync.hold, cx.memory.sync.is_resuming) = (None, false);
            if let Destination::Branch(branch) = &mut cx.run.destination {
                branch.at = Some(to);
            }
            results
                .into_iter()
                .for_each(|(contract_hash, receipt)| publication::accept(cx, contract_hash, receipt));
        }
        (Err(taken), Some(task)) if task.is_being_undone() => {
            let id = task.spec.id.clone();
            cx.halt(&id);
            cx.run.publication = None;
            undo::give_up(cx, &id, taken.to_problem());
        }
        (Err(taken), Some(_)) => block::stop_run(cx, BlockReason::BranchTaken, taken.to_problem()),
        (Err(taken), None) => cx.memory.sync.hold = Some(taken),
    }
}
