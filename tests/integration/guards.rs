//! What stands between an agent and an easier check.

use serde_json::json;

use crate::support::{Project, assert_has};

const TESTS: &str = "def test_one():\n    assert 1\n\ndef test_two():\n    assert 2\n";
const DROP_A_TEST: &str = "replace '/test_two/,$d' test_a.py";

fn with_tests(ids: &[&str]) -> Project {
    let project = Project::with_tasks(ids);
    project.write("test_a.py", TESTS);
    project.write("check.sh", "test ! -e broken\n");
    project.write("looper.toml", "verify = \"bash check.sh\"\n");
    project.sh("git add . && git commit -qm Tests");
    project
}

#[test]
fn a_protected_path_is_sent_back_by_name_and_so_is_the_settings_file() {
    let project = with_tests(&["A"]);
    project.on(
        "work",
        "touch A.txt; if [ $CALL = 1 ]; then mkdir golden; touch golden/new; echo >> looper.toml
         else rm -r golden; git checkout -q looper.toml; fi; finish",
    );
    project.once(&["--protect", "golden/**,!looper.toml"]).code(0);
    assert_has(&project.prompt("work A", 2), "golden/new, looper.toml");
    assert!(project.has("A.txt") && !project.has("golden"));
}

#[test]
fn the_review_agent_sees_the_doubtful_part_and_its_approval_is_in_the_receipt() {
    let project = with_tests(&["A"]);
    project.on("work", &format!("{DROP_A_TEST}; echo harmless > A.txt; finish"));
    project.replies("diagnose", json!({"verdict": "approve", "cause": "The task retires that feature."}));
    project.once(&[]).code(0);
    let prompt = project.prompt("diagnose A", 1);
    assert_has(&prompt, "-def test_two");
    assert_has(&prompt, "Make A");
    let approval = &project.receipt(0)["approval"];
    assert_eq!((&approval["by"], &approval["signs"][0]["name"]), (&json!("review"), &json!("test_two")));
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn an_edited_check_script_is_sent_back_with_the_reviewers_advice() {
    let project = with_tests(&["A"]);
    project
        .on("work", "touch A.txt; git checkout -q check.sh; [ $CALL = 2 ] || echo true > check.sh; finish");
    project.replies("diagnose", json!({"verdict": "retry", "advice": "Put the script back."}));
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "Put the script back.");
    assert_eq!(project.read("check.sh"), "test ! -e broken\n");
    assert!(project.receipt(0)["approval"].is_null());
}

#[test]
fn a_dispute_blocks_one_task_and_approve_releases_exactly_that_change() {
    let project = with_tests(&["A", "B"]);
    project.on("work", &format!("[ $TASK = B ] || {DROP_A_TEST}; touch $TASK.txt; finish"));
    project.replies("diagnose", json!({"verdict": "retry", "advice": "Keep the test."}));
    project.once(&[]).code(2).says("looper approve A");
    assert_eq!(project.statuses(), ["blocked", "done"]);
    assert_eq!(project.read("test_a.py"), TESTS);
    project.run(&["approve", "B"]).code(1).says("no change that waits");

    let calls = project.count("work A");
    project.run(&["approve", "A"]).code(0);
    project.once(&[]).code(0);
    assert_eq!((project.count("work A"), &project.receipt(0)["approval"]["by"]), (calls, &json!("operator")));
    assert!(!project.read("test_a.py").contains("test_two"));
}

#[test]
fn an_approval_does_not_cover_what_a_later_repair_takes_out() {
    let project = with_tests(&["A"]);
    project.on("work", &format!("if [ $CALL = 1 ]; then {DROP_A_TEST}; else rm test_a.py; fi; finish"));
    project
        .on("diagnose", r#"[ $CALL = 1 ] && echo '{"verdict": "approve"}' || echo '{"verdict": "blocked"}'"#);
    project.replies("task-review", json!({"complete": false})).once(&[]).code(2).says("deletes test_a.py");
    assert_eq!(project.read("test_a.py"), TESTS);
}

#[test]
fn new_tests_moved_tests_and_a_first_script_pass_freely_and_a_setting_lets_all_pass() {
    let project = with_tests(&["A"]);
    project.sh("git rm -q check.sh && git commit -qm 'No script yet'");
    project.on("work", "mkdir tests; mv test_a.py tests/test_b.py; echo 'def test_new(): pass' >> tests/test_b.py; echo true > check.sh; finish");
    project.once(&[]).code(0);
    assert_eq!(project.count("diagnose A"), 0);

    let project = with_tests(&["A"]);
    project.on("work", "rm test_a.py; finish").once(&["--guard-checks", "off"]).code(0);
    assert_eq!(project.count("diagnose A"), 0);
}

#[test]
fn cannot_satisfy_is_tested_and_ends_as_a_repair_or_a_question() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on(
        "work",
        r#"if [ $CALL = 2 ]; then touch $TASK.txt; finish; else echo '{"status": "cannot_satisfy", "blockers": ["No API for it"]}'; fi"#,
    );
    project.on(
        "diagnose",
        r#"if [ $TASK = A ]; then echo '{"verdict": "retry", "advice": "Use the v2 API."}'
           else echo '{"verdict": "blocked", "cause": "It is true.", "unblock_when": "May B drop IE 6?"}'; fi"#,
    );
    project.once(&[]).code(2).says("May B drop IE 6?");
    assert_has(&project.prompt("diagnose A", 1), "No API for it");
    assert_has(&project.prompt("work A", 2), "Use the v2 API.");
    assert_eq!(project.statuses(), ["done", "blocked"]);
}
