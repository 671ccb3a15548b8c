//! A run that was last continued in another checkout, or in two at once.

use jiff::Timestamp;

use super::turn::Turn;
use crate::model::{
    Backlog, CheckoutId, CommitId, Detail, Entry, Event, Listing, Run, State, TaskFileState, text,
};

impl Turn<'_> {
    /// Whether this checkout's task file is just an earlier copy of the run's, with no edit of the user's.
    pub fn is_earlier_copy(&self, found: &TaskFileState) -> bool {
        let place = &self.core.place;
        let TaskFileState::Valid(backlog) = found else { return *found == TaskFileState::Missing };
        let digest = Some(text::digest(backlog.text.as_bytes()));
        digest.as_ref() == self.run.task_files.get(&place.checkout) || digest == place.committed_task_file
    }

    /// For an earlier copy that the user has edited. Their wording counts, but a status or a missing task
    /// says only that the copy is old.
    pub fn discount_staleness(&mut self, backlog: &Backlog) {
        for id in self.run.tasks.keys().cloned().collect::<Vec<_>>() {
            let Some(task) = self.run.task_mut(&id).filter(|task| task.listing == Listing::Listed) else {
                continue;
            };
            match backlog.tasks.iter().find(|spec| spec.id == id) {
                Some(spec) => task.spec.status = spec.status,
                None => task.listing = Listing::Unwritten,
            }
        }
    }
}

pub fn was_elsewhere(run: &Run, here: &CheckoutId) -> bool {
    run.task_file_at.as_ref().is_some_and(|checkout| checkout != here)
}

/// The entry that continues with one of two diverged states. `line` joins the two accepted commits.
pub fn join(
    ours: &State,
    theirs: &State,
    take_ours: bool,
    line: Option<CommitId>,
    here: &CheckoutId,
    now: Timestamp,
) -> Entry {
    let mut state = if take_ours { ours.clone() } else { theirs.clone() };
    if let Some(run) = &mut state.run {
        // Each side knows best what its own directories hold.
        for (side, is_ours) in [(ours, true), (theirs, false)] {
            let Some(side) = side.run.as_ref().filter(|side| side.id == run.id) else { continue };
            let knows = |checkout: &&CheckoutId| (*checkout == here) == is_ours;
            run.checkouts.extend(
                side.checkouts
                    .iter()
                    .filter(|(id, _)| knows(id))
                    .map(|(id, known)| (id.clone(), known.clone())),
            );
            run.task_files.extend(
                side.task_files
                    .iter()
                    .filter(|(id, _)| knows(id))
                    .map(|(id, known)| (id.clone(), known.clone())),
            );
        }
        if let Some(line) = line {
            (run.accepted, run.publication) = (line, None);
        }
    }
    state.last_event = state.last_event.saturating_add(1);
    let kept = if take_ours { "ours" } else { "theirs" };
    let message = format!("Joined two journals, going on with {kept}");
    let event = Event {
        id: state.last_event,
        time: now,
        task: None,
        message,
        detail: Detail::Joined { kept: kept.into() },
    };
    Entry { event, state }
}
