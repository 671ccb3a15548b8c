//! Ends a run at its limits of cost, tokens and time, and keeps its work.

use std::time::Duration;

use jiff::Timestamp;

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::engine::proof::progress::{self, Step};
use crate::model::{BlockReason, Budget, Detail, Exit, ExitReason, Label, Problem, Unmeasured, Usage, text};

/// Waiting costs no runtime, and nor does the time between two sessions.
pub fn charge_time(cx: &mut RunContext, seconds: f64) {
    if cx.shared.state.session.as_ref().is_none_or(|session| session.id != cx.shared.facts.session) {
        return;
    }
    let is_over = cx.run.source.single_task().is_some() && !cx.run.is_pending_objective();
    if cx.is_active && !is_over {
        cx.run.totals.controller_seconds = (cx.run.totals.controller_seconds + seconds).max(0.0);
    }
    if is_working(cx) {
        cx.run.totals.runtime_seconds = (cx.run.totals.runtime_seconds + seconds).max(0.0);
    }
}

pub fn wake_for_runtime(cx: &mut RunContext) {
    let Some((store_at, limit)) = runtime_is_stored_at(cx).zip(cx.run.budget().runtime) else { return };
    let left = Duration::try_from_secs_f64(limit.as_secs_f64() - cx.run.totals.runtime_seconds).ok();
    let end = left.and_then(|left| cx.shared.now.checked_add(left).ok());
    cx.shared.retry_no_later_than(end.map_or(store_at, |end| end.min(store_at)));
}

pub fn enforce(cx: &mut RunContext) {
    if cx.is_stopping() {
        return;
    }
    if runtime_is_stored_at(cx).is_some_and(|due| due <= cx.shared.now) {
        let seconds = cx.run.totals.runtime_seconds;
        cx.emit(
            None,
            format!("The run has been working for {} so far", text::span(seconds)),
            Detail::Runtime { seconds },
        );
    }
    if cx.run.source.single_task().is_some() { block_if_spent(cx) } else { stop_if_spent(cx) }
}

pub fn note_running_usage(cx: &mut RunContext, label: &Label, usage: Usage) {
    cx.run.retries.unmeasured.cost |= usage.tokens.is_some() && !usage.has_known_cost();
    cx.memory.running_costs.entry(label.id.clone()).or_default().usage = usage;
}

/// A price that the user has given since makes a model's cost measurable.
pub fn follow_prices(cx: &mut RunContext) {
    let prices = &cx.shared.settings.prices;
    let is_priced =
        |model: &String| prices.keys().any(|name| name == model || name.ends_with(&format!("/{model}")));
    let mut unpriced = cx.run.totals.usage.models.iter().filter(|used| used.estimate.is_none());
    if unpriced.any(|used| used.model.as_ref().is_some_and(is_priced)) && !cx.run.retries.unmeasured.tokens {
        cx.run.retries.unmeasured.cost = false;
    }
}

/// Whether `budget` has a limit on money or tokens, and no limit at all that can be measured.
pub fn cannot_be_measured(cx: &RunContext, Budget { cost_usd, tokens, runtime }: &Budget) -> bool {
    let some_limit_holds = runtime.is_some()
        || cx.dispatch_limit().is_some()
        || (cost_usd.is_some() && !cx.run.retries.unmeasured.cost)
        || (tokens.is_some() && !cx.run.retries.unmeasured.tokens);
    (cost_usd.is_some() || tokens.is_some()) && !some_limit_holds
}

/// The budget is granted once more at the same time, so that a requeue can go on. Finished work is still checked.
fn block_if_spent(cx: &mut RunContext) {
    let is_finished = cx.run.tasks().any(|task| task.is_queued() && progress::next(cx, task) != Step::Review);
    let problem = out_of_time(cx).or_else(|| out_of_money(cx).filter(|_| !is_finished));
    if let Some(Problem { cause, remedy }) = problem.filter(|_| cx.run.publication.is_none()) {
        // A spent budget needs no more than a requeue, but one that cannot be measured would stop that too.
        let remedy = if cannot_be_measured(cx, &cx.run.budget()) { remedy } else { String::new() };
        cx.run.retries.unmeasured = Unmeasured::default();
        cx.run.source.grant_budget_again();
        block::stop_run(cx, BlockReason::Budget, Problem::new(cause, remedy));
    }
}

