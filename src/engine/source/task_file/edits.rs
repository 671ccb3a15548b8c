//! Merges the user's edits of the task file into the run, task by task.

use std::collections::HashSet;
use std::sync::Arc;

use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::engine::review::completion;
use crate::model::{
    Backlog, Block, BlockReason, Detail, Drafting, Listing, OperationKind, Provenance, Scope, Status, Task,
    TaskId, TaskSpec, text,
};

#[derive(Default)]
struct Changes {
    added: Vec<TaskId>,
    changed: Vec<TaskId>,
    removed: Vec<TaskId>,
    /// Something has changed that bears on no task's work, but that the stored copy has to show.
    reworded: bool,
    requirements: bool,
}

/// Returns whether anything differs, other than the layout.
pub fn merge(cx: &mut RunContext, backlog: Backlog) -> bool {
    let has_only_requirements = backlog.has_only_requirements();
    let Backlog { purpose, tasks, text } = backlog;
    let known = std::mem::replace(&mut cx.run.purpose, purpose.clone());
    let planned = cx.run.planning.unwritten_purpose.take_if(|_| !purpose.goal.is_empty());
    let mut changes = Changes {
        requirements: purpose.differs_from(planned.as_ref().unwrap_or(&known)),
        reworded: purpose != known,
        ..Changes::default()
    };
    let is_first = cx.run.task_file_text().is_none();
    if is_first {
        // The user's file wins over the planner's draft. It is Looper's own file if the tasks match.
        cx.abandon(|label| label.kind == OperationKind::Plan);
        let same: HashSet<_> = tasks.iter().map(|spec| (&spec.id, spec.contract.hash())).collect();
        cx.run.planning.drafting = has_only_requirements.then_some(Drafting::Backlog);
        cx.run.tasks.retain(|id, task| {
            task.provenance != Provenance::Backlog || same.contains(&(id, task.contract_hash.clone()))
        });
    }
    if let Some(file) = cx.run.source.task_file_mut() {
        let here = &cx.shared.facts.checkout;
        file.text.get_or_insert_with(|| text.clone());
        file.hashes.insert(here.clone(), text::digest(text.as_bytes()));
        file.statuses_left.remove(here);
        file.read_in = Some(here.clone());
    }
    let in_file: HashSet<_> = tasks.iter().map(|spec| spec.id.clone()).collect();
    let gone =
        cx.run.tasks().filter(|task| task.listing == Listing::Listed && !in_file.contains(&task.spec.id));
    changes.removed = gone.map(|task| task.spec.id.clone()).collect();
    changes.removed.iter().for_each(|id| remove(cx, id));
    let is_known = |spec: &TaskSpec| cx.run.task(&spec.id).is_some_and(|task| task.spec == *spec);
    let differs = changes.reworded || !changes.removed.is_empty() || !tasks.iter().all(is_known);
    for spec in tasks {
        merge_task(cx, spec, &in_file, &mut changes);
    }
    record(cx, changes, text);
    differs
}

fn record(
    cx: &mut RunContext,
    Changes { added, changed, removed, reworded, requirements }: Changes,
    text: Arc<str>,
) {
    let has_new_work = requirements || !added.is_empty() || !changed.is_empty();
    if let Some(file) =
        cx.run.source.task_file_mut().filter(|_| has_new_work || reworded || !removed.is_empty())
    {
        file.text = Some(text);
    }
    if has_new_work {
        completion::restart_for_user(cx);
        cx.memory.sync.needs_look = true;
    }
    if has_new_work || !removed.is_empty() {
        let lists = [("added", &added), ("changed", &changed), ("removed", &removed)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty());
        let parts: Vec<_> = lists.map(|(verb, ids)| format!("{verb} {}", text::list(ids))).collect();
        let what = if parts.is_empty() { "new goal or requirements".to_owned() } else { parts.join("; ") };
        cx.emit(
            None,
            format!("Looper has read {}: {what}", cx.run.task_file),
            Detail::Backlog { added, changed, removed },
        );
    }
}

fn remove(cx: &mut RunContext, id: &TaskId) {
    cx.halt(id);
    let Some(task) = cx.run.task_mut(id) else { return };
    let was_unfinished = task.is_unfinished();
    task.listing = Listing::Removed;
    if task.status == Status::Doing {
        task.status = Status::Todo;
    }
    if was_unfinished {
        completion::restart_for_user(cx);
    }
}

