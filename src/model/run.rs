//! One backlog pursued from one base.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Attention, CheckoutId, CommitId, Evidence, Failure, Finding, Pass, ProjectPath, Purpose, Receipt, RunId,
    Status, Task, TaskId, TreeId, Usage, Withheld,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub started: Timestamp,
    pub task_file: ProjectPath,
    /// Absent on a detached `HEAD`.
    pub branch: Option<String>,
    /// The first commit of the run's line.
    pub base: CommitId,
    /// The tip of the run's line.
    pub accepted: CommitId,
    pub last_passed: Option<PassedSetup>,
    /// What each working directory held when Looper last looked or published.
    pub checkouts: BTreeMap<CheckoutId, Checkout>,
    /// A hash of each checkout's task file as Looper last saw it.
    pub task_files: BTreeMap<CheckoutId, String>,
    /// The checkout whose task file the tasks were last read from.
    pub task_file_at: Option<CheckoutId>,
    /// For each checkout that the run has left, the statuses other than `done` in its task file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub statuses_left: BTreeMap<CheckoutId, BTreeMap<TaskId, Status>>,
    pub purpose: Purpose,
    /// The planner's. The user's own are settings, and win.
    pub commands: Commands,
    /// Raised to drop every workspace's caches.
    pub cache_epoch: u32,
    /// The tasks that the running planner was shown, less those whose contract has changed since.
    pub planning: BTreeSet<TaskId>,
    pub queue: Vec<QueueEntry>,
    /// Journalled before the first file is written, and cleared after the last.
    pub publication: Option<Publication>,
    pub finish: Finish,
    pub retries: Retries,
    /// Files that the user has already been told about.
    pub withheld: BTreeSet<Withheld>,
    /// Things that needed no answer, but that the user should not miss.
    pub notices: Vec<String>,
    pub totals: Totals,
    /// The task file as the user last changed it; absent until there is one. Stored as a file of its own.
    #[serde(skip)]
    pub task_file_text: Option<Arc<str>>,
    /// Stored a file each. Shared between copies of the state, so that a changed task is cheap to find.
    #[serde(skip)]
    pub tasks: BTreeMap<TaskId, Arc<Task>>,
}

/// The latest commit on which setup and checks passed, with a hash of that setup.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PassedSetup {
    pub commit: CommitId,
    pub setup: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    /// A commit with the files that the working directory held.
    pub published: CommitId,
    pub head: Option<CommitId>,
    /// `published` lies on a diverged line that was not taken, and the user's edits there must not go with it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diverged: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub cache: Vec<ProjectPath>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueEntry {
    pub task: TaskId,
    pub state: QueueState,
    /// How often the user's edits have sent this entry back to its checks.
    pub displaced: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum QueueState {
    Waiting,
    Merging {
        base: CommitId,
    },
    Merged {
        candidate: Candidate,
    },
    /// `commands` is a hash of what runs, so that a pass does not outlive a change of commands.
    Checking {
        candidate: Candidate,
        commands: String,
    },
    Passed {
        candidate: Candidate,
        commands: String,
        pass: Pass,
        evidence: Option<Evidence>,
    },
    /// Counts against the task only once `base` is the accepted tip.
    Failed {
        base: CommitId,
        failure: Failure,
        evidence: Option<Evidence>,
    },
}

impl QueueState {
    /// The commit that this entry was built on.
    pub fn base(&self) -> Option<&CommitId> {
        match self {
            Self::Waiting => None,
            Self::Merging { base } | Self::Failed { base, .. } => Some(base),
            _ => self.candidate().map(|candidate| &candidate.base),
        }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        match self {
            Self::Merged { candidate }
            | Self::Checking { candidate, .. }
            | Self::Passed { candidate, .. } => Some(candidate),
            _ => None,
        }
    }
}

/// An attempt merged onto the queue's tip: the very commit that is checked and then published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub base: CommitId,
    pub commit: CommitId,
    pub tree: TreeId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publication {
    pub checkout: CheckoutId,
    pub from: CommitId,
    pub to: CommitId,
    /// In the line's order. Empty when a checkout is only being brought up to date.
    pub results: Vec<(super::ContractHash, Receipt)>,
}

/// The way to completion. A change to the backlog, the requirements or the accepted work starts it anew.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    /// Set once the final check has run: a hash of the user's own commands at that time.
    pub checked_with: Option<String>,
    pub stage: FinishStage,
    /// Final checks and reviews that added work since the user last changed anything.
    pub rounds: u32,
    /// What workers noticed outside their tasks, for the reviewer to confirm.
    pub leads: Vec<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FinishStage {
    #[default]
    Unreviewed,
    /// Not complete, and more agent calls would not change that.
    Disputed {
        attention: Attention,
    },
    Complete {
        summary: String,
    },
}

/// Counts of failures outside any task. They are stored, so a crash does not renew the allowance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub plan: Rejections,
    pub review: Rejections,
    pub provider_failures: u32,
    pub provider_retry_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejections {
    pub count: u32,
    /// Why the last answer was refused, for the next prompt.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub integrations: u64,
    pub landings: u64,
    pub repairs: u64,
    pub checks: u64,
    pub usage: Usage,
}

impl Run {
    pub fn new(
        id: RunId,
        started: Timestamp,
        task_file: ProjectPath,
        branch: Option<String>,
        base: CommitId,
    ) -> Self {
        Self {
            id,
            started,
            task_file,
            branch,
            accepted: base.clone(),
            base,
            last_passed: None,
            checkouts: BTreeMap::new(),
            task_files: BTreeMap::new(),
            task_file_at: None,
            statuses_left: BTreeMap::new(),
            purpose: Purpose::default(),
            commands: Commands::default(),
            cache_epoch: 0,
            planning: BTreeSet::new(),
            queue: Vec::new(),
            publication: None,
            finish: Finish::default(),
            retries: Retries::default(),
            withheld: BTreeSet::new(),
            notices: Vec::new(),
            totals: Totals::default(),
            task_file_text: None,
            tasks: BTreeMap::new(),
        }
    }

    pub fn line(&self) -> super::Line {
        super::Line { base: self.base.clone(), tip: self.accepted.clone() }
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(Arc::as_ref)
    }

    /// The tasks of the task file, in natural id order.
    pub fn listed_tasks(&self) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.tasks().filter(|task| task.listing != super::Listing::Removed).collect();
        tasks.sort_by(|a, b| a.spec.id.natural_cmp(&b.spec.id));
        tasks
    }

    pub fn task_mut(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.tasks.get_mut(id).map(Arc::make_mut)
    }

    pub fn has_unfinished_work(&self) -> bool {
        self.publication.is_some() || self.tasks().any(Task::is_unfinished)
    }

    pub fn is_complete(&self) -> bool {
        matches!(self.finish.stage, FinishStage::Complete { .. })
    }

    pub fn dependencies_met(&self, task: &Task) -> bool {
        task.spec.depends_on.iter().all(|id| self.tasks.get(id).is_none_or(|other| !other.is_unfinished()))
    }
}
