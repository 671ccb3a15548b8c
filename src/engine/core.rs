//! The part of the engine that exists with or without a run: counters, running operations, and what is
//! known only for the length of one session.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::requests::Pending;
use super::{EditProgress, Effect, Opening, Place, Step};
use crate::model::{
    Attempt, AttemptId, Attention, Backlog, CommitId, Detail, Entry, Event, Exit, Job, Label, Operation,
    OperationId, OperationKind, Policy, RequestId, Run, RunId, Running, State, TaskId,
};

pub struct Core {
    /// The stored state, less its run.
    pub state: State,
    pub policy: Policy,
    pub place: Place,
    pub now: Timestamp,
    pub step: Step,
    pub opening: Opening,
    /// The backlog of the run that is being opened.
    pub next_backlog: Option<Backlog>,
    pub needs_look: bool,
    pub checkout_hold: Option<Attention>,
    pub obstructed: Option<CommitId>,
    /// For each file in the user's latest edits, how many of them in a row have changed it.
    pub edit_streaks: BTreeMap<String, u32>,
    /// The stored publication may have written files already.
    pub resuming: bool,
    pub task_file_hold: Option<Attention>,
    pub task_file_is_missing: bool,
    /// The file is to be written anew from the run's own copy.
    pub task_file_is_behind: bool,
    pub pending: BTreeMap<RequestId, Pending>,
    pub editing_task_file: EditProgress,
    pub dispatched: u32,
    /// Nothing new starts, and the session ends once running operations have.
    pub stopping: Option<Exit>,
}

impl Core {
    pub fn new(state: State, policy: Policy, place: Place) -> Self {
        Self {
            state,
            policy,
            place,
            now: Timestamp::UNIX_EPOCH,
            step: Step::default(),
            opening: Opening::No,
            next_backlog: None,
            needs_look: true,
            checkout_hold: None,
            obstructed: None,
            edit_streaks: BTreeMap::new(),
            resuming: false,
            task_file_hold: None,
            task_file_is_missing: false,
            task_file_is_behind: false,
            pending: BTreeMap::new(),
            editing_task_file: EditProgress::Idle,
            dispatched: 0,
            stopping: None,
        }
    }

    /// Records an event with the state as it is now. A change with no event of its own is stored with
    /// the next one.
    pub fn emit(&mut self, run: Option<&Run>, task: Option<&TaskId>, message: String, detail: Detail) {
        if let Some(session) = &mut self.state.session {
            session.idle &= matches!(detail, Detail::Waiting { .. });
        }
        self.state.last_event = self.state.last_event.saturating_add(1);
        let message = match task {
            Some(task) => format!("{task}: {message}"),
            None => message,
        };
        let event = Event { id: self.state.last_event, time: self.now, task: task.cloned(), message, detail };
        self.step.entries.push(Entry { event, state: self.state_with(run) });
    }

    pub fn state_with(&self, run: Option<&Run>) -> State {
        State { run: run.cloned(), ..self.state.clone() }
    }

    pub fn launch(&mut self, run: RunId, owner: Option<(TaskId, AttemptId)>, job: Job) -> OperationId {
        let id = self.place.session.operation(next(&mut self.state.serials.operations));
        let (task, attempt) = owner.unzip();
        let label = Label { id: id.clone(), kind: job.kind(), run, task, attempt };
        self.state.operations.insert(id.clone(), Running { label: label.clone(), abandoned: false });
        let operation = Operation { label, task_file: self.place.task_file.clone(), job };
        self.step.effects.push(Effect::Start(Box::new(operation)));
        id
    }

    pub fn new_attempt(&mut self) -> Attempt {
        Attempt::new(self.place.session.attempt(next(&mut self.state.serials.attempts)))
    }

    /// An errand touches the working directory only for as long as its request needs it to.
    pub fn has_business(&self) -> bool {
        !self.policy.errand || !self.pending.is_empty()
    }

    pub fn abandon(&mut self, unwanted: impl Fn(&Label) -> bool) {
        for running in self.state.operations.values_mut() {
            if !running.abandoned && unwanted(&running.label) {
                running.abandoned = true;
                self.step.effects.push(Effect::Cancel(running.label.id.clone()));
            }
        }
    }

    /// Abandoned operations count, since their processes are still there.
    pub fn running(&self, wanted: impl Fn(&Label) -> bool) -> usize {
        self.state.operations.values().filter(|running| wanted(&running.label)).count()
    }

    pub fn is_running(&self, kind: OperationKind) -> bool {
        self.running(|label| label.kind == kind) > 0
    }

    pub fn has_check_slot(&self) -> bool {
        self.running(|label| label.kind == OperationKind::Check) < self.policy.check_jobs
    }

    pub fn reached_dispatch_limit(&self) -> bool {
        self.policy.max_iterations.is_some_and(|limit| self.dispatched >= limit)
    }

    /// The first reason to stop is the one reported.
    pub fn stop(&mut self, exit: Exit) {
        self.stopping.get_or_insert(exit);
    }

    pub fn has_exited(&self) -> bool {
        self.state.session.as_ref().is_some_and(|session| session.exit.is_some())
    }
}

pub fn next(serial: &mut u64) -> u64 {
    *serial = serial.saturating_add(1);
    *serial
}
