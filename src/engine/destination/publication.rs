//! What every destination shares: the receipts, the journalled intent to deliver, and what it means that a task is done.

use crate::engine::attempt::{escalation, undo};
use crate::engine::backlog::findings;
use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::engine::helpers::hook;
use crate::engine::review::completion;
use crate::model::{
    CommitId, ContractHash, Detail, FinishStage, Integration, NotificationKind, OperationKind,
    OperationRequest, Proof, ProofKind, Publication, QueueEntry, QueueState, Receipt, Run, Status, Task,
    TaskId, Verdict, checked_entry, text,
};

pub trait DestinationSteps {
    /// Brings the run and its destination into step. Returns whether new work may be built on the run's line.
    fn sync(&self, cx: &mut RunContext) -> bool;

    /// Starts to deliver `to`, which holds the work of `results`.
    fn publish(&self, cx: &mut RunContext, to: CommitId, results: Vec<(ContractHash, Receipt)>);

    /// Comes first in each step, even for a run that has nothing left to do.
    fn before_work(&self, _cx: &mut RunContext) {}

    /// Comes last in each step, even while the run is held.
    fn after_work(&self, _cx: &mut RunContext) {}

    /// A worker has found that nothing has to change. Returns whether that settles its task, as it may for work that the
    /// destination itself has brought.
    fn accepts_no_change(&self, _cx: &mut RunContext, _task: &TaskId, _summary: &str) -> bool {
        false
    }
}

/// The receipts of the entries at the front of the queue that have passed.
pub fn passed_results(run: &Run) -> Vec<(ContractHash, Receipt)> {
    (0..run.queue.len()).map_while(|index| results_of(run, index)).flatten().collect()
}

/// One for the entry's task, after one for each task that is delivered with it.
fn results_of(run: &Run, index: usize) -> Option<Vec<(ContractHash, Receipt)>> {
    let (entry, last) = (&run.queue[index], checked_entry(&run.queue, index));
    let QueueState::Passed { candidate: checked, pass, evidence, batched, .. } = &last.state else {
        return None;
    };
    let is_in_the_batch = |other: &&QueueEntry| other.task == last.task || batched.contains(&other.task);
    let batch: Vec<_> = run.queue.iter().filter(is_in_the_batch).collect();
    if batch.iter().any(|other| run.task(&other.task).is_some_and(Task::has_failed_its_proof)) {
        return None;
    }
    let parts = |entry: &QueueEntry| {
        let candidate = entry.state.candidate()?;
        Some([candidate.earlier.as_slice(), &[(entry.task.clone(), candidate.commit.clone())]].concat())
    };
    let covers: Vec<_> = batch.into_iter().filter_map(parts).flatten().map(|(id, _)| id).collect();
    let (proven, checks) =
        (run.task(&entry.task)?.attempt.as_ref()?, pass.checks.len() + pass.hidden_checks.len());
    let answers = proven.proof.as_ref().and_then(|progress| progress.answers());
    let proof = answers.map(|answers| Proof::new(answers.facts.clone(), proven.acceptance().cloned()));
    let proof = proof.filter(|proof| checks > 0 || proof.kind == ProofKind::Reviewed);
    let mut base = entry.state.base()?.clone();
    let result = |(id, commit): (TaskId, CommitId)| {
        let task = run.task(&id)?;
        let (attempt, is_checked_itself) = (task.attempt.as_ref()?, id == last.task);
        let receipt = Receipt {
            run: run.id.clone(),
            attempt: attempt.id.clone(),
            verdict: match (checks, is_checked_itself) {
                (0, _) => Verdict::Unchecked,
                (_, true) => Verdict::Passed,
                (_, false) => Verdict::PassedInBatch,
            },
            undoes: attempt.undoes.clone(),
            base: std::mem::replace(&mut base, commit.clone()),
            commit: (!is_checked_itself).then_some(commit),
            checked_commit: checked.commit.clone(),
            tree: checked.tree.clone(),
            covers: covers.clone(),
            setup: pass.setup.clone(),
            checks: pass.checks.clone(),
            cache: pass.cache,
            flaky: pass.flaky || answers.is_some_and(|answers| answers.is_flaky),
            hidden_checks: pass.hidden_checks.clone(),
            proof: proof.clone(),
            approval: proven.approval().filter(|_| id == entry.task).cloned(),
            assessment: pass.assessment.clone(),
            ran_on: pass.ran_on.clone(),
            agent: attempt.agent.clone(),
            repairs: attempt.repairs,
            usage: attempt.usage.clone(),
            evidence: evidence.as_ref().map(|evidence| evidence.reference.clone()),
            task: id,
        };
        Some((task.contract_hash.clone(), receipt))
    };
    parts(entry)?.into_iter().map(result).collect()
}

