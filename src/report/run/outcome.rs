//! What has come of a run: the report for the morning after.

use schemars::JsonSchema;
use serde::Serialize;

use super::notes::NoteLine;
use super::status::{RunState, StatusReport, TaskLine};
use crate::model::{Attention, BlockReason, Results, Run, RunId, Status, Task, TaskId, Usage, text};
use crate::report::run::notices::other_notices;
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Serialize, JsonSchema)]
pub struct RunReport {
    schema_version: u32,
    pub run: RunId,
    pub state: RunState,
    pub goal: Option<String>,
    /// Where the run delivers, if not to the working directory.
    pub branch: Option<String>,
    /// What needs the user.
    pub attention: Vec<Attention>,
    /// Its address, once the run has one.
    pub pull_request: Option<String>,
    #[serde(flatten)]
    pub results: Results,
    pub left: Vec<LeftTask>,
    pub notes: Vec<NoteLine>,
    pub notices: Vec<String>,
    pub usage: Usage,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftTask {
    pub task: TaskId,
    pub title: String,
    pub why: String,
    pub is_cancelled: bool,
}

impl RunReport {
    /// `status` is that of `run` alone.
    pub fn new(run: &Run, status: &StatusReport) -> Self {
        let is_left =
            |line: &&TaskLine| line.status != Status::Done && (line.required || line.reason.is_some());
        Self {
            schema_version: SCHEMA_VERSION,
            run: run.id.clone(),
            state: status.state,
            goal: status.goal.clone(),
            branch: status.branch.clone(),
            attention: status.attention.clone(),
            pull_request: run.pull_request_url().cloned(),
            results: Results::of(run),
            left: status
                .tasks
                .iter()
                .filter(is_left)
                .map(|line| LeftTask::new(line, run.task(&line.id)))
                .collect(),
            notes: status.notes.clone(),
            notices: other_notices(run),
            usage: run.totals.usage.clone(),
        }
    }
}

impl LeftTask {
    fn new(line: &TaskLine, task: Option<&Task>) -> Self {
        let blockers = task.map(|task| task.desired_spec().obstacle.blockers).unwrap_or_default();
        let why = match (line.reason, blockers.first()) {
            (Some(BlockReason::Cancelled), _) => "cancelled".to_owned(),
            _ if line.for_operator => "left to a person".to_owned(),
            (Some(_), Some(blocker)) => format!("blocked: {blocker}"),
            (Some(_), None) => "blocked".to_owned(),
            _ if !line.waiting_for.is_empty() => format!("waits for {}", text::list(&line.waiting_for)),
            _ if task.is_some_and(|task| task.redo.is_some()) => "sent back for rework".to_owned(),
            _ if line.status == Status::Doing => "begun, and its files are kept".to_owned(),
            _ => "not begun".to_owned(),
        };
        Self {
            is_cancelled: task.is_some_and(Task::is_cancelled),
            task: line.id.clone(),
            title: line.title.clone(),
            why,
        }
    }
}
