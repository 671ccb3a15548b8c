//! Whose fault an error from a model's provider is. Several CLIs pass on the words of the same providers.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;

use super::adapter::AgentError;
use crate::model::text::constant_regex;

const NO_CREDIT: &[&str] =
    &["credit balance", "out of credits", "insufficient credits", "insufficient_quota"];
const SPEND_LIMIT: &[&str] = &["spend cap", "spending cap", "spend limit", "spending limit", "hard limit"];
/// The request was refused for its size or its content, so that waiting would not help.
const CAUSED_BY_THE_REQUEST: &[&str] = &[
    "prompt is too long",
    "context window",
    "context length",
    "exceeds the maximum number of tokens",
    "content filter",
    "content_filter",
    "flagged this message",
    "request has been flagged",
    "prompt was flagged",
];

/// Only an error that is known to come from the request is the task's. `log_in` is the remedy for a bad login.
pub fn classify(agent: &str, log_in: &str, status: Option<u16>, said: &str) -> AgentError {
    let lower_case = said.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower_case.contains(phrase));
    match status {
        // Anthropic sends this, and a lack of credit, with the status of any invalid request.
        _ if says(&["api usage limits"]) => {
            AgentError::UsageLimit { said: said.to_owned(), resets_at: access_regained_at(said) }
        }
        _ if says(SPEND_LIMIT) => AgentError::account(agent, said, "Raise the account's limit on spending."),
        _ if says(NO_CREDIT) => AgentError::no_credit(agent, said),
        _ if says(&["organization has been disabled"]) => AgentError::account(agent, said, log_in),
        Some(402) => AgentError::no_credit(agent, said),
        Some(408 | 409 | 429 | 499..) => AgentError::Transient(said.to_owned()),
        Some(413) => AgentError::Failed(said.to_owned()),
        _ if says(CAUSED_BY_THE_REQUEST) => AgentError::Failed(said.to_owned()),
        Some(401 | 403) => AgentError::account(agent, said, log_in),
        Some(404) => AgentError::unknown_model(agent, said),
        Some(426) => AgentError::account(agent, said, &format!("Upgrade {agent}.")),
        _ => AgentError::Unrecognised(said.to_owned()),
    }
}

/// `You will regain access on 2027-02-01 at 00:00 UTC.`
fn access_regained_at(said: &str) -> Option<Timestamp> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| constant_regex("on ([0-9-]{10}) at ([0-9:]{5}) UTC"));
    let time = TIME.captures(said)?;
    format!("{}T{}Z", &time[1], &time[2]).parse().ok()
}
