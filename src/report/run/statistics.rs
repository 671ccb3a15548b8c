//! What the runs that the status lists have done, and what that cost. A cost that nobody knows is null, not zero.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::timing::up_to_now;
use crate::model::{
    BlockReason, Counts, DAYS_KEPT, Day, ModelUse, Run, Shares, Tokens, Totals, Usage, add_cost, utc_date,
};
use crate::report::observer::RunView;
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Statistics {
    schema_version: u32,
    #[serde(flatten)]
    pub counts: Counts,
    /// For each model the estimate, or else what the agent reported. `max_cost` counts the same.
    pub cost_usd: Option<f64>,
    pub usage: Usage,
    pub usage_of: Shares,
    /// The part of the tokens that the estimate covers, from 0 to 1.
    pub priced_share: Option<f64>,
    /// Of the tasks that agents have published or got stuck on, the part that they published.
    pub success_rate: Option<f64>,
    pub models: Vec<ModelLine>,
    pub recent_integrations: Recent,
    /// Fourteen days in UTC, today last.
    pub days: Vec<DayLine>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ModelLine {
    /// Null where the agent did not say.
    pub model: Option<String>,
    /// As the agent names it, or `unknown`, or `mixed`.
    pub agent_provider: String,
    pub tokens: Tokens,
    /// The estimate where there is one, and else what the agent reported.
    pub cost_usd: Option<f64>,
    /// At list prices. It is not a bill.
    pub estimated_cost_usd: Option<f64>,
    pub reported_cost_usd: Option<f64>,
    /// How the agent arrived at its cost, or `unknown`, or `mixed`.
    pub reported_cost_basis: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Recent {
    pub session: usize,
    pub last_hour: usize,
    pub last_day: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct DayLine {
    #[schemars(with = "String")]
    pub date: Date,
    #[serde(flatten)]
    pub figures: Day,
}

impl Statistics {
    pub fn new(view: &RunView) -> Self {
        let Totals { mut counts, mut usage, mut shares, mut days, .. } = Totals::default();
        for more in view.state.live_runs().map(|run| up_to_now(run, view).totals) {
            counts += more.counts;
            usage += &more.usage;
            shares.workers += &more.shares.workers;
            shares.reviews += &more.shares.reviews;
            more.days.into_iter().for_each(|(date, day)| *days.entry(date).or_default() += day);
        }
        let dates = std::iter::successors(Some(utc_date(view.now)), |date| date.yesterday().ok());
        let mut days: Vec<_> = dates
            .take(DAYS_KEPT)
            .map(|date| DayLine { date, figures: days.remove(&date).unwrap_or_default() })
            .collect();
        days.reverse();
        let since = |start: Option<Timestamp>| {
            let integrations =
                view.state.live_runs().flat_map(Run::tasks).flat_map(|task| &task.integrations);
            let deliveries = integrations.filter(|done| done.receipt.undoes.is_none());
            deliveries.filter(|done| start.is_some_and(|start| done.time >= start)).count()
        };
        let hours_ago = |hours| view.now.checked_sub(SignedDuration::from_hours(hours)).ok();
        Self {
            schema_version: SCHEMA_VERSION,
            counts,
            cost_usd: usage.cost_usd(),
            priced_share: usage.priced_share(),
            success_rate: success_rate(view),
            models: models(&usage),
            usage_of: shares,
            usage,
            recent_integrations: Recent {
                session: since(view.state.session.as_ref().and_then(|session| session.started)),
                last_hour: since(hours_ago(1)),
                last_day: since(hours_ago(24)),
            },
            days,
        }
    }
}

fn success_rate(view: &RunView) -> Option<f64> {
    let tasks = || view.state.live_runs().flat_map(Run::tasks);
    let published = tasks().filter(|task| task.is_proven()).count();
    let all =
        published + tasks().filter(|task| task.block_reason().is_some_and(BlockReason::is_agents)).count();
    (all > 0).then(|| published as f64 / all as f64)
}

fn models(usage: &Usage) -> Vec<ModelLine> {
    let mut by_name = BTreeMap::<_, Vec<&ModelUse>>::new();
    usage.models.iter().for_each(|part| by_name.entry(&part.model).or_default().push(part));
    let line = |(model, parts): (&Option<String>, Vec<&ModelUse>)| {
        let mut line = ModelLine {
            model: model.clone(),
            agent_provider: common(parts.iter().map(|part| &part.agent_provider)),
            tokens: Tokens::default(),
            cost_usd: None,
            estimated_cost_usd: None,
            reported_cost_usd: None,
            reported_cost_basis: common(parts.iter().map(|part| &part.reported_cost_basis)),
        };
        for part in parts {
            line.tokens += part.tokens;
            add_cost(&mut line.cost_usd, part.cost_usd());
            add_cost(&mut line.estimated_cost_usd, part.estimate.as_ref().map(|estimate| estimate.usd));
            add_cost(&mut line.reported_cost_usd, part.reported_cost_usd);
        }
        line
    };
    by_name.into_iter().map(line).collect()
}

fn common<'a>(mut words: impl Iterator<Item = &'a Option<String>>) -> String {
    let first = words.next().unwrap_or(&None);
    if words.all(|word| word == first) { first.as_deref().unwrap_or("unknown") } else { "mixed" }.to_owned()
}
