//! Runs the checks on the queue's candidates.

use std::ops::Range;

use crate::engine::context::memory::KnownFailure;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::limits::disk;
use crate::engine::queue::{batches, passes};
use crate::engine::terms::commands;
use crate::model::{
    AssessOutcome, AssessRequest, Attempt, Candidate, CheckRequest, Detail, Failure, Label, OperationRequest,
    Pass, QueueEntry, QueueState, Result, Run, Task, TaskId, in_sequence, text, together_with,
};

/// From the front, so that the oldest result is always the next to get a slot.
pub fn start_checks(cx: &mut RunContext) {
    for index in 0..cx.run.queue.len() {
        match cx.run.queue[index].state {
            // Whatever is behind it contains the change that failed.
            QueueState::Suspect { .. } => return,
            _ if !batches::awaits_a_check(cx.run, index) => {}
            _ if is_unchecked(cx, &cx.run.queue[index].task) => start(cx, index..index + 1),
            _ => match batches::next(cx, index) {
                Some(batch) => start(cx, batch),
                None => return,
            },
        }
    }
}

/// A pass holds only for as long as this stays the same.
pub fn commands_hash(cx: &RunContext, batched: &[TaskId], id: &TaskId) -> String {
    let Some(task) = cx.run.task(id) else { return String::new() };
    let checks = commands::checks_of(cx, task, batched.iter().filter_map(|id| cx.run.task(id)));
    let checks: Vec<_> = checks.into_iter().map(|check| check.command).collect();
    text::digest(serde_json::json!([cx.terms_for(task).setup(), checks]).to_string().as_bytes())
}

fn is_unchecked(cx: &RunContext, id: &TaskId) -> bool {
    let is_undo = cx.run.task(id).is_some_and(Task::is_being_undone);
    commands::undo_skips_checks(cx, cx.memory.undo_options.get(id).filter(|_| is_undo))
}

fn start(cx: &mut RunContext, batch: Range<usize>) {
    let last = batch.end - 1;
    let batched: Vec<_> = cx.run.queue[batch.start..last].iter().map(|entry| entry.task.clone()).collect();
    let QueueEntry { task: id, state, .. } = cx.run.queue[last].clone();
    let Some((task, candidate)) = cx.run.task(&id).zip(state.candidate().cloned()) else { return };
    let (commit, commands) = (candidate.commit.clone(), commands_hash(cx, &batched, &id));
    let mut request = request(cx, task, &candidate, &batched, batches::owner_of_failed_check(cx.run, last));
    // With no cache to lose, the backlog's last check can as well be one that counts for the final check.
    request.cold |=
        request.command_set.commands.cache.is_empty() && task.is_required() && is_last_work(cx.run, last);
    if is_unchecked(cx, &id) {
        cx.run.queue[last].state =
            QueueState::Passed { candidate, commands, pass: Pass::default(), evidence: None, batched };
    } else if let Some(KnownFailure { failure, evidence, .. }) = cx
        .memory
        .failed_proofs
        .remove(&id)
        .filter(|known| known.commit == commit && known.commands == commands)
    {
        cx.run.queue[last].state =
            QueueState::Failed { base: candidate.base, failure, evidence, confirmed: false };
    } else if let Some((pass, evidence)) = passes::earlier_pass(cx, &id, &candidate.tree, &request) {
        passes::remember(cx, &commit, Some(&id), &pass, &evidence);
        cx.run.queue[last].state = QueueState::Passed { candidate, commands, pass, evidence, batched };
        cx.emit(
            Some(&id),
            format!("these files have passed the checks already (commit {})", commit.short()),
            Detail::CheckReused { commit },
        );
    } else {
        let (message, with) = (
            format!(
                "Looper is checking the change on top of the finished work{} (commit {})",
                together_with(&batched),
                commit.short()
            ),
            batched.clone(),
        );
        cx.run.queue[last].state = QueueState::Checking { candidate, commands, batched };
        let operation = cx.launch(Some(&id), OperationRequest::Check(request));
        cx.emit(Some(&id), message, Detail::CheckStarted { operation, commit, with });
    }
}

