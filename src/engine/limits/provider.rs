//! What follows when an agent or its provider cannot be used. None of that is charged to a task.

use std::time::Duration;

use jiff::Timestamp;

use crate::engine::context::run_context::RunContext;
use crate::model::{
    AgentName, Attention, AttentionKind, DelayReason, Detail, Failure, Label, NoResult, OperationResult,
    Outage, Outcome, Problem, Trace, Usage, text,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);

pub fn available_reviewer(cx: &mut RunContext) -> Option<AgentName> {
    available(cx, cx.agents().reviewer_name())
}

/// The agent itself, the fallback agent in its place, or none for now.
pub fn available(cx: &mut RunContext, agent: AgentName) -> Option<AgentName> {
    let agent = reachable(cx, agent)?;
    let limit = cx.shared.settings.agent_jobs.iter().rfind(|(name, _)| *name == agent);
    let running = cx.shared.running(|label| label.agent.as_ref() == Some(&agent));
    limit.is_none_or(|(_, limit)| running < *limit).then_some(agent)
}

fn reachable(cx: &mut RunContext, agent: AgentName) -> Option<AgentName> {
    let outage = |agent: &AgentName| {
        cx.run.retries.outages.get(agent).filter(|outage| outage.until > cx.shared.now).cloned()
    };
    let Some(own) = outage(&agent) else {
        cx.memory.replaced_agents.remove(&agent);
        return Some(agent);
    };
    let fallback = cx.agents().fallback.filter(|_| own.reason == DelayReason::UsageLimit);
    match fallback.map(|fallback| (outage(&fallback), fallback)) {
        Some((None, to)) => {
            if cx.memory.replaced_agents.insert(agent.clone()) {
                let message = format!("{to} takes over until {agent}'s usage limit resets");
                cx.emit(None, message, Detail::Fallback { from: agent, to: to.clone() });
            }
            return Some(to);
        }
        Some((Some(other), _)) => cx.shared.retry_no_later_than(other.until),
        None => {}
    }
    cx.shared.retry_no_later_than(own.until);
    None
}

/// Notes what a call that did real work failed to report. One that failed at once cost nothing, whatever it said.
pub fn note_usage(cx: &mut RunContext, label: &Label, outcome: &Outcome, usage: &Usage, has_edited: bool) {
    let Some(agent) = &label.agent else { return };
    let has_worked = match outcome.as_ref().map(OperationResult::failed_call) {
        Err(NoResult::Interrupted) => false,
        Ok(None | Some(Failure::OutOfTime | Failure::Idle { retrying: false })) => true,
        Ok(Some(_)) | Err(_) => has_edited,
    };
    cx.run.retries.unmeasured.cost |= has_worked && !usage.has_known_cost();
    cx.run.retries.unmeasured.tokens |= has_worked && usage.tokens.is_none();
    // The provider was there for a while, so a failure at the end is not one more in a row. An unknown error is, since
    // the work itself may bring it about each time.
    let has_been_served = has_edited
        && !matches!(outcome, Err(NoResult::UnknownError(_)))
        && usage.tokens.is_some_and(|tokens| tokens.output > 0);
    if let Some(outage) = cx.run.retries.outages.get_mut(agent).filter(|_| has_been_served) {
        outage.failures = 0;
    }
}

/// Some outcomes turn out to be the provider's fault only given what came before.
pub fn reinterpret(cx: &mut RunContext, label: &Label, outcome: Outcome) -> Outcome {
    let last = cx.run.attempt_of(label).and_then(|attempt| attempt.last_failure.as_ref());
    let was_idle_before = last.is_some_and(|last| matches!(last.failure, Failure::Idle { .. }));
    match outcome {
        Ok(result)
            if result.failed_call() == Some(&Failure::Idle { retrying: true })
                && (was_idle_before || label.task.is_none()) =>
        {
            Err(NoResult::Transient("it only retried its request until idle_timeout".into()))
        }
        Err(NoResult::Unusable(problem))
            if label.agent.as_ref().is_some_and(|agent| cx.shared.proven_agents.contains(agent)) =>
        {
            Err(NoResult::Transient(problem.cause))
        }
        outcome => outcome,
    }
}

/// Notes that the provider has answered. Returns whether this was an agent call with a usable reply.
pub fn note_answer(cx: &mut RunContext, label: &Label, result: &OperationResult) -> bool {
    let Some(agent) = &label.agent else { return false };
    cx.memory.probing.failed_setups.remove(&(label.kind, label.task.clone()));
    // A call that began before an outage says nothing about that outage's end.
    cx.run.retries.outages.retain(|own, outage| own != agent || outage.until > cx.shared.now);
    let is_usable = result.failed_call().is_none();
    cx.shared.proven_agents.extend(is_usable.then(|| agent.clone()));
    is_usable
}

