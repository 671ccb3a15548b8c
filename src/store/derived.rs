//! The refs that follow from the journal: a run's line, `accepted`, and the receipts as notes.

use super::format::layout;
use crate::git::{Objects, RefName, Repository};
use crate::model::{CommitId, Integration, Result, State, text};

pub struct Updates {
    refs: Vec<(RefName, CommitId)>,
    first_notes: bool,
}

pub fn notes_ref() -> RefName {
    RefName::looper("notes")
}

impl Updates {
    /// What has to move, given that the refs agree with `old`. Notes are written through `objects`.
    pub fn prepare(repository: &Repository, objects: &Objects, old: &State, new: &State) -> Result<Self> {
        let (mut refs, mut integrations) = (Vec::new(), Vec::new());
        for run in new.runs.values() {
            let old = old.runs.get(&run.id);
            if old
                .is_some_and(|old| old.line.tip == run.line.tip && old.totals.landings == run.totals.landings)
            {
                continue;
            }
            refs.push((RefName::looper(format_args!("runs/{}", run.id)), run.line.tip.clone()));
            refs.extend(
                (new.current.as_ref() == Some(&run.id))
                    .then(|| (RefName::looper("accepted"), run.accepted_ref().clone())),
            );
            integrations.extend(
                layout::changed_tasks(old, run)
                    .flat_map(|task| task.integrations.iter().chain(&task.landings)),
            );
        }
        let notes = write_notes(repository, objects, &integrations)?;
        refs.extend(notes.map(|commit| (notes_ref(), commit)));
        let had_notes = old.runs.values().any(|old| old.totals.counts.integrations > 0);
        Ok(Self { refs, first_notes: !had_notes && !integrations.is_empty() })
    }

    pub fn apply(&self, repository: &Repository) -> Result<()> {
        repository.set_refs(&self.refs)?;
        // A symbolic ref without a target is an error to `git fsck`.
        if self.first_notes {
            repository.expose_notes(&notes_ref())?;
        }
        Ok(())
    }
}

fn write_notes(
    repository: &Repository,
    objects: &Objects,
    integrations: &[&Integration],
) -> Result<Option<CommitId>> {
    let Some(time) = integrations.iter().map(|integration| integration.time).max() else { return Ok(None) };
    let parent = repository.read_recent_ref(&notes_ref())?;
    let base = parent.as_ref().map(|parent| objects.tree_of(parent)).transpose()?;
    let mut edits = Vec::new();
    for Integration { commit, receipt, .. } in integrations {
        let (fan_out, rest) = commit.as_ref().split_at(2);
        edits.push((format!("{fan_out}/{rest}").into(), Some(layout::write_json(objects, receipt)?)));
        // `git notes` stores few notes without the fan-out, and would show both copies.
        edits.push((commit.as_ref().into(), None));
    }
    let tree = objects.write_tree(base.as_ref(), edits)?;
    if Some(&tree) == base.as_ref() {
        return Ok(None);
    }
    let message = format!("Receipts for {}", text::list(integrations.iter().map(|done| &done.receipt.task)));
    objects.write_commit(&tree, parent.as_ref().as_slice(), &message, time).map(Some)
}
