//! Appends to the journal: a commit for each event, and one pack and one ref update for all that wait.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::derived;
use super::format::layout;
use super::reading::journal_ref;
use crate::git::{Objects, Packs, Repository};
use crate::model::secrets::Masker;
use crate::model::{CommitId, Context, Detail, Entry, Event, Problem, Result, State, TreeId, text};
use crate::process::crash_point;

/// Only the holder of the controller's lock may have one.
pub struct Journal {
    pub(super) repository: Repository,
    pub packs: Arc<Packs>,
    pub masker: Masker,
    pub(super) tip: Option<(CommitId, TreeId)>,
    pub(super) stored: State,
}

impl Journal {
    pub fn open(repository: Repository, masker: Masker, pack_list: PathBuf) -> Result<Self> {
        let objects = repository.objects();
        let tip = repository.read_ref(&journal_ref()).map_err(|problem| layout::damaged(&problem.cause))?;
        let read = |commit: CommitId| {
            let tree = objects.tree_of(&commit).map_err(|problem| layout::damaged(&problem.cause))?;
            Ok::<_, Problem>((layout::read(&objects, &tree)?, (commit, tree)))
        };
        let (stored, tip): (Option<State>, _) = tip.map(read).transpose()?.unzip();
        repository.clear_ref_locks();
        Ok(Self {
            packs: Arc::new(Packs::new(repository.clone(), Some(pack_list))),
            repository,
            masker,
            tip,
            stored: stored.unwrap_or_default(),
        })
    }

    /// Finishes what a crash or a half-applied fetch left undone after the commit point.
    pub fn catch_up(&self) -> Result<()> {
        if self.tip.is_none() {
            super::repair::require_no_run(&self.repository)?;
        }
        let objects = self.repository.objects();
        if let Some(missing) = self.stored.needed_commits().into_iter().find(|id| objects.commit(id).is_err())
        {
            return Err(Problem::new(
                format!("the run needs commit {missing}, which this repository lacks"),
                "If the run was fetched, fetch all of it with `looper pull REMOTE`. Otherwise run `looper doctor --repair`.",
            ));
        }
        if !self.stored.runs.is_empty() {
            let updates =
                derived::Updates::prepare(&self.repository, &objects, &State::default(), &self.stored)?;
            let _kept = self.packs.store(objects)?;
            updates.apply(&self.repository)?;
        }
        self.packs.release_stale();
        Ok(())
    }

    /// Brings a journal of an earlier format to today's. That is one commit, so a crash leaves it in one format or the other.
    pub fn migrate(&mut self) -> Result<()> {
        let format = self
            .tip
            .as_ref()
            .map(|(_, tree)| layout::read_format(&self.repository.objects(), tree))
            .transpose()?;
        let Some(from) = format.filter(|format| *format < layout::FORMAT) else { return Ok(()) };
        let (id, time, to) = (self.stored.last_event.saturating_add(1), Timestamp::now(), layout::FORMAT);
        let message = format!("Moved the journal from storage format {from} to {to}");
        let event = Event { id, time, run: None, task: None, message, detail: Detail::Migrated { from, to } };
        self.append(vec![Entry { event, state: State { last_event: id, ..self.stored.clone() } }]).map(drop)
    }

    /// Whether the ref is still where this journal last read or put it.
    pub fn is_current(&self) -> bool {
        let tip = self.tip.as_ref().map(|(commit, _)| commit);
        self.repository.read_ref(&journal_ref()).is_ok_and(|now| now.as_ref() == tip)
    }

    pub fn mask_with(&mut self, masker: Masker) {
        self.masker = masker;
    }

    pub fn state(&self) -> &State {
        &self.stored
    }

    /// Returns the events as they were stored, with secrets masked.
    pub fn append(&mut self, entries: Vec<Entry>) -> Result<Vec<Event>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let (tip, stored) = (self.tip.clone(), self.stored.clone());
        self.commit(self.repository.objects(), (tip, &stored), None, entries)
    }

    /// Writes `entries` on top of a tip and its state. `joined` is a second parent for the first of them.
    pub(super) fn commit(
        &mut self,
        objects: Objects,
        (mut tip, start): (Option<(CommitId, TreeId)>, &State),
        mut joined: Option<&CommitId>,
        entries: Vec<Entry>,
    ) -> Result<Vec<Event>> {
        let Some(last) = entries.last() else { return Ok(Vec::new()) };
        let (mut before, mut events) = (start, Vec::new());
        for Entry { event, state } in &entries {
            let mut record = serde_json::to_value(event).cannot("encode an event")?;
            self.masker.json(&mut record);
            let (parent, base) = tip.as_ref().map(|(commit, tree)| (commit, tree)).unzip();
            let mut edits = if events.is_empty() { layout::migration(&objects, base)? } else { Vec::new() };
            edits.extend(layout::edits(&objects, base, before, state)?);
            edits.push((layout::EVENT_FILE.into(), Some(layout::write_json(&objects, &record)?)));
            let tree = objects.write_tree(base, edits)?;
            let kind = record["type"].as_str().unwrap_or_default().to_owned();
            let event: Event = serde_json::from_value(record).cannot("encode an event")?;
            let parents: Vec<_> = parent.into_iter().chain(joined.take()).collect();
            let commit = objects.write_commit(&tree, &parents, &message(&event, &kind), event.time)?;
            (tip, before) = (Some((commit, tree)), state);
            events.push(event);
        }
        let updates = derived::Updates::prepare(&self.repository, &objects, start, &last.state)?;

        let _kept = self.packs.store(objects)?;
        crash_point("journal objects stored");
        if let Some((commit, _)) = &tip {
            self.move_tip(commit)?;
        }
        (self.tip, self.stored) = (tip, last.state.clone());
        crash_point("journal moved");
        updates.apply(&self.repository)?;
        Ok(events)
    }

    /// The compare-and-swap also fences a controller whose lock file was deleted.
    pub(super) fn move_tip(&self, new: &CommitId) -> Result<()> {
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
                "something else moved or deleted refs/looper/journal, so this Looper stopped before delivering more",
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
