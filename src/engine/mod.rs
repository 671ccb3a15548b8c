//! Every decision of a run, as a pure function: from the state, an input and the time come the next state,
//! events and effects.
//!
//! A step first applies its input, then [`Turn::advance`] starts whatever the new state allows. Nothing is
//! started in answer to a particular input, so recovery is the ordinary step on stored state.

mod attempts;
mod batches;
mod budget;
mod calls;
mod checkout;
mod chores;
mod completion;
mod consultation;
mod core;
mod delivery;
mod diagnosis;
mod findings;
mod finish;
mod guard;
mod health;
mod jobs;
mod nodes;
mod objectives;
mod passes;
mod planning;
mod queue;
mod requests;
mod review;
mod schedule;
mod session;
mod settling;
#[cfg(test)]
mod simulation;
mod sources;
mod steering;
mod travel;
mod turn;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use self::core::{Core, Focus};
use self::objectives::Desk;
use self::session::Destination;
use self::turn::Turn;
use crate::model::{
    Attention, Backlog, CheckoutId, Code, Conclusion, Dials, Document, Entry, Evidence, Exit, ExitReason,
    Home, Node, Operation, OperationId, OperationKind, Outcome, Policy, Problem, ProjectPath, Request,
    Resources, Run, RunId, Schedule, ScheduleId, SessionId, State, TaskFileEdit, TaskFileState,
};
pub use schedule::{in_dispatch_order, needs_plan};
pub use travel::join;

pub struct Engine {
    core: Core,
    /// The backlog's.
    run: Option<Run>,
    desks: BTreeMap<RunId, Desk>,
}

/// Where a controller starts.
#[derive(Clone, Debug)]
pub struct Place {
    pub session: SessionId,
    pub checkout: CheckoutId,
    pub home: Home,
    pub task_file: ProjectPath,
    pub folder: Option<ProjectPath>,
    /// The task file as `HEAD` has it.
    pub committed_backlog: Option<Backlog>,
    /// The project has documents that a backlog could be planned from.
    pub has_requirements: bool,
    /// One of them is named for nothing else, as `PROJECT.md` is.
    pub has_plain_requirements: bool,
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// The first input. `recovered` holds outcomes that were pinned just before a crash.
    Start {
        task_file: TaskFileState,
        recovered: Vec<Finished>,
        /// What earlier sessions on this machine did not clean up.
        leftovers: Vec<Resources>,
    },
    /// The task file changed. This is also the answer to [`Effect::EditTaskFile`].
    TaskFile(TaskFileState),
    /// The files that a job watches are like this now. `changed` leaves out what the job published itself, and is
    /// absent at the first look of a session.
    Watched {
        schedule: ScheduleId,
        digest: String,
        changed: Option<Vec<String>>,
    },
    /// `completion_doc` was edited.
    Criteria(Document),
    /// Something in the working directory may have changed.
    Look,
    Checkpoint(OperationId, Code),
    Placed(OperationId, Node),
    Finished(Box<Finished>),
    /// The time named by [`Engine::wake_at`] has come.
    Tick,
    /// The machine was suspended for this long since the last step.
    Slept(Duration),
    /// The disk has too little room, or enough again.
    DiskSpace(Option<Attention>),
    Interrupt,
    Request(Request),
    /// An effect could not be carried out.
    Fault(Problem),
}

