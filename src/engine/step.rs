//! The engine as the controller sees it.

use crate::engine::context::task_file_watch::WriteProgress;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::engine::attempt::worker;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::Shared;
use crate::engine::destination::obstacles;
use crate::engine::interface::{Input, Mode, StartFacts, StartOptions, Step};
use crate::engine::limits::{budget, nodes};
use crate::engine::limits::{clock, disk};
use crate::engine::schedules::triggers;
use crate::engine::session::{opening, shutdown, startup};
use crate::engine::source::labelled;
use crate::engine::source::task_file::reading;
use crate::engine::steering::{routing, tuning};
use crate::engine::terms::start_terms;
use crate::engine::{pipeline, results};
use crate::model::{
    EditCheck, Exit, Label, LiveSettings, OperationId, OperationKind, RunId, Schedule, Settings, State,
};

/// How many objectives and side runs stay in the status once they are over.
const FINISHED_RUNS_KEPT: usize = 5;

pub struct Engine {
    runs: Runs,
}

impl Engine {
    pub fn new(state: State, settings: Settings, options: StartOptions, facts: StartFacts) -> Self {
        Self {
            runs: Runs { shared: Shared::new(state, settings, options, facts), memories: BTreeMap::new() },
        }
    }

    /// Applies inputs that arrived together, and then decides once.
    pub fn step(&mut self, inputs: impl IntoIterator<Item = Input>, now: Timestamp) -> Step {
        let inputs = Vec::from_iter(inputs);
        let passed = self.follow_clock(&inputs, now);
        self.retire_finished_runs();
        self.runs.with_each(|cx| budget::charge_time(cx, passed.as_secs_f64()));
        for input in inputs {
            self.apply(input);
        }
        if self.state().session.as_ref().is_none_or(|session| session.exit.is_none()) {
            self.advance();
        }
        std::mem::take(&mut self.runs.shared.step)
    }

    /// Ends the session at once, from the state that was stored last. It is for a controller that cannot go on.
    pub fn abort(self, exit: Exit, now: Timestamp) -> Step {
        let mut shared = self.runs.shared;
        shared.now = now;
        if shared
            .state
            .session
            .as_ref()
            .is_some_and(|session| session.id == shared.facts.session && session.exit.is_none())
        {
            shutdown::shut_down(&mut shared, exit);
        }
        shared.step
    }

    pub fn state(&self) -> &State {
        &self.runs.shared.state
    }

    pub fn live_settings(&self) -> LiveSettings {
        tuning::current(&self.runs.shared)
    }

    /// The file of criteria for done that is in force, from the top of the repository.
    pub fn criteria_file(&self) -> Option<&PathBuf> {
        self.runs
            .shared
            .terms
            .settings()
            .completion_doc
            .as_ref()
            .filter(|_| self.runs.shared.options.mode == Mode::AllRuns)
    }

    /// The schedules that this session runs.
    pub fn schedules(&self) -> impl Iterator<Item = &Schedule> {
        self.state()
            .schedules
            .values()
            .filter(|_| self.runs.shared.options.mode == Mode::AllRuns)
            .map(AsRef::as_ref)
    }

    /// Whether an edit in the working directory may be what the current run is waiting for.
    pub fn awaits_an_edit(&self) -> bool {
        self.runs.destination_hold().is_some()
            || self.runs.memories.values().any(|memory| memory.sync.hold.is_some())
            || self.state().current_run().is_some_and(|run| {
                run.health.attention().is_some()
                    || matches!(run.finish.edits, EditCheck::Failed { .. })
                    || !obstacles::waiting_changes(run).is_empty()
            })
    }

    /// The files that the user edited last.
    pub fn latest_edits(&self) -> impl Iterator<Item = &String> {
        self.runs.current_memory().into_iter().flat_map(|memory| memory.sync.edit_streaks.keys())
    }

    /// Whether the journal may be behind the working directory.
    pub fn is_looking(&self) -> bool {
        self.runs.shared.running(|label| label.kind == OperationKind::Observe) > 0
    }

    /// When the engine wants an [`Input::Tick`].
    pub fn wake_at(&self) -> Option<Timestamp> {
        self.runs.shared.retry_at.into_iter().chain(self.runs.shared.schedules.wake_at).min()
    }

