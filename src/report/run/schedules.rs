//! How each schedule stands. One that is due may still have to wait before it runs.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{
    Schedule, ScheduleDefinition, ScheduleOutcome, ScheduleStatus, Status, TaskId, Trigger, text,
};
use crate::report::observer::RunView;

#[derive(Clone, Serialize, JsonSchema)]
pub struct ScheduleLine {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub definition: ScheduleDefinition,
    pub state: ScheduleState,
    /// The state in words, such as `due in 3m`.
    pub description: String,
    #[schemars(with = "Option<String>")]
    pub due_at: Option<Timestamp>,
    /// The task that the schedule has open, if any.
    pub task: Option<TaskId>,
    pub waiting_items: usize,
    pub runs: u32,
    pub failures: u32,
    pub failures_in_a_row: u32,
    pub last: Option<ScheduleOutcome>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleState {
    /// It waits for its time, a change or an item.
    Waiting,
    Due,
    Running,
    Paused,
    Ended,
}

impl ScheduleLine {
    pub fn all(view: &RunView) -> Vec<Self> {
        view.state.schedules.values().map(|schedule| Self::new(schedule, view)).collect()
    }

    fn new(schedule: &Schedule, view: &RunView) -> Self {
        let (state, description) = state_of(schedule, view);
        Self {
            id: schedule.id.to_string(),
            name: schedule.name.clone(),
            definition: schedule.definition.clone(),
            state,
            description,
            due_at: schedule.ready_at(),
            task: schedule.current.clone().map(|(_, task)| task),
            waiting_items: schedule.items.len(),
            runs: schedule.runs,
            failures: schedule.failures,
            failures_in_a_row: schedule.failures_in_a_row,
            last: schedule.last.clone(),
        }
    }
}

fn state_of(schedule: &Schedule, view: &RunView) -> (ScheduleState, String) {
    let is_served = view.is_live() && view.state.session.as_ref().is_some_and(|session| !session.is_one_off);
    let task = schedule.current.as_ref().and_then(|(run, id)| view.state.runs.get(run)?.tasks.get(id));
    let due = || {
        let obstacle = match schedule.definition.trigger {
            _ if !is_served => "Looper is not running",
            _ if view.state.pause.is_some() => "the run is paused",
            _ if view.state.session.as_ref().is_some_and(|session| !session.holds.is_empty()) => {
                "the run waits for you"
            }
            Trigger::Idle if !schedule.is_forced && task.is_none() => "waiting for idle",
            _ if !view.state.attention().is_empty() && view.operations().next().is_none() => {
                "the run waits for you"
            }
            _ => "waiting for a worker",
        };
        (ScheduleState::Due, format!("due; {obstacle}"))
    };
    match (task, &schedule.status, schedule.ready_at()) {
        (Some(task), ..) if task.status == Status::Doing && is_served => {
            (ScheduleState::Running, format!("running as {}", task.spec.id))
        }
        (Some(_), ..) => due(),
        _ if schedule.is_forced => due(),
        (_, ScheduleStatus::Ended { why }, _) => (ScheduleState::Ended, format!("ended: {why}")),
        _ if schedule.ends_at().is_some_and(|end| end <= view.now) => {
            (ScheduleState::Ended, "ended: its max_runtime has passed".into())
        }
        (_, ScheduleStatus::Paused, _) => (ScheduleState::Paused, "paused by you".into()),
        (_, ScheduleStatus::Halted { why, .. }, _) => (ScheduleState::Paused, format!("paused: {why}")),
        (.., Some(time)) if time <= view.now => due(),
        (.., Some(time)) => {
            let seconds = time.duration_since(view.now).as_secs_f64().ceil();
            let cap = if schedule.due_at == Some(time) { "" } else { ", under its hourly cap" };
            (
                ScheduleState::Waiting,
                format!(
                    "due in {}{cap}",
                    text::brief_span(if seconds > 90.0 { (seconds / 60.0).round() * 60.0 } else { seconds })
                ),
            )
        }
        _ if schedule.poll_error.is_some() => (ScheduleState::Waiting, "its command fails".into()),
        _ if matches!(schedule.definition.trigger, Trigger::When { .. }) => {
            (ScheduleState::Waiting, "waiting for a new item".into())
        }
        _ => (ScheduleState::Waiting, "waiting for a change".into()),
    }
}
