//! Counts a failure against a task, and decides between a repair, a diagnosis and giving up.

use crate::engine::attempt::{block, conflicts, escalation, guard, undo};
use crate::engine::context::run_context::RunContext;
use crate::engine::limits::provider;
use crate::engine::schedules::scheduled_task;
use crate::engine::terms::check_writer;
use crate::model::{
    AttentionKind, BlockReason, Detail, EarlierTry, Ending, Evidence, Failure, Obstacle, Problem,
    RecordedFailure, Stage, Task, TaskId, Trace, text,
};

/// Failures of one step in a row that count as a repeat, even though its output keeps changing.
const STREAK_TO_DIAGNOSE: u32 = 3;
const TRIES_KEPT: usize = 8;

/// A step is diagnosed once for as long as it keeps failing.
pub fn fail(cx: &mut RunContext, id: &TaskId, failure: Failure, evidence: Option<Evidence>) {
    if cx.run.task(id).is_some_and(Task::is_being_undone) {
        return undo::fail(cx, id, &failure);
    }
    if let Failure::Command(failed) = &failure
        && let Some(Problem { cause, remedy }) = failed.explained_denial()
    {
        if let Some(attempt) = cx.run.attempt_mut(id) {
            (attempt.stage, attempt.last_failure) =
                (Stage::Work, Some(RecordedFailure::first(failure, evidence)));
        }
        return block::block(
            cx,
            id,
            BlockReason::Denied,
            Obstacle { blockers: vec![cause], unblock_when: remedy },
        );
    }
    if scheduled_task::ends_without_repair(cx, id, &failure) {
        return;
    }
    // The same files are checked again, should a worker leave them as they are.
    if let Some(attempt) = cx.run.attempt_mut(id) {
        let is_flaky = matches!(&failure, Failure::Command(failed) if failed.ending == Ending::Flaky);
        attempt.was_flaky |= is_flaky;
        attempt.proof.take_if(|progress| is_flaky || progress.answers().is_none());
    }
    if let Failure::JudgeEdited { .. } = failure {
        return blame_judge(cx, id, &failure);
    }
    if let Failure::Conflict { paths, users_edit: Some(commit), .. } = &failure {
        let (paths, commit) = (text::list(paths), commit.short());
        cx.run.add_notice(format!(
            "{id} conflicted with your edit of {paths}, and a worker was asked to merge the two. Your version is in commit {commit}."
        ));
    }
    if conflicts::take(cx, id, &failure, &evidence) {
        return;
    }
    // No worker can mend a command that the planner has got wrong, but a diagnosis can.
    let lacks_its_program = matches!(&failure, Failure::Command(failed)
        if failed.could_not_start() && check_writer::is_planners(cx.run, failed));
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let earlier = attempt.last_failure.take().filter(|earlier| earlier.failure.same_step(&failure));
    let streak = earlier.as_ref().map_or(1, |earlier| earlier.streak.saturating_add(1));
    let is_same_again = |earlier: &RecordedFailure| {
        earlier.failure.repeats(&failure)
            || (earlier.failure.is_check_timeout() && failure.is_check_timeout())
    };
    let is_repeat = streak >= STREAK_TO_DIAGNOSE
        || matches!(failure, Failure::Idle { .. })
        || lacks_its_program
        || earlier.as_ref().is_some_and(is_same_again);
    // The review agent has to judge each new weakening of the checks, and each claim that the task cannot be met.
    let needs_verdict = matches!(failure, Failure::Weakening(_) | Failure::Claim(_));
    let insists_on_refused_change = matches!(&earlier, Some(RecordedFailure { failure: refused @ Failure::Weakening(_), advice: Some(_), .. }) if refused.repeats(&failure));
    let insists_on_deleting = matches!(failure, Failure::DeletesUncommitted { .. }) && earlier.is_some();
    let advice =
        earlier.and_then(|earlier| earlier.advice).filter(|_| insists_on_refused_change || !needs_verdict);
    let needs_diagnosis = failure == Failure::NoChange || ((is_repeat || needs_verdict) && advice.is_none());
    // One repair has followed the diagnosis, in case the worker was to write that program.
    let still_lacks_it = lacks_its_program && advice.is_some();
    // Most likely no test can show it, and only the user can waive that.
    let is_still_unproven = failure == Failure::Unproven && streak > 1;
    attempt.last_failure = Some(RecordedFailure { failure: failure.clone(), evidence, streak, advice });
    if insists_on_refused_change || insists_on_deleting {
        guard::leave_to_user(cx, id);
    } else if is_still_unproven || still_lacks_it {
        let obstacle = Obstacle { blockers: vec![failure.to_string()], unblock_when: way_out(&failure) };
        block::block(cx, id, BlockReason::RepairLimit, obstacle);
    } else if needs_diagnosis {
        attempt.stage = Stage::Diagnose;
        let why = match failure {
            Failure::NoChange => "nothing changed".into(),
            _ if needs_verdict => failure.to_string(),
            _ if lacks_its_program => "the planner's command cannot be started".into(),
            _ => "the failure repeats".into(),
        };
        cx.emit(Some(id), format!("the task needs a diagnosis: {why}"), Detail::Stalled { failure });
    } else {
        send_back(cx, id);
    }
}

