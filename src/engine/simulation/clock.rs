//! Schedules on the simulated clock, with workers that take a set time.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Simulation;
use crate::engine::Input;
use crate::model::*;

struct Clock {
    simulation: Simulation,
    /// How long a schedule's work takes, and how it ends.
    seconds: i64,
    outcome: Outcome,
    ends: BTreeMap<OperationId, i64>,
    /// Each call or command of a schedule, with the second at which it began.
    starts: Vec<(i64, Operation)>,
}

fn shell() -> ScheduleAction {
    ScheduleAction::Shell { command: "go".into(), repair: false }
}

fn definition(trigger: Trigger) -> ScheduleDefinition {
    ScheduleDefinition {
        trigger,
        action: shell(),
        options: ScheduleOptions::default(),
        limits: ScheduleLimits::default(),
    }
}

fn every(seconds: f64) -> ScheduleDefinition {
    definition(Trigger::Every { seconds })
}

impl Clock {
    /// With one worker, and a backlog that has come to rest. The clock is at zero.
    fn with(definition: ScheduleDefinition, now: bool) -> Self {
        let mut simulation = Simulation::new(1);
        (simulation.setup.settings.workers, simulation.setup.options.once) = (1, false);
        simulation.settle();
        simulation.now = Timestamp::from_second(Self::ZERO).unwrap();
        let mut clock = Self {
            simulation,
            seconds: 10,
            outcome: Ok(OperationResult::Answer(Ok(String::new()))),
            ends: BTreeMap::new(),
            starts: Vec::new(),
        };
        clock.add("schedule", definition, now);
        clock
    }

    const ZERO: i64 = 1_000_000;

    fn add(&mut self, name: &str, definition: ScheduleDefinition, now: bool) {
        self.ask(ScheduleRequest::Add {
            name: Some(name.into()),
            definition: definition.into(),
            now,
            watched: None,
        });
    }

    fn steer(&mut self, verb: ScheduleVerb) {
        self.ask(ScheduleRequest::Steer { which: "schedule".into(), verb });
    }

    fn ask(&mut self, request: ScheduleRequest) {
        let request = self.simulation.user.ask(ControllerAction::Schedule(request));
        self.simulation.inputs.push(Input::Request(request));
        self.simulation.step();
    }

    /// Returns the second at which each run so far has begun.
    fn run_until(&mut self, end: i64) -> Vec<i64> {
        loop {
            let simulation = &mut self.simulation;
            let now = simulation.now.as_second() - Self::ZERO;
            for (id, (operation, is_cancelled)) in &simulation.running {
                let is_scheduled = operation.scheduled.is_some() && operation.label.kind.is_worker();
                self.starts
                    .extend((is_scheduled && !self.ends.contains_key(id)).then(|| (now, operation.clone())));
                let ends =
                    self.ends.entry(id.clone()).or_insert(now + if is_scheduled { self.seconds } else { 0 });
                *ends = if *is_cancelled { now } else { *ends };
            }
            let first = simulation.running.keys().map(|id| (self.ends[id], id.clone())).min();
            let wake = simulation.engine.wake_at().map(|time| time.as_second() - Self::ZERO);
            let next = first.iter().map(|(time, _)| *time).chain(wake).min().unwrap_or(i64::MAX);
            simulation.now = Timestamp::from_second(Self::ZERO + next.min(end).max(now)).unwrap();
            if next > end {
                return self.starts.iter().map(|(time, _)| *time).collect();
            }
            if let Some((operation, _)) =
                first.filter(|(time, _)| *time == next).and_then(|(_, id)| simulation.running.remove(&id))
            {
                let mut finished = simulation.perform(&operation);
                if operation.scheduled.is_some() && operation.label.kind.is_worker() {
                    finished.conclusion =
                        Conclusion { seconds: self.seconds as f64, ..Conclusion::of(self.outcome.clone()) };
                }
                simulation.inputs.push(Input::Finished(finished.into()));
            }
            simulation.step();
        }
    }

    fn schedule(&self) -> &Schedule {
        self.simulation.journal.schedules.values().next().unwrap()
    }
}

#[test]
fn timers_fire_on_time() {
    assert_eq!(Clock::with(every(300.0), false).run_until(1000), [300, 600, 900]);
    assert_eq!(Clock::with(every(300.0), true).run_until(700), [0, 300, 600]);
    let mut once = Clock::with(definition(Trigger::After { seconds: 300.0 }), false);
    assert_eq!(once.run_until(5000), [300]);
    assert!(matches!(once.schedule().status, ScheduleStatus::Ended { .. }));
}

