//! OpenCode.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::adapter::{
    Activity, Adapter, AgentError, Answer, Call, Invocation, Login, ProcessEnd, ResumeSupport, or_default,
    with_model,
};
use super::footprint::{Cloud, Footprint};
use super::log_entry::{LogEntry, LogEntryKind};
use super::provider_error;
use crate::model::{BuiltInAgent, Context, Ending, ModelUse, Problem, Result, Tokens, add_cost};

/// Its own `plan` agent keeps the shell, and the rules of any agent that the user has set up beat those in
/// `OPENCODE_PERMISSION`. So read-only roles get an agent that is Looper's alone.
const READ_ONLY_AGENT: &str = "looper-reader";
const INLINE_CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
const PLUGIN: &str = include_str!("plugin.js");
const PLUGIN_FILE: &str = "looper-plugin.js";
const NPM_RETRIES: &str = "npm_config_fetch_retries";
const LOG_IN: &str = "Log in with `opencode auth login` or set the provider's key.";

#[derive(Default)]
pub struct OpenCode {
    has_reached_model: bool,
    /// Of the current step, which is one request.
    text: String,
    /// The model had no more to say in the last step. OpenCode may still go on, as after compacting its history.
    has_stopped: bool,
    is_idle: bool,
    error: Option<ReportedError>,
    /// Those of the main session are reported twice if the plugin runs.
    requests: Vec<Step>,
}

#[derive(Deserialize)]
struct Line {
    /// No other CLI spells it this way.
    #[serde(rename = "sessionID")]
    _session: IgnoredAny,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    StepStart,
    ToolUse {
        part: ToolUse,
    },
    Text {
        part: Text,
    },
    StepFinish {
        part: Step,
    },
    Error {
        error: ReportedError,
    },
    /// This and the next are the plugin's.
    LooperRequest {
        part: Step,
    },
    LooperIdle,
}

#[derive(Deserialize)]
struct ToolUse {
    tool: String,
}

#[derive(Deserialize)]
struct Text {
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    id: Option<String>,
    reason: String,
    provider: Option<String>,
    model: Option<String>,
    #[serde(deserialize_with = "or_default")]
    tokens: Option<StepTokens>,
    #[serde(deserialize_with = "or_default")]
    cost: f64,
}

/// None of these includes another.
#[derive(Deserialize)]
struct StepTokens {
    input: u64,
    output: u64,
    #[serde(default)]
    reasoning: u64,
    cache: Cache,
}

#[derive(Deserialize)]
struct Cache {
    read: u64,
    write: u64,
}

#[derive(Deserialize)]
struct ReportedError {
    name: String,
    #[serde(default, deserialize_with = "or_default")]
    data: ErrorData,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ErrorData {
    message: Option<String>,
    status_code: Option<u16>,
    is_retryable: bool,
    response_body: Option<String>,
}

#[derive(Default, Deserialize)]
struct ResponseBody {
    error: ProviderError,
}

/// OpenAI has the status 429 for a busy server, a usage limit and a lack of credit, and tells them apart here.
#[derive(Default, Deserialize)]
struct ProviderError {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "or_default")]
    resets_at: Option<i64>,
}

