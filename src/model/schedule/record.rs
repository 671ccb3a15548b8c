//! A schedule and its progress. Each time that it is due, it opens a task that no task file lists.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    AgentName, Attention, AttentionKind, ModelUse, RunId, ScheduleAction, ScheduleDefinition,
    ScheduleOptions, TaskId, text,
};

/// The name of a preflight's log, which also tells its failure from that of the project's setup.
pub const PREFLIGHT_LOG: &str = "preflight.log";
const HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScheduleId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub id: ScheduleId,
    pub name: String,
    pub definition: ScheduleDefinition,
    /// When its definition was given.
    pub added: Timestamp,
    pub status: ScheduleStatus,
    /// Absent while it waits for a change or an item.
    pub due_at: Option<Timestamp>,
    /// `looper schedule now` runs it whatever its trigger and status.
    pub is_forced: bool,
    /// The number of its latest task.
    pub serial: u64,
    /// How many of its tasks have ended since the definition was given.
    pub runs: u32,
    pub failures: u32,
    pub failures_in_a_row: u32,
    pub unchanged_in_a_row: u32,
    /// When its tasks of the last hour began.
    pub starts: Vec<Timestamp>,
    pub current: Option<(RunId, TaskId)>,
    pub last: Option<ScheduleOutcome>,
    /// What its trigger has found and no task has been given yet.
    pub items: Vec<String>,
    /// Hashes of the items that its command has printed, oldest first.
    pub seen: Vec<String>,
    pub poll_error: Option<String>,
    /// A hash of the watched files' names, sizes and times.
    pub watched: Option<String>,
    pub context: KeptContext,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ScheduleStatus {
    Active,
    /// The user has paused it.
    Paused,
    /// Looper has paused it. That needs the user only after a failure.
    Halted {
        why: String,
        has_failed: bool,
    },
    Ended {
        why: String,
    },
}

/// How one of a schedule's tasks ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleOutcome {
    pub task: TaskId,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub result: ScheduleResult,
    /// The answer, the worker's summary, or why it failed.
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleResult {
    Published,
    Unchanged,
    Answered,
    Passed,
    Failed,
    Cancelled,
}

/// What `--keep-context` carries from one of a schedule's tasks to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KeptContext {
    pub conversation: Option<Conversation>,
    /// When the conversation began, and how many tasks it has had.
    pub age: Option<(Timestamp, u32)>,
    /// Those of the latest tasks, for a new conversation to start from.
    pub summaries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: AgentName,
    pub id: String,
    /// The running totals that it last reported, if that is what it reports.
    pub counted: Vec<ModelUse>,
}

/// What a task takes from the schedule that opened it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduledTask {
    pub schedule: ScheduleId,
    pub name: String,
    pub action: ScheduleAction,
    #[serde(rename = "terms")]
    pub options: ScheduleOptions,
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

/// What an agent call leaves for the schedule that opened its task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScheduleUpdate {
    pub conversation: Option<Conversation>,
    pub only_took_notes: bool,
}

/// A schedule's command that runs in the user's own folder: its `--when` command or its `--postrun`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptRequest {
    pub name: String,
    pub command: String,
    pub after: Option<ScheduleOutcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleRequest {
    Add {
        name: Option<String>,
        definition: Box<ScheduleDefinition>,
        now: bool,
        watched: Option<String>,
    },
    /// `which` is an id, a name or `all`.
    Steer {
        which: String,
        verb: ScheduleVerb,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleVerb {
    Now,
    Pause,
    Resume,
    Remove,
}

/// A time beyond the clock's range gives the latest one that it has.
pub fn seconds_after(time: Timestamp, seconds: f64) -> Timestamp {
    SignedDuration::try_from_secs_f64(seconds)
        .ok()
        .and_then(|span| time.checked_add(span).ok())
        .unwrap_or(Timestamp::MAX)
}

impl Schedule {
    pub fn new(id: ScheduleId, name: String, definition: ScheduleDefinition, added: Timestamp) -> Self {
        Self {
            id,
            name,
            definition,
            added,
            status: ScheduleStatus::Active,
            due_at: None,
            is_forced: false,
            serial: 0,
            runs: 0,
            failures: 0,
            failures_in_a_row: 0,
            unchanged_in_a_row: 0,
            starts: Vec::new(),
            current: None,
            last: None,
            items: Vec::new(),
            seen: Vec::new(),
            poll_error: None,
            watched: None,
            context: KeptContext::default(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.status == ScheduleStatus::Active
    }

    /// When it is due, and its hourly cap allows another task.
    pub fn ready_at(&self) -> Option<Timestamp> {
        let due_at = self.due_at.filter(|_| self.is_active() || self.is_forced)?;
        let cap = self.definition.limits.max_per_hour.filter(|_| !self.is_forced);
        let oldest = cap.and_then(|cap| self.starts.iter().rev().nth(cap.saturating_sub(1) as usize));
        Some(oldest.map_or(due_at, |oldest| due_at.max(seconds_after(*oldest, HOUR))))
    }

    pub fn note_start(&mut self, now: Timestamp) {
        self.starts.retain(|start| seconds_after(*start, HOUR) > now);
        self.starts.extend(self.definition.limits.max_per_hour.map(|_| now));
    }

    pub fn ends_at(&self) -> Option<Timestamp> {
        Some(seconds_after(self.added, self.definition.limits.max_runtime_seconds?))
    }

    pub fn attention(&self) -> Option<Attention> {
        let (name, typed) = (text::one_line(&self.name), text::as_argument(&self.name));
        let (message, action) = match (&self.status, &self.poll_error) {
            (ScheduleStatus::Halted { why, has_failed: true }, _) => (
                format!("the schedule {name} is paused: {why}"),
                format!("Fix that, and run `looper schedule resume {typed}`."),
            ),
            (ScheduleStatus::Active, Some(error)) => (
                format!("the schedule {name} gets no items: its command {error}"),
                "Fix the command. A running Looper keeps trying it.".to_owned(),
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

impl ScheduleResult {
    /// What a screen calls it.
    pub fn shown(self) -> String {
        if self == Self::Published { "done".into() } else { self.to_string() }
    }
}

/// The word that a schedule's `--postrun` command gets.
impl fmt::Display for ScheduleResult {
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
