//! Asks the controller to write statuses and new tasks into the task file.

use std::time::Duration;

use jiff::Timestamp;

use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::{Opening, WriteProgress};
use crate::engine::interface::Effect;
use crate::model::{Drafting, Listing, OperationKind, Status, Task, TaskFileEdit};

pub fn write_if_needed(cx: &mut RunContext) {
    if !may_write(cx) {
        return;
    }
    if cx.shared.task_file.is_stashed {
        // Any edit would make `git stash pop` fail, so only a new task or a request is worth one.
        cx.shared.task_file.is_behind |=
            cx.memory.has_unwritten_changes || cx.run.tasks().any(|task| task.listing == Listing::Unwritten);
        if !cx.shared.task_file.is_behind {
            return;
        }
    }
    let run = &*cx.run;
    let mut added: Vec<_> =
        run.tasks().filter(|task| task.listing == Listing::Unwritten).map(Task::desired_spec).collect();
    added.sort_by(|a, b| a.id.natural_cmp(&b.id));
    for spec in &mut added {
        spec.depends_on.retain(|id| run.task(id).is_some_and(|task| task.listing != Listing::Removed));
    }
    let whole_text = run.task_file_text().filter(|_| cx.shared.task_file.is_behind).cloned();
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
    } else if added.is_empty() && changed.is_empty() {
        cx.memory.has_unwritten_changes = false;
        return;
    } else if let Some(due) = next_status_update(cx).filter(|_| added.is_empty()) {
        return cx.shared.retry_no_later_than(due);
    } else if run.task_file_text().is_some() {
        TaskFileEdit::Update { changed, added }
    } else {
        TaskFileEdit::Create { purpose: run.purpose.clone(), tasks: added }
    };
    (cx.shared.task_file.write, cx.shared.task_file.written_at) =
        (WriteProgress::Requested, Some(cx.shared.now));
    cx.shared.step.effects.push(Effect::EditTaskFile(edit));
}

/// After `git stash` or on another branch, the file on disk is not the run's, and an edit would be in the user's way.
/// So a pending look at the working directory comes first.
fn may_write(cx: &RunContext) -> bool {
    let is_look_pending =
        cx.is_running(OperationKind::Observe) || (cx.memory.sync.needs_look && cx.shared.stopping.is_none());
    let is_held =
        cx.shared.task_file.hold.is_some() || cx.memory.sync.hold.is_some() || cx.shared.disk_hold.is_some();
    cx.is_current()
        && cx.has_reason_to_act()
        && !is_held
        && !is_look_pending
        && cx.shared.next_run.stage == Opening::NotWanted
        && cx.shared.task_file.write == WriteProgress::Idle
        && cx.run.planning.drafting != Some(Drafting::Backlog)
}

/// Rewriting a long task file takes a while, so in a busy run its statuses wait for each other: a second for every
/// thousand tasks.
fn next_status_update(cx: &RunContext) -> Option<Timestamp> {
    let pause = Duration::from_millis(100).saturating_mul((cx.run.tasks.len() / 100).try_into().ok()?);
    let is_busy =
        cx.running(|label| !label.kind.is_hook_or_cleanup() && label.kind != OperationKind::Poll) > 0;
    let may_wait = is_busy && !cx.memory.has_unwritten_changes;
    cx.shared.task_file.written_at?.checked_add(pause).ok().filter(|due| may_wait && *due > cx.shared.now)
}
