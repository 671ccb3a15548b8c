//! Asks the controller to write statuses and new tasks into the task file.

use crate::engine::context::task_file_watch::WriteProgress;
use std::time::Duration;

use jiff::Timestamp;

use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::Opening;
use crate::engine::interface::Effect;
use crate::engine::source::task_file::succession;
use crate::model::{Drafting, Listing, OperationKind, Status, Task, TaskFileEdit};

pub fn write_if_needed(cx: &mut RunContext) {
    if !may_write(cx) {
        return;
    }
    if cx.task_file().is_stashed {
        // Any edit would make `git stash pop` fail, so only a new task or a request is worth one.
        cx.task_file_mut().is_behind |=
            cx.memory.has_unwritten_changes || cx.run.tasks().any(|task| task.listing == Listing::Unwritten);
        if !cx.task_file().is_behind {
            return;
        }
    }
    if succession::is_due(cx) && !cx.task_file().is_behind && !cx.task_file().is_missing {
        return request(cx, TaskFileEdit::Clear(succession::finished_backlog(cx.run)));
    }
    let (run, purpose) = (&*cx.run, cx.run.planning.unwritten_purpose.clone());
    let mut added: Vec<_> =
        run.tasks().filter(|task| task.listing == Listing::Unwritten).map(Task::desired_spec).collect();
    added.sort_by(|a, b| a.id.natural_cmp(&b.id));
    for spec in &mut added {
        spec.depends_on.retain(|id| run.task(id).is_some_and(|task| task.listing != Listing::Removed));
    }
    let whole_text = run.task_file_text().filter(|_| cx.task_file().is_behind).cloned();
    let cannot_be_shown = |task: &Task| {
        run.task_file.is_checklist()
            && task.spec.status == Status::Todo
            && task.status.in_a_checklist(task.is_tagged_for_operator()) == Status::Todo
    };
    let is_stale =
        |task: &&Task| whole_text.is_some() || (task.differs_from_file() && !cannot_be_shown(task));
    let changed: Vec<_> = run
        .tasks()
        .filter(|task| task.listing == Listing::Listed)
        .filter(is_stale)
        .map(Task::desired_spec)
        .collect();
    let edit = if let Some(text) = whole_text {
        TaskFileEdit::Restore { text, changed, added }
    } else if added.is_empty() && changed.is_empty() && purpose.is_none() {
        cx.memory.has_unwritten_changes = false;
        return;
    } else if let Some(due) = next_status_update(cx).filter(|_| added.is_empty()) {
        return cx.shared.retry_no_later_than(due);
    } else if run.task_file_text().is_some() {
        TaskFileEdit::Update { purpose, changed, added }
    } else {
        TaskFileEdit::Create { purpose: run.purpose.clone(), tasks: added }
    };
    request(cx, edit);
}

fn request(cx: &mut RunContext, edit: TaskFileEdit) {
    let (now, id) = (cx.shared.now, cx.run.id.clone());
    let watch = cx.task_file_mut();
    (watch.write, watch.written_at) = (WriteProgress::Requested, Some(now));
    let effect = if cx.is_current() { Effect::EditTaskFile(edit) } else { Effect::EditSideFile(id, edit) };
    cx.shared.step.effects.push(effect);
}

/// After `git stash` or on another branch, the file on disk is not the run's, and an edit would be in the user's way.
/// So a pending look at the working directory comes first.
fn may_write(cx: &RunContext) -> bool {
    let is_look_pending =
        cx.is_running(OperationKind::Observe) || (cx.memory.sync.needs_look && !cx.is_stopping());
    let is_held =
        cx.task_file().hold.is_some() || cx.memory.sync.hold.is_some() || cx.shared.disk_hold.is_some();
    cx.has_task_file()
        && cx.has_reason_to_act()
        && !is_held
        && !is_look_pending
        && (cx.shared.next_run.stage == Opening::NotWanted || !cx.is_current())
        && cx.task_file().write == WriteProgress::Idle
        && cx.run.planning.drafting != Some(Drafting::Backlog)
}

/// Rewriting a long task file takes a while, so in a busy run its statuses wait for each other: a second for every
/// thousand tasks.
fn next_status_update(cx: &RunContext) -> Option<Timestamp> {
    let pause = Duration::from_millis(100).saturating_mul((cx.run.tasks.len() / 100).try_into().ok()?);
    let is_busy =
        cx.running(|label| !label.kind.is_hook_or_cleanup() && label.kind != OperationKind::Poll) > 0;
    let may_wait = is_busy && !cx.memory.has_unwritten_changes;
    cx.task_file().written_at?.checked_add(pause).ok().filter(|due| may_wait && *due > cx.shared.now)
}
