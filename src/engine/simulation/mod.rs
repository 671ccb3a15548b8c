//! Drives the engine through random backlogs, failures, edits and restarts, with no git, process or clock.
//!
//! `LOOPER_SIMULATION_SEEDS=5000` runs more seeds, and `LOOPER_SIMULATION_SEED=17` prints one's events.

mod auditor;
mod capacity;
mod clock;
mod proofs;
mod user;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use self::auditor::Auditor;
use self::user::User;
use self::world::World;
use super::{Effect, Engine, Finished, Input};
use crate::engine::tests::harness::setup::{Setup, through_json};
use crate::model::*;

const SEEDS: u64 = 300;
const RANDOM_STEPS: usize = 150;
const STEPS_TO_SETTLE: usize = 5000;

struct Simulation {
    rng: Rng,
    now: Timestamp,
    setup: Setup,
    engine: Engine,
    journal: State,
    /// Each with whether it was told to stop.
    running: BTreeMap<OperationId, (Operation, bool)>,
    inputs: Vec<Input>,
    exit: Option<Exit>,
    machine_faults: u32,
    world: World,
    user: User,
    auditor: Auditor,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let runner = |is_set: bool| is_set.then_some(Runner { kind: RunnerKind::Slurm, words: Vec::new() });
        let mut setup = Setup::default();
        let settings = &mut setup.settings;
        (settings.workers, settings.check_jobs) = (rng.usize(1..=4), rng.usize(1..=3));
        (settings.runner, settings.check_runner) = (runner(rng.u8(..3) == 0), Some(runner(rng.u8(..3) == 0)));
        (settings.rate_limit_max, settings.poll) = (4, Duration::from_secs(300));
        setup.flags =
            vec![("batch", (rng.u8(..4) > 0).to_string()), ("max_repairs", rng.u32(0..=4).to_string())];
        setup.options.once = rng.bool();
        setup.flags.push(("review_every", rng.u32(..4).to_string()));
        setup.flags.extend(rng.bool().then(|| ("format", "format all".to_owned())));
        setup.settings.hook = rng.bool().then(|| "hook".into());
        let mut simulation = Self {
            engine: setup.engine(State::default(), rng.u32(..)),
            user: User::new(rng.fork()),
            world: World::new(rng.fork()),
            auditor: Auditor::new(setup.clone()),
            now: Timestamp::UNIX_EPOCH,
            journal: State::default(),
            running: BTreeMap::new(),
            inputs: Vec::new(),
            exit: None,
            machine_faults: 0,
            setup,
            rng,
        };
        simulation.restart();
        simulation
    }

    /// Everything but the journal, the repository and the user's files is lost.
    fn restart(&mut self) {
        let mut recovered = Vec::new();
        for (operation, _) in std::mem::take(&mut self.running).into_values() {
            if operation.label.kind.is_bookkeeping() {
                self.world.cut_short(&operation);
            } else if self.rng.u8(..4) == 0 {
                recovered.push(self.perform(&operation));
            }
        }
        recovered.retain(|finished| finished.conclusion.outcome.is_ok());
        // The flags are given only until there is a run, which has to keep them from then on.
        let flags = if self.journal.current.is_none() { self.setup.flags.clone() } else { Vec::new() };
        self.engine =
            Setup { flags, ..self.setup.clone() }.engine(through_json(&self.journal), self.rng.u32(..));
        self.inputs =
            vec![Input::Start { task_file: self.user.task_file(), recovered, leftovers: Vec::new() }];
        self.exit = None;
        self.step();
    }

    fn perform(&mut self, operation: &Operation) -> Finished {
        let conclusion = self.world.perform(operation);
        Finished { operation: operation.label.id.clone(), conclusion, evidence: None }
    }

    fn step(&mut self) {
        let step = self.engine.step(std::mem::take(&mut self.inputs), self.now);
        for entry in step.entries {
            self.auditor.recorded(&self.journal, &entry, &self.world);
            self.journal = entry.state;
            self.mend_machine();
        }
        for effect in step.effects {
            match effect {
                Effect::Start(operation) => {
                    let others: Vec<_> = self.running.values().map(|(other, _)| other).collect();
                    self.auditor.started(&operation, &others, &self.journal, &self.world);
                    self.running.insert(operation.label.id.clone(), (*operation, false));
                }
                Effect::Cancel(id) => {
                    if let Some((_, cancelled)) = self.running.get_mut(&id) {
                        *cancelled = true;
                    }
                }
                Effect::EditTaskFile(edit) => {
                    self.user.apply(edit);
                    self.inputs.push(Input::TaskFile(self.user.task_file()));
                }
                Effect::EditSideFile(..) => panic!("the simulation has only one task file"),
                Effect::Exit(exit) => {
                    assert!(self.running.is_empty(), "an operation outlives the controller");
                    self.exit = Some(exit);
                }
            }
        }
    }

    /// Only twice: the engine takes a third fault in a row for the doing of the result under check.
    fn break_machine(&mut self) {
        if self.machine_faults < 2
            && self.journal.current_run().is_some_and(|run| run.health.green_cold.is_some())
        {
            (self.world.machine_is_broken, self.machine_faults) = (true, self.machine_faults + 1);
        }
    }

    /// A fault that went away before any probe saw it could not be told from a task's own failure.
    fn mend_machine(&mut self) {
        let has_noticed = self
            .journal
            .current_run()
            .is_some_and(|run| run.health.red.is_some() && run.health.failed_probes > 0);
        // Nor could one in commands that have never passed.
        let is_known = self.journal.current_run().is_some_and(|run| run.health.green_cold.is_some());
        self.world.machine_is_broken &= is_known && !(has_noticed && self.rng.bool());
    }

    /// Lets one random operation end, or the next timer fire.
    fn make_progress(&mut self) {
        let chosen = self.rng.choice(self.running.keys()).cloned();
        if let Some((operation, cancelled)) = chosen.and_then(|id| self.running.remove(&id)) {
            if self.setup.settings.runners().of(operation.label.kind).is_some() {
                let node = Node { runner: RunnerKind::Slurm, name: "node".into(), job: None };
                self.inputs.push(Input::Placed(operation.label.id.clone(), node));
                if !self.world.calm && self.rng.u8(..8) == 0 {
                    let conclusion =
                        Conclusion::of(Err(NoResult::NodeLost { why: "pre-empted".into(), is_proven: true }));
                    return self.inputs.push(Input::Finished(Box::new(Finished {
                        operation: operation.label.id,
                        conclusion,
                        evidence: None,
                    })));
                }
            }
            let mut finished = self.perform(&operation);
            // A cancelled operation may have finished all the same.
            if cancelled && !operation.label.kind.is_bookkeeping() && self.rng.bool() {
                finished.conclusion.outcome = Err(NoResult::Interrupted);
            }
            self.now += SignedDuration::from_secs(self.rng.i64(0..20));
            self.inputs.push(Input::Finished(Box::new(finished)));
        } else if let Some(at) = self.engine.wake_at() {
            self.now = at;
            self.inputs.push(Input::Tick);
        }
    }

    fn random_step(&mut self) {
        if self.exit.is_some() {
            return self.restart();
        }
        match self.rng.u8(..100) {
            0..4 => return self.restart(),
            4..6 => self.inputs.push(Input::Interrupt),
            6..12 => {
                self.user.edit_task_file();
                self.inputs.push(Input::TaskFile(self.user.task_file()));
            }
            12..15 => self.world.edit_checkout(),
            15..20 => self.inputs.push(Input::Request(self.user.request())),
            20..22 => self.break_machine(),
            22..24 => self
                .inputs
                .push(Input::Request(self.user.objective(self.world.empty_commit(), self.setup.offer()))),
            37..39 => self.inputs.push(Input::Request(self.user.schedule())),
            // Sometimes two results arrive together.
            24..37 => (0..2).for_each(|_| self.make_progress()),
            _ => self.make_progress(),
        }
        self.step();
    }

    fn settle(&mut self) {
        (self.world.calm, self.world.machine_is_broken) = (true, false);
        self.restart();
        self.inputs.push(Input::Request(self.user.ask(ControllerAction::Resume { force: false })));
        self.step();
        for _ in 0..STEPS_TO_SETTLE {
            match &self.exit {
                Some(exit) if exit.reason == ExitReason::Error => self.restart(),
                Some(_) => return,
                None => {
                    self.make_progress();
                    if self.inputs.is_empty() {
                        return self.assert_idle();
                    }
                    self.step();
                }
            }
        }
        panic!("the run does not settle");
    }

    fn assert_idle(&mut self) {
        assert!(!self.setup.options.once, "a run with --once hangs");
        let step = self.engine.step([Input::Tick], self.now + SignedDuration::from_hours(24));
        assert!(step.entries.is_empty() && step.effects.is_empty(), "an idle run does something: {step:?}");
    }
}

