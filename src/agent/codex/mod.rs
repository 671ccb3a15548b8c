//! OpenAI's Codex CLI.

mod reset;
mod rollout;
mod trust;

use std::path::Path;

use jiff::ZonedDateTime;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use self::rollout::{ReportedUsage, Rollout};
use super::adapter::{
    Activity, Adapter, AgentError, Answer, Call, Invocation, Login, ResumeSupport, or_default, with_model,
};
use super::footprint::{Cloud, Footprint};
use super::log_entry::{LogEntry, LogEntryKind};
use super::provider_error;
use crate::model::{Backend, BuiltInAgent, ModelUse, Problem, Result, Tokens};

const LOG_IN: &str = "Log in with `codex login` or set CODEX_API_KEY.";

#[derive(Default)]
pub struct Codex {
    started: bool,
    thread: Option<String>,
    last_message: String,
    answer: Option<Answer>,
    /// The thread's running total.
    tokens: Option<Tokens>,
    /// Each earlier thread with its total, for a command that starts Codex several times.
    earlier: Vec<(Option<String>, Option<Tokens>)>,
}

#[derive(Deserialize)]
struct Line {
    /// Other CLIs use some of the same types, and give every event a time.
    timestamp: Option<IgnoredAny>,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "thread.started")]
    ThreadStarted { thread_id: Option<String> },
    #[serde(rename = "turn.started")]
    TurnStarted,
    #[serde(rename = "item.started")]
    ItemStarted { item: Item },
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Item },
    #[serde(rename = "turn.completed")]
    TurnCompleted {
        #[serde(default, deserialize_with = "or_default")]
        usage: Option<ReportedUsage>,
    },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: ReportedError },
    /// A warning or a retry notice. They occur in calls that succeed.
    #[serde(rename = "error")]
    Error,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    CommandExecution,
    FileChange,
    Error,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct ReportedError {
    message: String,
}

impl Adapter for Codex {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let mut invocation = Invocation::of(agent);
        invocation.args(["exec", "--json", "--output-schema"]).args([call.schema_file]);
        if let Some(model) = &agent.model {
            invocation.args(["-m", model]);
        }
        if let Some(effort) = &agent.effort {
            invocation
                .args(["-c", &format!("model_reasoning_effort={}", toml::Value::from(effort.as_str()))]);
        }
        let config = std::fs::read_to_string(rollout::codex_home().join("config.toml")).unwrap_or_default();
        if let Some(projects) = trust::as_in_checkout(&config, call.checkouts, call.workspace) {
            invocation.args(["-c", &projects]);
        }
        // Its own sandbox makes mounts, which Landlock forbids, and Seatbelt cannot be nested.
        let has_own_sandbox = call.backend.is_none_or(|backend| backend == Backend::Bubblewrap);
        if agent.sandboxed && !has_own_sandbox {
            return Err(Problem::new(
                "CODEX_YOLO=0 asks for Codex's own sandbox, which can start inside bubblewrap but inside no other",
                "On Linux, install bubblewrap. Or unset CODEX_YOLO: Looper's sandbox confines Codex too, but leaves it the network.",
            ));
        }
        invocation.needs_read_only_workspace = call.is_read_only() && !has_own_sandbox;
        if has_own_sandbox && (call.is_read_only() || agent.sandboxed) {
            let sandbox = if call.is_read_only() { "read-only" } else { "workspace-write" };
            invocation.args(["--sandbox", sandbox, "-c", r#"approval_policy="never""#]);
        } else {
            invocation.args(["--dangerously-bypass-approvals-and-sandbox"]);
        }
        invocation.resume_with("resume", call).args(["-"]);
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        Footprint {
            moved_by: Some(("CODEX_HOME", ".codex", "")),
            folders: &[".codex"],
            records: &[
                "sqlite",
                "sessions",
                "history",
                "log",
                "tmp",
                "shell_snapshots",
                "worktrees",
                "cache",
            ],
            sessions: &[".codex/sessions/"],
            logins: &[".codex/auth.json", ".codex/.credentials.json"],
            secrets: &[".codex/.env"],
            settings: &[".codex/config.toml"],
            keys: Some("(CODEX|OPENAI|AZURE_OPENAI)_.*"),
            clouds: &[(Cloud::Aws, "amazon-bedrock")],
        }
    }

    fn interactive(&self, agent: &BuiltInAgent, message: &str) -> Option<Vec<String>> {
        with_model(agent, &[message])
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "thread_id", reports_totals: true }
    }

