//! What the reading threads give the dashboard to show.

use jiff::Timestamp;

use crate::model::{RunId, TaskId};
use crate::report::{Change, Inspection, Log, RunView, StatusReport, Subject};

/// What every screen shows of the run.
pub struct RunSummary {
    pub time: Timestamp,
    pub status: StatusReport,
    pub runs: Vec<RunId>,
    pub is_live: bool,
    pub has_crashed: bool,
    pub is_snapshot_overdue: bool,
}

/// What a screen needs besides the summary.
#[derive(Clone, Debug, PartialEq)]
pub enum DetailQuery {
    Inspection(TaskId),
    Diff(Option<TaskId>),
    Log(Subject),
}

pub enum Details {
    Inspection(Box<Inspection>),
    Diff(Vec<Change>),
    Log(Vec<Log>),
}

impl RunSummary {
    pub fn of(view: &RunView) -> Self {
        Self {
            time: view.now,
            runs: view.state.live_runs().map(|run| run.id.clone()).collect(),
            status: StatusReport::new(view),
            is_live: view.is_live(),
            has_crashed: view.has_crashed(),
            is_snapshot_overdue: view.is_snapshot_overdue(),
        }
    }
}
