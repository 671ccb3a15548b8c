//! Opens a schedule's task, and works out what the end of that task means for the schedule.

use std::sync::Arc;

use jiff::Timestamp;

use crate::engine::attempt::block;
use crate::engine::backlog::readiness;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::next_serial;
use crate::model::{
    BlockReason, Contract, ConversationLimit, Detail, Listing, Obstacle, OperationRequest, Provenance, Run,
    Schedule, ScheduleAction, ScheduleDefinition, ScheduleId, ScheduleOutcome, ScheduleResult,
    ScheduleStatus, ScheduledTask, Scope, ScriptRequest, Status, Task, TaskId, TaskSpec, Trigger,
    seconds_after, text,
};

/// Ahead of every task of the backlog.
const PRIORITY: u8 = 0;
const UNCHANGED_TO_PAUSE: u32 = 2;
/// A schedule that runs when idle could fail without end, so after this many failures it waits between its tasks.
const FAILURES_WITHOUT_DELAY: u32 = 3;
const DELAY_SECONDS: f64 = 60.0;
/// Of a schedule's tasks that delivered nothing. The journal's history has the rest.
const TASKS_KEPT: usize = 10;
const SUMMARIES_KEPT: usize = 5;

pub fn open_task(cx: &mut RunContext, schedule: &Schedule) {
    let (now, mut schedule) = (cx.shared.now, schedule.clone());
    let id = loop {
        let id = TaskId(format!("{}#{}", schedule.name, next_serial(&mut schedule.serial)));
        if !cx.run.tasks.contains_key(&id) {
            break id;
        }
    };
    let ScheduleDefinition { trigger, action, options, limits } = schedule.definition.clone();
    let usual_batch = if matches!(trigger, Trigger::When { .. }) { 1 } else { usize::MAX };
    let batch = limits.batch.map_or(usual_batch, |batch| batch as usize).min(schedule.items.len());
    let contract = Contract::of_text(action.text());
    let scheduled = ScheduledTask {
        schedule: schedule.id,
        name: schedule.name.clone(),
        action,
        options,
        items: schedule.items.drain(..batch).collect(),
        summary: String::new(),
        only_took_notes: false,
        has_failed_check: false,
        is_repair: false,
        defined: schedule.added,
    };
    (schedule.current, schedule.is_forced) = (Some((cx.run.id.clone(), id.clone())), false);
    schedule.due_at =
        schedule.due_at.filter(|_| !schedule.items.is_empty() || matches!(trigger, Trigger::Every { .. }));
    schedule.note_start(now);
    age_conversation(&mut schedule, now);

    let spec = TaskSpec { id: id.clone(), contract, priority: PRIORITY, ..TaskSpec::default() };
    let mut task = Task {
        provenance: Provenance::Schedule,
        worded_for_operator: false,
        scheduled: Some(scheduled.into()),
        ..Task::new(spec, Listing::Scheduled)
    };
    // The planner is paid only to find a check where there is none.
    task.scope = readiness::is_checkable(cx, &task).then(Scope::default);
    cx.run.tasks.insert(id.clone(), Arc::new(task));
    if let Some(branch) = cx.run.destination.branch() {
        cx.run.add_notice(format!(
            "Schedules work on the branch {}, and do not see what you change elsewhere.",
            branch.name
        ));
    }
    let (memory, name) = (&mut cx.shared.schedules, schedule.name.clone());
    memory.due.remove(&schedule.id);
    memory.have_run.insert(schedule.id);
    memory.went_ahead.insert(schedule.id);
    cx.shared.state.schedules.insert(schedule.id, Arc::new(schedule));
    cx.emit(Some(&id), format!("its schedule is due, {trigger}"), Detail::ScheduleStarted { schedule: name });
}

/// Blocks the tasks that cannot go on, and tells each schedule of the end of its task.
pub fn follow_tasks(cx: &mut RunContext) {
    let open =
        cx.run.tasks.values().filter(|task| task.is_scheduled() && task.is_open() && !task.is_being_undone());
    for task in open.cloned().collect::<Vec<_>>() {
        if !cx.run.is_publishing(&task.spec.id)
            && let Some((reason, why)) = reason_to_end(cx, &task)
        {
            cx.halt(&task.spec.id);
            block::block(cx, &task.spec.id, reason, Obstacle::because(why));
        }
    }
    for schedule in cx.shared.all_schedules() {
        let Some((run, id)) = &schedule.current else { continue };
        match cx.run.tasks.get(id).filter(|_| *run == cx.run.id).cloned() {
            Some(task) if task.is_open() => {}
            Some(task) => take_end_of(cx, &task),
            // Another run has taken the place of the one that the task was in.
            None => {
                let now = cx.shared.now;
                cx.shared
                    .schedule_mut(schedule.id)
                    .into_iter()
                    .for_each(|own| (own.current, own.due_at) = (None, Some(now)));
            }
        }
    }
}

