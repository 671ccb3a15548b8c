//! Requests to a live controller, and to a run that has none.

use serde_json::json;

use crate::support::*;

/// Its first call stays until it is released or ended.
const SLOW_WORKER: &str =
    "echo call $CALL >> $TASK.txt; mark working-$TASK; [ $CALL != 1 ] || await_mark go; finish";

fn while_working(ids: &[&str], arguments: &[&str]) -> (Project, Running) {
    let project = Project::with_tasks(ids);
    let looper = project.on("work", SLOW_WORKER).start(arguments);
    project.await_mark("working-A");
    (project, looper)
}

#[test]
fn stop_lets_running_work_be_published_and_starts_no_more() {
    let (project, looper) = while_working(&["A", "B"], &["--jobs", "1"]);
    project.run(&["stop"]).code(0).says("1 agent call");
    project.await_state("stopping");
    project.mark("go");
    looper.wait().code(0);
    assert_eq!(project.statuses(), ["done", "todo"]);
    assert_eq!(project.events("shutdown")[0]["data"]["reason"], "drained");
}

#[test]
fn stop_now_interrupts_and_keeps_the_files() {
    let (project, looper) = while_working(&["A"], &[]);
    project.run(&["stop", "--now"]).code(0);
    looper.wait().code(130);
    project.run(&["wait"]).code(130);
    project.once(&[]).code(0);
    assert_eq!(project.read("A.txt"), "call 1\ncall 2\n");
}

#[test]
fn a_pause_is_answered_during_planning_and_outlasts_a_restart() {
    let project = Project::with_tasks(&["A"]);
    let looper =
        project.on("plan", r#"mark planning; await_mark go; echo '{"verify": "true"}'"#).start(&["--once"]);
    project.await_mark("planning");
    project.run(&["pause"]).code(0);
    project.mark("go");
    looper.wait().code(2).says("looper resume");
    let _looper = project.start(&[]);
    project.run(&["wait"]).code(2).says("is paused");
    assert_eq!(project.calls(), ["plan"]);
    wait_until("the controller", || !project.json(&["status"])["observation"]["controller"].is_null());
    project.run(&["resume"]).code(0);
    project.await_state("complete");
}

#[test]
fn skip_starts_a_new_call_with_the_files_and_the_notes_at_no_repair() {
    let (project, looper) = while_working(&["A"], &["--once", "--max-repairs", "0"]);
    project.run(&["note", "A", "Use {{ tabs }}."]).code(0).says("looper skip A");
    project.run(&["note", "Be brief."]).code(0);
    project.run(&["note", "A"]).code(1).says("no text");
    project.run(&["skip", "Z"]).code(1).says("no task");
    project.run(&["skip"]).code(0);
    looper.wait().code(0);
    assert_has(&project.prompt("work A", 2), "Use {{ tabs }}.\n\nBe brief.");
    assert_eq!(project.read("A.txt"), "call 1\ncall 2\n");
}

#[test]
fn a_note_answers_a_question_with_no_controller_running() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"if grep -q Postgres "$PROMPT"; then mv half whole; finish; else touch half; echo '{"status": "blocked", "blockers": ["Which database?"]}'; fi"#);
    project.once(&[]).code(2).says("looper note A");
    assert_eq!(project.json(&["status"])["tasks"][0]["reason"], "worker");
    project.run(&["note", "A", "Postgres"]).code(0);
    assert_eq!(project.statuses(), ["todo"]);
    project.once(&[]).code(0);
    assert!(project.has("whole"));
}

#[test]
fn a_cancelled_task_publishes_nothing_and_requeue_brings_it_back() {
    let (project, _looper) = while_working(&["A"], &[]);
    let revision = project.json(&["status"])["tasks"][0]["revision"].as_str().unwrap().to_owned();
    project.run(&["cancel", "A", "--revision", &revision]).code(0);
    assert_eq!(project.statuses(), ["blocked"]);
    project.run(&["wait"]).code(0).says("Make A (cancelled)");
    assert!(!project.has("A.txt"));

    project.run(&["requeue", "A", "--fresh"]).code(0);
    project.run(&["wait"]).code(0);
    assert_eq!(project.read("A.txt"), "call 2\n");
    project.run(&["requeue", "A", "--revision", &revision]).code(1).says("conflict");
    project.run(&["cancel", "A"]).code(1).says("looper undo");
    project.run(&["requeue", "A"]).code(0);
    project.run(&["wait"]).code(0);
    assert_eq!(project.read("A.txt"), "call 2\ncall 3\n");
}

#[test]
fn requeue_hands_a_task_to_another_agent() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"echo '{"status": "blocked"}'"#).once(&[]).code(2);
    project.run(&["requeue", "A", "--agent", "claude"]).code(1).says("installed");
    project.install_replay("claude", &["success"]);
    project.run(&["requeue", "A", "--agent", "claude"]).code(0);
    project.once(&[]).code(0);
    assert_eq!(project.receipt(0)["agent"], "claude");
}

