//! Runs that leave the working directory alone, and deliver to a branch.

use serde::{Deserialize, Serialize};

use super::{Budget, CommitId, Policy, ProjectPath, Run, Task};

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
    #[serde(default)]
    pub defences: Defences,
    pub budget: Budget,
    /// How often the operator has granted that budget.
    pub allowances: u32,
}

/// Settings that only a controller can apply, and that an objective must not lose by changing hands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Defences {
    pub sandbox: bool,
    pub offline_checks: bool,
    /// A hash of their folder's path.
    pub hidden_checks: Option<String>,
    pub hide_env: Vec<String>,
}

impl Defences {
    /// The first setting of these that `others` lack.
    pub fn missing_from(&self, others: &Self) -> Option<&'static str> {
        let gaps = [
            ("sandbox", self.sandbox && !others.sandbox),
            ("check_network", self.offline_checks && !others.offline_checks),
            ("hidden_checks", self.hidden_checks.is_some() && self.hidden_checks != others.hidden_checks),
            ("hide_env", self.hide_env.iter().any(|name| !others.hide_env.contains(name))),
        ];
        gaps.into_iter().find(|(_, is_missing)| *is_missing).map(|(name, _)| name)
    }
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

impl Commission {
    /// Whether it asks for the same work as a pending objective, wherever that is to go.
    pub fn is_about(&self, run: &Run) -> bool {
        let says_it =
            |task: &Task| [&task.spec.contract.title, &task.spec.contract.details].contains(&&self.text);
        let has_its_commands =
            |own: &Objective| (&own.checks, &own.setup) == (&self.objective.checks, &self.objective.setup);
        run.is_pending_objective()
            && run.folder == self.folder
            && run.objective_task().is_some_and(says_it)
            && run.objective.as_ref().is_some_and(has_its_commands)
    }

    pub fn repeats(&self, run: &Run) -> bool {
        self.is_about(run) && run.delivery.as_ref().is_some_and(|delivery| delivery.branch == self.branch)
    }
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
