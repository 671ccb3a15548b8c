//! Works out the commits that put a run's accepted work, and none of the user's own edits, on their branch.

use super::history::History;
use crate::git::{Commit, Objects, Scratch};
use crate::model::{CommitId, Integration, Problem, ProjectPath, Result, Run, TreeId, text};

pub struct Landing<'a> {
    pub integration: &'a Integration,
    pub message: String,
    /// The branch's tree once this task is on it.
    pub tree: TreeId,
}

impl<'a> Landing<'a> {
    /// One landing for each task that `head` lacks, oldest first. `is_on_branch` says whether the branch has
    /// a commit.
    pub fn plan(
        scratch: &Scratch,
        run: &'a Run,
        head: &TreeId,
        is_on_branch: impl Fn(&CommitId) -> Result<bool>,
    ) -> Result<Vec<Self>> {
        let objects = scratch.objects();
        let history = History::of(&objects, &run.line)?;
        let integration_of = |commit: &Commit| {
            run.tasks().flat_map(|task| &task.integrations).find(|done| done.commit == commit.id)
        };
        let landed_before = |done: &Integration| {
            let landings = run.tasks().flat_map(|task| &task.landings);
            let same = landings.filter(|landing| *landing.receipt.own_commit() == done.commit);
            same.map(|landing| is_on_branch(&landing.commit))
                .try_fold(false, |found, is_on| is_on.map(|is_on| found || is_on))
        };

        // From the newest back, taking out each task that the branch has: an older one may lie under it.
        let (mut without_landed, mut missing) = (head.clone(), Vec::new());
        for (commit, before) in history.tasks().rev() {
            let Some(integration) = integration_of(commit).filter(|done| !done.lost) else { continue };
            let applied = scratch.merge(before, &without_landed, &commit.tree)?;
            if applied.conflicts.is_none() && applied.tree == without_landed {
                let without = scratch.merge(&commit.tree, &without_landed, before)?;
                without_landed = if without.conflicts.is_none() { without.tree } else { without_landed };
            } else if !landed_before(integration)?
                && !was_committed_whole(&objects, &history, commit, before, &is_on_branch)?
            {
                missing.push((commit, before, integration));
            }
        }

        let (mut tree, mut landings) = (head.clone(), Vec::new());
        for (commit, before, integration) in missing.into_iter().rev() {
            let mut merge = scratch.merge(before, &tree, &commit.tree)?;
            // A file that was committed with this task's work and later work in it is left as it is.
            let mut committed = Vec::new();
            for path in merge.conflicts.iter().flatten() {
                if history.has_had_since(&commit.id, path, objects.entry(head, path)?)? {
                    committed.push((path.clone(), objects.entry(before, path)?));
                }
            }
            if !committed.is_empty() {
                merge = scratch.merge(before, &tree, &objects.write_tree(Some(&commit.tree), committed)?)?;
            }
            if let Some(paths) = merge.conflicts {
                return Err(Problem::new(
                    format!(
                        "{} cannot be told apart from your own changes to {}",
                        integration.receipt.task,
                        text::list(paths)
                    ),
                    "Nothing was committed. Commit those files yourself, and run `looper land` for the rest.",
                ));
            }
            if merge.tree != tree {
                tree = merge.tree;
                landings.push(Self { integration, message: commit.message.clone(), tree: tree.clone() });
            }
        }
        Ok(landings)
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
