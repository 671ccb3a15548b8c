//! Asks for a proof, and takes its answers.

use crate::engine::context::memory::KnownFailure;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::limits::disk;
use crate::engine::proof::tests_first;
use crate::engine::queue::{batches, checking, passes};
use crate::engine::terms::commands;
use crate::model::{
    CheckRequest, CommandSource, Detail, FailedProof, Failure, Label, OperationKind, OperationRequest, Proof,
    ProofRequest, ProofState, Proved, Result, ReviewTasks, TaskId, Trace, text,
};

pub fn start(cx: &mut RunContext, id: &TaskId) {
    let Some(task) = cx.run.task(id) else { return };
    let Some(candidate) = task.attempt.as_ref().and_then(|attempt| Some(&attempt.proof.as_ref()?.candidate))
    else {
        return;
    };
    let mut check = CheckRequest { assess: None, ..checking::request(cx, task, candidate, &[], None) };
    // The merge queue would take over this pass, unless other work may get there first or there is more to run.
    let is_reused = cx.run.queue.is_empty()
        && !cx.is_running(OperationKind::Prove)
        && !cx.is_running(OperationKind::Work)
        && cx.settings().assess.is_none()
        && cx.run.terms.checks.hidden.is_empty();
    check.checks.retain(|check| check.source != CommandSource::Hidden);
    let is_last = cx.run.tasks().all(|other| !other.is_unfinished() || other.spec.id == *id);
    check.cold |= is_last && task.is_required() && check.command_set.commands.cache.is_empty();
    let all_checks = commands::checks_with(cx, cx.run.proven_tasks().chain([task]));
    let was_flaky = task.attempt.as_ref().is_some_and(|attempt| attempt.was_flaky);
    let review = cx.settings().review_tasks;
    let request = ProofRequest {
        base: candidate.base.clone(),
        tests_first: candidate.earlier.last().map(|(_, commit)| commit.clone()),
        all_commands: commands::visible_commands(all_checks, &cx.run.terms),
        test_paths: cx.run.test_paths(),
        guards_checks: cx.settings().guard_checks,
        was_flaky,
        must_check_result: is_reused
            || was_flaky
            || review == ReviewTasks::All
            || task.spec.contract.asks_for_failing_tests(),
        may_be_reviewed: review != ReviewTasks::Off || cx.run.needs_a_failing_test(),
        depends_on_task: candidate.reads_task_id
            || batches::looks_at_one_task(cx.run.terms.setup(), &check.checks),
        check,
    };
    let commit = candidate.commit.clone();
    let operation = cx.launch(Some(id), OperationRequest::Prove(request));
    cx.emit(
        Some(id),
        format!("Looper is testing whether the checks prove the change (commit {})", commit.short()),
        Detail::ProofStarted { operation, commit },
    );
}

pub fn take_result(
    cx: &mut RunContext,
    label: &Label,
    result: Result<Proved, FailedProof>,
    info: ResultInfo,
) {
    let Some(id) = label.task.as_ref().filter(|_| cx.run.attempt_of(label).is_some()) else { return };
    if disk::spoils_proof(cx, label, result.as_ref().err().map(|failed| &failed.failure)) {
        let message = "the change is proven again once there is room on the disk";
        return cx.emit(Some(id), message, Detail::Interrupted { trace: info.trace });
    }
    cx.run.totals.count(cx.shared.now, |counts| &mut counts.checks);
    match result {
        Ok(proved) => take_answers(cx, id, proved, info),
        Err(failed) => take_failure(cx, id, failed, info),
    }
}

fn take_answers(
    cx: &mut RunContext,
    id: &TaskId,
    Proved { answers, pass, has_tests }: Proved,
    info: ResultInfo,
) {
    let ResultInfo { trace, evidence, .. } = info;
    let Some(progress) = cx.run.attempt_mut(id).and_then(|attempt| attempt.proof.as_mut()) else { return };
    let (commit, proof) = (progress.candidate.commit.clone(), Proof::new(answers.facts.clone(), None));
    let message = match &answers.suspicion {
        Some(suspicion) => {
            format!("the change may weaken the checks: it {}", text::headline(&suspicion.to_string()))
        }
        None => format!("the proof shows that {}", proof.summary),
    };
    progress.state = ProofState::Answered { answers: Box::new(answers), evidence: evidence.clone() };
    if let Some(pass) = pass {
        passes::remember(cx, &commit, Some(id), &pass, &evidence);
        let trace = Trace { evidence: trace.evidence.clone(), ..Trace::default() };
        let detail = Detail::CheckPassed { cache: pass.cache, flaky: pass.flaky, with: Vec::new(), trace };
        cx.emit(Some(id), checking::describe_pass(&pass, &[]), detail);
    }
    cx.emit(Some(id), message, Detail::Proved { proof, trace });
    if has_tests && cx.run.task(id).is_some_and(tests_first::passes_only_while_red) {
        tests_first::hand_on(cx, id);
    }
}

fn take_failure(
    cx: &mut RunContext,
    id: &TaskId,
    failed: FailedProof,
    ResultInfo { trace, evidence, .. }: ResultInfo,
) {
    let commands = checking::commands_hash(cx, &[], id);
    let Some(progress) = cx.run.attempt_mut(id).and_then(|attempt| attempt.proof.as_mut()) else { return };
    progress.state = ProofState::ChecksFailed;
    let (commit, failure) = (progress.candidate.commit.clone(), failed.failure.clone());
    cx.emit(Some(id), failure.to_string(), Detail::CheckFailed { failure: failure.clone(), trace });
    if tests_first::is_meant_to_fail(cx, id, &failed) && tests_first::hand_on(cx, id) {
        return;
    }
    if matches!(&failure, Failure::Command(failed) if disk::ran_out_of_room(failed)) {
        // The queue has its own way with a full disk, so it has to meet that itself.
        cx.memory.passes.clear();
    } else {
        cx.memory.failed_proofs.insert(id.clone(), KnownFailure { commit, commands, failure, evidence });
    }
}
