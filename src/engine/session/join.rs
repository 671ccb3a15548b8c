//! Joins two journals that have diverged, because one run was continued in two repositories.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{
    Checkout, CheckoutId, CommitId, Detail, Entry, Event, Import, Listing, Note, Run, State, Status, Task,
    TaskId, TaskSpec, text,
};

pub struct Diverged<'a> {
    /// The last state that both had.
    pub shared: &'a State,
    pub ours: &'a State,
    pub theirs: &'a State,
}

/// The entry that continues with one of the two states. `line` is a commit that joins their accepted commits.
pub fn join(
    &Diverged { shared, ours, theirs }: &Diverged,
    take_ours: bool,
    line: Option<CommitId>,
    here: &CheckoutId,
    now: Timestamp,
) -> Entry {
    let (mut state, dropped) = if take_ours { (ours.clone(), theirs) } else { (theirs.clone(), ours) };
    let remarks: String =
        dropped.current_run().map(|run| keep_requests(&mut state, run, shared)).unwrap_or_default();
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
    let message = format!("Joined two journals, going on with {kept}.{remarks}");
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

/// What was asked for on the side that is dropped is still wanted, so its new tasks, imports and notes are carried over.
/// Returns sentences that say what is carried over and what is not.
fn keep_requests(state: &mut State, dropped: &Run, shared: &State) -> String {
    let before = shared.runs.get(&dropped.id);
    let earlier = |task: &Task| before.and_then(|run| run.task(&task.spec.id));
    let Some(run) = state.runs.get_mut(&dropped.id) else {
        let open = text::list(dropped.tasks().filter(|task| task.is_unfinished()).map(|task| &task.spec.id));
        return if open.is_empty() {
            open
        } else {
            format!(" The other side's run {} is set aside, with {open} open.", dropped.id)
        };
    };
    let is_kept = |task: &Task| run.tasks().any(|kept| kept.contract_hash == task.contract_hash);
    let different = dropped.listed_tasks().into_iter().filter(|task| !is_kept(task));
    let (added, known): (Vec<_>, Vec<_>) = different.partition(|task| earlier(task).is_none());
    let rewritten =
        known.iter().filter(|task| earlier(task).is_some_and(|old| old.contract_hash != task.contract_hash));
    let rewritten = text::list(rewritten.map(|task| &task.spec.id));

    let (mut taken, mut ids) =
        (added.iter().map(|task| task.spec.id.clone()).collect::<HashSet<_>>(), BTreeMap::new());
    for id in added.iter().map(|task| &task.spec.id) {
        let free = if run.tasks.contains_key(id) { run.free_id('T', &taken) } else { id.clone() };
        taken.insert(free.clone());
        ids.insert(id, free);
    }
    let rename = |id: &TaskId| ids.get(id).unwrap_or(id).clone();
    for task in &added {
        // Work that was done for it is on the line that is dropped.
        let status = if task.is_open() || task.is_proven() { Status::Todo } else { task.status };
        let depends_on = task.spec.depends_on.iter().map(rename).collect();
        let spec = TaskSpec { id: rename(&task.spec.id), status, depends_on, ..task.spec.clone() };
        run.tasks.insert(
            spec.id.clone(),
            Arc::new(Task { provenance: task.provenance, ..Task::new(spec, Listing::Unwritten) }),
        );
    }
    let is_new = |import: &&Import| {
        before
            .into_iter()
            .chain([&*run])
            .flat_map(|run| &run.planning.imports)
            .all(|known| known.digest != import.digest)
    };
    let imports: Vec<_> = dropped.planning.imports.iter().filter(is_new).cloned().collect();
    let mut carried: Vec<_> = ids.values().map(ToString::to_string).collect();
    carried.extend(imports.iter().map(|import| import.name.clone()));
    for note in dropped.notes.added_since(before.map(|run| &run.notes)) {
        let task = note.task.as_ref().map(rename);
        if !run.notes.in_force().any(|(_, kept)| kept.task == task && kept.text == note.text) {
            carried.push(format!("note {}", run.notes.add(Note::new(task, note.text.clone()))));
        }
    }
    let carried = text::list(carried);
    run.planning.imports.extend(imports);

    let mut remarks = String::new();
    if !carried.is_empty() {
        (run.finish.stage, run.finish.checked_with, run.finish.edits) = Default::default();
        remarks += &format!(" Added on the other side, and kept: {carried}.");
    }
    if !rewritten.is_empty() {
        remarks += &format!(" The other side's new wording of {rewritten} is not kept.");
    }
    remarks
}
