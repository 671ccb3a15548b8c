//! Scheduled jobs. Being due and running are different facts.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Scene;
use crate::model::{Ran, Routine, Schedule, Standing, Status, TaskId, Trigger, text};

#[derive(Clone, Serialize, JsonSchema)]
pub struct ScheduleLine {
    pub id: String,
    pub name: String,
    #[serde(flatten)]
    pub routine: Routine,
    pub state: ScheduleState,
    /// The state in words, such as `due in 3m`.
    pub description: String,
    #[schemars(with = "Option<String>")]
    pub due_at: Option<Timestamp>,
    /// That of the run that has begun.
    pub task: Option<TaskId>,
    pub waiting_items: usize,
    pub runs: u32,
    pub failures: u32,
    pub failures_in_a_row: u32,
    pub last: Option<Ran>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ScheduleState {
    /// For its time, a change or an item.
    Waiting,
    Due,
    Running,
    Paused,
    Ended,
}

impl ScheduleLine {
    pub fn all(scene: &Scene) -> Vec<Self> {
        scene.state.schedules.values().map(|job| Self::new(job, scene)).collect()
    }

    fn new(job: &Schedule, scene: &Scene) -> Self {
        let (state, description) = state_of(job, scene);
        Self {
            id: job.id.to_string(),
            name: job.name.clone(),
            routine: job.routine.clone(),
            state,
            description,
            due_at: job.ready_at(),
            task: job.current.clone().map(|(_, task)| task),
            waiting_items: job.items.len(),
            runs: job.runs,
            failures: job.failures,
            failures_in_a_row: job.failures_in_a_row,
            last: job.last.clone(),
        }
    }
}

fn state_of(job: &Schedule, scene: &Scene) -> (ScheduleState, String) {
    let is_served = scene.is_live() && scene.state.session.as_ref().is_some_and(|session| !session.errand);
    let task = job.current.as_ref().and_then(|(run, id)| scene.state.find_run(run)?.tasks.get(id));
    let due = || {
        let obstacle = match job.routine.trigger {
            _ if !is_served => "Looper is not running",
            _ if scene.state.pause.is_some() => "the run is paused",
            _ if scene.state.session.as_ref().is_some_and(|session| !session.holds.is_empty()) => {
                "the run waits for you"
            }
            Trigger::Idle if !job.is_forced && task.is_none() => "waiting for idle",
            _ if !scene.state.attention().is_empty() && scene.operations().next().is_none() => {
                "the run waits for you"
            }
            _ => "waiting for a worker",
        };
        (ScheduleState::Due, format!("due; {obstacle}"))
    };
    match (task, &job.standing, job.ready_at()) {
        (Some(task), ..) if task.status == Status::Doing && is_served => {
            (ScheduleState::Running, format!("running as {}", task.spec.id))
        }
        (Some(_), ..) => due(),
        _ if job.is_forced => due(),
        (_, Standing::Ended { why }, _) => (ScheduleState::Ended, format!("ended: {why}")),
        _ if job.ends_at().is_some_and(|end| end <= scene.now) => {
            (ScheduleState::Ended, "ended: its max_runtime has passed".into())
        }
        (_, Standing::Paused, _) => (ScheduleState::Paused, "paused by you".into()),
        (_, Standing::Halted { why, .. }, _) => (ScheduleState::Paused, format!("paused: {why}")),
        (.., Some(time)) if time <= scene.now => due(),
        (.., Some(time)) => {
            let seconds = time.duration_since(scene.now).as_secs_f64().ceil();
            let cap = if job.due_at == Some(time) { "" } else { ", under its hourly cap" };
            (
                ScheduleState::Waiting,
                format!(
                    "due in {}{cap}",
                    text::brief_span(if seconds > 90.0 { (seconds / 60.0).round() * 60.0 } else { seconds })
                ),
            )
        }
        _ if job.poll_error.is_some() => (ScheduleState::Waiting, "its command fails".into()),
        _ if matches!(job.routine.trigger, Trigger::When { .. }) => {
            (ScheduleState::Waiting, "waiting for a new item".into())
        }
        _ => (ScheduleState::Waiting, "waiting for a change".into()),
    }
}
