//! The list prices that are compiled in. `scripts/update-prices` takes them from Pydantic's genai-prices,
//! whose licence is the file `LICENSE` beside this one.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde::Deserialize;

use crate::model::PriceList;
use crate::model::text::constant_regex;

pub static SNAPSHOT: LazyLock<Option<Snapshot>> =
    LazyLock::new(|| serde_json::from_str(include_str!("genai-prices.json")).ok());

#[derive(Deserialize)]
pub struct Snapshot {
    pub list: PriceList,
    models: Vec<Model>,
}

#[derive(Deserialize)]
struct Model {
    provider: String,
    /// Whole names only: a prefix would also match a later model, which has a price of its own.
    names: Vec<String>,
    /// The last one that has begun holds.
    prices: Vec<Rates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rates {
    from: Option<Date>,
    pub input: Option<Rate>,
    pub cache_read: Option<Rate>,
    pub cache_write: Option<Rate>,
    pub cache_write_1h: Option<Rate>,
    pub output: Option<Rate>,
}

/// Dollars for a million tokens.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Rate {
    Flat(f64),
    /// The tiers ascend.
    Tiered {
        base: f64,
        tiers: Vec<Tier>,
    },
}

/// Holds for the whole of a request that has more input tokens than `above`.
#[derive(Deserialize)]
pub struct Tier {
    above: u64,
    price: f64,
}

impl Snapshot {
    /// A reseller's prices are not the maker's, so a provider that is named must be the maker.
    pub fn rates(&self, provider: Option<&str>, model: &str, day: Date) -> Option<&Rates> {
        // Claude Code has its own word for Anthropic, and marks a large context window in the name.
        let provider = provider.map(|name| if name == "firstParty" { "anthropic" } else { name });
        let name = model.trim_end_matches("[1m]").to_lowercase();
        let named = |name: &String| {
            let mut offered =
                self.models.iter().filter(|model| provider.is_none_or(|own| own == model.provider));
            offered.find(|model| model.names.contains(name))
        };
        let model = named(&name).or_else(|| named(&with_any_date(&name)?))?;
        model.prices.iter().rfind(|rates| rates.from.is_none_or(|from| from <= day))
    }
}

/// The list has such a name where every dated release of a model costs the same.
fn with_any_date(name: &str) -> Option<String> {
    static DATED: LazyLock<Regex> =
        LazyLock::new(|| constant_regex("^(.+)-20[0-9]{2}(-?)[0-9]{2}-?[0-9]{2}$"));
    let dated = DATED.captures(name)?;
    Some(format!("{}-YYYY{dash}MM{dash}DD", &dated[1], dash = &dated[2]))
}

impl Rate {
    /// For one request with that many input tokens.
    pub fn at(&self, input: u64) -> f64 {
        match self {
            Self::Flat(price) => *price,
            Self::Tiered { base, tiers } => {
                tiers.iter().rfind(|tier| input > tier.above).map_or(*base, |tier| tier.price)
            }
        }
    }

    /// For requests of any size up to `input`, if those all cost the same.
    pub fn up_to(&self, input: u64) -> Option<f64> {
        match self {
            Self::Flat(price) => Some(*price),
            Self::Tiered { base, tiers } => tiers.iter().all(|tier| input <= tier.above).then_some(*base),
        }
    }
}
