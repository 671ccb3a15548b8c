//! Finds the refs that a run can do without. This is safe beside a running controller, and takes no lock.
//!
//! Each such ref belongs to one operation, and no other ever moves it. The refs are listed before the journal is
//! read. So the journal is at least as new as every listed ref, and a ref that is written later is not considered.

use std::collections::HashSet;

use bstr::ByteSlice;
use jiff::Timestamp;
use walkdir::WalkDir;

use super::derived::notes_ref;
use super::reading::{journal_ref, read_runs, read_state};
use super::transfer;
use crate::git::{RefName, Repository};
use crate::model::{CommitId, Evidence, QueueState, Result, Run, Stage, State};

/// From this many evidence refs on, pruning is worth suggesting: each one slows the user's own `git fetch` and `git gc`.
pub const MANY_LOGS: usize = 5000;

pub struct Expendable {
    pub name: RefName,
    pub commit: CommitId,
    pub time: Timestamp,
}

/// The evidence, attempts and snapshots that no unfinished work needs, and the state by which that was judged.
/// The journal, the runs' accepted commits and the receipts are never among them.
pub fn list_expendable(repository: &Repository) -> Result<(Vec<Expendable>, State)> {
    let refs = repository.list_refs(&RefName::looper(""))?;
    let state = read_state(repository)?.unwrap_or_default();
    let runs = read_runs(repository)?;

    let unfinished: HashSet<_> = runs
        .iter()
        .flat_map(|run| {
            let tasks = run.tasks().filter(|task| task.attempt.is_some() || task.is_unfinished());
            tasks.map(|task| format!("{}/{}", run.id, task.spec.id.encoded()))
        })
        .collect();
    let is_unfinished = |run: &str, task: &str| unfinished.contains(&format!("{run}/{task}"));
    let is_current = |id: &str| {
        state
            .current_run()
            .into_iter()
            .chain(state.runs.values().filter(|run| run.is_pending_beside()))
            .any(|run| run.id.as_ref() == id)
    };
    // The journal moves before a run's own ref does. Until that has caught up, an attempt's ref alone keeps the commit.
    let on_run_refs: Vec<_> =
        refs.iter().filter(|(name, _)| name.starts_with("runs/")).map(|(_, tip)| tip.clone()).collect();
    let commits = state.needed_commits().into_iter().filter(|commit| !on_run_refs.contains(commit));
    let needed: HashSet<_> =
        runs.iter().flat_map(evidence_in_use).map(|evidence| &evidence.commit).chain(commits).collect();
    let is_expendable = |name: &str| match name.split('/').collect::<Vec<_>>()[..] {
        [.., operation] if is_in_flight(&state, operation) => false,
        ["snapshots", run, _] => !is_current(run),
        // The last part is `NUMBER-SESSION-KIND`, followed by `-TASK` if the operation had one.
        ["evidence", run, operation] => {
            operation.splitn(4, '-').nth(3).is_none_or(|task| !is_unfinished(run, task))
        }
        ["attempts", run, task, ..] => !is_unfinished(run, task),
        _ => false,
    };
    let objects = repository.objects();
    let expendable = refs
        .into_iter()
        .filter(|(name, commit)| is_expendable(name) && !needed.contains(commit))
        .map(|(name, commit)| {
            Ok(Expendable { name: RefName::looper(name), time: objects.commit(&commit)?.time, commit })
        })
        .collect::<Result<_>>()?;
    Ok((expendable, state))
}

/// Whether the operation with whose id `name` begins has yet to report back: it is running, or a crash cut it off.
/// `state` must have been read after `name` was.
pub fn is_in_flight(state: &State, name: &str) -> bool {
    let mut parts = name.split('-');
    let (Some(number), Some(session)) = (parts.next(), parts.next()) else { return false };
    // Some operations start without an event, so that the journal hears of them only with the next one.
    let is_unrecorded =
        state.session.as_ref().is_some_and(|last| last.id.as_ref() == session && last.exit.is_none())
            && number.parse().is_ok_and(|number: u64| number > state.serials.operations);
    is_unrecorded || state.operations.keys().any(|id| id.as_ref() == format!("{number}-{session}"))
}

/// The logs that an agent or the user has yet to be shown. They may be filed under no task, or under a finished one, as
/// when several tasks were checked together.
fn evidence_in_use(run: &Run) -> impl Iterator<Item = &Evidence> {
    let failures = run.tasks().filter_map(|task| task.attempt.as_ref()).flat_map(|attempt| {
        let to_report =
            if let Stage::Report(last_failure) = &attempt.stage { Some(last_failure.as_ref()) } else { None };
        attempt.last_failure.iter().chain(to_report).map(|last_failure| &last_failure.evidence)
    });
    let queued = run.queue.iter().filter_map(|entry| match &entry.state {
        QueueState::Passed { evidence, .. }
        | QueueState::Suspect { evidence, .. }
        | QueueState::Failed { evidence, .. } => Some(evidence),
        _ => None,
    });
    failures.chain(queued).chain(run.health.red.iter().map(|red| &red.evidence)).flatten()
}

/// Whether there are at least [`MANY_LOGS`] evidence refs. `status` asks this, and git would open a file for each ref.
/// So where refs are kept as files, their names are counted instead.
pub fn has_many_logs(repository: &Repository) -> bool {
    let (folder, git_dir) = (RefName::looper("evidence/"), &repository.common_dir);
    if git_dir.join("reftable").exists() {
        return repository.list_refs(&folder).is_ok_and(|refs| refs.len() >= MANY_LOGS);
    }
    let packed =
        std::fs::read(git_dir.join("packed-refs")).unwrap_or_default().find_iter(&folder.to_string()).count();
    let loose = WalkDir::new(git_dir.join(folder.to_string())).min_depth(2).into_iter().flatten();
    packed + loose.take(MANY_LOGS).count() >= MANY_LOGS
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
