//! What kinds of event there are, and the data of each.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    AgentName, Approval, Assessment, AttemptId, Attention, BlockReason, Build, Cache, CommandFailure,
    Commands, CommitId, CriteriaVerdict, DelayReason, DiagnosisVerdict, ExitReason, Failure, Finding, Fix,
    IssueNumber, Node, OperationId, Problem, Proof, PullEnd, RequestId, ResourcePrefix, RunId,
    ScheduleOutcome, SessionId, Status, TaskId, TermChange, Trace, Withheld, WorkStatus,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "kebab-case")]
pub enum Detail {
    Session {
        session: SessionId,
        build: Build,
    },
    /// The session before this one ended with this event.
    Resume {
        previous_session: SessionId,
        reason: ExitReason,
        shutdown_event_id: u64,
    },
    /// The session before this one left no word of why it ended.
    Recovery {
        previous_session: SessionId,
        last_event_id: u64,
    },
    /// The journal was rewritten from an earlier storage format.
    Migrated {
        from: u32,
        to: u32,
    },
    Joined {
        kept: String,
    },
    Answered {
        request: RequestId,
        ok: bool,
        #[serde(default)]
        refusal: Option<Problem>,
    },
    Shutdown {
        session: SessionId,
        reason: ExitReason,
        exit_code: u8,
        error: Option<String>,
        last_event_id: u64,
    },
    RunStarted {
        run: RunId,
        base: CommitId,
    },
    /// The run's task file is no longer its own, as when the requirements change after it is complete.
    Superseded {},
    /// The run has taken over the task file of this complete one.
    Follows {
        run: RunId,
    },
    /// A run on a branch has read these from the working directory.
    RequirementsRead {
        files: Vec<String>,
    },
    /// The user has given new values, or a fetched run has met this machine's isolation.
    TermsChanged {
        changes: Vec<TermChange>,
    },
    OutsideEdits {
        commit: CommitId,
    },
    Withheld {
        files: Vec<Withheld>,
    },
    Backlog {
        added: Vec<TaskId>,
        changed: Vec<TaskId>,
        removed: Vec<TaskId>,
    },
    TaskStatus {
        status: Status,
    },
    PlanStarted {
        operation: OperationId,
        tasks: Vec<TaskId>,
    },
    Planned {
        tasks: Vec<TaskId>,
        commands: Commands,
        trace: Trace,
    },
    WorkStarted {
        operation: OperationId,
        attempt: AttemptId,
        repairs: u32,
    },
    Checkpoint {
        commit: CommitId,
    },
    WorkFinished {
        status: WorkStatus,
        summary: String,
        trace: Trace,
    },
    ReportStarted {
        operation: OperationId,
    },
    FormatStarted {
        operation: OperationId,
    },
    RegenerationStarted {
        operation: OperationId,
    },
    /// `failure` is absent if the formatter passed.
    Formatted {
        failure: Option<CommandFailure>,
        trace: Trace,
    },
    Candidate {
        base: CommitId,
        commit: CommitId,
        /// Files in which it and newer work add lines at one place. The commit has both.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        joined: Vec<String>,
    },
    ProofStarted {
        operation: OperationId,
        commit: CommitId,
    },
    /// The proof is as it stands before any review.
    Proved {
        proof: Proof,
        trace: Trace,
    },
    TaskReviewStarted {
        operation: OperationId,
        commit: CommitId,
    },
    TaskReviewed {
        complete: bool,
        summary: String,
        findings: Vec<Finding>,
        trace: Trace,
    },
    /// The task's tests fail until that task makes them pass.
    TestsHandedOn {
        to: TaskId,
    },
    CheckStarted {
        operation: OperationId,
        commit: CommitId,
        /// The other tasks of its batch.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        with: Vec<TaskId>,
    },
    CheckPassed {
        cache: Cache,
        #[serde(default)]
        flaky: bool,
        /// The other tasks of its batch.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        with: Vec<TaskId>,
        trace: Trace,
    },
    CheckFailed {
        failure: Failure,
        trace: Trace,
    },
    /// Which of the tasks is at fault is not known yet.
    BatchFailed {
        with: Vec<TaskId>,
        failure: Failure,
        trace: Trace,
    },
    /// The commands have passed on this commit's tree already, and do not run again.
    CheckReused {
        commit: CommitId,
    },
    /// The result could not become a candidate.
    Conflict {
        failure: Failure,
    },
    /// Its work waits until these tasks are delivered, since they are ahead of it with a change to the same files.
    AwaitsTurn {
        after: Vec<TaskId>,
    },
    /// It goes back to its worker because of newer work, which uses up no repair.
    Resolving {
        failure: Failure,
    },
    /// Lock files that conflicted were made anew, unless there is an `error`.
    Regenerated {
        error: Option<String>,
        trace: Trace,
    },
    /// An agent's answer could not be used.
    Rejected {
        failure: Failure,
        trace: Trace,
    },
    Repair {
        attempt: AttemptId,
        repair: u32,
        failure: Failure,
    },
    /// The attempt goes to this entry of `escalate`.
    Escalated {
        to: String,
    },
    Stalled {
        failure: Failure,
    },
    DiagnoseStarted {
        operation: OperationId,
    },
    Diagnosed {
        verdict: DiagnosisVerdict,
        cause: String,
        trace: Trace,
    },
    CommandsFixed {
        setup: Option<String>,
        verify: Option<String>,
    },
    Blocked {
        reason: BlockReason,
        blockers: Vec<String>,
        unblock_when: String,
    },
    Publishing {
        commit: CommitId,
        tasks: Vec<TaskId>,
    },
    PublicationDeferred {
        commit: CommitId,
    },
    Integrated {
        attempt: AttemptId,
        commit: CommitId,
    },
    CheckoutUpdated {
        commit: CommitId,
    },
    ReviewStarted {
        operation: OperationId,
        #[serde(default)]
        interim: bool,
        commit: CommitId,
    },
    Reviewed {
        complete: bool,
        summary: String,
        findings: Vec<Finding>,
        trace: Trace,
    },
    TaskAdded {
        title: String,
    },
    Complete {
        commit: CommitId,
    },
    /// A runner has found a node for the operation.
    Placed {
        operation: OperationId,
        node: Node,
    },
    /// Its node, or the pipe to it, went away. The operation is started again.
    NodeLost {
        node: Option<Node>,
        error: String,
        trace: Trace,
    },
    /// An operation ended without a result, through no fault of its task.
    Interrupted {
        trace: Trace,
    },
    Backoff {
        #[serde(default)]
        reason: DelayReason,
        #[schemars(with = "String")]
        retry_at: Timestamp,
        trace: Trace,
    },
    Fault {
        error: String,
        trace: Trace,
    },
    Waiting {
        attention: Vec<Attention>,
    },
    Continuing {},
    Paused {
        attention: Attention,
        trace: Trace,
    },
    Fallback {
        from: AgentName,
        to: AgentName,
    },
    /// Only under `max_runtime`, while nothing else happens.
    Runtime {
        seconds: f64,
    },
    BudgetReached {
        error: String,
    },
    ProbeStarted {
        operation: OperationId,
        commit: CommitId,
    },
    /// `failure` is absent if it passed.
    Probed {
        commit: CommitId,
        failure: Option<CommandFailure>,
        trace: Trace,
    },
    RedBase {
        failure: CommandFailure,
    },
    SetupFailed {
        failure: CommandFailure,
        trace: Trace,
    },
    Assessed {
        assessment: Assessment,
    },
    /// A finding was added to the history of a task that already covers it.
    FindingNoted {
        finding: Finding,
    },
    ConsultationStarted {
        operation: OperationId,
        tasks: Vec<TaskId>,
    },
    Consulted {
        cause: String,
        fix: Option<Fix>,
        trace: Trace,
    },
    ConsultationApplied {
        fix: Fix,
        reopened: Vec<TaskId>,
    },
    ConsultationIntegrated {},
    ConsultationDispatched {},
    ResourcesCleaned {
        prefix: ResourcePrefix,
    },
    ResourceCleanupError {
        prefix: ResourcePrefix,
        error: String,
        evidence: Option<String>,
    },
    HookFailed {
        error: String,
        trace: Trace,
    },
    Approved {
        approval: Approval,
    },
    /// Its trigger has found something.
    ScheduleDue {
        schedule: String,
        items: usize,
    },
    /// The event's task is the one that the schedule has opened.
    ScheduleStarted {
        schedule: String,
    },
    /// A schedule's question has been answered, or its command has passed.
    Replied {
        text: String,
        trace: Trace,
    },
    ScheduleRan {
        schedule: String,
        ran: ScheduleOutcome,
    },
    SchedulePaused {
        schedule: String,
        reason: String,
    },
    ScheduleEnded {
        schedule: String,
        reason: String,
    },
    /// Its command has begun to fail, or with no `error` works again.
    SchedulePolled {
        schedule: String,
        error: Option<String>,
    },
    /// A review has judged the criteria of `completion_doc`.
    Judged {
        #[serde(rename = "judgement")]
        verdict: CriteriaVerdict,
    },
    /// The run's pull request is open, or has been brought up to date.
    PullRequest {
        url: String,
    },
    /// Looper has commented on the issue or the pull request.
    Commented {},
    /// Someone with write access has commented.
    Feedback {
        author: String,
        url: String,
    },
    /// Something on the forge has ended the run.
    RunEnded {
        end: PullEnd,
    },
    /// A labelled issue gets no run here.
    IssueSkipped {
        issue: IssueNumber,
    },
    /// Requests to the forge have begun to fail, or with no `error` work again.
    ForgeReached {
        error: Option<String>,
    },
    /// Only in runs of version 0.1.0: the checks of a `looper do` passed without any work, so none was done.
    AlreadyGreen {},
}

