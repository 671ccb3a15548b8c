//! The report of `looper doctor`, and how findings are added to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Attention, Problem, Result};
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Checkup {
    schema_version: u32,
    /// False if any finding is an error.
    pub ok: bool,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// What is in order.
    pub passed: Vec<PassedCheck>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: Topic,
    pub severity: Severity,
    pub message: String,
    pub action: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PassedCheck {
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
    Sandbox,
    Forge,
}

impl Finding {
    /// Whether `looper` would get nothing done until this is dealt with.
    pub fn stands_in_the_way(&self, has_run: bool) -> bool {
        self.severity == Severity::Error
            || matches!(self.kind, Topic::Settings | Topic::Branch)
            || (matches!(self.kind, Topic::Backlog) && !has_run)
    }
}

impl Checkup {
    pub(super) fn empty() -> Self {
        Self { schema_version: SCHEMA_VERSION, ok: true, findings: Vec::new(), passed: Vec::new() }
    }

    pub(super) fn pass(&mut self, kind: Topic, message: impl Into<String>) {
        self.passed.push(PassedCheck { kind, message: message.into() });
    }

    pub(super) fn warn(&mut self, kind: Topic, message: impl Into<String>, action: impl Into<String>) {
        self.findings.push(Finding {
            kind,
            severity: Severity::Warning,
            message: message.into(),
            action: action.into(),
        });
    }

    pub(super) fn warn_of(&mut self, kind: Topic, Attention { message, action, .. }: Attention) {
        self.warn(kind, message, action);
    }

    pub(super) fn fail(&mut self, kind: Topic, Problem { cause, remedy }: Problem) {
        self.ok = false;
        self.findings.push(Finding { kind, severity: Severity::Error, message: cause, action: remedy });
    }

    /// What the command found out about the forge.
    pub fn add_forge(&mut self, found: Result<String>) {
        self.record(Topic::Forge, found);
        self.findings.sort_by_key(|finding| finding.severity);
    }

    pub(super) fn record(&mut self, kind: Topic, result: Result<String>) {
        match result {
            Ok(message) => self.pass(kind, message),
            Err(problem) => self.fail(kind, problem),
        }
    }
}
