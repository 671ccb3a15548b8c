//! What has happened, as far back as the dashboard remembers.

use std::collections::VecDeque;

use jiff::Timestamp;

use crate::model::{Detail, Event, RunId, TaskId, text};
use crate::report::{LiveEvent, Tone};

const ENTRIES_KEPT: usize = 10_000;
const OUTCOMES_KEPT: usize = 200;

#[derive(Clone)]
pub struct Entry {
    /// Counts up as entries arrive.
    pub serial: u64,
    pub time: Timestamp,
    pub run: Option<RunId>,
    pub task: Option<TaskId>,
    pub message: String,
    pub tone: Tone,
    is_outcome: bool,
}

/// Outcomes are also kept apart, so that no amount of activity crowds them out.
#[derive(Default)]
pub struct History {
    pub entries: VecDeque<Entry>,
    pub outcomes: VecDeque<Entry>,
    pub count: u64,
}

impl History {
    pub fn push(&mut self, entry: Entry) {
        self.count += 1;
        let entry = Entry { serial: self.count, ..entry };
        let lists = [(&mut self.entries, ENTRIES_KEPT), (&mut self.outcomes, OUTCOMES_KEPT)];
        for (list, most) in lists.into_iter().take(if entry.is_outcome { 2 } else { 1 }) {
            list.push_back(entry.clone());
            list.drain(..list.len().saturating_sub(most));
        }
    }
}

impl From<Event> for Entry {
    fn from(Event { time, run, task, message, detail, .. }: Event) -> Self {
        use Detail::*;
        let (tone, is_outcome) = match detail {
            Integrated { .. } | Complete { .. } | AlreadyGreen {} => (Tone::Good, true),
            Blocked { .. } | CheckFailed { .. } | Fault { .. } | Conflict { .. } => (Tone::Bad, true),
            Paused { .. } | BudgetReached { .. } | RedBase { .. } | Backoff { .. } => (Tone::Action, true),
            Reviewed { .. } | Planned { .. } | TaskAdded { .. } | Approved { .. } => (Tone::Plain, true),
            Replied { .. } | Judged { .. } | ScheduleEnded { .. } => (Tone::Plain, true),
            SchedulePaused { .. } | SchedulePolled { .. } => (Tone::Action, true),
            CheckPassed { .. } | CheckReused { .. } | Proved { .. } => (Tone::Good, false),
            NodeLost { .. } | Rejected { .. } | Repair { .. } | SetupFailed { .. } | Stalled { .. } => {
                (Tone::Action, false)
            }
            Checkpoint { .. } | Placed { .. } | Candidate { .. } | Publishing { .. } | Runtime { .. } => {
                (Tone::Quiet, false)
            }
            _ => (Tone::Plain, false),
        };
        Self { serial: 0, time, run, task, message: text::one_line(&message), tone, is_outcome }
    }
}

impl From<LiveEvent> for Entry {
    fn from(LiveEvent { time, task, message, .. }: LiveEvent) -> Self {
        Self {
            serial: 0,
            time,
            run: None,
            task,
            message: text::one_line(&message),
            tone: Tone::Quiet,
            is_outcome: false,
        }
    }
}
