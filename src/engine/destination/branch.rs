//! Delivers to a branch of Looper's own. Of the working directory it takes only the requirements.

use crate::engine::attempt::{block, undo};
use crate::engine::context::run_context::RunContext;
use crate::engine::destination::publication;
use crate::engine::destination::publication::DestinationSteps;
use crate::engine::limits::forge;
use crate::engine::review::completion;
use crate::model::{
    AttemptId, BlockReason, BranchCommit, BranchDelivery, BranchRefusal, CommitId, ContractHash, Detail,
    Document, Failure, ForgeError, LaterCheck, MoveBranchRequest, Obstacle, OperationKind, OperationRequest,
    Problem, Publication, PullRequest, ReadRequirementsRequest, Receipt, RecordedFailure, Result, Run, Stage,
    Task, UncommittedFile, text,
};

pub struct Steps;

impl DestinationSteps for Steps {
    /// A delivery that was held or cut short is simply tried again.
    fn sync(&self, cx: &mut RunContext) -> bool {
        if cx.is_running(OperationKind::Observe) {
            return false;
        }
        let is_due = cx.memory.sync.needs_look || cx.memory.sync.hold.is_none();
        if is_due && !cx.is_running(OperationKind::Publish) {
            try_again(cx);
        }
        read_requirements(cx) && cx.memory.sync.hold.is_none()
    }

    fn publish(&self, cx: &mut RunContext, to: CommitId, results: Vec<(ContractHash, Receipt)>) {
        let intent = Publication {
            checkout: cx.shared.facts.checkout.clone(),
            from: cx.run.line.tip.clone(),
            to,
            results,
        };
        if let Some(request) = request(cx.run, &intent) {
            publication::begin(cx, intent, request);
        }
    }
}

/// Starts the delivery that the run has recorded, if any.
pub fn try_again(cx: &mut RunContext) {
    if let Some(request) = cx.run.publication.as_ref().and_then(|intent| request(cx.run, intent)) {
        cx.launch(None, request);
    }
}

/// Returns whether the run has them as they are now.
pub fn read_requirements(cx: &mut RunContext) -> bool {
    if !cx.is_running(OperationKind::Observe)
        && std::mem::take(&mut cx.memory.sync.needs_look)
        && takes_requirements(cx)
    {
        let is_planned = cx.run.task_file_text().is_some() || !cx.run.purpose.source_files.is_empty();
        let files = is_planned.then(|| cx.run.effective_purpose().requirement_files());
        let known = cx.run.planning.uncommitted.iter().filter_map(UncommittedFile::document).collect();
        let request = ReadRequirementsRequest { known, line: cx.run.line.clone(), files };
        cx.launch(None, OperationRequest::ReadRequirements(request));
    }
    !cx.is_running(OperationKind::Observe)
}

/// Where there are several plans, a complete one is left alone: the edit is likely to be for another.
fn takes_requirements(cx: &RunContext) -> bool {
    let is_one_of_several = cx.run.is_side_run() || cx.shared.options.is_for_side_run;
    cx.has_task_file() && !(is_one_of_several && cx.run.is_complete())
}

pub fn take_requirements(cx: &mut RunContext, documents: Vec<Document>) {
    let (read, known): (Vec<_>, _) =
        (documents.into_iter().map(UncommittedFile::new).collect(), &cx.run.planning.uncommitted);
    let edited = read.iter().filter(|file| !known.contains(file));
    // Complete work is not judged again for having one demand less.
    let reverted =
        known.iter().filter(|file| !cx.run.is_complete() && read.iter().all(|new| new.path != file.path));
    let files: Vec<_> = edited.chain(reverted).map(|file| file.path.clone()).collect();
    if !files.is_empty() {
        cx.run.planning.uncommitted = read;
        completion::take_new_requirements(cx);
        cx.emit(
            None,
            format!("Looper has read {} from the working directory", text::list(&files)),
            Detail::RequirementsRead { files },
        );
    }
}

fn request(run: &Run, intent: &Publication) -> Option<OperationRequest> {
    let delivery = |(_, receipt): &(ContractHash, Receipt)| {
        let task = run.task(&receipt.task)?;
        // The commits in between get trees that are checked only together with the last.
        let is_joined = task.redo.as_ref().is_some_and(|redo| !redo.is_landed) && run.terms.settings().batch;
        let joins = task.integrations.last().filter(|_| is_joined).map(|done| done.receipt.attempt.clone());
        Some(BranchDelivery { attempt: receipt.attempt.clone(), title: task.finished_work()?.title, joins })
    };
    Some(OperationRequest::MoveBranch(MoveBranchRequest {
        branch: run.destination.branch()?.clone(),
        from: run.line.clone(),
        to: intent.to.clone(),
        deliveries: intent.results.iter().filter_map(delivery).collect(),
        push: run.destination.pull_request().map(PullRequest::next_push),
    }))
}

