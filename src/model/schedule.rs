//! A scheduled job, and how it stands. Each of its runs is a task of the backlog's run that no task file lists.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AgentName, Attention, AttentionKind, Deed, ModelUse, Routine, RunId, TaskId, Terms, text};

/// The name of a preflight's log, which also tells its failure from that of the project's setup.
pub const PREFLIGHT_LOG: &str = "preflight.log";
const HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScheduleId(pub u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub id: ScheduleId,
    pub name: String,
    pub routine: Routine,
    /// When its definition was given.
    pub added: Timestamp,
    pub standing: Standing,
    /// Absent while it waits for a change or an item.
    pub due_at: Option<Timestamp>,
    /// `looper schedule now` runs it whatever its trigger and standing.
    pub is_forced: bool,
    /// Numbers its tasks.
    pub serial: u64,
    /// Under this definition.
    pub runs: u32,
    pub failures: u32,
    pub failures_in_a_row: u32,
    pub fruitless_in_a_row: u32,
    /// Those of the last hour.
    pub starts: Vec<Timestamp>,
    pub current: Option<(RunId, TaskId)>,
    pub last: Option<Ran>,
    /// What its trigger has found, and no run has been given.
    pub items: Vec<String>,
    /// Hashes of the items that its command has printed, oldest first.
    pub seen: Vec<String>,
    pub poll_error: Option<String>,
    /// A hash of the watched files' names, sizes and times.
    pub watched: Option<String>,
    pub memory: Memory,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Standing {
    Active,
    /// By the operator.
    Paused,
    /// By Looper. Only a failure needs the operator.
    Halted {
        why: String,
        has_failed: bool,
    },
    Ended {
        why: String,
    },
}

/// A run that is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ran {
    pub task: TaskId,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub result: RanResult,
    /// The answer, the worker's summary, or why it failed.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RanResult {
    Published,
    Unchanged,
    Answered,
    Passed,
    Failed,
    Cancelled,
}

/// What `--keep-context` carries from one run to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub conversation: Option<Conversation>,
    /// When the conversation's first run began, and how many it has had.
    pub age: Option<(Timestamp, u32)>,
    /// Of the latest runs, for a new conversation to start from.
    pub summaries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: AgentName,
    pub id: String,
    /// The running totals that it last reported, if that is what it reports.
    pub counted: Vec<ModelUse>,
}

/// What makes a task one run of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occurrence {
    pub schedule: ScheduleId,
    pub name: String,
    pub action: Deed,
    pub terms: Terms,
    pub items: Vec<String>,
    pub summary: String,
    /// It changed nothing but its progress file.
    pub only_took_notes: bool,
    pub has_failed_check: bool,
    /// Its command failed, and a worker is to make it pass.
    pub is_repair: bool,
    /// When the definition that it follows was given.
    pub defined: Timestamp,
}

/// What an agent call leaves for its job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub conversation: Option<Conversation>,
    pub only_took_notes: bool,
}

/// A job's command that runs in the user's own folder: its poll, or what follows a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptJob {
    pub name: String,
    pub command: String,
    pub after: Option<Ran>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleRequest {
    Add {
        name: Option<String>,
        routine: Box<Routine>,
        now: bool,
        watched: Option<String>,
    },
    /// `which` is an id, a name or `all`.
    Steer {
        which: String,
        verb: ScheduleVerb,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleVerb {
    Now,
    Pause,
    Resume,
    Remove,
}

/// Never, for a time that no clock reaches.
pub fn seconds_after(time: Timestamp, seconds: f64) -> Timestamp {
    SignedDuration::try_from_secs_f64(seconds)
        .ok()
        .and_then(|span| time.checked_add(span).ok())
        .unwrap_or(Timestamp::MAX)
}

impl Schedule {
    pub fn new(id: ScheduleId, name: String, routine: Routine, added: Timestamp) -> Self {
        Self {
            id,
            name,
            routine,
            added,
            standing: Standing::Active,
            due_at: None,
            is_forced: false,
            serial: 0,
            runs: 0,
            failures: 0,
            failures_in_a_row: 0,
            fruitless_in_a_row: 0,
            starts: Vec::new(),
            current: None,
            last: None,
            items: Vec::new(),
            seen: Vec::new(),
            poll_error: None,
            watched: None,
            memory: Memory::default(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.standing == Standing::Active
    }

    /// When it is due, and its hourly cap allows another run.
    pub fn ready_at(&self) -> Option<Timestamp> {
        let due_at = self.due_at.filter(|_| self.is_active() || self.is_forced)?;
        let cap = self.routine.limits.max_per_hour.filter(|_| !self.is_forced);
        let oldest = cap.and_then(|cap| self.starts.iter().rev().nth(cap.saturating_sub(1) as usize));
        Some(oldest.map_or(due_at, |oldest| due_at.max(seconds_after(*oldest, HOUR))))
    }

    pub fn note_start(&mut self, now: Timestamp) {
        self.starts.retain(|start| seconds_after(*start, HOUR) > now);
        self.starts.extend(self.routine.limits.max_per_hour.map(|_| now));
    }

    pub fn ends_at(&self) -> Option<Timestamp> {
        Some(seconds_after(self.added, self.routine.limits.max_runtime_seconds?))
    }

    pub fn attention(&self) -> Option<Attention> {
        let (name, typed) = (text::one_line(&self.name), text::as_argument(&self.name));
        let (message, action) = match (&self.standing, &self.poll_error) {
            (Standing::Halted { why, has_failed: true }, _) => (
                format!("the job {name} is paused: {why}"),
                format!("Mend that, and run `looper schedule resume {typed}`."),
            ),
            (Standing::Active, Some(error)) => (
                format!("the job {name} gets no items: its command {error}"),
                "Mend the command. A running Looper keeps trying it.".to_owned(),
            ),
            _ => return None,
        };
        Some(Attention::new(AttentionKind::Schedule, message, action))
    }
}

impl fmt::Display for ScheduleId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("S{}", self.0))
    }
}

impl fmt::Display for RanResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Published => "published",
            Self::Unchanged => "unchanged",
            Self::Answered => "answered",
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        })
    }
}
