//! Turns a finished attempt into a candidate: the very commit that is checked and then delivered.

use crate::engine::attempt::{conflicts, repair};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::proof::progress;
use crate::engine::queue::batches;
use crate::engine::terms::commands;
use crate::model::{
    Candidate, CommitId, Detail, Failure, Label, MergeRequest, OperationRequest, QueueState, Result, Task,
    TaskId, text,
};

/// One merge runs at a time, since each is built on the last.
pub fn start_next(cx: &mut RunContext) {
    while let Some((index, onto)) = next_to_merge(cx) {
        let id = cx.run.queue[index].task.clone();
        let attempt = cx.run.task(&id).and_then(|task| task.attempt.as_ref());
        if attempt.is_none_or(|attempt| attempt.code.is_none()) {
            cx.run.queue.remove(index);
            return repair::send_back(cx, &id);
        }
        let proven = attempt.and_then(|attempt| Some(&attempt.proof.as_ref()?.candidate));
        let may_be_reserved =
            cx.run.task(&id).is_some_and(|task| !conflicts::reserved_paths(cx, task).is_empty());
        if let Some(candidate) =
            proven.filter(|candidate| candidate.base == onto && !may_be_reserved).cloned()
        {
            cx.run.queue[index].state = QueueState::Merged { candidate };
        } else {
            cx.run.queue[index].state = QueueState::Merging { base: onto.clone() };
            launch(cx, &id, onto);
        }
    }
}

fn next_to_merge(cx: &RunContext) -> Option<(usize, CommitId)> {
    // One spare batch keeps the slots busy. More would only be rebuilt after a failure.
    let mut room = cx.shared.settings.check_jobs.saturating_add(1).saturating_mul(batches::largest(cx));
    let mut tip = &cx.run.line.tip;
    for (index, entry) in cx.run.queue.iter().enumerate() {
        match &entry.state {
            QueueState::Waiting if room > 0 => return Some((index, tip.clone())),
            QueueState::Waiting | QueueState::Merging { .. } | QueueState::Suspect { .. } => return None,
            QueueState::Merged { .. } | QueueState::Checking { .. } => room = room.saturating_sub(1),
            QueueState::Passed { .. } | QueueState::Failed { .. } => {}
        }
        tip = entry.state.candidate().map_or(tip, |candidate| &candidate.commit);
    }
    None
}

/// For the queue, or before that for the proof.
pub fn launch(cx: &mut RunContext, id: &TaskId, onto: CommitId) {
    let Some(task) = cx.run.task(id) else { return };
    let Some((work, attempt)) = task.finished_work().zip(task.attempt.as_ref()) else { return };
    let is_undo = task.is_being_undone();
    let of_schedules =
        cx.shared.state.schedules.values().flat_map(|schedule| schedule.definition.unconfined_commands());
    let request = MergeRequest {
        onto,
        work,
        earlier: cx.run.tests_waiting_for(id).into_iter().filter_map(Task::finished_work).collect(),
        also_reverts: task
            .standing_work()
            .skip(1)
            .filter(|_| is_undo)
            .map(|done| done.commit.clone())
            .collect(),
        protect: if is_undo { Vec::new() } else { cx.run.protected() },
        unconfined_commands: (cx.settings().sandbox.is_on() && !is_undo).then(|| of_schedules.collect()),
        guards_commit_hook: cx.run.destination.branch().is_none()
            && cx
                .shared
                .state
                .runs
                .values()
                .any(|other| other.destination.branch().is_some() && other.has_unfinished_work()),
        may_delete: (!is_undo).then(|| attempt.approved_deletions.clone()),
        own_commands: commands::visible_commands(commands::checks_of(cx, task, []), &cx.terms_for(task)),
        reserved: conflicts::reserved_paths(cx, task),
    };
    cx.launch(Some(id), OperationRequest::Merge(request));
}

pub fn take_merge(cx: &mut RunContext, label: &Label, merged: Result<Candidate, Failure>, info: ResultInfo) {
    let Some(id) = label.task.as_ref().filter(|_| cx.run.attempt_of(label).is_some()) else { return };
    let entry = cx.run.queue_entry_of(label);
    let is_for_proof = entry.is_none();
    if let Some(entry) = entry {
        let QueueState::Merging { base } = entry.state.clone() else { return };
        entry.state = match merged.clone() {
            Ok(candidate) => QueueState::Merged { candidate },
            Err(failure) => {
                QueueState::Failed { base, failure, evidence: info.evidence.clone(), confirmed: false }
            }
        };
    }
    match merged {
        Ok(candidate) => {
            let (base, commit) = (candidate.base.clone(), candidate.commit.clone());
            if is_for_proof {
                progress::take_candidate(cx, id, candidate.clone());
            }
            let joined = candidate.joined.clone();
            let message = if joined.is_empty() {
                format!("the change is merged onto {} as {}", base.short(), commit.short())
            } else {
                format!(
                    "the change and newer work add lines at the same place in {}; both are kept",
                    text::list(&joined)
                )
            };
            cx.emit(Some(id), message, Detail::Candidate { base, commit, joined });
            conflicts::take_candidate(cx, id, &candidate, !is_for_proof);
        }
        Err(failure) => {
            cx.emit(Some(id), failure.to_string(), Detail::Conflict { failure: failure.clone() });
            // Only accepted work is under it, so the failure is its own.
            if is_for_proof {
                repair::fail(cx, id, failure, info.evidence);
            }
        }
    }
}