impl Detail {
    /// The other tasks of a check's batch.
    pub fn batched(&self) -> &[TaskId] {
        use Detail::*;
        match self {
            CheckStarted { with, .. } | CheckPassed { with, .. } | BatchFailed { with, .. } => with,
            _ => &[],
        }
    }

    /// All that an agent said, where the event's message ends with the beginning of it.
    pub fn agents_words(&self) -> Option<&str> {
        match self {
            Self::WorkFinished { summary: said, .. } | Self::Diagnosed { cause: said, .. } => Some(said),
            _ => None,
        }
    }

    /// For an event that ends an operation.
    pub fn trace(&self) -> Option<&Trace> {
        use Detail::*;
        match self {
            Planned { trace, .. }
            | WorkFinished { trace, .. }
            | Formatted { trace, .. }
            | Regenerated { trace, .. }
            | Proved { trace, .. }
            | TaskReviewed { trace, .. }
            | CheckPassed { trace, .. }
            | CheckFailed { trace, .. }
            | BatchFailed { trace, .. }
            | Rejected { trace, .. }
            | Diagnosed { trace, .. }
            | Reviewed { trace, .. }
            | Interrupted { trace }
            | NodeLost { trace, .. }
            | Backoff { trace, .. }
            | Fault { trace, .. }
            | Paused { trace, .. }
            | Probed { trace, .. }
            | SetupFailed { trace, .. }
            | Consulted { trace, .. }
            | Replied { trace, .. }
            | HookFailed { trace, .. } => Some(trace),
            _ => None,
        }
    }
}
