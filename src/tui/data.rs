//! What the reading threads give the dashboard to show.

use crate::model::{RunId, Section, TaskId};
use crate::report::{Change, Inspection, Log, RunView, StatusReport, Subject};

/// What every screen shows of the run.
pub struct RunSummary {
    pub status: StatusReport,
    /// What the status was made from.
    pub view: RunView,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub query: DetailQuery,
    /// That of the task which it is about.
    pub run: Option<RunId>,
}

/// What a screen needs besides the summary.
#[derive(Clone, Debug, PartialEq)]
pub enum DetailQuery {
    Inspection(TaskId),
    Diff(Option<TaskId>),
    Log(Subject),
    Report,
}

pub enum Details {
    Inspection(Box<Inspection>),
    Diff(Vec<Change>),
    Log(Vec<Log>),
    /// For each backlog, or else for the latest `looper do`: its headline and its sections.
    Report(Vec<(String, Vec<Section>)>),
}

impl RunSummary {
    pub fn of(view: &RunView) -> Self {
        Self { status: StatusReport::new(view), view: view.clone() }
    }
}
