//! How long a run and its tasks have taken, in seconds. What was not recorded is null, not zero.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Run, Task, TaskId, Times};
use crate::report::observer::RunView;
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Timing {
    schema_version: u32,
    /// Whether any time was recorded.
    pub available: bool,
    /// False if a crash hid the end of a controller or a process.
    pub history_complete: bool,
    #[schemars(with = "Option<String>")]
    pub recorded_since: Option<Timestamp>,
    /// From the first activity to the last, or to now while a controller runs.
    pub elapsed_seconds: Option<f64>,
    /// While any process ran, overlaps counted once.
    pub active_seconds: Option<f64>,
    /// Every process, summed.
    pub worker_seconds: Option<f64>,
    /// While a controller ran, idle or not.
    pub controller_seconds: Option<f64>,
    /// What counts against `max_runtime`.
    pub runtime_seconds: Option<f64>,
    /// Controllers that crashed. Each counts up to its last event.
    pub unknown_sessions: u32,
    /// Processes whose end nobody saw. They add no time.
    pub unknown_processes: u32,
    pub tasks: BTreeMap<TaskId, TaskTiming>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct TaskTiming {
    pub available: bool,
    pub history_complete: bool,
    /// Its agents, with their setup and repairs.
    pub worker_seconds: Option<f64>,
    /// Its checks, with their setup and assessment.
    pub check_seconds: Option<f64>,
    /// Diagnosis and hooks.
    pub other_seconds: Option<f64>,
    pub active_seconds: Option<f64>,
    pub elapsed_seconds: Option<f64>,
    pub attempts: u32,
    pub worker_calls: u32,
    pub repairs: u32,
    pub unknown_ends: u32,
}

impl Timing {
    pub fn new(view: &RunView) -> Self {
        let runs: Vec<_> = view.state.live_runs().map(|run| up_to_now(run, view)).collect();
        let main = view.main_run().and_then(|main| runs.iter().find(|run| run.id == main.id));
        let totals = main.map(|run| run.totals.clone()).unwrap_or_default();
        let (times, is_counting) =
            (&totals.times, view.state.session.as_ref().is_some_and(|session| !session.is_one_off));
        let is_live = is_counting
            && view.is_live()
            && main.is_some_and(|run| run.source.objective().is_none() || run.is_pending_objective());
        let since_last_event =
            view.state.last_event_at.filter(|_| is_live).map_or(0.0, |last| between(last, view.now));
        let unknown_sessions = totals
            .unknown_sessions
            .saturating_add((is_counting && main.is_some() && view.has_crashed()).into());
        let recorded = |seconds| times.first.map(|_| rounded(seconds));
        let tasks = runs.iter().rev().flat_map(|run| {
            run.tasks()
                .filter(|task| task.listing != crate::model::Listing::Removed)
                .map(|task| (task.spec.id.clone(), TaskTiming::new(task)))
        });
        Self {
            schema_version: SCHEMA_VERSION,
            available: times.first.is_some(),
            history_complete: unknown_sessions == 0 && times.unknown_ends == 0,
            recorded_since: times.first,
            elapsed_seconds: elapsed(times, is_live.then_some(view.now)),
            active_seconds: recorded(times.active_seconds),
            worker_seconds: recorded(times.worker_seconds + times.check_seconds + times.other_seconds),
            controller_seconds: recorded(totals.controller_seconds + since_last_event),
            runtime_seconds: main.map(|_| totals.runtime_seconds),
            unknown_sessions,
            unknown_processes: times.unknown_ends,
            tasks: tasks.collect(),
        }
    }
}

impl TaskTiming {
    pub fn of(task: &Task, run: Option<&Run>, view: &RunView) -> Self {
        let run = run.map(|run| up_to_now(run, view));
        let current = run.as_ref().and_then(|run| run.tasks.get(&task.spec.id));
        Self::new(current.map_or(task, AsRef::as_ref))
    }

    fn new(Task { totals, .. }: &Task) -> Self {
        let times = &totals.times;
        let recorded = |seconds| times.first.map(|_| rounded(seconds));
        Self {
            available: times.first.is_some(),
            history_complete: times.unknown_ends == 0,
            worker_seconds: recorded(times.worker_seconds),
            check_seconds: recorded(times.check_seconds),
            other_seconds: recorded(times.other_seconds),
            active_seconds: recorded(times.active_seconds),
            elapsed_seconds: elapsed(times, None),
            attempts: totals.attempts,
            worker_calls: totals.worker_calls,
            repairs: totals.repairs,
            unknown_ends: times.unknown_ends,
        }
    }
}

/// The run with its running operations counted as if they ended now. With no live controller, their ends count as unknown.
pub(in crate::report) fn up_to_now(run: &Run, view: &RunView) -> Run {
    let (mut run, mut running) = (run.clone(), view.operations());
    while let Some(operation) = running.next() {
        if operation.label.run == run.id {
            let seconds =
                operation.started.filter(|_| view.is_live()).map(|started| between(started, view.now));
            run.record_time(operation, seconds, running.clone(), view.now);
        }
    }
    run
}

fn elapsed(times: &Times, now: Option<Timestamp>) -> Option<f64> {
    Some(rounded(between(times.first?, now.or(times.last)?)))
}

fn between(start: Timestamp, end: Timestamp) -> f64 {
    end.duration_since(start).as_secs_f64().max(0.0)
}

fn rounded(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}
