//! Hands a task that keeps failing to the next agent or model of `escalate`, and counts how each worker fares.

use crate::engine::context::run_context::RunContext;
use crate::model::{AgentName, Detail, Failure, Label, OperationKind, Run, TaskId, Usage};

const FAILED_REPAIRS_TO_ESCALATE: u32 = 2;

/// For an attempt that is about to get a repair. `max_repairs` stays the bound for all its workers together, so the last
/// repairs are kept for those that have not had a turn.
pub fn hand_on_if_due(cx: &mut RunContext, id: &TaskId, is_diagnosed: bool) {
    let (agents, limit) = (cx.agents(), cx.settings().max_repairs);
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let untried = agents.escalations.get(attempt.escalations..).unwrap_or_default();
    // Newer work in its way says nothing about the worker.
    let is_conflict =
        attempt.last_failure.as_ref().is_some_and(|last| matches!(last.failure, Failure::Conflict { .. }));
    let is_due = is_diagnosed
        || attempt.repairs.saturating_sub(attempt.repairs_before_escalation) >= FAILED_REPAIRS_TO_ESCALATE
        || limit.saturating_sub(attempt.repairs) as usize <= untried.len();
    let Some(next) = untried.first().filter(|_| is_due && !is_conflict) else { return };
    (attempt.escalations, attempt.repairs_before_escalation) = (attempt.escalations + 1, attempt.repairs + 1);
    let to = next.name_with_model();
    cx.emit(
        Some(id),
        format!("the task goes to {to}, with its files and what was tried"),
        Detail::Escalated { to },
    );
}

pub fn note_worker(cx: &mut RunContext, id: &TaskId, agent: &AgentName) {
    let agents = cx.agents();
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let worker = agents.for_call(agent, OperationKind::Work, attempt.escalations).name_with_model();
    let is_new = !attempt.workers.contains(&worker);
    attempt.workers.retain(|earlier| *earlier != worker);
    attempt.workers.push(worker.clone());
    let totals = cx.run.totals.workers.entry(worker).or_default();
    totals.tasks = totals.tasks.saturating_add(is_new.into());
}

pub fn count_call(run: &mut Run, label: &Label, usage: &Usage) {
    let worker = run.attempt_of(label).and_then(|attempt| attempt.workers.last().cloned());
    let is_workers = matches!(label.kind, OperationKind::Work | OperationKind::Report);
    if let Some(totals) = worker.filter(|_| is_workers).and_then(|worker| run.totals.workers.get_mut(&worker))
    {
        totals.add_call(usage);
    }
}

/// The worker that came last gets the credit.
pub fn count_success(run: &mut Run, id: &TaskId) {
    let worker = run.attempt_mut(id).and_then(|attempt| attempt.workers.last().cloned());
    if let Some(totals) = worker.and_then(|worker| run.totals.workers.get_mut(&worker)) {
        totals.done = totals.done.saturating_add(1);
    }
}
