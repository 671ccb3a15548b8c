//! How a session begins, and which run it works on.

use std::time::Duration;

use super::core::next;
use super::travel::was_elsewhere;
use super::turn::Turn;
use super::{EditProgress, Engine, Finished, Opening, sources};
use crate::model::{
    Attention, AttentionKind, Build, CommitId, Deliver, Delivery, Detail, Exit, ExitReason, Job, Observation,
    ObserveJob, OperationId, QueueState, Run, RunId, Session, TaskFileState,
};

const NEW_RUN: &str = "run `looper --new-run` to set the unfinished run aside";

/// Where a new run's work is to go.
pub enum Destination {
    Checkout(Box<Observation>),
    Branch(Delivery),
}

impl Engine {
    pub(super) fn start(&mut self, task_file: TaskFileState, recovered: Vec<Finished>) {
        let id = self.core.place.session.clone();
        let home = self.core.place.home.clone();
        self.core.state.consents.extend(self.core.policy.has_consent.then(|| home.repository.clone()));
        let previous = self.core.state.session.replace(Session {
            id: id.clone(),
            home,
            started: Some(self.core.now),
            exit: None,
            idle: false,
            stopping: false,
            errand: self.core.policy.is_only_an_errand(),
            holds: Vec::new(),
        });
        let (last_event_id, build) = (self.core.state.last_event, Build::current());
        self.emit(format!("Looper {} started", build.version), Detail::Session { session: id, build });
        if previous.as_ref().is_some_and(|session| session.exit.is_none() && !session.errand) {
            self.with_every_turn(|turn| {
                turn.run.totals.unknown_sessions = turn.run.totals.unknown_sessions.saturating_add(1)
            });
        }
        match previous {
            Some(Session { id: previous_session, exit: Some(Exit { reason, .. }), .. }) => {
                let detail = Detail::Resume { previous_session, reason, shutdown_event_id: last_event_id };
                self.emit("Resuming after a clean exit".into(), detail);
            }
            Some(Session { id: previous_session, .. }) => {
                self.emit(
                    "Recovering after an unclean exit".into(),
                    Detail::Recovery { previous_session, last_event_id },
                );
            }
            None => {}
        }

        if !self.core.policy.is_only_an_errand() {
            // Whoever starts Looper again may have mended the cause. A pause of their own stays.
            self.core.state.pause.take_if(|pause| pause.kind != AttentionKind::Paused);
        }
        self.settle_accounts(recovered);
        self.with_turn(|turn| turn.run.serves_schedules &= turn.core.policy.errand);
        self.with_every_turn(|turn| turn.forget_lost_operations());
        self.choose_run(&task_file);
        if self.core.task_file_hold.is_none() {
            self.read_task_file(task_file);
        }
        let is_other_backlog = |hold: &Attention| hold.kind == AttentionKind::OtherBacklog;
        if !self.core.policy.errand && self.core.task_file_hold.as_ref().is_some_and(is_other_backlog) {
            self.core.stop(Exit::because(ExitReason::NoRunnableTasks));
        }
    }

    /// Of the operations that a crashed session left.
    fn settle_accounts(&mut self, recovered: Vec<Finished>) {
        let is_lost = |id: &OperationId| recovered.iter().all(|finished| finished.operation != *id);
        let lost: Vec<_> = self.core.state.operations.extract_if(.., |id, _| is_lost(id)).collect();
        for (_, running) in lost.iter().filter(|(_, running)| running.started.is_some()) {
            self.with_turn_of(&running.label.run, |turn| {
                turn.run.record_time(running, None, [].iter(), turn.core.now)
            });
        }

        recovered.into_iter().for_each(|finished| self.finish(finished));
    }

    fn choose_run(&mut self, task_file: &TaskFileState) {
        let (place, deliver) = (&self.core.place, self.core.policy.deliver);
        let delivers_elsewhere =
            |run: &Run| deliver.is_some_and(|wanted| (wanted == Deliver::Branch) != run.delivery.is_some());
        self.core.opening = match &self.run {
            _ if self.core.policy.errand => Opening::No,
            None => Opening::Now,
            Some(_) if self.core.policy.new_run => Opening::Now,
            Some(run) if run.has_unfinished_work() => {
                if run.task_file != place.task_file {
                    self.core.task_file_hold = Some(Attention::new(
                        AttentionKind::OtherBacklog,
                        format!(
                            "the run of {} is unfinished, so {} cannot start",
                            run.task_file, place.task_file
                        ),
                        format!("Run `looper` to finish it, or {NEW_RUN}, naming the other file."),
                    ));
                } else if delivers_elsewhere(run) {
                    let place =
                        run.delivery.as_ref().map_or("the working directory", |delivery| &delivery.branch);
                    self.core.task_file_hold = Some(Attention::new(
                        AttentionKind::OtherBacklog,
                        format!("the unfinished run delivers to {place}, which `deliver` cannot change"),
                        format!("Finish it with its own setting, or {NEW_RUN}."),
                    ));
                }
                Opening::No
            }
            Some(run) if run.task_file != place.task_file || delivers_elsewhere(run) => Opening::Now,
            Some(run) if was_elsewhere(run, &place.checkout) => Opening::No,
            Some(run) if run.task_file_text.is_some() && *task_file == TaskFileState::Missing => {
                if run.delivery.is_some() { Opening::Now } else { Opening::AfterLook }
            }
            Some(_) => Opening::No,
        };
        // On another branch it is still the same backlog, which a new run would buy again.
        let may_follow = |run: &&mut Run| !run.has_unfinished_work() && !was_elsewhere(run, &place.checkout);
        if let Some(run) = self.run.as_mut().filter(may_follow).filter(|_| self.core.opening != Opening::Now)
        {
            run.branch.clone_from(&place.branch);
        }
    }