fn reason_to_end(cx: &mut RunContext, task: &Task) -> Option<(BlockReason, String)> {
    let scheduled = task.scheduled.as_ref()?;
    if !cx.shared.state.schedules.contains_key(&scheduled.schedule) {
        return Some((BlockReason::Cancelled, "you removed its schedule".into()));
    }
    if task.scope.is_some() && !readiness::is_checkable(cx, task) {
        return Some((
            BlockReason::Fault,
            "there is no check for its work; add the schedule again with --verify".into(),
        ));
    }
    let limit = scheduled.options.timeout_seconds? * f64::from(task.reopenings.saturating_add(1));
    let running = cx
        .operations()
        .filter(|running| running.label.task.as_ref() == Some(&task.spec.id) && !running.abandoned);
    let since = running.filter_map(|running| running.started).min()?;
    let is_over = cx.shared.has_reached(seconds_after(since, limit - task.totals.times.active_seconds));
    is_over.then(|| (BlockReason::Budget, format!("it ran past its timeout of {}", text::brief_span(limit))))
}

fn take_end_of(cx: &mut RunContext, task: &Task) {
    let now = cx.shared.now;
    let Some(scheduled) = &task.scheduled else { return };
    let Some(schedule) = cx.shared.schedule_mut(scheduled.schedule) else { return };
    let result = match (task.block_reason(), &scheduled.action) {
        (Some(BlockReason::Cancelled), _) => ScheduleResult::Cancelled,
        (Some(_), _) => ScheduleResult::Failed,
        _ if task.is_proven() => ScheduleResult::Published,
        (_, ScheduleAction::Prompt { .. }) => ScheduleResult::Unchanged,
        (_, ScheduleAction::Ask { .. }) => ScheduleResult::Answered,
        (_, ScheduleAction::Shell { .. }) => ScheduleResult::Passed,
    };
    let has_failed = result == ScheduleResult::Failed;
    let blockers = task
        .block
        .as_ref()
        .filter(|_| task.status == Status::Blocked)
        .map(|block| block.obstacle.blockers.join("; "));
    let ran = ScheduleOutcome {
        task: task.spec.id.clone(),
        time: now,
        result,
        summary: blockers.unwrap_or(scheduled.summary.clone()),
    };
    (schedule.current, schedule.last) = (None, Some(ran.clone()));
    // A task of an earlier definition says nothing about this one.
    let counts = scheduled.defined == schedule.added;
    if counts {
        let in_a_row = |count: u32, again: bool| if again { count.saturating_add(1) } else { 0 };
        schedule.runs = schedule.runs.saturating_add(1);
        schedule.failures = schedule.failures.saturating_add(has_failed.into());
        schedule.failures_in_a_row = in_a_row(schedule.failures_in_a_row, has_failed);
        schedule.unchanged_in_a_row = in_a_row(
            schedule.unchanged_in_a_row,
            result != ScheduleResult::Published || scheduled.only_took_notes,
        );
        schedule.due_at = next_due(schedule, now);
    }
    if scheduled.options.keep_context && !scheduled.summary.is_empty() {
        let summaries = &mut schedule.context.summaries;
        summaries.push(scheduled.summary.clone());
        summaries.drain(..summaries.len().saturating_sub(SUMMARIES_KEPT));
    }
    let schedule = schedule.clone();
    forget_old_tasks(cx.run, schedule.id);
    let message = format!(
        "its result is \"{}\", and its schedule has had {}",
        result.shown(),
        text::count(schedule.runs as usize, "run")
    );
    cx.emit(
        Some(&task.spec.id),
        message,
        Detail::ScheduleRan { schedule: schedule.name.clone(), ran: ran.clone() },
    );
    if has_failed
        && matches!(schedule.definition.trigger, Trigger::When { .. })
        && !scheduled.items.is_empty()
    {
        cx.run.add_notice(format!(
            "Runs of {} have failed, and their items are not tried again by themselves. `looper schedule list` counts them, and `looper events` names them.",
            schedule.name
        ));
    }
    if counts {
        apply_limits(cx, &schedule, scheduled, &ran);
    }
    if let Some(command) = scheduled.options.postrun.clone().filter(|_| !cx.shared.is_interrupted) {
        let operation = cx.launch(
            None,
            OperationRequest::Postrun(ScriptRequest { name: schedule.name, command, after: Some(ran) }),
        );
        cx.shared.schedules.scripts.insert(operation, schedule.id);
    }
}

