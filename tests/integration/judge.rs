//! The advisory judge.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_example_s_doubt_asks_for_a_review_and_holds_nothing_back() {
    let project = Project::with_story();
    project.write("test.txt", "assert it works\n");
    project.on("work", "[ $TASK = A ] || await_event 'The review found'; echo $TASK > test.txt; finish");
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/assess-tests-kept.sh");
    project.once(&["--assess", &shell_words::quote(example), "--review-every", "0"]).code(0);
    assert_eq!([1, 0].map(|back| project.receipt(back)["assessment"]["outcome"].clone()), ["review", "pass"]);
    assert_has(&project.prompt("review", 1), "removes 1 assertions");
    assert_eq!(project.count("review"), 2);
}

#[test]
fn the_judge_gets_all_the_evidence_and_its_failure_is_only_recorded() {
    let project = Project::with_tasks(&["A", "B"]);
    let judge = r#"cp "$LOOPER_EVIDENCE_FILE" "$TEST/case-$LOOPER_TASK_ID"
        case $LOOPER_TASK_ID in A) exit 4 ;; B) echo '{"outcome": "maybe"}' > "$LOOPER_ASSESS_REPORT" ;; esac"#;
    project
        .once(&["--assess", judge, "--verify", "{ yes || true; } | head -n 100000"])
        .code(0)
        .says("exited with 4")
        .says("unusable");
    let case: Value = serde_json::from_str(&project.note("case-A")).unwrap();
    assert_eq!([&case["contract"]["title"], &case["report"]], ["Make A", "Did it."]);
    assert_has(case["patch"].as_str().unwrap(), "+++ b/A.txt");
    assert_eq!(
        (case["checks"][0]["output"].as_str().unwrap().len(), &case["checks"][0]["truncated"]),
        (200_000, &json!(false))
    );
    assert_eq!(project.count("review"), 1);
}

#[test]
fn a_judge_that_hangs_is_ended_and_the_task_is_done() {
    let project = Project::with_tasks(&["A"]);
    project
        .once(&["--assess", "sleep 600", "--assess-timeout", "0.2"])
        .code(0)
        .says("ran past assess_timeout");
    assert_eq!(project.statuses(), ["done"]);
}

#[test]
fn a_judge_that_edits_the_tree_stops_that_publication() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--assess", "echo more >> A.txt"]).code(2).says("the assess command changed A.txt");
    assert!(!project.has("A.txt"));
    project.run(&["requeue", "A"]).code(0);
    project.once(&["--assess", ""]).code(0);
    assert_eq!((project.read("A.txt").as_str(), project.count("work A")), ("A\n", 1));
}
