//! One backlog pursued from one base.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AgentName, Attention, AttentionKind, BlockReason, CheckoutId, CommitId, Delivery, Finding, Health,
    Judgement, Objective, Outage, ProjectPath, Purpose, QueueEntry, Receipt, RunId, Status, Task, TaskId,
    Totals, Withheld, text,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub started: Timestamp,
    pub task_file: ProjectPath,
    /// Where agents and commands start, if the project is not at the top of its repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<ProjectPath>,
    /// Absent if the work goes to the working directory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    /// Absent on a detached `HEAD`.
    pub branch: Option<String>,
    /// The first commit of the run's line.
    pub base: CommitId,
    /// The tip of the run's line.
    pub accepted: CommitId,
    #[serde(default)]
    pub health: Health,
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
    #[serde(default)]
    pub drafting: Option<Drafting>,
    #[serde(default)]
    pub imports: Vec<Import>,
    /// The `source_files` that the planner chose.
    #[serde(default)]
    pub planners_sources: Vec<String>,
    /// Those of them that a consultation found to state no requirement.
    #[serde(default)]
    pub not_requirements: Vec<String>,
    /// The operator's, for the next worker or the final review.
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub reviews: Reviews,
    #[serde(default)]
    pub consultation: Consultation,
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
    /// There have been scheduled jobs since Looper was started, so the run has a purpose without a backlog.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub serves_schedules: bool,
    /// The task file as the user last changed it; absent until there is one. Stored as a file of its own.
    #[serde(skip)]
    pub task_file_text: Option<Arc<str>>,
    /// Stored a file each. Shared between copies of the state, so that a changed task is cheap to find.
    #[serde(skip)]
    pub tasks: BTreeMap<TaskId, Arc<Task>>,
}

/// A file of requirements that the user added to a running backlog.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub name: String,
    /// Of its text.
    pub digest: String,
    pub planned: bool,
    /// Why the planner gave up on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Stored as a file of its own. Absent if the journal has lost that.
    #[serde(skip)]
    pub text: Option<Arc<str>>,
}

impl Import {
    pub fn attention(&self) -> Option<Attention> {
        let typed = text::as_argument(&self.name);
        Some(Attention::new(
            AttentionKind::Import,
            format!("the planner could not make tasks of {}: {}", self.name, self.failure.as_ref()?),
            format!(
                "Import it again, perhaps reworded, with `looper add --plan FILE`, or withdraw it with `looper cancel {typed}`."
            ),
        ))
    }
}

/// What the running planner was asked for, besides scopes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Drafting {
    Backlog,
    Import(String),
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commands {
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub cache: Vec<ProjectPath>,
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
    /// A hash of the criteria for done that are in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criteria: Option<String>,
    /// What the latest review said of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgement: Option<Judgement>,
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

/// When the next review beside the workers is due.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reviews {
    /// Integrations that changed something and that no review has seen.
    pub unseen: u32,
    /// A judge has doubts.
    pub requested: bool,
    /// Reviews in a row that added work, with none of the user's own tasks done in between.
    pub rounds: u32,
    /// How many of the integrations, leads and notes the running review was shown.
    pub shown: (u32, usize, usize),
    /// The commit that it looks at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
}

/// The review agent's advice on Looper's own set-up, asked for before waiting on blocked work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Consultation {
    /// A hash of what it was shown last.
    pub evidence: Option<String>,
    /// Since the user last changed anything.
    pub fixes: u32,
    /// To apply once the work that it affects has drained.
    pub fix: Option<Fix>,
    /// The tasks that the last fix reopened, until one of them is integrated.
    pub reopened: Vec<TaskId>,
    pub awaits_dispatch: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fix {
    pub setup: Option<String>,
    /// The planner's check, and its replacement.
    pub check: Option<(String, String)>,
    pub not_requirements: Vec<String>,
}

