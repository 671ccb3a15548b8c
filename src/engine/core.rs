//! The part of the engine that exists with or without a run: counters, running operations, and what is
//! known only for the length of one session.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use jiff::Timestamp;

use super::budget::Unmeasured;
use super::calls::Crash;
use super::health::Inquiry;
use super::jobs::Agenda;
use super::passes::KnownPasses;
use super::requests::Pending;
use super::{EditProgress, Effect, Opening, Place, Step};
use crate::model::{
    AgentName, Attempt, Attention, Backlog, CommitId, Detail, Entry, Event, Exit, Job, Label, Notification,
    Occurrence, Operation, OperationId, OperationKind, Policy, ProjectPath, Request, RequestId, Resources,
    Run, RunId, Running, State, Task, TaskId,
};

pub struct Core {
    /// The stored state, less the run whose turn it is.
    pub state: State,
    pub focus: Focus,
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
    pub disk_hold: Option<Attention>,
    /// Every request of this session, so that one that is sent again does nothing.
    pub seen: BTreeSet<RequestId>,
    /// Requests that wait for a run to be open.
    pub requests: Vec<Request>,
    pub pending: BTreeMap<RequestId, Pending>,
    /// A request has changed a task, so even an errand writes the task file.
    pub owes_task_file: bool,
    pub inquiry: Inquiry,
    pub passes: KnownPasses,
    pub agenda: Agenda,
    pub crashes: Vec<Crash>,
    /// Agents whose calls now go to the fallback.
    pub replaced: BTreeSet<AgentName>,
    /// Agents that have given a usable reply.
    pub have_answered: BTreeSet<AgentName>,

    pub unmeasured: Unmeasured,
    pub leftovers: Vec<Resources>,
    pub notifications: VecDeque<Notification>,
    /// When something that had to be put off can be tried again.
    pub retry_at: Option<Timestamp>,
    pub editing_task_file: EditProgress,
    pub task_file_written: Option<Timestamp>,
    pub dispatched: u32,
    /// Nothing new starts, and the session ends once running operations have.
    pub stopping: Option<Exit>,
    /// No agent is called, and the session ends once finished work is checked and published.
    pub draining: Option<Exit>,
    pub is_interrupted: bool,
}

/// Whose operations the engine is looking at.
#[derive(Clone, Debug, PartialEq)]
pub enum Focus {
    Session,
    Backlog,
    Objective(RunId),
}

impl Core {
    pub fn new(state: State, policy: Policy, place: Place) -> Self {
        Self {
            state,
            focus: Focus::Session,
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
            disk_hold: None,
            seen: BTreeSet::new(),
            requests: Vec::new(),
            pending: BTreeMap::new(),
            owes_task_file: false,
            inquiry: Inquiry::default(),
            passes: KnownPasses::new(),
            agenda: Agenda::default(),
            crashes: Vec::new(),
            replaced: BTreeSet::new(),
            have_answered: BTreeSet::new(),

            unmeasured: Unmeasured::default(),
            leftovers: Vec::new(),
            notifications: VecDeque::new(),
            retry_at: None,
            editing_task_file: EditProgress::Idle,
            task_file_written: None,
            dispatched: 0,
            stopping: None,
            draining: None,
            is_interrupted: false,
        }
    }

    /// Records an event with the state as it is now. A change with no event of its own is stored with
    /// the next one.
    pub fn emit(&mut self, run: Option<&Run>, task: Option<&TaskId>, message: String, detail: Detail) {
        if let Some(session) = &mut self.state.session {
            session.idle &= matches!(detail, Detail::Waiting { .. });
            session.stopping = self.stopping.is_some() || self.draining.is_some();
        }
        self.state.last_event = self.state.last_event.saturating_add(1);
        self.state.last_event_at = Some(self.now);
        let message = match task {
            Some(task) => format!("{task}: {message}"),
            None => message,
        };
        let event = Event {
            id: self.state.last_event,
            time: self.now,
            run: run.map(|run| run.id.clone()),
            task: task.cloned(),
            message,
            detail,
        };
        self.step.entries.push(Entry { event, state: self.state_with(run) });
    }

    pub fn state_with(&self, run: Option<&Run>) -> State {
        let mut state = self.state.clone();
        match run.cloned() {
            Some(run) if run.objective.is_some() => drop(state.objectives.insert(run.id.clone(), run)),
            run => state.run = run,
        }
        state
    }

