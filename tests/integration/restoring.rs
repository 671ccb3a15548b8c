//! The user rewrites their history, or throws published work away, between two tasks.

use serde_json::json;

use crate::support::*;

#[test]
fn commits_amends_and_rebases_between_two_tasks_on_one_line_are_ordinary() {
    for between in [
        "git add .; git commit -qm A",
        "git add line.txt; git commit -qm 'Part of A'",
        "git commit -qam A; git add .; git commit -q --amend -m Amended",
        "git add .; git commit -qm A; git switch -qc upstream HEAD~; touch theirs; git add theirs; git commit -qm Theirs
         git switch -q main; git rebase -q upstream",
    ] {
        let project = Project::with_story();
        project.sh("echo start > line.txt; git add line.txt; git commit -qm Line");
        project.on("work", r#"echo "$(cat line.txt) $TASK" > line.txt; touch $TASK.txt; finish"#);
        project.once(&["--max-iterations", "1"]).code(2);
        project.sh(between);
        project.once(&["--max-repairs", "0"]).code(0);
        assert_eq!(project.read("line.txt"), "start A B\n", "{between}");
        project.run(&["land"]).code(0);
        assert_eq!(project.sh("git status --porcelain | grep -v to-do.json || true"), "", "{between}");
    }
}

fn wiped() -> Project {
    let project = Project::with_story();
    project.once(&["--max-iterations", "1"]).code(2);
    project.sh("git clean -fdq; echo More >> PROJECT.md");
    project
}

#[test]
fn restore_writes_the_work_and_the_task_file_back_and_spares_other_edits() {
    let project = wiped();
    project.once(&[]).code(2).says("looper restore");
    project.run(&["restore"]).code(0).says("Wrote back A.txt, story.txt");
    assert_eq!(project.sh("cat story.txt PROJECT.md"), "A\nBuild the thing.\nMore");
    assert_eq!((project.statuses(), project.calls().len()), (vec!["done".into(), "todo".into()], 2));
    project.once(&[]).code(0);
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn keep_mine_reopens_the_tasks_whose_work_is_gone() {
    let project = wiped();
    project.run(&["restore", "--keep-mine"]).code(0).says("A is open again");
    assert!(!project.has("story.txt") && project.statuses() == ["todo", "todo"]);
    project.once(&[]).code(0);
    assert_eq!((project.read("story.txt").as_str(), project.count("work A")), ("A\nB\n", 2));
}

#[test]
fn a_waiting_controller_answers_restore_and_goes_on() {
    let project = Project::with_story();
    project.once(&["--max-iterations", "1"]).code(2);
    project.sh("rm A.txt story.txt");
    let _looper = project.start(&[]);
    project.await_event("waiting for you");
    project.run(&["restore"]).code(0);
    project.await_event("The run is complete");
    assert_eq!(project.read("story.txt"), "A\nB\n");
}

#[test]
fn undo_goes_through_the_checks_and_leaves_the_task_blocked() {
    let project = Project::with_tasks(&["A", "B"]);
    project.replies(
        "plan",
        json!({"verify": "true", "scopes": [{"task_id": "B", "verify": "test -e A.txt -a -e B.txt"}]}),
    );
    project.once(&["--jobs", "1"]).code(0);
    let calls = project.calls();
    project.run(&["undo", "a"]).code(1).says(r#"Did you mean "A""#);
    project.run(&["undo", "A"]).code(1).says("A cannot be undone: the check `test -e A.txt");
    assert!(project.has("A.txt") && project.statuses() == ["done", "done"]);

    project.run(&["undo", "B"]).code(0).says("Undid B");
    assert!(!project.has("B.txt") && project.statuses() == ["done", "blocked"]);
    assert_has(project.task_file()["tasks"][1]["blockers"][0].as_str().unwrap(), "looper undo");
    assert_eq!((&project.receipt(0)["verdict"], project.calls()), (&json!("passed"), calls));

    project.edit_task(1, "status", json!("todo"));
    let _looper = project.start(&[]);
    wait_until("B to be done again", || project.events("complete").len() == 2);
    assert!(project.has("B.txt"));
    project.run(&["undo", "B"]).code(0);
    assert!(!project.has("B.txt"));
}
