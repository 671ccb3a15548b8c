//! Which task gets the next free worker.

use std::cmp::Reverse;

use super::turn::Turn;
use crate::model::{
    Attempt, Detail, Exit, ExitReason, Job, Listing, Problem, Stage, Status, Task, TaskId, WorkJob, graph,
    text,
};

pub fn needs_plan(task: &Task) -> bool {
    task.is_open() && task.scope.is_none()
}

/// Sorts `ready` by `doing`, priority, the longest chain of dependants among `all`, then id.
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

/// A task keeps its scope from its dispatch until it is integrated or blocked.
fn is_under_way(task: &Task) -> bool {
    task.status == Status::Doing && task.attempt.is_some()
}

impl Turn<'_> {
    fn is_ready(&self, task: &Task) -> bool {
        task.is_open()
            && task.listing == Listing::Listed
            && task.scope.is_some()
            && self.run.dependencies_met(task)
    }

    /// No worker is paid for a result that could not be published.
    fn is_checkable(&self, task: &Task) -> bool {
        self.core.policy.no_verify
            || task.scope.as_ref().is_some_and(|scope| scope.verify.is_some())
            || !self.checks_for([]).is_empty()
    }

    pub fn may_proceed(&self, task: &Task) -> bool {
        if task.is_being_undone() {
            return task.is_open();
        }
        self.is_ready(task) && self.is_checkable(task) && !self.core.policy.errand
    }

    pub fn dispatch(&mut self) {
        while self.core.running(|label| label.kind.is_worker()) < self.core.policy.jobs {
            let Some(id) = self.next_task() else { return };
            self.start_task(&id);
        }
    }

    fn next_task(&self) -> Option<TaskId> {
        let ready: Vec<_> = self.run.tasks().filter(|task| self.may_proceed(task)).collect();
        let claimed: Vec<_> =
            ready.iter().filter(|task| is_under_way(task)).filter_map(|task| task.scope.as_ref()).collect();
        let wants_worker = |task: &&Task| {
            if self.core.running(|label| label.task.as_ref() == Some(&task.spec.id)) > 0 {
                return false;
            }
            if is_under_way(task) {
                return task.attempt.as_ref().is_some_and(|attempt| attempt.stage != Stage::Queued);
            }
            !self.core.reached_dispatch_limit()
                && task.scope.as_ref().is_some_and(|scope| !claimed.iter().any(|other| scope.overlaps(other)))
        };
        let waiting = ready.iter().copied().filter(wants_worker).collect();
        in_dispatch_order(waiting, self.run.tasks()).first().map(|task| task.spec.id.clone())
    }

    fn start_task(&mut self, id: &TaskId) {
        let Some(task) = self.run.task_mut(id) else { return };
        if !is_under_way(task) {
            self.core.dispatched += 1;
        }
        task.status = Status::Doing;
        let attempt = task.attempt.get_or_insert_with(|| self.core.new_attempt());
        let (attempt, task) = (attempt.clone(), task.clone());
        let job = self.work_job(&task, &attempt);
        match attempt.stage {
            Stage::Work => {
                let title = text::headline(&task.spec.contract.title);
                let message = match (attempt.repairs, &attempt.code) {
                    (0, None) => format!("started: {title}"),
                    (0, Some(_)) => format!("resumed: {title}"),
                    (repair, _) => format!("repair {repair} started"),
                };
                let operation = self.launch(Some(id), Job::Work(job));
                self.emit(
                    Some(id),
                    message,
                    Detail::WorkStarted { operation, attempt: attempt.id, repairs: attempt.repairs },
                );
            }
            Stage::Report(setback) => {
                let operation =
                    self.launch(Some(id), Job::Report(WorkJob { setback: Some(*setback), ..job }));
                self.emit(
                    Some(id),
                    "asking the worker for its reply".into(),
                    Detail::ReportStarted { operation },
                );
            }
            Stage::Diagnose => {
                let operation = self.launch(Some(id), Job::Diagnose(job));
                self.emit(Some(id), "diagnosing".into(), Detail::DiagnoseStarted { operation });
            }
            Stage::Queued => self.advance_queue(),
        }
    }

    fn work_job(&self, task: &Task, attempt: &Attempt) -> WorkJob {
        WorkJob {
            onto: self.run.accepted.clone(),
            onto_passed: self.setup_passed_on_accepted(),
            code: attempt.code.clone(),
            purpose: self.run.purpose.clone(),
            task: task.spec.clone(),
            writes: task.scope.as_ref().map(|scope| scope.writes.clone()).unwrap_or_default(),
            toolchain: self.toolchain(),
            checks: self.checks_for([task]),
            setback: attempt.setback.clone(),
            summary: attempt.summary.clone(),
            earlier_block: task.block.as_ref().map(|block| block.obstacle.clone()).filter(|o| !o.is_empty()),
        }
    }

    fn setup_passed_on_accepted(&self) -> bool {
        self.run.last_passed.as_ref() == Some(&self.setup_on(self.run.accepted.clone()))
    }

    /// Why an idle run should end even without `--once`: no edit of a file would move it on.
    pub fn dead_end(&self) -> Option<Exit> {
        let (checkable, unchecked): (Vec<_>, Vec<_>) =
            self.run.tasks().filter(|task| self.is_ready(task)).partition(|task| self.is_checkable(task));
        if !checkable.is_empty() && self.core.reached_dispatch_limit() {
            return Some(Exit::because(ExitReason::DispatchLimit));
        }
        (!unchecked.is_empty()).then(|| {
            Exit::failed(Problem::new(
                format!(
                    "there is no check for {}: you gave none, and the planner found none",
                    text::list(unchecked.iter().map(|task| &task.spec.id))
                ),
                "Name one with --verify 'COMMAND' or in looper.toml, or publish unchecked work with --no-verify.",
            ))
        })
    }
}
