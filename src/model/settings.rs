//! The settings of one start, after all layers are merged.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::{Price, ProjectPath};

/// Holds the checks, so no agent may change it.
pub const SETTINGS_FILE: &str = "looper.toml";

#[derive(Clone, Debug)]
pub struct Settings {
    pub policy: Policy,
    pub worker: AgentChoice,
    /// Plans, diagnoses and reviews.
    pub reviewer: AgentChoice,
    /// Every built-in agent, as a fallback or `requeue --agent` would run it.
    pub others: Vec<BuiltInAgent>,
    /// By model name. They win over the built-in list.
    pub prices: BTreeMap<String, Price>,
    pub login_shell: bool,
    pub check_timeout: Option<Duration>,
    pub git_timeout: Option<Duration>,
    pub exit_grace: Duration,
    pub checkpoint: Option<Duration>,
    pub poll: Duration,
    pub git_init: bool,
    pub base_dir: PathBuf,
    pub allow_unknown_fields: bool,
    pub yes: bool,
    pub quiet: bool,
    pub verbose: bool,
}

/// The settings that the engine's decisions depend on.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub jobs: usize,
    pub check_jobs: usize,
    pub max_repairs: u32,
    pub max_iterations: Option<u32>,
    pub rate_limit_max: u32,
    pub rate_limit_delay: Duration,
    /// The user's own commands. An empty one means "none", and still wins over the planner's.
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub cache: Option<Vec<ProjectPath>>,
    pub once: bool,
    pub new_run: bool,
    pub no_verify: bool,
    pub take_over: bool,
    /// The controller was started only to answer a request. It calls no agent.
    pub errand: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AgentChoice {
    BuiltIn(BuiltInAgent),
    Command(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct BuiltInAgent {
    pub name: &'static str,
    pub program: PathBuf,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Codex only: run workers in its workspace-write sandbox.
    pub sandboxed: bool,
}

impl AgentChoice {
    /// For receipts. A command's text is left out, since it may hold a key or a path of this machine.
    pub fn name(&self) -> &'static str {
        match self {
            Self::BuiltIn(agent) => agent.name,
            Self::Command(_) => "command",
        }
    }
}

impl fmt::Display for AgentChoice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(command) => write!(f, "`{command}`"),
            Self::BuiltIn(agent) => {
                f.write_str(agent.name)?;
                agent.model.iter().try_for_each(|model| write!(f, ", model {model}"))?;
                agent.effort.iter().try_for_each(|effort| write!(f, ", effort {effort}"))
            }
        }
    }
}
