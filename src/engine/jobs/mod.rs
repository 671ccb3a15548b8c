//! Scheduled jobs. They belong to the repository, and each of their runs is a task of the backlog's current run.

mod requests;
mod runs;
mod triggers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::core::Core;
use crate::model::{OperationId, Schedule, ScheduleId, Trigger};

/// What is known of the jobs only for the length of one session.
#[derive(Default)]
pub struct Agenda {
    /// Unlike a retry, this is no reason to call the run busy.
    pub wake_at: Option<Timestamp>,
    /// Those that are due, and for which the user's latest edits have been asked for.
    announced: BTreeSet<ScheduleId>,
    have_run: BTreeSet<ScheduleId>,
    /// Since a task of the backlog last got a worker.
    pub have_had_a_turn: BTreeSet<ScheduleId>,
    next_polls: BTreeMap<ScheduleId, Timestamp>,
    /// Polls and postruns.
    scripts: BTreeMap<OperationId, ScheduleId>,
}

impl Core {
    fn schedule_mut(&mut self, id: ScheduleId) -> Option<&mut Schedule> {
        self.state.schedules.get_mut(&id).map(Arc::make_mut)
    }

    fn schedules(&self) -> Vec<Arc<Schedule>> {
        self.state.schedules.values().cloned().collect()
    }

    /// Whether `time` has come. If not, the engine is woken then.
    fn has_reached(&mut self, time: Timestamp) -> bool {
        if time > self.now {
            self.agenda.wake_at = Some(self.agenda.wake_at.map_or(time, |known| known.min(time)));
        }
        time <= self.now
    }

    /// Polls go on for ever, so a run is at rest beside them. Only a job's first is waited for.
    pub fn is_routine_poll(&self, label: &crate::model::Label) -> bool {
        label.kind == crate::model::OperationKind::Poll
            && self.agenda.scripts.get(&label.id).is_some_and(|job| self.agenda.next_polls.contains_key(job))
    }

    pub fn has_due_job(&self) -> bool {
        !self.agenda.announced.is_empty()
    }
}

fn waits_for_idle(schedule: &Schedule) -> bool {
    schedule.routine.trigger == Trigger::Idle && !schedule.is_forced
}
