//! Which task gets the next free worker.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::turn::Turn;
use crate::model::{
    AgentName, Attempt, CommandSource, Deed, Detail, Exit, ExitReason, Failure, Job, Label, Listing, Note,
    OperationKind, Problem, Setback, Stage, Status, Task, TaskId, Toolchain, WorkJob, graph, text,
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
            && task.listing != Listing::Unwritten
            && task.scope.is_some()
            && self.run.dependencies_met(task)
    }

    /// No worker is paid for a result that could not be published.
    pub fn is_checkable(&self, task: &Task) -> bool {
        self.core.policy.no_verify
            || task.own_check().is_some()
            || !task.needs_a_worker()
            || !self.checks_for([]).is_empty()
    }

    pub fn may_proceed(&self, task: &Task) -> bool {
        if task.is_being_undone() {
            return task.is_open();
        }
        self.is_ready(task) && self.is_checkable(task) && !self.core.policy.errand
    }

    pub fn has_work_for_agents(&self) -> bool {
        self.run
            .tasks()
            .any(|task| self.may_proceed(task) && !task.is_being_undone() && task.needs_a_worker())
    }

    pub fn has_work_under_way(&self) -> bool {
        self.run.tasks().any(|task| is_under_way(task) && self.may_proceed(task))
    }

    pub fn dispatch(&mut self) {
        if self.run.consultation.fix.is_some() || self.needs_baseline() {
            return;
        }
        let own_jobs = if self.run.health.red_base().is_some() { 1 } else { usize::MAX };
        let is_worker = |label: &Label| label.kind.is_worker();
        while self.core.running_in_any_run(is_worker) < self.core.policy.jobs
            && self.core.running(is_worker) < own_jobs
        {
            let mut waiting = self.waiting_tasks();
            // A question or a command of a job's does not depend on the checks.
            waiting.retain(|(_, kind)| {
                !self.run.health.has_asked()
                    || matches!(kind, Some(OperationKind::Ask | OperationKind::Shell))
            });
            let next = waiting.into_iter().find_map(|(id, kind)| match kind {
                Some(OperationKind::Shell) => Some((Some((None, OperationKind::Shell)), id)),
                Some(kind) => Some((Some((Some(self.available(self.agent_of(&id, kind))?), kind)), id)),
                None => Some((None, id)),
            });
            if let Some((call, id)) = next {
                self.start_task(&id, call);
                continue;
            }
            // With no other task to try the agent on, a crash is the task's own.
            if self.core.running(|label| label.kind.is_worker()) > 0
                || self.run.health.has_asked()
                || !self.charge_crashes(|_| true)
            {
                return;
            }
        }
    }

    /// In their order, each with the call that it needs, if any.
    fn waiting_tasks(&self) -> Vec<(TaskId, Option<OperationKind>)> {
        let ready: Vec<_> = self.run.tasks().filter(|task| self.may_proceed(task)).collect();
        let has_crashed = |task: &Task| self.core.crashes.iter().any(|crash| crash.task == task.spec.id);
        // A crash gives up the turn, so that the agent can be tried on another task.
        let holds_the_turn = |task: &&Task| is_under_way(task) && !has_crashed(task);
        let claimed: Vec<_> =
            ready.iter().copied().filter(holds_the_turn).filter_map(|task| task.scope.as_ref()).collect();
        let own = self.core.state.operations.values().filter(|running| running.label.run == self.run.id);
        let busy: HashSet<_> = own.filter_map(|running| running.label.task.as_ref()).collect();
        let wants_worker = |task: &&Task| {
            if busy.contains(&task.spec.id) || has_crashed(task) {
                return false;
            }
            if is_under_way(task) {
                return task.attempt.as_ref().is_some_and(|attempt| attempt.stage != Stage::Queued);
            }
            !self.core.reached_dispatch_limit()
                && (task.is_scheduled() || !self.is_winding_down())
                && (self.run.health.red_base().is_none() || !ready.iter().any(holds_the_turn))
                && task.scope.as_ref().is_some_and(|scope| !claimed.iter().any(|other| scope.overlaps(other)))
        };
        let waiting = ready.iter().copied().filter(wants_worker).collect();
        let call = |task: &Task| match task.attempt.as_ref().map(|attempt| &attempt.stage) {
            None | Some(Stage::Work) => Some(match task.occurrence.as_ref().map(|own| &own.action) {
                Some(Deed::Ask { .. }) => OperationKind::Ask,
                Some(Deed::Shell { .. }) => OperationKind::Shell,
                _ => OperationKind::Work,
            }),
            Some(Stage::Report(_)) => Some(OperationKind::Report),
            Some(Stage::Diagnose) => Some(OperationKind::Diagnose),
            Some(Stage::Queued) => None,
        };
        in_dispatch_order(waiting, self.run.tasks())
            .into_iter()
            .map(|task| (task.spec.id.clone(), call(task)))
            .collect()
    }

    fn start_task(&mut self, id: &TaskId, call: Option<(Option<AgentName>, OperationKind)>) {
        let is_work = matches!(call, Some((_, OperationKind::Work)));
        let general = if is_work { std::mem::take(&mut self.run.notes) } else { Vec::new() };
        let Some(task) = self.run.task_mut(id) else { return };
        if !is_under_way(task) {
            self.core.dispatched += 1;
        }
        if !task.is_scheduled() {
            self.core.agenda.have_had_a_turn.clear();
        }
        task.status = Status::Doing;
        task.notes.extend(general.into_iter().map(|text| Note { text, delivered: false }));
        task.notes.iter_mut().for_each(|note| note.delivered |= is_work);
        task.effort.attempts = task.effort.attempts.saturating_add(task.attempt.is_none().into());
        task.effort.worker_calls = task.effort.worker_calls.saturating_add(is_work.into());
        let attempt = task.attempt.get_or_insert_with(|| self.core.new_attempt());
        let (attempt, task) = (attempt.clone(), task.clone());
        let Some((agent, kind)) = call else { return self.advance_queue() };
        let job = self.work_job(&task, &attempt, kind);
        let mut launch = |job| self.launch_with(agent.clone(), Some(id), job);
        let (message, detail) = match attempt.stage {
            Stage::Report(setback) => {
                let operation = launch(Job::Report(WorkJob { setback: Some(*setback), ..job }));
                ("asking the worker for its reply".to_owned(), Detail::ReportStarted { operation })
            }
            Stage::Diagnose => {
                ("diagnosing".to_owned(), Detail::DiagnoseStarted { operation: launch(Job::Diagnose(job)) })
            }
            Stage::Work | Stage::Queued => {
                let title = text::headline(&task.spec.contract.title);
                let message = match (attempt.repairs, attempt.has_edits()) {
                    (0, false) => format!("started: {title}"),
                    (0, true) => format!("resumed: {title}"),
                    (repair, _) => format!("repair {repair} started"),
                };
                let operation = launch(match kind {
                    OperationKind::Ask => Job::Ask(job),
                    OperationKind::Shell => Job::Shell(job),
                    _ => Job::Work(job),
                });
                (message, Detail::WorkStarted { operation, attempt: attempt.id, repairs: attempt.repairs })
            }
        };
        self.emit(Some(id), message, detail);
        self.record_dispatch_after_fix(id, kind);
    }

    fn work_job(&self, task: &Task, attempt: &Attempt, kind: OperationKind) -> WorkJob {
        WorkJob {
            onto: self.run.accepted.clone(),
            red_base: self
                .run
                .health
                .red_base()
                .map(|red| Setback::first(Failure::Command(red.failure.clone()), red.evidence.clone())),
            code: attempt.code.clone(),
            purpose: self.run.purpose_in_force(),
            task: task.spec.clone(),
            writes: task.scope.as_ref().map(|scope| scope.writes.clone()).unwrap_or_default(),
            toolchain: self.toolchain_for(kind, Some(task)),
            checks: self
                .checks_of(task)
                .into_iter()
                .filter(|check| check.source != CommandSource::Hidden)
                .collect(),
            setback: attempt.setback.clone(),
            summary: attempt.summary.clone(),
            earlier_block: task.block.as_ref().map(|block| block.obstacle.clone()).filter(|o| !o.is_empty()),
            went_idle: attempt.went_idle,
            notes: task.notes.iter().map(|note| note.text.clone()).collect(),
            history: task.history.clone(),
            tries: attempt.tries.clone(),
            protect: self.core.policy.protect.clone(),
        }
    }

    /// Where a failure of setup is explained already, the agent is called and shown it.
    pub fn toolchain_for(&self, kind: OperationKind, task: Option<&Task>) -> Toolchain {
        let setback =
            task.and_then(|task| task.attempt.as_ref()?.setback.as_ref()).map(|setback| &setback.failure);
        let is_explained = self.core.inquiry.has_doubted_setup(kind, task.map(|task| &task.spec.id))
            || matches!(setback, Some(Failure::Command(failed)) if failed.source == CommandSource::Setup);
        let toolchain = self.toolchain();
        Toolchain { proven: toolchain.proven && !is_explained, ..toolchain }
    }

    /// Why an idle run should end even without `--once`: no edit of a file would move it on.
    pub fn dead_end(&self) -> Option<Exit> {
        let (checkable, unchecked): (Vec<_>, Vec<_>) =
            self.run.tasks().filter(|task| self.is_ready(task)).partition(|task| self.is_checkable(task));
        if (!checkable.is_empty() || self.core.has_due_job()) && self.core.reached_dispatch_limit() {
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
