//! What can count against a task.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{CommitId, ConflictKind, Obstacle, Problem, Suspicion, TaskId, text};

/// A failure with its logs, as the next agent will hear of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedFailure {
    pub failure: Failure,
    pub evidence: Option<Evidence>,
    /// How many failures in a row, this one included, came from the same step.
    pub streak: u32,
    /// What a diagnosis advised about this step.
    pub advice: Option<String>,
}

impl RecordedFailure {
    pub fn first(failure: Failure, evidence: Option<Evidence>) -> Self {
        Self { failure, evidence, streak: 1, advice: None }
    }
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
        #[serde(default)]
        cause: ConflictKind,
    },
    /// The worker left something that does not belong in a result.
    Unstorable {
        problem: String,
    },
    /// The result changes files that only the user may change.
    Protected {
        paths: Vec<String>,
    },
    /// The result deletes files of the user's that their git could not give back.
    DeletesUncommitted {
        paths: Vec<String>,
    },
    Weakening(Suspicion),
    /// The checks pass without the change too, and a `looper do` has to bring a test that does not.
    Unproven,
    /// A reviewer has read the change, and does not accept it.
    Review {
        findings: Vec<String>,
    },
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
    /// The agent ran past `timeout`.
    OutOfTime,
    /// The user's hook or signing program did not let the commit through.
    CommitRefused {
        problem: String,
    },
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
    /// Set if it failed because it ran in the sandbox or in a workspace, and so through no fault of the code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denial: Option<Box<Problem>>,
    /// A file that it seems to need, and that only the user's checkout has because git ignores it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_file: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CommandSource {
    Setup,
    Format,
    Project,
    Task(TaskId),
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
    /// It passes in some runs and fails in others, and does not do so without the change.
    Flaky,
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
            Self::Flaky => {
                write!(f, "fails in some runs and passes in others, which it does not do without this change")
            }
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
            (Self::Weakening(a), Self::Weakening(b)) => a.change == b.change,
            _ => self == other,
        }
    }

    /// The task whose own check failed. After a batch, that need not be the task at fault.
    pub fn check_owner(&self) -> Option<&TaskId> {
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
            | Self::DeletesUncommitted { .. }
            | Self::Unstorable { .. }
            | Self::Weakening(_)
            | Self::Unproven
            | Self::CommitRefused { .. }
            | Self::Review { .. }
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
            Self::Conflict { paths, cause: ConflictKind::MarkersLeft, .. } => {
                write!(f, "the worker left the markers of a merge conflict in {}", text::list(paths))
            }
            Self::Conflict { paths, users_edit, .. } => {
                let whose = if users_edit.is_some() { ", with an edit that the user made" } else { "" };
                write!(f, "merge conflict in {}{whose}", text::list(paths))
            }
            Self::Unstorable { problem } => {
                write!(f, "the change cannot be taken as it is: {}", text::headline(problem))
            }
            Self::Protected { paths } => {
                write!(f, "the worker changed {}, which only the user may change", text::list(paths))
            }
            Self::DeletesUncommitted { paths } => {
                write!(f, "the change deletes {}, which the user has not committed", text::list(paths))
            }
            Self::Idle { .. } => {
                write!(f, "the agent showed no progress and changed no file for idle_timeout")
            }
            Self::Weakening(suspicion) => write!(f, "the change may weaken the checks: it {suspicion}"),
            Self::Unproven => {
                write!(f, "no test fails without the change, so nothing shows that it does the work")
            }
            Self::Review { findings } => {
                let titles: Vec<_> = findings.iter().filter_map(|finding| finding.lines().next()).collect();
                write!(f, "the reviewer objects to the change: {}", text::headline(&titles.join("; ")))
            }
            Self::Claim(claim) => write!(
                f,
                "the worker says that the task cannot be met: {}",
                text::headline(&claim.blockers.join("; "))
            ),
            Self::CommitRefused { problem } => {
                write!(f, "it cannot be committed: {}", text::headline(problem))
            }
            Self::OutOfTime => write!(f, "the agent ran past its timeout"),
            Self::JudgeEdited { paths } => write!(f, "the assess command changed {}", text::list(paths)),
            Self::NoChange => write!(f, "the worker said \"done\" but changed no file"),
            Self::InvalidReply { problem } => write!(f, "invalid reply: {}", text::headline(problem)),
            Self::AgentFailed { message } => write!(f, "the agent failed: {}", text::headline(message)),
        }
    }
}

impl CommandFailure {
    /// The shell found no such program, or could not run it.
    pub fn could_not_start(&self) -> bool {
        matches!(self.ending, Ending::Exited(126 | 127))
    }

    /// The denial, in a sentence that names the command.
    pub fn explained_denial(&self) -> Option<Problem> {
        let Problem { cause, remedy } = self.denial.as_deref()?;
        Some(Problem::new(format!("{self}, because {cause}"), remedy))
    }

    /// The command, unless it was setup or a hidden check.
    pub fn visible_check(&self) -> Option<&String> {
        matches!(self.source, CommandSource::Project | CommandSource::Task(_)).then_some(&self.command)
    }
}

impl fmt::Display for CommandFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.source == CommandSource::Hidden {
            return write!(f, "the hidden check `{}` failed", text::headline(&self.command));
        }
        let step = match self.source {
            CommandSource::Setup => "setup",
            CommandSource::Format => "formatter",
            _ => "check",
        };
        write!(f, "the {step} `{}` ", text::headline(&self.command))?;
        match (self.ending, self.changed.is_empty()) {
            (ending, true) => write!(f, "{ending}"),
            (Ending::SUCCESS, false) => {
                write!(f, "changed {}, which git does not ignore", text::list(&self.changed))
            }
            (ending, false) => write!(f, "{ending} and changed {}", text::list(&self.changed)),
        }?;
        self.missing_file.iter().try_for_each(|file| {
            write!(
                f,
                ", perhaps because it lacks {}, which git ignores: list it in .worktreeinclude to have it copied",
                text::one_line(file)
            )
        })
    }
}
