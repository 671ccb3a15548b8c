//! The planner can run nothing, so its commands are guesses. If one fails on the base, the planner sees the output and may
//! correct it before any worker is paid.

use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::limits::provider;
use crate::engine::terms::{check_writer, commands};
use crate::model::{
    CommandFailure, CommandSource, Detail, Diagnosis, DiagnosisVerdict, Failure, Fix, OperationRequest, Plan,
    PlanRequest, Result,
};

/// One each for the setup and for the check.
const MOST_CORRECTIONS: u32 = 2;

/// For a failure on the base. Returns whether the planner is asked about it.
pub fn ask_if_planners(cx: &mut RunContext, failure: &CommandFailure) -> bool {
    let run = &mut *cx.run;
    // In a project with no code yet, every check fails.
    let could_pass =
        cx.shared.facts.has_code && (failure.could_not_start() || !run.terms.is_setup_the_users());
    let is_untried =
        could_pass && run.health.green.is_none() && run.tasks().all(|task| task.totals.worker_calls == 0);
    run.planning.is_correction_due =
        is_untried && run.planning.corrections < MOST_CORRECTIONS && check_writer::is_planners(run, failure);
    run.planning.is_correction_due
}

/// Returns whether one is due, and so no other call of the planner.
pub fn start_if_due(cx: &mut RunContext) -> bool {
    let red = cx.run.health.red_base().filter(|_| cx.run.planning.is_correction_due);
    let Some(failure) = red.map(|red| red.failure.clone()) else {
        cx.run.planning.is_correction_due = false;
        return false;
    };
    let Some(agent) = provider::available_reviewer(cx) else { return true };
    let request = PlanRequest {
        commit: cx.run.line.tip.clone(),
        backlog: Some(cx.run.backlog_summary()),
        purpose: cx.run.effective_purpose(),
        to_plan: Vec::new(),
        import: None,
        notes: cx.run.guidance(),
        command_set: commands::command_set(cx.run),
        rejection: None,
        failed_command: Some(failure),
    };
    let operation = cx.launch_with(Some(agent), None, OperationRequest::Plan(request));
    cx.run.planning.correction = Some(operation.clone());
    cx.emit(
        None,
        "One of the planner's commands fails, so the planner is asked to correct it",
        Detail::PlanStarted { operation, tasks: Vec::new() },
    );
    true
}

/// It may add to the setup, or replace one that fails. It may replace a check only if that could not be started, since any
/// other failure may be a test's, and the planner cannot run anything to find out.
pub fn take(cx: &mut RunContext, plan: Result<Plan, Failure>, info: ResultInfo) {
    let failure = cx.run.health.red_base().map(|red| red.failure.clone());
    let Plan { setup, verify, .. } = plan.clone().unwrap_or_default();
    let replaceable =
        failure.as_ref().filter(|failure| failure.could_not_start()).and_then(CommandFailure::visible_check);
    let verify = replaceable.map(|_| verify).unwrap_or_default();
    let answer = Diagnosis { setup, verify, ..Diagnosis::of(DiagnosisVerdict::FixCommands) };
    let fix = check_writer::allowed_fix(cx.run, &answer, replaceable);
    let planning = &mut cx.run.planning;
    planning.corrections = planning.corrections.saturating_add(1);
    planning.is_correction_due = plan.is_err() && planning.corrections < MOST_CORRECTIONS;
    let message = if fix == Fix::default() {
        if !planning.is_correction_due {
            planning.corrections = MOST_CORRECTIONS;
            // An objective does not go on without its setup, and the next probe says so.
            cx.memory.probing.is_stale |= cx.run.source.expects_failing_base()
                && failure.is_some_and(|failure| failure.source == CommandSource::Setup);
        }
        plan.map_or_else(
            |why| format!("The planner gave no correction: {why}"),
            |_| "The commands stay as they are".into(),
        )
    } else {
        let change = check_writer::apply_fix(cx, &fix);
        let failed = failure.map_or_else(|| "a command failed".to_owned(), |failure| failure.to_string());
        cx.run.add_notice(format!("Before any work, {failed}. So {change}."));
        format!("The planner has corrected its commands: {change}")
    };
    let commands = cx.run.terms.checks.planners_commands();
    cx.emit(None, message, Detail::Planned { tasks: Vec::new(), commands, trace: info.trace });
}
