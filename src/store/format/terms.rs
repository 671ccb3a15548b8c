//! How a run's terms are stored: under the names of their settings, as the user wrote them, and never with a secret.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde::{Deserializer, Serializer};

use super::macros::record;
use crate::model::{CheckoutId, Checks, Layer, RawValue, Result, Term, TermValues, Terms};

#[derive(Serialize, Deserialize)]
struct TermsRecord {
    settings: BTreeMap<String, TermRecord>,
    checks: Checks,
    #[serde(default)]
    seen: BTreeMap<String, BTreeMap<Layer, BTreeSet<String>>>,
    repository: CheckoutId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    origin: Option<CheckoutId>,
    #[serde(default)]
    place: String,
}

#[derive(Serialize, Deserialize)]
struct TermRecord {
    value: RawValue,
    layer: Layer,
    /// `value` is not the real one, which the user has to give again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    masked: bool,
}

record!(Checks {} optional {
    "planned_setup": planned_setup, "planned": planned, "planned_cache": planned_cache, "objective": objective,
    "must_run_tests": must_run_tests, "hidden": hidden, "planned_test_paths": planned_test_paths, "planned_format": planned_format,
});

impl Serialize for Terms {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let TermValues { given, seen, repository, origin, place } = self.values().clone();
        let stored = |term: Term| TermRecord {
            value: term.shown().clone(),
            layer: term.layer,
            masked: term.masked.is_some(),
        };
        let settings = given.into_iter().map(|(name, term)| (name, stored(term))).collect();
        TermsRecord { settings, checks: self.checks.clone(), seen, repository, origin, place }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Terms {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let TermsRecord { settings, checks, seen, repository, origin, place } =
            TermsRecord::deserialize(deserializer)?;
        let term = |TermRecord { value, layer, masked }| Term {
            masked: masked.then(|| value.clone()),
            value,
            layer,
        };
        let given = settings.into_iter().map(|(name, stored)| (name, term(stored))).collect();
        Ok(Self::new(TermValues { given, seen, repository, origin, place }, checks))
    }
}