/// The checks of `extra` run too, although its work is accepted or further ahead in the queue.
pub fn request(
    cx: &RunContext,
    task: &Task,
    candidate: &Candidate,
    batched: &[TaskId],
    extra: Option<&Task>,
) -> CheckRequest {
    let mut command_set = commands::command_set_under(cx.run, &cx.terms_for(task));
    let preflight = task.scheduled.as_ref().and_then(|own| own.options.preflight.as_ref());
    command_set.commands.setup = in_sequence([command_set.commands.setup.as_ref(), preflight]);
    let assess = |attempt: &Attempt| AssessRequest {
        task: task.spec.clone(),
        base: candidate.base.clone(),
        summary: attempt.summary.clone(),
    };
    let first = cx.run.queue.iter().find(|entry| Some(&entry.task) == batched.first());
    let batch_base = first.and_then(|first| first.state.base().cloned());
    CheckRequest {
        commit: candidate.commit.clone(),
        base: batch_base.clone().or(Some(candidate.base.clone())),
        command_set,
        checks: commands::checks_of(cx, task, batched.iter().filter_map(|id| cx.run.task(id)).chain(extra)),
        cold: task.scope.as_ref().is_some_and(|scope| scope.cold),
        batch_base,
        assess: task.attempt.as_ref().filter(|_| !task.is_being_undone()).map(assess),
    }
}

fn is_last_work(run: &Run, index: usize) -> bool {
    run.tasks()
        .filter(|task| task.is_unfinished())
        .all(|task| run.queue[..=index].iter().any(|entry| entry.task == task.spec.id))
}

pub fn take_check(
    cx: &mut RunContext,
    label: &Label,
    result: Result<Pass, Failure>,
    ResultInfo { trace, evidence, .. }: ResultInfo,
) {
    let state = cx.run.queue_entry_of(label).map(|entry| entry.state.clone());
    let Some(QueueState::Checking { candidate, commands, batched }) = state else { return };
    if result.as_ref().is_err_and(|failure| disk::excuses_check(cx, label, &batched, failure, &trace)) {
        return;
    }
    let Some(entry) = cx.run.queue_entry_of(label) else { return };
    let (id, together) = (label.task.as_ref(), together_with(&batched));
    let assessment = result.as_ref().ok().and_then(|pass| pass.assessment.clone());
    let (message, detail) = match result {
        Ok(pass) => {
            let (commit, with) = (candidate.commit.clone(), batched.clone());
            entry.state = QueueState::Passed {
                candidate,
                commands,
                pass: pass.clone(),
                evidence: evidence.clone(),
                batched,
            };
            passes::remember(cx, &commit, id, &pass, &evidence);
            (
                describe_pass(&pass, &with),
                Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, with, trace },
            )
        }
        Err(failure) if batched.is_empty() => {
            entry.state = QueueState::Failed {
                base: candidate.base,
                failure: failure.clone(),
                evidence,
                confirmed: false,
            };
            (failure.to_string(), Detail::CheckFailed { failure, trace })
        }
        Err(failure) => {
            entry.state = QueueState::Suspect { candidate, failure: failure.clone(), evidence };
            (
                format!("{failure}{together}; Looper is looking for the task that causes it"),
                Detail::BatchFailed { with: batched, failure, trace },
            )
        }
    };
    cx.run.totals.count(cx.shared.now, |counts| &mut counts.checks);
    cx.emit(id, message, detail);
    if let Some(assessment) = assessment {
        let report = text::headline(&assessment.report);
        let message = match assessment.outcome {
            AssessOutcome::Pass => "the judge has no objection".to_owned(),
            AssessOutcome::Fail | AssessOutcome::Review => format!("the judge asks for a review: {report}"),
            AssessOutcome::Error => format!("the judge gave no advice: {report}"),
        };
        cx.emit(id, message, Detail::Assessed { assessment });
    }
}

pub fn describe_pass(pass: &Pass, batched: &[TaskId]) -> String {
    let checks = text::count(pass.checks.len() + pass.hidden_checks.len(), "check");
    let seconds: f64 = pass.setup.iter().chain(&pass.checks).map(|ran| ran.seconds).sum();
    let flaky = if pass.flaky { ", but only at the second try" } else { "" };
    format!("{checks} passed in {seconds:.1}s{}{flaky}", together_with(batched))
}
