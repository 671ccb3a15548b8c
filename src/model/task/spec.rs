//! What a task source says, whatever its file format.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::secrets::Masker;
use crate::model::{Problem, ProjectPath, TaskId, text};

pub const OPERATOR_TAG: &str = "looper:operator";
pub const DEFERRED_TAG: &str = "looper:deferred";
pub const FINDING_TAG_PREFIX: &str = "looper:finding:";
/// Starts the tag that names the headings above a checklist's task.
pub const SECTION_TAG_PREFIX: &str = "section: ";
pub const PROJECT_DONE_TAG: &str = "project-done";

/// The fields of a task that Looper knows and never interprets. Any others that it does not know are the user's own.
pub const TASK_NOTES: [&str; 3] = ["files", "description", "reference"];

/// In characters, for a task that is added by a request.
pub const LONGEST_TITLE: usize = 200;
pub const PRIORITIES: std::ops::RangeInclusive<u8> = 1..=5;
pub const MIDDLE_PRIORITY: u8 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Backlog {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
    /// The file as it was read.
    pub text: Arc<str>,
}

impl Backlog {
    /// It names its requirements, and leaves the goal and the tasks to the planner.
    pub fn has_only_requirements(&self) -> bool {
        self.tasks.is_empty() && self.purpose.goal.is_empty() && !self.purpose.source_files.is_empty()
    }
}

/// What a backlog says about all of its tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purpose {
    pub goal: String,
    pub source_files: Vec<String>,
    /// All of a checklist that is not a task.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub document: String,
    /// The part of that which names validation commands.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub validation: String,
    /// The other tool's backlog that the task file follows, from the top of the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported_from: Option<ProjectPath>,
    /// `project`, `description`, `reference` and the user's own keys: shown to agents, never interpreted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other: BTreeMap<String, Value>,
}

impl Purpose {
    /// Whether the two ask for different things, and do not only describe them differently.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.source_files != other.source_files
            || !text::has_same_words(&self.goal, &other.goal)
            || !text::has_same_words(&self.document, &other.document)
    }

    /// A backlog that names no source file is judged by `PROJECT.md`.
    pub fn requirement_files(&self) -> Vec<ProjectPath> {
        let default = self.source_files.is_empty().then_some("PROJECT.md");
        self.source_files.iter().map(String::as_str).chain(default).filter_map(ProjectPath::parse).collect()
    }
}

/// One task as its source lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    pub id: TaskId,
    pub contract: Contract,
    pub priority: u8,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<TaskId>,
    /// Its place in a checklist, where order implies dependency. Tasks that may run side by side share one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Obstacle::is_empty")]
    pub obstacle: Obstacle,
}

impl TaskSpec {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}

/// What the work must achieve. Priority, dependencies and tags only say when it runs, so they are left
/// out: reordering a backlog must not buy finished work again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Contract {
    pub title: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub details: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// `files`, `description`, `reference` and the user's own keys: shown to agents, never interpreted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContractHash(String);

impl Contract {
    pub fn hash(&self) -> ContractHash {
        let mut canonical = serde_json::json!([self.title, self.details, self.steps, self.other]);
        canonical.sort_all_objects();
        ContractHash(text::digest(canonical.to_string().as_bytes()))
    }

    /// Whether the two differ in nothing but keys of the user's own, such as an estimate.
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        (&self.title, &self.details, &self.steps) == (&other.title, &other.details, &other.steps)
            && TASK_NOTES.iter().all(|name| self.other.get(*name) == other.other.get(*name))
    }

    pub fn masked(mut self, masker: &Masker) -> Self {
        (self.title, self.details) = (masker.text(&self.title), masker.text(&self.details));
        self.other.values_mut().for_each(|value| masker.json(value));
        self
    }

    /// A title that is past the limit goes to the details, and its start stays as the title.
    pub fn with_short_title(self) -> Self {
        if self.title.chars().count() <= LONGEST_TITLE {
            return self;
        }
        let details = format!("{}\n\n{}", self.title, self.details).trim_end().to_owned();
        Self { title: text::subject(&self.title), details, ..self }
    }

    /// The text's first line is the title. A longer text is also the details.
    pub fn of_text(text: &str) -> Self {
        let title = text::subject(text);
        Self {
            details: if title == text { String::new() } else { text.to_owned() },
            title,
            ..Self::default()
        }
    }
}

/// Why a task cannot go on, and what would change that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Obstacle {
    pub blockers: Vec<String>,
    pub unblock_when: String,
}

impl Obstacle {
    pub fn is_empty(&self) -> bool {
        self.blockers.is_empty() && self.unblock_when.is_empty()
    }

    pub fn because(blocker: impl Into<String>) -> Self {
        Self { blockers: vec![blocker.into()], unblock_when: String::new() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Todo,
    Doing,
    Blocked,
    Done,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Todo, Self::Doing, Self::Blocked, Self::Done];

    pub fn name(self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::Doing => "doing",
            Self::Blocked => "blocked",
            Self::Done => "done",
        }
    }

    /// A box is ticked or not, and one that is marked as manual needs no note that it waits.
    pub fn in_a_checklist(self, is_manual: bool) -> Self {
        if self == Self::Doing || (self == Self::Blocked && is_manual) { Self::Todo } else { self }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What the controller finds where the task file should be.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskFileState {
    Missing,
    Invalid(Problem),
    /// `git stash` has taken the run's version away, and `git stash pop` needs the file left as it is.
    Stashed,
    Valid(Backlog),
}

/// What Looper wants to change in the task file.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskFileEdit {
    Create {
        purpose: Purpose,
        tasks: Vec<TaskSpec>,
    },
    /// Replaces the file with `text`, updated as for `Update`.
    Restore {
        text: Arc<str>,
        changed: Vec<TaskSpec>,
        added: Vec<TaskSpec>,
    },
    Update {
        /// Its goal and source files are written.
        purpose: Option<Purpose>,
        changed: Vec<TaskSpec>,
        added: Vec<TaskSpec>,
    },
    /// Takes out what the file still has of a complete run. A checklist stays as it is.
    Clear(FinishedBacklog),
}

/// The goal of a complete run, and its done and cancelled tasks.
#[derive(Clone, Debug, PartialEq)]
pub struct FinishedBacklog {
    pub goal: String,
    pub tasks: BTreeMap<TaskId, ContractHash>,
}

impl FinishedBacklog {
    pub fn has_goal(&self, purpose: &Purpose) -> bool {
        !self.goal.is_empty() && self.goal == purpose.goal
    }

    /// Whether `spec` is one of the tasks, and the user has neither rewritten nor reopened it.
    pub fn has_task(&self, spec: &TaskSpec) -> bool {
        matches!(spec.status, Status::Done | Status::Blocked)
            && self.tasks.get(&spec.id) == Some(&spec.contract.hash())
    }
}
