//! What an operation is asked to do. A request names commits and no folder of the project, so it can run on any machine
//! that has those commits. Each variant is answered by the variant of [`OperationResult`] with its name.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentChoice, AttemptId, CheckCommand, CleanupRequest, Code, CommandFailure, CommandSet, CommitId,
    Document, EarlierTry, Failure, FindIssuesRequest, Finding, FollowRequest, ForgeLink, KeptContext, Label,
    Line, Location, MoveBranchRequest, Notification, ObserveRequest, Obstacle, OpenRequest, OperationId,
    OperationKind, ProjectPath, PublishRequest, Purpose, ReadRequirementsRequest, RecordedFailure, RunId,
    RunSettings, ScheduledTask, ScriptRequest, TaskChange, TaskId, TaskSpec,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub label: Label,
    /// The terms of its run. An operation never reads those from the process.
    pub terms: Arc<RunSettings>,
    /// The agent that it calls, if any.
    pub agent: Option<AgentChoice>,
    /// The part of `max_cost` that this call may use.
    pub share_usd: Option<f64>,
    /// The run's task file, which no snapshot takes.
    pub task_file: ProjectPath,
    /// Where child processes start, inside their workspace.
    pub folder: Option<ProjectPath>,
    /// For an agent: the requirements that its files may lack, or have an older version of.
    pub uncommitted: Vec<Document>,
    /// Absent for a run that has no task file.
    #[serde(default)]
    pub source_files: Option<SourceFiles>,
    /// Set if a schedule opened its task.
    pub scheduled: Option<Box<(ScheduledTask, KeptContext)>>,
    /// Its run has an issue or a pull request, so no child may get the token for the forge.
    #[serde(default)]
    pub uses_forge: bool,
    /// How long to wait before its runner is tried again.
    pub delay: Duration,
    pub request: OperationRequest,
}

/// The requirements that a task file names, and the commit whose files an agent has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFiles {
    pub names: Vec<String>,
    pub tip: CommitId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationRequest {
    /// Start a line on `HEAD` and the working directory's files.
    Open(OpenRequest),
    /// Start a line on `HEAD` alone, and find a free name for its branch.
    OpenBranch(OpenRequest),
    /// The same on the forge's base branch. Without a link, the forge is found from the remotes.
    OpenPullRequest(OpenRequest, Option<ForgeLink>),
    Observe(ObserveRequest),
    ReadRequirements(ReadRequirementsRequest),
    Publish(PublishRequest),
    MoveBranch(MoveBranchRequest),
    Plan(PlanRequest),
    Work(WorkRequest),
    /// Ask for the reply that a worker failed to give.
    Report(WorkRequest),
    Diagnose(DiagnoseRequest),
    Format(FormatRequest),
    /// Move an attempt onto `onto`, and make the lock files that conflict anew.
    Regenerate(WorkRequest),
    Merge(MergeRequest),
    Prove(ProofRequest),
    TaskReview(Box<TaskReviewRequest>),
    Check(CheckRequest),
    FinalCheck(CheckRequest),
    /// Run the commands without a task's work, to learn whose fault a failure is.
    Probe(CheckRequest),
    Review(ReviewRequest),
    /// A schedule's question.
    Ask(WorkRequest),
    /// A schedule's command.
    Shell(WorkRequest),
    Poll(ScriptRequest),
    Postrun(ScriptRequest),
    Hook(Notification),
    CleanUp(CleanupRequest),
    Follow(Box<FollowRequest>),
    FindIssues(FindIssuesRequest),
}

impl OperationRequest {
    pub fn kind(&self) -> OperationKind {
        match self {
            Self::Open(_)
            | Self::OpenBranch(_)
            | Self::OpenPullRequest(..)
            | Self::Observe(_)
            | Self::ReadRequirements(_) => OperationKind::Observe,
            Self::Publish(_) | Self::MoveBranch(_) => OperationKind::Publish,
            Self::Plan(_) => OperationKind::Plan,
            Self::Work(_) => OperationKind::Work,
            Self::Report(_) => OperationKind::Report,
            Self::Diagnose(DiagnoseRequest::Attempt(_)) => OperationKind::Diagnose,
            Self::Diagnose(DiagnoseRequest::BlockedTasks(_)) => OperationKind::Consult,
            Self::Format(_) | Self::Regenerate(_) => OperationKind::Format,
            Self::Merge(_) => OperationKind::Merge,
            Self::Prove(_) => OperationKind::Prove,
            Self::TaskReview(_) => OperationKind::TaskReview,
            Self::Check(_) | Self::FinalCheck(_) => OperationKind::Check,
            Self::Probe(_) => OperationKind::Probe,
            Self::Review(review) if review.is_interim => OperationKind::InterimReview,
            Self::Review(_) => OperationKind::Review,
            Self::Ask(_) => OperationKind::Ask,
            Self::Shell(_) => OperationKind::Shell,
            Self::Poll(_) => OperationKind::Poll,
            Self::Hook(_) | Self::Postrun(_) => OperationKind::Hook,
            Self::CleanUp(_) => OperationKind::CleanUp,
            Self::Follow(_) | Self::FindIssues(_) => OperationKind::Forge,
        }
    }

