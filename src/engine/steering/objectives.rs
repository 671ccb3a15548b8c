//! `looper do`: opens a run for an objective, or takes up the one that it has already.

use std::sync::Arc;

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Shared, next_serial};
use crate::engine::steering::{task_actions, task_changes};
use crate::engine::terms::start_terms;
use crate::model::{
    Attempt, BlockReason, Branch, Destination, Detail, Failure, Listing, Location, ObjectiveRequest,
    ObjectiveSource, Problem, Result, Run, Scope, Source, Task, TaskId, TaskSpec, Terms, text,
};

pub fn open(runs: &mut Runs, request: ObjectiveRequest) -> Result<String> {
    if runs.shared.is_ending() && !runs.shared.is_one_off() {
        return Err(Problem::new(
            "the running Looper is stopping",
            "Run `looper wait`, and then this command again.",
        ));
    }
    let has_its_branch =
        |run: &Run| run.destination.branch().is_some_and(|branch| branch.name == request.branch);
    let earlier = runs
        .shared
        .state
        .objectives()
        .find(|run| request.is_about(run) && has_its_branch(run))
        .map(|run| run.id.clone());
    if let Some(answer) = earlier.and_then(|id| runs.with(&id, |cx| take_up_again(cx, &request))?) {
        return Ok(answer);
    }
    let state = &runs.shared.state;
    if state.runs.values().any(|run| {
        has_its_branch(run) && (run.is_pending_beside() || state.current.as_ref() == Some(&run.id))
    }) {
        return Err(Problem::new(
            format!("another run delivers to {}", request.branch),
            "Choose another name with --branch.",
        ));
    }
    add_run(runs, request)
}

pub fn add_run(runs: &mut Runs, request: ObjectiveRequest) -> Result<String> {
    let Shared { state, facts, terms: controllers_terms, now, .. } = &mut runs.shared;
    let ObjectiveRequest {
        contract,
        issue,
        base,
        branch,
        link,
        folder,
        checks,
        must_run_tests,
        allow_green,
        offer,
    } = request;
    let mut terms = Terms::offered(&offer).inheriting(controllers_terms);
    (terms.checks.objective, terms.checks.must_run_tests) = (checks, must_run_tests);
    terms.require_complete(|_| true)?;

    let serial = next_serial(&mut state.serials.runs);
    let mut id = TaskId(format!("D{serial}"));
    while state.current_run().is_some_and(|run| run.tasks.contains_key(&id)) {
        id.0.insert(0, 'D');
    }
    let destination = Destination::on(Branch::named(branch), link);
    let answer = format!("{id} will be delivered to {destination}");
    let about = issue.as_ref().map(|issue| format!("issue {}, ", issue.number)).unwrap_or_default();
    let wanted =
        if issue.is_some() || contract.details.is_empty() { &contract.title } else { &contract.details };
    let message = about + &text::headline(wanted);
    let source =
        Source::Objective(ObjectiveSource { task: id.clone(), allow_green, budget_grants: 1, issue });
    let location = Location { task_file: facts.location.task_file.clone(), folder };
    let mut run =
        Run::new(facts.session.run(serial), *now, terms, source, destination, location, base.clone());
    let spec = TaskSpec { id: id.clone(), contract, priority: 1, ..TaskSpec::default() };
    // It gets no final check, so its one check is without caches. With no check of the user's, the planner gives it a scope.
    let task = Task {
        scope: (!run.terms.checks.objective.is_empty()).then(|| Scope { cold: true, ..Scope::default() }),
        worded_for_operator: false,
        ..Task::new(spec, Listing::Listed)
    };
    run.tasks.insert(id, Arc::new(task));
    let id = run.id.clone();
    state.runs.insert(id.clone(), run);
    runs.with(&id, |cx| cx.emit(None, message, Detail::RunStarted { run: id.clone(), base }));
    Ok(answer)
}

/// The same command was given again. Returns `None` if it is to start anew, from another base.
fn take_up_again(cx: &mut RunContext, request: &ObjectiveRequest) -> Option<String> {
    let task = cx.run.single_task()?.clone();
    let id = &task.spec.id;
    if cx.run.line.base != request.base
        && !cx.run.listens_to_forge()
        && !task.attempt.as_ref().is_some_and(Attempt::has_edits)
    {
        task_actions::cancel(cx, &task).ok()?;
        return None;
    }
    let mut has_new_terms = false;
    if cx.run.publication.is_none() {
        let mut terms = cx.run.terms.amended(&request.offer, |_| true).inheriting(&cx.shared.terms);
        has_new_terms |= std::mem::replace(&mut terms.checks.must_run_tests, request.must_run_tests)
            != request.must_run_tests;
        has_new_terms |= start_terms::change(cx, terms);
        let objective = cx.run.source.objective_mut()?;
        has_new_terms |=
            std::mem::replace(&mut objective.allow_green, request.allow_green) != request.allow_green;
        if has_new_terms {
            objective.budget_grants = 1;
        }
    }
    // Whoever asks again may have removed an obstacle that was not the task's own.
    if task.block_reason() == Some(BlockReason::Denied) {
        block::reopen_denied_tasks(cx);
    } else if (has_new_terms && task.is_unfinished())
        || matches!(task.block_reason(), Some(BlockReason::Fault | BlockReason::BranchTaken))
    {
        task_changes::reopen(cx, id, false);
        if request.allow_green && task.last_failure() == Some(&Failure::Unproven) {
            cx.run.task_mut(id).into_iter().for_each(Task::reopen_for_checks);
        }
    }
    Some(format!("{id} is taken up again{}", if has_new_terms { ", with the new settings" } else { "" }))
}
