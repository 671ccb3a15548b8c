//! The task file as the user's way of steering a run.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn an_invalid_file_is_refused_and_left_alone() {
    let project = Project::new();
    project.set_tasks([task_with("A", json!({"detials": "Use blue."}))]);
    let before = project.read("to-do.json");
    project
        .once(&[])
        .code(1)
        .says(r#"to-do.json:13: task "A": unknown field "detials""#)
        .says(r#"mean "details""#);
    assert_eq!(project.read("to-do.json"), before);
    assert!(project.calls().is_empty());

    project.once(&["--allow-unknown-fields"]).code(0);
    assert_has(&project.prompt("work A", 1), "Use blue.");
    assert_eq!(project.read("to-do.json"), before.replace("\"todo\"", "\"done\""));
}

#[test]
fn a_file_from_an_older_tool_runs_as_it_is() {
    let project = Project::new();
    let odd_id = "../a b/ü.lock\n~^:";
    let file = json!({"$schema": "x", "schema_version": "1.0", "project": "The old project", "tasks": [
        task_with("first", json!({"priority": 1, "created_at": 12, "files": ["/etc/passwd", 3]})),
        task_with(odd_id, json!({"priority": 5, "status": "doing", "description": "Left halfway"})),
        task_with("end", json!({"tags": ["project-done"]})),
    ]});
    project.write("to-do.json", &file.to_string());
    project.on("work", r#"printf '%s|' "$TASK" >> order; finish"#);
    project.once(&["--jobs", "1", "--max-iterations", "1"]).code(2);
    project.once(&[]).code(0);
    assert_eq!(project.read("order"), format!("{odd_id}|first|"));
    assert_has(&project.prompt("work first", 1), "The old project");
    assert_eq!(project.statuses(), ["done", "done", "todo"]);
    project.sh("git fsck --strict");
}

#[test]
fn a_project_done_task_proves_nothing() {
    let project = Project::new();
    project.set_tasks([task_with("end", json!({"status": "done", "tags": ["project-done"]}))]);
    project.replies("review", json!({"complete": false, "summary": "Nothing is built."}));
    project.once(&[]).code(2).says("Nothing is built.");
}

#[test]
fn a_stale_buffer_does_not_buy_work_twice_but_a_new_contract_does() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "echo $CALL > A.txt; finish").once(&[]).code(0);
    project.set_tasks([task("A")]);
    project.once(&[]).code(0).says("A: the task stays done, since its work is delivered");
    assert_eq!((project.statuses(), project.count("work A")), (vec!["done".into()], 1));

    project.edit_task(0, "details", json!("Now in blue."));
    project.once(&[]).code(0);
    assert_eq!(project.read("A.txt"), "2\n");
}

#[test]
fn work_for_a_rewritten_task_is_never_published() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch version$CALL; finish");
    let looper = project.start(&[
        "--once",
        "--verify",
        r#". "$TEST/helpers.sh"; [ -n "$LOOPER_TASK_ID" ] || exit 0; mark checking; await_mark rewritten"#,
    ]);
    project.await_mark("checking");
    project.edit_task(0, "details", json!("Something else."));
    project.mark("rewritten");
    looper.wait().code(0);
    assert!(project.has("version2") && !project.has("version1"));
}

#[test]
fn agents_cannot_change_the_task_file() {
    let project = Project::with_tasks(&["A", "B"]);
    project.sh("git add . && git commit -qm Backlog");
    project.on("work", r#"echo '{"tasks": []}' > to-do.json; touch $TASK.txt; finish"#).once(&[]).code(0);
    assert_eq!(project.statuses(), ["done", "done"]);
    assert_eq!(project.sh("git diff --name-only HEAD refs/looper/accepted"), "A.txt\nB.txt");
    assert!(project.events("outside-edits").is_empty(), "a status counted as an edit");
}

#[test]
fn another_backlog_opens_a_new_run_only_when_the_last_is_finished() {
    let project = Project::with_tasks(&["A"]);
    project.replies("work", json!({"status": "blocked"})).once(&[]).code(2);
    let saved = project.read("to-do.json");
    project.set_tasks([task("X")]);
    project.start(&[]).wait().code(2).says("holds another backlog").says("--new-run");
    project.write("to-do.json", &saved);
    project.write("other.json", &json!({"tasks": [task("A")]}).to_string());
    project.once(&["other.json"]).code(2).says("--new-run");

    project.on("work", "echo $CALL > A.txt; finish").once(&["other.json", "--new-run"]).code(0);
    let first_line = project.sh("git rev-parse refs/looper/accepted");
    project.set_tasks([task_with("A", json!({"title": "Next week's A"}))]);
    project.once(&[]).code(0);
    assert_eq!((project.events("run-started").len(), project.read("A.txt").as_str()), (3, "3\n"));
    project.sh(&format!("git merge-base --is-ancestor {first_line} refs/looper/accepted"));
}

#[test]
fn without_once_it_waits_through_a_broken_file_and_goes_on_after_an_edit() {
    let project = Project::with_tasks(&["A"]);
    let looper = project.start(&[]);
    project.await_event("nothing to do until");
    assert_eq!(project.json(&["status"])["state"], "complete");

    project.write("to-do.json", "{ half an edit");
    project.await_event("waiting for you");
    let status = project.json(&["status"]);
    assert_eq!(
        (&status["state"], &status["attention"][0]["kind"]),
        (&json!("waiting"), &json!("invalid_task_file"))
    );
    assert_eq!(project.read("to-do.json"), "{ half an edit");

    project.set_tasks([task("A"), task("B")]);
    wait_until("the second completion", || project.events("complete").len() == 2);
    project.write("PROJECT.md", "Build more.\n");
    wait_until("a run for the new requirements", || project.events("complete").len() == 3);
    looper.end_with(Signal::SIGINT).code(130);
    assert_eq!(project.calls(), ["plan", "work A", "review", "plan", "work B", "review", "plan", "review"]);
}

#[test]
fn retitling_the_only_task_reopens_it() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "echo $CALL > A.txt; finish").once(&[]).code(0);
    project.edit_task(0, "title", json!("Make A, and Z too"));
    project.once(&[]).code(0);
    assert_eq!(project.read("A.txt"), "2\n");
}
