//! The settings of one start, after all layers are merged.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, Defences, Deliver, Price, ProjectPath, RunnerTerms, Runners, text};

/// Holds the checks, so no agent may change it.
pub const SETTINGS_FILE: &str = "looper.toml";
const COMMAND: &str = "command";

#[derive(Clone, Debug, Default)]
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
    /// Holds checks and files that no agent may see.
    pub hidden_checks: Option<PathBuf>,
    pub hide_env: Vec<String>,
    pub keep_env: Vec<String>,
    pub sandbox: Option<Sandbox>,
    pub runner_terms: RunnerTerms,
    /// On a node: where the controller has its workspaces and hidden checks, in case the file system is shared.
    pub controllers_folders: Vec<PathBuf>,
    /// For `--safe`, which adds one.
    pub sandbox_writable: Vec<PathBuf>,
    pub check_timeout: Option<Duration>,
    pub git_timeout: Option<Duration>,
    pub exit_grace: Duration,
    /// Of one worker call.
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub recheck: bool,
    pub assess: Option<String>,
    pub assess_timeout: Option<Duration>,
    pub hook: Option<PathBuf>,
    /// Of the hook, and of a cleanup script.
    pub hook_timeout: Option<Duration>,
    pub heartbeat: Duration,
    pub min_free_space: u64,
    pub checkpoint: Option<Duration>,
    pub poll: Duration,
    pub git_init: bool,
    pub base_dir: PathBuf,
    pub allow_unknown_fields: bool,
    pub completion_doc: Option<PathBuf>,
    pub planning_cmd: Option<String>,
    pub log: Option<PathBuf>,
    pub web_ui: WebUi,
    pub web_port: u16,
    pub yes: bool,
    pub quiet: bool,
    pub verbose: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    pub check_network: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WebUi {
    #[default]
    Off,
    On,
    WithSecret(String),
}

/// The settings that the engine's decisions depend on.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub jobs: usize,
    pub check_jobs: usize,
    pub runners: Runners,
    pub batch: bool,
    /// There is an `assess` command.
    pub has_judge: bool,
    pub cast: Cast,
    pub budget: Budget,
    pub review_every: u32,
    /// What `completion_doc` holds.
    pub criteria: Option<super::Document>,
    /// The user has just agreed that agents run with their permission prompts off.
    pub has_consent: bool,
    pub has_hook: bool,
    pub protect: Vec<String>,
    pub guard_checks: bool,
    /// By name.
    pub hidden_checks: Vec<String>,
    pub defences: Defences,
    pub max_repairs: u32,
    pub max_iterations: Option<u32>,
    pub rate_limit_max: u32,
    pub rate_limit_delay: Duration,
    pub poll: Duration,
    /// The user's own commands. An empty one means "none", and still wins over the planner's.
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub cache: Option<Vec<ProjectPath>>,
    pub once: bool,
    pub new_run: bool,
    pub no_verify: bool,
    pub take_over: bool,
    /// Absent to go on as the current run does.
    pub deliver: Option<Deliver>,
    /// No agent is called: the controller was started only to answer a request.
    pub errand: bool,
    /// It was started for `looper do`, so it treats the backlog as an errand would.
    pub objectives_only: bool,
}

/// The settings that can be changed while a controller runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dials {
    pub jobs: usize,
    pub agent: AgentName,
    /// Empty for the agent's default.
    pub model: String,
    pub budget: Budget,
}

impl Dials {
    /// With the changes that lead from `seen` to `wanted`.
    pub fn changed(self, seen: &Self, wanted: &Self) -> Self {
        fn pick<T: Clone + PartialEq>(own: T, seen: &T, wanted: &T) -> T {
            if seen == wanted { own } else { wanted.clone() }
        }
        Self {
            jobs: pick(self.jobs, &seen.jobs, &wanted.jobs),
            model: if seen.agent == wanted.agent {
                pick(self.model, &seen.model, &wanted.model)
            } else {
                wanted.model.clone()
            },
            agent: pick(self.agent, &seen.agent, &wanted.agent),
            budget: Budget {
                cost_usd: pick(self.budget.cost_usd, &seen.budget.cost_usd, &wanted.budget.cost_usd),
                tokens: pick(self.budget.tokens, &seen.budget.tokens, &wanted.budget.tokens),
                runtime: pick(self.budget.runtime, &seen.budget.runtime, &wanted.budget.runtime),
            },
        }
    }
}

