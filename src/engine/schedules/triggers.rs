//! When a schedule is due. That is one fact, however many ticks or changes led to it, so nothing piles up.

use std::collections::HashSet;

use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::Shared;
use crate::engine::schedules::lifecycle;
use crate::model::{
    Detail, Label, OperationKind, OperationRequest, Result, Schedule, ScheduleId, ScheduleStatus,
    ScriptRequest, Task, Trigger, seconds_after, text,
};

/// A command's further items stay unseen, and are taken from a later poll.
const MOST_WAITING: usize = 200;
const MOST_SEEN: usize = 10_000;
const SHORTEST_POLL_SECONDS: f64 = 0.1;

/// Ends what has to end, polls, and works out which schedules are due.
pub fn update(cx: &mut RunContext) {
    if let Some(file) = cx.run.source.task_file_mut() {
        file.has_schedules |= !cx.shared.state.schedules.is_empty();
    }
    cx.shared.schedules.scripts.retain(|operation, _| cx.shared.state.operations.contains_key(operation));
    lifecycle::follow_tasks(cx);
    let was_due = std::mem::take(&mut cx.shared.schedules.due);
    if cx.shared.is_ending() {
        return cx.cancel(|label| label.kind == OperationKind::Poll);
    }
    for schedule in cx.shared.all_schedules() {
        if !matches!(schedule.status, ScheduleStatus::Ended { .. })
            && schedule.ends_at().is_some_and(|end| cx.shared.has_reached(end))
        {
            lifecycle::end_schedule(cx, schedule.id, "its max_runtime has passed");
            continue;
        }
        poll(cx, &schedule);
        if is_due(cx, &schedule)
            && cx.shared.schedules.due.insert(schedule.id)
            && !was_due.contains(&schedule.id)
        {
            // Its task is to start from the user's latest files.
            cx.memory.sync.needs_look = true;
            cx.shared.retry_no_later_than(cx.shared.now);
        }
    }
}

/// Gives free workers to the schedules that have been due for longest. Returns whether there was any.
///
/// A schedule goes ahead of the backlog once, and then gets what the backlog leaves, so that neither starves the other.
pub fn start_due(cx: &mut RunContext, is_ahead_of_backlog: bool) -> bool {
    let memory = &cx.shared.schedules;
    if memory.due.is_empty()
        || !cx.may_call_agents()
        || cx.memory.sync.needs_look
        || cx.has_reached_dispatch_limit()
    {
        return false;
    }
    let is_unstarted = |task: &&Task| {
        task.is_scheduled() && task.is_open() && task.attempt.is_none() && !cx.run.health.has_asked()
    };
    let free = cx.shared.free_worker_slots().saturating_sub(cx.run.tasks().filter(is_unstarted).count());
    let waits_for_idle =
        |schedule: &Schedule| schedule.definition.trigger == Trigger::Idle && !schedule.is_forced;
    let mut due = cx.shared.all_schedules();
    due.retain(|schedule| {
        memory.due.contains(&schedule.id)
            && !(is_ahead_of_backlog && memory.went_ahead.contains(&schedule.id))
    });
    due.sort_by_key(|schedule| (waits_for_idle(schedule), schedule.due_at));
    let urgent = due.iter().filter(|schedule| !waits_for_idle(schedule)).count();
    due.truncate(free.min(urgent.max((!is_ahead_of_backlog && is_idle(cx)).into())));
    due.iter().for_each(|schedule| lifecycle::open_task(cx, schedule));
    !due.is_empty()
}

fn is_due(cx: &mut RunContext, schedule: &Schedule) -> bool {
    let (memory, operations) = (&cx.shared.schedules, &cx.shared.state.operations);
    let may_repeat = !cx.shared.options.once
        || schedule.is_forced
        || matches!(schedule.definition.trigger, Trigger::Idle | Trigger::When { .. });
    let is_postrun =
        |operation| operations.get(operation).is_some_and(|script| script.label.kind == OperationKind::Hook);
    // The processes of a task that was ended take a moment to go.
    let is_busy =
        |task: &Task| task.is_open() || cx.running(|label| label.task.as_ref() == Some(&task.spec.id)) > 0;
    let is_under_way = schedule.current.is_some()
        || memory.scripts.iter().any(|(operation, id)| *id == schedule.id && is_postrun(operation))
        || cx.run.tasks().any(|task| task.schedule() == Some(schedule.id) && is_busy(task));
    !is_under_way
        && (may_repeat || !memory.have_run.contains(&schedule.id))
        && schedule.ready_at().is_some_and(|time| cx.shared.has_reached(time))
}

/// Whether nothing else is left that could go on without the user.
fn is_idle(cx: &RunContext) -> bool {
    cx.shared.retry_at.is_none()
        && cx.shared.running(|label| label.kind != OperationKind::Poll && !label.kind.is_hook_or_cleanup())
            == 0
        && !cx.run.tasks().any(|task| task.is_open() && cx.run.dependencies_met(task))
}