    fn login(&self) -> Login {
        Login {
            status: &["login", "status"],
            keys: &["CODEX_API_KEY"],
            billed_key: Some("CODEX_API_KEY"),
            command: "codex login",
        }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        let (item, is_own) = (&event["item"], event.get("timestamp").is_none());
        let change = |change: &Value| LogEntry::tool(&change["kind"], change);
        Some(match (event["type"].as_str().filter(|_| is_own)?, item["type"].as_str()) {
            ("item.started", Some("command_execution")) => LogEntry::of(LogEntryKind::Tool, &item["command"]),
            ("item.completed", Some("command_execution")) => {
                LogEntry::of(LogEntryKind::Output, &item["aggregated_output"])
            }
            ("item.completed", Some("agent_message")) => LogEntry::of(LogEntryKind::Text, &item["text"]),
            ("item.completed", Some("file_change")) => {
                item["changes"].as_array().into_iter().flatten().flat_map(change).collect()
            }
            ("item.completed", Some("error")) => LogEntry::of(LogEntryKind::Error, &item["message"]),
            ("turn.failed", _) => LogEntry::of(LogEntryKind::Error, &event["error"]["message"]),
            ("error", _) => LogEntry::of(LogEntryKind::Error, &event["message"]),
            (other, _) => other.contains('.').then(Vec::new)?,
        })
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        let Line { timestamp, event } = serde_json::from_slice(line).ok()?;
        if !self.started && (timestamp.is_some() || matches!(event, Event::Error)) {
            return None;
        }
        self.started = true;
        match event {
            Event::ThreadStarted { thread_id } => {
                if self.thread != thread_id && (self.thread.is_some() || self.tokens.is_some()) {
                    self.earlier.push((self.thread.take(), self.tokens.take()));
                }
                (self.thread, self.answer) = (thread_id, None);
            }
            Event::TurnStarted => self.answer = None,
            Event::Error => return Some(Activity::Retrying),
            Event::ItemStarted { item: Item::Error } | Event::ItemCompleted { item: Item::Error } => {
                return Some(Activity::Notice);
            }
            Event::ItemStarted { item: Item::CommandExecution } => {
                return Some(Activity::Doing("running a command"));
            }
            Event::ItemStarted { item: Item::FileChange } => return Some(Activity::Doing("editing files")),
            Event::ItemCompleted { item: Item::AgentMessage { text } } => self.last_message = text,
            Event::ItemStarted { .. } | Event::ItemCompleted { .. } => {}
            Event::TurnCompleted { usage } => {
                self.answer = Some(Ok(std::mem::take(&mut self.last_message)));
                let tokens = usage.map(Tokens::from);
                // A running total grows with each turn. If this has not, the count has begun anew.
                if self.tokens.zip(tokens).is_some_and(|(before, now)| now.total() <= before.total()) {
                    self.earlier.push((None, self.tokens));
                }
                self.tokens = tokens.or(self.tokens);
            }
            Event::TurnFailed { error } => self.answer = Some(Err(classify(&error.message))),
        }
        Some(Activity::THINKING)
    }

    fn answer(&self) -> Option<Answer> {
        self.answer.clone()
    }

    fn usage(&self, requested: Option<&str>, kept_home: &Path) -> Vec<ModelUse> {
        let homes = [kept_home.join(".codex"), rollout::codex_home()];
        let of_thread = |thread: &Option<String>, tokens| {
            let rollout =
                thread.as_ref().and_then(|thread| homes.iter().find_map(|home| Rollout::of(thread, home)));
            rollout.unwrap_or_default().usage(tokens, requested)
        };
        let earlier = self.earlier.iter().flat_map(|(thread, tokens)| of_thread(thread, *tokens));
        earlier.chain(of_thread(&self.thread, self.tokens)).collect()
    }
}

/// Codex states the reason for a failed turn only in prose.
fn classify(message: &str) -> AgentError {
    const TRANSIENT: &[&str] = &[
        "rate limit exceeded",
        "high demand",
        "at capacity",
        "stream disconnected",
        "request timed out",
        "Connection failed",
    ];
    /// Its own reasons to end a turn. Any other is the provider's.
    const OWN: &[&str] = &[
        "Image poisoning",
        "turn aborted",
        "interrupted (",
        "budget reached",
        "thread limit",
        "agent loop died",
    ];
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if says(&["hit your usage limit"]) {
        AgentError::UsageLimit {
            said: message.to_owned(),
            resets_at: reset::stated_in(message, &ZonedDateTime::now()),
        }
    } else if says(&["sign in again", "Missing environment variable"]) {
        AgentError::account("codex", message, LOG_IN)
    } else if says(&["upgrade to Plus"]) {
        AgentError::account("codex", message, "Upgrade the plan, or set CODEX_API_KEY.")
    } else if says(&["newer version of Codex"]) {
        AgentError::account("codex", message, "Upgrade codex.")
    } else if says(&["Quota exceeded"]) {
        AgentError::no_credit("codex", message)
    } else if says(&["model"]) && says(&["does not exist", "not supported"]) {
        AgentError::unknown_model("codex", message)
    } else if says(&["invalid_json_schema"]) {
        AgentError::Unusable(Problem::new(
            format!("codex says: {message}"),
            "The provider refused Looper's reply schema. Upgrade Looper, or use another agent.",
        ))
    } else if says(OWN) {
        AgentError::Failed(message.to_owned())
    } else {
        match provider_error::classify("codex", LOG_IN, status_in(message), message) {
            AgentError::Unrecognised(said) if says(TRANSIENT) => AgentError::Transient(said),
            error => error,
        }
    }
}

/// `unexpected status 402 Payment Required`, or `exceeded retry limit, last status: 429`.
fn status_in(message: &str) -> Option<u16> {
    let (_, rest) =
        message.split_once("unexpected status ").or_else(|| message.split_once("last status: "))?;
    rest.get(..3)?.parse().ok()
}
