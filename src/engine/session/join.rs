//! Joins two journals that have diverged, because one run was continued in two repositories.

use jiff::Timestamp;

use crate::model::{Checkout, CheckoutId, CommitId, Detail, Entry, Event, Run, State};

/// The entry that continues with one of the two states. `line` is a commit that joins their accepted commits.
pub fn join(
    ours: &State,
    theirs: &State,
    take_ours: bool,
    line: Option<CommitId>,
    here: &CheckoutId,
    now: Timestamp,
) -> Entry {
    let mut state = if take_ours { ours.clone() } else { theirs.clone() };
    if let Some(run) = state.current.as_ref().and_then(|id| state.runs.get_mut(id)) {
        // Each side knows best what its own directories hold.
        for (side, is_ours) in [(ours, true), (theirs, false)] {
            if let Some(side) = side.current_run().filter(|side| side.id == run.id) {
                take_checkouts(run, side, |checkout| (checkout == here) == is_ours, is_ours != take_ours);
            }
        }
        if let Some(line) = line {
            (run.line.tip, run.publication) = (line, None);
        }
    }
    state.last_event = state.last_event.saturating_add(1);
    let kept = if take_ours { "ours" } else { "theirs" };
    let message = format!("Joined two journals, going on with {kept}");
    let event = Event {
        run: None,
        id: state.last_event,
        time: now,
        task: None,
        message,
        detail: Detail::Joined { kept: kept.into() },
    };
    Entry { event, state }
}

/// Takes what `side` knows of the checkouts that are `its_own`. `is_dropped` says that its line is not the one that goes on.
fn take_checkouts(run: &mut Run, side: &Run, its_own: impl Fn(&CheckoutId) -> bool, is_dropped: bool) {
    if let Some((directory, theirs)) =
        run.destination.working_directory_mut().zip(side.destination.working_directory())
    {
        for (id, known) in theirs.checkouts.iter().filter(|(id, _)| its_own(id)) {
            let diverged = known.diverged || (is_dropped && directory.checkouts.get(id) != Some(known));
            directory.checkouts.insert(id.clone(), Checkout { diverged, ..known.clone() });
        }
    }
    if let Some((file, theirs)) = run.source.task_file_mut().zip(side.source.task_file()) {
        file.hashes.extend(theirs.hashes.clone().into_iter().filter(|(id, _)| its_own(id)));
    }
}