/// Records the intent together with the operation that carries it out, so that a crash cannot lose either.
pub fn begin(cx: &mut RunContext, publication: Publication, request: OperationRequest) {
    let (commit, tasks): (_, Vec<_>) = (
        publication.to.clone(),
        publication.results.iter().map(|(_, receipt)| receipt.task.clone()).collect(),
    );
    cx.launch(None, request);
    cx.run.publication = Some(publication);
    let what = if tasks.is_empty() { "the finished work".to_owned() } else { text::list(&tasks) };
    cx.emit(
        None,
        format!("Looper is delivering {what} (commit {})", commit.short()),
        Detail::Publishing { commit, tasks },
    );
}

/// The work of this receipt has reached the destination.
pub fn accept(cx: &mut RunContext, contract_hash: ContractHash, receipt: Receipt) {
    let (id, commit) = (receipt.task.clone(), receipt.own_commit().clone());
    let (is_checked, is_undo) = (receipt.verdict != Verdict::Unchecked, receipt.undoes.is_some());
    let detail = Detail::Integrated { attempt: receipt.attempt.clone(), commit: commit.clone() };
    cx.run.line.tip = commit.clone();
    // An undo may have had commands of its own, which say nothing about the run's.
    let has_own_commands =
        is_undo && cx.memory.undo_options.remove(&id).is_some_and(|options| !options.settings.is_empty());
    if is_checked && cx.is_active && !has_own_commands {
        base::note_accepted_pass(cx, &receipt.checked_commit, receipt.cache);
    }
    if !is_undo {
        cx.run.totals.count(cx.shared.now, |counts| &mut counts.integrations);
    }
    // A schedule that runs all night must not buy a review each time.
    if !cx.run.task(&id).is_some_and(Task::is_scheduled) {
        completion::count_for_review(cx.run, &id, receipt.assessment.as_ref());
        completion::restart(cx);
    } else if cx.run.finish.stage == FinishStage::Unreviewed && !cx.is_running(OperationKind::Review) {
        completion::restart(cx);
    }
    let Some(task) = cx.run.task_mut(&id) else { return };
    let description = task.description();
    let summary = task
        .attempt
        .as_ref()
        .map(|attempt| text::shortened(attempt.summary.clone(), 500))
        .unwrap_or_default();
    task.integrations.push(Integration {
        description,
        summary,
        ..Integration::new(commit, cx.shared.now, contract_hash, receipt)
    });
    if is_undo {
        cx.halt(&id);
        cx.emit(Some(&id), "its work is taken back", detail);
        undo::finish(cx, &id);
    } else if task.is_proven() {
        mark_done(cx, &id, is_checked, detail);
    } else {
        // The user rewrote the task while its files were being written.
        cx.emit(
            Some(&id),
            "its work is delivered, but the task stays open, since you have reworded it",
            detail,
        );
    }
}

fn mark_done(cx: &mut RunContext, id: &TaskId, is_checked: bool, detail: Detail) {
    let Some(task) = cx.run.task_mut(id) else { return };
    (task.status, task.redo) = (Status::Done, None);
    let message = format!(
        "the task is done{}: {}",
        if is_checked { "" } else { ", with no check" },
        text::headline(&task.spec.contract.title)
    );
    let unread = text::list(
        cx.run.notes.about(id).filter(|note| !note.is_read).map(|note| text::headline(&note.text)),
    );
    if !unread.is_empty() {
        cx.run.add_notice(format!("{id} was done before its worker saw your note: {unread}"));
    }
    cx.halt(id);
    escalation::count_success(cx.run, id);
    hook::notify_of_task(cx, id, NotificationKind::Done);
    let attempt = cx.run.task_mut(id).and_then(|task| task.attempt.take());
    cx.emit(Some(id), message, detail);
    let diagnosis = &mut cx.run.blocked_diagnosis;
    if diagnosis.reopened.contains(id) {
        (diagnosis.reopened, diagnosis.awaits_dispatch) = (Vec::new(), true);
        cx.emit(
            Some(id),
            "the task has passed with the corrected commands",
            Detail::ConsultationIntegrated {},
        );
    }
    findings::take_follow_ups(cx, id, attempt.map(|attempt| attempt.follow_ups).unwrap_or_default(), true);
}
