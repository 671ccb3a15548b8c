//! What an operation is asked to do. A job names commits and holds no absolute path, so it could run on
//! any machine that has those commits.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Checkout, CleanupJob, Code, CommandSource, Commands, CommitId, Delivery, Failure, Finding, Label, Memory,
    Notification, Obstacle, Occurrence, ProjectPath, Purpose, Resolution, ScriptJob, Setback, TaskId,
    TaskSpec,
};
use crate::model::{Approval, Try};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub label: Label,
    /// Frozen in every snapshot.
    pub task_file: ProjectPath,
    /// Where children start, inside their workspace.
    pub folder: Option<ProjectPath>,
    /// Set for the workers' agent, whose model can change during a run. Empty for that agent's default.
    pub model: Option<String>,
    /// Set if its task is a run of a scheduled job.
    pub occurrence: Option<Box<(Occurrence, Memory)>>,
    /// How long to wait before its runner is tried again.
    pub delay: Duration,
    pub job: Job,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Observe(ObserveJob),
    Plan(PlanJob),
    Work(WorkJob),
    Report(WorkJob),
    Diagnose(WorkJob),
    Merge(MergeJob),
    Check(CheckJob),
    Publish(PublishJob),
    Deliver(DeliverJob),
    Review(ReviewJob),
    InterimReview(ReviewJob),
    Probe(CheckJob),
    Consult(ConsultJob),
    CleanUp(CleanupJob),
    Hook(Notification),
    Ask(WorkJob),
    Shell(WorkJob),
    Poll(ScriptJob),
    Postrun(ScriptJob),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    Observe,
    Plan,
    Work,
    Report,
    Diagnose,
    Merge,
    Check,
    Publish,
    Review,
    InterimReview,
    Probe,
    Consult,
    CleanUp,
    Hook,
    Ask,
    Shell,
    Poll,
}

impl Job {
    /// What a node needs for it, with their history. The first is the one that it works on.
    pub fn commits(&self) -> Vec<&CommitId> {
        match self {
            Self::Plan(job) => vec![&job.commit],
            Self::Check(job) | Self::Probe(job) => vec![&job.commit],
            Self::Review(job) | Self::InterimReview(job) => vec![&job.line.tip],
            Self::Consult(job) => [&job.commit]
                .into_iter()
                .chain(job.cases.iter().filter_map(|case| Some(&case.code.as_ref()?.head)))
                .collect(),
            Self::Work(job) | Self::Report(job) | Self::Diagnose(job) | Self::Ask(job) | Self::Shell(job) => {
                let logs = job
                    .setback
                    .iter()
                    .chain(&job.red_base)
                    .filter_map(|setback| Some(&setback.evidence.as_ref()?.commit));
                [&job.onto]
                    .into_iter()
                    .chain(job.code.iter().flat_map(|code| [&code.base, &code.head]))
                    .chain(logs)
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn kind(&self) -> OperationKind {
        match self {
            Self::Observe(_) => OperationKind::Observe,
            Self::Plan(_) => OperationKind::Plan,
            Self::Work(_) => OperationKind::Work,
            Self::Report(_) => OperationKind::Report,
            Self::Diagnose(_) => OperationKind::Diagnose,
            Self::Merge(_) => OperationKind::Merge,
            Self::Check(_) => OperationKind::Check,
            Self::Publish(_) | Self::Deliver(_) => OperationKind::Publish,
            Self::Review(_) => OperationKind::Review,
            Self::InterimReview(_) => OperationKind::InterimReview,
            Self::Probe(_) => OperationKind::Probe,
            Self::Consult(_) => OperationKind::Consult,
            Self::CleanUp(_) => OperationKind::CleanUp,
            Self::Hook(_) | Self::Postrun(_) => OperationKind::Hook,
            Self::Ask(_) => OperationKind::Ask,
            Self::Shell(_) => OperationKind::Shell,
            Self::Poll(_) => OperationKind::Poll,
        }
    }
}

impl OperationKind {
    /// Whether it takes one of the `jobs` slots.
    pub fn is_worker(self) -> bool {
        matches!(self, Self::Work | Self::Report | Self::Diagnose | Self::Ask | Self::Shell)
    }

    /// Whether it takes one of the `check_jobs` slots.
    pub fn is_check(self) -> bool {
        matches!(self, Self::Check | Self::Probe)
    }

    pub fn is_chore(self) -> bool {
        matches!(self, Self::CleanUp | Self::Hook)
    }

    /// As an agent knows it from `LOOPER_ROLE`.
    pub fn role(self) -> Self {
        match self {
            Self::InterimReview => Self::Review,
            Self::Consult => Self::Diagnose,
            other => other,
        }
    }

    /// Whether it only runs git or looks for news, and so is quick, free, safe to repeat and worth no event.
    pub fn is_bookkeeping(self) -> bool {
        matches!(self, Self::Observe | Self::Merge | Self::Publish | Self::Poll)
    }
}

/// One word, since it is a part of ref names.
impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Observe => "observe",
            Self::Plan => "plan",
            Self::Work => "work",
            Self::Report => "report",
            Self::Diagnose => "diagnose",
            Self::Merge => "merge",
            Self::Check => "check",
            Self::Publish => "publish",
            Self::Review => "review",
            Self::InterimReview => "interim",
            Self::Probe => "probe",
            Self::Consult => "consult",
            Self::CleanUp => "cleanup",
            Self::Hook => "hook",
            Self::Ask => "ask",
            Self::Shell => "shell",
            Self::Poll => "poll",
        })
    }
}