#[test]
fn ticks_that_are_missed_in_a_long_run_a_pause_or_downtime_never_pile_up() {
    let mut clock = Clock::with(every(100.0), false);
    clock.seconds = 250;
    assert_eq!(clock.run_until(660), [100, 400]);
    clock.seconds = 10;
    clock.steer(ScheduleVerb::Pause);
    clock.run_until(2050);
    clock.steer(ScheduleVerb::Resume);
    assert_eq!(clock.run_until(2150)[2..], [2050, 2100]);
    clock.simulation.now += jiff::SignedDuration::from_secs(10_000);
    clock.simulation.restart();
    assert_eq!(clock.run_until(12_250)[4..], [12_150, 12_200]);
}

#[test]
fn a_due_schedule_takes_the_next_free_worker_and_an_idle_one_comes_last() {
    let mut clock = Clock::with(every(1000.0), true);
    clock.seconds = 100;
    clock.run_until(1);
    clock.add("idle", definition(Trigger::Idle), false);
    clock.add("soon", definition(Trigger::After { seconds: 20.0 }), false);
    assert_eq!(clock.run_until(900), [0, 100, 200, 300]);
    let tasks: Vec<_> =
        clock.starts.iter().map(|(_, operation)| operation.label.task.clone().unwrap().0).collect();
    assert_eq!(tasks, ["schedule#1", "soon#1", "idle#1", "idle#2"]);
}

#[test]
fn limits_end_or_pause_a_schedule() {
    let limited = |limits| Clock::with(ScheduleDefinition { limits, ..every(100.0) }, false);
    assert_eq!(
        limited(ScheduleLimits { max_runs: Some(2), ..ScheduleLimits::default() }).run_until(900),
        [100, 200]
    );
    assert_eq!(
        limited(ScheduleLimits { max_runtime_seconds: Some(350.0), ..ScheduleLimits::default() })
            .run_until(900),
        [100, 200, 300]
    );
    assert_eq!(
        limited(ScheduleLimits { max_per_hour: Some(2), ..ScheduleLimits::default() }).run_until(4000),
        [100, 200, 3700, 3800]
    );

    let mut failing = limited(ScheduleLimits { max_failures: Some(2), ..ScheduleLimits::default() });
    failing.outcome = Ok(OperationResult::Answer(Err(Failure::OutOfTime)));
    assert_eq!(failing.run_until(950), [100, 200]);
    assert!(failing.schedule().attention().is_some());
    failing.steer(ScheduleVerb::Now);
    assert_eq!(failing.run_until(2000), [100, 200, 950]);
}

#[test]
fn a_timeout_ends_one_run_and_not_the_schedule() {
    let mut clock = Clock::with(
        ScheduleDefinition {
            options: ScheduleOptions { timeout_seconds: Some(30.0), ..ScheduleOptions::default() },
            ..every(100.0)
        },
        false,
    );
    clock.seconds = 500;
    assert_eq!(clock.run_until(250), [100, 200]);
    let last = clock.schedule().last.clone().unwrap();
    assert_eq!((last.result, last.time.as_second() - Clock::ZERO), (ScheduleResult::Failed, 230));
}

#[test]
fn each_item_starts_work_once_and_an_empty_poll_is_no_event() {
    let when = definition(Trigger::When { command: "list".into(), seconds: Some(60.0) });
    let mut clock = Clock::with(
        ScheduleDefinition { limits: ScheduleLimits { batch: Some(2), ..ScheduleLimits::default() }, ..when },
        false,
    );
    clock.simulation.world.items = ["a", "b", r#"{"id": 1, "n": 1}"#, "a"].map(String::from).into();
    assert_eq!(clock.run_until(100), [0, 10]);
    let events = clock.simulation.journal.last_event;
    clock.simulation.world.items[2] = r#"{"id": 1, "n": 2}"#.into();
    clock.run_until(3000);
    assert_eq!(clock.simulation.journal.last_event, events);
    clock.simulation.world.items.push("c".into());
    clock.simulation.restart();
    clock.run_until(4000);
    let batches: Vec<_> = clock
        .starts
        .iter()
        .map(|(_, operation)| operation.scheduled.as_ref().unwrap().0.items.len())
        .collect();
    assert_eq!(batches, [2, 1, 1]);
}

#[test]
fn a_run_counts_for_the_definition_that_it_began_under_even_in_a_pause() {
    let limited = ScheduleDefinition {
        limits: ScheduleLimits { max_runs: Some(1), ..ScheduleLimits::default() },
        ..every(100.0)
    };
    let mut clock = Clock::with(every(100.0), true);
    clock.run_until(5);
    clock.add("schedule", limited, true);
    assert_eq!(clock.run_until(15), [0, 10]);
    clock.steer(ScheduleVerb::Pause);
    clock.run_until(50);
    clock.steer(ScheduleVerb::Resume);
    assert_eq!(clock.run_until(500), [0, 10]);
}