fn apply_limits(cx: &mut RunContext, schedule: &Schedule, scheduled: &ScheduledTask, ran: &ScheduleOutcome) {
    let (id, limits, why, has_failed) = (
        schedule.id,
        &schedule.definition.limits,
        text::headline(&ran.summary),
        ran.result == ScheduleResult::Failed,
    );
    match schedule.definition.trigger {
        _ if matches!(schedule.status, ScheduleStatus::Ended { .. }) => {}
        Trigger::After { .. } if schedule.due_at.is_none() => end_schedule(cx, id, "it has had its one run"),
        _ if limits.max_runs.is_some_and(|most| schedule.runs >= most) => {
            end_schedule(cx, id, "it has had its max_runs")
        }
        _ if !schedule.is_active() => {}
        _ if scheduled.has_failed_check && has_failed => pause_schedule(cx, id, why, true),
        _ if limits.max_failures.is_some_and(|most| schedule.failures_in_a_row >= most) => {
            let runs = text::count(schedule.failures_in_a_row as usize, "run");
            pause_schedule(cx, id, format!("{runs} in a row failed; the last: {why}"), true);
        }
        Trigger::Idle if schedule.unchanged_in_a_row >= UNCHANGED_TO_PAUSE && !has_failed => {
            pause_schedule(cx, id, "it changed nothing twice in a row".into(), false);
        }
        _ => {}
    }
}

pub fn end_schedule(cx: &mut RunContext, id: ScheduleId, why: &str) {
    let Some(schedule) = cx.shared.schedule_mut(id) else { return };
    schedule.status = ScheduleStatus::Ended { why: why.into() };
    let name = schedule.name.clone();
    cx.emit(
        None,
        format!("{} has ended: {why}", text::one_line(&name)),
        Detail::ScheduleEnded { schedule: name, reason: why.into() },
    );
}

fn pause_schedule(cx: &mut RunContext, id: ScheduleId, why: String, has_failed: bool) {
    let Some(schedule) = cx.shared.schedule_mut(id) else { return };
    schedule.status = ScheduleStatus::Halted { why: why.clone(), has_failed };
    let name = schedule.name.clone();
    cx.emit(
        None,
        format!("{} is paused: {why}", text::one_line(&name)),
        Detail::SchedulePaused { schedule: name, reason: why },
    );
}

/// A task that delivered something stays, for its receipt.
fn forget_old_tasks(run: &mut Run, id: ScheduleId) {
    let over = run
        .tasks()
        .filter(|task| task.schedule() == Some(id) && !task.is_open() && task.integrations.is_empty());
    let mut over: Vec<_> = over.map(|task| task.spec.id.clone()).collect();
    over.sort_by(TaskId::natural_cmp);
    for id in over.iter().rev().skip(TASKS_KEPT) {
        run.tasks.remove(id);
    }
}

/// Ticks that have passed meanwhile are skipped.
fn next_due(schedule: &Schedule, now: Timestamp) -> Option<Timestamp> {
    match (&schedule.definition.trigger, schedule.due_at) {
        (Trigger::Idle, _) if schedule.failures_in_a_row > FAILURES_WITHOUT_DELAY => {
            Some(seconds_after(now, DELAY_SECONDS))
        }
        (Trigger::Idle, _) => Some(now),
        (Trigger::Every { seconds }, Some(tick)) if tick <= now => {
            Some(seconds_after(now, seconds - now.duration_since(tick).as_secs_f64() % seconds))
        }
        (_, due_at) => due_at,
    }
}

/// Counts one more task for the kept conversation, after dropping one that has reached `--compact-every`.
fn age_conversation(schedule: &mut Schedule, now: Timestamp) {
    let is_too_old = |(since, tasks): &mut (Timestamp, u32)| match schedule.definition.options.compact_every {
        Some(ConversationLimit::Runs(most)) => *tasks >= most,
        Some(ConversationLimit::Seconds(most)) => seconds_after(*since, most) <= now,
        None => false,
    };
    if schedule.context.age.take_if(is_too_old).is_some() {
        schedule.context.conversation = None;
    }
    let (_, tasks) = schedule.context.age.get_or_insert((now, 0));
    *tasks = tasks.saturating_add(1);
}