/// Sends the attempt back to a worker with its last failure, or blocks the task if that was done too often.
pub fn send_back(cx: &mut RunContext, id: &TaskId) {
    let limit = cx.settings().max_repairs;
    let repaired =
        cx.run.attempt_mut(id).filter(|attempt| attempt.repairs < limit && attempt.last_failure.is_some());
    if let Some(is_diagnosed) = repaired.map(|attempt| attempt.stage == Stage::Diagnose) {
        escalation::hand_on_if_due(cx, id, is_diagnosed);
    }
    let Some(Task { attempt: Some(attempt), totals, .. }) = cx.run.task_mut(id) else { return };
    let Some(RecordedFailure { failure, evidence, .. }) = attempt.last_failure.clone() else {
        attempt.stage = Stage::Work;
        return;
    };
    if attempt.repairs >= limit
        && matches!(failure, Failure::Weakening(_) | Failure::DeletesUncommitted { .. })
    {
        return guard::leave_to_user(cx, id);
    }
    if attempt.repairs >= limit {
        let log = evidence
            .zip(failure.log())
            .map(|(evidence, log)| format!("`git show {}:{log}` shows the log", evidence.reference));
        let code = attempt.code.as_ref().filter(|code| code.edited);
        let code = code.map(|code| {
            format!("`git diff {} {}` shows the last change", code.base.short(), code.head.short())
        });
        let cause = format!("{failure}, after {}", text::count(attempt.repairs as usize, "repair"));
        let blockers = [cause].into_iter().chain(log).chain(code).collect();
        return block::block(
            cx,
            id,
            BlockReason::RepairLimit,
            Obstacle { blockers, unblock_when: way_out(&failure) },
        );
    }
    (attempt.stage, attempt.repairs, totals.repairs) =
        (Stage::Work, attempt.repairs + 1, totals.repairs.saturating_add(1));
    attempt
        .tries
        .push(EarlierTry { summary: text::headline(&attempt.summary), failure: failure.to_string() });
    attempt.tries.drain(..attempt.tries.len().saturating_sub(TRIES_KEPT));
    // Every other failure has had an event of its own.
    let why =
        if matches!(failure, Failure::Unstorable { .. }) { format!(": {failure}") } else { String::new() };
    let message = format!("the task is sent back for repair {} of {limit}{why}", attempt.repairs);
    let detail = Detail::Repair { attempt: attempt.id.clone(), repair: attempt.repairs, failure };
    cx.run.totals.count(cx.shared.now, |counts| &mut counts.repairs);
    cx.emit(Some(id), message, detail);
}

/// What the user can do about a failure, beyond what they can do about any.
fn way_out(failure: &Failure) -> String {
    const IF_UNPROVEN: &str =
        "If no test can show this work, give the same `looper do` again with --allow-green.";
    if *failure == Failure::Unproven { IF_UNPROVEN.into() } else { String::new() }
}

/// The work is not at fault, so it goes straight back to its checks when the task is reopened.
fn blame_judge(cx: &mut RunContext, id: &TaskId, failure: &Failure) {
    const REMEDY: &str = "Correct the assess command, which may only read the files.";
    let has_happened_before =
        cx.run.tasks().any(|task| task.block_reason() == Some(BlockReason::JudgeEdited));
    let obstacle = Obstacle {
        blockers: vec![format!("{failure}, so nothing was delivered")],
        unblock_when: REMEDY.into(),
    };
    block::block(cx, id, BlockReason::JudgeEdited, obstacle);
    if has_happened_before && cx.shared.state.pause.is_none() {
        let problem = Problem::new("the assess command keeps changing the files that it judges", REMEDY);
        provider::pause(cx, AttentionKind::Error, &problem, Trace::default());
    }
}
