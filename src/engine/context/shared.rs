//! What all runs share: the stored state, the slots for operations, and whether the controller is stopping.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::engine::context::forge_memory::LabelMemory;
use crate::engine::context::task_file_watch::TaskFileWatch;
use crate::engine::interface::{Effect, Mode, StartFacts, StartOptions, Step};
use crate::model::{
    AgentName, Attempt, Attention, Backlog, Detail, Entry, Event, Exit, ExitReason, Label, Notification,
    Offer, Operation, OperationId, OperationRequest, Request, RequestId, Resources, Result, Run, RunId,
    Running, Schedule, ScheduleId, Settings, State, TaskId, Terms,
};

pub struct Shared {
    /// While a `RunContext` exists, its run is taken out of this.
    pub state: State,
    pub settings: Settings,
    pub options: StartOptions,
    pub facts: StartFacts,
    pub now: Timestamp,
    pub step: Step,
    /// The terms that a new run gets, and that an objective inherits from.
    pub terms: Terms,
    pub next_run: NextRun,
    /// That of the current run, or of the one that is to take its place.
    pub task_file: TaskFileWatch,
    pub schedules: ScheduleMemory,
    pub label: LabelMemory,
    pub disk_hold: Option<Attention>,
    /// Every request of this session, so that one that is sent again does nothing.
    pub seen_requests: BTreeSet<RequestId>,
    /// Requests that have not been served yet. They stay here while a run is being opened for them.
    pub requests: Vec<Request>,
    /// The agents that have given a usable reply in this session.
    pub proven_agents: BTreeSet<AgentName>,
    /// Resources that wait for their cleanup.
    pub leftovers: Vec<Resources>,
    /// What the hook has yet to be told.
    pub notifications: VecDeque<Notification>,
    /// When something that had to be put off can be tried again.
    pub retry_at: Option<Timestamp>,
    /// Nothing new starts, and the session ends once the running operations have.
    pub stopping: Option<Exit>,
    /// No agent is called, and the session ends once finished work is checked and delivered.
    pub draining: Option<Exit>,
    pub is_interrupted: bool,
}

/// The run that is to take the current one's place.
#[derive(Default)]
pub struct NextRun {
    pub stage: Opening,
    /// What the task file holds for it.
    pub backlog: Option<Backlog>,
    /// Why it cannot open until the user acts.
    pub hold: Option<Attention>,
    /// The working directory may have changed since the last try to open it.
    pub needs_look: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Opening {
    #[default]
    NotWanted,
    /// It is due once a look has shown that the finished run's work is still there.
    AfterLook,
    Due,
}

/// What is known of the schedules only for the length of one session.
#[derive(Default)]
pub struct ScheduleMemory {
    /// When the next one may be due. Unlike a retry, this does not keep the controller from being idle.
    pub wake_at: Option<Timestamp>,
    pub due: BTreeSet<ScheduleId>,
    /// Those that have opened a task in this session.
    pub have_run: BTreeSet<ScheduleId>,
    /// Those that have opened a task since a task of the backlog last got a worker.
    pub went_ahead: BTreeSet<ScheduleId>,
    pub next_polls: BTreeMap<ScheduleId, Timestamp>,
    /// The running polls and postruns.
    pub scripts: BTreeMap<OperationId, ScheduleId>,
}

impl Shared {
    pub fn new(state: State, settings: Settings, options: StartOptions, facts: StartFacts) -> Self {
        Self {
            terms: Terms::offered(&Offer::empty(facts.home.repository.clone())),
            state,
            settings,
            options,
            facts,
            now: Timestamp::UNIX_EPOCH,
            step: Step::default(),
            next_run: NextRun::default(),
            task_file: TaskFileWatch::default(),
            schedules: ScheduleMemory::default(),
            label: LabelMemory::default(),
            disk_hold: None,
            seen_requests: BTreeSet::new(),
            requests: Vec::new(),
            proven_agents: BTreeSet::new(),
            leftovers: Vec::new(),
            notifications: VecDeque::new(),
            retry_at: None,
            stopping: None,
            draining: None,
            is_interrupted: false,
        }
    }

    pub fn is_one_off(&self) -> bool {
        self.options.mode == Mode::OneOff
    }

    /// Records an event that is about the controller, and not about one run.
    pub fn emit(&mut self, message: impl Into<String>, detail: Detail) {
        self.record(None, None, message.into(), detail);
    }

    /// Records an event with the state as it is now. A change with no event of its own is stored with the next one.
    pub fn record(&mut self, run: Option<&Run>, task: Option<&TaskId>, message: String, detail: Detail) {
        let is_ending = self.is_ending();
        if let Some(session) = &mut self.state.session {
            session.idle &= matches!(detail, Detail::Waiting { .. });
            session.stopping = is_ending;
        }
        let id = next_serial(&mut self.state.last_event);
        self.state.last_event_at = Some(self.now);
        let mut state = self.state.clone();
        state.runs.extend(run.map(|run| (run.id.clone(), run.clone())));
        let message = task.map(|task| format!("{task}: {message}")).unwrap_or(message);
        let run = run.map(|run| run.id.clone()).or_else(|| state.current.clone());
        let event = Event { id, time: self.now, run, task: task.cloned(), message, detail };
        self.step.entries.push(Entry { event, state });
    }

