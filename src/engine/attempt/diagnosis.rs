//! A diagnosis is the review agent's answer to "why does this not get any further?". It is asked about one attempt that
//! keeps failing, and about all blocked tasks together before the run waits for the user. It can send work to the
//! checks, but never past them.

use crate::engine::attempt::{block, guard, repair};
use crate::engine::backlog::readiness;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::health::base;
use crate::engine::limits::provider;
use crate::engine::terms::{check_writer, commands};
use crate::model::{
    Acceptance, Approver, BlockReason, BlockedCase, BlockedTasks, CommandSource, Detail, DiagnoseRequest,
    Diagnosis, DiagnosisVerdict, Failure, Fix, Label, Obstacle, OperationRequest, Result, Run, Stage, Task,
    TaskId, Trace, text,
};

/// How often a diagnosis may correct the planner's choices: for one attempt, and for the blocked tasks until the user
/// next changes something.
const MAX_FIXES: u32 = 2;

/// Asks whether a choice of the planner's is what blocks the tasks that agents got stuck on.
pub fn ask_about_blocked_tasks(cx: &mut RunContext) {
    let is_idle = cx.running(|label| !label.kind.is_hook_or_cleanup()) == 0 && cx.shared.retry_at.is_none();
    if !is_idle || cx.run.blocked_diagnosis.fixes >= MAX_FIXES || readiness::dead_end(cx).is_some() {
        return;
    }
    let (run, terms) = (&*cx.run, &cx.run.terms);
    let tasks: Vec<_> = stuck_tasks(run).map(|task| task.spec.id.clone()).collect();
    let planner_has_a_part = !terms.is_setup_the_users()
        || !terms.is_check_the_users()
        || !run.planners_sources().is_empty()
        || stuck_tasks(run).any(|task| task.planned_check().is_some());
    if tasks.is_empty() || !planner_has_a_part || run.blocked_diagnosis.evidence == Some(evidence_hash(run)) {
        return;
    }
    let case = |task: &Task| BlockedCase {
        task: task.desired_spec(),
        own_check: task.planned_check().cloned(),
        failure: task.last_failure().cloned(),
        code: task.attempt.as_ref().and_then(|attempt| attempt.code.clone()).filter(|code| code.edited),
    };
    let request = DiagnoseRequest::BlockedTasks(Box::new(BlockedTasks {
        commit: run.line.tip.clone(),
        planners_sources: run.planners_sources(),
        purpose: run.effective_purpose(),
        command_set: commands::command_set(run),
        cases: stuck_tasks(run).map(case).collect(),
        notes: run.guidance(),
    }));
    let Some(agent) = provider::available_reviewer(cx) else { return };
    let operation = cx.launch_with(Some(agent), None, OperationRequest::Diagnose(request));
    let message = format!(
        "The reviewer is looking at whether a wrong setup or check is what blocks {}",
        text::list(&tasks)
    );
    cx.emit(None, message, Detail::ConsultationStarted { operation, tasks });
}

pub fn take(cx: &mut RunContext, label: &Label, diagnosis: Result<Diagnosis, Failure>, info: ResultInfo) {
    let id = label.task.as_ref();
    // The question counts as asked, whatever the answer is worth.
    match id.and_then(|id| cx.run.attempt_mut(id)?.last_failure.as_mut()) {
        Some(last) => {
            let advice = diagnosis
                .as_ref()
                .map(|answer| format!("{}\n{}", answer.cause, answer.advice).trim().to_owned());
            last.advice = Some(advice.unwrap_or_default());
        }
        None if id.is_none() => cx.run.blocked_diagnosis.evidence = Some(evidence_hash(cx.run)),
        None => {}
    }
    match (diagnosis, id) {
        (Ok(diagnosis), Some(id)) => take_for_attempt(cx, id, diagnosis, info.trace),
        (Ok(diagnosis), None) => take_for_blocked_tasks(cx, diagnosis, info.trace),
        (Err(failure), _) => {
            cx.emit(
                id,
                format!("the reviewer gave no diagnosis: {failure}"),
                Detail::Rejected { failure, trace: info.trace },
            );
            id.into_iter().for_each(|id| repair::send_back(cx, id));
        }
    }
}

