//! What has come of a run: the report for the morning after.

use schemars::JsonSchema;
use serde::Serialize;

use super::notes::NoteLine;
use super::status::{RunState, StatusReport, TaskLine};
use crate::model::{
    Attention, BlockReason, Context, Result, Results, Run, RunId, Section, Status, Task, TaskId, Usage, text,
};
use crate::report::observer::Observer;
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
    /// For each model the estimate, or else what the agent reported.
    pub cost_usd: Option<f64>,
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
    fn new(run: &Run, status: &StatusReport) -> Self {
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
            cost_usd: run.totals.usage.cost_usd(),
        }
    }

    /// `Complete: 3 of 3 tasks done`.
    pub fn headline(&self) -> String {
        let done = self.results.done.len();
        let all = done + self.left.iter().filter(|task| !task.is_cancelled).count();
        let place = self.branch.as_ref().map(|branch| format!(", on {branch}")).unwrap_or_default();
        format!("{}: {done} of {} done{place}", self.state, text::count(all, "task"))
    }

    /// Those that have anything in them. With `has_actions`, what needs the user says what to do about it.
    pub fn sections(&self, has_actions: bool) -> Vec<Section> {
        let Self { attention, results, left, notes, notices, .. } = self;
        let needs =
            attention.iter().map(|item| (item.message.clone(), has_actions.then(|| item.action.clone())));
        let left = left.iter().map(|one| (format!("{} {}", one.task, one.title), Some(one.why.clone())));
        let [done, approvals, decisions, cost] = results.sections("you");
        let sections = [
            Section { name: "Needs you", items: needs.collect() },
            done,
            approvals,
            decisions,
            Section { name: "Left", items: left.collect() },
            Section::of_lines("Notes and feedback", notes.iter().map(|note| format!("Note {note}"))),
            Section::of_lines("Worth knowing", notices.iter().cloned()),
            cost,
        ];
        sections.into_iter().filter(|section| !section.items.is_empty()).collect()
    }
}

impl Observer {
    /// The report of one run, and the status that it was made from. This compares the working directory with the work.
    pub fn report(&self, run: &RunId) -> Result<(RunReport, StatusReport)> {
        let (own, repository) = (self.of_run(run)?, self.repository.as_ref());
        let status = StatusReport::new(&own.view)
            .with_later_edits(&own.view, repository)
            .with_landings(&own.view, repository);
        let run = own.view.state.runs.get(run).ok_or("it is gone").cannot("read the run")?;
        Ok((RunReport::new(run, &status), status))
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
