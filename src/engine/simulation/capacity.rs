//! How many workers one controller can keep busy. The real engine runs a backlog on a simulated clock, which advances by
//! the time that its steps really take, and by fixed costs for what the controller does one at a time.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use jiff::Timestamp;

use crate::engine::tests::harness::setup::Setup;
use crate::engine::{Effect, Finished, Input};
use crate::model::*;

const TASKS_FOR_EACH_WORKER: usize = 4;
const QUICK_AGENT: Duration = Duration::from_secs(30);
const SLOW_AGENT: Duration = Duration::from_secs(120);
const CHECKS_IN_AN_AGENTS_TIME: u32 = 4;
/// Simulating this many already takes minutes.
const MOST_WORKERS: usize = 1024;
/// A run that takes this much longer than with a controller that needs no time is held up by it.
const NOTICEABLE: f64 = 1.1;

#[derive(Default)]
struct Costs {
    counts_steps: bool,
    flush: Duration,
    merge: Duration,
    publication: Duration,
}

/// Rounded up from the times between events, with one worker on the small repository of `docs/internals/performance.md`.
const MEASURED: Costs = Costs {
    counts_steps: true,
    flush: Duration::from_millis(15),
    merge: Duration::from_millis(15),
    publication: Duration::from_millis(35),
};

fn commit(number: usize) -> CommitId {
    format!("{number:040x}").try_into().unwrap()
}

