//! Ends a run at its limits of cost, tokens and time, with the work kept.

use std::time::Duration;

use jiff::Timestamp;

use super::Engine;
use super::core::Core;
use super::turn::Turn;
use crate::model::{Budget, Detail, Exit, ExitReason, Problem, Run, Usage, text};

/// What a finished call of this session did not report.
#[derive(Default)]
pub struct Unmeasured {
    cost: bool,
    tokens: bool,
}

impl Unmeasured {
    pub fn note(&mut self, usage: &Usage) {
        self.cost |= !usage.has_known_cost();
        self.tokens |= usage.tokens.is_none();
    }
}

impl Engine {
    pub(super) fn runtime_deadline(&self) -> Option<Timestamp> {
        let core = &self.core;
        let limit = core.policy.budget.runtime.filter(|_| {
            core.is_working() && core.stopping.is_none() && !self.run.as_ref().is_some_and(Run::is_complete)
        })?;
        let left = limit.as_secs_f64() - self.run.as_ref()?.totals.active_seconds;
        let end = core.now.checked_add(Duration::try_from_secs_f64(left).ok()?).ok()?;
        Some(core.runtime_is_stored_at().map_or(end, |due| due.min(end)))
    }
}

impl Core {
    /// Time is stored with events, so a crash forgets what has passed since the last one.
    fn runtime_is_stored_at(&self) -> Option<Timestamp> {
        let limit = self.policy.budget.runtime.filter(|_| self.is_working() && self.stopping.is_none())?;
        self.last_event_at
            .checked_add((limit / 4).clamp(Duration::from_secs(1), Duration::from_secs(60)))
            .ok()
    }
}

impl Turn<'_> {
    /// Waiting is free, and so is the time between two sessions.
    pub fn charge_time(&mut self, seconds: f64) {
        let is_this_session =
            self.core.state.session.as_ref().is_some_and(|session| session.id == self.core.place.session);
        if is_this_session && self.core.is_working() {
            self.run.totals.active_seconds = (self.run.totals.active_seconds + seconds).max(0.0);
        }
    }

    pub fn enforce_budget(&mut self) {
        if self.core.policy.errand || self.core.stopping.is_some() || self.run.is_complete() {
            return;
        }
        if self.core.runtime_is_stored_at().is_some_and(|due| due <= self.core.now) {
            let seconds = self.run.totals.active_seconds;
            self.emit(
                None,
                format!("Active for {} so far", text::span(seconds)),
                Detail::Runtime { seconds },
            );
        }
        let is_drained_for_budget =
            self.core.draining.as_ref().is_some_and(|exit| exit.reason == ExitReason::Budget);
        let exit = |problem: &Problem| Exit { reason: ExitReason::Budget, error: Some(problem.clone()) };
        let problem = if let Some(problem) = self.out_of_time() {
            self.core.stop(exit(&problem));
            self.core.cancel(|label| !label.kind.is_chore());
            problem
        } else if let Some(problem) = self.out_of_money().filter(|_| !is_drained_for_budget) {
            // Checks cost nothing, so what is paid for already still gets published.
            self.core.draining = Some(exit(&problem));
            self.core.cancel(|label| label.agent.is_some());
            problem
        } else {
            return;
        };
        self.emit(None, format!("Stopping: {problem}"), Detail::BudgetReached { error: problem.cause });
    }

    fn out_of_time(&self) -> Option<Problem> {
        let (limit, used) = (self.core.policy.budget.runtime?.as_secs_f64(), self.run.totals.active_seconds);
        (used >= limit).then(|| spent("max_runtime", &text::span(used), &text::span(limit)))
    }

    fn out_of_money(&self) -> Option<Problem> {
        let (policy, usage, unmeasured) = (&self.core.policy, &self.run.totals.usage, &self.core.unmeasured);
        let Budget { cost_usd, tokens, runtime } = policy.budget;
        let (cost, used) = (usage.budgeted_cost_usd(), usage.tokens.unwrap_or_default().total());
        if let Some(limit) = cost_usd.filter(|limit| cost >= *limit) {
            return Some(spent("max_cost", &text::dollars(cost), &text::dollars(limit)));
        }
        if let Some(limit) = tokens.filter(|limit| used >= *limit) {
            return Some(spent("max_tokens", &format!("{used} tokens"), &limit.to_string()));
        }
        let some_limit_holds = runtime.is_some()
            || policy.max_iterations.is_some()
            || (cost_usd.is_some() && !unmeasured.cost)
            || (tokens.is_some() && !unmeasured.tokens);
        let name =
            cost_usd.map(|_| "max_cost").or(tokens.map(|_| "max_tokens")).filter(|_| !some_limit_holds)?;
        let unpriced = usage.models.iter().filter(|model| model.estimate.is_none());
        let (why, remedy) = match text::list(unpriced.filter_map(|model| model.model.as_ref())) {
            _ if unmeasured.tokens => {
                ("an agent reported no usage".to_owned(), "Add --max-runtime or --max-iterations.")
            }
            models if models.is_empty() => (
                "an agent did not name its model".to_owned(),
                "Pass --model, or add --max-tokens or --max-runtime.",
            ),
            models => (
                format!("there is no price for {models}, or its price tier is unknown"),
                "Give one under [prices] in looper.toml, or add --max-tokens or --max-runtime.",
            ),
        };
        Some(Problem::new(format!("{name} cannot be measured: {why}"), format!("{remedy} The work is kept.")))
    }
}

fn spent(setting: &str, used: &str, limit: &str) -> Problem {
    Problem::new(
        format!("the run has used {used}, and {setting} is {limit}"),
        format!("The work is kept. To go on, run `looper` with a higher --{}.", setting.replace('_', "-")),
    )
}
