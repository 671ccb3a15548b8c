//! Answers the requests that take several steps: restoring the working directory, and undoing a task. Each is answered
//! as soon as it has ended, or cannot go on without the user.

use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::task_file_watch::WriteProgress;
use crate::engine::health::base;
use crate::model::{Attention, Exit, OperationKind, Problem, Result};

/// What serving a request comes to.
pub enum Reply {
    Now(String),
    Later(PendingRequest),
}

/// `source_hold` is why the run's source keeps it from going on.
pub fn answer_finished(cx: &mut RunContext, source_hold: Option<Attention>) {
    let is_busy = cx.is_running(OperationKind::Observe) || cx.is_running(OperationKind::Publish);
    if is_busy || cx.task_file().write != WriteProgress::Idle || cx.shared.stopping.is_some() {
        return;
    }
    for (request, pending) in cx.memory.pending.clone() {
        if let Some(answer) = answer_to(cx, &pending, source_hold.as_ref()) {
            cx.memory.pending.remove(&request);
            cx.shared.answer(Some(cx.run), request, answer);
        }
    }
}

/// For a run that is being replaced, and so will take no further step.
pub fn refuse_all(cx: &mut RunContext) {
    for request in std::mem::take(&mut cx.memory.pending).into_keys() {
        let problem = Problem::new(
            "another backlog took the run's place before that was finished",
            "See `looper status`.",
        );
        cx.shared.answer(Some(cx.run), request, Err(problem));
    }
}

fn answer_to(
    cx: &RunContext,
    pending: &PendingRequest,
    source_hold: Option<&Attention>,
) -> Option<Result<String>> {
    let stopped = cx.memory.stopping.as_ref().and_then(Exit::attention);
    let hold =
        source_hold.or(cx.memory.sync.hold.as_ref()).or(cx.shared.disk_hold.as_ref()).or(stopped.as_ref());
    match pending {
        // The look that takes the resolution is still to come.
        PendingRequest::Restore { resolution: Some(_), .. }
            if source_hold.is_none() && cx.shared.disk_hold.is_none() =>
        {
            None
        }
        PendingRequest::Restore { report, .. } => Some(hold.map_or_else(
            || Ok(format!("The working directory and the run agree.{report}")),
            |hold| Err(hold.to_problem()),
        )),
        PendingRequest::Failed(problem) => Some(Err(problem.clone())),
        PendingRequest::Undo(id)
            if cx.run.task(id).is_some_and(|task| task.is_open() && task.is_being_undone()) =>
        {
            let hold = hold.cloned().or(cx.run.health.attention().filter(|_| base::holds_up_checks(cx)))?;
            Some(Err(Problem::new(
                format!("the undo of {id} has to wait: {}", hold.message),
                format!("{}\nThe run then finishes it.", hold.action),
            )))
        }
        PendingRequest::Undo(id) => {
            Some(match cx.run.task(id).and_then(|task| task.integrations.last()?.receipt.undoes.as_ref()) {
                Some(commit) => Ok(format!("Undid {id} (commit {}) and left it blocked.", commit.short())),
                None => Err(Problem::new(
                    format!("{id} was edited before its undo had finished"),
                    "See `looper status`.",
                )),
            })
        }
    }
}
