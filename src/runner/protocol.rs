//! What the two ends say. Both are the same build, so nothing here has to stay as it is, except the greeting.
//!
//! The node greets, again and again until it is answered. The controller sends [`Variables`] and an [`Opening`], and the node says which commits it has. The
//! controller sends what is missing and an [`Assignment`], and the node reports until it has concluded.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentChoice, Build, CheckoutId, Code, CommitId, Conclusion, ControllerSettings, Operation, OperationId,
    Price, ProjectPath, RunSettings, Settings, Surroundings, Usage,
};

pub(super) const GREETING_START: &str = "looper node ";

pub fn greeting() -> String {
    format!("{GREETING_START}{}", Build::current())
}

/// The variables that `forward_env` lists. They come first and by themselves, since the node starts itself
/// again with them.
pub type Variables = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub operation: OperationId,
    /// Each checkout has a cache of its own.
    pub checkout: CheckoutId,
    /// Names the place where a shallow repository's history ends. A cache that ends elsewhere is of no use.
    pub shallow_boundary: Option<String>,
    /// The name of the checkout's folder, which workspaces have too.
    pub project: String,
    pub object_format: String,
    pub directory: Option<PathBuf>,
    pub timeout: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
pub enum ToNode {
    /// With a pack of what the node lacks of them.
    Commits(Vec<CommitId>),
    /// With its content.
    File {
        area: Area,
        path: ProjectPath,
        mode: u32,
    },
    Assign(Box<Assignment>),
    /// For `looper doctor`.
    Examine {
        agents: Vec<AgentChoice>,
        terms: Box<RunSettings>,
        settings: Box<NodeSettings>,
    },
    Cancel,
}

/// Where a file that git does not have belongs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Area {
    Checkout,
    GitDirectory,
    HiddenChecks,
}

#[derive(Serialize, Deserialize)]
pub enum FromNode {
    Ready {
        name: String,
        job: Option<String>,
        has: Vec<CommitId>,
    },
    Activity {
        words: String,
        log: Option<ProjectPath>,
    },
    /// With more of a log.
    Output(ProjectPath),
    /// With a pack.
    Objects,
    Checkpoint(Code),
    Usage(Usage),
    /// With its content. These come just before the conclusion.
    Evidence(ProjectPath),
    /// With its log.
    HiddenCheckFailed(String),
    Concluded(Box<Conclusion>),
    /// With the checkup, as JSON.
    Examined,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub operation: Operation,
    pub settings: NodeSettings,
}

/// All that an operation reads of the controller's settings.
#[derive(Serialize, Deserialize)]
pub struct NodeSettings {
    pub controllers_home: Option<PathBuf>,
    pub controllers_folders: Vec<PathBuf>,
    pub surroundings: Surroundings,
    prices: BTreeMap<String, Price>,
    assess_timeout: Option<Duration>,
    hook_timeout: Option<Duration>,
    git_timeout: Option<Duration>,
    checkpoint: Option<Duration>,
    exit_grace: Duration,
}

impl NodeSettings {
    pub fn new(settings: &Settings, terms: &RunSettings) -> Self {
        let ControllerSettings { assess_timeout, hook_timeout, git_timeout, checkpoint, exit_grace, .. } =
            settings.given;
        Self {
            controllers_home: std::env::home_dir(),
            controllers_folders: [&settings.runtime_parent]
                .into_iter()
                .chain(&terms.hidden_checks)
                .cloned()
                .collect(),
            surroundings: Surroundings::default(),
            prices: settings.prices.clone(),
            assess_timeout,
            hook_timeout,
            git_timeout,
            checkpoint,
            exit_grace,
        }
    }

    pub fn to_settings(&self, runtime_parent: PathBuf) -> Settings {
        let Self { assess_timeout, hook_timeout, git_timeout, checkpoint, exit_grace, .. } = *self;
        let given = ControllerSettings {
            assess_timeout,
            hook_timeout,
            git_timeout,
            checkpoint,
            exit_grace,
            ..ControllerSettings::default()
        };
        Settings { given, workers: 1, runtime_parent, known_agents: Vec::new(), prices: self.prices.clone() }
    }
}

/// Leaves out the commands that a node gets with its operation if it needs them, since they may hold a key.
pub fn terms_for_node(terms: &RunSettings) -> RunSettings {
    RunSettings { agent_cmd: None, review_agent_cmd: None, setup: None, verify: None, ..terms.clone() }
}
