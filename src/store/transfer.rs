//! Moves a run between repositories. No history is ever overwritten: refs only move forward, and where two
//! have diverged, a commit joins them.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::format::layout;
use super::journal::Journal;
use super::reading::journal_ref;
use crate::git::{Objects, RefName, Repository};
use crate::model::{CommitId, Entry, Problem, Result, State};
use crate::process::LogError;

const JOURNAL: &str = "journal";

pub fn push(repository: &Repository, remote: &str, with_evidence: bool) -> Result<()> {
    repository.push_run(remote, (!with_evidence).then(|| RefName::looper("evidence/*")).as_ref())
}

/// Gets what a fetch into a partial clone left out.
pub fn complete_fetch(repository: &Repository) -> Result<()> {
    let lacks_last_event = || {
        let Ok(Some(tip)) = repository.read_ref(&journal_ref()) else { return false };
        let read = |objects: Objects| objects.file(&objects.tree_of(&tip)?, layout::EVENT_FILE);
        read(repository.objects()).is_err()
    };
    if repository.is_partial_clone() && lacks_last_event() {
        repository.fetch_missing_objects(&RefName::looper("evidence/*"))?;
    }
    Ok(())
}

/// A fetched run that has not been taken yet. Its refs go when this does.
pub struct Incoming {
    repository: Repository,
    refs: BTreeMap<String, CommitId>,
    tip: CommitId,
    pub state: State,
}

/// How the fetched journal stands to the local one.
#[derive(Clone, Copy, PartialEq)]
pub enum Relation {
    NothingNew,
    Newer,
    Diverged,
}

impl Incoming {
    pub fn fetch(repository: &Repository, remote: &str) -> Result<Self> {
        discard(repository)?;
        repository.fetch_run(remote)?;
        let read = || {
            let refs: BTreeMap<_, _> = repository.list_refs(&RefName::incoming(""))?.into_iter().collect();
            let tip = refs.get(JOURNAL).cloned().ok_or_else(|| {
                Problem::new(
                    format!("{remote} has no run"),
                    "Send one there with `looper push`; a plain `git push` does not.",
                )
            })?;
            let objects = repository.objects();
            let state = layout::read(&objects, &objects.tree_of(&tip)?);
            let state = state.map_err(|problem| {
                Problem::new(
                    format!("in {remote}: {problem}"),
                    format!("Nothing was taken. There: {}", problem.remedy),
                )
            })?;
            Ok(Self { repository: repository.clone(), refs, tip, state })
        };
        read().inspect_err(|_| drop(discard(repository)))
    }

    pub fn evidence_count(&self) -> usize {
        self.refs.keys().filter(|name| name.starts_with("evidence/")).count()
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        discard(&self.repository).log_error("remove the fetched refs");
    }
}

pub(super) fn discard(repository: &Repository) -> Result<()> {
    let names =
        repository.list_refs(&RefName::incoming(""))?.into_iter().map(|(name, _)| RefName::incoming(name));
    repository.delete_refs(names)
}

impl Journal {
    pub fn relation_to(&self, incoming: &Incoming) -> Result<Relation> {
        let Some((ours, _)) = &self.tip else { return Ok(Relation::Newer) };
        Ok(
            match (
                self.repository.contains(ours, &incoming.tip)?,
                self.repository.contains(&incoming.tip, ours)?,
            ) {
                (true, _) => Relation::NothingNew,
                (false, true) => Relation::Newer,
                (false, false) => Relation::Diverged,
            },
        )
    }

    /// The state at which the two journals parted. It is empty if they never had an event in common.
    pub fn last_shared_state(&self, incoming: &Incoming) -> Result<State> {
        let shared =
            self.tip.as_ref().map(|(ours, _)| self.repository.merge_base(ours, &incoming.tip)).transpose()?;
        let objects = self.repository.objects();
        shared
            .flatten()
            .map_or_else(|| Ok(State::default()), |commit| layout::read(&objects, &objects.tree_of(&commit)?))
    }

