//! What Looper needs from each agent CLI.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::footprint::Footprint;
use super::log_entry::LogEntry;
use crate::model::{self, Backend, BuiltInAgent, Ending, ModelUse, OperationKind, Problem, Result};

/// An adapter is made for each call, and keeps what it has read so far.
pub trait Adapter {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> model::Result<Invocation>;

    fn footprint(&self) -> Footprint;

    /// The arguments that open it for a person, with a first message. Absent if it cannot be opened so.
    fn interactive(&self, _agent: &BuiltInAgent, _message: &str) -> Option<Vec<String>> {
        None
    }

    /// How a conversation of its can be taken up again.
    fn resume_support(&self) -> ResumeSupport;

    /// For `doctor`.
    fn login(&self) -> Login;

    /// What one of its events has for a person to read. Absent if it is not this CLI's.
    fn log_entries(&self, event: &Value) -> Option<Vec<LogEntry>>;

    /// Takes one line of stdout. A custom command's lines are offered to every adapter, so one that is not
    /// plainly this CLI's event must give `None` and change nothing.
    fn read(&mut self, line: &[u8]) -> Option<Activity>;

    /// Absent while the agent is in the middle of a turn.
    fn answer(&self) -> Option<Answer>;

    /// The answer once the process is gone, for a CLI whose events do not tell all.
    fn last_answer(&self, _end: &ProcessEnd) -> Option<Answer> {
        self.answer()
    }

    /// `requested` is the model that Looper asked for, which stands in where the CLI names none. In the sandbox, its
    /// sessions are in `kept_home` and not in the user's home.
    fn usage(&self, requested: Option<&str>, kept_home: &Path) -> Vec<ModelUse>;
}

/// How to tell whether an agent can reach a model, without calling one.
#[derive(Default)]
pub struct Login {
    /// Arguments with which it exits 0 if it is logged in. Empty if it has no such command.
    pub status: &'static [&'static str],
    /// Variables that stand in for a login.
    pub keys: &'static [&'static str],
    /// The one of them that wins over a subscription.
    pub billed_key: Option<&'static str>,
    pub command: &'static str,
}

pub struct ResumeSupport {
    /// The field of its events that names the conversation.
    pub id_field: &'static str,
    /// Its usage then includes that of the earlier calls.
    pub reports_totals: bool,
}

/// The folder that `variable` names, or else `usual` in the home directory.
pub fn folder(variable: &str, usual: &str) -> PathBuf {
    let named = std::env::var_os(variable).filter(|path| !path.is_empty());
    named.map_or_else(|| std::env::home_dir().unwrap_or("/".into()).join(usual), PathBuf::from)
}

/// `--model MODEL` if one is chosen, and then `rest`.
pub fn with_model(agent: &BuiltInAgent, rest: &[&str]) -> Option<Vec<String>> {
    let model = agent.model.iter().flat_map(|model| ["--model", model]);
    Some(model.chain(rest.iter().copied()).map(str::to_owned).collect())
}

/// What an event shows the agent to be doing. It never holds arguments, output or reasoning, which could be
/// secret.
#[derive(Debug, PartialEq)]
pub enum Activity {
    Doing(&'static str),
    Using(String),
    /// Progress that needs no words.
    Alive,
    /// The CLI's own notices, which it can go on printing while nothing gets done.
    Retrying,
    Notice,
}

impl Activity {
    pub const THINKING: Self = Self::Doing("thinking");

    pub fn is_progress(&self) -> bool {
        !matches!(self, Self::Retrying | Self::Notice)
    }

    pub fn words(self) -> Option<String> {
        // The model chooses a tool's name, and can put anything there.
        let is_name = |name: &str| {
            (1..=64).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
        };
        match self {
            Self::Doing(words) => Some(words.into()),
            Self::Using(tool) if is_name(&tool) => Some(format!("using {tool}")),
            Self::Using(_) => Some("using a tool".into()),
            Self::Retrying => Some("retrying its request".into()),
            Self::Alive | Self::Notice => None,
        }
    }
}

pub struct ProcessEnd<'a> {
    pub ending: Ending,
    /// Looper ended it, because it stayed after its answer.
    pub lingered: bool,
    pub stderr: &'a str,
}

/// For a field whose change of shape must not cost the answer that comes in the same event.
pub fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(field: D) -> Result<T, D::Error> {
    Ok(T::deserialize(serde_json::Value::deserialize(field)?).unwrap_or_default())
}

pub struct Call<'a> {
    pub role: OperationKind,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub schema: &'a str,
    pub schema_file: &'a Path,
    /// Holds the files that the prompt refers to.
    pub context_dir: &'a Path,
    /// The top of the workspace.
    pub workspace: &'a Path,
    /// The user's checkout, and the main one if that is a linked worktree.
    pub checkouts: &'a [PathBuf],
    /// For an agent that can end itself at a cost.
    pub max_cost_usd: Option<f64>,
    /// The sandbox that it runs in, which may rule out one of its own.
    pub backend: Option<Backend>,
    /// The conversation to go on with.
    pub resume: Option<&'a str>,
}

impl Call<'_> {
    pub fn is_read_only(&self) -> bool {
        matches!(self.role, OperationKind::Plan | OperationKind::Report | OperationKind::Ask)
    }
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, String)>,
    /// Bash to source in place of `program`.
    pub script: Option<String>,
    pub transport: Transport,
    /// The program ends itself at [`Call::max_cost_usd`].
    pub limits_its_cost: bool,
    /// The role may only read, and the program cannot hold itself to that here.
    pub needs_read_only_workspace: bool,
}

/// How the prompt travels besides stdin, which always carries it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    #[default]
    Stdin,
    Argument,
    File,
}

impl Invocation {
    pub fn of(agent: &BuiltInAgent) -> Self {
        Self { program: agent.program.clone().into(), ..Self::default() }
    }

    pub fn args(&mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> &mut Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    pub fn resume_with(&mut self, word: &str, call: &Call) -> &mut Self {
        self.args(call.resume.into_iter().flat_map(|id| [word, id]))
    }
}

/// The agent's final message, which may or may not hold a valid reply.
pub type Answer = Result<String, AgentError>;

#[derive(Clone, Debug, PartialEq)]
pub enum AgentError {
    /// The provider is busy or unreachable.
    Transient(String),
    /// The subscription is used up, until the time that the agent stated.
    UsageLimit { said: String, resets_at: Option<jiff::Timestamp> },
    /// A bad login, model or credit: every other call would fail too, until a person acts.
    Account(Problem),
    /// The program cannot work as it was started.
    Unusable(Problem),
    /// It has reached [`Call::max_cost_usd`].
    ShareSpent,
    /// The provider refused the request, and not for a reason that is known to be the task's.
    Unrecognised(String),
    /// This call failed; another may not.
    Failed(String),
}

impl AgentError {
    pub fn no_credit(agent: &str, said: &str) -> Self {
        Self::account(agent, said, "Add credit to the account.")
    }

    pub fn unknown_model(agent: &str, said: &str) -> Self {
        Self::account(agent, said, "Start Looper with a --model that the account can use.")
    }

    /// The engine adds how to go on afterwards.
    pub fn account(agent: &str, said: &str, remedy: &str) -> Self {
        Self::Account(Problem::new(format!("{agent} says: {said}"), remedy))
    }
}
