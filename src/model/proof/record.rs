//! The proof as a receipt has it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub kind: ProofKind,
    /// The rest in words.
    pub summary: String,
    #[serde(flatten)]
    pub facts: ProofFacts,
    /// What the reviewer said, if one read the change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProofKind {
    /// A check failed without the change and passes with it.
    RedGreen,
    /// No check shows the change, and a reviewer accepted it.
    Reviewed,
    /// The checks pass, as they did before.
    NoRegression,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProofFacts {
    /// The check that fails without the change and passes with it.
    pub red_check: Option<String>,
    /// The tests that went from red to green, as far as the runner names them, and at most 50.
    pub red_tests: Vec<String>,
    pub red_count: usize,
    /// All of those came with the change.
    pub red_are_new: bool,
    /// How many of the tests from before the change pass on the new code, if the runner says.
    pub old_tests_passed: Option<usize>,
    /// The change passes only together with its own changes to tests.
    pub needs_test_changes: bool,
    pub tests_known: TestsKnown,
}

/// What the checks told of the tests that they ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TestsKnown {
    #[default]
    Nothing,
    Counts,
    Names,
}

impl Proof {
    pub fn new(facts: ProofFacts, review: Option<String>) -> Self {
        let kind = match (&facts.red_check, &review) {
            (Some(_), _) => ProofKind::RedGreen,
            (None, Some(_)) => ProofKind::Reviewed,
            (None, None) => ProofKind::NoRegression,
        };
        let reviewed = review.is_some().then(|| "a reviewer approved of it".to_owned());
        let parts = [Some(facts.what_shows_the_change()), reviewed, facts.how_the_old_tests_fare()];
        Self { kind, summary: parts.into_iter().flatten().collect::<Vec<_>>().join("; "), facts, review }
    }
}

impl ProofFacts {
    fn what_shows_the_change(&self) -> String {
        let Some(check) = &self.red_check else { return "no check fails without this change".into() };
        let tests = text::count(self.red_count, if self.red_are_new { "new test" } else { "test" });
        match self.red_count {
            0 => format!("`{}` fails without this change", text::headline(check)),
            1 => format!("{tests} fails without this change"),
            _ => format!("{tests} fail without this change"),
        }
    }

    fn how_the_old_tests_fare(&self) -> Option<String> {
        Some(match self.old_tests_passed {
            _ if self.needs_test_changes => "the old tests had to change".into(),
            _ if self.tests_known == TestsKnown::Nothing => "the checks do not say which tests ran".into(),
            None | Some(0) => return None,
            Some(1) => "the 1 old test passes unchanged".into(),
            Some(count) => format!("all {count} old tests pass unchanged"),
        })
    }
}
