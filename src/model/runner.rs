//! Running operations on other machines. A runner is a command that starts a program on one of them, a node.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OperationKind, text};

#[derive(Clone, Debug, PartialEq)]
pub struct Runner {
    pub kind: RunnerKind,
    /// A preset's options, or the whole command.
    pub words: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunnerKind {
    Slurm,
    Ssh,
    Command,
}

/// Each is absent for the controller's own machine.
#[derive(Clone, Debug, Default)]
pub struct Runners {
    pub agents: Option<Runner>,
    pub checks: Option<Runner>,
}

/// How any runner is used.
#[derive(Clone, Debug, Default)]
pub struct RunnerTerms {
    /// Looper on the node.
    pub program: Option<String>,
    pub directory: Option<PathBuf>,
    pub forward_env: Vec<String>,
    /// After this much silence, each end gives the other up.
    pub timeout: Option<Duration>,
}

/// Where an operation ran. A runner's text is left out, since it may hold a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub runner: RunnerKind,
    /// As the node gives it.
    pub name: String,
    /// Slurm's id.
    pub job: Option<String>,
}

impl Runners {
    pub fn is_any(&self) -> bool {
        self.agents.is_some() || self.checks.is_some()
    }

    /// Whatever touches the user's checkout, refs or hook stays with the controller.
    pub fn of(&self, kind: OperationKind) -> Option<&Runner> {
        use OperationKind::*;
        match kind {
            Check | Probe => self.checks.as_ref(),
            Plan | Work | Report | Diagnose | Review | InterimReview | Consult | Ask | Shell => {
                self.agents.as_ref()
            }
            Observe | Merge | Publish | CleanUp | Hook | Poll => None,
        }
    }
}

impl fmt::Display for Runner {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            RunnerKind::Slurm => f.write_str("slurm"),
            RunnerKind::Ssh => f.write_str("ssh"),
            RunnerKind::Command => {
                write!(f, "`{}`", text::one_line(self.words.first().map_or("", String::as_str)))
            }
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::one_line(&self.name))?;
        self.job.iter().try_for_each(|job| write!(f, " (job {})", text::one_line(job)))
    }
}
