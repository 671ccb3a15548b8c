//! Ends a run at its limits of cost, tokens and time, with the work kept.

use std::time::Duration;

use jiff::Timestamp;

use super::core::Core;
use super::turn::Turn;
use crate::model::{BlockReason, Budget, Detail, Exit, ExitReason, Policy, Problem, Stage, Usage, text};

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

    /// Whether there is a limit on money, and none at all that can be measured.
    pub fn escapes(&self, Budget { cost_usd, tokens, runtime }: &Budget, policy: &Policy) -> bool {
        let some_limit_holds = runtime.is_some()
            || policy.max_iterations.is_some()
            || (cost_usd.is_some() && !self.cost)
            || (tokens.is_some() && !self.tokens);
        (cost_usd.is_some() || tokens.is_some()) && !some_limit_holds
    }
}

impl Core {
    /// Time is stored with events, so a crash forgets what has passed since the last one.
    fn runtime_is_stored_at(&self) -> Option<Timestamp> {
        let limit = self.policy.budget.runtime.filter(|_| self.is_working() && self.stopping.is_none())?;
        self.state
            .last_event_at?
            .checked_add((limit / 4).clamp(Duration::from_secs(1), Duration::from_secs(60)))
            .ok()
    }
}

impl Turn<'_> {
    /// Waiting is free, and so is the time between two sessions.
    pub fn charge_time(&mut self, seconds: f64) {
        let is_this_session =
            self.core.state.session.as_ref().is_some_and(|session| session.id == self.core.place.session);
        let is_over = self.run.objective.is_some() && !self.run.is_pending_objective();
        if is_this_session && !self.core.policy.errand && !is_over {
            self.run.totals.controller_seconds = (self.run.totals.controller_seconds + seconds).max(0.0);
        }
        if is_this_session && self.core.is_working() {
            self.run.totals.runtime_seconds = (self.run.totals.runtime_seconds + seconds).max(0.0);
        }
    }

    pub fn wake_for_runtime(&mut self) {
        let (Some(stored_at), Some(limit)) = (
            self.core.runtime_is_stored_at().filter(|_| self.is_on_budget()),
            self.core.policy.budget.runtime,
        ) else {
            return;
        };
        let left = Duration::try_from_secs_f64(limit.as_secs_f64() - self.run.totals.runtime_seconds).ok();
        let end = left.and_then(|left| self.core.now.checked_add(left).ok());
        self.core.retry_no_later_than(end.map_or(stored_at, |end| end.min(stored_at)));
    }

    fn is_on_budget(&self) -> bool {
        let is_over =
            self.run.objective_task().map_or(
                self.run.is_complete() || (self.run.serves_schedules && self.run.is_blank()),
                |task| !task.is_open(),
            ) && !(self.run.objective.is_none()
                && (self.core.has_due_job() || self.run.tasks().any(|task| task.is_open())));
        !self.core.policy.errand && self.core.stopping.is_none() && !is_over
    }

    /// A reopening grants the budget anew. Work that is finished is still checked, while there is time.
    fn enforce_objectives_budget(&mut self) {
        let is_finished = self
            .run
            .tasks()
            .any(|task| task.attempt.as_ref().is_some_and(|attempt| attempt.stage == Stage::Queued));
        let problem = self.out_of_time().or_else(|| self.out_of_money().filter(|_| !is_finished));
        if let Some(Problem { cause, .. }) = problem.filter(|_| self.run.publication.is_none()) {
            self.core.unmeasured = Unmeasured::default();
            self.run
                .objective
                .iter_mut()
                .for_each(|objective| objective.allowances = objective.allowances.saturating_add(1));
            self.block_objective(BlockReason::Budget, &Problem::new(cause, ""));
        }
    }

    pub fn enforce_budget(&mut self) {
        if !self.is_on_budget() {
            return;
        }
        if self.core.runtime_is_stored_at().is_some_and(|due| due <= self.core.now) {
            let seconds = self.run.totals.runtime_seconds;
            self.emit(
                None,
                format!("Active for {} so far", text::span(seconds)),
                Detail::Runtime { seconds },
            );
        }
        if self.run.objective.is_some() {
            return self.enforce_objectives_budget();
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
        let (limit, used) = (self.core.policy.budget.runtime?.as_secs_f64(), self.run.totals.runtime_seconds);
        (used >= limit).then(|| spent("max_runtime", &text::span(used), &text::span(limit)))
    }

    fn out_of_money(&self) -> Option<Problem> {
        let (policy, usage, unmeasured) = (&self.core.policy, &self.run.totals.usage, &self.core.unmeasured);
        let Budget { cost_usd, tokens, .. } = policy.budget;
        let (cost, used) = (usage.budgeted_cost_usd(), usage.tokens.unwrap_or_default().total());
        if let Some(limit) = cost_usd.filter(|limit| cost >= *limit) {
            return Some(spent("max_cost", &text::dollars(cost), &text::dollars(limit)));
        }
        if let Some(limit) = tokens.filter(|limit| used >= *limit) {
            return Some(spent("max_tokens", &format!("{used} tokens"), &limit.to_string()));
        }
        let name = unmeasured.escapes(&policy.budget, policy).then_some(if cost_usd.is_some() {
            "max_cost"
        } else {
            "max_tokens"
        })?;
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
