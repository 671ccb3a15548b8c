//! When the planner runs, and what is taken from its answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::engine::backlog::{correction, readiness};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::health::base;
use crate::engine::limits::{provider, rejections};
use crate::engine::terms::{check_writer, commands};
use crate::model::{
    Detail, Drafting, Exit, Failure, Import, Listing, OperationKind, OperationRequest, Plan, PlanRequest,
    PlannedTask, Problem, Provenance, Purpose, Rejections, Result, Run, Scope, Task, TaskId, TaskSpec, text,
};

/// One call covers every task that has no plan yet. Nothing else, such as a restart, causes a call.
pub fn start_if_needed(cx: &mut RunContext) {
    if cx.is_running(OperationKind::Plan) || correction::start_if_due(cx) {
        return;
    }
    let run = &*cx.run;
    let has_file = run.task_file_text().is_some();
    let import = run.planning.imports.iter().find(|import| !import.planned && import.failure.is_none());
    let unplanned = run.tasks().filter(|task| {
        (has_file || task.is_scheduled() || run.single_task().is_some()) && readiness::needs_plan(task)
    });
    let mut to_plan: Vec<_> = unplanned.map(|task| task.spec.id.clone()).collect();
    to_plan.sort_by(TaskId::natural_cmp);
    let has_no_backlog = !has_file && run.tasks().all(Task::is_scheduled);
    // Whoever only runs schedules has not asked for a backlog to be made of their README.
    let wants_backlog = !run.has_only_schedules() || cx.shared.facts.has_plain_requirements;
    let is_first = run.planning.drafting == Some(Drafting::Backlog)
        || (has_no_backlog && import.is_none() && wants_backlog);
    let document = match import.filter(|_| !is_first).map(Import::document).transpose() {
        Ok(document) => document,
        Err(problem) => return cx.stop(Exit::failed(problem)),
    };
    let (drafting, message) = match import {
        _ if is_first => (
            Some(Drafting::Backlog),
            format!("The planner is reading the requirements, to write {}", run.task_file),
        ),
        Some(import) if has_file || has_no_backlog => (
            Some(Drafting::Import(import.digest.clone())),
            format!("The planner is making tasks of {}", text::one_line(&import.name)),
        ),
        _ if !to_plan.is_empty() => {
            (None, format!("The planner is choosing the checks for {}", text::list(&to_plan)))
        }
        _ => return,
    };
    to_plan.retain(|_| !is_first);
    if base::holds_up_planning(cx) {
        return;
    }
    let Some(agent) = provider::available_reviewer(cx) else { return };
    let mut backlog = cx.run.backlog_summary();
    let scheduled = cx.run.tasks().filter(|task| task.is_scheduled() && readiness::needs_plan(task));
    backlog.tasks.extend(scheduled.map(|task| TaskSpec { priority: 1, ..task.spec.clone() }));
    let request = PlanRequest {
        commit: cx.run.line.tip.clone(),
        backlog: (!is_first).then_some(backlog),
        purpose: cx.run.effective_purpose(),
        to_plan: to_plan.clone(),
        import: document,
        notes: cx.run.guidance(),
        command_set: commands::command_set(cx.run),
        rejection: cx.run.retries.plan.reason.clone(),
        failed_command: None,
    };
    (cx.run.planning.tasks, cx.run.planning.drafting) = (to_plan.iter().cloned().collect(), drafting);
    let operation = cx.launch_with(Some(agent), None, OperationRequest::Plan(request));
    cx.emit(None, message, Detail::PlanStarted { operation, tasks: to_plan });
}

/// A task that is added before there is a task file must not take the place of the requirements.
pub fn draft_backlog_first(cx: &mut RunContext) {
    if cx.shared.facts.has_requirements && cx.run.is_blank() {
        cx.run.planning.drafting = Some(Drafting::Backlog);
    }
}

pub fn take_plan(cx: &mut RunContext, plan: Result<Plan, Failure>, info: ResultInfo) {
    let plan = match plan {
        Ok(plan) => plan,
        Err(failure) => return reject(cx, failure, info),
    };
    cx.run.retries.plan = Rejections::default();
    let new_ids = match cx.run.planning.drafting.take() {
        Some(Drafting::Backlog) => take_draft(cx, &plan),
        Some(Drafting::Import(digest)) => take_import(cx.run, &plan, &digest),
        None => HashMap::new(),
    };
    check_writer::add_planned(cx.run, &plan);
    cx.run.planning.is_shown |= cx.shared.options.plan_only;
    let tasks = take_scopes(cx.run, &plan, &new_ids);
    let mut message = format!("The planner has prepared {}", text::count(tasks.len(), "task"));
    let checks: Vec<_> =
        cx.run.terms.project_checks().iter().map(|check| format!("`{}`", text::headline(check))).collect();
    match checks.as_slice() {
        [] => {}
        [check] => message += &format!("; the project's check is {check}"),
        checks => message += &format!("; the project's checks are {}", text::list(checks)),
    }
    let commands = cx.run.terms.checks.planners_commands();
    cx.emit(None, message, Detail::Planned { tasks, commands, trace: info.trace });
}

