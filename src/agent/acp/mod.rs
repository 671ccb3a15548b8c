//! Any agent that speaks the Agent Client Protocol.

pub mod agents;
pub mod client;
mod events;
mod usage;

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use self::agents::Profile;
use self::client::Options;
use self::events::{Event, Step};
use super::adapter::{Activity, Adapter, AgentError, Answer, Call, Invocation, Login, ResumeSupport};
use super::footprint::Footprint;
use super::log_entry::{LogEntry, LogEntryKind};
use super::provider_error;
use crate::model::text::{self, constant_regex};
use crate::model::{BuiltInAgent, Context, ModelUse, Problem, Result};
use crate::process::ACP_ARGUMENT;

/// The protocol's code for "authentication required".
const NO_LOGIN: i32 = -32000;

pub struct Acp {
    profile: &'static Profile,
    model: Option<String>,
    /// The protocol has no place for a reply, so it is looked for in this.
    last_message: String,
    answer: Option<Answer>,
    reported: usage::Reported,
}

/// `command` starts the agent itself.
pub fn invocation(command: Vec<String>, model: Option<&str>, call: &Call) -> Result<Invocation> {
    let own = std::env::current_exe().cannot("find Looper's own program")?;
    // Linux adds this once an upgrade has replaced the file.
    let own = own.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or(own.clone(), Into::into);
    let (model, resume, is_read_only) =
        (model.map(String::from), call.resume.map(String::from), call.is_read_only());
    let options = json!(Options { command, model, resume, is_read_only }).to_string();
    Ok(Invocation {
        program: own.into(),
        arguments: vec![ACP_ARGUMENT.into(), options.into()],
        // An agent need not ask before it writes.
        needs_read_only_workspace: is_read_only,
        ..Invocation::default()
    })
}

impl Acp {
    pub fn boxed(profile: &'static Profile) -> Box<dyn Adapter> {
        Box::new(Self {
            profile,
            model: None,
            last_message: String::new(),
            answer: None,
            reported: Default::default(),
        })
    }

    /// The protocol has a code only for a missing login, and agents pass on their provider's words for the rest.
    fn classify(&self, step: Step, code: i32, message: &str) -> AgentError {
        static STATUS: LazyLock<Regex> =
            LazyLock::new(|| constant_regex(r"(?:^|[\s:(\[])([45]\d\d)(?:$|[\s,:)\]}])"));
        static LOGIN: LazyLock<Regex> =
            LazyLock::new(|| constant_regex(r"(?i)unauthori[sz]ed|authentication|api.?key|not logged in"));
        static USED_UP: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"(?i)(usage|daily|weekly|monthly|plan) (limit|quota)|quota (exceeded|exhausted)")
        });
        static ENDED: LazyLock<Regex> =
            LazyLock::new(|| constant_regex(r"(?i)process exited|transport closed"));
        let (who, said) = ("the agent", &text::shortened(text::flattened(message), 600));
        let login = match self.profile.login_command {
            "" => "Log in with the agent's own command.".to_owned(),
            command => format!("Log in with `{command}`."),
        };
        match step {
            Step::Start => AgentError::Unusable(Problem::new(
                format!("the agent did not start, or does not speak the Agent Client Protocol: {said}"),
                "Make sure that it is installed and up to date, and that its command has the flag for the protocol.",
            )),
            _ if code == NO_LOGIN => AgentError::account(who, said, &login),
            Step::ChooseModel => AgentError::account(
                who,
                said,
                "Choose a model that it offers, or none, in `model`, `plan_model` or `review_model`.",
            ),
            Step::Prompt if ENDED.is_match(said) => {
                AgentError::Failed(format!("it ended before it answered ({said})"))
            }
            Step::OpenSession | Step::Prompt => {
                let status = STATUS.captures(said).and_then(|found| found[1].parse().ok());
                match provider_error::classify(who, &login, status, said) {
                    AgentError::Transient(said) | AgentError::Unrecognised(said)
                        if USED_UP.is_match(&said) =>
                    {
                        AgentError::UsageLimit { said, resets_at: None }
                    }
                    AgentError::Unrecognised(said) if LOGIN.is_match(&said) => {
                        AgentError::account(who, &said, &login)
                    }
                    AgentError::Unrecognised(said) if step == Step::OpenSession => {
                        AgentError::Unusable(Problem::new(
                            format!("the agent opens no session: {said}"),
                            "Make sure that it runs by itself, then run `looper` again.",
                        ))
                    }
                    known => known,
                }
            }
        }
    }
}

