//! Gives free workers to the tasks that wait for one.

use std::collections::HashSet;

use crate::engine::attempt::request::work_request;
use crate::engine::attempt::{conflicts, crashes, escalation};
use crate::engine::backlog::readiness;
use crate::engine::context::run_context::RunContext;
use crate::engine::health::base;
use crate::engine::limits::provider;
use crate::engine::proof::{progress, steps};
use crate::engine::queue::merge_queue;
use crate::model::{
    AgentName, Agents, Detail, DiagnoseRequest, Failure, Label, OperationKind, OperationRequest,
    ScheduleAction, Stage, Status, Task, TaskId, WorkRequest, text,
};

pub fn start_workers(cx: &mut RunContext) {
    if base::needs_baseline(cx) {
        return;
    }
    // On a red base, every worker would try to mend the same failure.
    let own_slots = if cx.run.health.red_base().is_some() { 1 } else { usize::MAX };
    let is_worker = |label: &Label| label.kind.is_worker();
    let reserved = progress::reserved_slots;
    while cx.shared.free_worker_slots() > reserved(cx) && cx.running(is_worker) + reserved(cx) < own_slots {
        if start_next(cx) {
            continue;
        }
        // With no other task to try the agent on, a crash is the task's own.
        if cx.running(is_worker) > 0 || cx.run.health.has_asked() || !crashes::charge_tasks(cx, |_| true) {
            return;
        }
    }
}

/// Returns whether any task could start.
fn start_next(cx: &mut RunContext) -> bool {
    let agents = cx.agents();
    for (id, call) in waiting_tasks(cx) {
        let agent = match call {
            // A schedule's question or command does not depend on the checks that the user has been asked about.
            Some(OperationKind::Shell) => None,
            _ if cx.run.health.has_asked() && call != Some(OperationKind::Ask) => continue,
            None => None,
            Some(kind) => match provider::available(cx, agent_for(&agents, cx.run.task(&id), kind)) {
                None => continue,
                available => available,
            },
        };
        start(cx, &id, call, agent);
        return true;
    }
    false
}

fn agent_for(agents: &Agents, task: Option<&Task>, kind: OperationKind) -> AgentName {
    if kind == OperationKind::Diagnose {
        return agents.reviewer_name();
    }
    let own = task.and_then(|task| task.agent.clone()).filter(|agent| agents.usable_names().contains(agent));
    let stronger = task.and_then(|task| agents.escalated(task.attempt.as_ref()?.escalations));
    stronger.map(|agent| agent.name()).or(own).unwrap_or_else(|| agents.worker.name())
}

/// In their order, each with the operation that it needs next. A reopened task whose work is finished needs none.
fn waiting_tasks(cx: &RunContext) -> Vec<(TaskId, Option<OperationKind>)> {
    let ready: Vec<_> = cx.run.tasks().filter(|task| readiness::may_proceed(cx, task)).collect();
    let has_crashed = |task: &Task| cx.memory.crashes.iter().any(|crash| crash.task == task.spec.id);
    // A task holds its resources until it is done or blocked. A crash frees them, so that the agent can be tried on another.
    let holds_its_scope = |task: &&Task| task.is_under_way() && !has_crashed(task);
    let held_scopes: Vec<_> =
        ready.iter().copied().filter(holds_its_scope).filter_map(|task| task.scope.as_ref()).collect();
    let busy: HashSet<_> = cx.operations().filter_map(|running| running.label.task.as_ref()).collect();
    let may_begin = !cx.has_reached_dispatch_limit()
        && (cx.run.health.red_base().is_none() || !ready.iter().any(holds_its_scope));
    let is_winding_down = cx.run.is_winding_down();
    let wants_worker = |task: &&Task| {
        if busy.contains(&task.spec.id) || has_crashed(task) {
            return false;
        }
        if task.is_under_way() {
            return !task.is_queued();
        }
        may_begin
            && (task.is_scheduled() || !is_winding_down)
            && task
                .scope
                .as_ref()
                .is_some_and(|scope| held_scopes.iter().all(|other| scope.shared_resource(other).is_none()))
    };
    let waiting =
        readiness::in_dispatch_order(ready.iter().copied().filter(wants_worker).collect(), cx.run.tasks());
    waiting.into_iter().map(|task| (task.spec.id.clone(), next_call(task))).collect()
}