pub fn take_move(cx: &mut RunContext, moved: Result<Vec<BranchCommit>, BranchRefusal>) {
    match (moved, cx.run.single_task()) {
        (Err(BranchRefusal::Outdated), _) => (cx.run.publication, cx.memory.pull.is_outdated) = (None, true),
        (Err(BranchRefusal::Forge(error)), _) => take_forge_error(cx, error),
        (Ok(commits), _) => finish(cx, commits),
        (Err(BranchRefusal::Commit(attempt, problem)), _) => take_refusal(cx, &attempt, problem),
        (Err(BranchRefusal::Taken(taken)), Some(task)) if task.is_being_undone() => {
            let id = task.spec.id.clone();
            cx.halt(&id);
            cx.run.publication = None;
            undo::give_up(cx, &id, taken.to_problem());
        }
        (Err(BranchRefusal::Taken(taken)), Some(_)) => {
            block::stop_run(cx, BlockReason::BranchTaken, taken.to_problem())
        }
        (Err(BranchRefusal::Taken(taken)), None) => cx.memory.sync.hold = Some(taken),
    }
}

fn finish(cx: &mut RunContext, commits: Vec<BranchCommit>) {
    let Some(Publication { results, .. }) = cx.run.publication.take() else { return };
    (cx.memory.sync.hold, cx.memory.sync.is_resuming) = (None, false);
    if let Some((branch, last)) = cx.run.destination.branch_mut().zip(commits.last()) {
        branch.at = Some(last.commit.clone());
    }
    cx.memory.pull.has_pushed = cx.run.destination.pull_request().is_some();
    forge::note_outcome(cx.shared, Some(cx.run), &mut cx.memory.pull.pushes, None);
    let earlier = cx.run.tasks().flat_map(|task| &task.integrations).map(|done| &done.receipt);
    let receipts: Vec<_> = earlier.chain(results.iter().map(|(_, receipt)| receipt)).collect();
    let receipt_of =
        |made: &BranchCommit| receipts.iter().copied().rfind(|receipt| receipt.attempt == made.attempt);
    let rewritten = commits.iter().skip_while(|made| !made.is_rewritten);
    let covers: Vec<_> = rewritten.filter_map(receipt_of).map(|receipt| receipt.task.clone()).collect();
    let landing = |made: &BranchCommit| {
        let (own, (_, newest), tip) = (receipt_of(made)?, results.last()?, commits.last()?);
        let check =
            LaterCheck { commit: &tip.commit, tree: &newest.tree, pass: newest.pass(), covers: &covers };
        let receipt = if made.is_rewritten {
            own.moved_to(&made.commit, Some(&made.parent), &check)
        } else {
            own.clone()
        };
        Some((made.commit.clone(), receipt))
    };
    let landings = commits.iter().filter_map(landing).collect();
    cx.run.add_landings(landings, cx.shared.now);
    results.into_iter().for_each(|(contract_hash, receipt)| publication::accept(cx, contract_hash, receipt));
}

/// The delivery is tried again, unless it is an undo that a command is waiting for.
fn take_forge_error(cx: &mut RunContext, error: ForgeError) {
    forge::note_outcome(cx.shared, Some(cx.run), &mut cx.memory.pull.pushes, Some(&error));
    let undone = cx.run.tasks().find(|task| task.is_being_undone() && cx.run.is_publishing(&task.spec.id));
    if let Some(id) = undone.filter(|_| !cx.is_active).map(|task| task.spec.id.clone()) {
        cx.run.publication = None;
        cx.halt(&id);
        undo::give_up(cx, &id, error.into());
    }
}

/// The checked work is kept, and each start tries to commit it again. A note sends it to a worker for another message.
fn take_refusal(cx: &mut RunContext, attempt: &AttemptId, problem: Problem) {
    let Some(Publication { results, .. }) = cx.run.publication.take() else { return };
    let refused = results.iter().find(|(_, receipt)| receipt.attempt == *attempt).or(results.first());
    let Some(id) = refused.map(|(_, receipt)| receipt.task.clone()) else { return };
    cx.halt(&id);
    if cx.run.task(&id).is_some_and(Task::is_being_undone) {
        return undo::give_up(cx, &id, problem);
    }
    if let Some(attempt) = cx.run.attempt_mut(&id) {
        let failure = Failure::CommitRefused { problem: problem.cause.clone() };
        (attempt.stage, attempt.proof) = (Stage::Work, None);
        attempt.last_failure = Some(RecordedFailure::first(failure, None));
    }
    let obstacle = Obstacle { blockers: vec![problem.cause], unblock_when: problem.remedy };
    block::block(cx, &id, BlockReason::Denied, obstacle);
}
