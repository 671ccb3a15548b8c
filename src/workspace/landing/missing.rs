//! Finds the work of a run that the user's branch does not have yet.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;

use crate::git::{Commit, Objects, Scratch};
use crate::model::{ATTEMPT_TRAILER, CommitId, Integration, Problem, ProjectPath, Result, Run, TreeId};
use crate::workspace::history::History;

/// A commit's time may be a little earlier than its run's, if they come from two machines.
const CLOCK_DIFFERENCE: SignedDuration = SignedDuration::from_hours(24);

/// One commit of a run's line.
#[derive(Clone)]
pub struct Work<'a> {
    pub run: &'a Run,
    pub integration: &'a Integration,
    pub commit: Commit,
    /// The tree of its parent.
    pub before: TreeId,
    /// The branch's files lack it. Otherwise it matters only on top of earlier work, as when it deletes a file of that.
    pub is_missing: bool,
}

/// The user's branch.
pub struct Head<'a> {
    pub(super) scratch: &'a Scratch,
    head: Option<&'a CommitId>,
    pub tree: TreeId,
}

impl<'a> Head<'a> {
    pub fn new(scratch: &'a Scratch, head: Option<&'a CommitId>) -> Result<Self> {
        let objects = scratch.objects();
        let tree = head.map_or_else(|| objects.write_tree(None, []), |head| objects.tree_of(head))?;
        Ok(Self { scratch, head, tree })
    }

    /// Oldest first. The search ends once `enough` missing commits are found, from the newest back.
    pub fn lacks<'r>(&self, run: &'r Run, enough: usize) -> Result<Vec<Work<'r>>> {
        let (scratch, objects, named) = (self.scratch, self.scratch.objects(), self.named_attempts(run)?);
        let standing = run.tasks().flat_map(|task| &task.integrations).filter(|done| !done.lost);
        let integrations: HashMap<_, _> = standing.map(|done| (&done.commit, done)).collect();
        let is_named = |done: &Integration| named.contains(done.receipt.attempt.as_ref());
        if integrations.values().all(|done| is_named(done))
            || is_same_apart_from(&objects, &self.tree, &objects.tree_of(&run.line.tip)?, &run.task_file)?
        {
            return Ok(Vec::new());
        }
        // From the newest back, taking out each task that the branch has: an older one may lie under it.
        let (history, mut without_landed) = (History::of(&objects, &run.line)?, self.tree.clone());
        let (mut found, mut missing) = (Vec::new(), 0);
        for (commit, before) in history.tasks().rev() {
            let Some(&integration) = integrations.get(&commit.id).filter(|_| missing < enough) else {
                continue;
            };
            let applied = scratch.merge(before, &without_landed, &commit.tree)?;
            let is_missing = applied.conflicts.is_some() || applied.tree != without_landed;
            if !is_missing {
                let without = scratch.merge(&commit.tree, &without_landed, before)?;
                without_landed = if without.conflicts.is_none() { without.tree } else { without_landed };
            }
            let is_landed = is_named(integration)
                || (is_missing && self.is_landed_and_edited(run, &history, integration, commit, before)?);
            if !is_landed {
                missing += usize::from(is_missing);
                found.push(Work {
                    run,
                    integration,
                    commit: commit.clone(),
                    before: before.clone(),
                    is_missing,
                });
            }
        }
        Ok(found.into_iter().rev().skip_while(|work| !work.is_missing).collect())
    }

    /// The attempts that the branch's commits name. Those outlast a rebase and most squashes.
    fn named_attempts(&self, run: &Run) -> Result<HashSet<String>> {
        let since = run.started.checked_sub(CLOCK_DIFFERENCE).unwrap_or(run.started);
        self.head.map_or(Ok(HashSet::new()), |head| {
            self.scratch.repository.trailers_since(head, since, ATTEMPT_TRAILER)
        })
    }

    /// Whether the branch has this work although its lines have been changed since.
    fn is_landed_and_edited(
        &self,
        run: &Run,
        history: &History,
        done: &Integration,
        commit: &Commit,
        before: &TreeId,
    ) -> Result<bool> {
        let is_on_branch = |commit: &CommitId| {
            self.head.map_or(Ok(false), |head| self.scratch.repository.contains(head, commit))
        };
        let landings = run.task(&done.receipt.task).into_iter().flat_map(|task| &task.landings);
        for landing in landings.filter(|landing| landing.receipt.attempt == done.receipt.attempt) {
            if is_on_branch(&landing.commit)? {
                return Ok(true);
            }
        }
        was_committed_whole(&self.scratch.objects(), history, commit, before, &is_on_branch)
    }
}

/// Whether the user committed the task's files along with later changes of their own to the same lines.
/// Then some `HEAD` that the line has taken in since agrees with the line on all of them.
fn was_committed_whole(
    objects: &Objects,
    history: &History,
    task: &Commit,
    before: &TreeId,
    is_on_branch: &impl Fn(&CommitId) -> Result<bool>,
) -> Result<bool> {
    let changes = objects.diff(before, &task.tree)?;
    for (later, head) in history.heads_after(&task.id) {
        let committed = objects.tree_of(head)?;
        let agrees =
            |path| Ok::<_, Problem>(objects.entry(&committed, path)? == objects.entry(&later.tree, path)?);
        if changes
            .iter()
            .map(|change| agrees(&change.path))
            .collect::<Result<Vec<_>>>()?
            .iter()
            .all(|same| *same)
            && is_on_branch(head)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn is_same_apart_from(
    objects: &Objects,
    a: &TreeId,
    b: &TreeId,
    task_file: &ProjectPath,
) -> Result<bool> {
    Ok(objects.diff(a, b)?.iter().all(|change| change.path == task_file.as_ref()))
}
