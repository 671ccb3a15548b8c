//! Plain data that every other folder shares. Nothing here reads a file, a clock or the environment.

mod attention;
mod commit;
mod events;
mod forge;
mod ids;
mod operation;
mod problem;
pub mod proof;
mod run;
mod schedule;
pub mod secrets;
pub mod settings;
pub mod spending;
mod task;
mod terms;
pub mod text;

pub use attention::{Attention, AttentionKind, Exit, ExitReason};
pub use commit::convention::Convention;
pub use commit::message::{ATTEMPT_TRAILER, CommitMessage};
pub use events::detail::Detail;
pub use events::event::{Entry, Event, Trace};
pub use events::request::{
    Action, ControllerAction, Request, Resolution, RunAction, Target, TaskAction, UndoOptions,
};
pub use forge::issue::{Issue, IssueNumber, LabelWatch, LabelledIssues, Labelling};
pub use forge::link::{FORGE_TOKEN, ForgeError, ForgeKind, ForgeLink};
pub use forge::pull_request::{
    BaseMerge, CiTask, Comment, CommentId, Feedback, FeedbackState, OpenedPull, PullEnd, PullProgress,
    PullRequest,
};
pub use forge::request::{
    BaseConflict, FailedJob, FindIssuesRequest, FollowRequest, FoundIssue, Post, PullContent, PullNews, Push,
    Pushed,
};
pub use forge::wording;
pub use ids::{
    AgentName, AttemptId, CheckoutId, CommitId, OperationId, ProjectPath, RepositoryName, RequestId,
    ResourcePrefix, RunId, SETTINGS_FILE, SessionId, TaskId, TreeId, is_markdown, stays_inside,
};
pub use operation::cleanup::{CleanupRequest, ResourceStatus, Resources};
pub use operation::delivery::{
    BranchDelivery, MoveBranchRequest, ObserveRequest, OpenRequest, PublishMode, PublishRequest,
    ReadRequirementsRequest, TaskChange,
};
pub use operation::hook::{Notification, NotificationKind};
pub use operation::label::{Label, OperationKind, Running};
pub use operation::reply::{
    AskReply, Criterion, Diagnosis, DiagnosisVerdict, Finding, Owner, Plan, PlannedScope, PlannedTask,
    Review, WorkReply, WorkStatus,
};
pub use operation::request::{
    AssessRequest, BacklogSummary, BlockedCase, BlockedTasks, CheckRequest, Dependency, DiagnoseRequest,
    FinishedWork, FormatRequest, MergeRequest, Operation, OperationRequest, PlanRequest, ProofRequest,
    ReviewRequest, Rework, SourceFiles, TaskReviewRequest, WorkRequest,
};
pub use operation::result::{
    BranchCommit, BranchRefusal, Conclusion, FailedProof, Formatted, NoResult, Observation, OperationResult,
    Outcome, Proved, PublishResult, Signal,
};
pub use operation::surroundings::Surroundings;
pub use operation::usage::{Billing, Estimate, ModelUse, Price, PriceList, Tokens, Usage, add_cost};
pub use problem::{Context, Problem, Result};
pub use proof::progress::{Acceptance, Answers, ProofProgress, ProofState};
pub use proof::questions::{CheckOutcome, CheckOutcomes, TextFindings};
pub use proof::record::{Proof, ProofFacts, ProofKind, TestsKnown};
pub use proof::test_results::{TestResults, Tests};
pub use run::destination::{
    Branch, Checkout, Destination, DestinationKind, Line, Publication, WorkingDirectory,
};
pub use run::finish::{COMPLETION_SUMMARY, CriteriaVerdict, EditCheck, Finish, FinishStage, Reviews};
pub use run::health::{Health, Probe, Red, RedCause};
pub use run::notes::{Note, NoteNumber, Notes};
pub use run::planning::{Document, Drafting, Import, Planning, UncommittedFile};
pub use run::queue::{Candidate, QueueEntry, QueueState, checked_entry, together_with};
pub use run::record::{Location, Messages, Run};
pub use run::results::{Decision, Results, Section, describe_approval};
pub use run::retries::{BlockedDiagnosis, DelayReason, Outage, Rejections, Retries, Unmeasured};
pub use run::source::{ObjectiveRequest, ObjectiveSource, SideRunRequest, Source, TaskFileSource};
pub use run::state::{Build, Home, Serials, Session, State, question};
pub use run::totals::{Counts, DAYS_KEPT, Day, Shares, TaskTotals, Times, Totals, WorkerTotals, utc_date};
pub use schedule::definition::{
    ConversationLimit, ScheduleAction, ScheduleDefinition, ScheduleLimits, ScheduleOptions, Trigger,
};
pub use schedule::record::{
    Conversation, KeptContext, PREFLIGHT_LOG, Schedule, ScheduleId, ScheduleOutcome, ScheduleRequest,
    ScheduleResult, ScheduleStatus, ScheduleUpdate, ScheduleVerb, ScheduledTask, ScriptRequest,
    seconds_after,
};
pub use settings::agent_spec::{AgentSpec, Escalation};
pub use settings::agents::{AgentChoice, Agents, BuiltInAgent, KnownAgent};
pub use settings::controller::{ControllerSettings, LiveSettings, Settings, WebUi, definitions};
pub use settings::declaration::{Definition, Sharing, Syntax};
pub use settings::raw::{Layer, RawValue};
pub use settings::run::{Budget, ReviewTasks, RunSettings};
pub use settings::runner::{Node, Runner, RunnerKind, Runners};
pub use settings::sandbox::{Backend, SandboxChoice};
pub use task::attempt::{Attempt, Code, Description, EarlierTry, Stage, Withheld, WithheldReason};
pub use task::conflicts::{ConflictKind, Conflicts, Turn, UnmarkedConflict};
pub use task::failure::{
    AGENT_STDERR, AGENT_STDOUT, ASSESS_LOG, CommandFailure, CommandSource, Ending, Evidence, FILE_CHANGES,
    Failure, RecordedFailure,
};
pub use task::graph;
pub use task::guard::{Approval, Approver, Sign, SignKind, Suspicion};
pub use task::receipt::{
    AssessOutcome, Assessment, Cache, CommandResult, LaterCheck, Pass, Receipt, Verdict,
};
pub use task::record::{Block, BlockReason, Integration, Listing, Provenance, Redo, Task};
pub use task::scope::Scope;
pub use task::spec::{
    Backlog, Contract, ContractHash, DEFERRED_TAG, FINDING_TAG_PREFIX, FinishedBacklog, LONGEST_TITLE,
    MIDDLE_PRIORITY, OPERATOR_TAG, Obstacle, PRIORITIES, PROJECT_DONE_TAG, Purpose, SECTION_TAG_PREFIX,
    Status, TASK_NOTES, TaskFileEdit, TaskFileState, TaskSpec,
};
pub use terms::check_flaw::{CheckFlaw, flaw_in_check};
pub use terms::checks::{CheckCommand, Checks, CommandSet, Commands, Fix, in_sequence};
pub use terms::offer::{Offer, Term, TermFiles};
pub use terms::record::Terms;
pub use terms::values::{TermChange, TermValues};
