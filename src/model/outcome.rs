//! What an operation sends back.

use serde::{Deserialize, Serialize};

use super::{
    Advice, Attention, Candidate, Checkout, Code, CommandFailure, CommitId, Delivery, Diagnosis, Failure,
    Node, Pass, Plan, Problem, Resources, Review, Usage, Withheld, WorkReply,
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
}

/// The last word of an operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub outcome: Outcome,
    /// A worker's files, whatever the outcome.
    pub code: Option<Code>,
    pub agent: Option<String>,
    pub usage: Usage,
    pub seconds: f64,
    /// It was cut off by a crash, and `seconds` says nothing about it.
    #[serde(default)]
    pub is_salvaged: bool,
    /// Absent if its setup left no cleanup script.
    #[serde(default)]
    pub resources: Option<Resources>,
    #[serde(default)]
    pub trail: super::Trail,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Observed(Observation),
    Branched {
        base: CommitId,
        delivery: Delivery,
    },
    Planned(Plan),
    Worked(WorkReply),
    Diagnosed(Diagnosis),
    Merged(Candidate),
    Passed(Pass),
    /// The working directory now holds this commit: the one asked for, or, where the user changed a file
    /// halfway through, one that has the old version of that file.
    Published(CommitId),
    /// The user has edited the working directory, and nothing was written.
    Outdated,
    Reviewed(Review),
    Advised(Advice),
    /// A job's question has this answer, or its command has passed with this output.
    Answered(String),
    /// A job's command has printed these items, or says why it failed.
    Polled(Result<Vec<String>, String>),
    /// A chore has ended, with what went wrong if anything did.
    Attended(Option<String>),
    /// Setup failed where it has passed before, so no agent was called.
    SetupFailed(CommandFailure),
    /// The working directory is in a state where Looper would have to guess.
    Held(Attention),
    Failed(Failure),
    /// The model's provider is busy or unreachable.
    Transient(String),
    UsageLimit {
        message: String,
        resets_at: Option<jiff::Timestamp>,
    },
    /// A bad login, model or credit.
    Refused(Problem),
    /// The agent ended before it began to work.
    Unusable(Problem),
    /// Something outside the task is broken, and trying again would not help.
    Fault(Problem),
    /// A worker's files could not be stored, as on a full disk. The session ends with the operation still
    /// open, so that the next start takes them from the workspace.
    Stranded(Problem),
    /// Its node, or the pipe to it, went away.
    Lost {
        why: String,
        /// The runner has reached a node before, in this session.
        is_proven: bool,
    },
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The line with the user's edits in it.
    pub line: super::Line,
    pub branch: Option<String>,
    pub checkout: Checkout,
    /// The paths that those edits changed.
    pub edited: Vec<String>,
    /// Tasks' commits whose work the user chose to do without.
    pub lost: Vec<CommitId>,
    /// Paths at which the user chose the accepted work over their own version.
    pub overruled: Vec<String>,
    pub withheld: Vec<Withheld>,
}

impl Outcome {
    /// Whether it says something about the job, and not just about the circumstances.
    pub fn is_result(&self) -> bool {
        use Outcome::*;
        !matches!(
            self,
            Fault(_)
                | Stranded(_)
                | Lost { .. }
                | Interrupted
                | Transient(_)
                | UsageLimit { .. }
                | Refused(_)
                | Unusable(_)
                | SetupFailed(_)
        )
    }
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
            trail: super::Trail::default(),
        }
    }
}