/// Everything succeeds.
fn conclude(request: &OperationRequest, new: CommitId) -> Conclusion {
    let observed = |line: Line| {
        let checkout = Checkout { published: line.tip.clone(), head: None, diverged: false };
        Ok(Observation {
            line,
            branch: None,
            checkout,
            edited: Vec::new(),
            lost: Vec::new(),
            partly_lost: Vec::new(),
            removed: Vec::new(),
            cleared: Vec::new(),
            overruled: Vec::new(),
            reverted: Vec::new(),
            withheld: Vec::new(),
        })
    };
    let pass = Pass {
        checks: vec![CommandResult { command: "test".into(), exit_code: 0, skipped: false, seconds: 0.0 }],
        ..Pass::default()
    };
    let mut code = None;
    let result = match request {
        OperationRequest::Open(_) => OperationResult::Open(observed(Line { base: new.clone(), tip: new })),
        OperationRequest::Observe(request) => OperationResult::Observe(observed(request.line.clone())),
        OperationRequest::Plan(_) => {
            OperationResult::Plan(Ok(Plan { verify: "test".into(), ..Plan::default() }))
        }
        OperationRequest::Work(request) => {
            code = Some(Code {
                kept_in: None,
                base: request.onto.clone(),
                head: new,
                edited: true,
                conflicted: false,
                withheld: Vec::new(),
            });
            OperationResult::Work(Ok(serde_json::from_str(r#"{"status": "done"}"#).unwrap()))
        }
        OperationRequest::Merge(request) => {
            let tree = new.to_string().try_into().unwrap();
            OperationResult::Merge(Ok(Candidate {
                reads_task_id: false,
                joined: Vec::new(),
                reserved: Vec::new(),
                base: request.onto.clone(),
                commit: new,
                tree,
                earlier: Vec::new(),
            }))
        }
        OperationRequest::Prove(_) => {
            let facts = ProofFacts { red_check: Some("test".into()), ..ProofFacts::default() };
            OperationResult::Prove(Ok(Proved {
                answers: Answers { facts, ..Answers::default() },
                pass: None,
                has_tests: false,
            }))
        }
        OperationRequest::Check(_) => OperationResult::Check(Ok(pass)),
        OperationRequest::FinalCheck(_) => OperationResult::FinalCheck(Ok(pass)),
        OperationRequest::Probe(_) => OperationResult::Probe(Ok(pass)),
        OperationRequest::Publish(request) => {
            OperationResult::Publish(PublishResult::Written(request.to.clone()))
        }
        _ => OperationResult::Review(Ok(Review { complete: true, ..Review::default() })),
    };
    Conclusion { code, ..Conclusion::of(Ok(result)) }
}

fn wall_time(workers: usize, agent: Duration, costs: &Costs) -> f64 {
    let mut rng = Rng::with_seed(1);
    let mut setup = Setup::default();
    (setup.settings.workers, setup.settings.check_jobs) = (workers, workers.div_ceil(4));
    (setup.settings.runner, setup.options.once) =
        (Some(Runner { kind: RunnerKind::Slurm, words: Vec::new() }), true);
    setup.flags.push(("review_every", "0".into()));
    let spec = |number| TaskSpec { id: TaskId(format!("T{number}")), ..TaskSpec::default() };
    let mut backlog =
        Backlog { tasks: (0..workers * TASKS_FOR_EACH_WORKER).map(spec).collect(), ..Backlog::default() };
    let mut engine = setup.engine(State::default(), rng.u32(..));
    let task_file = TaskFileState::Valid(backlog.clone());
    let mut inputs = vec![Input::Start { task_file, recovered: Vec::new(), leftovers: Vec::new() }];
    let (mut now, mut due, mut serial) = (Duration::ZERO, BTreeMap::new(), 0);
    loop {
        let started = Instant::now();
        let step = engine.step(std::mem::take(&mut inputs), Timestamp::UNIX_EPOCH + now);
        // The journal encodes and hashes the state after each event.
        for Entry { state, .. } in &step.entries {
            std::hint::black_box(text::digest(&serde_json::to_vec_pretty(&(state, &state.runs)).unwrap()));
        }
        let has_events = !{ step.entries }.is_empty();
        now += if costs.counts_steps { started.elapsed() } else { Duration::ZERO }
            + costs.flush * has_events.into();
        for effect in step.effects {
            match effect {
                Effect::Start(operation) => {
                    let Operation { label: Label { id, kind, .. }, request, .. } = *operation;
                    let time = match kind {
                        OperationKind::Work => agent.mul_f64(0.5 + rng.f64()),
                        OperationKind::Check | OperationKind::Probe | OperationKind::Prove => {
                            agent / CHECKS_IN_AN_AGENTS_TIME
                        }
                        OperationKind::Merge => costs.merge,
                        OperationKind::Publish => costs.publication,
                        _ => Duration::ZERO,
                    };
                    if setup.settings.runners().of(kind).is_some() {
                        inputs.push(Input::Placed(
                            id.clone(),
                            Node { runner: RunnerKind::Slurm, name: "node".into(), job: None },
                        ));
                    }
                    serial += 1;
                    let finished = Finished {
                        operation: id,
                        conclusion: conclude(&request, commit(serial)),
                        evidence: None,
                    };
                    due.insert((now + time, serial), finished);
                }
                Effect::EditTaskFile(TaskFileEdit::Update { changed, .. }) => {
                    for spec in changed {
                        let number: usize = spec.id.0[1..].parse().unwrap();
                        backlog.tasks[number] = spec;
                    }
                    inputs.push(Input::TaskFile(TaskFileState::Valid(backlog.clone())));
                }
                Effect::Exit(exit) => {
                    assert_eq!(exit.reason, ExitReason::Complete);
                    return now.as_secs_f64();
                }
                other => panic!("nothing fails, so there is no cause for {other:?}"),
            }
        }
        if inputs.is_empty() {
            now = now.max(due.keys().next().expect("the run hangs").0);
        }
        while let Some(next) = due.first_entry().filter(|next| next.key().0 <= now) {
            inputs.push(Input::Finished(Box::new(next.remove())));
        }
    }
}

fn slowdown(workers: usize, agent: Duration, costs: &Costs) -> f64 {
    wall_time(workers, agent, costs) / wall_time(workers, agent, &Costs::default())
}

#[test]
fn a_slow_merge_holds_up_many_workers_but_not_few() {
    let slow = Costs { merge: Duration::from_secs(8), ..Costs::default() };
    let [few, many] = [2, 32].map(|workers| slowdown(workers, SLOW_AGENT, &slow));
    assert!(few < NOTICEABLE && many > NOTICEABLE, "{few} and {many}");
}

fn print_slowdowns(agent: Duration) {
    for workers in (0..).map(|doublings| 32 << doublings).take_while(|workers| *workers <= MOST_WORKERS) {
        let slowdown = slowdown(workers, agent, &MEASURED);
        println!("{workers:>5} workers: {slowdown:.2} times as long as with a controller that needs no time");
        if slowdown > NOTICEABLE {
            break;
        }
    }
}

#[test]
#[ignore = "a benchmark, for a release build: see docs/internals/performance.md"]
fn with_quick_agents() {
    print_slowdowns(QUICK_AGENT);
}

#[test]
#[ignore = "a benchmark, for a release build: see docs/internals/performance.md"]
fn with_slow_agents() {
    print_slowdowns(SLOW_AGENT);
}
