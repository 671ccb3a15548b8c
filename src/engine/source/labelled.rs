//! `--label`: each labelled issue becomes an objective, and all of them share one budget besides their own.

use crate::engine::context::run_context::SMALLEST_SHARE_USD;
use crate::engine::context::runs::Runs;
use crate::engine::limits::forge;
use crate::engine::steering::objectives;
use crate::model::{
    Detail, Exit, ExitReason, FindIssuesRequest, ForgeError, FoundIssue, NoResult, ObjectiveRequest,
    OperationKind, OperationRequest, OperationResult, Outcome, Problem, Run, Task, text,
};

/// An issue is claimed only once there is a worker for it, so that another machine can take the rest.
pub fn look_if_due(runs: &mut Runs) {
    let shared = &mut runs.shared;
    let is_looking = shared
        .running(|label| label.kind == OperationKind::Forge && !shared.state.runs.contains_key(&label.run))
        > 0;
    let room = shared
        .settings
        .workers
        .saturating_sub(shared.state.objectives().filter(|run| is_at_work(run)).count());
    let is_held = shared.is_ending() || shared.state.pause.is_some() || shared.disk_hold.is_some();
    let Some(watch) = shared.options.label.clone().filter(|_| room > 0 && !is_looking && !is_held) else {
        return;
    };
    let memory = std::mem::take(&mut shared.label);
    let is_due = (memory.may_have_more || forge::is_poll_due(shared, &memory.looks))
        && forge::may_try(shared, &memory.looks);
    shared.label = memory;
    if !is_due {
        return;
    }
    let pending = || shared.state.runs.values().filter(|run| run.is_pending_beside());
    let request = FindIssuesRequest {
        watch,
        handled: shared.state.labelled.handled.clone(),
        running: pending().filter_map(|run| Some(run.source.issue()?.number)).collect(),
        room,
        promised: shared
            .state
            .runs
            .values()
            .filter_map(|run| Some(run.destination.branch()?.name.clone()))
            .collect(),
    };
    (shared.label.room, shared.label.may_have_more) = (room, false);
    shared.start_before_run(shared.facts.session.run(0), OperationRequest::FindIssues(request));
}

fn is_at_work(run: &Run) -> bool {
    run.is_pending_objective() && run.tasks().any(Task::is_open)
}

pub fn take_outcome(runs: &mut Runs, outcome: Outcome) {
    let result = match outcome {
        Ok(OperationResult::FindIssues(result)) => result,
        Err(NoResult::Fault(problem)) => Err(ForgeError::from(problem)),
        _ => return,
    };
    let mut looks = std::mem::take(&mut runs.shared.label.looks);
    forge::note_outcome(&mut runs.shared, None, &mut looks, result.as_ref().err());
    let claimed = result.iter().flatten().filter(|found| matches!(found, FoundIssue::Claimed { .. })).count();
    runs.shared.label.looks = looks;
    runs.shared.label.may_have_more |= result.is_err() || claimed >= runs.shared.label.room;
    result.into_iter().flatten().for_each(|found| take_issue(runs, found));
}

fn take_issue(runs: &mut Runs, found: FoundIssue) {
    let shared = &mut runs.shared;
    let (issue, contract, base, branch) = match found {
        FoundIssue::Claimed { issue, contract, base, branch } => (issue, contract, base, branch),
        FoundIssue::Skipped { number, labelling, why } => {
            shared.state.labelled.handled.insert((number, labelling));
            let message = format!("Issue {number} gets no run here: {}", text::flattened(&why));
            return shared.emit(message, Detail::IssueSkipped { issue: number });
        }
    };
    let Some((watch, offer)) = shared.options.label.clone().zip(shared.options.offer.clone()) else { return };
    shared
        .state
        .labelled
        .handled
        .extend(issue.labelling.as_ref().map(|labelling| (issue.number, labelling.id)));
    let verify = shared.terms.settings().verify.clone().filter(|verify| !verify.trim().is_empty());
    let request = ObjectiveRequest {
        contract,
        issue: Some(issue),
        base,
        branch,
        link: Some(watch.link),
        folder: shared.facts.location.folder.clone(),
        checks: Vec::from_iter(verify),
        must_run_tests: false,
        // Nobody is there to allow it for an issue about the manual. A reviewer reads what no test shows.
        allow_green: true,
        offer,
    };
    if let Err(problem) = objectives::add_run(runs, request) {
        runs.shared.stop(Exit::failed(problem));
    }
}

/// Ends the session at `max_total_cost`. Finished work is still checked and delivered.
pub fn enforce_total_budget(runs: &mut Runs) {
    let shared = &mut runs.shared;
    if shared.options.label.is_some() || shared.settings.max_total_cost.is_some() {
        shared.state.labelled.max_cost_usd = shared.settings.max_total_cost;
    }
    let Some(limit) = shared.state.labelled.max_cost_usd.filter(|_| !shared.is_one_off()) else { return };
    let labelled = || shared.state.objectives().filter(|run| run.source.is_labelled_issue());
    let calls = labelled()
        .filter_map(|run| runs.memories.get(&run.id))
        .flat_map(|memory| memory.running_costs.values());
    let spent =
        shared.state.labelled.cost_usd + calls.map(|call| call.usage.budgeted_cost_usd()).sum::<f64>();
    let at_work: Vec<_> = labelled().filter(|run| is_at_work(run)).collect();
    let problem = if spent >= limit && (shared.options.label.is_some() || !at_work.is_empty()) {
        Some(Problem::new(
            format!(
                "the labelled issues have used {}, and max_total_cost is {}",
                text::dollars(spent),
                text::dollars(limit)
            ),
            "The work is kept. To go on, start Looper with a higher --max-total-cost.",
        ))
    } else {
        at_work.iter().any(|run| run.retries.unmeasured.cost).then(|| {
            Problem::new(
                "max_total_cost cannot be measured: an agent reported no cost, and its model has no price",
                "Give one under [prices] in looper.toml, or use --max-tokens or --max-runtime in its place. The work is kept.",
            )
        })
    };
    shared.label.share_usd = Some(((limit - spent) / at_work.len().max(1) as f64).max(SMALLEST_SHARE_USD));
    let is_known = shared.draining.as_ref().is_some_and(|exit| exit.reason == ExitReason::Budget);
    if let Some(problem) = problem.filter(|_| !is_known) {
        shared.draining = Some(Exit { reason: ExitReason::Budget, error: Some(problem.clone()) });
        shared.cancel(|label| label.agent.is_some());
        shared.emit(format!("Looper is stopping: {problem}"), Detail::BudgetReached { error: problem.cause });
    }
}
