//! Which refs a run can do without.

use jiff::Timestamp;

use super::derived::notes_ref;
use super::reading::{journal_ref, read_runs};
use super::transfer;
use crate::git::{RefName, Repository};
use crate::model::{CommitId, Result, Run, State};

pub struct Expendable {
    pub name: RefName,
    pub commit: CommitId,
    pub time: Timestamp,
}

/// Evidence, attempts and snapshots that no unfinished task has. Never the journal, a line or a receipt.
pub fn expendable_refs(repository: &Repository, state: &State) -> Result<Vec<Expendable>> {
    let objects = repository.objects();
    let run = state.run.as_ref();
    let runs = read_runs(repository)?;
    let is_unfinished = |name: &str, encoded: &str| {
        let mut tasks = runs.iter().filter(|run| run.id.as_ref() == name).flat_map(Run::tasks);
        tasks
            .any(|task| (task.attempt.is_some() || task.is_unfinished()) && task.spec.id.encoded() == encoded)
    };
    let is_expendable = |name: &str| {
        let parts: Vec<_> = name.split('/').collect();
        let is_current = run.is_some_and(|run| parts.get(1) == Some(&run.id.as_ref()));
        let is_running = state.operations.keys().any(|id| name.contains(id.as_ref()));
        match parts[..] {
            ["snapshots", ..] => !is_current,
            // An operation's name is its number, session and kind, and then its task.
            ["evidence", run, operation] => {
                !is_running && operation.splitn(4, '-').nth(3).is_none_or(|task| !is_unfinished(run, task))
            }
            ["attempts", run, task, ..] => !is_unfinished(run, task),
            _ => false,
        }
    };
    let refs =
        repository.list_refs(&RefName::looper(""))?.into_iter().filter(|(name, _)| is_expendable(name));
    refs.map(|(name, commit)| {
        Ok(Expendable { name: RefName::looper(name), time: objects.commit(&commit)?.time, commit })
    })
    .collect()
}

/// Only for the lock holder: deletes every ref of Looper's.
pub fn forget(repository: &Repository) -> Result<()> {
    repository.hide_notes(&notes_ref())?;
    // First and by name, since a damaged journal would keep git from listing the rest.
    repository.discard_if_broken(&journal_ref());
    repository.delete_refs([journal_ref()])?;
    transfer::discard(repository)?;
    for name in [|rest| RefName::looper(rest), |rest| RefName::damaged(rest)] as [fn(String) -> RefName; 2] {
        repository.delete_refs(
            repository.list_refs(&name(String::new()))?.into_iter().map(|(rest, _)| name(rest)),
        )?;
    }
    Ok(())
}
