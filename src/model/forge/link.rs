//! Which forge a run talks to, and how that can fail. A forge is a server with issues and pull requests.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Problem, RepositoryName};

/// Looper reads it itself, and hands it to no child process.
pub const FORGE_TOKEN: &str = "LOOPER_FORGE_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    /// Forgejo has the same API.
    Gitea,
}

/// Where a run's pull request goes. It holds no credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForgeLink {
    pub kind: ForgeKind,
    /// The server's base URL, with no slash at its end.
    pub url: String,
    /// The user has said what this server is, with `forge` or `forge_url`.
    pub is_named: bool,
    /// The one with the issues and the pull requests.
    pub repository: RepositoryName,
    /// The one that gets the branch. It differs for a fork.
    pub push_repository: RepositoryName,
    /// Git's name for `push_repository`.
    pub remote: String,
    /// The branch that a pull request is to be merged into.
    pub base_branch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeError {
    /// It is likely to pass by itself. `retry_at` is the earliest time that the forge allows.
    Outage { cause: String, retry_at: Option<Timestamp> },
    /// Somebody has to act. `status` is that of an HTTP reply.
    Refused { problem: Problem, status: Option<u16> },
}

impl ForgeLink {
    pub fn is_through_a_fork(&self) -> bool {
        self.repository != self.push_repository
    }
}

impl ForgeError {
    pub fn outage(cause: impl Into<String>) -> Self {
        Self::Outage { cause: cause.into(), retry_at: None }
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { *status } else { None }
    }
}

impl From<Problem> for ForgeError {
    fn from(problem: Problem) -> Self {
        Self::Refused { problem, status: None }
    }
}

impl From<ForgeError> for Problem {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Refused { problem, .. } => problem,
            ForgeError::Outage { cause, .. } => Self::new(
                cause,
                "Make sure that the forge can be reached from here, and run Looper again. Recorded work is kept.",
            ),
        }
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "GitHub",
            Self::Gitea => "Gitea",
        })
    }
}