/// An import that cannot be planned is given up, so that the other work goes on.
fn reject(cx: &mut RunContext, failure: Failure, info: ResultInfo) {
    let is_last = rejections::count(&mut cx.run.retries.plan, &failure);
    let Some(Drafting::Import(digest)) =
        cx.run.planning.drafting.take_if(|what| is_last && *what != Drafting::Backlog)
    else {
        return rejections::discard(cx, OperationKind::Plan, is_last, failure, info);
    };
    cx.run.retries.plan = Rejections::default();
    let imports = cx.run.planning.imports.iter_mut().filter(|import| import.digest == digest);
    imports.for_each(|import| import.failure = Some(failure.to_string()));
    cx.emit(
        None,
        format!("The import cannot be planned: {failure}"),
        Detail::Rejected { failure, trace: info.trace },
    );
}

/// Returns the tasks that the planner was asked about. No other task's scope is touched.
fn take_scopes(run: &mut Run, plan: &Plan, new_ids: &HashMap<TaskId, TaskId>) -> Vec<TaskId> {
    let scopes: HashMap<_, _> = plan
        .scopes
        .iter()
        .map(|scope| (new_ids.get(&scope.task_id).unwrap_or(&scope.task_id), scope))
        .collect();
    let mut planned: Vec<_> = std::mem::take(&mut run.planning.tasks).into_iter().collect();
    planned.sort_by(TaskId::natural_cmp);
    for id in &planned {
        let scope = scopes.get(id).map_or_else(Scope::default, |scope| Scope {
            writes: scope.writes.clone(),
            resources: scope.resources.clone(),
            verify: check_writer::planned_task_check(scope),
            cold: run.single_task().is_some(),
            only_after: scope
                .only_after
                .clone()
                .filter(|ids| ids.iter().all(|id| run.tasks.contains_key(id))),
        });
        if let Some(task) = run.task_mut(id) {
            task.scope = Some(scope);
        }
    }
    let unknown =
        text::list(plan.scopes.iter().map(|scope| &scope.task_id).filter(|id| !run.tasks.contains_key(id)));
    let left_out = text::list(planned.iter().filter(|id| !scopes.contains_key(id)));
    if !unknown.is_empty() && !left_out.is_empty() {
        run.add_notice(format!(
            "The planner gave {left_out} no check of its own, but gave one to the unknown id {unknown}."
        ));
    }
    planned
}

fn take_draft(cx: &mut RunContext, plan: &Plan) -> HashMap<TaskId, TaskId> {
    if plan.tasks.is_empty() && cx.run.is_blank() {
        cx.stop(Exit::failed(Problem::new(
            "the planner found nothing to do in the project's documents",
            "Write in PROJECT.md what you want built or changed, and run `looper` again.",
        )));
    }
    take_purpose(cx.run, plan);
    take_tasks(cx.run, plan, Provenance::Backlog)
}

/// What the task file says already stays.
fn take_purpose(run: &mut Run, plan: &Plan) {
    let mut purpose = Purpose { goal: plan.goal.clone(), ..run.purpose.clone() };
    let chosen =
        plan.source_files.iter().filter(|source| !purpose.source_files.contains(source)).cloned().collect();
    run.planning.chosen_sources = chosen;
    purpose.source_files.extend(run.planning.chosen_sources.iter().cloned());
    if run.task_file_text().is_none() {
        run.purpose = purpose;
    } else if run.purpose.goal.is_empty() && !plan.goal.trim().is_empty() && !run.task_file.is_checklist() {
        run.planning.unwritten_purpose = Some(purpose);
    }
}

fn take_import(run: &mut Run, plan: &Plan, digest: &str) -> HashMap<TaskId, TaskId> {
    let Some(import) = run.planning.imports.iter_mut().find(|import| import.digest == digest) else {
        return HashMap::new();
    };
    import.planned = true;
    if plan.tasks.is_empty() {
        let notice = format!("The planner found nothing left to do in {}.", text::one_line(&import.name));
        run.add_notice(notice);
    }
    if run.follows.is_some() && run.purpose.goal.is_empty() {
        take_purpose(run, &Plan { source_files: Vec::new(), ..plan.clone() });
    }
    take_tasks(run, plan, Provenance::Request)
}

/// Returns the id that each task got, which is another one if the planner's was taken.
fn take_tasks(run: &mut Run, plan: &Plan, provenance: Provenance) -> HashMap<TaskId, TaskId> {
    let mut taken: HashSet<_> = plan.tasks.iter().map(|task| task.id.clone()).collect();
    let mut ids = HashMap::new();
    for PlannedTask { id, .. } in &plan.tasks {
        let free = if run.tasks.contains_key(id) { run.free_id('T', &taken) } else { id.clone() };
        taken.insert(free.clone());
        ids.insert(id.clone(), free);
    }
    let rename = |id: &TaskId| ids.get(id).unwrap_or(id).clone();
    for task in &plan.tasks {
        let spec = TaskSpec {
            id: rename(&task.id),
            depends_on: task.depends_on.iter().map(rename).collect(),
            ..task.to_spec()
        };
        run.planning.tasks.insert(spec.id.clone());
        run.tasks
            .insert(spec.id.clone(), Arc::new(Task { provenance, ..Task::new(spec, Listing::Unwritten) }));
    }
    ids
}
