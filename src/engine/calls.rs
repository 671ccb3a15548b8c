//! Which agent takes a call, and what follows when the agent itself is the trouble. None of that is ever
//! charged to a task.

use std::time::Duration;

use jiff::Timestamp;

use super::turn::Turn;
use crate::model::{
    AgentName, Attention, AttentionKind, DelayReason, Detail, Evidence, Failure, Label, OperationKind,
    Outage, Outcome, Problem, Stage, TaskId, Trace, Usage, text,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(15 * 60);
/// Tasks whose worker may crash, each in its own way, before the agent counts as broken.
const CRASHES_TO_PAUSE: usize = 3;

/// A worker failed without touching a file. Whose fault that is shows when the agent has another task.
pub struct Crash {
    pub task: TaskId,
    agent: Option<AgentName>,
    failure: Failure,
    evidence: Option<Evidence>,
}

impl Turn<'_> {
    pub fn may_call_agents(&self) -> bool {
        let core = &self.core;
        !core.policy.errand && core.draining.is_none() && core.state.pause.is_none()
    }

    pub fn available_reviewer(&mut self) -> Option<AgentName> {
        self.available(self.core.policy.cast.reviewer.clone())
    }

    /// The agent itself, its fallback, or none for now.
    pub fn available(&mut self, agent: AgentName) -> Option<AgentName> {
        let outage = |agent: &AgentName| {
            self.run.retries.outages.get(agent).filter(|outage| outage.until > self.core.now).cloned()
        };
        let Some(own) = outage(&agent) else {
            self.core.replaced.remove(&agent);
            return Some(agent);
        };
        let fallback =
            self.core.policy.cast.fallback.clone().filter(|_| own.reason == DelayReason::UsageLimit);
        match fallback.map(|fallback| (outage(&fallback), fallback)) {
            Some((None, to)) => {
                if self.core.replaced.insert(agent.clone()) {
                    let message = format!("{to} takes over until {agent}'s usage limit resets");
                    self.emit(None, message, Detail::Fallback { from: agent, to: to.clone() });
                }
                return Some(to);
            }
            Some((Some(other), _)) => self.core.retry_no_later_than(other.until),
            None => {}
        }
        self.core.retry_no_later_than(own.until);
        None
    }

    /// A call that failed at once cost nothing, whether or not it said so. One that did work is no part of a row
    /// of failures.
    pub fn took_its_toll(&mut self, label: &Label, outcome: &Outcome, usage: &Usage, has_edited: bool) {
        let Some(agent) = &label.agent else { return };
        let has_worked = match outcome {
            Outcome::Interrupted => false,
            Outcome::Failed(Failure::OutOfTime | Failure::Idle { retrying: false }) => true,
            Outcome::Failed(_) => has_edited,
            outcome => has_edited || outcome.is_result(),
        };
        if has_worked {
            self.core.unmeasured.note(usage);
        }
        if let Some(outage) = self
            .run
            .retries
            .outages
            .get_mut(agent)
            .filter(|_| has_edited && usage.tokens.is_some_and(|tokens| tokens.output > 0))
        {
            outage.failures = 0;
        }
    }

    /// Some failures are the provider's or the machine's only given what came before.
    pub fn in_light_of_the_run(&mut self, label: &Label, outcome: Outcome) -> Outcome {
        let setback = self.attempt_of(label).and_then(|attempt| attempt.setback.as_ref());
        let is_diagnosed = setback.is_some_and(|setback| matches!(setback.failure, Failure::Idle { .. }));
        match outcome {
            Outcome::Failed(Failure::Idle { retrying: true }) if is_diagnosed || label.task.is_none() => {
                Outcome::Transient("it only retried its request until idle_timeout".into())
            }
            Outcome::Unusable(problem)
                if label.agent.as_ref().is_some_and(|agent| self.core.have_answered.contains(agent)) =>
            {
                Outcome::Transient(problem.cause)
            }
            outcome => outcome,
        }
    }

    /// The provider has answered, whatever the answer was worth.
    pub fn call_ended(&mut self, label: &Label, outcome: &Outcome) {
        let Some(agent) = &label.agent else { return };
        self.core.inquiry.forgive_setup(label);
        // A call that began before an outage says nothing about its end.
        let now = self.core.now;
        self.run.retries.outages.retain(|own, outage| own != agent || outage.until > now);
        if !matches!(outcome, Outcome::Failed(_)) {
            self.core.have_answered.insert(agent.clone());
            self.charge_crashes(|crash| crash.agent.as_ref() == Some(agent));
        }
    }

    pub fn back_off(
        &mut self,
        label: &Label,
        reason: DelayReason,
        said: &str,
        resets_at: Option<Timestamp>,
        trace: Trace,
    ) {
        let Some(agent) = label.agent.clone() else { return };
        let (now, policy) = (self.core.now, &self.core.policy);
        let earlier = self.run.retries.outages.remove(&agent);
        let (failures, message) =
            (earlier.as_ref().map_or(0, |outage| outage.failures), text::headline(said));
        let stated = resets_at.filter(|time| *time > now);
        // Calls that fail side by side are one failure.
        let outage = match (earlier.filter(|outage| outage.until > now), stated) {
            (Some(_), Some(until)) => Outage { reason, until, failures, message },
            (Some(outage), None) => outage,
            (None, _) => {
                let delay = policy.rate_limit_delay.saturating_mul(2u32.saturating_pow(failures));
                let guessed = now.checked_add(delay.min(LONGEST_BACKOFF.max(policy.rate_limit_delay)));
                let until = stated.unwrap_or(guessed.unwrap_or(now));
                Outage { reason, until, failures: failures.saturating_add(1), message }
            }
        };
        let Outage { until, failures, message, .. } = outage.clone();
        // Each stated reset is news, and a fallback's work goes on meanwhile.
        let has_a_way_on = reason == DelayReason::UsageLimit
            && (stated.is_some() || policy.cast.fallback.as_ref().is_some_and(|fallback| *fallback != agent));
        if failures >= policy.rate_limit_max && !has_a_way_on {
            let calls = text::count(failures as usize, "call");
            let problem = Problem::new(
                format!("{agent}'s provider failed {calls} in a row: {message}"),
                "Wait until it is back.",
            );
            return self.pause_for(label, &problem, trace);
        }
        self.run.retries.outages.insert(agent.clone(), outage);
        let what = if reason == DelayReason::UsageLimit {
            "has reached its usage limit"
        } else {
            "could not reach its provider"
        };
        let wait = text::span(until.duration_since(now).as_secs_f64());
        let message = format!("{agent} {what}, and is called again in {wait}: {message}");
        self.emit(label.task.as_ref(), message, Detail::Backoff { reason, retry_at: until, trace });
    }

    /// However many calls fail for one cause, the operator hears of it once.
    pub fn pause_for(&mut self, label: &Label, problem: &Problem, trace: Trace) {
        let cast = &self.core.policy.cast;
        let is_only_fallback = |agent: &AgentName| {
            Some(agent) == cast.fallback.as_ref() && ![&cast.worker, &cast.reviewer].contains(&agent)
        };
        // The agent that it stands in for will be back, so the night is not lost.
        if let Some(agent) =
            label.agent.clone().filter(is_only_fallback).filter(|_| !self.core.replaced.is_empty())
        {
            let (until, message) = (
                self.core.now.checked_add(LONGEST_BACKOFF).unwrap_or(self.core.now),
                text::headline(&problem.cause),
            );
            self.notice(format!("The fallback agent {agent} could not be used: {message}"));
            self.run.retries.outages.insert(
                agent,
                Outage { reason: DelayReason::Provider, until, failures: 0, message: message.clone() },
            );
            return self.emit(
                label.task.as_ref(),
                format!("the fallback cannot be used: {message}"),
                Detail::Backoff { reason: DelayReason::Provider, retry_at: until, trace },
            );
        }
        if self.core.state.pause.is_some() {
            let message = format!("{} could not run: {}", label.kind, text::headline(&problem.cause));
            return self.emit(label.task.as_ref(), message, Detail::Interrupted { trace });
        }
        self.pause(AttentionKind::AgentUnusable, problem, trace);
    }

    pub fn pause(&mut self, kind: AttentionKind, problem: &Problem, trace: Trace) {
        let action = format!(
            "{} Then run `looper resume`, or start Looper again. No task is charged.",
            problem.remedy
        );
        let attention = Attention::new(kind, &problem.cause, action);
        self.core.state.pause = Some(attention.clone());
        self.emit(
            None,
            format!("Paused: {}", text::headline(&problem.cause)),
            Detail::Paused { attention, trace },
        );
    }

    pub fn crashed(&mut self, label: &Label, task: &TaskId, failure: Failure, evidence: Option<Evidence>) {
        if let Some(attempt) = self.attempt_mut(task) {
            attempt.stage = Stage::Work;
        }
        let is_unusable = |pause: &Attention| pause.kind == AttentionKind::AgentUnusable;
        if self.core.disk_hold.is_some() || self.core.state.pause.as_ref().is_some_and(is_unusable) {
            return;
        }
        let others: Vec<_> = self.core.crashes.iter().filter(|crash| crash.agent == label.agent).collect();
        if others.len() + 1 < CRASHES_TO_PAUSE && !others.iter().any(|crash| crash.failure.repeats(&failure))
        {
            return self.core.crashes.push(Crash {
                task: task.clone(),
                agent: label.agent.clone(),
                failure,
                evidence,
            });
        }
        let tasks = text::list(others.iter().map(|crash| &crash.task).chain([task]));
        let log = evidence
            .zip(failure.log())
            .map(|(evidence, log)| format!(" Its output: `git show {}:{log}`.", evidence.reference));
        let problem = Problem::new(
            format!("the workers of {tasks} all failed before changing a file; {failure}"),
            format!("Make sure that the agent runs by itself.{}", log.unwrap_or_default()),
        );
        self.core.crashes.clear();
        self.pause(AttentionKind::AgentUnusable, &problem, Trace::default());
    }

    /// Returns whether there was any.
    pub fn charge_crashes(&mut self, is_tasks_own: impl Fn(&Crash) -> bool) -> bool {
        let own: Vec<_> = self.core.crashes.extract_if(.., |crash| is_tasks_own(crash)).collect();
        let any = !own.is_empty();
        for Crash { task, failure, evidence, .. } in own {
            self.fail(&task, failure, evidence);
        }
        any
    }

    pub fn agent_of(&self, task: &TaskId, kind: OperationKind) -> AgentName {
        let cast = &self.core.policy.cast;
        let own = self.run.tasks.get(task).and_then(|task| task.agent.clone());
        match kind {
            OperationKind::Diagnose => cast.reviewer.clone(),
            _ => own.filter(|agent| cast.installed.contains(agent)).unwrap_or_else(|| cast.worker.clone()),
        }
    }
}