    pub(super) fn read_task_file(&mut self, found: TaskFileState) {
        let is_own_edit = self.core.editing_task_file == EditProgress::Requested;
        if is_own_edit {
            self.core.editing_task_file = EditProgress::Idle;
        }
        let current = self.run.as_ref().filter(|_| self.core.opening == Opening::No);
        if current.is_some_and(|run| run.task_file != self.core.place.task_file) {
            return;
        }
        self.core.task_file_hold = None;
        self.core.task_file_is_missing = found == TaskFileState::Missing;
        self.core.task_file_is_behind = false;
        let has_travelled =
            !is_own_edit && current.is_some_and(|run| was_elsewhere(run, &self.core.place.checkout));
        if has_travelled {
            self.with_turn(|turn| {
                turn.remember_copy_left();
                turn.core.task_file_is_behind = turn.is_earlier_copy(&found);
            });
            if self.core.task_file_is_behind {
                return;
            }
        }
        match (found, self.run.as_ref().filter(|_| self.core.opening == Opening::No)) {
            (TaskFileState::Invalid(problem), _) => {
                self.core.task_file_hold = Some(Attention::about(AttentionKind::InvalidTaskFile, &problem));
            }
            (TaskFileState::Missing, Some(run)) if run.task_file_text.is_some() => {
                self.core.task_file_hold = Some(other_backlog(run, "is gone"));
            }
            (TaskFileState::Missing, _) => self.core.next_backlog = None,
            (TaskFileState::Valid(backlog), None) => self.core.next_backlog = Some(backlog),
            (TaskFileState::Valid(backlog), Some(run)) if sources::replaces(&backlog, run) => {
                if run.has_unfinished_work() || self.core.policy.errand {
                    self.core.task_file_hold = Some(other_backlog(
                        run,
                        if backlog.tasks.is_empty() { "has no task left" } else { "holds another backlog" },
                    ));
                } else {
                    self.with_turn(|turn| turn.core.abandon(|_| true));
                    self.core.opening = Opening::Now;
                    self.core.needs_look = true;
                    self.core.next_backlog = Some(backlog);
                }
            }
            (TaskFileState::Valid(backlog), Some(_)) => self.with_turn(|turn| {
                if has_travelled {
                    turn.discount_staleness(&backlog);
                }
                if turn.merge_backlog(backlog) && !is_own_edit {
                    turn.distrust_review();
                }
            }),
        }
    }

    pub(super) fn begin_opening(&mut self) {
        let core = &mut self.core;
        if core.needs_look
            && core.stopping.is_none()
            && core.running(|label| !core.state.objectives.contains_key(&label.run)) == 0
        {
            core.needs_look = false;
            let id = core.place.session.run(next(&mut core.state.serials.runs));
            let previous = self.run.as_ref().map(|run| run.accepted_ref().clone());
            let job = if core.policy.deliver == Some(Deliver::Branch) {
                ObserveJob::OpenBranch { previous }
            } else {
                ObserveJob::Open { previous }
            };
            core.launch((id, core.place.folder.clone()), |_| Duration::ZERO, None, None, Job::Observe(job));
        }
    }

    pub(super) fn open_run(&mut self, id: RunId, base: CommitId, destination: Destination) {
        let place = &self.core.place;
        let mut run = Run {
            folder: place.folder.clone(),
            ..Run::new(id.clone(), self.core.now, place.task_file.clone(), None, base.clone())
        };
        let message = match &destination {
            Destination::Checkout(observation) => {
                run.branch.clone_from(&observation.branch);
                format!("Run {id} starts on {}", run.branch.as_deref().unwrap_or("a detached HEAD"))
            }
            Destination::Branch(delivery) => {
                run.delivery = Some(delivery.clone());
                format!("Run {id} starts on HEAD, and delivers to {}", delivery.branch)
            }
        };
        self.run = Some(run);
        self.core.opening = Opening::No;
        self.core.resuming = false;
        self.emit(message, Detail::RunStarted { run: id, base });
        let backlog = self.core.next_backlog.take();
        self.with_turn(|turn| {
            if let Destination::Checkout(observation) = destination {
                turn.observed(*observation);
            }
            if let Some(backlog) = backlog {
                turn.merge_backlog(backlog);
            }
        });
    }

    pub(super) fn emit(&mut self, message: String, detail: Detail) {
        self.core.emit(self.run.as_ref(), None, message, detail);
    }
}

fn other_backlog(run: &Run, what_happened: &str) -> Attention {
    let Run { id, task_file, .. } = run;

    Attention::new(
        AttentionKind::OtherBacklog,
        format!("{task_file} {what_happened}, and run {id} still uses it"),
        format!(
            "Bring it back with `looper restore` (move any other file of that name away first), or {NEW_RUN}."
        ),
    )
}

impl Turn<'_> {
    fn forget_lost_operations(&mut self) {
        let run = &mut *self.run;
        for entry in &mut run.queue {
            entry.state = match std::mem::replace(&mut entry.state, QueueState::Waiting) {
                QueueState::Checking { candidate, .. } => QueueState::Merged { candidate },
                // The commands may be different now, so an unconfirmed failure is tried again.
                QueueState::Merging { .. } | QueueState::Failed { .. } | QueueState::Suspect { .. } => {
                    QueueState::Waiting
                }
                kept => kept,
            };
        }
        run.publication.take_if(|publication| publication.checkout != self.core.place.checkout);
        self.core.resuming = run.publication.is_some();
        (self.core.inquiry.is_due, run.health.failed_probes) = (true, 0);
    }
}
