//! Runs that leave the working directory alone, and deliver to a branch.

use serde::{Deserialize, Serialize};

use super::{Budget, CommitId, Policy, ProjectPath};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub branch: String,
    /// Where Looper last put it. Absent until there is something to deliver.
    pub at: Option<CommitId>,
    /// An earlier run's line. `accepted` stays there, since joining it would bring that work onto the branch.
    pub earlier_line: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Deliver {
    Worktree,
    Branch,
}

/// The terms of a `looper do`: a run of one task, beside the backlog's. They are stored, since another
/// controller may finish it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub setup: Option<String>,
    pub checks: Vec<String>,
    pub cache: Vec<ProjectPath>,
    pub must_run_tests: bool,
    pub allow_green: bool,
    pub max_repairs: u32,
    pub protect: Vec<String>,
    pub guard_checks: bool,
    pub budget: Budget,
    /// How often the operator has granted that budget.
    pub allowances: u32,
}

/// What `looper do` asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commission {
    pub text: String,
    pub base: CommitId,
    pub branch: String,
    pub folder: Option<ProjectPath>,
    pub objective: Objective,
}

impl Delivery {
    pub fn to(branch: String) -> Self {
        Self { branch, at: None, earlier_line: None }
    }
}

impl Objective {
    /// Agents and slots are the controller's.
    pub fn policy(&self, controllers: &Policy) -> Policy {
        let Budget { cost_usd, tokens, runtime } = self.budget;
        Policy {
            setup: Some(self.setup.clone().unwrap_or_default()),
            verify: Some(String::new()),
            cache: Some(self.cache.clone()),
            max_repairs: self.max_repairs,
            protect: [self.protect.clone(), controllers.protect.clone()].concat(),
            guard_checks: self.guard_checks,
            budget: Budget {
                cost_usd: cost_usd.map(|limit| limit * f64::from(self.allowances)),
                tokens: tokens.map(|limit| limit.saturating_mul(self.allowances.into())),
                runtime: runtime.map(|limit| limit.saturating_mul(self.allowances)),
            },
            max_iterations: None,
            no_verify: false,
            errand: controllers.is_only_an_errand(),
            ..controllers.clone()
        }
    }
}
