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
    // In a project with no code yet, every check fails.
    let (run, could_pass) = (&mut *cx.run, cx.shared.facts.has_code);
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
        "Showing the planner how its command fails",
        Detail::PlanStarted { operation, tasks: Vec::new() },
    );
    true
}

/// It may change what a diagnosis may. An unusable answer changes nothing.
pub fn take(cx: &mut RunContext, plan: Result<Plan, Failure>, info: ResultInfo) {
    let Plan { setup, verify, .. } = plan.unwrap_or_default();
    let failure = cx.run.health.red_base().map(|red| red.failure.clone());
    let answer = Diagnosis { setup, verify, ..Diagnosis::of(DiagnosisVerdict::FixCommands) };
    let fix =
        check_writer::allowed_fix(cx.run, &answer, failure.as_ref().and_then(CommandFailure::visible_check));
    let planning = &mut cx.run.planning;
    (planning.is_correction_due, planning.corrections) = (false, planning.corrections.saturating_add(1));
    let message = if fix == Fix::default() {
        planning.corrections = MOST_CORRECTIONS;
        // An objective does not go on without its setup, and the next probe says so.
        cx.memory.probing.is_stale |= cx.run.source.expects_failing_base()
            && failure.is_some_and(|failure| failure.source == CommandSource::Setup);
        "The planner keeps its commands".to_owned()
    } else {
        let change = check_writer::apply_fix(cx, &fix);
        cx.run.add_notice(format!("After it failed before any work, {change}."));
        format!("Corrected: {change}")
    };
    let commands = cx.run.terms.checks.planners_commands();
    cx.emit(None, message, Detail::Planned { tasks: Vec::new(), commands, trace: info.trace });
}
