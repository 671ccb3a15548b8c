//! Appends to the journal: a commit for each event, and one pack and one ref update for all that wait.

use std::sync::Arc;

use super::reading::journal_ref;
use super::{derived, layout};
use crate::git::{Packs, Repository};
use crate::model::secrets::Masker;
use crate::model::{CommitId, Context, Entry, Event, Problem, Result, State, TreeId, text};

/// Only the holder of the controller's lock may have one.
pub struct Journal {
    repository: Repository,
    packs: Arc<Packs>,
    masker: Masker,
    tip: Option<(CommitId, TreeId)>,
    stored: State,
}

impl Journal {
    /// Also finishes what a crash left undone after the commit point.
    pub fn open(repository: Repository, packs: Arc<Packs>, masker: Masker) -> Result<Self> {
        let objects = repository.objects()?;
        let tip = repository.read_ref(&journal_ref())?;
        let tip = tip.map(|commit| objects.tree_of(&commit).map(|tree| (commit, tree))).transpose()?;
        let stored =
            tip.as_ref().map(|(_, tree)| layout::read(&objects, tree)).transpose()?.unwrap_or_default();
        repository.clear_ref_locks();
        if let Some(run) = &stored.run {
            let updates = derived::Updates::prepare(&repository, &objects, None, run)?;
            let _kept = updates.has_objects().then(|| packs.store(objects)).transpose()?;
            updates.apply(&repository)?;
        }
        packs.release_stale();
        Ok(Self { repository, packs, masker, tip, stored })
    }

    pub fn state(&self) -> &State {
        &self.stored
    }

    /// Returns the events as they were stored, with secrets masked.
    pub fn append(&mut self, entries: Vec<Entry>) -> Result<Vec<Event>> {
        let Some(last) = entries.last() else { return Ok(Vec::new()) };
        let objects = self.repository.objects()?;
        let (mut tip, mut before, mut events) = (self.tip.clone(), &self.stored, Vec::new());
        for Entry { event, state } in &entries {
            let mut record = serde_json::to_value(event).cannot("encode an event")?;
            self.masker.json(&mut record);
            let (parent, base) = tip.as_ref().map(|(commit, tree)| (commit, tree)).unzip();
            let mut edits = layout::edits(&objects, base, before, state)?;
            edits.push((layout::EVENT_FILE.into(), Some(layout::write_json(&objects, &record)?)));
            let tree = objects.write_tree(base, edits)?;
            let kind = record["type"].as_str().unwrap_or_default().to_owned();
            let event: Event = serde_json::from_value(record).cannot("encode an event")?;
            let commit =
                objects.write_commit(&tree, parent.as_slice(), &message(&event, &kind), event.time)?;
            (tip, before) = (Some((commit, tree)), state);
            events.push(event);
        }
        let prepare =
            |run| derived::Updates::prepare(&self.repository, &objects, self.stored.run.as_ref(), run);
        let updates = last.state.run.as_ref().map(prepare).transpose()?.unwrap_or_default();

        let _kept = self.packs.store(objects)?;
        if let Some((commit, _)) = &tip {
            self.move_tip(commit)?;
        }
        (self.tip, self.stored) = (tip, last.state.clone());
        updates.apply(&self.repository)?;
        Ok(events)
    }

    /// The compare-and-swap also fences a controller whose lock file was deleted.
    fn move_tip(&self, new: &CommitId) -> Result<()> {
        let old = self.tip.as_ref().map(|(commit, _)| commit);
        let swap = || self.repository.swap_ref(&journal_ref(), old, new);
        if swap().is_ok() {
            return Ok(());
        }
        match self.repository.read_ref(&journal_ref())? {
            now if now.as_ref() == Some(new) => Ok(()),
            // `git pack-refs` can make a swap fail although nothing moved.
            now if now.as_ref() == old => swap(),
            _ => Err(Problem::new(
                "something else moved or deleted refs/looper/journal, so this Looper stopped before publishing more",
                format!(
                    "If another Looper is running, let it finish. Otherwise run `looper` to go on from the journal as \
                     it is{}.",
                    old.map(|old| format!(
                        ", or first put it back with `git update-ref refs/looper/journal {old}`"
                    ))
                    .unwrap_or_default()
                ),
            )),
        }
    }
}

fn message(event: &Event, kind: &str) -> String {
    let task = event.task.as_ref().map(|task| format!("Looper-Task: {task}\n")).unwrap_or_default();
    format!(
        "{}\n\nLooper-Event: {kind}\nLooper-Event-Id: {}\n{task}",
        text::headline(&event.message),
        event.id
    )
}
