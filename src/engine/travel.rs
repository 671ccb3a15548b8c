//! A run that was last continued in another checkout, or in two at once.

use jiff::Timestamp;

use super::turn::Turn;
use crate::model::{
    Backlog, Checkout, CheckoutId, CommitId, Detail, Entry, Event, Listing, Run, State, Status,
    TaskFileState, text,
};

impl Turn<'_> {
    /// Whether this checkout's task file is just an earlier copy of the run's, with no edit of the user's.
    pub fn is_earlier_copy(&self, found: &TaskFileState) -> bool {
        let place = &self.core.place;
        let TaskFileState::Valid(backlog) = found else { return *found == TaskFileState::Missing };
        self.run.task_files.get(&place.checkout) == Some(&text::digest(backlog.text.as_bytes()))
            || place.committed_backlog.as_ref().is_some_and(|committed| committed.text == backlog.text)
    }

    /// Notes what the last checkout's task file says, so that an edit there can be told from its age.
    pub fn remember_copy_left(&mut self) {
        let Some(left) = self.run.task_file_at.clone() else { return };
        if !self.run.statuses_left.contains_key(&left) {
            let open = self.run.tasks().filter(|task| task.spec.status != Status::Done);
            let statuses = open.map(|task| (task.spec.id.clone(), task.spec.status)).collect();
            self.run.statuses_left.insert(left, statuses);
        }
    }

    /// For an earlier copy that the user has edited. What they changed in it counts; any other status, or
    /// a missing task, says only that the copy is old.
    pub fn discount_staleness(&mut self, backlog: &Backlog) {
        let place = &self.core.place;
        let left = self.run.statuses_left.get(&place.checkout).cloned();
        let before_edit = |id| match &left {
            Some(statuses) => Some(statuses.get(&id).copied().unwrap_or(Status::Done)),
            None => place
                .committed_backlog
                .as_ref()?
                .tasks
                .iter()
                .find(|spec| spec.id == id)
                .map(|spec| spec.status),
        };
        for id in self.run.tasks.keys().cloned().collect::<Vec<_>>() {
            let Some(task) = self.run.task_mut(&id).filter(|task| task.listing == Listing::Listed) else {
                continue;
            };
            match backlog.tasks.iter().find(|spec| spec.id == id) {
                Some(spec) => task.spec.status = before_edit(id).unwrap_or(spec.status),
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
            for (id, known) in side.checkouts.iter().filter(|(id, _)| knows(id)) {
                let diverged =
                    known.diverged || (is_ours != take_ours && run.checkouts.get(id) != Some(known));
                run.checkouts.insert(id.clone(), Checkout { diverged, ..known.clone() });
            }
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
        run: None,
        id: state.last_event,
        time: now,
        task: None,
        message,
        detail: Detail::Joined { kept: kept.into() },
    };
    Entry { event, state }
}
