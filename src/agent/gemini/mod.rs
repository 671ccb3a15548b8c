//! Google's Gemini CLI.

mod session;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::adapter::{
    Activity, Adapter, AgentError, Answer, Call, Invocation, Login, ProcessEnd, ResumeSupport, folder,
    or_default, with_model,
};
use crate::agent::footprint::{Cloud, Footprint};
use crate::agent::log_entry::{LogEntry, LogEntryKind};
use crate::agent::provider_error;
use crate::model::text::constant_regex;
use crate::model::{BuiltInAgent, Context, Ending, ModelUse, Result, Tokens};

/// The default mode alone would keep every tool that the user's settings allow. These priorities are higher.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
"#;
const POLICY_FILE: &str = "read-only-policy.toml";
const ESCAPE_NOTE: &str =
    "\n\nA backslash was added before every at sign above. Read the text without those backslashes.\n";
/// The statuses that an exit code can stand for. It is their lowest byte.
const STATUSES: [u16; 14] = [400, 401, 402, 403, 404, 408, 409, 413, 429, 499, 500, 502, 503, 504];
const NOT_LOGGED_IN: Ending = Ending::Exited(41);
/// Gemini waits out a shorter delay by itself, and takes a longer one for a quota that is used up.
const LONGEST_RETRY: SignedDuration = SignedDuration::from_mins(5);
const LOG_IN: &str = "Log in with `gemini` or set GEMINI_API_KEY.";

#[derive(Default)]
pub struct Gemini {
    started: bool,
    /// Its id, and when this call began.
    session: Option<(String, Timestamp)>,
    /// What it has said since it last used a tool.
    text: String,
    /// A result can report a failure without the reason, which came before it.
    last_error: Option<String>,
    result: Option<RunResult>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    Init {
        session_id: String,
        #[serde(default, deserialize_with = "or_default")]
        timestamp: Option<Timestamp>,
    },
    Message {
        role: String,
        content: String,
    },
    ToolUse {
        tool_name: String,
    },
    ToolResult,
    Error(ReportedError),
    Result(RunResult),
}

#[derive(Deserialize)]
struct RunResult {
    status: Status,
    #[serde(default, deserialize_with = "or_default")]
    timestamp: Option<Timestamp>,
    error: Option<ReportedError>,
    #[serde(default, deserialize_with = "or_default")]
    stats: Stats,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Status {
    Success,
    Error,
}

#[derive(Deserialize)]
struct ReportedError {
    message: String,
}

#[derive(Default, Deserialize)]
struct Stats {
    models: BTreeMap<String, ModelStats>,
}

#[derive(Deserialize)]
struct ModelStats {
    /// The only count that includes thinking, which is billed as output.
    total_tokens: u64,
    /// Includes `cached`.
    input_tokens: u64,
    cached: u64,
    output_tokens: u64,
}

impl Adapter for Gemini {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let mut invocation = Invocation::of(agent);
        // It refuses a folder that it has not been told to trust, and its file tools reach no other.
        invocation
            .args(["--output-format", "stream-json", "--skip-trust", "--include-directories"])
            .args([call.context_dir]);
        // The flag alone comes too late for the folder's own settings, which are read before it.
        invocation.environment.push(("GEMINI_CLI_TRUST_WORKSPACE", "true".into()));
        if let Some(prompt) = with_at_signs_escaped(call.prompt) {
            std::fs::write(call.prompt_file, prompt).cannot_at("write", call.prompt_file)?;
        }
        if let Some(model) = &agent.model {
            invocation.args(["-m", model]);
        }
        if call.is_read_only() {
            let policy = call.schema_file.with_file_name(POLICY_FILE);
            std::fs::write(&policy, READ_ONLY_POLICY).cannot_at("write", &policy)?;
            invocation.args(["--approval-mode", "default", "--policy"]).args([policy]);
        } else {
            invocation.args(["--approval-mode", "yolo"]);
        }
        invocation.resume_with("--resume", call);
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        Footprint {
            moved_by: Some(("GEMINI_CLI_HOME", ".gemini", ".gemini")),
            folders: &[".gemini"],
            records: &["tmp", "history", "projects.json"],
            sessions: &[".gemini/tmp/", ".gemini/history/"],
            logins: &[".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json"],
            secrets: &[".gemini/.env", ".gemini/gemini-credentials.json"],
            settings: &[".gemini/settings.json", ".gemini/.env"],
            keys: Some("GEMINI_.*|GOOGLE_API_KEY"),
            clouds: &[
                (Cloud::Google, "GOOGLE_GENAI_USE_VERTEXAI"),
                (Cloud::Google, "vertex-ai"),
                (Cloud::Google, "compute-default-credentials"),
            ],
        }
    }