    /// Set if it runs checks.
    pub fn checks(&self) -> Option<&CheckRequest> {
        if let Self::Check(check)
        | Self::FinalCheck(check)
        | Self::Probe(check)
        | Self::Prove(ProofRequest { check, .. }) = self
        {
            Some(check)
        } else {
            None
        }
    }

    /// Set if it makes new files for an attempt.
    pub fn changed_work(&self) -> Option<&WorkRequest> {
        if let Self::Work(work) | Self::Regenerate(work) | Self::Format(FormatRequest { work, .. }) = self {
            Some(work)
        } else {
            None
        }
    }

    /// The commits that a node needs for it, with their history. The first is the one that it works on.
    pub fn commits(&self) -> Vec<&CommitId> {
        match self {
            Self::Plan(plan) => vec![&plan.commit],
            Self::TaskReview(review) => vec![&review.commit],
            Self::Review(review) => vec![&review.line.tip],
            Self::Format(format) => format.work.commits(),
            Self::Diagnose(DiagnoseRequest::BlockedTasks(blocked)) => {
                let saved = blocked.cases.iter().filter_map(|case| Some(&case.code.as_ref()?.head));
                [&blocked.commit].into_iter().chain(saved).collect()
            }
            Self::Diagnose(DiagnoseRequest::Attempt(work)) => work.commits(),
            Self::Work(work)
            | Self::Regenerate(work)
            | Self::Report(work)
            | Self::Ask(work)
            | Self::Shell(work) => work.commits(),
            _ => self.checks().map(|check| &check.commit).into_iter().collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DiagnoseRequest {
    /// Why does this attempt not get any further?
    Attempt(Box<WorkRequest>),
    /// Is a choice of the planner's what blocks these tasks?
    BlockedTasks(Box<BlockedTasks>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanRequest {
    pub commit: CommitId,
    /// Absent when the planner is to write the backlog.
    pub backlog: Option<BacklogSummary>,
    /// What the task file says already, for a planner that is to write the backlog.
    pub purpose: Purpose,
    pub to_plan: Vec<TaskId>,
    /// New requirements to make tasks of.
    pub import: Option<Document>,
    pub notes: Vec<String>,
    pub command_set: CommandSet,
    pub rejection: Option<String>,
    /// Set if it is only to correct a command of its own, which fails like this before any work.
    #[serde(default)]
    pub failed_command: Option<CommandFailure>,
}

/// The whole backlog, for agents that judge all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BacklogSummary {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
}

/// One attempt as it stands, for a worker, a report or a diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkRequest {
    /// The accepted tip. Earlier code is merged onto it.
    pub onto: CommitId,
    /// How the project's commands fail on `onto` already.
    pub red_base: Option<RecordedFailure>,
    pub code: Option<Code>,
    /// The work of the tasks whose failing tests this one has to make pass. Its first worker starts from their files.
    pub tests_first: Vec<FinishedWork>,
    /// The checks pass already, so the worker has to bring a test that fails without its change.
    pub needs_a_failing_test: bool,
    pub purpose: Purpose,
    pub task: TaskSpec,
    pub writes: Vec<String>,
    pub command_set: CommandSet,
    pub checks: Vec<CheckCommand>,
    pub last_failure: Option<RecordedFailure>,
    pub summary: String,
    /// What earlier workers have said of the change.
    pub commit_message: String,
    pub rework: Option<Rework>,
    /// Why the task was blocked before the operator reopened it.
    pub earlier_block: Option<Obstacle>,
    pub went_idle: bool,
    pub notes: Vec<String>,
    pub history: Vec<Finding>,
    pub tries: Vec<EarlierTry>,
    pub protect: Vec<String>,
    #[serde(default)]
    pub dependencies: Vec<Dependency>,
}

/// A finished task that another builds on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dependency {
    pub change: TaskChange,
    pub title: String,
    pub summary: String,
}

/// The user has sent the task's finished work back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rework {
    pub feedback: Vec<String>,
    /// The task's commits so far, oldest first.
    pub commits: Vec<CommitId>,
    pub is_landed: bool,
    /// The feedback may be a question, whose answer is posted.
    #[serde(default)]
    pub may_be_answered: bool,
}

/// Run a formatter on an attempt's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormatRequest {
    /// Its `onto` is the commit that the code is built on, so nothing is merged.
    pub work: WorkRequest,
    pub command: String,
}