    /// Returns the time since the last step.
    fn follow_clock(&mut self, inputs: &[Input], now: Timestamp) -> Duration {
        let shared = &mut self.runs.shared;
        let last_step = std::mem::replace(&mut shared.now, now);
        let seen = inputs
            .iter()
            .filter_map(|input| if let Input::ClockSetBack(by) = input { Some(*by) } else { None });
        // It may also have been set back while no controller was running.
        let latest = shared.state.last_event_at.map_or(last_step, |last_event| last_event.max(last_step));
        let by = seen.sum::<Duration>().max(latest.duration_since(now).try_into().unwrap_or_default());
        if !by.is_zero() {
            clock::set_back(&mut self.runs, by);
        }
        now.duration_since(last_step.checked_sub(by).unwrap_or(last_step)).try_into().unwrap_or_default()
    }

    fn apply(&mut self, input: Input) {
        let runs = &mut self.runs;
        match input {
            Input::Start { task_file, recovered, leftovers } => {
                startup::begin_session(runs, task_file, recovered);
                runs.shared.leftovers = leftovers;
            }
            Input::TaskFile(found) => reading::read_task_file(runs, found),
            Input::SideFile(run, found) => drop(runs.with(&run, |cx| reading::read_side_file(cx, found))),
            Input::TaskFileMoved(location) => reading::follow_task_file(runs, location),
            Input::Criteria(document) => {
                runs.shared.terms.criteria = Some(Arc::new(document));
                runs.with_current(|cx| cx.run.terms.criteria.clone_from(&cx.shared.terms.criteria));
            }
            Input::Watched { schedule, digest, changed } => {
                triggers::take_watched_files(&mut runs.shared, schedule, digest, changed)
            }
            Input::Look => {
                runs.shared.next_run.needs_look = true;
                runs.with_each(|cx| cx.memory.sync.needs_look |= cx.has_task_file());
            }
            Input::Checkpoint(operation, code) => {
                self.with_run_of(&operation, |cx, label| worker::take_checkpoint(cx, label, code))
            }
            Input::Usage(operation, usage) => {
                self.with_run_of(&operation, |cx, label| budget::note_running_usage(cx, label, usage))
            }
            Input::Placed(operation, node) => {
                self.with_run_of(&operation, |cx, label| nodes::note_placed(cx, label, node))
            }
            Input::Finished(finished) => results::take(runs, *finished),
            Input::EarlierRun(run) => start_terms::bring_back(&mut runs.shared, *run),
            Input::Request(request) => {
                if runs.shared.seen_requests.insert(request.id.clone()) {
                    runs.shared.requests.push(request);
                }
            }
            Input::Tick | Input::ClockSetBack(_) => {}
            Input::Slept(time) => runs.with_each(|cx| budget::charge_time(cx, -time.as_secs_f64())),
            Input::DiskSpace(hold) => {
                runs.shared.disk_hold = hold.filter(|_| !runs.shared.is_one_off());
                if runs.shared.disk_hold.is_some() {
                    runs.with_each(disk::note_low_space);
                }
            }
            Input::Interrupt => runs.shared.interrupt(),
            Input::Fault(Some(run), problem) => drop(runs.with(&run, |cx| {
                cx.task_file_mut().write = WriteProgress::Failed;
                cx.stop(Exit::failed(problem));
            })),
            Input::Fault(None, problem) => {
                runs.shared.task_file.write = WriteProgress::Failed;
                runs.shared.stop(Exit::failed(problem));
            }
        }
    }

    fn advance(&mut self) {
        let runs = &mut self.runs;
        (runs.shared.retry_at, runs.shared.schedules.wake_at) = (None, None);
        routing::serve_requests(runs);
        labelled::enforce_total_budget(runs);
        runs.with_each(pipeline::advance);
        labelled::look_if_due(runs);
        opening::open_if_due(runs);
        shutdown::wait_or_exit(runs);
    }

    fn with_run_of(&mut self, operation: &OperationId, act: impl FnOnce(&mut RunContext, &Label)) {
        if let Some(label) = self.state().operations.get(operation).map(|running| running.label.clone()) {
            self.runs.with(&label.run, |cx| act(cx, &label));
        }
    }

    /// This happens only between steps, when their last events have been stored and their refs have moved.
    fn retire_finished_runs(&mut self) {
        let (state, mut over) = (self.state(), self.runs.ids());
        over.retain(|id| {
            state.current.as_ref() != Some(id)
                && state.runs.get(id).is_some_and(|run| !run.is_pending_beside())
                && self.runs.shared.running(|label| label.run == *id) == 0
                && self.runs.memories.get(id).is_none_or(|memory| {
                    memory.pending.is_empty() && memory.task_file.write != WriteProgress::Requested
                })
        });
        let is_shown = |id: &&RunId| state.live_runs().any(|run| run.id == **id);
        let kept: Vec<_> = over.iter().rev().filter(is_shown).take(FINISHED_RUNS_KEPT).collect();
        over.iter().filter(|id| !kept.contains(id)).for_each(|id| self.runs.retire(id));
    }
}