impl Adapter for OpenCode {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let mut invocation = Invocation::of(agent);
        // Without a title it pays a model to think of one.
        invocation.args([
            "run",
            "--format",
            "json",
            "--dir",
            ".",
            "--title",
            &format!("Looper {}", call.role),
        ]);
        if let Some(model) = &agent.model {
            invocation.args(["-m", model]);
        }
        if let Some(effort) = &agent.effort {
            invocation.args(["--variant", effort]);
        }
        let plugin = call.schema_file.with_file_name(PLUGIN_FILE);
        std::fs::write(&plugin, PLUGIN).cannot_at("write", &plugin)?;
        // Before it loads a plugin it waits for an install, which without a network retries for over a minute.
        if std::env::var_os(NPM_RETRIES).is_none() {
            invocation
                .environment
                .extend([(NPM_RETRIES, "0".into()), ("LOOPER_STARTUP_VARIABLE", NPM_RETRIES.into())]);
        }
        let users = std::env::var(INLINE_CONFIG).unwrap_or_default();
        invocation.environment.push((INLINE_CONFIG, inline_config(&users, &plugin, call.is_read_only())?));
        if call.is_read_only() {
            invocation.args(["--agent", READ_ONLY_AGENT]);
        } else {
            invocation.args(["--auto"]);
        }
        invocation.resume_with("--session", call);
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        Footprint {
            moved_by: None,
            folders: &[".config/opencode", ".local/share/opencode", ".local/state/opencode"],
            records: &[".db", "storage", "snapshot", "log", "tool-output", "worktree", "locks"],
            sessions: &[".local/share/opencode/opencode.db", ".local/share/opencode/storage/"],
            logins: &[".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"],
            secrets: &[],
            settings: &[
                ".config/opencode/opencode.json",
                ".config/opencode/opencode.jsonc",
                ".local/state/opencode/model.json",
            ],
            keys: None,
            clouds: &[
                (Cloud::Aws, "amazon-bedrock"),
                (Cloud::Google, "google-vertex"),
                (Cloud::Azure, "azure"),
                (Cloud::GitHub, "github-models"),
            ],
        }
    }

    fn interactive(&self, agent: &BuiltInAgent, message: &str) -> Option<Vec<String>> {
        with_model(agent, &["--prompt", message])
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "sessionID", reports_totals: false }
    }

    fn login(&self) -> Login {
        Login { command: "opencode auth login", ..Login::default() }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        let (part, _) = (&event["part"], event.get("sessionID")?);
        Some(match event["type"].as_str()? {
            "text" => LogEntry::of(LogEntryKind::Text, &part["text"]),
            "tool_use" => [
                LogEntry::tool(&part["tool"], &part["state"]["input"]),
                LogEntry::of(LogEntryKind::Output, &part["state"]["output"]),
            ]
            .concat(),
            "error" => LogEntry::of(LogEntryKind::Error, &event["error"]["data"]["message"]),
            _ => Vec::new(),
        })
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        match serde_json::from_slice::<Line>(line).ok()?.event {
            Event::StepStart => {
                self.text.clear();
                (self.has_reached_model, self.has_stopped, self.is_idle) = (true, false, false);
                self.error = None;
                return Some(Activity::THINKING);
            }
            Event::ToolUse { part } => return Some(Activity::Using(part.tool)),
            Event::Text { part } => self.text = part.text,
            Event::StepFinish { part } => {
                self.has_stopped = part.reason == "stop";
                self.count(part);
            }
            Event::LooperRequest { part } => self.count(part),
            Event::LooperIdle => {
                self.is_idle = true;
                return Some(Activity::Notice);
            }
            Event::Error { error } => {
                self.error = Some(error);
                return Some(Activity::Notice);
            }
        }
        Some(Activity::Alive)
    }

    /// An error does not count yet, since a further step may follow it.
    fn answer(&self) -> Option<Answer> {
        (self.is_idle && self.has_stopped && self.error.is_none()).then(|| Ok(self.text.clone()))
    }

    fn last_answer(&self, end: &ProcessEnd) -> Option<Answer> {
        let failure = || Some(Err(self.classify(self.error.as_ref()?)));
        // The plugin may not have run, and providers have other words for a step's end than `stop`.
        let last_words =
            || (self.has_reached_model && end.ending == Ending::SUCCESS).then(|| Ok(self.text.clone()));
        self.answer().or_else(failure).or_else(last_words)
    }

    /// Only the plugin's events name a model.
    fn usage(&self, requested: Option<&str>, _kept_home: &Path) -> Vec<ModelUse> {
        let (provider, model) = requested.and_then(|name| name.split_once('/')).unzip();
        let mut by_model = BTreeMap::<_, ModelUse>::new();
        for step in &self.requests {
            let Some(tokens) = step.tokens.as_ref().map(Tokens::from) else { continue };
            let (provider, model) =
                (step.provider.as_deref().or(provider), step.model.as_deref().or(model).or(requested));
            let used = by_model.entry((provider, model)).or_insert_with(|| ModelUse {
                model: model.map(str::to_owned),
                agent_provider: provider.map(str::to_owned),
                ..ModelUse::default()
            });
            used.tokens += tokens;
            used.billing.requests.push(tokens);
            // Zero is also what it reports when it knows no price, and a budget must not take that for free.
            add_cost(&mut used.reported_cost_usd, Some(step.cost).filter(|cost| *cost > 0.0));
        }
        by_model.into_values().collect()
    }
}

