//! Failures of the checks that may not be the task's own.

use serde_json::json;

use super::harness::*;
use crate::model::*;

#[test]
fn on_a_red_base_one_worker_runs_and_is_shown_the_failure() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]).with_workers(3);
    looper.hold("work").start(&[("verify", "test -e mended")]);
    assert_has(&looper.log(), "Before any work, the check `test -e mended` exited with 1");
    assert_eq!(looper.running(), ["work A"]);
    assert_has(&looper.last_work("work A").red_base.as_ref().unwrap().failure.to_string(), "test -e mended");

    looper.finish("work A", edits(&["mended"]));
    assert_eq!(looper.running(), ["work B", "work C"]);
    assert_eq!(looper.last_work("work B").red_base, None);
}

#[test]
fn a_task_blocked_on_the_red_base_spares_the_others_and_goes_on_once_that_is_mended() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]).with_workers(3);
    let flags = [("verify", "test -e licence"), ("max_repairs", "1")];
    for _ in 0..2 {
        assert_eq!(looper.once(&flags), ExitReason::NoRunnableTasks);
        assert_has(&looper.attention(), "no other task is spent on it");
        assert_eq!(looper.statuses(), ["blocked", "todo", "todo"]);
    }

    looper.write("licence");
    assert_eq!(looper.once(&flags), ExitReason::Complete);
    assert_eq!(looper.count("work A"), 2);
}

#[test]
fn a_result_that_keeps_breaking_the_machine_is_charged_in_the_end() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    looper.next("work A", edits(&["A.txt", "broken"])).next("work A", edits(&["-broken"]));
    // The base passes at first. After each check of A it fails once, and then passes again.
    looper.next("probe", Answer::Usual);
    for _ in 0..10 {
        looper.next("probe", Answer::CommandFails(PLANNED_CHECK)).next("probe", Answer::Usual);
    }

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!((looper.events("backoff").len(), looper.tasks_with("repair")), (3, vec!["A"]));
}

#[test]
fn a_worker_that_a_machine_fault_blocked_is_the_only_one() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]);
    looper.hold("work").start(&[]);

    looper.world.is_offline = true;
    looper.finish("work A", says(json!({"status": "blocked"})));
    looper.run_until(|looper| looper.events("backoff").len() == 3);
    assert_has(&looper.attention(), "the machine is at fault");
    assert_eq!(looper.calls(), ["plan", "work A"]);
}