fn poll(cx: &mut RunContext, schedule: &Schedule) {
    let Trigger::When { command, .. } = &schedule.definition.trigger else { return };
    let next = cx.shared.schedules.next_polls.get(&schedule.id).copied();
    if schedule.is_active()
        && !cx.shared.schedules.scripts.values().any(|id| *id == schedule.id)
        && cx.shared.disk_hold.is_none()
        && next.is_none_or(|next| !cx.shared.options.once && cx.shared.has_reached(next))
    {
        let script = ScriptRequest { name: schedule.name.clone(), command: command.clone(), after: None };
        let operation = cx.launch(None, OperationRequest::Poll(script));
        cx.shared.schedules.scripts.insert(operation, schedule.id);
    }
}

/// Only news is an event, since most polls find nothing.
pub fn take_poll(cx: &mut RunContext, label: &Label, printed: Result<Vec<String>, String>) {
    let (now, usual) = (cx.shared.now, cx.shared.settings.poll.as_secs_f64());
    let Some(schedule) =
        cx.shared.schedules.scripts.remove(&label.id).and_then(|id| cx.shared.schedule_mut(id))
    else {
        return;
    };
    let Trigger::When { seconds, .. } = schedule.definition.trigger else { return };
    let (id, name, error) = (schedule.id, schedule.name.clone(), printed.clone().err());
    let had_failed = std::mem::replace(&mut schedule.poll_error, error.clone()).is_some();
    let items = take_new_items(schedule, printed.unwrap_or_default());
    schedule.due_at = schedule.due_at.or((items > 0).then_some(now));
    cx.shared
        .schedules
        .next_polls
        .insert(id, seconds_after(now, seconds.unwrap_or(usual).max(SHORTEST_POLL_SECONDS)));
    let shown = text::one_line(&name);
    if had_failed != error.is_some() {
        let message = format!(
            "The command of {shown} {}",
            error.as_deref().map_or("works again".into(), text::headline)
        );
        cx.emit(None, message, Detail::SchedulePolled { schedule: name.clone(), error });
    }
    if items > 0 {
        cx.emit(
            None,
            format!("{shown} has {}", text::count(items, "new item")),
            Detail::ScheduleDue { schedule: name, items },
        );
    }
}

/// `changed` is absent for what happened while no controller ran.
pub fn take_watched_files(shared: &mut Shared, id: ScheduleId, digest: String, changed: Option<Vec<String>>) {
    let now = shared.now;
    let Some(schedule) = shared.schedule_mut(id) else { return };
    let differs = schedule.watched.replace(digest.clone()).is_some_and(|earlier| earlier != digest);
    let (what, paths) = match changed {
        None if differs => ("files changed while Looper was not running".to_owned(), Vec::new()),
        Some(paths) if !paths.is_empty() => (format!("{} changed", text::list(&paths)), paths),
        _ => return,
    };
    let new: Vec<_> =
        paths.into_iter().take(MOST_WAITING).filter(|path| !schedule.items.contains(path)).collect();
    schedule.items.extend(new);
    schedule.items.truncate(MOST_WAITING);
    let is_news = schedule.due_at.is_none() && schedule.is_active();
    schedule.due_at.get_or_insert(now);
    let (name, items) = (schedule.name.clone(), schedule.items.len());
    if is_news {
        shared.emit(
            format!("{} is due: {what}", text::one_line(&name)),
            Detail::ScheduleDue { schedule: name, items },
        );
    }
}

/// Returns how many of the printed items were new.
fn take_new_items(schedule: &mut Schedule, printed: Vec<String>) -> usize {
    let (mut seen, before) = (HashSet::<_>::from_iter(schedule.seen.clone()), schedule.items.len());
    let keys: Vec<_> = printed.iter().map(|item| key_of(item)).collect();
    for (item, key) in printed.into_iter().zip(&keys) {
        if schedule.items.len() < MOST_WAITING && seen.insert(key.clone()) {
            schedule.seen.push(key.clone());
            schedule.items.push(item);
        }
    }
    // The oldest are forgotten, but not one that is still printed, since that would count as new again.
    let (surplus, printed) = (schedule.seen.len().saturating_sub(MOST_SEEN), HashSet::<_>::from_iter(keys));
    schedule.seen.extract_if(.., |key| !printed.contains(key)).take(surplus).for_each(drop);
    schedule.items.len() - before
}

/// A JSON object with an `id` stays the same item when its other fields change.
fn key_of(item: &str) -> String {
    let id = serde_json::from_str::<serde_json::Value>(item)
        .ok()
        .and_then(|item| Some(item.get("id")?.to_string()));
    text::digest(id.as_deref().unwrap_or(item).as_bytes())
}
