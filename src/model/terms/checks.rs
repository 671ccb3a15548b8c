//! The commands that a run has besides the user's `setup` and `verify`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{CommandSource, ProjectPath};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checks {
    /// The planner's. It counts only where the user gave no `setup`.
    pub planned_setup: Option<String>,
    /// The planner's checks of the whole project. They count only where the user gave no `verify`.
    pub planned: Vec<String>,
    /// The planner's. It counts only where the user gave no `format`.
    pub planned_format: Option<String>,
    pub planned_cache: Vec<ProjectPath>,
    /// Globs from the project's folder.
    pub planned_test_paths: Vec<String>,
    /// The user's checks that pass once an objective is met. With these, no agent chooses any command.
    pub objective: Vec<String>,
    /// A check that ran no tests fails.
    pub must_run_tests: bool,
    /// The names of the checks in the `hidden_checks` folder.
    pub hidden: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commands {
    pub setup: Option<String>,
    /// Several checks stand on separate lines.
    pub verify: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    pub cache: Vec<ProjectPath>,
}

/// The project's commands as an operation gets them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandSet {
    pub commands: Commands,
    pub user_setup: bool,
    pub user_verify: bool,
    #[serde(default)]
    pub user_format: bool,
    /// A workspace drops its caches when this changes.
    pub cache_epoch: u32,
    pub must_run_tests: bool,
    /// They have passed on this machine, so a failure has to be explained before an agent is paid.
    pub proven: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckCommand {
    pub source: CommandSource,
    pub command: String,
}

/// A correction of what the planner chose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fix {
    pub setup: Option<String>,
    /// The planner's check, and its replacement.
    pub check: Option<(String, String)>,
    pub not_requirements: Vec<String>,
}

impl Checks {
    /// What the planner has chosen, whether or not it counts.
    pub fn planners_commands(&self) -> Commands {
        let verify = (!self.planned.is_empty()).then(|| self.planned.join("\n"));
        Commands {
            setup: self.planned_setup.clone(),
            verify,
            format: self.planned_format.clone(),
            cache: self.planned_cache.clone(),
        }
    }
}

/// Bash that runs each of `commands` by itself. Under `errexit`, the first that fails ends it.
pub fn in_sequence(commands: [Option<&String>; 2]) -> Option<String> {
    match commands {
        [Some(first), Some(second)] => Some(format!("(\n{first}\n)\n{second}")),
        [first, second] => first.or(second).cloned(),
    }
}