impl WorkRequest {
    fn commits(&self) -> Vec<&CommitId> {
        let code = self
            .code
            .iter()
            .chain(self.tests_first.iter().map(|work| &work.code))
            .flat_map(|code| [&code.base, &code.head]);
        let logs = self
            .last_failure
            .iter()
            .chain(&self.red_base)
            .filter_map(|failed| Some(&failed.evidence.as_ref()?.commit));
        [&self.onto].into_iter().chain(code).chain(logs).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockedTasks {
    pub commit: CommitId,
    pub purpose: Purpose,
    pub command_set: CommandSet,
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
pub struct MergeRequest {
    pub onto: CommitId,
    pub work: FinishedWork,
    /// The tasks whose failing tests it makes pass. Its code holds theirs, and each gets a commit of its own first.
    pub earlier: Vec<FinishedWork>,
    /// For an undo: the task's older commits, newest first, which it takes back too.
    pub also_reverts: Vec<CommitId>,
    /// Patterns as in `.gitignore`.
    pub protect: Vec<String>,
    /// The schedules' commands that run outside the sandbox. Absent if it may change the scripts of such commands.
    pub unconfined_commands: Option<Vec<String>>,
    /// Another run is making commits, so the `commit-msg` hook is such a command too.
    pub guards_commit_hook: bool,
    /// The user's uncommitted files that it may delete. Absent if it is the user's own change, and may delete any.
    pub may_delete: Option<Vec<String>>,
    /// Setup and the visible checks that it is to pass.
    pub own_commands: Vec<String>,
    /// Files in which another task is resolving a conflict.
    pub reserved: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedWork {
    pub task: TaskId,
    pub attempt: AttemptId,
    pub code: Code,
    pub title: String,
    /// The workers' own. If it is empty, the title takes its place.
    pub commit_message: String,
    pub agent: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProofRequest {
    pub base: CommitId,
    /// The visible checks, on the commit that has the change.
    pub check: CheckRequest,
    /// A commit in between, with failing tests that earlier tasks wrote.
    pub tests_first: Option<CommitId>,
    /// Setup and every check that has to keep passing. The scripts that they call are on the test side.
    pub all_commands: Vec<String>,
    pub test_paths: Vec<String>,
    /// Whether to look for what needs approval.
    pub guards_checks: bool,
    /// Otherwise the change itself is checked only if an answer depends on that, since the merge queue does it anyway.
    pub must_check_result: bool,
    /// Somebody is paid to look at it unless a check fails without it.
    pub may_be_reviewed: bool,
    /// The task's earlier work has made a check flaky.
    pub was_flaky: bool,
    /// The checks may end differently for another task.
    pub depends_on_task: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskReviewRequest {
    pub work: WorkRequest,
    /// The change lies between these two.
    pub base: CommitId,
    pub commit: CommitId,
    /// In words.
    pub proof: String,
    /// What the checks printed.
    pub output: String,
    pub rejection: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckRequest {
    pub commit: CommitId,
    /// The commit without the work that is checked. It is tried to learn whose fault a flaky check is.
    pub base: Option<CommitId>,
    pub command_set: CommandSet,
    pub checks: Vec<CheckCommand>,
    pub cold: bool,
    /// Set if it is for several tasks: the commit on which the first is built. The commands see all of them as one
    /// commit on that, and are told of no task.
    pub batch_base: Option<CommitId>,
    pub assess: Option<AssessRequest>,
}

/// What a judge is shown once the checks have passed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AssessRequest {
    pub task: TaskSpec,
    pub base: CommitId,
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRequest {
    /// It runs beside the workers, and does not decide whether the run is complete.
    pub is_interim: bool,
    pub line: Line,
    pub backlog: BacklogSummary,
    pub command_set: CommandSet,
    pub checks: Vec<CheckCommand>,
    pub leads: Vec<Finding>,
    pub imports: Vec<Document>,
    /// The criteria for done.
    pub criteria: Option<Document>,
    pub notes: Vec<String>,
    pub rejection: Option<String>,
}

impl Operation {
    /// One that calls no agent, and needs nothing of a run but its terms and its place.
    pub fn plain(
        id: OperationId,
        run: RunId,
        terms: Arc<RunSettings>,
        location: Location,
        request: OperationRequest,
    ) -> Self {
        Self {
            label: Label { id, kind: request.kind(), run, task: None, attempt: None, agent: None },
            terms,
            agent: None,
            task_file: location.task_file,
            folder: location.folder,
            uncommitted: Vec::new(),
            source_files: None,
            scheduled: None,
            share_usd: None,
            uses_forge: false,
            delay: Duration::ZERO,
            request,
        }
    }
}
