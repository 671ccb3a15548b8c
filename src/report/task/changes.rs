//! What tasks have changed.

use schemars::JsonSchema;
use serde::Serialize;

use super::dispute::Dispute;
use crate::model::{CommitId, Result, Run, Task, TaskId};
use crate::report::observer::Observer;
use crate::workspace::History;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Change {
    pub task: TaskId,
    pub title: String,
    /// False for an attempt that is not published.
    pub accepted: bool,
    pub base: CommitId,
    pub commit: CommitId,
    pub patch: String,
    /// Set if a part of it waits for approval.
    #[serde(skip)]
    pub dispute: Option<Dispute>,
}

impl Change {
    fn new(task: &Task, accepted: bool, base: &CommitId, commit: &CommitId) -> Self {
        Self {
            task: task.spec.id.clone(),
            title: task.spec.contract.title.clone(),
            accepted,
            base: base.clone(),
            commit: commit.clone(),
            patch: String::new(),
            dispute: Dispute::of(task).filter(|_| !accepted),
        }
    }

    /// The task's attempt if that has edits, or else what was accepted. The patches are left empty.
    pub(in crate::report) fn of_task(task: &Task) -> Vec<Self> {
        match task.attempt.as_ref().and_then(|attempt| attempt.code.as_ref()).filter(|code| code.edited) {
            Some(code) => vec![Self::new(task, false, &code.base, &code.head)],
            None => Self::accepted(task).collect(),
        }
    }

    fn accepted(task: &Task) -> impl Iterator<Item = Self> {
        task.integrations.iter().map(|done| Self::new(task, true, &done.receipt.base, &done.commit))
    }

    /// Puts the disputed files first, and cuts the patch to about `most` lines. Every file keeps its first line.
    pub fn abridged(self, most: usize) -> Self {
        const START: &str = "diff --git ";
        let patch = format!("\n{}", self.patch.trim_end_matches('\n'));
        let mut files: Vec<Vec<_>> =
            patch.split(&format!("\n{START}")).skip(1).map(|file| file.split('\n').collect()).collect();
        let is_disputed = |file: &Vec<&str>| {
            self.dispute.iter().flat_map(|dispute| &dispute.paths).any(|path| file[0].contains(path.as_str()))
        };
        files.sort_by_key(|file| !is_disputed(file));
        let (share, mut room, mut shown) = ((most / files.len().max(1)).max(most / 10), most, String::new());
        for file in &files {
            let kept = if is_disputed(file) { most } else { share.min(room) }.clamp(1, file.len());
            room = room.saturating_sub(kept);
            shown += &format!("{START}{}\n", file[..kept].join("\n"));
            if kept < file.len() {
                shown += &format!("\\ {} more lines; `looper diff` has them\n", file.len() - kept);
            }
        }
        Self { patch: shown, ..self }
    }

    pub fn heading(&self) -> String {
        let state = if self.accepted { "done" } else { "attempted, not delivered" };
        format!("# {}: {} ({state})", self.task, crate::model::text::headline(&self.title))
    }
}

impl Observer {
    /// The changes of one task, or else the latest `most` of the whole run, without the user's own edits.
    pub fn changes(&self, task: Option<&TaskId>, stat_only: bool, most: usize) -> Result<Vec<Change>> {
        let mut changes = match task {
            Some(id) => Change::of_task(&self.view.task(id)?.1),
            None => {
                let runs = self
                    .view
                    .state
                    .live_runs()
                    .filter(|run| self.view.state.current.is_none() || run.source.objective().is_none());
                runs.map(|run| self.in_line_order(run)).collect::<Result<Vec<_>>>()?.concat()
            }
        };
        changes.drain(..changes.len().saturating_sub(most));
        for change in &mut changes {
            change.patch = self.git()?.diff(&change.base, &change.commit, stat_only)?;
        }
        Ok(changes)
    }

    fn in_line_order(&self, run: &Run) -> Result<Vec<Change>> {
        let objects = self.git()?.objects();
        let order: std::collections::HashMap<_, _> = History::of(&objects, &run.line)?
            .tasks()
            .enumerate()
            .map(|(place, (commit, _))| (commit.id.clone(), place))
            .collect();
        let mut changes: Vec<_> = run.tasks().flat_map(Change::accepted).collect();
        changes.sort_by_key(|change| order.get(&change.commit).copied());
        Ok(changes)
    }
}
