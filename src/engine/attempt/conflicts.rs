//! A conflict with newer work is not the task's failure, so it uses up no repair.
//!
//! Tasks that conflict in one file take turns, and other work that changes the file waits behind them. Otherwise each
//! delivery would undo the resolutions of all the rest, and they would be paid for again and again.

use crate::engine::attempt::request::work_request;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::model::{
    Attempt, Candidate, ConflictKind, Detail, Evidence, Failure, Label, OperationKind, OperationRequest,
    RecordedFailure, Stage, Task, TaskId, Turn, text,
};

/// The user's own edits can keep conflicting with a task. Past this, each conflict takes a repair.
const MOST_RESOLUTIONS: u32 = 10;

/// Returns whether the failure is put down to newer work, and dealt with.
pub fn take(cx: &mut RunContext, id: &TaskId, failure: &Failure, evidence: &Option<Evidence>) -> bool {
    let Some(conflicts) = cx.run.attempt_mut(id).map(|attempt| &mut attempt.conflicts) else { return false };
    let needs_lock_files = match failure {
        Failure::Conflict { paths, cause, .. }
            if *cause != ConflictKind::MarkersLeft && conflicts.resolutions < MOST_RESOLUTIONS =>
        {
            if take_turn(cx, id, paths) {
                return true;
            }
            *cause == ConflictKind::LockFiles
        }
        Failure::Command(_) if conflicts.is_joined && !conflicts.was_join_excused => {
            (conflicts.was_join_excused, conflicts.turn) = (true, None);
            false
        }
        _ => {
            conflicts.turn = None;
            return false;
        }
    };
    if let Some(attempt) = cx.run.attempt_mut(id) {
        attempt.last_failure = Some(RecordedFailure::first(failure.clone(), evidence.clone()));
        attempt.conflicts.resolutions = attempt.conflicts.resolutions.saturating_add(1);
        attempt.conflicts.needs_lock_files = needs_lock_files;
    }
    if !needs_lock_files {
        send_to_worker(cx, id);
    }
    true
}

fn send_to_worker(cx: &mut RunContext, id: &TaskId) {
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    attempt.stage = Stage::Work;
    let Some(RecordedFailure { failure, .. }) = attempt.last_failure.clone() else { return };
    let message =
        "the change goes back to its worker, to be fitted to newer work. That does not count as a repair";
    cx.emit(Some(id), message, Detail::Resolving { failure });
}

pub fn is_being_resolved(attempt: &Attempt) -> bool {
    let is_conflict = |last: &RecordedFailure| matches!(last.failure, Failure::Conflict { .. });
    attempt.conflicts.turn.is_some() && attempt.last_failure.as_ref().is_some_and(is_conflict)
}

/// While no agent may be called, nobody resolves anything, so finished work does not wait for that.
pub fn has_to_wait(cx: &RunContext, task: &Task) -> bool {
    cx.may_call_agents() && !cx.run.awaited_for_turn(task).is_empty()
}

/// The files that `task` may not be delivered with yet.
pub fn reserved_paths(cx: &RunContext, task: &Task) -> Vec<String> {
    let turns = cx.run.turns_before(task).filter(|_| cx.may_call_agents() && !task.is_being_undone());
    turns.flat_map(|(_, turn)| turn.paths.iter().cloned()).collect()
}

pub fn take_candidate(cx: &mut RunContext, id: &TaskId, candidate: &Candidate, is_for_queue: bool) {
    if let Some(attempt) = cx.run.attempt_mut(id) {
        attempt.conflicts.is_joined = !candidate.joined.is_empty();
    }
    if is_for_queue && !candidate.reserved.is_empty() {
        take_turn(cx, id, &candidate.reserved);
    }
}

/// Returns whether others come first.
fn take_turn(cx: &mut RunContext, id: &TaskId, paths: &[String]) -> bool {
    let last = cx.run.tasks().filter_map(Task::turn).map(|turn| turn.number).max();
    let merged = cx.run.queue.iter().filter(|entry| entry.task != *id && entry.state.candidate().is_some());
    let merged = merged.map(|entry| entry.task.clone()).collect();
    let Some(attempt) = cx.run.attempt_mut(id) else { return false };
    let number = last.unwrap_or(0).saturating_add(1);
    let turn = attempt.conflicts.turn.get_or_insert(Turn { number, paths: [].into(), after: Vec::new() });
    // Only once for a path, or a queue that is never empty would keep it waiting.
    if paths.iter().any(|path| !turn.paths.contains(path)) {
        turn.paths.extend(paths.iter().cloned());
        turn.after = merged;
    }
    let Some(task) = cx.run.task(id).filter(|task| has_to_wait(cx, task)) else { return false };
    let after: Vec<_> = cx.run.awaited_for_turn(task).into_iter().cloned().collect();
    let message = format!(
        "the task waits for {}, which has to resolve a conflict in {} first",
        text::list(&after),
        text::list(paths)
    );
    cx.emit(Some(id), message, Detail::AwaitsTurn { after });
    true
}

pub fn start_regeneration(cx: &mut RunContext, id: &TaskId) {
    let Some((task, attempt)) = cx.run.task(id).and_then(|task| Some((task, task.attempt.as_ref()?))) else {
        return;
    };
    let request = OperationRequest::Regenerate(work_request(cx, task, attempt, OperationKind::Format));
    let operation = cx.launch(Some(id), request);
    cx.emit(
        Some(id),
        "its lock files conflict, so the package manager is writing them again",
        Detail::RegenerationStarted { operation },
    );
}

pub fn take_regeneration(cx: &mut RunContext, label: &Label, result: Result<(), String>, info: ResultInfo) {
    let Some((id, attempt)) = label.task.as_ref().zip(cx.run.attempt_of(label)) else { return };
    attempt.conflicts.needs_lock_files = false;
    let Err(error) = result else {
        attempt.last_failure = None;
        return cx.emit(
            Some(id),
            "the change has new lock files",
            Detail::Regenerated { error: None, trace: info.trace },
        );
    };
    let message = format!("the package manager cannot write its lock files: {}", text::headline(&error));
    cx.emit(Some(id), message, Detail::Regenerated { error: Some(error), trace: info.trace });
    send_to_worker(cx, id);
}
