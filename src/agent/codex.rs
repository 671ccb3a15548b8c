//! OpenAI's Codex CLI.

use serde::Deserialize;

use super::adapter::{Adapter, Answer, Call, Invocation, Trouble};
use crate::model::{BuiltInAgent, ModelUse, Tokens, Usage};

#[derive(Default)]
pub struct Codex {
    started: bool,
    last_message: String,
    answer: Option<Answer>,
    tokens: Option<Tokens>,
}

/// `error` events are left out: they are retry notices, and occur in calls that succeed.
#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "thread.started", alias = "turn.started")]
    Started,
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Option<ReportedUsage> },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: ReportedError },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage { text: String },
    CommandExecution,
    FileChange,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedUsage {
    /// Includes both kinds of cached tokens.
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct ReportedError {
    message: String,
}

impl Adapter for Codex {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Invocation {
        let mut invocation = Invocation::of(agent);
        invocation.args(["exec", "--json", "--output-schema"]).args([call.schema_file]);
        if let Some(model) = &agent.model {
            invocation.args(["-m", model]);
        }
        if let Some(effort) = &agent.effort {
            invocation
                .args(["-c", &format!("model_reasoning_effort={}", toml::Value::from(effort.as_str()))]);
        }
        if call.is_read_only() || agent.sandboxed {
            let sandbox = if call.is_read_only() { "read-only" } else { "workspace-write" };
            invocation.args(["--sandbox", sandbox, "-c", r#"approval_policy="never""#]);
        } else {
            invocation.args(["--dangerously-bypass-approvals-and-sandbox"]);
        }
        invocation.args(["-"]);
        invocation
    }

    fn read(&mut self, line: &[u8]) -> Option<String> {
        let event = serde_json::from_slice(line).ok()?;
        self.started = true;
        match event {
            Event::Started => self.answer = None,
            Event::ItemStarted { item: Item::CommandExecution } => return Some("running a command".into()),
            Event::ItemStarted { item: Item::FileChange } => return Some("editing files".into()),
            Event::ItemStarted { .. } => {}
            Event::ItemCompleted { item: Item::AgentMessage { text } } => self.last_message = text,
            Event::ItemCompleted { .. } => {}
            Event::TurnCompleted { usage } => {
                self.answer = Some(Ok(std::mem::take(&mut self.last_message)));
                self.tokens = usage.map(|usage| Tokens {
                    input: usage
                        .input_tokens
                        .saturating_sub(usage.cached_input_tokens)
                        .saturating_sub(usage.cache_write_input_tokens),
                    cache_read: usage.cached_input_tokens,
                    cache_write: usage.cache_write_input_tokens,
                    output: usage.output_tokens,
                });
            }
            Event::TurnFailed { error } => self.answer = Some(Err(classify(&error.message))),
        }
        Some("thinking".into())
    }

    fn has_started(&self) -> bool {
        self.started
    }

    fn answer(&self) -> Option<Answer> {
        self.answer.clone()
    }

    fn usage(&self) -> Usage {
        Usage::of_call(
            self.tokens.map(|tokens| ModelUse { tokens, ..ModelUse::default() }).into_iter().collect(),
        )
    }
}

/// Codex states the reason for a failed turn only in prose.
fn classify(message: &str) -> Trouble {
    const TRANSIENT: &[&str] = &[
        "exceeded retry limit",
        "high demand",
        "at capacity",
        "stream disconnected",
        "Connection failed",
        "unexpected status 5",
    ];
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if says(&["hit your usage limit"]) {
        Trouble::UsageLimit { said: message.to_owned(), resets_at: None }
    } else if says(&["unexpected status 401", "unexpected status 403", "sign in again"]) {
        Trouble::account("codex", message, "Log in with `codex login` or set CODEX_API_KEY.")
    } else if says(&["Quota exceeded"]) {
        Trouble::no_credit("codex", message)
    } else if says(&["model"]) && says(&["does not exist", "not supported"]) {
        Trouble::unknown_model("codex", message)
    } else if says(&["invalid_json_schema"]) {
        Trouble::account(
            "codex",
            message,
            "The provider refused Looper's reply schema. Upgrade Looper, or use another agent.",
        )
    } else if says(TRANSIENT) {
        Trouble::Transient(message.to_owned())
    } else {
        Trouble::Failed(message.to_owned())
    }
}