/// Counts of failures outside any task. They are stored, so a crash does not renew the allowance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Retries {
    pub plan: Rejections,
    pub review: Rejections,
    #[serde(default)]
    pub outages: BTreeMap<AgentName, Outage>,
    /// How often in a row an operation has lost its node, by its kind and task.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub losses: BTreeMap<String, u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejections {
    pub count: u32,
    /// Why the last answer was refused, for the next prompt.
    pub reason: Option<String>,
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
            folder: None,
            delivery: None,
            objective: None,
            branch,
            accepted: base.clone(),
            base,
            health: Health::default(),
            checkouts: BTreeMap::new(),
            task_files: BTreeMap::new(),
            task_file_at: None,
            statuses_left: BTreeMap::new(),
            purpose: Purpose::default(),
            commands: Commands::default(),
            cache_epoch: 0,
            planning: BTreeSet::new(),
            drafting: None,
            imports: Vec::new(),
            planners_sources: Vec::new(),
            not_requirements: Vec::new(),
            notes: Vec::new(),
            reviews: Reviews::default(),
            consultation: Consultation::default(),
            queue: Vec::new(),
            publication: None,
            finish: Finish::default(),
            retries: Retries::default(),
            withheld: BTreeSet::new(),
            notices: Vec::new(),
            totals: Totals { is_timed_from_start: true, ..Totals::default() },
            task_file_text: None,
            serves_schedules: false,
            tasks: BTreeMap::new(),
        }
    }

    pub fn line(&self) -> super::Line {
        super::Line { base: self.base.clone(), tip: self.accepted.clone() }
    }

    /// Where `refs/looper/accepted` belongs while this is the current run.
    pub fn accepted_ref(&self) -> &CommitId {
        self.delivery.as_ref().and_then(|delivery| delivery.earlier_line.as_ref()).unwrap_or(&self.accepted)
    }

    /// The one task of a `looper do`.
    pub fn objective_task(&self) -> Option<&Task> {
        self.objective.as_ref().and_then(|_| self.tasks().next())
    }

    /// Whether it is a `looper do` that is neither done nor given up.
    pub fn is_pending_objective(&self) -> bool {
        self.objective_task()
            .is_some_and(|task| task.is_unfinished() && task.block_reason() != Some(BlockReason::Cancelled))
    }

    /// From the top of the repository.
    pub fn requirement_files(&self) -> Vec<ProjectPath> {
        self.purpose_in_force()
            .requirement_files()
            .iter()
            .map(|path| path.inside(self.folder.as_ref()))
            .collect()
    }

    pub fn purpose_in_force(&self) -> Purpose {
        let mut purpose = self.purpose.clone();
        purpose.source_files.retain(|source| !self.not_requirements.contains(source));
        purpose
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(Arc::as_ref)
    }

    /// The tasks of the task file, in a checklist's order or else by id.
    pub fn listed_tasks(&self) -> Vec<&Task> {
        let mut tasks: Vec<_> = self.tasks().filter(|task| task.is_listed()).collect();
        let place = |task: &Task| task.spec.position.unwrap_or(u32::MAX);
        tasks.sort_by(|a, b| place(a).cmp(&place(b)).then_with(|| a.spec.id.natural_cmp(&b.spec.id)));
        tasks
    }

    pub fn task_mut(&mut self, id: &TaskId) -> Option<&mut Task> {
        self.tasks.get_mut(id).map(Arc::make_mut)
    }

    pub fn has_unfinished_work(&self) -> bool {
        self.publication.is_some()
            || self.imports.iter().any(|import| !import.planned)
            || self.tasks().any(Task::is_unfinished)
    }

    /// It has no backlog, and none is on its way.
    pub fn is_blank(&self) -> bool {
        self.task_file_text.is_none()
            && self.drafting.is_none()
            && self.imports.is_empty()
            && self.tasks().all(Task::is_scheduled)
    }

    pub fn has_met_criteria_as_it_is(&self) -> bool {
        self.finish.judgement.as_ref().is_some_and(|judgement| {
            judgement.met && (self.is_complete() || judgement.commit == self.accepted)
        })
    }

    pub fn meets_criteria(&self) -> bool {
        self.finish.judgement.as_ref().is_some_and(|judgement| judgement.met)
    }

    pub fn is_complete(&self) -> bool {
        matches!(self.finish.stage, FinishStage::Complete { .. })
    }

    pub fn dependencies_met(&self, task: &Task) -> bool {
        self.waits_for(task).is_empty()
    }

    /// The unfinished tasks that have to come first. Where that is only for a checklist's order, one stands for all.
    pub fn waits_for<'r>(&'r self, task: &Task) -> Vec<&'r TaskId> {
        let is_earlier =
            |other: &Task| other.spec.position.zip(task.spec.position).is_some_and(|(its, own)| its < own);
        let freed = task.freed_from_order();
        let named = freed.unwrap_or(&task.spec.depends_on).iter().filter_map(|id| self.tasks.get(id));
        // The planner's word counts only for earlier tasks, so that moving lines cannot close a cycle.
        let named = named.filter(|other| other.is_unfinished() && (freed.is_none() || is_earlier(other)));
        let mut ids: Vec<_> = named.map(|other| &other.spec.id).collect();
        if ids.is_empty() && freed.is_none() && task.spec.position.is_some() {
            ids.extend(
                self.tasks()
                    .find(|other| other.is_unfinished() && is_earlier(other))
                    .map(|other| &other.spec.id),
            );
        }
        ids
    }
}