fn stop_if_spent(cx: &mut RunContext) {
    let is_draining_for_budget = cx.draining().is_some_and(|exit| exit.reason == ExitReason::Budget);
    let exit = |problem: &Problem| Exit { reason: ExitReason::Budget, error: Some(problem.clone()) };
    let problem = if let Some(problem) = out_of_time(cx) {
        cx.stop(exit(&problem));
        cx.cancel(|label| !label.kind.is_hook_or_cleanup());
        problem
    } else if let Some(problem) = out_of_money(cx).filter(|_| !is_draining_for_budget) {
        // Checks cost nothing, so what is paid for already is still delivered.
        cx.drain(exit(&problem));
        cx.cancel(|label| label.agent.is_some());
        problem
    } else {
        return;
    };
    cx.emit(None, format!("Looper is stopping: {problem}"), Detail::BudgetReached { error: problem.cause });
}

/// Whether an agent or a check of this run is running.
fn is_working(cx: &RunContext) -> bool {
    let is_work = |label: &Label| label.agent.is_some() || label.kind.is_check() || label.kind.is_worker();
    cx.operations().any(|running| !running.queued && is_work(&running.label))
}

/// The runtime is stored with events, so a quiet run needs one now and then, or a crash would give that time back.
fn runtime_is_stored_at(cx: &RunContext) -> Option<Timestamp> {
    let limit = cx.run.budget().runtime.filter(|_| is_working(cx) && !cx.is_stopping())?;
    cx.shared
        .state
        .last_event_at?
        .checked_add((limit / 4).clamp(Duration::from_secs(1), Duration::from_secs(60)))
        .ok()
}

fn out_of_time(cx: &RunContext) -> Option<Problem> {
    let (limit, used) = (cx.run.budget().runtime?.as_secs_f64(), cx.run.totals.runtime_seconds);
    (used >= limit).then(|| spent(cx, "max_runtime", &text::span(used), &text::span(limit)))
}

fn out_of_money(cx: &RunContext) -> Option<Problem> {
    let (budget, usage) = (cx.run.budget(), cx.usage_so_far());
    let (cost, tokens) = (usage.budgeted_cost_usd(), usage.tokens.unwrap_or_default().total());
    if let Some(limit) = budget.cost_usd.filter(|limit| cost >= *limit) {
        return Some(spent(cx, "max_cost", &text::dollars(cost), &text::dollars(limit)));
    }
    if let Some(limit) = budget.tokens.filter(|limit| tokens >= *limit) {
        return Some(spent(cx, "max_tokens", &format!("{tokens} tokens"), &limit.to_string()));
    }
    if !cannot_be_measured(cx, &budget) {
        return None;
    }
    let unpriced = usage.models.iter().filter(|model| model.estimate.is_none());
    let (why, remedy) = match text::list(unpriced.filter_map(|model| model.model.as_ref())) {
        _ if cx.run.retries.unmeasured.tokens => {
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
    let setting = if budget.cost_usd.is_some() { "max_cost" } else { "max_tokens" };
    Some(Problem::new(format!("{setting} cannot be measured: {why}"), format!("{remedy} The work is kept.")))
}

fn spent(cx: &RunContext, setting: &str, used: &str, limit: &str) -> Problem {
    let is_one_of_several = cx.has_task_file() && cx.shared.state.backlogs().next().is_some();
    let (of, file) = match is_one_of_several {
        true => (
            format!(" of {}", cx.run.task_file),
            format!(" {}", text::as_argument(cx.run.task_file.as_ref())),
        ),
        false => Default::default(),
    };
    Problem::new(
        format!("the run{of} has used {used}, and {setting} is {limit}"),
        format!(
            "The work is kept. To go on, run `looper{file}` with a higher --{}, or 0 for no limit.",
            setting.replace('_', "-")
        ),
    )
}