impl Input {
    pub fn results(&self) -> &[Finished] {
        match self {
            Self::Start { recovered, .. } => recovered,
            Self::Finished(finished) => std::slice::from_ref(finished),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finished {
    pub operation: OperationId,
    pub conclusion: Conclusion,
    pub evidence: Option<Evidence>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Start(Box<Operation>),
    Cancel(OperationId),
    EditTaskFile(TaskFileEdit),
    Exit(Exit),
}

/// The entries must be in the journal before any of the effects begins.
#[derive(Debug, Default)]
pub struct Step {
    pub entries: Vec<Entry>,
    pub effects: Vec<Effect>,
}

impl Engine {
    pub fn new(mut state: State, policy: Policy, place: Place) -> Self {
        Self { run: state.run.take(), desks: BTreeMap::new(), core: Core::new(state, policy, place) }
    }

    /// Applies inputs that arrived together, and then decides once.
    pub fn step(&mut self, inputs: impl IntoIterator<Item = Input>, now: Timestamp) -> Step {
        let since = std::mem::replace(&mut self.core.now, now);
        self.retire_objectives();
        self.with_every_turn(|turn| turn.charge_time(now.duration_since(since).as_secs_f64().max(0.0)));
        for input in inputs {
            self.apply(input);
        }
        self.advance();
        std::mem::take(&mut self.core.step)
    }

    pub fn dials(&self) -> Dials {
        self.core.policy.dials()
    }

    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    /// Whether an edit in the working directory may be what the run is waiting for.
    pub fn awaits_an_edit(&self) -> bool {
        self.core.checkout_hold.is_some()
            || self.run.as_ref().is_some_and(|run| run.health.attention().is_some())
    }

    /// The files that the user edited last.
    pub fn latest_edits(&self) -> impl Iterator<Item = &String> {
        self.core.edit_streaks.keys()
    }

    /// Whether the journal may be behind the working directory.
    pub fn is_looking(&self) -> bool {
        self.core.is_running(OperationKind::Observe)
    }

    fn is_at_rest(&self) -> bool {
        self.core.running_in_any_run(|label| !self.core.is_routine_poll(label)) == 0
            && self.core.editing_task_file != EditProgress::Requested
    }

    pub fn wake_at(&self) -> Option<Timestamp> {
        self.core.retry_at.into_iter().chain(self.core.agenda.wake_at).min()
    }

    /// Those that this session runs.
    pub fn schedules(&self) -> impl Iterator<Item = &Schedule> {
        self.core.state.schedules.values().filter(|_| !self.core.policy.errand).map(AsRef::as_ref)
    }

    fn apply(&mut self, input: Input) {
        match input {
            Input::Start { task_file, recovered, leftovers } => {
                self.start(task_file, recovered);
                self.core.leftovers = leftovers;
            }
            Input::TaskFile(found) => self.read_task_file(found),
            Input::Criteria(document) => self.core.policy.criteria = Some(document),
            Input::Watched { schedule, digest, changed } => {
                if let Some((message, detail)) = self.core.watched(schedule, digest, changed) {
                    self.emit(message, detail);
                }
            }
            Input::Look => self.core.needs_look = true,
            Input::Checkpoint(operation, code) => {
                self.with_turn_that_runs(&operation, |turn| turn.checkpoint(&operation, code))
            }
            Input::Placed(operation, node) => {
                self.with_turn_that_runs(&operation, |turn| turn.placed(operation.clone(), node))
            }
            Input::Finished(finished) => self.finish(*finished),
            Input::Request(request) => self.take_request(request),
            Input::Tick => {}
            Input::Slept(time) => self.with_every_turn(|turn| turn.charge_time(-time.as_secs_f64())),
            Input::DiskSpace(hold) => {
                self.core.disk_hold = hold.filter(|_| !self.core.policy.is_only_an_errand());
                self.with_every_turn(|turn| turn.retry_failures());
            }
            Input::Interrupt => self.core.interrupt(),
            Input::Fault(problem) => {
                self.core.editing_task_file = EditProgress::Failed;
                self.core.stop(Exit::failed(problem));
            }
        }
    }

    fn finish(&mut self, finished: Finished) {
        let Some(running) = self.core.state.operations.remove(&finished.operation) else { return };
        let run = running.label.run.clone();
        if self.run.as_ref().is_some_and(|own| own.id == run) || self.core.state.objectives.contains_key(&run)
        {
            return self.with_turn_of(&run, |turn| turn.finish(running, finished));
        }
        match finished.conclusion.outcome {
            Outcome::Observed(observation) => self.open_run(
                run,
                observation.line.base.clone(),
                Destination::Checkout(Box::new(observation)),
            ),
            Outcome::Branched { base, delivery } => self.open_run(run, base, Destination::Branch(delivery)),
            Outcome::Held(attention) => self.core.checkout_hold = Some(attention),
            Outcome::Fault(problem) => self.core.stop(Exit::failed(problem)),
            _ => {}
        }
    }

    fn advance(&mut self) {
        if self.core.has_exited() {
            return;
        }
        (self.core.retry_at, self.core.agenda.wake_at) = (None, None);
        self.serve_requests();
        // First, since someone is waiting for them.
        self.with_each_objective(|turn| turn.advance_objective());
        if self.core.opening == Opening::Now {
            self.begin_opening();
        } else {
            self.with_turn(|turn| turn.advance());
        }
        if self.core.policy.runners.agents.is_some() {
            self.with_every_turn(|turn| turn.withdraw_queued_calls());
        }
        self.settle();
    }

    fn with_turn(&mut self, act: impl FnOnce(&mut Turn)) {
        if let Some(run) = &mut self.run {
            self.core.focus = Focus::Backlog;
            act(&mut Turn { run, core: &mut self.core });
            self.core.focus = Focus::Session;
        }
    }

    fn with_turn_of(&mut self, run: &RunId, act: impl FnOnce(&mut Turn)) {
        if self.core.state.objectives.contains_key(run) {
            self.with_objective(run, act)
        } else {
            self.with_turn(act)
        }
    }

    fn with_turn_that_runs(&mut self, operation: &OperationId, act: impl FnOnce(&mut Turn)) {
        if let Some(run) = self.core.state.operations.get(operation).map(|running| running.label.run.clone())
        {
            self.with_turn_of(&run, act);
        }
    }

    fn with_every_turn(&mut self, mut act: impl FnMut(&mut Turn)) {
        self.with_each_objective(&mut act);
        self.with_turn(act);
    }

    /// For what concerns the whole session. Returns whether there is any run.
    fn with_some_turn(&mut self, act: impl FnOnce(&mut Turn)) -> bool {
        let pending =
            self.core.state.objectives.values().max_by_key(|run| (run.is_pending_objective(), run.started));
        let run = if self.core.policy.objectives_only {
            pending.or(self.run.as_ref())
        } else {
            self.run.as_ref().or(pending)
        };
        run.map(|run| run.id.clone()).map(|id| self.with_turn_of(&id, act)).is_some()
    }
}

/// Whether a new run is to take the current one's place.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Opening {
    No,
    /// Once a look has shown that the finished run's work is still there.
    AfterLook,
    Now,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum EditProgress {
    Idle,
    Requested,
    Failed,
}

impl Core {
    fn interrupt(&mut self) {
        self.stop(Exit::because(ExitReason::Cancelled));
        self.is_interrupted = true;
        self.cancel(|_| true);
    }
}
