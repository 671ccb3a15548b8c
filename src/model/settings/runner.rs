//! Running operations on other machines. A runner is a command that starts a program on one of them, a node.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{OperationKind, Result, text};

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
#[derive(Clone, Copy, Debug)]
pub struct Runners<'a> {
    pub agents: Option<&'a Runner>,
    pub checks: Option<&'a Runner>,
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

impl Runner {
    /// `local` gives `None`. The error says what was expected.
    pub fn parse(text: &str) -> Result<Option<Self>, &'static str> {
        let words = shell_words::split(text).map_err(|_| "a command with its quotes closed")?;
        let (kind, words) = match words.split_first().map(|(first, rest)| (first.as_str(), rest)) {
            None | Some(("local", [])) => return Ok(None),
            Some(("local", _)) => return Err("`local` with no options"),
            Some(("ssh", [])) => return Err("the host too, as in `ssh build-box`"),
            Some(("ssh", rest)) => (RunnerKind::Ssh, rest.to_vec()),
            Some(("slurm", rest)) => (RunnerKind::Slurm, rest.to_vec()),
            Some(_) => (RunnerKind::Command, words),
        };
        Ok(Some(Self { kind, words }))
    }
}

impl<'a> Runners<'a> {
    pub fn is_any(&self) -> bool {
        self.agents.is_some() || self.checks.is_some()
    }

    /// Whatever touches the user's checkout, refs or hook stays with the controller.
    pub fn of(&self, kind: OperationKind) -> Option<&'a Runner> {
        use OperationKind::*;
        match kind {
            Check | Probe | Prove | Format => self.checks,
            Plan | Work | Report | Diagnose | Review | InterimReview | TaskReview | Consult | Ask | Shell => {
                self.agents
            }
            Observe | Merge | Publish | CleanUp | Hook | Poll | Forge => None,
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