/// Look at the user's working directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ObserveJob {
    /// Start a line on `HEAD`, joined to the previous run's line so that `accepted` only moves forward.
    Open { previous: Option<CommitId> },
    /// Start a line on `HEAD` alone, and find a free name for its branch.
    OpenBranch { previous: Option<CommitId> },
    Follow {
        line: Line,
        branch: Option<String>,
        checkout: Option<Checkout>,
        /// A commit whose publication found a path in its way, to see whether that has cleared.
        obstructed: Option<CommitId>,
        resolution: Option<Resolution>,
    },
}

/// A run's accepted commits, from the first to the latest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub base: CommitId,
    pub tip: CommitId,
}

/// The commands in force, and which of them the user gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    pub commands: Commands,
    pub user_setup: bool,
    pub user_verify: bool,
    pub cache_epoch: u32,
    /// A check that ran no tests fails.
    pub must_run_tests: bool,
    /// They have passed on this machine, so a failure has to be explained before an agent is paid.
    pub proven: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckCommand {
    pub source: CommandSource,
    pub command: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanJob {
    pub commit: CommitId,
    /// Absent when the planner is to write the backlog.
    pub backlog: Option<Brief>,
    pub to_plan: Vec<TaskId>,
    /// New requirements to make tasks of.
    pub import: Option<Document>,
    pub notes: Vec<String>,
    pub toolchain: Toolchain,
    pub rejection: Option<String>,
}

/// The whole backlog, for agents that judge all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
}

/// One attempt as it stands, for a worker, a report or a diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkJob {
    /// The accepted tip. Earlier code is merged onto it.
    pub onto: CommitId,
    /// How the project's commands fail on `onto` already.
    pub red_base: Option<Setback>,
    pub code: Option<Code>,
    pub purpose: Purpose,
    pub task: TaskSpec,
    pub writes: Vec<String>,
    pub toolchain: Toolchain,
    pub checks: Vec<CheckCommand>,
    pub setback: Option<Setback>,
    pub summary: String,
    /// Why the task was blocked before the operator reopened it.
    pub earlier_block: Option<Obstacle>,
    pub went_idle: bool,
    pub notes: Vec<String>,
    pub history: Vec<Finding>,
    pub tries: Vec<Try>,
    pub protect: Vec<String>,
}

/// Requirements that came by `looper add --plan` or `completion_doc`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConsultJob {
    pub commit: CommitId,
    pub purpose: Purpose,
    pub toolchain: Toolchain,
    pub cases: Vec<BlockedCase>,
    /// The source files that the planner chose, and that may therefore be wrong.
    pub planners_sources: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockedCase {
    pub task: TaskSpec,
    pub own_check: Option<String>,
    pub failure: Option<Failure>,
    /// The commits between which its saved work lies.
    pub code: Option<Code>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MergeJob {
    pub onto: CommitId,
    pub code: Code,
    pub title: String,
    pub summary: String,
    /// Patterns as in `.gitignore`.
    pub protect: Vec<String>,
    /// Absent if no change needs approval.
    pub guard: Option<Guard>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    /// Setup and every check that has to keep passing.
    pub commands: Vec<String>,
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckJob {
    pub commit: CommitId,
    pub toolchain: Toolchain,
    pub checks: Vec<CheckCommand>,
    pub cold: bool,
    /// It is for several tasks, so its commands are told of none.
    pub is_batch: bool,
    pub assess: Option<AssessJob>,
}

/// What a judge is shown once the checks have passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssessJob {
    pub task: TaskSpec,
    pub base: CommitId,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliverJob {
    pub delivery: Delivery,
    pub to: CommitId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishJob {
    /// Ends in what the working directory last held.
    pub from: Line,
    pub to: CommitId,
    pub branch: Option<String>,
    pub mode: PublishMode,
    /// Files that were different at every look, such as a log. Waiting for them to hold still would send
    /// each candidate back to its checks for ever.
    pub restless: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PublishMode {
    /// Write nothing if the user has edited any file but a restless one.
    Exact,
    /// Write around edits to other files.
    Around,
    /// Finish what a crash cut short. If no file was written yet, write none.
    Resume,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewJob {
    pub line: Line,
    pub backlog: Brief,
    pub toolchain: Toolchain,
    pub checks: Vec<CheckCommand>,
    pub leads: Vec<Finding>,
    pub imports: Vec<Document>,
    /// For done.
    pub criteria: Option<Document>,
    pub notes: Vec<String>,
    pub rejection: Option<String>,
}
