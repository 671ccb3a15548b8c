//! The rules against a made-up list, so that a refreshed snapshot changes none of these sums.

use std::collections::BTreeMap;

use jiff::civil::Date;
use jiff::civil::date;

use super::*;
use crate::model::{Billing, Estimate, ModelUse, Price, PriceList, Tokens, Usage};

const LIST: &str = r#"{"list": {"revision": "made up", "date": "2026-01-01"}, "models": [
    {"provider": "anthropic", "names": ["flat-5", "flat-5-YYYYMMDD"], "prices": [
        {"input": 1, "cache_read": 10, "cache_write": 100, "cache_write_1h": 200, "output": 1000},
        {"from": "2027-01-01", "input": 2, "output": 2000}]},
    {"provider": "openai", "names": ["tiered", "tiered-YYYY-MM-DD"], "prices": [{
        "input": {"base": 1, "tiers": [{"above": 2000000, "price": 2}, {"above": 4000000, "price": 3}]},
        "cache_read": 0,
        "output": {"base": 10, "tiers": [{"above": 2000000, "price": 20}]}}]}
]}"#;

fn millions([input, cache_read, cache_write, output]: [u64; 4]) -> Tokens {
    let m = 1_000_000;
    Tokens { input: input * m, cache_read: cache_read * m, cache_write: cache_write * m, output: output * m }
}

fn used(model: &str, counts: [u64; 4]) -> ModelUse {
    ModelUse { model: Some(model.into()), tokens: millions(counts), ..ModelUse::default() }
}

fn usd_on(day: Date, used: &ModelUse) -> Option<f64> {
    at_list_price(used, &serde_json::from_str(LIST).unwrap(), day).map(|estimate| estimate.usd)
}

fn usd(used: &ModelUse) -> Option<f64> {
    usd_on(date(2026, 12, 31), used)
}

#[test]
fn each_kind_of_token_has_its_own_price_or_nothing_is_priced() {
    let flat = used("flat-5", [1, 2, 3, 4]);
    assert_eq!(usd(&flat), Some(4321.0));
    let kept_longer = |cache_write_1h| ModelUse {
        billing: Billing { cache_write_1h, ..Billing::default() },
        ..flat.clone()
    };
    assert_eq!(usd(&kept_longer(1_000_000)), Some(4421.0));
    assert_eq!(usd(&kept_longer(4_000_000)), None);
    assert_eq!(usd(&used("tiered", [1, 0, 1, 1])), None);
}

#[test]
fn a_price_holds_from_its_first_day() {
    let flat = used("flat-5", [1, 0, 0, 1]);
    assert_eq!((usd(&flat), usd_on(date(2027, 1, 1), &flat)), (Some(1001.0), Some(2002.0)));
}

#[test]
fn only_a_whole_name_at_its_maker_is_priced() {
    let is_priced = |provider: Option<&str>, name| {
        usd(&ModelUse { agent_provider: provider.map(str::to_owned), ..used(name, [1, 0, 0, 0]) }).is_some()
    };
    for name in ["flat-5", "Flat-5", "flat-5[1m]", "flat-5-20260801", "tiered-2026-08-01"] {
        assert!(is_priced(None, name), "{name}");
    }
    for name in
        ["flat", "flat-5-1", "flat-5.1", "flat-50", "flat-5-pro", "flat-5-1-20260801", "tiered-20260801", ""]
    {
        assert!(!is_priced(None, name), "{name}");
    }
    assert!(is_priced(Some("firstParty"), "flat-5") && is_priced(Some("openai"), "tiered"));
    assert!(!is_priced(Some("bedrock"), "flat-5") && !is_priced(Some("openai"), "flat-5"));
    assert_eq!(usd(&ModelUse { model: None, ..used("", [1, 0, 0, 0]) }), None);
}

