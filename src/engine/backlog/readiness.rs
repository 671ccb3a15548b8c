//! Which tasks can be worked on, and in which order.

use std::cmp::Reverse;

use crate::engine::context::run_context::RunContext;
use crate::model::{Exit, ExitReason, Listing, Problem, Run, Status, Task, graph, text};

pub fn needs_plan(task: &Task) -> bool {
    task.is_open() && task.scope.is_none()
}

/// Sorts `ready`: those under way first, then by priority, by the longest chain of dependants among `all`, and by id.
pub fn in_dispatch_order<'a>(mut ready: Vec<&'a Task>, all: impl Iterator<Item = &'a Task>) -> Vec<&'a Task> {
    if ready.len() > 1 {
        let chains = graph::chain_lengths(all.filter(|task| task.is_unfinished()).map(|task| &task.spec));
        let rank = |task: &Task| {
            (task.status != Status::Doing, task.spec.priority, Reverse(chains.get(&task.spec.id).copied()))
        };
        ready.sort_by(|a, b| rank(a).cmp(&rank(b)).then_with(|| a.spec.id.natural_cmp(&b.spec.id)));
    }
    ready
}

/// No worker is paid for a result that could not be checked.
pub fn is_checkable(cx: &RunContext, task: &Task) -> bool {
    cx.skips_checks()
        || task.own_check().is_some()
        || !task.needs_a_worker()
        || cx.run.terms.has_shared_checks()
}

pub fn may_proceed(cx: &RunContext, task: &Task) -> bool {
    // An undo is a request, so it goes on even in a run that the controller does not work on.
    if task.is_being_undone() {
        return task.is_open();
    }
    cx.is_active && is_ready(cx.run, task) && is_checkable(cx, task)
}

pub fn has_work_for_agents(cx: &RunContext) -> bool {
    cx.run.tasks().any(|task| may_proceed(cx, task) && !task.is_being_undone() && task.needs_a_worker())
}

pub fn has_work_under_way(cx: &RunContext) -> bool {
    cx.run.tasks().any(|task| task.is_under_way() && may_proceed(cx, task))
}

/// Why an idle run should end even without `--once`: no edit of a file would move it on.
pub fn dead_end(cx: &RunContext) -> Option<Exit> {
    let ready = cx.run.tasks().filter(|task| is_ready(cx.run, task));
    let (checkable, unchecked): (Vec<_>, Vec<_>) = ready.partition(|task| is_checkable(cx, task));
    if (!checkable.is_empty() || !cx.shared.schedules.due.is_empty()) && cx.has_reached_dispatch_limit() {
        return Some(Exit::because(ExitReason::DispatchLimit));
    }
    (!unchecked.is_empty()).then(|| {
        let ids = text::list(unchecked.iter().map(|task| &task.spec.id));
        Exit::failed(Problem::new(
            format!("there is no check for {ids}: you gave none, and the planner found none"),
            "Name one with --verify 'COMMAND' or in looper.toml, or deliver unchecked work with --no-verify.",
        ))
    })
}

fn is_ready(run: &Run, task: &Task) -> bool {
    task.is_open()
        && task.listing != Listing::Unwritten
        && task.scope.is_some()
        && task.delivered_with().is_none()
        && run.dependencies_met(task)
}
