//! What an agent is told of an attempt.

use crate::engine::context::run_context::RunContext;
use crate::engine::terms::commands;
use crate::model::{
    Attempt, CommandSource, Dependency, Failure, Integration, OperationKind, RecordedFailure, Redo, Rework,
    Run, Task, TaskChange, WorkRequest, text,
};

pub fn work_request(cx: &RunContext, task: &Task, attempt: &Attempt, kind: OperationKind) -> WorkRequest {
    let red_base = cx.run.health.red_base();
    let mut checks = commands::checks_of(cx, task, []);
    checks.retain(|check| check.source != CommandSource::Hidden);
    WorkRequest {
        onto: cx.run.line.tip.clone(),
        red_base: red_base
            .map(|red| RecordedFailure::first(Failure::Command(red.failure.clone()), red.evidence.clone())),
        code: attempt.code.clone(),
        tests_first: cx
            .run
            .tests_waiting_for(&task.spec.id)
            .into_iter()
            .filter_map(Task::finished_work)
            .collect(),
        needs_a_failing_test: cx.run.needs_a_failing_test(),
        purpose: cx.run.effective_purpose(),
        task: task.spec.clone(),
        writes: task.scope.as_ref().map(|scope| scope.writes.clone()).unwrap_or_default(),
        command_set: commands::command_set_for_call(cx, kind, Some(task)),
        checks,
        last_failure: attempt.last_failure.clone(),
        summary: attempt.summary.clone(),
        commit_message: task.description().commit_message,
        rework: task.redo.as_ref().map(|redo| rework(cx.run, task, redo)),
        earlier_block: task
            .block
            .as_ref()
            .map(|block| block.obstacle.clone())
            .filter(|obstacle| !obstacle.is_empty()),
        went_idle: attempt.went_idle,
        notes: cx.run.guidance(),
        history: task.history.clone(),
        tries: attempt.tries.clone(),
        protect: cx.run.protected(),
        dependencies: dependencies(cx.run, task),
    }
}

/// The last few to be done, oldest first, so that a prompt does not grow with the backlog.
fn dependencies(run: &Run, task: &Task) -> Vec<Dependency> {
    const SHOWN: usize = 6;
    let done = run.proven_tasks().filter(|other| task.follows(other));
    let mut done: Vec<_> = done.filter_map(|other| Some((other, other.standing_work().last()?))).collect();
    done.sort_by_key(|(_, work)| work.time);
    let dependency = |(other, work): (&Task, &Integration)| Dependency {
        change: TaskChange {
            task: other.spec.id.clone(),
            from: work.receipt.base.clone(),
            to: work.commit.clone(),
        },
        title: text::headline(&other.spec.contract.title),
        summary: work.summary.clone(),
    };
    done.drain(done.len().saturating_sub(SHOWN)..).map(dependency).collect()
}

fn rework(run: &Run, task: &Task, Redo { feedback, is_landed }: &Redo) -> Rework {
    let notes = run.notes.in_force().filter(|(number, _)| feedback.contains(number));
    let mut commits: Vec<_> = task.standing_work().map(|done| done.commit.clone()).collect();
    commits.reverse();
    let mut comments = run.destination.pull_request().into_iter().flat_map(|pull| &pull.feedback);
    Rework {
        feedback: notes.map(|(_, note)| note.text.clone()).collect(),
        commits,
        is_landed: *is_landed,
        may_be_answered: comments.any(|comment| comment.task.as_ref() == Some(&task.spec.id)),
    }
}
