//! Finds the run that a request is about.

use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Opening, Shared};
use crate::engine::steering::slow_requests::Reply;
use crate::engine::steering::{controller_actions, run_actions, task_actions};
use crate::model::{Action, Problem, Request, RequestId, Result, RunAction, RunId, Target, Task};

pub fn serve_requests(runs: &mut Runs) {
    for request in std::mem::take(&mut runs.shared.requests) {
        let (run, id) = (run_for(runs, &request), request.id.clone());
        match (request.action.clone(), run) {
            (Action::Controller(action), _) => {
                let answer = controller_actions::serve(runs, action);
                runs.shared.answer(None, id, answer);
            }
            (_, Err(problem)) => runs.shared.answer(None, id, Err(problem)),
            (Action::Run(action), Ok(Some(run))) => {
                serve_in(runs, &run, id, |cx| run_actions::serve(cx, action))
            }
            (Action::Task(target, action), Ok(Some(run))) => {
                serve_in(runs, &run, id, |cx| task_actions::serve(cx, &target, action))
            }
            (_, Ok(None)) => {
                if runs.shared.next_run.stage != Opening::Due {
                    runs.shared.next_run.make_due();
                }
                runs.shared.requests.push(request);
            }
        }
    }
}

/// `None` means that the request has to wait for a new run to open.
fn run_for(runs: &Runs, request: &Request) -> Result<Option<RunId>> {
    let Shared { state, next_run, .. } = &runs.shared;
    if let Some(id) = &request.run {
        let unknown = || Problem::new(format!("there is no run {id}"), "`looper status` shows the runs.");
        return state.runs.get(id).map(|run| Some(run.id.clone())).ok_or_else(unknown);
    }
    let other = match &request.action {
        Action::Task(Target { id, .. }, _) => {
            let backlog = state.only_backlog(|run| run.task(id).is_some_and(Task::is_workable))?;
            let own = state.objectives().find(|run| run.tasks.contains_key(id));
            own.filter(|run| run.is_pending_objective() || backlog.is_none()).or(backlog)
        }
        Action::Run(action @ (RunAction::Skip | RunAction::Note(_) | RunAction::WithdrawNote(_)))
            if let Some(run) = runs.main_id().and_then(|id| state.runs.get(&id))
                && (run.is_pending_objective() || *action == RunAction::Skip) =>
        {
            Some(run)
        }
        Action::Run(
            RunAction::Note(_) | RunAction::WithdrawNote(_) | RunAction::Add(_) | RunAction::Import(_),
        ) => {
            let has_pending = state.backlogs().any(|run| !run.is_complete());
            state.only_backlog(|run| !has_pending || !run.is_complete())?
        }
        Action::Run(RunAction::Restore(_)) => state.side_runs().find(|run| {
            runs.memories.get(&run.id).is_some_and(|memory| memory.task_file.hold.is_some())
                && runs.destination_hold().is_none()
                && runs.shared.task_file.hold.is_none()
        }),
        Action::Run(_) | Action::Controller(_) => None,
    };
    let other = other.map(|run| run.id.clone()).filter(|id| state.current.as_ref() != Some(id));
    match other.or_else(|| state.current.clone().filter(|_| next_run.stage != Opening::Due)) {
        None => next_run.hold.as_ref().map_or(Ok(None), |hold| Err(hold.to_problem())),
        run => Ok(run),
    }
}

fn serve_in(
    runs: &mut Runs,
    run: &RunId,
    request: RequestId,
    serve: impl FnOnce(&mut RunContext) -> Result<Reply>,
) {
    runs.with(run, |cx| match serve(cx) {
        Ok(Reply::Later(pending)) => drop(cx.memory.pending.insert(request, pending)),
        Ok(Reply::Now(answer)) => cx.shared.answer(Some(cx.run), request, Ok(answer)),
        Err(problem) => cx.shared.answer(Some(cx.run), request, Err(problem)),
    });
}
