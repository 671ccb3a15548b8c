//! Looks for whatever would keep a run from working, and says what to do about each thing.

mod machine;
mod node;
mod run;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::node::Trial;
use super::{Observer, SCHEMA_VERSION};
use crate::model::{Attention, Problem, Result, Settings};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Checkup {
    schema_version: u32,
    /// False if any finding is an error.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Trouble>,
    /// What is in order.
    pub passed: Vec<Fact>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    pub kind: Topic,
    pub severity: Severity,
    pub message: String,
    pub action: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    pub kind: Topic,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Git,
    Bash,
    Settings,
    Agent,
    Login,
    Billing,
    Journal,
    Backlog,
    Attention,
    Controller,
    Schedule,
    Process,
    Branch,
    Shutdown,
    Disk,
    Runner,
}

impl Checkup {
    /// Takes what went wrong in getting at the run or the settings too. `means` is whether a run could start.
    pub fn new(observer: Result<Observer>, settings: Result<Settings>, means: Result<()>) -> Self {
        let mut checkup = Self::empty();
        checkup.examine_tools();
        match &settings {
            Ok(settings) => checkup.examine_agents(settings, means),
            Err(problem) => checkup.fail(Topic::Settings, problem.clone()),
        }
        match &observer {
            Ok(observer) => {
                checkup.examine_run(
                    observer,
                    settings.as_ref().is_ok_and(|settings| settings.allow_unknown_fields),
                );
                settings.iter().for_each(|settings| checkup.examine_disk(observer, settings));
            }
            Err(problem) => checkup.fail(Topic::Journal, problem.clone()),
        }
        checkup.findings.sort_by_key(|finding| finding.severity);
        checkup
    }

    fn empty() -> Self {
        Self { schema_version: SCHEMA_VERSION, ok: true, findings: Vec::new(), passed: Vec::new() }
    }

    fn pass(&mut self, kind: Topic, message: impl Into<String>) {
        self.passed.push(Fact { kind, message: message.into() });
    }

    fn warn(&mut self, kind: Topic, message: impl Into<String>, action: impl Into<String>) {
        self.findings.push(Trouble {
            kind,
            severity: Severity::Warning,
            message: message.into(),
            action: action.into(),
        });
    }

    fn warn_of(&mut self, kind: Topic, Attention { message, action, .. }: Attention) {
        self.warn(kind, message, action);
    }

    fn fail(&mut self, kind: Topic, Problem { cause, remedy }: Problem) {
        self.ok = false;
        self.findings.push(Trouble { kind, severity: Severity::Error, message: cause, action: remedy });
    }

    fn judge(&mut self, kind: Topic, result: Result<String>) {
        match result {
            Ok(message) => self.pass(kind, message),
            Err(problem) => self.fail(kind, problem),
        }
    }
}
