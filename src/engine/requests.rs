//! Takes requests and answers them. Restoring the working directory and undoing a task take several steps.

use super::core::Core;
use super::turn::Turn;
use super::{EditProgress, Engine, Opening};
use crate::model::{
    Action, Attempt, Attention, BlockReason, Code, CommitId, Detail, Failure, Integration, Obstacle,
    OperationKind, Problem, Receipt, Request, RequestId, Resolution, Result, Run, Stage, Status, TaskId,
    text,
};

/// A request that takes more than one step.
#[derive(Clone, Debug)]
pub enum Pending {
    /// `resolution` is taken by the next look at the working directory.
    Restore {
        resolution: Option<Resolution>,
        report: String,
    },
    Undo(TaskId),
    /// Answered once the task file is up to date again.
    Failed(Problem),
}

impl Engine {
    pub(super) fn take_request(&mut self, request: Request) {
        if self.core.seen.insert(request.id.clone()) {
            self.core.requests.push(request);
        }
    }

    pub(super) fn serve_requests(&mut self) {
        for request in std::mem::take(&mut self.core.requests) {
            let objective = request.action.task().and_then(|task| self.objective_of(task));
            let has_only_objectives = self.run.is_none() || self.core.policy.objectives_only;
            let result = match (&request.action, objective) {
                (Action::Stop { now }, _) => Ok(self.core.ask_to_stop(*now)),
                (Action::Pause, _) => Ok(self.core.ask_to_pause()),
                (Action::Schedule(request), _) => self.core.serve_schedule(request.clone()),
                (Action::Tune { seen, wanted }, _) => self.core.tune(self.dials().changed(seen, wanted)),
                (Action::Resume { force }, _) => Ok(self.resume(*force)),
                (Action::Do(commission), _) => self.commission(commission.as_ref().clone()),
                (_, Some(run)) => {
                    self.with_objective(&run, |turn| turn.serve(request));
                    continue;
                }
                (Action::Skip(None) | Action::Note { task: None, .. }, _)
                    if has_only_objectives
                        && self.core.state.objectives.values().any(Run::is_pending_objective) =>
                {
                    self.with_some_turn(|turn| turn.serve(request));
                    continue;
                }
                _ if self.run.is_some() && self.core.opening != Opening::Now => {
                    self.with_turn(|turn| turn.serve(request));
                    continue;
                }
                _ => match &self.core.checkout_hold {
                    Some(hold) => Err(hold.to_problem()),
                    None => {
                        self.core.opening = Opening::Now;
                        self.core.requests.push(request);
                        continue;
                    }
                },
            };
            self.core.answer(self.run.as_ref(), request.id, result);
        }
    }
}

impl Core {
    /// In the same flush as what the request changed, so that no crash can have it done twice.
    fn answer(&mut self, run: Option<&Run>, request: RequestId, result: Result<String>) {
        self.pending.remove(&request);
        let message = result.clone().unwrap_or_else(|problem| format!("Refused: {problem}"));
        self.emit(
            run,
            None,
            message,
            Detail::Answered { request, ok: result.is_ok(), refusal: result.err() },
        );
    }
}

