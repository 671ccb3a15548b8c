//! Anthropic's Claude Code.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::adapter::{
    Activity, Adapter, AgentError, Answer, Call, Invocation, Login, ProcessEnd, ResumeSupport, or_default,
    with_model,
};
use super::footprint::{ALWAYS, Cloud, Footprint};
use super::log_entry::{LogEntry, LogEntryKind};
use super::{provider_error, root};
use crate::model::{Billing, BuiltInAgent, ModelUse, Result, Tokens};

const LOG_IN: &str = "Log in with `claude` or set ANTHROPIC_API_KEY.";

#[derive(Default)]
pub struct Claude {
    in_turn: bool,
    /// The kind of API error, which only the last `assistant` event names.
    error: Option<String>,
    /// A finished background job starts another turn, whose result may have none.
    structured: Option<Value>,
    result: Option<TurnResult>,
    /// The results of earlier sessions, for a command that starts Claude several times.
    earlier: Vec<ModelUse>,
    /// The requests since the last result, by their ids. Each block of a response repeats its usage.
    requests: BTreeMap<String, (Option<String>, Tokens)>,
    /// The subscription's limit, while it refuses requests.
    reached_limit: Option<RateLimit>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    System {
        subtype: String,
    },
    Assistant {
        message: Message,
        error: Option<String>,
    },
    User {
        #[serde(rename = "message")]
        _message: IgnoredAny,
    },
    #[serde(rename = "rate_limit_event")]
    RateLimit {
        rate_limit_info: RateLimit,
    },
    Result(Box<TurnResult>),
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Block>,
    #[serde(default, deserialize_with = "or_default")]
    id: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    model: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    usage: RequestUsage,
}

/// As the response began, so `output_tokens` may be too low.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RequestUsage {
    input_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct Block {
    /// Only a tool call has one.
    name: Option<String>,
}

/// Healthy calls print this too, with another status.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RateLimit {
    status: String,
    #[serde(default, deserialize_with = "or_default")]
    resets_at: Option<i64>,
}

/// API failures have the subtype `success`, so `is_error` decides.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TurnResult {
    subtype: Option<String>,
    session_id: Option<String>,
    is_error: Option<bool>,
    result: Option<String>,
    structured_output: Option<Value>,
    errors: Vec<String>,
    terminal_reason: Option<String>,
    stop_reason: Option<String>,
    api_error: Option<String>,
    api_error_status: Option<u16>,
    /// A running total that includes subagents, unlike `usage`.
    #[serde(rename = "modelUsage", deserialize_with = "or_default")]
    model_usage: BTreeMap<String, ModelUsage>,
    #[serde(rename = "usage", deserialize_with = "or_default")]
    service: Service,
}

#[derive(Default, Deserialize)]
struct Service {
    service_tier: Option<String>,
    speed: Option<String>,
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
    cost_basis: Option<String>,
    provider: Option<String>,
    context_window: Option<u64>,
    #[serde(rename = "cacheCreationEphemeral1hInputTokens")]
    cache_write_1h: u64,
}

