//! Estimates dollars from tokens. Whatever is in doubt stays unpriced.

mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use self::snapshot::{Rate, Rates, SNAPSHOT, Snapshot};
use crate::model::{Billing, Estimate, ModelUse, Price, PriceList, Tokens, Usage};

/// The revision of an estimate that used `[prices."MODEL"]`.
const FROM_SETTINGS: &str = "settings";

/// Prices the usage of one call, which was made at `time`.
pub fn estimate(mut usage: Usage, own_prices: &BTreeMap<String, Price>, time: Timestamp) -> Usage {
    let day = time.to_zoned_datetime(TimeZone::UTC).date();
    for used in &mut usage.models {
        used.estimate = match own_price(used, own_prices) {
            Some(price) => at_own_price(used.tokens, price, day),
            None => SNAPSHOT.as_ref().and_then(|snapshot| at_list_price(used, snapshot, day)),
        };
        used.billing = Billing::default();
    }
    Usage { estimated_cost_usd: Usage::of_call(usage.models.clone()).estimated_cost_usd, ..usage }
}

/// `PROVIDER/MODEL` is how OpenCode's users know a model.
fn own_price<'a>(used: &ModelUse, own_prices: &'a BTreeMap<String, Price>) -> Option<&'a Price> {
    let model = used.model.as_ref()?;
    let at_provider =
        used.agent_provider.as_ref().and_then(|provider| own_prices.get(&format!("{provider}/{model}")));
    at_provider.or(own_prices.get(model))
}

/// It holds for every tier, which makes it the way to price one that the list cannot.
fn at_own_price(tokens: Tokens, price: &Price, day: Date) -> Option<Estimate> {
    let usd = cost(tokens.input, Some(price.input))?
        + cost(tokens.cache_read, price.cache_read)?
        + cost(tokens.cache_write, price.cache_write)?
        + cost(tokens.output, Some(price.output))?;
    // JSON cannot hold infinity.
    usd.is_finite().then(|| Estimate { usd, prices: PriceList { revision: FROM_SETTINGS.into(), date: day } })
}

fn at_list_price(used: &ModelUse, snapshot: &Snapshot, day: Date) -> Option<Estimate> {
    let ModelUse { tokens, billing, .. } = used;
    if billing.is_unpriceable {
        return None;
    }
    let rates = snapshot.rates(used.agent_provider.as_deref(), used.model.as_deref()?, day)?;
    let usd = if billing.requests.is_empty() {
        // Of the single requests, only an upper bound is known.
        let largest = all_input(*tokens).min(billing.largest_input.unwrap_or(u64::MAX));
        cost_at(rates, *tokens, billing.cache_write_1h, |rate| rate.up_to(largest))?
    } else {
        let of_request =
            |request: &Tokens| cost_at(rates, *request, 0, |rate| Some(rate.at(all_input(*request))));
        billing.requests.iter().map(of_request).sum::<Option<f64>>()?
    };
    Some(Estimate { usd, prices: snapshot.list.clone() })
}

fn cost_at(
    rates: &Rates,
    tokens: Tokens,
    cache_write_1h: u64,
    tier: impl Fn(&Rate) -> Option<f64>,
) -> Option<f64> {
    let kinds = [
        (tokens.input, &rates.input),
        (tokens.cache_read, &rates.cache_read),
        (tokens.cache_write.checked_sub(cache_write_1h)?, &rates.cache_write),
        (cache_write_1h, &rates.cache_write_1h),
        (tokens.output, &rates.output),
    ];
    kinds.into_iter().map(|(count, rate)| cost(count, rate.as_ref().and_then(&tier))).sum()
}

/// A kind of token that was not used needs no price.
fn cost(count: u64, usd_per_million: Option<f64>) -> Option<f64> {
    if count == 0 { Some(0.0) } else { Some(count as f64 * usd_per_million? / 1e6) }
}

fn all_input(tokens: Tokens) -> u64 {
    Tokens { output: 0, ..tokens }.total()
}
