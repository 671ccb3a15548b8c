//! Turns a finished attempt into a candidate: the very commit that is checked and then delivered.

use crate::engine::attempt::{guard, repair};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::queue::batches;
use crate::engine::terms::commands;
use crate::model::{
    Attempt, Candidate, CommandSource, CommitId, Detail, Failure, Label, MergeRequest, OperationRequest,
    QueueState, Result,
};

/// One merge runs at a time, since each is built on the last.
pub fn start_next(cx: &mut RunContext) {
    // One spare batch keeps the slots busy. More would only be rebuilt after a failure.
    let mut room = cx.shared.settings.check_jobs.saturating_add(1).saturating_mul(batches::largest(cx));
    let mut tip = &cx.run.line.tip;
    for (index, entry) in cx.run.queue.iter().enumerate() {
        match &entry.state {
            QueueState::Waiting if room > 0 => return start(cx, index, tip.clone()),
            QueueState::Waiting | QueueState::Merging { .. } | QueueState::Suspect { .. } => return,
            QueueState::Merged { .. } | QueueState::Checking { .. } => room = room.saturating_sub(1),
            QueueState::Passed { .. } | QueueState::Failed { .. } => {}
        }
        tip = entry.state.candidate().map_or(tip, |candidate| &candidate.commit);
    }
}

fn start(cx: &mut RunContext, index: usize, onto: CommitId) {
    let id = cx.run.queue[index].task.clone();
    let Some(task) = cx.run.tasks.get(&id).cloned() else { return };
    let Some(Attempt { code: Some(code), summary, approved_deletions, .. }) = task.attempt.clone() else {
        cx.run.queue.remove(index);
        return repair::send_back(cx, &id);
    };
    cx.run.queue[index].state = QueueState::Merging { base: onto.clone() };
    let title = &task.spec.contract.title;
    let (title, protect) = if task.is_being_undone() {
        (format!("Undo \"{title}\""), Vec::new())
    } else {
        (title.clone(), cx.run.terms.protected())
    };
    let checks =
        commands::checks_of(cx, &task, []).into_iter().filter(|check| check.source != CommandSource::Hidden);
    let own_commands =
        checks.map(|check| check.command).chain(cx.terms_for(&task).setup().cloned()).collect();
    let may_delete = (!task.is_being_undone()).then_some(approved_deletions);
    let of_schedules =
        cx.shared.state.schedules.values().flat_map(|schedule| schedule.definition.unconfined_commands());
    let unconfined_commands =
        (cx.settings().sandbox.is_on() && !task.is_being_undone()).then(|| of_schedules.collect());
    let request = MergeRequest {
        unconfined_commands,
        onto,
        code,
        title,
        summary,
        protect,
        may_delete,
        own_commands,
        guard: guard::for_task(cx, &task),
    };
    cx.launch(Some(&id), OperationRequest::Merge(request));
}

pub fn take_merge(cx: &mut RunContext, label: &Label, merged: Result<Candidate, Failure>, info: ResultInfo) {
    let Some(entry) = cx.run.queue_entry_of(label) else { return };
    let QueueState::Merging { base } = entry.state.clone() else { return };
    match merged {
        Ok(candidate) => {
            let (message, commit) = (
                format!("merged onto {} as {}", base.short(), candidate.commit.short()),
                candidate.commit.clone(),
            );
            entry.state = QueueState::Merged { candidate };
            cx.emit(label.task.as_ref(), message, Detail::Candidate { base, commit });
        }
        Err(failure) => {
            entry.state = QueueState::Failed {
                base,
                failure: failure.clone(),
                evidence: info.evidence,
                confirmed: false,
            };
            cx.emit(label.task.as_ref(), failure.to_string(), Detail::Conflict { failure });
        }
    }
}
