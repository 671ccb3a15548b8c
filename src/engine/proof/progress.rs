//! Says what finished work needs next.

use crate::engine::attempt::conflicts;
use crate::engine::backlog::readiness;
use crate::engine::context::run_context::RunContext;
use crate::engine::proof::formatting;
use crate::engine::terms::commands;
use crate::model::{
    Candidate, Evidence, Failure, Label, OperationKind, ProofProgress, ProofState, ReviewTasks, Status, Task,
    TaskId, text,
};

#[derive(PartialEq)]
pub enum Step {
    /// For its turn with a file that conflicts.
    Wait,
    Regenerate,
    Format,
    /// Onto the accepted work, to have a commit to prove.
    Merge,
    Prove,
    /// The proof has found this against the work.
    Fail(Box<Failure>, Option<Evidence>),
    Review,
    Queue,
}

pub fn is_finished(cx: &RunContext, task: &Task) -> bool {
    task.status == Status::Doing && task.is_queued() && readiness::may_proceed(cx, task)
}

/// For a task whose work is finished. An undo is the user's own change, and needs no proof.
pub fn next(cx: &RunContext, task: &Task) -> Step {
    let Some(attempt) = task.attempt.as_ref().filter(|attempt| attempt.code.is_some()) else {
        return Step::Queue;
    };
    if task.is_being_undone() || cx.run.is_publishing(&task.spec.id) {
        return Step::Queue;
    }
    if conflicts::has_to_wait(cx, task) {
        return Step::Wait;
    }
    if attempt.conflicts.needs_lock_files {
        return Step::Regenerate;
    }
    let is_current = |progress: &&ProofProgress| match progress.state {
        ProofState::Migrated => {
            attempt.code.as_ref().is_some_and(|code| progress.subject == code.head.as_ref())
        }
        _ => progress.subject == subject(cx, task),
    };
    let Some(progress) = attempt.proof.as_deref().filter(is_current) else {
        return if formatting::is_due(&cx.run.terms, attempt) { Step::Format } else { Step::Merge };
    };
    let (answers, evidence) = match &progress.state {
        ProofState::Due => return Step::Prove,
        ProofState::ChecksFailed | ProofState::Migrated => return Step::Queue,
        ProofState::Answered { answers, evidence } => (answers, evidence),
    };
    let fail = |failure| Step::Fail(Box::new(failure), evidence.clone());
    let is_shown = answers.facts.red_check.is_some();
    let is_read = match cx.settings().review_tasks {
        ReviewTasks::All => true,
        ReviewTasks::Unproven => !is_shown,
        ReviewTasks::Off => false,
    };
    match &answers.suspicion {
        Some(suspicion) if attempt.approval().is_none() => fail(Failure::Weakening(suspicion.clone())),
        _ if !is_shown && cx.run.needs_a_failing_test() => fail(Failure::Unproven),
        _ if is_read && attempt.acceptance().is_none() => Step::Review,
        _ => Step::Queue,
    }
}

pub fn take_candidate(cx: &mut RunContext, id: &TaskId, candidate: Candidate) {
    let Some(subject) = cx.run.task(id).map(|task| subject(cx, task)) else { return };
    if let Some(attempt) = cx.run.attempt_mut(id) {
        attempt.proof = Some(Box::new(ProofProgress { subject, candidate, state: ProofState::Due }));
    }
}

/// All that a proof depends on, apart from the work that was accepted before it.
fn subject(cx: &RunContext, task: &Task) -> String {
    let parts = cx.run.tests_waiting_for(&task.spec.id).into_iter().chain([task]);
    let heads: Vec<_> =
        parts.clone().filter_map(|part| Some(&part.attempt.as_ref()?.code.as_ref()?.head)).collect();
    let (terms, checks) = (&cx.run.terms, commands::checks_with(cx, parts));
    let rules = (cx.run.protected(), cx.run.test_paths(), terms.settings().guard_checks);
    text::digest(serde_json::json!([heads, terms.setup(), checks, rules]).to_string().as_bytes())
}

/// The slots that are kept from new workers, because their proof starts in a moment.
pub fn reserved_slots(cx: &RunContext) -> usize {
    cx.running(|label| is_merge_for_proof(cx, label))
}

fn is_merge_for_proof(cx: &RunContext, label: &Label) -> bool {
    label.kind == OperationKind::Merge
        && cx.run.queue.iter().all(|entry| Some(&entry.task) != label.task.as_ref())
}