#[test]
fn twenty_concurrent_adds_give_twenty_tasks_with_or_without_a_controller() {
    let project = Project::with_tasks(&["A"]);
    let add_twenty = |word: &str| {
        let adding: Vec<_> =
            (0..20).map(|number| project.start(&["add", &format!("{word} {number}")])).collect();
        adding.into_iter().for_each(|add| drop(add.wait().code(0).says("Added T0")));
    };
    add_twenty("Offline");
    assert_eq!(project.statuses().len(), 21);
    let _looper = project.on("plan", "mark planning; await_mark never").start(&[]);
    project.await_mark("planning");
    add_twenty("Live");
    wait_until("the task file", || project.statuses().len() == 41);
    assert_eq!(project.events("task-added").len(), 40);
}

#[test]
fn an_imported_plan_is_kept_in_git_planned_and_shown_to_the_final_review() {
    let project = Project::with_tasks(&["A"]);
    project.replies("review", json!({"complete": false})).once(&[]).code(2);
    project.replies("review", json!({"complete": true}));
    project.sh(r#"echo 'Also export to CSV.' > "$TEST/export.md"; : > empty.md"#);
    project.run(&["add", "--plan", "empty.md"]).code(1).says("it is empty");
    project.run(&["add", "--plan", "../export.md"]).code(0);
    project.sh(r#"rm "$TEST/export.md"; git grep -q 'export to CSV' refs/looper/journal"#);

    let tasks = json!([{"id": "A", "title": "Make A"}, {"id": "X", "title": "Export", "depends_on": ["A"]}]);
    project.replies("plan", json!({"tasks": tasks})).once(&[]).code(0);
    assert_eq!(project.statuses(), ["done", "done"]);
    assert_has(&project.prompt("plan", 2), "Also export to CSV.");
    assert_has(&project.prompt("review", 2), "Also export to CSV.");

    project.sh(
        r#"export GIT_INDEX_FILE="$TEST/index"; git read-tree refs/looper/journal
        git update-index --force-remove $(git ls-files '*/imports/*')
        git update-ref refs/looper/journal $(git commit-tree $(git write-tree) -p refs/looper/journal^ -m Damaged)"#,
    );
    project.run(&["add", "Polish"]).code(0);
    project.once(&[]).code(1).says("imported plan export.md");
    assert_eq!(project.count("review"), 2);
}

#[test]
fn an_import_that_cannot_be_planned_holds_up_nothing_else_and_can_be_withdrawn() {
    let project = Project::with_tasks(&["A"]);
    project
        .on("plan", r#"if grep -q Nonsense "$PROMPT"; then echo What; else echo '{"verify": "true"}'; fi"#);
    project.write("odd.md", "Nonsense.");
    project.run(&["add", "--plan", "odd.md"]).code(0);
    for _ in 0..2 {
        project.once(&[]).code(2).says("looper cancel odd.md");
    }
    assert_eq!((project.count("plan"), project.has("A.txt")), (4, true));
    project.run(&["cancel", "odd.md"]).code(0);
    project.once(&[]).code(0);
}

#[test]
fn a_task_added_before_the_first_run_does_not_replace_the_requirements() {
    let project = Project::new();
    project.run(&["add", "Also this"]).code(0);
    project.replies("plan", json!({"tasks": [task("T001")], "verify": "true"})).once(&[]).code(0);
    assert_has(&project.prompt("plan", 1), "starting with PROJECT.md");
    assert_eq!(project.statuses(), ["done", "done"]);
}

#[test]
fn an_answer_that_comes_before_the_question_is_read_and_broken_settings_stop_no_request() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"mark working; await_mark go; touch A.txt; if grep -q Postgres "$PROMPT"; then finish; else echo '{"status": "blocked"}'; fi"#);
    let looper = project.start(&["--once"]);
    project.await_mark("working");
    project.write("looper.toml", "max_costs = 3");
    project.run(&["note", "A", "Postgres"]).code(0);
    project.mark("go");
    looper.wait().code(0);
}

#[test]
fn a_revision_from_before_a_reopening_and_a_refused_request_change_nothing() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["cancel", "A"]).code(0);
    let revision = project.json(&["status"])["tasks"][0]["revision"].as_str().unwrap().to_owned();
    project.run(&["requeue", "A"]).code(0);
    project.run(&["cancel", "A", "--revision", &revision]).code(1).says("conflict");
    project.once(&[]).code(0);
    project.sh("cp to-do.json ../saved; echo '{' > to-do.json");
    project.run(&["add", "More"]).code(1);
    project.sh("cp ../saved to-do.json");
    project.run(&["wait"]).code(0).says("The run is complete");
}
