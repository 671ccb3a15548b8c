//! `timeout` holds for every agent call, and what follows from it has a bound.

use crate::support::*;

const LIMIT: [&str; 2] = ["--timeout", "1s"];
const HANG: &str = "sleep 600";

#[test]
fn a_planner_or_reviewer_that_always_hangs_ends_the_run() {
    for role in ["plan", "review"] {
        let project = Project::with_tasks(&["A"]);
        project.on(role, HANG);
        project.once(&LIMIT).code(1).says(&format!("no usable {role} after 3 calls")).says("timeout");
        assert_eq!(project.count(role), 3);
    }
}

#[test]
fn a_repair_goes_ahead_without_a_diagnosis_that_hangs() {
    let project = Project::with_tasks(&["A"]);
    project.on("diagnose", HANG);
    project.on("work", r#"if grep -q diagnose "$TEST/calls"; then rm broken; else echo $CALL > broken; fi; touch A.txt; finish"#);
    project.once(&LIMIT).code(0);
    assert_eq!(project.count("diagnose A"), 1);
}

#[test]
fn a_report_that_hangs_is_given_up() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "echo $CALL > A.txt; echo 'No JSON here.'").on("report", HANG);
    project.once(&LIMIT).code(2).says("timeout");
    assert_eq!(project.count("report A"), project.count("work A"), "each one costs the task a repair");
    assert_eq!(project.statuses(), ["blocked"]);
}

#[test]
fn a_schedule_s_question_that_hangs_fails_that_run() {
    let project = Project::with_tasks(&["A"]);
    project.on("ask", HANG);
    project.add_schedule("question", &["--after", "0.1s", "--ask", "Is all well?"]);
    let _looper = project.start(&LIMIT);
    project.await_event("timeout");
    project.await_event("The run is complete");
    assert_eq!(project.calls().iter().filter(|call| call.starts_with("ask")).count(), 1);
}
