//! What an operation sends back.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{
    Answers, AttemptId, Attention, Branch, Candidate, Checkout, Code, CommandFailure, CommitId, Diagnosis,
    Document, Failure, ForgeError, ForgeLink, FoundIssue, Label, Line, Node, OperationKind, Pass, Plan,
    Problem, PullNews, Resources, Result, Review, ScheduleUpdate, TaskId, Usage, Withheld, WorkReply,
};

/// Sent while an operation runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// A few words on what is happening. Never journalled.
    Activity {
        words: String,
        /// The file in the operation's evidence that is growing.
        log: Option<String>,
    },
    /// The guardian of the child that is running, if one is.
    Process(Option<u32>),
    /// A new commit that must be in the repository before anything refers to it. The repository already
    /// has the `known` ones.
    Keep {
        commit: CommitId,
        known: Vec<CommitId>,
    },
    /// Its runner has found it a node.
    Placed(Node),
    Checkpoint(Code),
    /// What it has used so far.
    Usage(Usage),
}

/// How an operation ended, and what it used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: Outcome,
    /// A worker's files, whatever the outcome.
    pub code: Option<Code>,
    pub agent: Option<String>,
    pub usage: Usage,
    pub seconds: f64,
    /// It was cut off by a crash, so `seconds` reaches only to its last output.
    #[serde(default)]
    pub is_salvaged: bool,
    /// Absent if its setup left no cleanup script.
    #[serde(default)]
    pub resources: Option<Resources>,
    #[serde(default)]
    pub schedule_update: ScheduleUpdate,
}

pub type Outcome = Result<OperationResult, NoResult>;

/// What an operation found out. Each variant answers the variant of [`OperationRequest`] with its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationResult {
    /// An error means that the working directory is in a state where Looper would have to guess.
    Open(Result<Observation, Attention>),
    /// Also answers `OpenPullRequest`.
    OpenBranch {
        base: CommitId,
        branch: Branch,
        link: Option<ForgeLink>,
    },
    Observe(Result<Observation, Attention>),
    ReadRequirements(Vec<Document>),
    Publish(PublishResult),
    /// The commits that it has made, oldest first.
    MoveBranch(Result<Vec<BranchCommit>, BranchRefusal>),
    Plan(Result<Plan, Failure>),
    /// Also answers `Report`.
    Work(Result<WorkReply, Failure>),
    Diagnose(Result<Diagnosis, Failure>),
    /// The new files are in [`Conclusion::code`].
    Format(Formatted),
    /// So are these. The error says why a worker has to make the lock files.
    Regenerate(Result<(), String>),
    Merge(Result<Candidate, Failure>),
    Prove(Result<Proved, FailedProof>),
    TaskReview(Result<Review, Failure>),
    Check(Result<Pass, Failure>),
    FinalCheck(Result<Pass, CommandFailure>),
    Probe(Result<Pass, CommandFailure>),
    Review(Result<Review, Failure>),
    /// The answer to `Ask`, or the output of `Shell`.
    Answer(Result<String, Failure>),
    /// The items that the command printed, or why it failed.
    Poll(Result<Vec<String>, String>),
    /// Also answers `Postrun`.
    Hook(Result<(), String>),
    /// How it went is in [`Conclusion::resources`].
    CleanUp,
    Follow(Result<Box<PullNews>, ForgeError>),
    FindIssues(Result<Vec<FoundIssue>, ForgeError>),
}

