//! The one shape of an error: its cause and the way out. It is plain data, so a failure inside an
//! operation travels through the engine and the journal to the person unchanged.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub cause: String,
    pub remedy: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    /// A failure of the machine or the repository, where no more specific advice is known.
    pub fn of_machine(cause: impl Into<String>) -> Self {
        Self::new(cause, "Fix that and run `looper` again; recorded work is kept.")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

/// Turns a library's error into a [`Problem`] that says what Looper was doing.
pub trait Context<T> {
    fn cannot(self, action: &str) -> Result<T>;
    fn cannot_at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|error| Problem::of_machine(format!("cannot {action}: {error}")))
    }

    fn cannot_at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Problem::of_machine(format!("cannot {action} {}: {error}", path.display())))
    }
}
