//! The runs that a controller works on, a line each.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{IssueNumber, ProjectPath, PullEnd, Run, RunId, Status, text};

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunLine {
    pub id: RunId,
    /// Its goal, or the title of its only task.
    pub title: String,
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// Null for a `looper do`.
    pub task_file: Option<ProjectPath>,
    /// Null if it delivers to the working directory.
    pub branch: Option<String>,
    pub is_complete: bool,
    /// The issue that it is to resolve.
    pub issue: Option<IssueNumber>,
    /// The issue's address, if the run delivers to that forge.
    pub issue_url: Option<String>,
    /// Its address, once it is opened.
    pub pull_request: Option<String>,
    /// Set if something on the forge has ended it.
    pub end: Option<PullEnd>,
    pub tasks_done: usize,
    /// Those that it has to finish, the done ones included.
    pub tasks: usize,
    pub cost_usd: Option<f64>,
}

impl RunLine {
    pub fn new(run: &Run) -> Self {
        let done = run.tasks().filter(|task| task.is_required() && task.status == Status::Done).count();
        let on_forge = run.source.issue().zip(run.destination.pull_request());
        Self {
            id: run.id.clone(),
            title: text::headline(
                run.single_task().map_or(&run.purpose.goal, |task| &task.spec.contract.title),
            ),
            started: run.started,
            issue_url: on_forge.map(|(issue, pull)| {
                format!("{}/{}/issues/{}", pull.link.url, issue.repository, issue.number.0)
            }),
            cost_usd: run.totals.usage.cost_usd(),
            task_file: run.source.task_file().map(|_| run.task_file.clone()),
            branch: run.destination.branch().map(|branch| branch.name.clone()),
            is_complete: run.has_done_its_work(),
            issue: run.source.issue().map(|issue| issue.number),
            pull_request: run.pull_request_url().cloned(),
            end: run.end(),
            tasks_done: done,
            tasks: done + run.tasks().filter(|task| task.is_unfinished()).count(),
        }
    }
}
