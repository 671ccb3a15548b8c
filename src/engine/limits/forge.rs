//! Waits out a forge that fails. No task is charged for that.

use crate::engine::context::forge_memory::ForgeTimer;
use crate::engine::context::shared::Shared;
use crate::model::{Detail, ForgeError, Problem, Run, text};

/// If not, the engine is woken in time.
pub fn may_try(shared: &mut Shared, timer: &ForgeTimer) -> bool {
    let Some(time) = timer.retry_at.filter(|time| *time > shared.now) else { return true };
    if timer.hold.is_none() && !shared.is_ending() && !shared.is_one_off() {
        shared.retry_no_later_than(time);
    } else if shared.watches_forge() {
        shared.has_reached(time);
    }
    false
}

/// Whether it is time for a look although the run has nothing to tell.
pub fn is_poll_due(shared: &mut Shared, timer: &ForgeTimer) -> bool {
    let Some(last) = timer.succeeded_at else { return true };
    // A clock that was set back must not put it off.
    let next =
        last.checked_add(shared.settings.poll).ok().filter(|_| last <= shared.now).unwrap_or(shared.now);
    shared.watches_forge() && shared.has_reached(next)
}

/// Only the first failure and the first success after it are events, so a long outage does not fill the journal.
pub fn note_outcome(
    shared: &mut Shared,
    run: Option<&Run>,
    timer: &mut ForgeTimer,
    error: Option<&ForgeError>,
) {
    let is_news = match error {
        Some(error) => timer.fail(error, shared.now, shared.settings.rate_limit_max),
        None => timer.succeed(shared.now),
    };
    if is_news {
        let error = error.map(|error| Problem::from(error.clone()).cause);
        let message = error.as_ref().map_or_else(
            || "The forge answers again".to_owned(),
            |cause| format!("Looper is waiting to try the forge again: {}", text::flattened(cause)),
        );
        shared.record(run, None, message, Detail::ForgeReached { error });
    }
}
