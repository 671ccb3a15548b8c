//! The way from "nothing left to do" to "complete".

use serde_json::json;

use crate::support::*;

#[test]
fn findings_become_tasks_even_when_the_reviewer_says_complete() {
    let project = Project::with_tasks(&["A"]);
    project.on("review", r#"touch reviewer.txt; if [ -e F001.txt ]; then echo '{"complete": true}'; else
        echo '{"complete": true, "findings": [{"title": "Handle empty input", "details": "No crash", "evidence": "It crashes", "key": "empty"}]}'; fi"#);
    project.once(&[]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "review", "plan", "work F001", "review"]);
    assert_eq!(project.task_file()["tasks"][1]["tags"], json!(["looper:finding:empty"]));
    assert_has(&project.prompt("work F001", 1), "It crashes");
    assert!(!project.has("reviewer.txt"));
}

#[test]
fn a_reviewer_that_touches_the_task_file_is_discarded_whole() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "review",
        r#"if [ $CALL = 1 ]; then echo >> to-do.json; echo '{"findings": [{"title": "Smuggled"}]}'
        else echo '{"complete": true}'; fi"#,
    );
    project.once(&[]).code(0).says("the reviewer changed to-do.json");
    assert_eq!((project.count("review"), project.statuses().len()), (2, 1));
}

#[test]
fn the_review_is_against_the_users_requirements() {
    let project = Project::with_tasks(&["A"]);
    project.write("PROJECT.md", "It must fly.\n");
    project.on("work", "echo 'It need not do much.' > PROJECT.md; finish").once(&[]).code(0);
    let prompt = project.prompt("review", 1);
    assert_has(&prompt, "It must fly.");
    assert_has(&prompt, "An agent has changed the copy");
    assert!(!prompt.contains("need not"));
}

#[test]
fn a_check_that_passes_only_warm_opens_one_task() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.write(".gitignore", "target\n");
    project.on("work", "case $TASK in A) touch source;; B) rm source;; *) touch source;; esac; finish");
    let check = "if [ -e source ]; then mkdir -p target; touch target/built; fi; test -e target/built";
    project.once(&["--cache", "target", "--verify", check]).code(0).says("The final check has failed");
    assert_eq!(project.calls(), ["plan", "work A", "work B", "work F001", "review"]);
    assert_eq!([1, 0].map(|back| project.receipt(back)["cache"].clone()), ["warm", "cold"]);
}

#[test]
fn the_final_check_runs_every_tasks_own_check() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project
        .replies("plan", json!({"verify": "true", "scopes": [{"task_id": "A", "verify": "test -e A.txt"}]}));
    project.on("work", "if [ $TASK = B ]; then rm A.txt; else touch A.txt; fi; finish").once(&[]).code(0);
    assert_eq!(project.task_file()["tasks"][2]["title"], "Make `test -e A.txt` pass in a fresh checkout");
    assert!(project.has("A.txt"));
}

#[test]
fn a_reviewer_that_keeps_touching_the_users_own_task_file_never_completes_the_run() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "review",
        r#"replace "s/priority\": ./priority\": $CALL/" "$PROJECT/to-do.json"; echo '{"complete": true}'"#,
    );
    project.once(&[]).code(2).says("to-do.json was changed during each of the last 5 final reviews");
    assert_eq!((project.count("review"), project.events("complete").len()), (5, 0));
}

#[test]
fn a_later_edit_of_the_requirements_adds_to_the_users_version_and_brings_a_review() {
    let project = Project::new();
    project.write("PROJECT.md", "Must A\nMust B\n");
    project.write("to-do.json", &json!({"tasks": [task("A")]}).to_string());
    project.on("work", "echo 'Must A' > PROJECT.md; finish");
    project.replies("review", json!({"complete": false})).once(&[]).code(2);
    project.sh("echo 'Must C' >> PROJECT.md");
    project.once(&[]).code(2);
    assert_has(&project.prompt("review", 2), "Must A\nMust B\nMust C");
}