impl Adapter for Claude {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let mut invocation = Invocation::of(agent);
        invocation.args(["-p", "--output-format", "stream-json", "--verbose", "--json-schema", call.schema]);
        if let Some(model) = &agent.model {
            invocation.args(["--model", model]);
        }
        if let Some(effort) = &agent.effort {
            invocation.args(["--effort", effort]);
        }
        if let Some(dollars) = call.max_cost_usd {
            invocation.args(["--max-budget-usd", &format!("{dollars:.4}")]).limits_its_cost = true;
        }
        // Claude keeps notes by folder, and the next agent in this workspace is meant to be a fresh one.
        invocation.environment.push(("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into()));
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
            invocation.environment.push(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".into()));
        }
        invocation.resume_with("--resume", call);
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        const CLOUDS: &[(Cloud, &str)] = &[
            (Cloud::Aws, "CLAUDE_CODE_USE_BEDROCK"),
            (Cloud::Aws, "CLAUDE_CODE_USE_MANTLE"),
            (Cloud::Aws, "CLAUDE_CODE_USE_ANTHROPIC_AWS"),
            (Cloud::Google, "CLAUDE_CODE_USE_VERTEX"),
            (Cloud::Google, "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
            (Cloud::Azure, "CLAUDE_CODE_USE_FOUNDRY"),
            // On macOS its login is always there.
            (Cloud::Keychain, ALWAYS),
        ];
        Footprint {
            moved_by: Some(("CLAUDE_CONFIG_DIR", ".claude", "")),
            folders: &[".claude"],
            records: &[
                "projects",
                "history",
                "todos",
                "debug",
                "session",
                "shell-snapshots",
                "backups",
                "paste-cache",
                "telemetry",
                "statsig",
                "ide",
                ".lock",
            ],
            sessions: &[".claude/projects/"],
            logins: &[".claude/.credentials.json"],
            secrets: &[".claude.json", ".claude/.claude.json"],
            settings: &[".claude/settings.json", "/etc/claude-code/managed-settings.json"],
            keys: Some("(ANTHROPIC|CLAUDE)_.*"),
            clouds: CLOUDS,
        }
    }

    fn interactive(&self, agent: &BuiltInAgent, message: &str) -> Option<Vec<String>> {
        with_model(agent, &[message])
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "session_id", reports_totals: true }
    }

    fn login(&self) -> Login {
        Login {
            status: &["auth", "status"],
            keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            billed_key: Some("ANTHROPIC_API_KEY"),
            command: "claude auth login",
        }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        event.get("session_id").and(event.get("uuid"))?;
        let block = |block: &Value| match block["type"].as_str() {
            Some("text") => LogEntry::of(LogEntryKind::Text, &block["text"]),
            Some("tool_use") => LogEntry::tool(&block["name"], &block["input"]),
            _ => LogEntry::of(LogEntryKind::Output, &block["content"]),
        };
        Some(match event["type"].as_str()? {
            "assistant" | "user" => {
                event["message"]["content"].as_array().into_iter().flatten().flat_map(block).collect()
            }
            "system" => LogEntry::of(LogEntryKind::Error, &event["error"]),
            _ => Vec::new(),
        })
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        Some(match serde_json::from_slice(line).ok()? {
            Event::System { subtype } if subtype == "api_retry" => Activity::Retrying,
            Event::System { .. } => Activity::Alive,
            Event::RateLimit { rate_limit_info } => {
                self.reached_limit = Some(rate_limit_info).filter(|limit| limit.status == "rejected");
                Activity::Notice
            }
            Event::Assistant { message, error } => {
                (self.in_turn, self.error) = (true, error);
                self.count_request(&message);
                message
                    .content
                    .into_iter()
                    .find_map(|block| block.name)
                    .map_or(Activity::Alive, Activity::Using)
            }
            Event::User { .. } => Activity::THINKING,
            // Other programs have events of the type `result` too.
            Event::Result(result) if result.subtype.is_none() && result.is_error.is_none() => return None,
            Event::Result(mut result) => {
                self.in_turn = false;
                self.structured = result
                    .structured_output
                    .take()
                    .filter(|_| !result.has_failed())
                    .or(self.structured.take());
                if let Some(last) = self.result.take().filter(|last| last.session_id != result.session_id) {
                    self.earlier.extend(last.usage());
                }
                if !result.model_usage.is_empty() {
                    self.requests.clear();
                }
                self.result = Some(*result);
                Activity::Alive
            }
        })
    }

    fn answer(&self) -> Option<Answer> {
        let result = self.result.as_ref().filter(|_| !self.in_turn)?;
        let said = result.result.clone().unwrap_or_else(|| result.errors.join("; "));
        Some(match &self.structured {
            Some(reply) => Ok(reply.to_string()),
            None if !result.has_failed() => Ok(said),
            // The work may be fine; only the reply is missing.
            None if result.subtype.as_deref() == Some("error_max_structured_output_retries") => {
                Ok(String::new())
            }
            None if result.subtype.as_deref() == Some("error_max_budget_usd")
                && !result.model_usage.is_empty() =>
            {
                Err(AgentError::ShareSpent)
            }
            None => Err(self.classify(result, said)),
        })
    }

    fn last_answer(&self, end: &ProcessEnd) -> Option<Answer> {
        let has_started = self.in_turn || self.result.is_some();
        let refusal = || root::refusal_in(end.stderr).filter(|_| !has_started);
        self.answer().or_else(|| Some(Err(AgentError::Account(refusal()?))))
    }

    fn usage(&self, _requested: Option<&str>, _kept_home: &Path) -> Vec<ModelUse> {
        let mut running = BTreeMap::<_, ModelUse>::new();
        for (model, tokens) in self.requests.values() {
            let used = running
                .entry(model)
                .or_insert_with(|| ModelUse { model: model.clone(), ..ModelUse::default() });
            used.tokens += *tokens;
            used.billing.requests.push(*tokens);
        }
        let ended = self.earlier.iter().cloned().chain(self.result.iter().flat_map(TurnResult::usage));
        ended.chain(running.into_values()).collect()
    }
}

impl TurnResult {
    fn usage(&self) -> Vec<ModelUse> {
        let Service { service_tier, speed } = &self.service;
        let is_unpriceable = service_tier.iter().chain(speed).any(|name| name != "standard");
        let models = self.model_usage.iter().map(|(name, model)| ModelUse {
            model: Some(name.clone()),
            agent_provider: model.provider.clone(),
            tokens: Tokens {
                input: model.input_tokens,
                cache_read: model.cache_read_input_tokens,
                cache_write: model.cache_creation_input_tokens,
                output: model.output_tokens,
            },
            reported_cost_usd: model.cost,
            reported_cost_basis: model.cost_basis.clone(),
            estimate: None,
            billing: Billing {
                requests: Vec::new(),
                largest_input: model.context_window,
                cache_write_1h: model.cache_write_1h,
                is_unpriceable,
            },
        });
        models.collect()
    }

