//! What the user asks of a scheduled job: one trigger, one action, and its terms.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ProjectPath, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Routine {
    pub trigger: Trigger,
    pub action: Deed,
    pub terms: Terms,
    pub limits: Limits,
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
pub enum Deed {
    Prompt { text: String },
    Ask { text: String },
    Shell { command: String, repair: bool },
}

/// How one run is carried out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Terms {
    pub preflight: Option<String>,
    pub verify: Option<String>,
    pub postrun: Option<String>,
    pub progress_file: Option<ProjectPath>,
    pub include_files: Vec<ProjectPath>,
    pub safe: bool,
    pub keep_context: bool,
    pub compact_every: Option<Lifetime>,
    pub timeout_seconds: Option<f64>,
    pub pause_on_verify_fail: bool,
}

/// Of a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    Runs(u32),
    Seconds(f64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    pub max_runs: Option<u32>,
    /// On the clock, from when it was added.
    pub max_runtime_seconds: Option<f64>,
    /// In a row.
    pub max_failures: Option<u32>,
    pub max_per_hour: Option<u32>,
    /// Items for one run.
    pub batch: Option<u32>,
}

impl Deed {
    pub fn may_call_an_agent(&self) -> bool {
        !matches!(self, Self::Shell { repair: false, .. })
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

impl fmt::Display for Deed {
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

/// Bash that runs each of `commands` by itself, until one fails.
pub fn in_sequence(commands: [Option<&String>; 2]) -> Option<String> {
    match commands {
        [Some(first), Some(second)] => Some(format!("(\n{first}\n) || exit\n{second}")),
        [first, second] => first.or(second).cloned(),
    }
}