#[test]
fn the_promises_hold_through_random_backlogs_failures_and_restarts() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let only = number("LOOPER_SIMULATION_SEED");
    let seeds = only.map_or(0..number("LOOPER_SIMULATION_SEEDS").unwrap_or(SEEDS), |seed| seed..seed + 1);
    let mut seen = BTreeSet::new();
    for seed in seeds {
        let outcome = std::panic::catch_unwind(|| {
            let mut simulation = Simulation::new(seed);
            simulation.auditor.verbose = only.is_some();
            for _ in 0..simulation.rng.usize(..RANDOM_STEPS) {
                simulation.random_step();
            }
            simulation.settle();
            simulation.auditor.settled(&simulation.journal, &simulation.world, &simulation.user);
            simulation.auditor.event_types
        });
        seen.extend(outcome.unwrap_or_else(|_| panic!("seed {seed} broke a promise")));
    }
    // A simulation that never gets there proves nothing about these.
    for kind in [
        "complete",
        "blocked",
        "repair",
        "conflict",
        "diagnosed",
        "commands-fixed",
        "report-started",
        "backoff",
        "fault",
        "interrupted",
        "outside-edits",
        "publication-deferred",
        "task-added",
        "task-status",
        "paused",
        "probed",
        "setup-failed",
        "answered",
        "finding-noted",
        "consultation-applied",
        "consultation-integrated",
        "approved",
        "proved",
        "formatted",
        "task-reviewed",
        "batch-failed",
        "check-reused",
        "node-lost",
        "schedule-ran",
        "schedule-paused",
        "schedule-ended",
    ] {
        assert!(only.is_some() || seen.contains(kind), "no seed led to a {kind} event");
    }
}
