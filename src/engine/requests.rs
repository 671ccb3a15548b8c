//! What commands ask of a run: restore the working directory, undo a task, attach receipts.

use super::turn::Turn;
use super::{EditProgress, Engine};
use crate::model::{
    Action, Answer, Attempt, Attention, BlockReason, Code, CommitId, Detail, Failure, Integration, Obstacle,
    OperationKind, Problem, Receipt, Request, RequestId, Resolution, Result, Stage, Status, TaskId, text,
};

/// Senders look for their answer at once, so few need keeping.
const ANSWERS_KEPT: usize = 16;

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
        let core = &self.core;
        if core.pending.contains_key(&request.id)
            || core.state.answers.iter().any(|answer| answer.request == request.id)
        {
            return;
        }
        self.with_turn(|turn| {
            let Request { id, action } = request;
            let accepted = match action {
                Action::Restore(resolution) => turn.begin_restore(resolution),
                Action::Undo(task) => turn.begin_undo(task),
                Action::Landed(commits) => return turn.attach_receipts(id, commits),
            };
            match accepted {
                Ok(pending) => drop(turn.core.pending.insert(id, pending)),
                Err(problem) => turn.answer(id, Err(problem)),
            }
        });
    }
}

impl Turn<'_> {
    fn answer(&mut self, request: RequestId, result: Result<String>) {
        self.core.pending.remove(&request);
        let message = result.clone().unwrap_or_else(|problem| format!("Refused: {problem}"));
        let detail = Detail::Answered { request: request.clone(), ok: result.is_ok() };
        let answers = &mut self.core.state.answers;
        answers.push(Answer { request, result });
        answers.drain(..answers.len().saturating_sub(ANSWERS_KEPT));
        self.emit(None, message, detail);
    }

    fn begin_restore(&mut self, resolution: Resolution) -> Result<Pending> {
        if self.core.task_file_is_missing && self.run.task_file_text.is_some() {
            (self.core.task_file_hold, self.core.task_file_is_behind) = (None, true);
        }
        self.core.task_file_hold.as_ref().map_or(Ok(()), |hold| Err(hold.to_problem()))?;
        self.core.needs_look = true;
        Ok(Pending::Restore { resolution: Some(resolution), report: String::new() })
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
            task.integrations.last().filter(|_| task.is_proven() && task.is_required()).ok_or_else(|| {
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

    fn attach_receipts(&mut self, request: RequestId, commits: Vec<(CommitId, Receipt)>) {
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
                receipt,
            });
            self.run.totals.landings = self.run.totals.landings.saturating_add(1);
        }
        self.answer(request, Ok(message));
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
        let hold = core.task_file_hold.as_ref().or(core.checkout_hold.as_ref());
        match pending {
            Pending::Restore { resolution: Some(_), .. } if core.task_file_hold.is_none() => None,
            Pending::Restore { report, .. } => Some(
                hold.map(Attention::to_problem)
                    .map_or_else(|| Ok(format!("The working directory and the run agree.{report}")), Err),
            ),
            Pending::Failed(problem) => Some(Err(problem.clone())),
            Pending::Undo(id) => {
                let task = self.run.tasks.get(id)?;
                match task.integrations.last().and_then(|last| last.receipt.undoes.as_ref()) {
                    _ if task.is_open() && task.is_being_undone() => hold.map(|hold| {
                        Err(Problem::new(
                            format!("the undo of {id} has to wait: {}", hold.message),
                            format!("{}\nThe run then finishes it.", hold.action),
                        ))
                    }),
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