impl Policy {
    pub fn dials(&self) -> Dials {
        Dials {
            jobs: self.jobs,
            agent: self.cast.worker.clone(),
            model: self.cast.model.clone(),
            budget: self.budget.clone(),
        }
    }

    pub fn is_only_an_errand(&self) -> bool {
        self.errand && !self.objectives_only
    }
}

/// Which agent takes which part.
#[derive(Clone, Debug)]
pub struct Cast {
    pub worker: AgentName,
    /// The workers' agent's. Empty for its default.
    pub model: String,
    pub reviewer: AgentName,
    pub fallback: Option<AgentName>,
    /// What `requeue --agent` may name.
    pub installed: Vec<AgentName>,
}

impl Default for Cast {
    fn default() -> Self {
        let command = AgentName::of(COMMAND);
        Self {
            worker: command.clone(),
            model: String::new(),
            reviewer: command,
            fallback: None,
            installed: Vec::new(),
        }
    }
}

impl Cast {
    pub fn of(worker: &AgentChoice, reviewer: &AgentChoice) -> Self {
        let is_another_command = reviewer.name() == COMMAND && reviewer != worker;
        Self {
            worker: AgentName::of(worker.name()),
            model: match worker {
                AgentChoice::BuiltIn(agent) => agent.model.clone().unwrap_or_default(),
                AgentChoice::Command(_) => String::new(),
            },
            reviewer: AgentName::of(if is_another_command { "review-command" } else { reviewer.name() }),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    pub cost_usd: Option<f64>,
    pub tokens: Option<u64>,
    pub runtime: Option<Duration>,
}

impl Settings {
    pub fn agents_in_use(&self) -> Vec<AgentChoice> {
        let fallback = self.policy.cast.fallback.iter().map(|name| self.agent(name));
        let mut agents = Vec::new();
        for agent in [self.worker.clone(), self.reviewer.clone()].into_iter().chain(fallback) {
            if !agents.contains(&agent) {
                agents.push(agent);
            }
        }
        agents
    }

    /// Unless everything that it would hold runs on other machines.
    pub fn local_sandbox(&self) -> Option<&Sandbox> {
        let Runners { agents, checks } = &self.policy.runners;
        self.sandbox.as_ref().filter(|_| agents.is_none() || checks.is_none())
    }

    /// A name from another start that means nothing now gets the workers' agent.
    pub fn agent(&self, name: &AgentName) -> AgentChoice {
        let cast = &self.policy.cast;
        match self.others.iter().find(|agent| agent.name == name.as_ref()) {
            _ if *name == cast.reviewer && *name != cast.worker => self.reviewer.clone(),
            Some(agent) if *name != cast.worker => AgentChoice::BuiltIn(agent.clone()),
            _ => self.worker.clone(),
        }
    }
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

impl Default for AgentChoice {
    fn default() -> Self {
        Self::Command(String::new())
    }
}

impl AgentChoice {
    /// For receipts. A command's text is left out, since it may hold a key or a path of this machine.
    pub fn name(&self) -> &'static str {
        match self {
            Self::BuiltIn(agent) => agent.name,
            Self::Command(_) => COMMAND,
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

impl fmt::Display for Dials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Budget { cost_usd, tokens, runtime } = self.budget;
        let parts = [
            Some(text::count(self.jobs, "worker")),
            Some(format!("{} {}", self.agent, text::one_line(&self.model)).trim_end().to_owned()),
            cost_usd.map(|limit| format!("at most {}", text::dollars(limit))),
            tokens.map(|limit| format!("at most {limit} tokens")),
            runtime.map(|limit| format!("at most {}", text::span(limit.as_secs_f64()))),
        ];
        f.write_str(&text::list(parts.into_iter().flatten()))
    }
}