fn next_call(task: &Task) -> Option<OperationKind> {
    match (
        task.attempt.as_ref().map(|attempt| &attempt.stage),
        task.scheduled.as_ref().map(|own| &own.action),
    ) {
        (Some(Stage::Queued | Stage::DeliveredWith(_)), _) => None,
        (Some(Stage::Report(_)), _) => Some(OperationKind::Report),
        (Some(Stage::Diagnose), _) => Some(OperationKind::Diagnose),
        (_, Some(ScheduleAction::Ask { .. })) => Some(OperationKind::Ask),
        (_, Some(ScheduleAction::Shell { .. })) => Some(OperationKind::Shell),
        (None | Some(Stage::Work), _) => Some(OperationKind::Work),
    }
}

fn start(cx: &mut RunContext, id: &TaskId, call: Option<OperationKind>, agent: Option<AgentName>) {
    let is_work = call == Some(OperationKind::Work);
    cx.run.planning.is_shown = false;
    if is_work {
        cx.run.notes.mark_as_read(id);
    }
    let Some(task) = cx.run.task_mut(id) else { return };
    cx.memory.dispatched += u32::from(!task.is_under_way());
    if !task.is_scheduled() {
        cx.shared.schedules.went_ahead.clear();
    }
    task.status = Status::Doing;
    task.totals.attempts = task.totals.attempts.saturating_add(task.attempt.is_none().into());
    task.totals.worker_calls = task.totals.worker_calls.saturating_add(is_work.into());
    let attempt = task.attempt.get_or_insert_with(|| cx.shared.new_attempt()).clone();
    let task = task.clone();
    let Some(kind) = call else {
        merge_queue::advance(cx);
        return steps::advance(cx);
    };

    agent.iter().filter(|_| is_work).for_each(|agent| escalation::note_worker(cx, id, agent));
    let work = work_request(cx, &task, &attempt, kind);
    let launch = |request| cx.launch_with(agent, Some(id), request);
    let (message, detail) = match attempt.stage {
        Stage::Report(failure) => {
            let operation =
                launch(OperationRequest::Report(WorkRequest { last_failure: Some(*failure), ..work }));
            (
                "the worker left no usable reply, and is asked for one".to_owned(),
                Detail::ReportStarted { operation },
            )
        }
        Stage::Diagnose => {
            let operation = launch(OperationRequest::Diagnose(DiagnoseRequest::Attempt(Box::new(work))));
            (
                match task.last_failure() {
                    Some(Failure::Weakening(_)) => {
                        "the reviewer is judging whether that change to the checks is right"
                    }
                    _ => "the reviewer is looking into why the task is stuck",
                }
                .to_owned(),
                Detail::DiagnoseStarted { operation },
            )
        }
        Stage::Work | Stage::Queued | Stage::DeliveredWith(_) => {
            let operation = launch(match kind {
                OperationKind::Ask => OperationRequest::Ask(work),
                OperationKind::Shell => OperationRequest::Shell(work),
                _ => OperationRequest::Work(work),
            });
            let title = text::headline(&task.spec.contract.title);
            let message = match (attempt.repairs, attempt.has_edits()) {
                _ if conflicts::is_being_resolved(&attempt) => {
                    format!("a worker is resolving the conflict: {title}")
                }
                (0, false) if task.redo.is_some() => format!("the rework has started: {title}"),
                (0, false) => format!("work has started: {title}"),
                (0, true) => format!("work goes on from the saved files: {title}"),
                (repair, _) => format!("repair {repair} has started"),
            };
            (message, Detail::WorkStarted { operation, attempt: attempt.id, repairs: attempt.repairs })
        }
    };
    cx.emit(Some(id), message, detail);
    if is_work && std::mem::take(&mut cx.run.blocked_diagnosis.awaits_dispatch) {
        cx.emit(
            Some(id),
            "this is the first task to start since the commands were fixed",
            Detail::ConsultationDispatched {},
        );
    }
}