impl Turn<'_> {
    fn serve(&mut self, Request { id, action }: Request) {
        let result = match action {
            Action::Restore(resolution) => {
                let pending = self.begin_restore(resolution);
                return self.keep_pending(id, pending);
            }
            Action::Undo(task) => {
                let pending = self.begin_undo(task);
                return self.keep_pending(id, pending);
            }
            Action::Landed(commits) => Ok(self.attach_receipts(commits)),
            // These concern the whole session.
            Action::Stop { .. }
            | Action::Pause
            | Action::Resume { .. }
            | Action::Do(_)
            | Action::Schedule(_)
            | Action::Tune { .. } => {
                return;
            }
            Action::Skip(task) => self.skip(task.as_ref()),
            Action::Note { task, text } => self.note(task.as_ref(), text),
            Action::Add(spec) => self.add(spec),
            Action::Import { name, text } => Ok(self.import(name, &text)),
            Action::Requeue { task, fresh, agent } => self.requeue(&task, fresh, agent),
            Action::Cancel(task) => self.cancel(&task),
            Action::Approve(task) => self.approve(&task),
        };
        self.answer(id, result);
    }

    fn keep_pending(&mut self, request: RequestId, pending: Result<Pending>) {
        match pending {
            Ok(pending) => drop(self.core.pending.insert(request, pending)),
            Err(problem) => self.answer(request, Err(problem)),
        }
    }

    fn answer(&mut self, request: RequestId, result: Result<String>) {
        self.core.answer(Some(self.run), request, result);
    }

    fn begin_restore(&mut self, resolution: Resolution) -> Result<Pending> {
        if self.core.task_file_is_missing && self.run.task_file_text.is_some() {
            (self.core.task_file_hold, self.core.task_file_is_behind) = (None, true);
        }
        self.core.task_file_hold.as_ref().map_or(Ok(()), |hold| Err(hold.to_problem()))?;
        self.core.needs_look = true;
        Ok(Pending::Restore {
            resolution: self.run.delivery.is_none().then_some(resolution),
            report: String::new(),
        })
    }

    pub fn take_resolution(&mut self) -> Option<Resolution> {
        self.core.pending.values_mut().find_map(|pending| match pending {
            Pending::Restore { resolution, .. } => resolution.take(),
            Pending::Undo(_) | Pending::Failed(_) => None,
        })
    }

    /// Adds to what a running `restore` will answer.
    pub fn report_restored(&mut self, sentence: &str) {
        for pending in self.core.pending.values_mut() {
            if let Pending::Restore { report, .. } = pending {
                *report += &format!(" {sentence}");
            }
        }
    }

    /// The user keeps a directory without these commits' work, so their tasks are open again.
    pub fn reopen_lost(&mut self, commits: &[CommitId]) {
        let is_lost = |last: &Integration| commits.contains(&last.commit);
        let lost =
            self.run.tasks().filter(|task| task.is_proven() && task.integrations.last().is_some_and(is_lost));
        for id in lost.map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
            let Some(task) = self.run.task_mut(&id) else { continue };
            task.integrations
                .iter_mut()
                .filter(|integration| is_lost(integration))
                .for_each(|last| last.lost = true);
            task.status = Status::Todo;
            self.restart_finish_for_user();
            self.report_restored(&format!("{id} is open again."));
            self.emit(
                Some(&id),
                "reopened: its work is gone".into(),
                Detail::TaskStatus { status: Status::Todo },
            );
        }
    }

    /// An undo is an attempt with no worker, whose change runs from the task's commit to its parent.
    fn begin_undo(&mut self, id: TaskId) -> Result<Pending> {
        let task = self.run.tasks.get(&id).cloned().ok_or_else(|| id.unknown_among(self.run.tasks.keys()))?;
        if task.status == Status::Doing && task.is_being_undone() {
            return Ok(Pending::Undo(id));
        }
        let last =
            task.integrations.last().filter(|_| task.is_proven() && task.is_in_play()).ok_or_else(|| {
                Problem::new(
                    format!("{id} has no published work to undo"),
                    "`looper diff` shows what this run has published.",
                )
            })?;
        [&self.core.task_file_hold, &self.core.checkout_hold]
            .into_iter()
            .flatten()
            .next()
            .map_or(Ok(()), |hold| Err(hold.to_problem()))?;
        if self.checks_without(&id).is_empty() && !self.core.policy.no_verify {
            return Err(Problem::new(
                format!("without {id} there is no check to run"),
                "Name one with --verify, or pass --no-verify.",
            ));
        }
        let code = Code {
            base: last.commit.clone(),
            head: last.receipt.base.clone(),
            edited: true,
            conflicted: false,
            withheld: Vec::new(),
        };
        let attempt = Attempt {
            stage: Stage::Queued,
            code: Some(code),
            undoes: Some(last.commit.clone()),
            ..self.core.new_attempt()
        };
        if let Some(task) = self.run.task_mut(&id) {
            (task.status, task.attempt) = (Status::Doing, Some(attempt));
        }
        self.restart_finish_for_user();
        self.emit(Some(&id), "undoing".into(), Detail::TaskStatus { status: Status::Doing });
        Ok(Pending::Undo(id))
    }

    pub fn undone(&mut self, id: &TaskId) {
        if let Some(task) = self.run.task_mut(id) {
            task.attempt = None;
        }
        let blockers = vec!["you took its work back with `looper undo`".to_owned()];
        self.block(id, BlockReason::Undone, Obstacle { blockers, unblock_when: String::new() });
    }

    /// No agent is paid to mend an undo; the task simply stays done.
    pub fn undo_failed(&mut self, id: &TaskId, failure: &Failure) {
        if let Some(task) = self.run.task_mut(id) {
            (task.status, task.attempt) = (Status::Done, None);
        }
        self.emit(
            Some(id),
            "stays done: it cannot be undone".into(),
            Detail::TaskStatus { status: Status::Done },
        );
        for pending in self.core.pending.values_mut() {
            if matches!(pending, Pending::Undo(task) if task == id) {
                *pending = Pending::Failed(Problem::new(
                    format!("{id} cannot be undone: {failure}"),
                    "Nothing was changed. Undo the later tasks that build on it first, or add a task that removes it.",
                ));
            }
        }
    }

    fn attach_receipts(&mut self, commits: Vec<(CommitId, Receipt)>) -> String {
        let message = format!("Attached {} to your commits", text::count(commits.len(), "receipt"));
        for (commit, receipt) in commits {
            let (run, time) = (self.run.id.clone(), self.core.now);
            let Some(task) = self.run.task_mut(&receipt.task).filter(|_| receipt.run == run) else {
                continue;
            };
            task.landings.retain(|landing| landing.commit != commit);
            task.landings.push(Integration {
                commit,
                time,
                contract_hash: task.contract_hash.clone(),
                lost: false,
                requeued: false,
                receipt,
            });
            self.run.totals.landings = self.run.totals.landings.saturating_add(1);
        }
        message
    }

    pub fn answer_finished_requests(&mut self) {
        for (request, pending) in self.core.pending.clone() {
            if let Some(result) = self.result_of_request(&pending) {
                self.answer(request, result);
            }
        }
    }

    fn result_of_request(&self, pending: &Pending) -> Option<Result<String>> {
        let core = &self.core;
        let is_busy = core.is_running(OperationKind::Observe) || core.is_running(OperationKind::Publish);
        if is_busy || core.editing_task_file != EditProgress::Idle || core.stopping.is_some() {
            return None;
        }
        let hold = core.task_file_hold.as_ref().or(core.checkout_hold.as_ref()).or(core.disk_hold.as_ref());
        let stops_checks =
            self.run.health.attention().filter(|_| self.run.health.stops_work() && !core.policy.errand);
        match pending {
            Pending::Restore { resolution: Some(_), .. }
                if core.task_file_hold.is_none() && core.disk_hold.is_none() =>
            {
                None
            }
            Pending::Restore { report, .. } => Some(
                hold.map(Attention::to_problem)
                    .map_or_else(|| Ok(format!("The working directory and the run agree.{report}")), Err),
            ),
            Pending::Failed(problem) => Some(Err(problem.clone())),
            Pending::Undo(id) => {
                let task = self.run.tasks.get(id)?;
                match task.integrations.last().and_then(|last| last.receipt.undoes.as_ref()) {
                    _ if task.is_open() && task.is_being_undone() => {
                        hold.or(stops_checks.as_ref()).map(|hold| {
                            Err(Problem::new(
                                format!("the undo of {id} has to wait: {}", hold.message),
                                format!("{}\nThe run then finishes it.", hold.action),
                            ))
                        })
                    }
                    Some(commit) => {
                        Some(Ok(format!("Undid {id} (commit {}) and left it blocked.", commit.short())))
                    }
                    None => Some(Err(Problem::new(
                        format!("{id} was edited before its undo had finished"),
                        "See `looper status`.",
                    ))),
                }
            }
        }
    }
}
