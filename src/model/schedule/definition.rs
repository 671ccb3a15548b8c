//! What the user asks of a schedule: one trigger, one action, and its options and limits.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{ProjectPath, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleDefinition {
    pub trigger: Trigger,
    pub action: ScheduleAction,
    #[serde(rename = "terms")]
    pub options: ScheduleOptions,
    pub limits: ScheduleLimits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trigger {
    Idle,
    Every {
        seconds: f64,
    },
    After {
        seconds: f64,
    },
    Watch {
        paths: Vec<ProjectPath>,
    },
    /// With no `seconds`, the command is polled as often as `poll` says.
    When {
        command: String,
        seconds: Option<f64>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ScheduleAction {
    Prompt { text: String },
    Ask { text: String },
    Shell { command: String, repair: bool },
}

/// How each of a schedule's tasks is carried out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScheduleOptions {
    pub preflight: Option<String>,
    pub verify: Option<String>,
    pub postrun: Option<String>,
    pub progress_file: Option<ProjectPath>,
    pub include_files: Vec<ProjectPath>,
    pub safe: bool,
    pub keep_context: bool,
    pub compact_every: Option<ConversationLimit>,
    pub timeout_seconds: Option<f64>,
    pub pause_on_verify_fail: bool,
}

/// How long a kept conversation goes on before a new one starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConversationLimit {
    Runs(u32),
    Seconds(f64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScheduleLimits {
    pub max_runs: Option<u32>,
    /// Measured on the clock, from when the schedule was added.
    pub max_runtime_seconds: Option<f64>,
    /// Failures in a row.
    pub max_failures: Option<u32>,
    pub max_per_hour: Option<u32>,
    /// The most items that one task gets.
    pub batch: Option<u32>,
}

impl ScheduleDefinition {
    /// Those that run in the user's checkout.
    pub fn unconfined_commands(&self) -> impl Iterator<Item = String> {
        let poll = if let Trigger::When { command, .. } = &self.trigger { Some(command) } else { None };
        poll.into_iter().chain(&self.options.postrun).cloned()
    }
}

impl ScheduleAction {
    pub fn may_call_an_agent(&self) -> bool {
        !matches!(self, Self::Shell { repair: false, .. })
    }

    /// The prompt, the question or the command.
    pub fn text(&self) -> &str {
        let (Self::Prompt { text } | Self::Ask { text } | Self::Shell { command: text, .. }) = self;
        text
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Idle => write!(f, "when idle"),
            Self::Every { seconds } => write!(f, "every {}", text::brief_span(*seconds)),
            Self::After { seconds } => write!(f, "once, after {}", text::brief_span(*seconds)),
            Self::Watch { paths } if paths.is_empty() => write!(f, "on a change to any file"),
            Self::Watch { paths } => write!(f, "on a change to {}", text::list(paths)),
            Self::When { command, .. } => write!(f, "for each new item of `{}`", text::headline(command)),
        }
    }
}

impl fmt::Display for ScheduleAction {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Prompt { text } => write!(f, "prompt: {}", text::headline(text)),
            Self::Ask { text } => write!(f, "ask: {}", text::headline(text)),
            Self::Shell { command, repair } => {
                write!(f, "shell{}: {}", if *repair { ", with repair" } else { "" }, text::headline(command))
            }
        }
    }
}
