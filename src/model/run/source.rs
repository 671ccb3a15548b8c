//! Where a run's work comes from. The engine has a module for each kind, and otherwise asks only the questions below.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{
    CheckoutId, CommitId, Contract, ForgeLink, Issue, Offer, ProjectPath, Run, Status, Task, TaskId,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A backlog in a task file. Schedules add their tasks to this run too, since only one run may deliver to a
    /// working directory.
    TaskFile(TaskFileSource),
    /// The one task of a `looper do` or of a labelled issue.
    Objective(ObjectiveSource),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFileSource {
    /// The file as the user last changed it. Absent until there is one.
    pub text: Option<Arc<str>>,
    /// A hash of each checkout's copy, as Looper last saw it.
    pub hashes: BTreeMap<CheckoutId, String>,
    /// The checkout whose copy the tasks were last read from.
    pub read_in: Option<CheckoutId>,
    /// For each checkout that the run has left, the statuses other than `done` in its copy.
    pub statuses_left: BTreeMap<CheckoutId, BTreeMap<TaskId, Status>>,
    /// There have been schedules since Looper was started, so the run has a purpose even with no backlog.
    pub has_schedules: bool,
    /// It runs beside the current run, with a task file and a branch of its own.
    pub is_side_run: bool,
    /// The run was complete when the requirements changed, so a new run is to take its task file over.
    pub is_superseded: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectiveSource {
    pub task: TaskId,
    /// The work needs no test that fails without it, even if the checks pass already.
    pub allow_green: bool,
    /// How often the user has granted the run its budget.
    pub budget_grants: u32,
    /// Set if the task is to resolve one.
    pub issue: Option<Issue>,
}

impl Source {
    /// Set for a run that is one task, and gets others only from its pull request. What would stop any other run, and the
    /// controller with it, only blocks the tasks.
    pub fn single_task(&self) -> Option<&TaskId> {
        self.objective().map(|objective| &objective.task)
    }

    /// Whether the project's checks are meant to fail until the work is done.
    pub fn expects_failing_base(&self) -> bool {
        self.objective().is_some()
    }

    pub fn task_file(&self) -> Option<&TaskFileSource> {
        if let Self::TaskFile(file) = self { Some(file) } else { None }
    }

    pub fn task_file_mut(&mut self) -> Option<&mut TaskFileSource> {
        if let Self::TaskFile(file) = self { Some(file) } else { None }
    }

    pub fn objective(&self) -> Option<&ObjectiveSource> {
        if let Self::Objective(objective) = self { Some(objective) } else { None }
    }

    pub fn objective_mut(&mut self) -> Option<&mut ObjectiveSource> {
        if let Self::Objective(objective) = self { Some(objective) } else { None }
    }

    pub fn issue(&self) -> Option<&Issue> {
        self.objective()?.issue.as_ref()
    }

    pub fn is_labelled_issue(&self) -> bool {
        self.issue().is_some_and(|issue| issue.labelling.is_some())
    }

    pub fn grant_budget_again(&mut self) {
        if let Some(objective) = self.objective_mut() {
            objective.budget_grants = objective.budget_grants.saturating_add(1);
        }
    }
}

/// Asks for a task file to be run beside the current one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SideRunRequest {
    pub task_file: ProjectPath,
    pub folder: Option<ProjectPath>,
    /// These three are for a new run. One that has this task file already goes on, unless `new_run` sets it aside.
    pub base: CommitId,
    pub branch: String,
    pub link: Option<ForgeLink>,
    pub new_run: bool,
    /// Whether the task file exists. If not, its run is set aside and no new one is opened.
    pub has_file: bool,
    pub offer: Offer,
}

/// What `looper do` asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObjectiveRequest {
    pub contract: Contract,
    pub issue: Option<Issue>,
    pub base: CommitId,
    pub branch: String,
    /// Set if the branch is for a pull request.
    pub link: Option<ForgeLink>,
    pub folder: Option<ProjectPath>,
    pub checks: Vec<String>,
    pub must_run_tests: bool,
    pub allow_green: bool,
    pub offer: Offer,
}

impl ObjectiveRequest {
    /// Whether it asks for the same work as `run`, which is still pending, whatever the branch is to be called.
    pub fn is_about(&self, run: &Run) -> bool {
        let is_its_task = |task: &Task| match (&self.issue, run.source.issue()) {
            (Some(wanted), Some(own)) => wanted.is_same_as(own),
            _ => task.spec.contract == self.contract,
        };
        let setup = self.offer.strongest("setup").map(|term| term.value.to_string());
        let has_its_commands = run.terms.checks.objective == self.checks
            && (setup.is_none() || setup == run.terms.settings().setup);
        run.is_pending_beside()
            && run.folder == self.folder
            && run.source.single_task().and_then(|id| run.task(id)).is_some_and(is_its_task)
            && run.destination.pull_request().is_some() == self.link.is_some()
            // An issue must not get two pull requests.
            && (has_its_commands || (self.issue.is_some() && self.link.is_some()))
    }
}
