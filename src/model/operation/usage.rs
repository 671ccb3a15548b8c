//! What agents report of their own use, and what that is estimated to cost. What they did not report is
//! null, not zero.

use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    pub calls: u64,
    /// Those of `calls` that gave no usable reply.
    pub failed_calls: u64,
    /// Those of `calls` that reported no tokens, so that the totals lack them.
    pub unmeasured_calls: u64,
    pub tokens: Option<Tokens>,
    pub reported_cost_usd: Option<f64>,
    /// At list prices, for the tokens that have one. It is not a bill.
    pub estimated_cost_usd: Option<f64>,
    /// Of the largest single process.
    pub peak_memory_bytes: Option<u64>,
    pub models: Vec<ModelUse>,
}

/// The four counts do not overlap: `input` is what was neither read from nor written to a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelUse {
    /// Null where the agent did not say. A CLI's default is never assumed.
    pub model: Option<String>,
    pub agent_provider: Option<String>,
    pub tokens: Tokens,
    pub reported_cost_usd: Option<f64>,
    /// How the agent says that it arrived at its cost.
    pub reported_cost_basis: Option<String>,
    pub estimate: Option<Estimate>,
    /// Only the estimate needs it, so it is not stored.
    #[serde(skip)]
    pub billing: Billing,
}

/// What a price depends on besides the model and the totals, as far as the agent reported it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Billing {
    /// The tokens of every request, or of none. The size of a request's input decides its price tier.
    pub requests: Vec<Tokens>,
    /// No request had more input tokens than this.
    pub largest_input: Option<u64>,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    pub cache_write_1h: u64,
    /// List prices do not hold, as for a special service tier, or the tokens may be only some of them.
    pub is_unpriceable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Estimate {
    pub usd: f64,
    pub prices: PriceList,
}

/// Which prices an estimate used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PriceList {
    pub revision: String,
    #[schemars(with = "String")]
    pub date: jiff::civil::Date,
}

/// A price that the user gave, in dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Usage {
    pub fn of_call(models: Vec<ModelUse>) -> Self {
        let mut usage = Self { calls: 1, unmeasured_calls: models.is_empty().into(), ..Self::default() };
        for model in &models {
            *usage.tokens.get_or_insert_default() += model.tokens;
            add_cost(&mut usage.reported_cost_usd, model.reported_cost_usd);
            add_cost(&mut usage.estimated_cost_usd, model.estimate.as_ref().map(|estimate| estimate.usd));
        }
        Self { models, ..usage }
    }

    /// Of a call that reported running totals, less those that `counted` had reached before it.
    pub fn since(self, counted: &[ModelUse]) -> Self {
        let is_single = self.models.len() == 1 && counted.len() == 1;
        let own_part = |total: ModelUse| {
            let earlier = counted.iter().find(|earlier| is_single || earlier.model == total.model);
            earlier.and_then(|earlier| total.less(earlier)).unwrap_or(total)
        };
        Self::of_call(self.models.into_iter().map(own_part).collect())
    }

    /// The one cost that every screen shows: for each model the estimate, or else what the agent reported.
    pub fn cost_usd(&self) -> Option<f64> {
        let mut sum = None;
        self.models.iter().for_each(|model| add_cost(&mut sum, model.cost_usd()));
        sum
    }

    /// What counts against `max_cost`.
    pub fn budgeted_cost_usd(&self) -> f64 {
        self.cost_usd().unwrap_or(0.0)
    }

    pub fn has_known_cost(&self) -> bool {
        self.tokens.is_some()
            && self.models.iter().all(|model| model.tokens.total() == 0 || model.cost_usd().is_some())
    }

    /// The part of the tokens that the estimate covers, from 0 to 1.
    pub fn priced_share(&self) -> Option<f64> {
        let all = self.tokens.map(Tokens::total).filter(|all| *all > 0)?;
        let priced = self.models.iter().filter(|model| model.estimate.is_some());
        Some(priced.map(|model| model.tokens.total()).fold(0, u64::saturating_add) as f64 / all as f64)
    }
}

impl ModelUse {
    /// Absent if this cannot include `earlier`.
    fn less(&self, earlier: &Self) -> Option<Self> {
        let (now, then) = (self.tokens, earlier.tokens);
        let tokens = Tokens {
            input: now.input.checked_sub(then.input)?,
            cache_read: now.cache_read.checked_sub(then.cache_read)?,
            cache_write: now.cache_write.checked_sub(then.cache_write)?,
            output: now.output.checked_sub(then.output)?,
        };
        let (mut billing, mut passed) = (self.billing.clone(), 0_u64);
        billing.requests.retain(|request| {
            passed = passed.saturating_add(request.total());
            passed > then.total()
        });
        billing.cache_write_1h = billing.cache_write_1h.min(tokens.cache_write);
        let reported_cost_usd =
            self.reported_cost_usd.map(|cost| cost - earlier.reported_cost_usd.unwrap_or(0.0));
        Some(Self { tokens, billing, reported_cost_usd, ..self.clone() })
    }

    pub fn cost_usd(&self) -> Option<f64> {
        self.estimate
            .as_ref()
            .map(|estimate| estimate.usd)
            .or(self.reported_cost_usd)
            .map(|cost| cost.max(0.0))
    }

    /// Whether the two can be summed without losing how either was priced.
    fn is_like(&self, other: &Self) -> bool {
        let prices = |model: &Self| model.estimate.as_ref().map(|estimate| estimate.prices.clone());
        (&self.model, &self.agent_provider, &self.reported_cost_basis)
            == (&other.model, &other.agent_provider, &other.reported_cost_basis)
            && prices(self) == prices(other)
    }
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.cache_read, self.cache_write, self.output].into_iter().fold(self.input, u64::saturating_add)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

impl AddAssign<&Self> for Usage {
    fn add_assign(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.failed_calls = self.failed_calls.saturating_add(other.failed_calls);
        self.unmeasured_calls = self.unmeasured_calls.saturating_add(other.unmeasured_calls);
        if let Some(tokens) = other.tokens {
            *self.tokens.get_or_insert_default() += tokens;
        }
        add_cost(&mut self.reported_cost_usd, other.reported_cost_usd);
        add_cost(&mut self.estimated_cost_usd, other.estimated_cost_usd);
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
        for more in &other.models {
            let Some(model) = self.models.iter_mut().find(|model| model.is_like(more)) else {
                self.models.push(more.clone());
                continue;
            };
            model.tokens += more.tokens;
            add_cost(&mut model.reported_cost_usd, more.reported_cost_usd);
            if let Some((estimate, more)) = model.estimate.as_mut().zip(more.estimate.as_ref()) {
                estimate.usd += more.usd;
            }
        }
    }
}

/// An agent can report any number. A negative one would win budget back, and JSON cannot hold infinity.
pub fn add_cost(sum: &mut Option<f64>, more: Option<f64>) {
    if let Some(more) = more {
        *sum = Some((sum.unwrap_or(0.0) + more.max(0.0)).min(f64::MAX));
    }
}
