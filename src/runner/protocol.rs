//! What the two ends say. Both are the same build, so nothing here has to stay as it is, except the greeting.
//!
//! The node greets, again and again until it is answered. The controller sends [`Variables`] and an [`Opening`], and the node says which commits it has. The
//! controller sends what is missing and an [`Assignment`], and the node reports until it has concluded.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentChoice, Build, CheckoutId, Code, CommitId, Conclusion, Operation, OperationId, Price, ProjectPath,
    Sandbox, Settings,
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
        agents: Vec<NodeAgent>,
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

/// The agent that a node is to call. The node uses its own program and login for it.
#[derive(Serialize, Deserialize)]
pub enum NodeAgent {
    BuiltIn { name: String, model: Option<String>, effort: Option<String>, sandboxed: bool },
    Command(String),
}

/// All that an operation reads of the settings.
#[derive(Serialize, Deserialize)]
pub struct NodeSettings {
    /// Absent if it calls none.
    pub agent: Option<NodeAgent>,
    controllers_home: Option<PathBuf>,
    controllers_folders: Vec<PathBuf>,
    prices: BTreeMap<String, Price>,
    login_shell: bool,
    hide_env: Vec<String>,
    keep_env: Vec<String>,
    sandbox: Option<Sandbox>,
    sandbox_writable: Vec<PathBuf>,
    recheck: bool,
    assess: Option<String>,
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    check_timeout: Option<Duration>,
    assess_timeout: Option<Duration>,
    hook_timeout: Option<Duration>,
    git_timeout: Option<Duration>,
    checkpoint: Option<Duration>,
    exit_grace: Duration,
}

impl From<AgentChoice> for NodeAgent {
    fn from(agent: AgentChoice) -> Self {
        match agent {
            AgentChoice::Command(command) => Self::Command(command),
            AgentChoice::BuiltIn(agent) => Self::BuiltIn {
                name: agent.name.into(),
                model: agent.model,
                effort: agent.effort,
                sandboxed: agent.sandboxed,
            },
        }
    }
}

/// Builds `$to` from the fields that the two kinds of settings have in common, and `$rest`.
macro_rules! with_common_fields {
    ($from:expr => $to:ident { $($rest:tt)* }) => {
        with_common_fields!(@ $from, $to, [
            prices login_shell hide_env keep_env sandbox sandbox_writable recheck assess timeout idle_timeout
            check_timeout assess_timeout hook_timeout git_timeout checkpoint exit_grace
        ], $($rest)*)
    };
    (@ $from:expr, $to:ident, [$($field:ident)*], $($rest:tt)*) => {
        $to { $($field: $from.$field.clone(),)* $($rest)* }
    };
}

impl NodeSettings {
    pub fn new(settings: &Settings, agent: Option<AgentChoice>) -> Self {
        with_common_fields!(settings => Self {
            agent: agent.map(NodeAgent::from),
            controllers_home: std::env::home_dir(),
            controllers_folders: [&settings.base_dir].into_iter().chain(&settings.hidden_checks).cloned().collect(),
        })
    }

    /// With no agent. What was in the controller's home is looked for in this one.
    pub fn to_settings(&self) -> Settings {
        let mut settings = with_common_fields!(self => Settings {
            controllers_folders: self.controllers_folders.clone(),
            ..Settings::default()
        });
        let writable = settings.sandbox.iter_mut().flat_map(|sandbox| &mut sandbox.writable);
        if let Some((theirs, own)) = self.controllers_home.as_ref().zip(std::env::home_dir()) {
            for folder in writable.chain(&mut settings.sandbox_writable) {
                *folder = folder.strip_prefix(theirs).map_or(folder.clone(), |rest| own.join(rest));
            }
        }
        settings
    }
}
