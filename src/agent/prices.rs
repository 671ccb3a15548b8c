//! Estimates dollars from tokens.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{Price, Usage};

pub fn estimate(usage: Usage, _own_prices: &BTreeMap<String, Price>, _time: Timestamp) -> Usage {
    usage
}