/// A commit in the user's name, with the work of a commit of the run's line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchCommit {
    pub commit: CommitId,
    pub parent: CommitId,
    /// The latest of those whose work it holds.
    pub attempt: AttemptId,
    /// A rework has become a part of it or of an earlier one, so its tree is a new one.
    pub is_rewritten: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchRefusal {
    /// Somebody else is using the branch.
    Taken(Attention),
    /// The user's hook, their signing program or the forge does not let this attempt's commit through.
    Commit(AttemptId, Problem),
    /// Something has happened to the pull request, and nothing was pushed.
    Outdated,
    Forge(ForgeError),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Formatted {
    Passed,
    /// It passes without the task's change, so the change is at fault.
    Refused(CommandFailure),
    /// It fails without the task's change too.
    Broken(CommandFailure),
    /// The checks will meet the same failure, and find out whose it is.
    SetupFailed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proved {
    pub answers: Answers,
    /// Set if the change itself was checked.
    pub pass: Option<Pass>,
    /// The change has a test side.
    pub has_tests: bool,
}

/// The change itself fails its checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedProof {
    pub failure: Failure,
    pub has_tests: bool,
    pub has_code: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PublishResult {
    /// The working directory now holds this commit: the one asked for, or, where the user changed a file
    /// halfway through, one that has the old version of that file.
    Written(CommitId),
    /// The user has edited the working directory, and nothing was written.
    Outdated,
    Held(Attention),
    /// Nothing was written, because this task's files cannot be.
    Obstructed(TaskId, Attention),
}

/// Why an operation ended without a result. None of these says anything about its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoResult {
    Interrupted,
    /// Something outside the task is broken, and trying again would not help.
    Fault(Problem),
    /// A worker's files could not be stored, as on a full disk. The session ends with the operation still
    /// open, so that the next start takes them from the workspace.
    Unsaved(Problem),
    /// Its node, or the pipe to it, went away.
    NodeLost {
        why: String,
        /// The runner has reached a node before, in this session.
        is_proven: bool,
    },
    /// Setup failed where it has passed before, so no agent was called.
    SetupFailed(Box<CommandFailure>),
    /// The model's provider is busy or unreachable.
    Transient(String),
    /// The provider gave an error that Looper does not know, which may come again at the same point of the work.
    UnknownError(String),
    UsageLimit {
        message: String,
        resets_at: Option<Timestamp>,
    },
    /// The provider refused the login, the model or the credit.
    Refused(Problem),
    /// The agent ended before it began to work.
    Unusable(Problem),
}

impl OperationResult {
    /// Whether the operation with this label can have this result. One that comes from a node or a ref may be anything.
    pub fn fits(&self, label: &Label) -> bool {
        use OperationKind as Kind;
        let (kinds, is_for_a_task): (&[Kind], bool) = match self {
            Self::Open(_) | Self::OpenBranch { .. } | Self::Observe(_) | Self::ReadRequirements(_) => {
                (&[Kind::Observe], false)
            }
            Self::Publish(_) | Self::MoveBranch(_) => (&[Kind::Publish], false),
            Self::Plan(_) => (&[Kind::Plan], false),
            Self::Work(_) => (&[Kind::Work, Kind::Report], true),
            Self::Diagnose(_) => (&[Kind::Diagnose, Kind::Consult], label.kind == Kind::Diagnose),
            Self::Format(_) | Self::Regenerate(_) => (&[Kind::Format], true),
            Self::Merge(_) => (&[Kind::Merge], true),
            Self::Prove(_) => (&[Kind::Prove], true),
            Self::TaskReview(_) => (&[Kind::TaskReview], true),
            Self::Check(_) => (&[Kind::Check], true),
            Self::FinalCheck(_) => (&[Kind::Check], false),
            Self::Probe(_) => (&[Kind::Probe], false),
            Self::Review(_) => (&[Kind::Review, Kind::InterimReview], false),
            Self::Answer(_) => (&[Kind::Ask, Kind::Shell], true),
            Self::Poll(_) => (&[Kind::Poll], false),
            Self::Hook(_) => (&[Kind::Hook], false),
            Self::CleanUp => (&[Kind::CleanUp], false),
            Self::Follow(_) | Self::FindIssues(_) => (&[Kind::Forge], false),
        };
        kinds.contains(&label.kind) && is_for_a_task == label.task.is_some()
    }

    /// Set for an agent call that gave no usable reply.
    pub fn failed_call(&self) -> Option<&Failure> {
        match self {
            Self::Plan(Err(failure))
            | Self::Work(Err(failure))
            | Self::Diagnose(Err(failure))
            | Self::Review(Err(failure))
            | Self::TaskReview(Err(failure))
            | Self::Answer(Err(failure)) => Some(failure),
            _ => None,
        }
    }

    /// Whether it counts against the work that it is about.
    pub fn is_failure(&self) -> bool {
        self.failed_call().is_some()
            || matches!(
                self,
                Self::Merge(Err(_))
                    | Self::Format(Formatted::Refused(_))
                    | Self::Prove(Err(_))
                    | Self::Check(Err(_))
                    | Self::FinalCheck(Err(_))
                    | Self::Probe(Err(_))
            )
    }

    pub fn pass_mut(&mut self) -> Option<&mut Pass> {
        match self {
            Self::Check(Ok(pass)) | Self::FinalCheck(Ok(pass)) | Self::Probe(Ok(pass)) => Some(pass),
            Self::Prove(Ok(proved)) => proved.pass.as_mut(),
            _ => None,
        }
    }
}

impl From<Problem> for NoResult {
    fn from(problem: Problem) -> Self {
        Self::Fault(problem)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The line with the user's edits in it.
    pub line: Line,
    pub branch: Option<String>,
    pub checkout: Checkout,
    /// The paths that those edits changed.
    pub edited: Vec<String>,
    /// The requirement files among those that ask for nothing new.
    pub reverted: Vec<String>,
    /// Tasks' commits whose work the user chose to do without.
    pub lost: Vec<CommitId>,
    /// Those of whose work they chose to keep only a part.
    pub partly_lost: Vec<CommitId>,
    /// Those whose work they had committed, and have taken out since.
    pub removed: Vec<CommitId>,
    /// The waiting tasks whose files can be written now.
    pub cleared: Vec<TaskId>,
    /// Paths at which the user chose the accepted work over their own version.
    pub overruled: Vec<String>,
    pub withheld: Vec<Withheld>,
}

impl Conclusion {
    pub fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            code: None,
            agent: None,
            usage: Usage::default(),
            seconds: 0.0,
            is_salvaged: false,
            resources: None,
            schedule_update: ScheduleUpdate::default(),
        }
    }
}
