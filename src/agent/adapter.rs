//! What Looper needs from each agent CLI.

use std::ffi::OsString;
use std::path::Path;

use serde::Serialize;

use crate::model::{BuiltInAgent, OperationKind, Problem, Usage};

/// One is made for each call, and keeps what it has read so far.
pub trait Adapter {
    fn invocation(&self, agent: &BuiltInAgent, call: &Call) -> Invocation;

    /// Takes one line of stdout. Returns a few words on what the agent is doing, without arguments or
    /// output. Lines that it does not know are ignored.
    fn read(&mut self, line: &[u8]) -> Option<String>;

    /// Whether the CLI got as far as printing events.
    fn has_started(&self) -> bool;

    /// Absent while the agent is in the middle of a turn.
    fn answer(&self) -> Option<Answer>;

    fn usage(&self) -> Usage;
}

pub struct Call<'a> {
    pub role: OperationKind,
    pub prompt: &'a str,
    pub prompt_file: &'a Path,
    pub schema: &'a str,
    pub schema_file: &'a Path,
    /// Holds the files that the prompt refers to.
    pub context_dir: &'a Path,
}

impl Call<'_> {
    pub fn is_read_only(&self) -> bool {
        matches!(self.role, OperationKind::Plan | OperationKind::Report)
    }
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(&'static str, &'static str)>,
    /// Bash to source in place of `program`.
    pub script: Option<String>,
    pub transport: Transport,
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
}

/// The agent's last words, which may or may not hold a valid reply.
pub type Answer = Result<String, Trouble>;

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// The provider is busy or unreachable.
    Transient(String),
    /// The subscription is used up, until the time that the agent stated.
    UsageLimit { said: String, resets_at: Option<jiff::Timestamp> },
    /// A bad login, model or credit: every other call would fail too, until a person acts.
    Account(Problem),
    /// The program cannot work as it was started.
    Unusable(Problem),
    /// This call failed; another may not.
    Failed(String),
}

impl Trouble {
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