    fn has_failed(&self) -> bool {
        self.is_error == Some(true)
    }

    /// It reports these as errors of the API too, but they come from what the conversation holds.
    fn is_caused_by_the_request(&self) -> bool {
        let is_own =
            |kind: &str| ["max_output_tokens", "pdf_", "image"].iter().any(|part| kind.contains(part));
        matches!(self.terminal_reason.as_deref(), Some("prompt_too_long" | "image_error" | "blocking_limit"))
            || self.stop_reason.as_deref() == Some("refusal")
            || self.api_error.as_deref().is_some_and(is_own)
    }
}

impl Claude {
    fn count_request(&mut self, Message { id, model, usage, .. }: &Message) {
        let tokens = Tokens {
            input: usage.input_tokens,
            cache_read: usage.cache_read_input_tokens,
            cache_write: usage.cache_creation_input_tokens,
            output: usage.output_tokens,
        };
        if tokens.total() > 0 {
            let id = id.clone().unwrap_or_else(|| self.requests.len().to_string());
            self.requests.insert(id, (model.clone(), tokens));
        }
    }

    fn classify(&self, result: &TurnResult, said: String) -> AgentError {
        let resets_at =
            self.reached_limit.as_ref().and_then(|limit| Timestamp::from_second(limit.resets_at?).ok());
        match (result.api_error.as_deref(), self.error.as_deref(), result.api_error_status) {
            (Some("usage_limit_reached"), ..) => AgentError::UsageLimit { said, resets_at },
            (.., Some(429)) if self.reached_limit.is_some() => AgentError::UsageLimit { said, resets_at },
            _ if result.is_caused_by_the_request() => AgentError::Failed(said),
            (Some(kind), ..) if kind.contains("credential") => AgentError::account("claude", &said, LOG_IN),
            (_, Some("authentication_failed"), _) => AgentError::account("claude", &said, LOG_IN),
            (_, Some("billing_error"), _) => AgentError::no_credit("claude", &said),
            (_, Some("model_not_found"), _) => AgentError::unknown_model("claude", &said),
            (Some("connection_failed" | "request_timeout"), ..) | (_, Some("server_error"), None) => {
                AgentError::Transient(said)
            }
            (None, None, None) if result.terminal_reason.as_deref() != Some("api_error") => {
                AgentError::Failed(said)
            }
            (.., status) => provider_error::classify("claude", LOG_IN, status, &said),
        }
    }
}