pub fn back_off(
    cx: &mut RunContext,
    label: &Label,
    reason: DelayReason,
    said: &str,
    resets_at: Option<Timestamp>,
    trace: Trace,
) {
    let Some(agent) = label.agent.clone() else { return };
    let (now, first_delay) = (cx.shared.now, cx.shared.settings.rate_limit_delay);
    let earlier = cx.run.retries.outages.remove(&agent);
    let (failures, message) = (earlier.as_ref().map_or(0, |outage| outage.failures), text::headline(said));
    let stated_reset = resets_at.filter(|time| *time > now);
    // Calls that fail side by side count as one failure.
    let outage = match (earlier.filter(|outage| outage.until > now), stated_reset) {
        (Some(_), Some(until)) => Outage { reason, until, failures, message },
        (Some(outage), None) => outage,
        (None, _) => {
            let delay = first_delay
                .saturating_mul(2u32.saturating_pow(failures))
                .min(LONGEST_BACKOFF.max(first_delay));
            let until = stated_reset.unwrap_or(cx.shared.after(delay));
            Outage { reason, until, failures: failures.saturating_add(1), message }
        }
    };
    let Outage { until, failures, message, .. } = outage.clone();
    let has_fallback = cx.agents().fallback.is_some_and(|fallback| fallback != agent);
    // A usage limit with a known end, or with a fallback agent, is never a reason to give up.
    let has_a_way_on = reason == DelayReason::UsageLimit && (stated_reset.is_some() || has_fallback);
    if failures >= cx.shared.settings.rate_limit_max && !has_a_way_on {
        let cause = format!(
            "{agent}'s provider failed {} in a row: {message}",
            text::count(failures as usize, "call")
        );
        return pause_for_agent(cx, label, &Problem::new(cause, "Wait until it is back."), trace);
    }
    cx.run.retries.outages.insert(agent.clone(), outage);
    let what = if reason == DelayReason::UsageLimit {
        "has reached its usage limit"
    } else {
        "got no answer from its provider"
    };
    let wait = text::span(until.duration_since(now).as_secs_f64());
    let message = format!("{agent} {what}, and is called again in {wait}: {message}");
    cx.emit(label.task.as_ref(), message, Detail::Backoff { reason, retry_at: until, trace });
}

/// However many calls fail for one cause, the user hears of it once.
pub fn pause_for_agent(cx: &mut RunContext, label: &Label, problem: &Problem, trace: Trace) {
    let (agents, message) = (cx.agents(), text::headline(&problem.cause));
    let is_only_fallback = |agent: &AgentName| {
        Some(agent) == agents.fallback.as_ref()
            && ![agents.worker.name(), agents.reviewer_name()].contains(agent)
    };
    // The agent that it stands in for will be back, so the run need not wait for the user.
    if let Some(agent) =
        label.agent.clone().filter(is_only_fallback).filter(|_| !cx.memory.replaced_agents.is_empty())
    {
        let (reason, until) = (DelayReason::Provider, cx.shared.after(LONGEST_BACKOFF));
        cx.run.add_notice(format!("The fallback agent {agent} could not be used: {message}"));
        cx.run.retries.outages.insert(agent, Outage { reason, until, failures: 0, message: message.clone() });
        cx.emit(
            label.task.as_ref(),
            format!("the fallback cannot be used: {message}"),
            Detail::Backoff { reason, retry_at: until, trace },
        );
    } else if cx.shared.state.pause.is_some() {
        cx.emit(
            label.task.as_ref(),
            format!("{} could not run: {message}", label.kind),
            Detail::Interrupted { trace },
        );
    } else {
        pause(cx, AttentionKind::AgentUnusable, problem, trace);
    }
}

/// No agent of any run is called until the user resumes.
pub fn pause(cx: &mut RunContext, kind: AttentionKind, problem: &Problem, trace: Trace) {
    let action =
        format!("{} Then run `looper resume`, or start Looper again. No task is charged.", problem.remedy);
    let attention = Attention::new(kind, &problem.cause, action);
    cx.shared.state.pause = Some(attention.clone());
    cx.emit(
        None,
        format!("The run is paused: {}", text::headline(&problem.cause)),
        Detail::Paused { attention, trace },
    );
}