fn take_for_attempt(cx: &mut RunContext, id: &TaskId, diagnosis: Diagnosis, trace: Trace) {
    let (verdict, cause) = (diagnosis.verdict, diagnosis.cause.clone());
    cx.emit(
        Some(id),
        format!("the reviewer has made a diagnosis: {}", text::headline(&cause)).trim_end_matches(": "),
        Detail::Diagnosed { verdict, cause: cause.clone(), trace },
    );
    match (verdict, cx.run.task(id).and_then(Task::last_failure).cloned()) {
        (DiagnosisVerdict::Approve, Some(Failure::Weakening(suspicion))) => {
            guard::approve(cx, id, suspicion, Approver::Review, cause)
        }
        (DiagnosisVerdict::Blocked, Some(Failure::Weakening(_))) => guard::leave_to_user(cx, id),
        (DiagnosisVerdict::Blocked, Some(Failure::Claim(claim))) => {
            let question = [diagnosis.unblock_when, claim.unblock_when]
                .into_iter()
                .find(|question| !question.trim().is_empty());
            let blockers = [cause].into_iter().chain(claim.blockers).collect();
            block::block(
                cx,
                id,
                BlockReason::CannotSatisfy,
                Obstacle { blockers, unblock_when: question.unwrap_or_default() },
            );
        }
        (DiagnosisVerdict::Blocked, Some(failure)) => {
            let obstacle =
                Obstacle { blockers: vec![cause, failure.to_string()], unblock_when: diagnosis.unblock_when };
            block::block(cx, id, BlockReason::Diagnosis, obstacle);
        }
        (DiagnosisVerdict::AlreadyDone | DiagnosisVerdict::Approve, Some(Failure::NoChange))
            if cx.run.needs_a_failing_test() =>
        {
            let blockers = vec!["neither the worker nor the reviewer found anything to change".into(), cause];
            let unblock_when = "Say how to reproduce it with `looper note`, or cancel it.".into();
            block::block(cx, id, BlockReason::Diagnosis, Obstacle { blockers, unblock_when });
        }
        (DiagnosisVerdict::AlreadyDone | DiagnosisVerdict::Approve, Some(Failure::NoChange)) => {
            let Some(attempt) = cx.run.attempt_mut(id) else { return };
            attempt.acceptance = attempt
                .code
                .as_ref()
                .map(|code| Acceptance { head: code.head.clone(), summary: cause.clone() });
            (attempt.stage, attempt.summary) = (Stage::Queued, format!("No change was needed. {cause}"));
        }
        (DiagnosisVerdict::FixCommands, Some(Failure::Command(failed))) => {
            // Only the diagnosis of the blocked tasks is shown the source files.
            let fix = Fix {
                not_requirements: Vec::new(),
                ..check_writer::allowed_fix(cx.run, &diagnosis, failed.visible_check())
            };
            let Some(attempt) = cx
                .run
                .attempt_mut(id)
                .filter(|attempt| attempt.command_fixes < MAX_FIXES && fix != Fix::default())
            else {
                return repair::send_back(cx, id);
            };
            (attempt.stage, attempt.last_failure, attempt.command_fixes) =
                (Stage::Queued, None, attempt.command_fixes + 1);
            let change = check_writer::apply_fix(cx, &fix);
            cx.run.add_notice(format!("After a diagnosis of {id}, {change}."));
            cx.emit(
                Some(id),
                change,
                Detail::CommandsFixed { setup: fix.setup, verify: fix.check.map(|(_, new)| new) },
            );
        }
        _ => repair::send_back(cx, id),
    }
}

fn take_for_blocked_tasks(cx: &mut RunContext, diagnosis: Diagnosis, trace: Trace) {
    let run = &*cx.run;
    let failed_check = |task| match Task::last_failure(task) {
        Some(Failure::Command(failed)) if failed.source != CommandSource::Setup => {
            Some(failed.visible_check())
        }
        _ => None,
    };
    let named = stuck_tasks(run).find(|task| task.spec.id.0 == diagnosis.task_id).map(Task::planned_check);
    let failing_on_base = || run.health.red_base().and_then(|red| red.failure.visible_check());
    let suspect = named.or_else(|| stuck_tasks(run).find_map(failed_check)).unwrap_or_else(failing_on_base);
    let fix = Some(check_writer::allowed_fix(run, &diagnosis, suspect));
    let fix = fix.filter(|fix| diagnosis.verdict == DiagnosisVerdict::FixCommands && *fix != Fix::default());
    let verdict = if fix.is_some() {
        "The setup or a check needs a fix"
    } else {
        "The setup and the checks stay as they are"
    };
    let message = text::headline(format!("{verdict}: {}", diagnosis.cause).trim_end_matches(": "));
    cx.emit(None, message, Detail::Consulted { cause: diagnosis.cause, fix: fix.clone(), trace });
    let Some(fix) = fix else { return };

    let has_old_check = |task: &Task| {
        fix.check.as_ref().is_some_and(|(old, _)| {
            commands::checks_with(cx, [task]).iter().any(|check| check.command == *old)
        })
    };
    let affected = stuck_tasks(cx.run)
        .filter(|task| fix.setup.is_some() || !fix.not_requirements.is_empty() || has_old_check(task));
    let reopened: Vec<_> = affected.map(|task| task.spec.id.clone()).collect();
    let change = check_writer::apply_fix(cx, &fix);
    for id in &reopened {
        cx.run.task_mut(id).into_iter().for_each(Task::reopen_for_checks);
    }
    base::stop_asking(cx);
    let state = &mut cx.run.blocked_diagnosis;
    (state.fixes, state.reopened, state.awaits_dispatch) =
        (state.fixes.saturating_add(1), reopened.clone(), false);
    cx.run.add_notice(format!("To unblock {}, {change}.", text::list(&reopened)));
    cx.emit(None, format!("The commands are fixed: {change}"), Detail::ConsultationApplied { fix, reopened });
}

fn stuck_tasks(run: &Run) -> impl Iterator<Item = &Task> {
    run.tasks().filter(|task| task.is_required() && task.block_reason().is_some_and(BlockReason::is_agents))
}

/// An agent words the same obstacle differently each time, so its words are left out.
fn evidence_hash(run: &Run) -> String {
    let case = |task: &Task| {
        serde_json::json!([
            task.spec.id,
            task.contract_hash,
            task.planned_check(),
            task.last_failure().map(Failure::to_string)
        ])
    };
    let cases: Vec<_> = stuck_tasks(run).map(case).collect();
    let evidence =
        serde_json::json!([cases, commands::command_set(run).commands, run.effective_purpose().source_files]);
    text::digest(evidence.to_string().as_bytes())
}