    /// The answer is stored together with what the request changed, so that no crash can have it done twice.
    pub fn answer(&mut self, run: Option<&Run>, request: RequestId, result: Result<String>) {
        let message = result.clone().unwrap_or_else(|problem| format!("Refused: {problem}"));
        self.record(
            run,
            None,
            message,
            Detail::Answered { request, ok: result.is_ok(), refusal: result.err() },
        );
    }

    pub fn new_operation_id(&mut self) -> OperationId {
        self.facts.session.operation(next_serial(&mut self.state.serials.operations))
    }

    pub fn new_attempt(&mut self) -> Attempt {
        Attempt::new(self.facts.session.attempt(next_serial(&mut self.state.serials.attempts)))
    }

    pub fn start(&mut self, operation: Operation) {
        let label = operation.label.clone();
        let queued = self.settings.runners().of(label.kind).is_some();
        let subject =
            if let OperationRequest::Hook(told) = &operation.request { told.task.clone() } else { None };
        let started = (!queued).then_some(self.now);
        let running = Running { label, abandoned: false, started, queued, node: None, subject };
        self.state.operations.insert(operation.label.id.clone(), running);
        self.step.effects.push(Effect::Start(Box::new(operation)));
    }

    /// For an operation whose run does not exist yet.
    pub fn start_before_run(&mut self, run: RunId, request: OperationRequest) {
        let (id, terms) = (self.new_operation_id(), self.terms.settings().clone());
        self.start(Operation::plain(id, run, terms, self.facts.location.clone(), request));
    }

    /// Counts operations of all runs. Abandoned ones count, since their processes are still there.
    pub fn running(&self, wanted: impl Fn(&Label) -> bool) -> usize {
        self.state.operations.values().filter(|running| wanted(&running.label)).count()
    }

    /// The agent calls whose results are still wanted.
    pub fn agent_calls(&self) -> impl Iterator<Item = &Label> {
        let wanted = self.state.operations.values().filter(|running| !running.abandoned);
        wanted.map(|running| &running.label).filter(|label| label.agent.is_some())
    }

    /// Ends operations early. A result that they reach all the same still counts.
    pub fn cancel(&mut self, unwanted: impl Fn(&Label) -> bool) {
        let labels = self.state.operations.values().map(|running| &running.label);
        self.step
            .effects
            .extend(labels.filter(|label| unwanted(label)).map(|label| Effect::Cancel(label.id.clone())));
    }

    pub fn free_worker_slots(&self) -> usize {
        self.settings.workers.saturating_sub(self.running(|label| label.kind.is_worker()))
    }

    pub fn retry_no_later_than(&mut self, time: Timestamp) {
        self.retry_at = Some(self.retry_at.map_or(time, |known| known.min(time)));
    }

    /// The time after `delay`, or now if no clock reaches that.
    pub fn after(&self, delay: Duration) -> Timestamp {
        self.now.checked_add(delay).unwrap_or(self.now)
    }

    /// The first reason to stop is the one that is reported.
    pub fn stop(&mut self, exit: Exit) {
        self.stopping.get_or_insert(exit);
    }

    pub fn interrupt(&mut self) {
        self.stop(Exit::because(ExitReason::Cancelled));
        self.is_interrupted = true;
        self.cancel(|_| true);
    }

    pub fn is_ending(&self) -> bool {
        self.stopping.is_some() || self.draining.is_some()
    }

    /// Whether the session stays for what may yet happen on a forge. Any other looks once, and after each change of its own.
    pub fn watches_forge(&self) -> bool {
        let StartOptions { mode, once, stays_for_forge, .. } = self.options;
        !once && !self.is_ending() && (mode == Mode::AllRuns || stays_for_forge)
    }

    pub fn schedule_mut(&mut self, id: ScheduleId) -> Option<&mut Schedule> {
        self.state.schedules.get_mut(&id).map(Arc::make_mut)
    }

    /// A copy of the list, so that the caller can change schedules while it goes through them.
    pub fn all_schedules(&self) -> Vec<Arc<Schedule>> {
        self.state.schedules.values().cloned().collect()
    }

    /// Whether `time` has come. If not, the engine is woken then.
    pub fn has_reached(&mut self, time: Timestamp) -> bool {
        if time > self.now {
            self.schedules.wake_at = Some(self.schedules.wake_at.map_or(time, |known| known.min(time)));
        }
        time <= self.now
    }
}

impl NextRun {
    pub fn make_due(&mut self) {
        (self.stage, self.needs_look) = (Opening::Due, true);
    }
}

pub fn next_serial(serial: &mut u64) -> u64 {
    *serial = serial.saturating_add(1);
    *serial
}
