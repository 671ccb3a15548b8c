//! What stands between finished work and the merge queue.

use serde_json::json;

use super::harness::*;
use crate::model::*;

/// A proof in which no check fails without the change.
fn unproven() -> Answer {
    Answer::Finds(Answers::default())
}

fn kind_of(looper: &Looper, id: &str) -> ProofKind {
    looper.receipt(id).proof.as_ref().unwrap().kind
}

fn titled(id: &str, title: &str, after: &[&str]) -> TaskSpec {
    let contract = Contract { title: title.into(), ..Contract::default() };
    TaskSpec { contract, depends_on: after.iter().map(|id| TaskId((*id).into())).collect(), ..task(id) }
}

#[test]
fn the_setting_says_which_tasks_are_read() {
    use ProofKind::*;
    for (setting, read, kinds) in [
        ("unproven", vec!["B"], [RedGreen, Reviewed]),
        ("all", vec!["A", "B"], [RedGreen, Reviewed]),
        ("off", vec![], [RedGreen, NoRegression]),
    ] {
        let mut looper = Looper::with_tasks(&["A", "B"]);
        assert_eq!(
            looper.always("prove B", unproven()).once(&[("review_tasks", setting)]),
            ExitReason::Complete
        );
        assert_eq!(
            (looper.tasks_of("task_review"), ["A", "B"].map(|id| kind_of(&looper, id))),
            (read, kinds)
        );
    }
}

#[test]
fn a_reviewers_findings_are_repairs_within_the_usual_bound() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper
        .always("prove", unproven())
        .always("task_review", says(json!({"findings": [finding("No test", "")]})));
    assert_eq!(looper.once(&[("max_repairs", "2")]), ExitReason::NoRunnableTasks);
    assert_eq!((looper.count("work A"), looper.has("A.txt")), (3, false));
    assert_has(&looper.last_work("work A").last_failure.as_ref().unwrap().failure.to_string(), "No test");
}

#[test]
fn a_reviewer_that_cannot_answer_costs_no_repair_and_lets_nothing_through() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("prove", unproven());
    for _ in 0..3 {
        looper.next("task_review", Answer::Fails(&[], Failure::InvalidReply { problem: "prose".into() }));
    }
    assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
    assert_has(&looper.attention(), "--review-tasks off");
    looper.one_off(about_task("A", TaskAction::Requeue { fresh: false, agent: None })).unwrap();
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(["work A", "prove A", "task_review A"].map(|name| looper.count(name)), [1, 1, 4]);
}

#[test]
fn the_queue_takes_over_the_pass_or_the_failure_of_a_proof() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("prove", Answer::Finds(red_to_green()));
    looper.next("work", edits(&["broken"])).next("work", edits(&["-broken", "A.txt"]));
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(["prove A", "check A", "final check", "merge A"].map(|name| looper.count(name)), [2, 0, 0, 2]);
    assert_eq!(looper.receipt("A").repairs, 1);
}

#[test]
fn work_that_passes_only_on_top_of_newer_work_is_proven_there() {
    let mut looper = Looper::with_tasks(&["A", "B"]).with_workers(2);
    let scopes = json!({"verify": PLANNED_CHECK, "scopes": [{"task_id": "B", "verify": "test -e A.txt"}]});
    looper.next("plan", says(scopes)).always("prove B", unproven()).hold("check").start(&[]);
    assert_eq!((looper.tasks_with("check-failed"), looper.count("task_review")), (vec!["B"], 0));
    looper.release("check");
    assert_eq!((looper.count("work B"), looper.count("prove B")), (1, 2));
    assert_eq!(kind_of(&looper, "B"), ProofKind::Reviewed);
}

#[test]
fn a_slow_proof_holds_up_no_other_task() {
    let mut looper = Looper::with_tasks(&["A", "B"]).with_workers(2);
    looper.hold("prove A").start(&[]);
    assert_eq!(looper.statuses(), ["doing", "done"]);
}

