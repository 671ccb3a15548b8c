//! What agents answer. Doc comments on these fields reach the model, as descriptions in its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Contract, DEFERRED_TAG, MIDDLE_PRIORITY, OPERATOR_TAG, Status, TaskId, TaskSpec, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Plan {
    /// The outcome that the requirements ask for, in a sentence or two.
    pub goal: String,
    /// Existing files that state the requirements, as paths from the project's root.
    pub source_files: Vec<String>,
    pub tasks: Vec<PlannedTask>,
    /// Bash that prepares a fresh checkout, or empty.
    pub setup: String,
    /// Bash that checks the whole project and can pass after every single task, or empty.
    pub verify: String,
    /// Bash that runs the project's own formatters and pre-commit hooks on the staged files, or empty.
    pub format: String,
    /// Git-ignored paths worth keeping between builds.
    pub cache: Vec<String>,
    /// Globs of tests, fixtures and check scripts whose names do not give them away. Usually empty.
    pub test_paths: Vec<String>,
    pub scopes: Vec<PlannedScope>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlannedTask {
    pub id: TaskId,
    pub title: String,
    /// 1 runs first, 5 last.
    pub priority: Option<u8>,
    /// What to build and how to tell that it works, complete enough for a worker who sees no other task.
    pub details: String,
    pub steps: Vec<String>,
    /// Files worth reading first.
    pub files: Vec<String>,
    pub depends_on: Vec<TaskId>,
    pub tags: Vec<String>,
}

impl Diagnosis {
    pub fn of(verdict: DiagnosisVerdict) -> Self {
        let (cause, advice, unblock_when, setup, verify, task_id, not_requirements) = Default::default();
        Self { verdict, cause, advice, unblock_when, setup, verify, task_id, not_requirements }
    }
}

impl PlannedTask {
    /// A planner cannot declare work done: its tasks start open, or wait for the operator.
    pub fn to_spec(&self) -> TaskSpec {
        // A deferred task needs an `unblock_when`, which a plan has no place for.
        let tags = self.tags.iter().map(|tag| if tag == DEFERRED_TAG { OPERATOR_TAG } else { tag });
        let tags: Vec<_> = tags.map(str::to_owned).collect();
        let for_operator = tags.iter().any(|tag| tag == OPERATOR_TAG);
        let files = (!self.files.is_empty()).then(|| ("files".to_owned(), self.files.clone().into()));
        TaskSpec {
            id: self.id.clone(),
            contract: Contract {
                title: self.title.clone(),
                details: self.details.clone(),
                steps: self.steps.clone(),
                other: files.into_iter().collect(),
            },
            priority: self.priority.unwrap_or(MIDDLE_PRIORITY),
            status: if for_operator { Status::Blocked } else { Status::Todo },
            depends_on: self.depends_on.clone(),
            tags,
            ..TaskSpec::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PlannedScope {
    pub task_id: TaskId,
    /// Globs of the files that the task will change.
    pub writes: Vec<String>,
    /// Names of things outside the checkout that two tasks cannot use at once.
    pub resources: Vec<String>,
    /// Bash that fails before this task and passes after it, or empty.
    pub verify: String,
    /// For a checklist: all the earlier tasks that this one needs, perhaps none. Null keeps it behind every earlier task.
    pub only_after: Option<Vec<TaskId>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WorkReply {
    pub status: WorkStatus,
    /// What you changed and how you tested it.
    #[serde(default)]
    pub summary: String,
    /// Subject and body for the task's whole change, or empty to keep the earlier one.
    #[serde(default)]
    pub commit_message: String,
    /// Each choice that you made where the task left room, and that its owner may want otherwise.
    #[serde(default)]
    pub decisions: Vec<String>,
    /// Unless done: what stands in the way.
    #[serde(default)]
    pub blockers: Vec<String>,
    /// Unless done: what a person must do or decide.
    #[serde(default)]
    pub unblock_when: String,
    /// Defects that you saw outside this task and left alone.
    #[serde(default)]
    pub follow_ups: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AskReply {
    /// Complete in itself, for someone who reads it later.
    #[serde(alias = "summary")]
    pub answer: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkStatus {
    Done,
    Blocked,
    CannotSatisfy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub verdict: DiagnosisVerdict,
    #[serde(default)]
    pub cause: String,
    /// For retry: what the next worker should do differently.
    #[serde(default)]
    pub advice: String,
    /// For blocked: what a person must do or decide.
    #[serde(default)]
    pub unblock_when: String,
    /// For fix_commands: the corrected setup, or empty to keep it.
    #[serde(default)]
    pub setup: String,
    /// For fix_commands: the corrected check, or empty to keep it.
    #[serde(default)]
    pub verify: String,
    /// For fix_commands on several blocked tasks: the one whose own check `verify` replaces. Otherwise empty.
    #[serde(default)]
    pub task_id: String,
    /// For fix_commands on several blocked tasks: entries of source_files that state no requirement. Otherwise empty.
    #[serde(default)]
    pub not_requirements: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosisVerdict {
    Retry,
    Blocked,
    AlreadyDone,
    Approve,
    FixCommands,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Review {
    /// True only if every requirement is met and there are no findings.
    pub complete: bool,
    /// What you ran and what you saw.
    pub summary: String,
    pub findings: Vec<Finding>,
    /// One for each of the criteria for done, if you were given any.
    pub criteria: Vec<Criterion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Criterion {
    pub criterion: String,
    pub met: bool,
    /// What you ran and what you saw.
    pub evidence: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Finding {
    pub title: String,
    /// What to change, with acceptance criteria.
    pub details: String,
    /// The command or file that shows the defect, and what it showed.
    pub evidence: String,
    pub owner: Owner,
    /// A short stable name for this defect, such as empty-input-crash.
    pub key: String,
    /// A task that already covers this, or empty.
    pub existing_task_id: String,
    pub depends_on: Vec<TaskId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    #[default]
    Agent,
    Operator,
}

impl Finding {
    /// Whether a worker could act on it and tell when it is done.
    pub fn is_actionable(&self) -> bool {
        [&self.title, &self.details, &self.evidence].iter().all(|text| !text.trim().is_empty())
    }
}

impl Criterion {
    pub fn to_finding(&self) -> Finding {
        Finding {
            title: format!("Meet: {}", text::subject(&self.criterion)),
            details: format!("This criterion for done has to hold: {}", self.criterion),
            evidence: format!("A review found it unmet. {}", self.evidence),
            ..Finding::default()
        }
    }
}
