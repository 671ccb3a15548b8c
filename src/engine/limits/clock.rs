//! When the machine's clock is set back, every time that Looper waits for moves with it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::engine::context::runs::Runs;
use crate::model::{Red, RedCause};

pub fn set_back(runs: &mut Runs, by: Duration) {
    let shift = |time: &mut Timestamp| *time = time.checked_sub(by).unwrap_or(*time);
    let shared = &mut runs.shared;
    let state = &mut shared.state;
    state.last_event_at.iter_mut().chain(&mut shared.task_file.written_at).for_each(shift);
    state.operations.values_mut().flat_map(|running| &mut running.started).for_each(shift);
    shared.schedules.next_polls.values_mut().for_each(shift);
    for schedule in state.schedules.values_mut().map(Arc::make_mut) {
        let began = schedule.context.age.iter_mut().map(|(began, _)| began);
        schedule.due_at.iter_mut().chain(&mut schedule.starts).chain(began).for_each(shift);
        shift(&mut schedule.added);
    }
    for run in state.runs.values_mut() {
        run.retries.outages.values_mut().for_each(|outage| shift(&mut outage.until));
        if let Some(Red { cause: RedCause::Machine { retry_at, .. }, .. }) = &mut run.health.red {
            shift(retry_at);
        }
        // A task knows its schedule's definition by this time.
        for task in run.tasks.values_mut().filter(|task| task.is_scheduled()).map(Arc::make_mut) {
            task.scheduled.iter_mut().for_each(|own| shift(&mut own.defined));
        }
    }
}
