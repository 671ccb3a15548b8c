//! When the planner is called, and what its commands count for.

use serde_json::json;

use super::harness::*;
use crate::model::*;

#[test]
fn only_new_contracts_are_planned_in_one_call_beside_the_workers() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("work A").start(&[]);
    looper.hold("plan").edit_tasks(|tasks| tasks.extend(["B", "C"].map(task)));
    assert_eq!(looper.running(), ["work A", "plan"]);

    assert_eq!(looper.release("work A").statuses(), ["done", "todo", "todo"]);
    assert!(looper.release("plan").run().is_complete());
    let to_plan = |plan: &Operation| match &plan.request {
        OperationRequest::Plan(request) => json!(request.to_plan),
        _ => unreachable!(),
    };
    let planned: Vec<_> = looper.started("plan").into_iter().map(to_plan).collect();
    assert_eq!(planned, [json!(["A"]), json!(["B", "C"])]);
}

#[test]
fn the_users_check_is_tried_before_the_planner_is_paid_and_only_once() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("probe").start(&[("verify", "test all")]);
    assert_eq!(looper.running(), ["probe"]);
    assert!(looper.release("probe").run().is_complete());
    assert_eq!(looper.count("probe"), 1);
}

#[test]
fn the_users_commands_win() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("plan", says(json!({"setup": "no-such-program", "verify": "no-such-program"})));

    assert_eq!(looper.once(&[("setup", ""), ("verify", "test -e A.txt")]), ExitReason::Complete);
    assert_eq!((&looper.receipt("A").setup, looper.passed("A")), (&None, vec!["test -e A.txt"]));
}

#[test]
fn with_no_check_no_worker_is_paid_unless_the_user_says_so() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("plan", says(json!({}))).start(&[]);
    assert_eq!(looper.exit.as_ref().unwrap().reason, ExitReason::Error);
    assert_has(&looper.attention(), "there is no check for A");
    assert_has(&looper.attention(), "--no-verify");
    assert_eq!(looper.calls(), ["plan"]);

    looper.setup.options.no_verify = true;
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.calls(), ["plan", "work A", "review"]);
    assert_eq!(looper.receipt("A").verdict, Verdict::Unchecked);
}
