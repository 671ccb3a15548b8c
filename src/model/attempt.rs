//! One try at a task's contract: its code, and what has gone wrong with it so far.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AttemptId, CommitId, Finding, Usage, text};
use crate::model::{Approval, Obstacle, Suspicion};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: AttemptId,
    pub stage: Stage,
    pub code: Option<Code>,
    /// The commit that this attempt takes back, if it is an undo.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<CommitId>,
    pub repairs: u32,
    /// How often a diagnosis replaced a command. That costs no repair, so it has a bound of its own.
    pub command_fixes: u32,
    pub setback: Option<Setback>,
    /// The other tasks whose own checks have failed on its result. It has to pass those too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub answers_to: BTreeSet<super::TaskId>,
    /// The last worker passed `idle_timeout`.
    #[serde(default)]
    pub went_idle: bool,
    /// Taken up once the work that they speak of is published.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<Finding>,
    /// Of changes that may weaken the checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// The earlier workers' tries, for the one that takes over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tries: Vec<Try>,
    /// What the worker last said it did.
    pub summary: String,
    pub agent: String,
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Try {
    pub summary: String,
    pub failure: String,
}

/// What the attempt needs next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Work,
    /// The worker's reply was unusable, for this reason.
    Report(Box<Setback>),
    Diagnose,
    Queued,
}

impl Setback {
    pub fn first(failure: Failure, evidence: Option<Evidence>) -> Self {
        Self { failure, evidence, streak: 1, advice: None }
    }
}

impl Attempt {
    pub fn has_edits(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.edited)
    }

    pub fn new(id: AttemptId) -> Self {
        Self {
            id,
            stage: Stage::Work,
            code: None,
            undoes: None,
            repairs: 0,
            command_fixes: 0,
            setback: None,
            answers_to: BTreeSet::new(),
            went_idle: false,
            follow_ups: Vec::new(),
            approvals: Vec::new(),
            tries: Vec::new(),
            summary: String::new(),
            agent: String::new(),
            usage: Usage::default(),
        }
    }
}

/// The attempt's change is the difference between `base`, a commit of the run's line, and `head`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub base: CommitId,
    pub head: CommitId,
    /// False while the files hold nothing but the base and what setup did to it.
    pub edited: bool,
    /// Looper put conflict markers into these files at some point.
    pub conflicted: bool,
    /// Files that the worker left and the snapshot did not take.
    pub withheld: Vec<Withheld>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Withheld {
    pub path: String,
    pub reason: WithheldReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WithheldReason {
    Secret,
    Huge,
    NestedRepository,
    Unignored,
    Included,
    EscapingLink,
    Submodule,
}

impl WithheldReason {
    /// A secret is withheld for its own sake. Anything else would be missing from a worker's result.
    pub fn is_a_loss(self) -> bool {
        !matches!(self, Self::Secret | Self::Included)
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self.reason {
            WithheldReason::Secret => "looks like a secret",
            WithheldReason::Huge => "too large",
            WithheldReason::NestedRepository => "a nested git repository",
            WithheldReason::Unignored => "you ignored it, and an agent changed .gitignore",
            WithheldReason::Included => "listed in .worktreeinclude",
            WithheldReason::EscapingLink => "a symbolic link that leaves the project",
            WithheldReason::Submodule => "a change to a submodule, which only the user may make",
        };
        write!(f, "{} ({reason})", self.path)
    }
}

/// The latest failure of an attempt, as the next agent will hear of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub failure: Failure,
    pub evidence: Option<Evidence>,
    /// How many failures in a row, this one included, came from the same step.
    pub streak: u32,
    /// What a diagnosis advised about this step.
    pub advice: Option<String>,
}

/// An operation's prompt and logs. They may be pruned; nothing needs them to continue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub reference: String,
    pub commit: CommitId,
}

/// Something that counts against the task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Failure {
    Command(CommandFailure),
    Conflict {
        paths: Vec<String>,
        /// The commit that holds the user's side, if the conflict is with an edit of theirs.
        users_edit: Option<CommitId>,
    },
    /// The worker left something that git cannot hold.
    Unstorable {
        problem: String,
    },
    /// The result changes files that only the user may change.
    Protected {
        paths: Vec<String>,
    },
    Weakening(Suspicion),
    /// The worker says that the task cannot be met.
    Claim(Obstacle),
    NoChange,
    InvalidReply {
        problem: String,
    },
    AgentFailed {
        message: String,
    },
    /// The agent showed no progress for `idle_timeout`.
    Idle {
        /// Its last word was that it is trying its request again.
        retrying: bool,
    },
    /// The worker ran past `timeout`.
    OutOfTime,
    /// The `assess` command changed the files that it was to judge.
    JudgeEdited {
        paths: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandFailure {
    pub source: CommandSource,
    pub command: String,
    pub ending: Ending,
    /// Tracked or unignored files that the command changed.
    pub changed: Vec<String>,
    pub excerpt: String,
    /// The name of the full log in the evidence.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CommandSource {
    Setup,
    Project,
    Task(super::TaskId),
    /// Only its name is ever recorded, in the place of its command.
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// It exited with 0, under `--test`.
    RanNoTests,
}

impl Ending {
    pub const SUCCESS: Self = Self::Exited(0);
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => write!(f, "ran past check_timeout"),
            Self::RanNoTests => write!(f, "ran no tests, going by its output"),
        }
    }
}

