//! The two lines of JSON between a controller and a guardian. The launch travels by pipe, so a command
//! that is too large fails in the guardian, which can say so.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::sandbox::{Access, Policy};
use crate::model::Ending;

/// Makes this program a guardian.
pub const GUARDIAN_ARGUMENT: &str = "--internal-guardian";

/// Makes this program the client of an agent that speaks the Agent Client Protocol.
pub const ACP_ARGUMENT: &str = "--internal-acp";

/// Paths are `OsString`s, which serialise whatever their encoding.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub directory: OsString,
    pub stdin: Option<OsString>,
    pub stdout: OsString,
    /// Absent to share the file of `stdout`.
    pub stderr: Option<OsString>,
    /// Absent to run it outside the sandbox.
    pub policy: Option<Policy>,
}

/// Sent once the child and all its descendants are gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Report {
    Ended { ending: Ending, peak_memory_bytes: Option<u64> },
    NotLaunched(LaunchFailure),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LaunchFailure {
    MissingProgram,
    TooLarge,
    Other(String),
}

impl Launch {
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.retain(|(own, _)| own != name);
        self.environment.push((name.into(), value.into()));
    }

    /// In the sandbox, lets the child write to a file or folder that exists.
    pub fn allow(&mut self, path: impl AsRef<Path>) {
        if let Some(policy) = &mut self.policy {
            policy.set(path, Access::Write);
        }
    }

    /// Replaces each entry of a variable such as `PATH` with those that `edit` returns.
    pub fn edit_path_list(&mut self, name: &str, edit: impl FnMut(PathBuf) -> Vec<PathBuf>) {
        let edited =
            self.variable(name).map(|list| std::env::join_paths(std::env::split_paths(list).flat_map(edit)));
        edited.into_iter().flatten().for_each(|list| self.set(name, list));
    }

    pub fn prepend_to_path_list(&mut self, name: &str, entries: impl IntoIterator<Item = PathBuf>) {
        let old =
            self.variable(name).filter(|list| !list.is_empty()).into_iter().flat_map(std::env::split_paths);
        let joined = std::env::join_paths(entries.into_iter().chain(old));
        joined.into_iter().filter(|list| !list.is_empty()).for_each(|list| self.set(name, list));
    }

    pub fn argument_bytes(&self) -> usize {
        self.arguments.iter().map(|argument| argument.len() + 1).sum()
    }

    pub fn environment_bytes(&self) -> usize {
        self.environment.iter().map(|(name, value)| name.len() + value.len() + 2).sum()
    }

    pub fn variable(&self, name: &str) -> Option<&OsString> {
        self.environment.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }
}
