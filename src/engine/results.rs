//! Takes the end of an operation: counts what it used, and hands its result to the stage that asked for it.

use crate::engine::attempt::{block, conflicts, crashes, diagnosis, escalation, worker};
use crate::engine::backlog::{correction, planning};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::context::runs::Runs;
use crate::engine::destination::pull_request::following;
use crate::engine::destination::{branch, working_directory};
use crate::engine::health::probe;
use crate::engine::helpers::{cleanup, hook};
use crate::engine::interface::Finished;
use crate::engine::limits::{nodes, provider};
use crate::engine::proof::{formatting, running, task_review};
use crate::engine::queue::{checking, merging};
use crate::engine::review::{final_check, reviewer};
use crate::engine::schedules::{scheduled_task, triggers};
use crate::engine::session::opening;
use crate::engine::source::labelled;
use crate::model::{
    Conclusion, DelayReason, Detail, Label, NoResult, Node, OperationKind, OperationResult, Running, Trace,
};

pub fn take(runs: &mut Runs, finished: Finished) {
    let Some(running) = runs.shared.state.operations.remove(&finished.operation) else { return };
    let run = running.label.run.clone();
    if runs.shared.state.runs.contains_key(&run) {
        runs.with(&run, |cx| take_in_run(cx, running, finished));
    } else if running.label.kind == OperationKind::Forge {
        labelled::take_outcome(runs, finished.conclusion.outcome);
    } else {
        opening::take_outcome(runs, run, finished.conclusion.outcome);
    }
}

fn take_in_run(
    cx: &mut RunContext,
    running: Running,
    Finished { operation, conclusion, evidence }: Finished,
) {
    count_usage(cx, &running, &conclusion);
    let Running { label, node, abandoned, .. } = running;
    let Conclusion { outcome, code, usage, seconds, is_salvaged, resources, schedule_update, .. } =
        conclusion;
    let earlier_head =
        cx.run.attempt_of(&label).and_then(|attempt| Some(attempt.code.as_ref()?.head.clone()));
    let has_edited =
        code.as_ref().is_some_and(|code| code.edited && Some(&code.head) != earlier_head.as_ref());
    scheduled_task::take_update(cx, &label, schedule_update, code.is_some());
    if let Some(code) = code {
        worker::keep_code(cx, &label, code);
    }
    provider::note_usage(cx, &label, &outcome, &usage, has_edited);

    let log = evidence.as_ref().map(|evidence| evidence.reference.clone());
    let trace = Trace {
        operation: Some(operation),
        agent: label.agent.clone(),
        seconds,
        is_cut_off: is_salvaged,
        usage,
        evidence: log.clone(),
    };
    let outcome = (!abandoned).then(|| provider::reinterpret(cx, &label, outcome));
    let has_result = matches!(outcome, Some(Ok(_)));
    match outcome {
        None => note_interruption(cx, &label, "is no longer needed", trace),
        Some(Err(reason)) => take_no_result(cx, &label, node, reason, trace),
        Some(Ok(result)) => {
            cx.run.retries.losses.remove(&label.subject());
            if provider::note_answer(cx, &label, &result) {
                crashes::charge_tasks(cx, |crash| crash.agent == label.agent);
            }
            take_result(cx, &label, result, ResultInfo { trace, evidence, has_edited });
        }
    }
    cleanup::track_resources(cx, &label, resources, has_result, log);
}

fn count_usage(cx: &mut RunContext, running: &Running, conclusion: &Conclusion) {
    let (label, usage, now) = (&running.label, &conclusion.usage, cx.shared.now);
    let seconds = (!conclusion.is_salvaged).then_some(conclusion.seconds);
    cx.run.record_time(running, seconds, cx.shared.state.operations.values(), now);
    cx.memory.running_costs.remove(&label.id);
    cx.run.totals.spend(now, label.kind, usage);
    escalation::count_call(cx.run, label, usage);
    if cx.run.source.is_labelled_issue() {
        cx.shared.state.labelled.cost_usd += usage.budgeted_cost_usd();
    }
    if let Some(task) = label.task.as_ref().and_then(|id| cx.run.task_mut(id)) {
        task.totals.usage += usage;
    }
    if let Some(attempt) = cx.run.attempt_of(label) {
        attempt.usage += usage;
        if let Some(agent) = conclusion.agent.as_ref().filter(|_| label.kind == OperationKind::Work) {
            attempt.agent.clone_from(agent);
        }
    }
}