impl Failure {
    /// Whether both came from the same command, or are the same kind of failure.
    pub fn same_step(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Command(a), Self::Command(b)) => a.command == b.command,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    /// Whether nothing has changed, apart from words with digits: timings, ids and temporary names.
    pub fn repeats(&self, other: &Self) -> bool {
        fn gist(output: &str) -> impl Iterator<Item = &str> {
            output.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()))
        }
        match (self, other) {
            (Self::Command(a), Self::Command(b)) => {
                (&a.command, a.ending, &a.changed) == (&b.command, b.ending, &b.changed)
                    && gist(&a.excerpt).eq(gist(&b.excerpt))
            }
            (Self::AgentFailed { message: a }, Self::AgentFailed { message: b }) => gist(a).eq(gist(b)),
            _ => self == other,
        }
    }

    /// The task whose own check failed. After a batch, that need not be the task at fault.
    pub fn check_owner(&self) -> Option<&super::TaskId> {
        match self {
            Self::Command(CommandFailure { source: CommandSource::Task(id), .. }) => Some(id),
            _ => None,
        }
    }

    pub fn is_check_timeout(&self) -> bool {
        matches!(self, Self::Command(CommandFailure { ending: Ending::TimedOut, .. }))
    }

    /// The file in the evidence that says most about this failure.
    pub fn log(&self) -> Option<&str> {
        match self {
            Self::Command(CommandFailure { source: CommandSource::Hidden, .. }) => None,
            Self::Command(failure) if failure.ending == Ending::SUCCESS => Some(FILE_CHANGES),
            Self::Command(failure) => Some(&failure.log),
            Self::InvalidReply { .. } | Self::NoChange | Self::Idle { .. } | Self::OutOfTime => {
                Some(AGENT_STDOUT)
            }
            Self::JudgeEdited { .. } => Some(ASSESS_LOG),
            Self::AgentFailed { .. } => Some(AGENT_STDERR),
            Self::Conflict { .. }
            | Self::Protected { .. }
            | Self::Unstorable { .. }
            | Self::Weakening(_)
            | Self::Claim(_) => None,
        }
    }
}

pub const FILE_CHANGES: &str = "file-changes.txt";
pub const ASSESS_LOG: &str = "assess.log";
pub const AGENT_STDOUT: &str = "stdout.log";
pub const AGENT_STDERR: &str = "stderr.log";

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Command(failure) => failure.fmt(f),
            Self::Conflict { paths, users_edit } => {
                let whose = if users_edit.is_some() { ", with an edit that the user made" } else { "" };
                write!(f, "merge conflict in {}{whose}", text::list(paths))
            }
            Self::Unstorable { problem } => {
                write!(f, "the result cannot be stored: {}", text::headline(problem))
            }
            Self::Protected { paths } => {
                write!(f, "the result changes {}, which only the user may change", text::list(paths))
            }
            Self::Idle { .. } => {
                write!(f, "the agent showed no progress and changed no file for idle_timeout")
            }
            Self::Weakening(suspicion) => write!(f, "the result may weaken the checks: it {suspicion}"),
            Self::Claim(claim) => write!(
                f,
                "the worker says that the task cannot be met: {}",
                text::headline(&claim.blockers.join("; "))
            ),
            Self::OutOfTime => write!(f, "the worker ran past its timeout"),
            Self::JudgeEdited { paths } => write!(f, "the assess command changed {}", text::list(paths)),
            Self::NoChange => write!(f, "the worker said \"done\" but changed no file"),
            Self::InvalidReply { problem } => write!(f, "invalid reply: {}", text::headline(problem)),
            Self::AgentFailed { message } => write!(f, "the agent failed: {}", text::headline(message)),
        }
    }
}

impl fmt::Display for CommandFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.source == CommandSource::Hidden {
            return write!(f, "the hidden check `{}` failed", text::headline(&self.command));
        }
        let step = if self.source == CommandSource::Setup { "setup" } else { "check" };
        write!(f, "{step} `{}` ", text::headline(&self.command))?;
        match (self.ending, self.changed.is_empty()) {
            (ending, true) => write!(f, "{ending}"),
            (Ending::SUCCESS, false) => {
                write!(f, "changed {}, which git does not ignore", text::list(&self.changed))
            }
            (ending, false) => write!(f, "{ending} and changed {}", text::list(&self.changed)),
        }
    }
}