impl From<&StepTokens> for Tokens {
    fn from(tokens: &StepTokens) -> Self {
        Self {
            input: tokens.input,
            cache_read: tokens.cache.read,
            cache_write: tokens.cache.write,
            output: tokens.output.saturating_add(tokens.reasoning),
        }
    }
}

impl OpenCode {
    fn count(&mut self, step: Step) {
        match self.requests.iter_mut().rfind(|known| known.id.is_some() && known.id == step.id) {
            Some(known) if step.model.is_some() => *known = step,
            Some(_) => {}
            None => self.requests.push(step),
        }
    }

    fn classify(&self, ReportedError { name, data }: &ReportedError) -> AgentError {
        let said = data.message.clone().unwrap_or_else(|| name.clone());
        let body = data.response_body.as_deref().and_then(|body| serde_json::from_str(body).ok());
        let ResponseBody { error: ProviderError { kind, resets_at } } = body.unwrap_or_default();
        match name.as_str() {
            _ if kind == "usage_limit_reached" => {
                let resets_at = resets_at.and_then(|second| Timestamp::from_second(second).ok());
                AgentError::UsageLimit { said, resets_at }
            }
            _ if kind == "insufficient_quota" => AgentError::no_credit("opencode", &said),
            "ProviderAuthError" => AgentError::account("opencode", &said, LOG_IN),
            // This is all that it says of a model that it does not know.
            "UnknownError" if !self.has_reached_model => AgentError::account(
                "opencode",
                &said,
                "Start Looper with a --model that `opencode models` lists, as PROVIDER/MODEL.",
            ),
            "ContextOverflowError"
            | "ContentFilterError"
            | "MessageOutputLengthError"
            | "MessageAbortedError" => AgentError::Failed(said),
            _ => match provider_error::classify("opencode", LOG_IN, data.status_code, &said) {
                AgentError::Unrecognised(said) if data.is_retryable => AgentError::Transient(said),
                error => error,
            },
        }
    }
}

/// The user's own inline settings stay, since they may name the provider.
fn inline_config(users: &str, plugin: &Path, is_read_only: bool) -> Result<String> {
    // The last rule that matches holds. The context files lie outside the workspace.
    let permission = json!({"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "external_directory": "allow"});
    let add = || {
        let parsed = CstRootNode::parse(users, &ParseOptions::default()).ok()?;
        let mut config = parsed.to_serde_value().unwrap_or_else(|| json!({}));
        let plugins = config.as_object_mut()?.entry("plugin").or_insert_with(|| json!([]));
        plugins.as_array_mut()?.push(url::Url::from_file_path(plugin).ok()?.as_str().into());
        if is_read_only {
            let agents = config.as_object_mut()?.entry("agent").or_insert_with(|| json!({}));
            let reader = json!({"mode": "primary", "permission": permission});
            agents.as_object_mut()?.insert(READ_ONLY_AGENT.into(), reader);
        }
        Some(config.to_string())
    };
    add().ok_or_else(|| {
        Problem::new(
            format!("{INLINE_CONFIG} holds no OpenCode settings in JSON"),
            "Correct it, or unset it.",
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_reader_and_the_plugin_join_the_users_inline_settings() {
        let with_read_only_agent = |users| inline_config(users, "/a b/plugin.js".as_ref(), true);
        let config = |users| serde_json::from_str::<Value>(&with_read_only_agent(users).unwrap()).unwrap();
        let alone = config("");
        assert_eq!(alone["agent"][READ_ONLY_AGENT]["permission"]["*"], "deny");
        let joined = config(r#"{"model": "a/b", /* mine */ "agent": {"build": {"steps": 9}},}"#);
        assert_eq!((&joined["model"], &joined["agent"]["build"]["steps"]), (&json!("a/b"), &json!(9)));
        assert_eq!(joined["agent"][READ_ONLY_AGENT], alone["agent"][READ_ONLY_AGENT]);
        assert_eq!(config(r#"{"plugin": ["mine"]}"#)["plugin"], json!(["mine", "file:///a%20b/plugin.js"]));
        for broken in ["{", "[]", r#"{"agent": 1}"#] {
            assert!(with_read_only_agent(broken).is_err(), "{broken}");
        }
    }
}
