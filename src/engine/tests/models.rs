//! Which agent and model a call gets, and what the planner and the workers are told of each other's work.

use serde_json::json;

use super::harness::*;
use crate::model::*;

const LADDER: Flags = &[("agent", "codex"), ("model", "small"), ("escalate", "codex:large,claude:opus")];

fn agents_of(looper: &Looper, name: &str) -> Vec<String> {
    looper.started(name).iter().filter_map(|call| Some(call.agent.as_ref()?.name_with_model())).collect()
}

fn failing_until_mended(failures: usize) -> Looper {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    const TRIES: [&[&str]; 6] = [&["broken"], &["1"], &["2"], &["3"], &["4"], &["5"]];
    TRIES.into_iter().take(failures).for_each(|files| _ = looper.next("work A", edits(files)));
    looper.next("work A", edits(&["A.txt", "-broken"]));
    looper
}

#[test]
fn each_role_has_its_own_model() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.once(&[
        ("agent", "codex"),
        ("model", "small"),
        ("plan_model", "large"),
        ("review_model", "middle"),
    ]);
    let agents = ["plan", "work", "review"].map(|role| agents_of(&looper, role));
    assert_eq!(agents, [["codex:large"], ["codex:small"], ["codex:middle"]]);
}

#[test]
fn a_task_that_keeps_failing_goes_up_the_list_with_its_files_and_the_next_begins_below() {
    let mut looper = failing_until_mended(5);
    assert_eq!(looper.once(LADDER), ExitReason::Complete);
    let mut workers = agents_of(&looper, "work A");
    assert_eq!(workers[..2], ["codex:small", "codex:small"]);
    workers.dedup();
    assert_eq!(workers, ["codex:small", "codex:large", "claude:opus"]);
    assert!(looper.has("1") && !looper.last_work("work A").tries.is_empty());
    assert_eq!(agents_of(&looper, "work B"), ["codex:small"]);

    let fared = |name: &str| looper.run().totals.workers.get(name).map(|own| (own.tasks, own.done));
    assert_eq!(["codex:small", "codex:large", "claude:opus"].map(fared), [(2, 1), (1, 0), (1, 1)].map(Some));
}

#[test]
fn one_slip_is_repaired_by_the_same_worker() {
    let mut looper = failing_until_mended(1);
    looper.once(LADDER);
    assert_eq!(agents_of(&looper, "work A"), ["codex:small", "codex:small"]);
}

#[test]
fn the_last_repair_is_kept_for_the_stronger_worker_and_the_bound_holds() {
    let mut looper = failing_until_mended(6);
    looper.once(&[("agent", "codex"), ("escalate", "claude"), ("max_repairs", "1")]);
    assert_eq!(agents_of(&looper, "work A"), ["codex", "claude"]);
    assert_eq!(looper.statuses(), ["blocked", "done"]);
}

#[test]
fn an_agent_has_no_more_calls_at_once_than_its_limit() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]).with_workers(3);
    looper.setup.settings.given.agent_jobs = vec![(AgentName::of("codex"), 2)];
    looper.hold("work").start(&[("agent", "codex")]);
    assert_eq!(looper.running(), ["work A", "work B"]);
    looper.finish("work A", Answer::Usual);
    assert_eq!(looper.running(), ["work B", "work C"]);
}

#[test]
fn the_planner_corrects_a_command_that_fails_before_any_worker_is_paid() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.next("plan", says(json!({"verify": "no-such-program", "scopes": [{"task_id": "A"}]})));
    looper.next("plan", says(json!({"verify": PLANNED_CHECK})));
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.calls(), ["plan", "plan", "work A", "review"]);
    let OperationRequest::Plan(second) = &looper.started("plan")[1].request else { panic!() };
    assert_eq!(second.failed_command.as_ref().unwrap().command, "no-such-program");
    assert_eq!(looper.passed("A"), [PLANNED_CHECK]);
}

#[test]
fn the_planner_cannot_replace_a_check_that_runs_and_fails() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.next("plan", says(json!({"verify": "test -e A.txt"})));
    looper.next("plan", says(json!({"verify": PLANNED_CHECK}))).once(&[]);
    assert_eq!((looper.count("plan"), looper.passed("A")), (2, vec!["test -e A.txt"]));
}

#[test]
fn a_check_that_cannot_start_costs_one_repair_at_most() {
    let mut looper = Looper::with_tasks(&["A"]);
    let scopes = json!([{"task_id": "A", "verify": "no-such-program"}]);
    looper.always("plan", says(json!({"verify": PLANNED_CHECK, "scopes": scopes}))).once(&[]);
    assert_eq!(
        (looper.count("work"), looper.count("diagnose A"), looper.statuses()),
        (2, 1, vec!["blocked"])
    );
}

#[test]
fn in_a_project_with_no_code_a_failing_check_is_no_news_to_the_planner() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.setup.has_code = false;
    looper.always("plan", says(json!({"verify": "test -e A.txt"}))).once(&[]);
    assert_eq!(looper.calls(), ["plan", "work A", "review"]);
}

#[test]
fn a_worker_hears_what_its_dependencies_did() {
    let mut looper = Looper::with_backlog([task("A"), task("B"), task_after("C", "A")]);
    looper.next("work A", Answer::Edits(&["A.txt"], json!({"status": "done", "summary": "Added parse()."})));
    looper.once(&[]);
    let [told] = &looper.last_work("work C").dependencies[..] else { panic!() };
    assert_eq!((told.title.as_str(), told.summary.as_str()), ("Make A", "Added parse()."));
}
