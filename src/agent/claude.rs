//! Anthropic's Claude Code.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::adapter::{Adapter, Answer, Call, Invocation, Trouble};
use crate::model::{BuiltInAgent, ModelUse, Tokens, Usage};

#[derive(Default)]
pub struct Claude {
    started: bool,
    in_turn: bool,
    /// The kind of API error, which only the last `assistant` event names.
    error: Option<String>,
    /// A finished background job starts another turn, whose result may have none.
    structured: Option<Value>,
    result: Option<TurnResult>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    System { subtype: String },
    Assistant { message: Message, error: Option<String> },
    User,
    Result(Box<TurnResult>),
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
}

#[derive(Deserialize)]
struct Block {
    /// Only a tool call has one.
    name: Option<String>,
}

/// API failures have the subtype `success`, so `is_error` decides.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TurnResult {
    subtype: String,
    is_error: bool,
    result: Option<String>,
    structured_output: Option<Value>,
    errors: Vec<String>,
    api_error: Option<String>,
    api_error_status: Option<u16>,
    /// A running total that includes subagents, unlike `usage`.
    #[serde(rename = "modelUsage")]
    model_usage: BTreeMap<String, ModelUsage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelUsage {
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    output_tokens: u64,
    #[serde(rename = "costUSD")]
    cost: Option<f64>,
}

impl Adapter for Claude {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Invocation {
        let mut invocation = Invocation::of(agent);
        invocation.args(["-p", "--output-format", "stream-json", "--verbose", "--json-schema", call.schema]);
        if let Some(model) = &agent.model {
            invocation.args(["--model", model]);
        }
        if let Some(effort) = &agent.effort {
            invocation.args(["--effort", effort]);
        }
        // Claude keeps notes by folder, and the next agent in this workspace is meant to be a fresh one.
        invocation.environment.push(("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"));
        if call.is_read_only() {
            // A project's hooks would still run, and can write files.
            invocation
                .args(["--tools", "Read,Glob,Grep", "--permission-mode", "dontAsk"])
                .args(["--strict-mcp-config", "--disable-slash-commands"])
                .args(["--settings", r#"{"disableAllHooks":true}"#, "--add-dir"])
                .args([call.context_dir]);
        } else {
            // Background jobs and these two tools keep Claude alive after its result.
            invocation.args([
                "--dangerously-skip-permissions",
                "--disallowed-tools",
                "ScheduleWakeup,Monitor",
            ]);
            invocation.environment.push(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"));
        }
        invocation
    }

    fn read(&mut self, line: &[u8]) -> Option<String> {
        let event = serde_json::from_slice(line).ok()?;
        self.started = true;
        match event {
            Event::System { subtype } => (subtype == "api_retry").then(|| "retrying its request".into()),
            Event::Assistant { message, error } => {
                (self.in_turn, self.error) = (true, error);
                message.content.into_iter().find_map(|block| Some(format!("using {}", block.name?)))
            }
            Event::User => Some("thinking".into()),
            Event::Result(mut result) => {
                self.in_turn = false;
                self.structured =
                    result.structured_output.take().filter(|_| !result.is_error).or(self.structured.take());
                self.result = Some(*result);
                None
            }
        }
    }

    fn has_started(&self) -> bool {
        self.started
    }

    fn answer(&self) -> Option<Answer> {
        let result = self.result.as_ref().filter(|_| !self.in_turn)?;
        let said = result.result.clone().unwrap_or_else(|| result.errors.join("; "));
        Some(match &self.structured {
            Some(reply) => Ok(reply.to_string()),
            None if !result.is_error => Ok(said),
            // The work may be fine; only the reply is missing.
            None if result.subtype == "error_max_structured_output_retries" => Ok(String::new()),
            None => Err(self.classify(result, said)),
        })
    }

    fn usage(&self) -> Usage {
        let models = self.result.iter().flat_map(|result| &result.model_usage);
        let models = models.map(|(name, model)| ModelUse {
            model: Some(name.clone()),
            tokens: Tokens {
                input: model.input_tokens,
                cache_read: model.cache_read_input_tokens,
                cache_write: model.cache_creation_input_tokens,
                output: model.output_tokens,
            },
            reported_cost_usd: model.cost,
            ..ModelUse::default()
        });
        Usage::of_call(models.collect())
    }
}

impl Claude {
    fn classify(&self, result: &TurnResult, said: String) -> Trouble {
        match (result.api_error.as_deref(), self.error.as_deref(), result.api_error_status) {
            (Some("usage_limit_reached"), ..) => Trouble::UsageLimit { said, resets_at: None },
            (Some("no_credential"), ..) | (_, Some("authentication_failed"), _) | (.., Some(401 | 403)) => {
                Trouble::account("claude", &said, "Log in with `claude` or set ANTHROPIC_API_KEY.")
            }
            (_, Some("billing_error"), _) => Trouble::no_credit("claude", &said),
            (_, Some("model_not_found"), _) | (.., Some(404)) => Trouble::unknown_model("claude", &said),
            (Some("connection_failed"), ..) | (.., Some(429 | 500..)) => Trouble::Transient(said),
            _ => Trouble::Failed(said),
        }
    }
}