#[test]
fn a_tier_is_priced_only_where_it_is_certain() {
    let with = |billing| usd(&ModelUse { billing, ..used("tiered", [7, 3, 0, 3]) });
    assert_eq!(usd(&used("tiered", [1, 1, 0, 5])), Some(51.0));
    assert_eq!(usd(&used("tiered", [1, 2, 0, 5])), None);
    assert_eq!(with(Billing { largest_input: Some(2_000_000), ..Billing::default() }), Some(37.0));
    assert_eq!(with(Billing { largest_input: Some(2_000_001), ..Billing::default() }), None);
    let requests = [[2, 0, 0, 1], [1, 2, 0, 1], [4, 1, 0, 1]].map(millions).to_vec();
    let each_request = Billing { requests, ..Billing::default() };
    assert_eq!(with(each_request.clone()), Some(12.0 + 22.0 + 32.0));
    assert_eq!(with(Billing { is_unpriceable: true, ..each_request }), None);
}

#[test]
fn the_users_prices_win_and_say_so() {
    let price = |input| Price { input, output: 2.0, cache_read: Some(0.5), cache_write: None };
    let own = [("gpt-5", 100.0), ("mine", 1.0), ("local/mine", 0.0)]
        .map(|(name, input)| (name.to_owned(), price(input)));
    let mut priority = used("gpt-5", [1, 2, 0, 1]);
    priority.billing.is_unpriceable = true;
    let models = vec![
        priority,
        ModelUse { agent_provider: Some("local".into()), ..used("mine", [5, 0, 0, 1]) },
        used("mine", [1, 0, 1, 0]),
        ModelUse { reported_cost_usd: Some(7.0), ..used("unknown", [8, 0, 0, 0]) },
    ];
    let call = Usage { failed_calls: 1, ..Usage::of_call(models) };
    let usage = estimate(call, &own.into(), "2026-12-25T23:00:00Z".parse().unwrap());
    let prices = PriceList { revision: "settings".into(), date: date(2026, 12, 25) };
    let estimates: Vec<_> = usage.models.iter().map(|used| used.estimate.clone()).collect();
    assert_eq!(
        estimates,
        [Some(103.0), Some(2.0), None, None].map(|usd| Some(Estimate { usd: usd?, prices: prices.clone() }))
    );
    assert_eq!((usage.estimated_cost_usd, usage.reported_cost_usd), (Some(105.0), Some(7.0)));
    assert_eq!((usage.calls, usage.failed_calls, usage.priced_share()), (1, 1, Some(0.5)));
}

#[test]
fn the_snapshot_prices_each_makers_models_and_no_later_ones() {
    let estimate_of = |name| {
        let tokens = Tokens { input: 1000, cache_read: 1000, cache_write: 0, output: 1000 };
        let usage = Usage::of_call(vec![ModelUse { tokens, ..used(name, [0; 4]) }]);
        estimate(usage, &BTreeMap::new(), "2026-12-25T00:00:00Z".parse().unwrap()).models.remove(0).estimate
    };
    // What the tested versions of the CLIs choose by themselves.
    let defaults = [
        "gpt-6.3-astra",
        "claude-opus-5-6",
        "claude-sonnet-5-6",
        "gemini-3.1-pro-preview-customtools",
        "gemini-3.5-flash-lite",
    ];
    for name in defaults.into_iter().chain(["claude-sonnet-4-5-20250929", "gemini-2.5-pro"]) {
        let Estimate { usd, prices } = estimate_of(name).expect(name);
        assert!((0.001..0.2).contains(&usd) && prices.revision.starts_with("genai-prices "), "{name}: {usd}");
        assert_eq!(prices, SNAPSHOT.as_ref().unwrap().list);
    }
    // The source's own rules take the first three for older models.
    for name in
        ["claude-sonnet-4-55", "claude-opus-4-10", "gemini-2.5-pro-ultra", "gemini-pro-latest", "sonnet"]
    {
        assert_eq!(estimate_of(name), None, "{name}");
    }
}
