//! Each checkout has its own copy of the task file. When a run moves, an edit in a copy has to be told from its age.

use std::sync::Arc;

use crate::engine::interface::StartFacts;
use crate::model::{Backlog, Listing, Run, Status, TaskFileSource, TaskId};

/// Notes the statuses in the copy of the checkout that the run has just left.
pub fn remember_copy_left(run: &mut Run) {
    let open = run.tasks().filter(|task| task.spec.status != Status::Done);
    let statuses = open.map(|task| (task.spec.id.clone(), task.spec.status)).collect();
    if let Some(TaskFileSource { read_in: Some(left), statuses_left, .. }) = run.source.task_file_mut() {
        statuses_left.entry(left.clone()).or_insert(statuses);
    }
}

/// Prepares the merge of an earlier copy that the user has edited. What they changed in it counts. Any other status, or a
/// missing task, says only that the copy is old.
pub fn discount_age(run: &mut Run, facts: &StartFacts, backlog: &Backlog) {
    let left = run.source.task_file().and_then(|file| file.statuses_left.get(&facts.checkout)).cloned();
    let before_edit = |id: &TaskId| match &left {
        Some(statuses) => Some(statuses.get(id).copied().unwrap_or(Status::Done)),
        None => {
            facts.committed_backlog.as_ref()?.tasks.iter().find(|spec| spec.id == *id).map(|spec| spec.status)
        }
    };
    for task in run.tasks.values_mut().filter(|task| task.listing == Listing::Listed).map(Arc::make_mut) {
        match backlog.tasks.iter().find(|spec| spec.id == task.spec.id) {
            Some(spec) => task.spec.status = before_edit(&spec.id).unwrap_or(spec.status),
            None => task.listing = Listing::Unwritten,
        }
    }
}