    fn interactive(&self, agent: &BuiltInAgent, message: &str) -> Option<Vec<String>> {
        with_model(agent, &["--prompt-interactive", message])
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "session_id", reports_totals: false }
    }

    fn login(&self) -> Login {
        Login { keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"], command: "gemini", ..Login::default() }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        event["timestamp"].as_str()?;
        Some(match event["type"].as_str()? {
            "message" if event["role"] == "assistant" => LogEntry::of(LogEntryKind::Text, &event["content"]),
            "tool_use" => LogEntry::tool(&event["tool_name"], &event["parameters"]),
            "tool_result" => LogEntry::of(LogEntryKind::Output, &event["output"]),
            "error" => LogEntry::of(LogEntryKind::Error, &event["message"]),
            "result" => LogEntry::of(LogEntryKind::Error, &event["error"]["message"]),
            other => ["init", "message"].contains(&other).then(Vec::new)?,
        })
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        match serde_json::from_slice(line).ok()? {
            Event::Init { session_id, timestamp } => {
                *self = Self {
                    started: true,
                    session: timestamp.map(|time| (session_id, time)),
                    ..Self::default()
                };
            }
            // The other types are words that any program might use.
            _ if !self.started => return None,
            // The prompt is echoed as the user's message.
            Event::Message { role, content } if role == "assistant" => self.text.push_str(&content),
            Event::Message { .. } => {}
            Event::ToolUse { tool_name } => return Some(Activity::Using(tool_name)),
            Event::ToolResult => self.text.clear(),
            Event::Error(error) => {
                self.last_error = Some(error.message);
                return Some(Activity::Notice);
            }
            Event::Result(result) => self.result = Some(result),
        }
        Some(if self.result.is_some() { Activity::Alive } else { Activity::THINKING })
    }

    fn answer(&self) -> Option<Answer> {
        self.answer_at(None)
    }

    fn last_answer(&self, end: &ProcessEnd) -> Option<Answer> {
        let not_logged_in = || {
            let said = if end.stderr.is_empty() { "it has no login" } else { end.stderr };
            (end.ending == NOT_LOGGED_IN).then(|| Err(AgentError::account("gemini", said, LOG_IN)))
        };
        self.answer_at(Some(end.ending)).or_else(not_logged_in)
    }

    fn usage(&self, _requested: Option<&str>, kept_home: &Path) -> Vec<ModelUse> {
        let homes = [kept_home.join(".gemini"), gemini_home()];
        let in_session = |(id, since): &(String, Timestamp)| {
            homes.iter().map(|home| session::usage(home, id, *since)).find(|models| !models.is_empty())
        };
        let recorded = self.session.as_ref().and_then(in_session).unwrap_or_default();
        let Some(result) = &self.result else { return recorded };
        let models = result.stats.models.iter();
        let models = models.map(|(name, stats)| ModelUse {
            model: Some(name.clone()),
            tokens: Tokens {
                input: stats.input_tokens.saturating_sub(stats.cached),
                cache_read: stats.cached,
                cache_write: 0,
                output: stats.total_tokens.saturating_sub(stats.input_tokens).max(stats.output_tokens),
            },
            ..ModelUse::default()
        });
        models.map(|total| session::with_requests(total, &recorded)).collect()
    }
}

impl Gemini {
    fn answer_at(&self, ending: Option<Ending>) -> Option<Answer> {
        let result = self.result.as_ref()?;
        if result.status == Status::Success {
            return Some(Ok(self.text.clone()));
        }
        let said = result.error.as_ref().map(|error| &error.message).or(self.last_error.as_ref());
        Some(Err(classify(
            said.map_or("it failed without a reason", String::as_str),
            result.timestamp,
            ending,
        )))
    }
}

/// Gemini takes any `@word` for a part of a file's name, rewrites it and attaches that file. A backslash prevents that, but
/// stays in the text. A slash command's arguments are left alone anyway.
fn with_at_signs_escaped(prompt: &str) -> Option<String> {
    (prompt.contains('@') && !prompt.starts_with('/'))
        .then(|| prompt.trim_end().replace('@', r"\@") + ESCAPE_NOTE)
}

fn gemini_home() -> std::path::PathBuf {
    folder("GEMINI_CLI_HOME", "").join(".gemini")
}

/// The result has only the provider's words, and the exit code tells the HTTP status.
fn classify(said: &str, time: Option<Timestamp>, ending: Option<Ending>) -> AgentError {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let status = STATUSES.into_iter().find(|status| ending == Some(Ending::Exited((status % 256).into())));
    let delay = stated_delay(said);
    if says(&["exhausted your daily quota", "quota will reset"]) || delay > Some(LONGEST_RETRY) {
        let resets_at = time.zip(delay).and_then(|(time, delay)| time.checked_add(delay).ok());
        AgentError::UsageLimit { said: said.to_owned(), resets_at }
    } else if says(&["API key not valid", "API key expired"]) || ending == Some(NOT_LOGGED_IN) {
        AgentError::account("gemini", said, LOG_IN)
    } else if says(&["is not found for API version", "Requested entity was not found"]) {
        AgentError::unknown_model("gemini", said)
    } else if status.is_none()
        && says(&["Resource has been exhausted", "fetch failed", "transient API issue"])
    {
        AgentError::Transient(said.to_owned())
    } else if status.is_some() || says(&["[API Error"]) {
        provider_error::classify("gemini", LOG_IN, status, said)
    } else {
        AgentError::Failed(said.to_owned())
    }
}

/// `Your quota will reset after 2h7m31s`, or `Suggested retry after 3600s`.
fn stated_delay(said: &str) -> Option<SignedDuration> {
    static DELAY: LazyLock<Regex> =
        LazyLock::new(|| constant_regex("(?:reset after|retry after|retry in) ((?:[0-9.]+(?:h|ms|m|s))+)"));
    DELAY.captures(said)?[1].parse().ok()
}