    fn is_in_focus(&self, label: &Label) -> bool {
        match &self.focus {
            Focus::Session => true,
            Focus::Backlog => !self.state.objectives.contains_key(&label.run),
            Focus::Objective(id) => label.run == *id,
        }
    }

    pub fn launch(
        &mut self,
        (run, folder): (RunId, Option<ProjectPath>),
        delay: impl FnOnce(&Label) -> Duration,
        task: Option<&Task>,
        agent: Option<AgentName>,
        job: Job,
    ) -> OperationId {
        let id = self.place.session.operation(next(&mut self.state.serials.operations));
        let memory = |own: &Occurrence| {
            self.state.schedules.get(&own.schedule).map(|job| job.memory.clone()).unwrap_or_default()
        };
        let occurrence =
            task.and_then(|task| task.occurrence.as_deref()).map(|own| Box::new((own.clone(), memory(own))));
        let (task, attempt) =
            task.and_then(|task| Some((task.spec.id.clone(), task.attempt.as_ref()?.id.clone()))).unzip();
        let label = Label { id: id.clone(), kind: job.kind(), run, task, attempt, agent };
        let subject = if let Job::Hook(notification) = &job { notification.task.clone() } else { None };
        let queued = self.policy.runners.of(label.kind).is_some();
        let started = (!queued).then_some(self.now);
        self.state.operations.insert(
            id.clone(),
            Running { label: label.clone(), abandoned: false, started, queued, node: None, subject },
        );
        let cast = &self.policy.cast;
        let model = (label.agent.as_ref() == Some(&cast.worker)).then(|| cast.model.clone());
        let operation = Operation {
            delay: delay(&label),
            label,
            task_file: self.place.task_file.clone(),
            folder,
            model,
            occurrence,
            job,
        };
        self.step.effects.push(Effect::Start(Box::new(operation)));
        id
    }

    pub fn new_attempt(&mut self) -> Attempt {
        Attempt::new(self.place.session.attempt(next(&mut self.state.serials.attempts)))
    }

    /// An errand touches the working directory only for as long as its request needs it to.
    pub fn has_business(&self) -> bool {
        !self.policy.errand || self.owes_task_file || !self.pending.is_empty()
    }

    /// Ends operations early. A result that they reach all the same still counts.
    pub fn cancel(&mut self, unwanted: impl Fn(&Label) -> bool) {
        let unwanted = self.in_focus(unwanted);
        self.step.effects.extend(unwanted.into_iter().map(Effect::Cancel));
    }

    pub fn retry_no_later_than(&mut self, time: Timestamp) {
        self.retry_at = Some(self.retry_at.map_or(time, |known| known.min(time)));
    }

    /// Whether an agent or a check is running.
    pub fn is_working(&self) -> bool {
        let is_work =
            |label: &Label| label.agent.is_some() || label.kind.is_check() || label.kind.is_worker();
        self.state
            .operations
            .values()
            .any(|running| !running.queued && self.is_in_focus(&running.label) && is_work(&running.label))
    }

    pub fn abandon(&mut self, unwanted: impl Fn(&Label) -> bool) {
        for id in self.in_focus(unwanted) {
            if self
                .state
                .operations
                .get_mut(&id)
                .is_some_and(|running| !std::mem::replace(&mut running.abandoned, true))
            {
                self.step.effects.push(Effect::Cancel(id));
            }
        }
    }

    fn in_focus(&self, wanted: impl Fn(&Label) -> bool) -> Vec<OperationId> {
        let labels = self.state.operations.values().map(|running| &running.label);
        labels
            .filter(|label| self.is_in_focus(label) && wanted(label))
            .map(|label| label.id.clone())
            .collect()
    }

    /// Abandoned operations count, since their processes are still there.
    pub fn running(&self, wanted: impl Fn(&Label) -> bool) -> usize {
        self.running_in_any_run(|label| self.is_in_focus(label) && wanted(label))
    }

    pub fn running_in_any_run(&self, wanted: impl Fn(&Label) -> bool) -> usize {
        self.state.operations.values().filter(|running| wanted(&running.label)).count()
    }

    pub fn is_running(&self, kind: OperationKind) -> bool {
        self.running(|label| label.kind == kind) > 0
    }

    pub fn has_check_slot(&self) -> bool {
        self.free_check_slots() > 0
    }

    pub fn free_check_slots(&self) -> usize {
        // What is being cleaned up may hold a port or a name that setup needs.
        if self.is_running(OperationKind::CleanUp) {
            return 0;
        }
        self.policy.check_jobs.saturating_sub(self.running_in_any_run(|label| label.kind.is_check()))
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