    /// For a journal that is not [`Relation::Diverged`].
    pub fn take(&mut self, incoming: &Incoming) -> Result<()> {
        let is_newer = self.relation_to(incoming)? == Relation::Newer;
        self.take_other_refs(incoming, !is_newer)?;
        if is_newer {
            self.move_tip(&incoming.tip)?;
            self.tip = Some((incoming.tip.clone(), self.repository.objects().tree_of(&incoming.tip)?));
            self.stored = incoming.state.clone();
        }
        self.catch_up()
    }

    /// Goes on with one side's state. `entry` gets the commit that joins the two accepted lines, if any.
    pub fn join(
        &mut self,
        incoming: &Incoming,
        take_ours: bool,
        entry: impl FnOnce(&State, Option<CommitId>) -> Entry,
    ) -> Result<()> {
        self.take_other_refs(incoming, take_ours)?;
        let objects = self.repository.objects();
        let theirs = (Some((incoming.tip.clone(), objects.tree_of(&incoming.tip)?)), incoming.state.clone());
        let ours = (self.tip.clone(), self.stored.clone());
        let ((tip, state), (other_tip, other)) = if take_ours { (ours, theirs) } else { (theirs, ours) };
        let line = state
            .current_run()
            .zip(other.current_run())
            .filter(|(kept, _)| kept.destination.working_directory().is_some())
            .map(|(kept, dropped)| self.joined(&objects, &kept.line.tip, &dropped.line.tip));
        let entry = entry(&self.stored, line.transpose()?);
        self.commit(objects, (tip, &state), other_tip.as_ref().map(|(commit, _)| commit), vec![entry])?;
        self.catch_up()
    }

    /// Every ref but the journal. The current run's line follows from the journal afterwards.
    fn take_other_refs(&self, incoming: &Incoming, prefer_ours: bool) -> Result<()> {
        let objects = self.repository.objects();
        let own: BTreeMap<_, _> = self.repository.list_refs(&RefName::looper(""))?.into_iter().collect();
        let mut updates = Vec::new();
        for (name, theirs) in
            incoming.refs.iter().filter(|(name, id)| *name != JOURNAL && own.get(*name) != Some(id))
        {
            let commit = match own.get(name) {
                None => theirs.clone(),
                Some(ours) if self.repository.contains(theirs, ours)? => theirs.clone(),
                Some(ours) if name == "notes" => self.joined_notes(&objects, ours, theirs)?,
                Some(_) if name == "accepted" => continue,
                Some(ours) if prefer_ours => self.joined(&objects, ours, theirs)?,
                Some(ours) => self.joined(&objects, theirs, ours)?,
            };
            updates.push((RefName::looper(name), commit));
        }
        let _kept = self.packs.store(objects)?;
        self.repository.set_refs(&updates)
    }

    /// A commit with the files of `kept` that comes after both. The same two always give the same one.
    fn joined(&self, objects: &Objects, kept: &CommitId, other: &CommitId) -> Result<CommitId> {
        if self.repository.contains(kept, other)? {
            return Ok(kept.clone());
        }
        let (first, second) = (objects.commit(kept)?, objects.commit(other)?);
        objects.write_commit(
            &first.tree,
            &[kept, other],
            "Join a diverged line, keeping none of its files",
            first.time.max(second.time),
        )
    }

    fn joined_notes(&self, objects: &Objects, ours: &CommitId, theirs: &CommitId) -> Result<CommitId> {
        if self.repository.contains(ours, theirs)? {
            return Ok(ours.clone());
        }
        let tree = objects.tree_of(ours)?;
        let added =
            objects.diff(&tree, &objects.tree_of(theirs)?)?.into_iter().filter(|change| change.old.is_none());
        let tree = objects.write_tree(Some(&tree), added.map(|change| (change.path, change.new)))?;
        objects.write_commit(&tree, &[ours, theirs], "Join receipts", Timestamp::now())
    }
}
