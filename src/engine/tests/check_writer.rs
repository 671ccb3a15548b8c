//! An agent may add a check, or mend a broken one that was not the user's, and nothing more.

use serde_json::{Value, json};

use super::harness::*;
use crate::model::*;

/// A is planned and done, and then B is added and gets the later plan.
fn planned_twice(first: Value, later: Value) -> Looper {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.next("plan", says(first)).next("plan", says(later)).start(&[]);
    looper.edit_tasks(|tasks| tasks.push(task("B")));
    assert_eq!((looper.count("plan"), looper.statuses()), (2, vec!["done", "done"]));
    looper
}

/// Every diagnosis, of one task or of the blocked ones, wants these commands.
fn advised(mut looper: Looper, mut fix: Value) -> Looper {
    fix["verdict"] = "fix_commands".into();
    looper.always("diagnose", says(fix.clone())).always("consult", says(fix));
    looper
}

#[track_caller]
fn assert_advice_is_refused(looper: &mut Looper, flags: Flags) {
    assert_eq!(looper.once(&[flags, &[("max_repairs", "1")]].concat()), ExitReason::NoRunnableTasks);
    assert!(looper.count("diagnose") > 0, "no diagnosis was asked for:\n{}", looper.log());
    assert!(looper.events("commands-fixed").is_empty() && looper.events("consultation-applied").is_empty());
}

#[test]
fn a_later_plans_check_is_added_and_replaces_nothing() {
    let looper = planned_twice(json!({"verify": "cargo test"}), json!({"verify": "cargo clippy"}));
    assert_eq!(looper.passed("B"), ["cargo test", "cargo clippy"]);
}

#[test]
fn a_later_plans_check_is_not_added_if_it_is_empty_known_or_cannot_fail() {
    for later in ["", "cargo test", "true", "cargo clippy || true"] {
        let looper = planned_twice(json!({"verify": "cargo test"}), json!({"verify": later}));
        assert_eq!(looper.run().terms.project_checks(), ["cargo test"], "after {later:?}");
    }
}

#[test]
fn a_later_plan_can_only_extend_setup() {
    for (later, setup) in [
        ("", "make deps"),
        ("make deps", "make deps"),
        ("make deps && make tools", "make deps && make tools"),
        ("yarn", "(\nmake deps\n)\nyarn"),
        ("make dep", "(\nmake deps\n)\nmake dep"),
        ("make deps-docs", "(\nmake deps\n)\nmake deps-docs"),
    ] {
        let looper =
            planned_twice(json!({"setup": "make deps", "verify": "make test"}), json!({"setup": later}));
        assert_eq!(looper.receipt("B").setup.as_ref().unwrap().command, setup);
    }
}

#[test]
fn a_diagnosis_replaces_a_broken_setup_but_only_extends_one_that_works() {
    for (planned, fixed) in [("no-such-program", "yarn"), ("make deps", "(\nmake deps\n)\nyarn")] {
        let mut looper = advised(Looper::with_tasks(&["A"]), json!({"setup": "yarn"}));
        looper.always("plan", says(json!({"setup": planned, "verify": "test -e never"}))).once(&[]);
        assert_eq!(looper.run().terms.setup().unwrap(), fixed);
    }
}

#[test]
fn a_later_plan_leaves_an_earlier_tasks_own_check_alone() {
    let plan = |check| json!({"verify": "test all", "scopes": [{"task_id": "A", "verify": check}]});
    let looper = planned_twice(plan("test -e A.txt"), plan("test -e B.txt"));
    assert_eq!(looper.last_commands("final check"), ["test -e A.txt"]);
}

#[test]
fn a_diagnosis_mends_a_planners_check_that_is_broken() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": "test -e A.txt"}));
    looper.always("plan", says(json!({"verify": "no-such-program"})));

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_has(&looper.log(), "the planner's check is now `test -e A.txt`");
    assert_eq!(looper.passed("A"), ["test -e A.txt"]);
    assert_eq!(looper.calls(), ["plan", "plan", "work A", "diagnose A", "review"]);
}

#[test]
fn a_diagnosis_mends_a_tasks_own_check_that_has_never_passed() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": "test -e A.txt"}));
    let scopes = json!([{"task_id": "A", "verify": "no-such-program"}]);
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.passed("A"), ["test all", "test -e A.txt"]);
}

#[test]
fn a_diagnosis_never_replaces_the_users_check_even_after_a_restart_without_the_flag() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": "test -e A.txt"}));
    looper.always("plan", says(json!({"verify": "no-such-program"})));
    assert_advice_is_refused(&mut looper, &[("verify", "no-such-program")]);

    looper.edit_tasks(|tasks| tasks[0].status = Status::Todo);
    assert_advice_is_refused(&mut looper, &[]);
    assert_eq!((looper.last_commands("check A"), looper.has("A.txt")), (vec!["no-such-program"], false));
}

#[test]
fn a_diagnosis_never_replaces_the_users_setup() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"setup": "npm ci"}));
    assert_advice_is_refused(&mut looper, &[("setup", "no-such-program")]);
    assert_eq!(looper.run().terms.setup().unwrap(), "no-such-program");
}

#[test]
fn a_diagnosis_never_replaces_a_check_that_has_passed() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": "test -e broken"}));
    looper.always("work A", edits(&["broken"]));

    assert_advice_is_refused(&mut looper, &[]);
    assert_eq!(looper.run().terms.project_checks(), [PLANNED_CHECK]);
}

#[test]
fn a_diagnosis_never_replaces_a_check_that_passes_on_the_base_beside_one_that_fails_there() {
    let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": "test -e broken"}));
    looper.always("work A", edits(&["broken", "docs"])).hold("work A").start(&[]);
    looper.next("plan", says(json!({"verify": "test -e docs"}))).edit_tasks(|tasks| tasks.push(task("B")));
    assert_has(&looper.log(), "Before any work, the check `test -e docs` exited with 1");

    looper.release("work A");
    assert!(!looper.has("broken"), "{}", looper.log());
    assert_eq!(looper.run().terms.project_checks()[0], PLANNED_CHECK);
}

#[test]
fn a_diagnosis_never_replaces_a_tasks_own_check_that_another_task_has_passed() {
    let backlog = Looper::with_backlog([task("A"), task_after("B", "A")]);
    let mut looper = advised(backlog, json!({"verify": "test -e broken"}));
    let scopes = ["A", "B"].map(|id| json!({"task_id": id, "verify": "test ! -e broken"}));
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));
    looper.always("work B", edits(&["broken"]));

    assert_advice_is_refused(&mut looper, &[]);
    assert_eq!(looper.statuses(), ["done", "blocked"]);
}

#[test]
fn a_diagnosis_never_puts_in_a_check_that_cannot_fail() {
    for check in ["true", "echo ok", "no-such-program || true"] {
        let mut looper = advised(Looper::with_tasks(&["A"]), json!({"verify": check}));
        looper.always("plan", says(json!({"verify": "no-such-program"})));

        assert_advice_is_refused(&mut looper, &[]);
        assert_eq!(looper.run().terms.project_checks(), ["no-such-program"]);
    }
}