fn take_result(cx: &mut RunContext, label: &Label, result: OperationResult, info: ResultInfo) {
    match result {
        // These come before any run, so `take` has dealt with them.
        OperationResult::Open(_) | OperationResult::OpenBranch { .. } | OperationResult::FindIssues(_) => {}
        OperationResult::Follow(news) => following::take_news(cx, news),
        OperationResult::Observe(observed) => working_directory::take_observation(cx, observed),
        OperationResult::ReadRequirements(documents) => branch::take_requirements(cx, documents),
        OperationResult::Publish(published) => working_directory::take_publication(cx, published),
        OperationResult::MoveBranch(moved) => branch::take_move(cx, moved),
        OperationResult::Plan(plan) if cx.run.planning.correction.as_ref() == Some(&label.id) => {
            correction::take(cx, plan, info)
        }
        OperationResult::Plan(plan) => planning::take_plan(cx, plan, info),
        OperationResult::Work(reply) => worker::take_reply(cx, label, reply, info),
        OperationResult::Diagnose(diagnosis) => diagnosis::take(cx, label, diagnosis, info),
        OperationResult::Format(formatted) => formatting::take_result(cx, label, formatted, info),
        OperationResult::Regenerate(result) => conflicts::take_regeneration(cx, label, result, info),
        OperationResult::Merge(candidate) => merging::take_merge(cx, label, candidate, info),
        OperationResult::Prove(proof) => running::take_result(cx, label, proof, info),
        OperationResult::TaskReview(review) => task_review::take(cx, label, review, info),
        OperationResult::Check(pass) => checking::take_check(cx, label, pass, info),
        OperationResult::FinalCheck(pass) => final_check::take_result(cx, label, pass, info),
        OperationResult::Probe(pass) => probe::take_result(cx, pass, info),
        OperationResult::Review(review) => reviewer::take_review(cx, label, review, info),
        OperationResult::Answer(answer) => scheduled_task::take_answer(cx, label, answer, info),
        OperationResult::Poll(items) => triggers::take_poll(cx, label, items),
        OperationResult::Hook(Err(error)) => hook::note_failure(cx, error, info.trace),
        OperationResult::Hook(Ok(())) | OperationResult::CleanUp => {}
    }
}

fn take_no_result(cx: &mut RunContext, label: &Label, node: Option<Node>, reason: NoResult, trace: Trace) {
    match reason {
        NoResult::Interrupted => note_interruption(cx, label, "was interrupted", trace),
        NoResult::NodeLost { why, is_proven } => nodes::note_lost(cx, label, node, why, is_proven, trace),
        NoResult::Fault(problem) if label.kind == OperationKind::Poll => {
            triggers::take_poll(cx, label, Err(problem.cause))
        }
        NoResult::Fault(problem) if label.kind == OperationKind::Forge => {
            following::take_news(cx, Err(problem.into()))
        }
        NoResult::Fault(problem) if label.kind.is_hook_or_cleanup() => {
            hook::note_failure(cx, problem.cause, trace)
        }
        NoResult::Fault(problem) | NoResult::Unusable(problem) | NoResult::Unsaved(problem) => {
            block::fault(cx, label, problem, trace)
        }
        NoResult::Transient(said) | NoResult::UnknownError(said) => {
            provider::back_off(cx, label, DelayReason::Provider, &said, None, trace)
        }
        NoResult::UsageLimit { message, resets_at } => {
            provider::back_off(cx, label, DelayReason::UsageLimit, &message, resets_at, trace)
        }
        NoResult::Refused(problem) => provider::pause_for_agent(cx, label, &problem, trace),
        NoResult::SetupFailed(failure) => probe::note_failed_setup(cx, label, *failure, trace),
    }
}

fn note_interruption(cx: &mut RunContext, label: &Label, what: &str, trace: Trace) {
    if !label.kind.is_bookkeeping() && !label.kind.is_hook_or_cleanup() {
        let what = if trace.is_cut_off { "was cut off by a crash" } else { what };
        cx.emit(label.task.as_ref(), format!("{} {what}", label.kind), Detail::Interrupted { trace });
    }
}
