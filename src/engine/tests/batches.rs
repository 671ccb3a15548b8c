//! Results that wait in the merge queue together.

use serde_json::json;

use super::harness::*;
use crate::model::*;

const TASKS: [&str; 7] = ["A", "B", "C", "D", "E", "F", "G"];

fn crowded(own_checks: &[(&str, &str)]) -> Looper {
    let mut looper = Looper::with_tasks(&TASKS).with_workers(TASKS.len());
    let scopes: Vec<_> =
        own_checks.iter().map(|(id, check)| json!({"task_id": id, "verify": check})).collect();
    looper.always("plan", says(json!({"verify": PLANNED_CHECK, "scopes": scopes}))).hold("check A");
    looper
}

/// A's check holds the only slot until the others have finished, in their order.
#[track_caller]
fn run_to_completion(looper: &mut Looper, flags: Flags) {
    looper.hold("work").start(flags).finish("work A", Answer::Usual).release("work");
    assert_eq!(looper.running(), ["check A"]);
    looper.release("check A");
    assert!(looper.run().is_complete(), "{}", looper.log());
}

#[test]
fn a_failed_batch_is_bisected_and_only_the_culprit_pays() {
    let mut looper = crowded(&[]);
    looper.next("work F", edits(&["F.txt", "broken"])).next("work F", edits(&["-broken"]));
    run_to_completion(&mut looper, &[]);

    assert_has(&looper.log(), "looking for the task that causes it");
    // After the base, A and the batch: up to D passes, up to E passes, and up to F fails. Then come a probe, G without
    // F, and F's repair.
    assert_eq!(looper.checked(), [0, 1, 7, 4, 5, 6, 5, 6, 7]);
    assert_eq!(looper.tasks_with("repair"), ["F"]);
}

#[test]
fn the_last_of_a_batch_pays_for_breaking_the_check_of_another_and_has_to_pass_it() {
    let mut looper = crowded(&[("B", "test ! -e spoils-b")]);
    for files in [&["G.txt", "spoils-b"][..], &["broken"], &["-broken"], &["-spoils-b"]] {
        looper.next("work G", edits(files));
    }
    run_to_completion(&mut looper, &[]);

    assert_eq!(looper.tasks_with("repair"), ["G"; 3]);
    let OperationRequest::Work(repair) = &looper.started("work G")[1].request else { unreachable!() };
    assert!(repair.checks.iter().any(|check| check.command == "test ! -e spoils-b"));
    assert_has(&repair.last_failure.as_ref().unwrap().failure.to_string(), "test ! -e spoils-b");
    assert_eq!(looper.passed("G"), [PLANNED_CHECK, "test ! -e spoils-b"]);
}

#[test]
fn the_last_of_a_batch_does_not_pay_for_the_flaky_check_of_another() {
    let mut looper = crowded(&[("B", "test flaky")]);
    looper.next("check G", Answer::CommandFails("test flaky"));
    run_to_completion(&mut looper, &[]);

    assert_eq!(looper.tasks_with("batch-failed"), ["G"]);
    assert_eq!((looper.tasks_with("repair"), looper.tasks_with("integrated")), (vec![], TASKS.to_vec()));
}

#[test]
fn every_commit_is_checked_where_batches_are_off_or_a_check_asks_for_its_task() {
    for (own_check, flags) in [
        ("test mine", &[("batch", "off")][..]),
        ("test $LOOPER_TASK_ID.", &[]),
        ("git diff --check HEAD~1", &[]),
    ] {
        let mut looper = crowded(&TASKS.map(|id| (id, own_check)));
        run_to_completion(&mut looper, flags);

        assert!(TASKS.iter().all(|id| looper.receipt(id).verdict == Verdict::Passed));
        assert_eq!(looper.checked()[..8], [0, 1, 2, 3, 4, 5, 6, 7]);
    }
}

#[test]
fn stacked_candidates_are_checked_side_by_side_and_once() {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]).with_workers(3);
    looper.setup.settings.check_jobs = 3;
    looper.hold("check").start(&[]);
    assert_eq!(looper.running(), ["check A", "check B", "check C"]);

    assert!(looper.release("check").run().is_complete());
    assert_eq!(looper.checked(), [0, 1, 2, 3]);
}

#[test]
fn checks_overlap_and_a_candidate_behind_a_failure_is_not_blamed() {
    let mut looper = Looper::with_tasks(&["A", "B"]).with_workers(2);
    looper.setup.settings.check_jobs = 2;
    looper.next("work A", edits(&["A.txt", "broken"])).next("work A", edits(&["-broken"]));
    looper.hold("check A").start(&[]);
    assert_eq!((looper.tasks_with("check-failed"), looper.tasks_with("repair")), (vec!["B"], vec![]));

    assert!(looper.release("check A").run().is_complete());
    assert_eq!((looper.tasks_with("repair"), looper.count("work B")), (vec!["A"], 1));
}

#[test]
fn a_tree_that_has_passed_is_not_checked_again() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("work", edits(&[])).always("diagnose", says(json!({"verdict": "already_done"})));

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_has(&looper.log(), "have passed the checks already");
    assert_eq!((looper.checked(), looper.receipt("A").verdict), (vec![0], Verdict::Passed));
}