#[test]
fn a_stop_lets_finished_work_be_reviewed_and_a_pause_does_not() {
    for (action, status) in
        [(ControllerAction::Stop { now: false }, "done"), (ControllerAction::Pause, "doing")]
    {
        let mut looper = Looper::with_tasks(&["A"]);
        looper.always("prove", unproven()).hold("work").start(&[]).ask(action).unwrap();
        looper.release("work");
        assert_eq!((looper.statuses(), looper.count("prove")), (vec![status], 1));
    }
}

/// A leaves a test that makes the check fail, and `fixer` makes it pass.
fn with_failing_tests(tasks: Vec<TaskSpec>, fixer: &'static str) -> Looper {
    let mut looper = Looper::with_backlog(tasks).with_workers(3);
    looper
        .next("plan", says(json!({"verify": "test ! -e test-red"})))
        .always("prove", Answer::Finds(red_to_green()));
    looper.next("work A", edits(&["test-red", "test-kept"])).next(fixer, edits(&["-test-red", "code"]));
    looper
}

#[test]
fn failing_tests_are_delivered_with_the_task_that_makes_them_pass() {
    let tasks = vec![task("A"), titled("B", "Describe it", &["A"]), titled("C", "Make them pass", &["A"])];
    let mut looper = with_failing_tests(tasks, "work C");
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.tasks_of("work"), ["A", "C", "B"]);
    let (tests, code) = (looper.receipt("A"), looper.receipt("C"));
    assert_eq!(
        (tests.verdict, &tests.checked_commit, &code.base),
        (Verdict::PassedInBatch, &code.checked_commit, tests.own_commit())
    );
    assert_eq!(json!([tests.covers, code.covers]), json!([["A", "C"], ["A", "C"]]));
    assert!(looper.has("test-kept") && looper.has("code"));
}

#[test]
fn the_tests_go_to_a_task_that_waits_for_no_other_follower() {
    let tasks =
        vec![task("A"), titled("B", "Make them pass", &["A", "C"]), titled("C", "Implement it", &["A"])];
    let mut looper = with_failing_tests(tasks, "work C");
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.tasks_of("work"), ["A", "C", "B"]);
}

#[test]
fn failing_tests_with_no_task_to_follow_are_sent_back() {
    let mut looper = with_failing_tests(vec![task("A"), titled("B", "Make them pass", &["A"])], "work A");
    looper.hold("work B").start(&[]);
    assert_eq!(looper.running(), ["work B"]);
    looper.edit_tasks(|tasks| drop(tasks.pop()));
    assert_eq!((looper.statuses(), looper.receipt("A").repairs), (vec!["done"], 1));
}

#[test]
fn tests_that_no_words_ask_to_fail_get_a_repair_first() {
    let mut looper = with_failing_tests(vec![task("A"), task_after("B", "A")], "work A");
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!((looper.tasks_of("work"), looper.events("tests-handed-on").len()), (vec!["A", "A", "B"], 0));
}

#[test]
fn the_words_alone_can_pair_two_tasks() {
    let tasks = vec![titled("A", "Write the failing tests", &[]), titled("B", "Make them pass", &[])];
    let mut looper = with_failing_tests(tasks, "work B").with_workers(1);
    assert_eq!((looper.once(&[]), looper.receipt("B").covers.len()), (ExitReason::Complete, 2));
}

#[test]
fn a_task_that_breaks_the_checks_with_code_hands_nothing_on() {
    let mut looper = Looper::with_backlog([task("A"), task_after("B", "A")]);
    looper.always("prove", Answer::Finds(red_to_green()));
    looper.next("work A", edits(&["broken", "test-new"])).next("work A", edits(&["-broken"])).once(&[]);
    assert_eq!((looper.tasks_of("work"), looper.events("tests-handed-on").len()), (vec!["A", "A", "B"], 0));
}

#[test]
fn only_plain_words_ask_for_failing_tests() {
    let asks = |title: &str| Contract { title: title.into(), ..Contract::default() }.asks_for_failing_tests();
    for title in
        ["Write the failing tests for median", "Add tests for login (they must fail first)", "RED: parser"]
    {
        assert!(asks(title), "{title}");
    }
    for title in [
        "Fix the failing tests",
        "Add tests that bad input must fail",
        "Write a failing test and fix the bug",
    ] {
        assert!(!asks(title), "{title}");
    }
}
