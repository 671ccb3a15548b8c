//! What the page may read: a function for each report, with the parameters that it takes.

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use super::replies::{Activity, Plan, Report, RunRow, TaskDetail};
use super::state::Shared;
use crate::model::{OperationId, Result, RunId, TaskId};
use crate::report::{DiffRange, FileVersion, PagePosition};

/// Without `run`, a report is of the runs that `looper status` shows.
#[derive(Deserialize)]
pub struct RunQuery {
    run: Option<RunId>,
}

#[derive(Deserialize)]
pub struct ListQuery {
    run: Option<RunId>,
    /// Of the tasks in each list.
    most: usize,
}

#[derive(Deserialize)]
pub struct TaskQuery {
    run: Option<RunId>,
    id: TaskId,
}

#[derive(Deserialize)]
pub struct PatchQuery {
    old: Option<FileVersion>,
    new: Option<FileVersion>,
    from: usize,
}

#[derive(Deserialize)]
pub struct TimelineQuery {
    run: Option<RunId>,
    hours: f64,
}

#[derive(Deserialize)]
pub struct ActivityQuery {
    run: Option<RunId>,
    before: Option<u64>,
}

#[derive(Deserialize)]
pub struct LogQuery {
    operation: OperationId,
    #[serde(default)]
    name: String,
    from: Option<u64>,
    before: Option<u64>,
    find: Option<String>,
}

pub fn overview(shared: &Shared, RunQuery { run }: RunQuery) -> Result<Response> {
    let (seen, can_start) =
        (shared.observe(run.as_ref())?, shared.requests.as_ref().map(|own| own.can_start()));
    json(shared.summary(run, &seen).overview(&seen.observer.view, can_start))
}

pub fn tasks(shared: &Shared, RunQuery { run }: RunQuery) -> Result<Response> {
    let seen = shared.observe(run.as_ref())?;
    json(&shared.summary(run, &seen).tasks)
}

pub fn report(shared: &Shared, ListQuery { run, most }: ListQuery) -> Result<Response> {
    let observer = shared.observe(None)?.observer;
    let run = run.as_ref().or(observer.view.main_run().map(|run| &run.id));
    json(run.map(|run| Report::new(&observer, run, most)).transpose()?)
}

pub fn plan(shared: &Shared, ListQuery { run, most }: ListQuery) -> Result<Response> {
    json(shared.observe(run.as_ref())?.observer.view.main_run().map(|run| Plan::new(run, most)))
}

pub fn runs(shared: &Shared, _: RunQuery) -> Result<Response> {
    json(RunRow::all(&shared.observe(None)?.observer)?)
}

pub fn task(shared: &Shared, TaskQuery { run, id }: TaskQuery) -> Result<Response> {
    json(TaskDetail::new(&shared.observe(run.as_ref())?.observer, &id)?)
}

pub fn files(shared: &Shared, range: DiffRange) -> Result<Response> {
    json(shared.observe(None)?.observer.file_diffs(&range)?)
}

pub fn patch(shared: &Shared, PatchQuery { old, new, from }: PatchQuery) -> Result<Response> {
    json(shared.observe(None)?.observer.patch(old.as_ref(), new.as_ref(), from)?)
}

pub fn timeline(shared: &Shared, TimelineQuery { run, hours }: TimelineQuery) -> Result<Response> {
    json(shared.observe(run.as_ref())?.observer.timeline(hours)?)
}

pub fn activity(shared: &Shared, ActivityQuery { run, before }: ActivityQuery) -> Result<Response> {
    json(Activity::new(&shared.observe(run.as_ref())?.observer, before.unwrap_or(u64::MAX))?)
}

pub fn logs(shared: &Shared, query: LogQuery) -> Result<Response> {
    json(shared.observe(None)?.observer.log_files(&query.operation)?)
}

pub fn page(shared: &Shared, LogQuery { operation, name, from, before, find }: LogQuery) -> Result<Response> {
    let observer = shared.observe(None)?.observer;
    let place = from.map_or(PagePosition::Before(before.unwrap_or(u64::MAX)), PagePosition::From);
    json(match find {
        Some(words) => observer.search(&operation, &name, &words, from.unwrap_or(0))?,
        None => observer.page(&operation, &name, place)?,
    })
}

fn json(report: impl Serialize) -> Result<Response> {
    Ok(Json(report).into_response())
}
