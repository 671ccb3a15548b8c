//! The runs that a controller works on, a line each.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{IssueNumber, ProjectPath, PullEnd, Run, RunId, Status};

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunLine {
    pub id: RunId,
    /// Null for a `looper do`.
    pub task_file: Option<ProjectPath>,
    /// Null if it delivers to the working directory.
    pub branch: Option<String>,
    pub is_complete: bool,
    /// The issue that it is to resolve.
    pub issue: Option<IssueNumber>,
    /// Its address, once it is opened.
    pub pull_request: Option<String>,
    /// Set if something on the forge has ended it.
    pub end: Option<PullEnd>,
    pub tasks_done: usize,
    /// Those that it has to finish, the done ones included.
    pub tasks: usize,
}

impl RunLine {
    pub fn new(run: &Run) -> Self {
        let done = run.tasks().filter(|task| task.is_required() && task.status == Status::Done).count();
        Self {
            id: run.id.clone(),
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