fn merge_task(cx: &mut RunContext, spec: TaskSpec, in_file: &HashSet<TaskId>, changes: &mut Changes) {
    let id = spec.id.clone();
    // Markdown cannot hold every text exactly, so a task that Looper has just written there is taken as it reads back.
    let is_just_written = |task: &Task| task.listing == Listing::Unwritten && task.integrations.is_empty();
    if cx.run.task_file.is_checklist()
        && cx.run.task(&id).is_some_and(is_just_written)
        && let Some(task) = cx.run.task_mut(&id)
    {
        (task.spec, task.contract_hash) = (spec.clone(), spec.contract.hash());
    }
    let known = cx.run.tasks.get(&id).cloned();
    if known.as_ref().is_some_and(|task| task.listing == Listing::Listed && task.spec == spec) {
        return;
    }
    // Whoever notes the hours that a task took has not asked for it again. Such a task keeps the hash that it was done under.
    let asks_the_same = |task: &Task| {
        task.spec.contract == spec.contract
            || (task.status == Status::Done && task.spec.contract.asks_the_same_as(&spec.contract))
    };
    let is_rewritten = known.as_ref().is_some_and(|task| !asks_the_same(task));
    let old = match known {
        Some(old) if old.listing != Listing::Unwritten || !is_rewritten => old,
        unwritten => {
            // The user has taken an id that Looper had chosen but not yet written, so Looper's task gets another.
            if let Some(mut own) = unwritten {
                cx.halt(&id);
                let free =
                    cx.run.free_id(if own.provenance == Provenance::Finding { 'F' } else { 'T' }, in_file);
                Arc::make_mut(&mut own).spec.id = free.clone();
                cx.run.tasks.insert(free, own);
            }
            let scope = (cx.run.planning.is_shown && cx.run.terms.has_shared_checks()).then(Scope::default);
            cx.run.tasks.insert(id.clone(), Arc::new(Task { scope, ..Task::new(spec, Listing::Listed) }));
            return changes.added.push(id);
        }
    };
    let new_status = Some(spec.status).filter(|status| ![old.spec.status, old.status].contains(status));
    let apart_from_status =
        TaskSpec { status: spec.status, obstacle: spec.obstacle.clone(), ..old.spec.clone() };
    changes.reworded |= old.listing != Listing::Listed || apart_from_status != spec;
    let Some(task) = cx.run.task_mut(&id) else { return };
    (task.spec, task.listing, task.scheduled) = (spec, Listing::Listed, None);
    if old.listing == Listing::Removed {
        changes.added.push(id.clone());
    } else if is_rewritten || task.is_required() != old.is_required() {
        changes.changed.push(id.clone());
    }
    if is_rewritten {
        take_new_contract(cx, &id);
    }
    if old.is_tagged_for_operator() {
        take_handover(cx, &id);
    }
    if let Some(status) = new_status {
        take_status(cx, &id, status);
    }
    if cx.run.task(&id).is_some_and(|task| !task.is_open()) {
        cx.halt(&id);
    }
}

/// To hand their own task to an agent, the user only has to remove its tag, whatever its wording and status say.
fn take_handover(cx: &mut RunContext, id: &TaskId) {
    let Some(task) = cx.run.task_mut(id).filter(|task| !task.is_tagged_for_operator()) else { return };
    task.worded_for_operator = false;
    if task.block_reason() == Some(BlockReason::Operator) {
        task.reopen();
    }
    if task.is_open() {
        cx.memory.sync.needs_look = true;
        cx.emit(
            Some(id),
            "you have handed the task to an agent",
            Detail::TaskStatus { status: Status::Todo },
        );
    }
}

/// Work that was done for the old contract is never delivered for the new one.
fn take_new_contract(cx: &mut RunContext, id: &TaskId) {
    cx.halt(id);
    cx.run.planning.tasks.remove(id);
    let (is_checklist, keeps_its_plan) = (cx.run.task_file.is_checklist(), cx.run.planning.is_shown);
    let Some(task) = cx.run.task_mut(id) else { return };
    let status_is_the_users = match task.status {
        // A remark under a ticked box asks for nothing.
        Status::Done => !task.is_proven() || (is_checklist && task.spec.status == Status::Done),
        Status::Blocked => task.block.as_ref().is_none_or(|block| block.reason == BlockReason::Operator),
        Status::Todo | Status::Doing => false,
    };
    (task.contract_hash, task.worded_for_operator) =
        (task.spec.contract.hash(), task.spec.contract.is_worded_for_operator());
    (task.scope, task.attempt, task.redo) = (task.scope.take().filter(|_| keeps_its_plan), None, None);
    if task.is_proven() {
        task.status = Status::Done;
    } else if !status_is_the_users {
        task.status = Status::Todo;
    }
}

pub fn take_status(cx: &mut RunContext, id: &TaskId, wanted: Status) {
    let Some(task) = cx.run.task_mut(id) else { return };
    let message = match (task.status, wanted) {
        (Status::Done, Status::Done) | (Status::Todo | Status::Doing, Status::Todo | Status::Doing) => return,
        (Status::Done, _) if task.is_proven() => {
            let message = "the task stays done, since its work is delivered already. To reopen it, reword it or run `looper requeue`";
            return cx.emit(Some(id), message, Detail::TaskStatus { status: Status::Done });
        }
        (_, Status::Done) => {
            (task.status, task.attempt, task.redo) = (Status::Done, None, None);
            "you have marked the task as done"
        }
        (_, Status::Blocked) => {
            (task.status, task.block) = (Status::Blocked, Some(Block::by_operator(&task.spec)));
            "you have blocked the task"
        }
        (Status::Done | Status::Blocked, Status::Todo | Status::Doing) => {
            task.reopen();
            "you have reopened the task"
        }
    };
    let status = task.status;
    if task.is_open() {
        base::stop_asking(cx);
    }
    completion::restart_for_user(cx);
    cx.emit(Some(id), message, Detail::TaskStatus { status });
}