impl Adapter for Acp {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Result<Invocation> {
        let arguments = self.profile.arguments.iter().map(|&word| word.to_owned());
        let command = [agent.program.to_string_lossy().into_owned()].into_iter().chain(arguments).collect();
        let mut invocation = invocation(command, agent.model.as_deref(), call)?;
        if let Some((variable, content)) =
            self.profile.defaults.filter(|(name, _)| std::env::var_os(name).is_none())
        {
            let file = call.schema_file.with_file_name("agent-defaults.json");
            std::fs::write(&file, content).cannot_at("write", &file)?;
            invocation.environment.push((variable, file.to_string_lossy().into_owned()));
        }
        Ok(invocation)
    }

    fn footprint(&self) -> Footprint {
        self.profile.footprint
    }

    fn resume_support(&self) -> ResumeSupport {
        ResumeSupport { id_field: "acp_session", reports_totals: false }
    }

    fn login(&self) -> Login {
        Login { keys: self.profile.keys, command: self.profile.login_command, ..Login::default() }
    }

    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>> {
        let output = |part: &Value| LogEntry::of(LogEntryKind::Output, &part["content"]["text"]);
        Some(match Event::deserialize(event).ok()? {
            Event::Message { text } => LogEntry::of(LogEntryKind::Text, &text.into()),
            Event::Update { update } if update["sessionUpdate"] == "tool_call" => {
                LogEntry::of(LogEntryKind::Tool, &update["title"])
            }
            Event::Update { update }
                if ["completed", "failed"].map(Some).contains(&update["status"].as_str()) =>
            {
                update["content"].as_array().into_iter().flatten().flat_map(output).collect()
            }
            Event::Permission { tool, is_allowed } => {
                let (title, kind) = (tool["title"].as_str().unwrap_or("a tool"), LogEntryKind::Tool);
                vec![LogEntry {
                    kind,
                    text: format!("{title}{}", if is_allowed { "" } else { " (refused)" }),
                }]
            }
            Event::Failed { message, .. } => LogEntry::of(LogEntryKind::Error, &message.into()),
            Event::Session { .. }
            | Event::Thinking
            | Event::Update { .. }
            | Event::Stopped { .. }
            | Event::End { .. } => Vec::new(),
        })
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        match serde_json::from_slice(line).ok()? {
            Event::Session { model, is_resumed, .. } => {
                (self.model, self.reported.is_resumed) = (model, is_resumed)
            }
            Event::Stopped { response } => self.reported.take_response(&response),
            Event::Thinking => return Some(Activity::THINKING),
            Event::Message { text } => self.last_message = text,
            Event::Update { update } if update["sessionUpdate"] == "tool_call" => {
                return Some(doing(&update));
            }
            Event::Update { update } => self.reported.take_update(&update),
            Event::Permission { tool, .. } => return Some(doing(&tool)),
            Event::End { response } => {
                self.reported.take_response(&response);
                self.answer = Some(match response["stopReason"].as_str() {
                    Some("end_turn") => Ok(self.last_message.clone()),
                    other => Err(AgentError::Failed(format!(
                        "it stopped with {}",
                        text::headline(other.unwrap_or("no reason"))
                    ))),
                });
            }
            // An agent that ends badly after its answer has still answered.
            Event::Failed { step, code, message } => {
                self.answer = self.answer.take().or(Some(Err(self.classify(step, code, &message))))
            }
        }
        Some(Activity::Alive)
    }

    fn answer(&self) -> Option<Answer> {
        self.answer.clone()
    }

    fn usage(&self, requested: Option<&str>, _kept_home: &Path) -> Vec<ModelUse> {
        self.reported.models(self.model.as_deref().or(requested))
    }
}

/// A call's title may hold its arguments, so only its kind is shown.
fn doing(tool: &Value) -> Activity {
    Activity::Doing(match tool["kind"].as_str() {
        Some("read" | "search") => "reading files",
        Some("edit" | "delete" | "move") => "editing files",
        Some("execute") => "running a command",
        _ => "using a tool",
    })
}

#[test]
fn an_error_is_read_by_its_status_before_its_words() {
    let acp = Acp {
        profile: &agents::ANY,
        model: None,
        last_message: String::new(),
        answer: None,
        reported: Default::default(),
    };
    for (step, said, kind) in [
        (Step::Prompt, "429 Rate limit reached for API key sk-x", "Transient"),
        (Step::OpenSession, "503 Service Unavailable", "Transient"),
        (Step::Prompt, "You have hit your usage limit. Try again tomorrow", "UsageLimit"),
        (Step::Prompt, "429 quota exceeded: daily limit", "UsageLimit"),
        (Step::Prompt, "API key is invalid", "Account"),
        (Step::Prompt, "400 prompt is too long", "Failed"),
        (Step::Prompt, "odd", "Unrecognised"),
        (Step::OpenSession, "odd", "Unusable"),
    ] {
        let error = format!("{:?}", acp.classify(step, -32603, said));
        assert!(error.starts_with(kind), "{said}: {error}");
    }
}
