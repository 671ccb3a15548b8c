//! From requirements to a backlog, in any state that a project can be in.

use serde_json::{Value, json};

use crate::support::*;

fn draft() -> Value {
    json!({
        "goal": "A thing", "source_files": ["./PROJECT.md"], "verify": "true",
        "tasks": [{"id": "A", "title": "First", "status": "done"}, {"id": "B", "title": "Second", "depends_on": ["A"]}],
        "scopes": [{"task_id": "B", "verify": "test -e A.txt -a -e B.txt"}],
    })
}

#[test]
fn a_folder_with_only_requirements_ends_as_checked_files() {
    let project = Project::bare_folder();
    project.write("PROJECT.md", "Build the thing.\n");
    project.on("plan", &format!("echo sneaky > planner.txt; echo '{}'", draft()));
    project.once(&[]).code(0).says("complete, with 2 of 2 tasks done");

    assert_eq!(project.calls(), ["plan", "work A", "work B", "review"]);
    assert_eq!(project.sh("git status --porcelain"), "?? A.txt\n?? B.txt\n?? PROJECT.md\n?? to-do.json");
    assert_eq!(project.task_file()["source_files"], json!(["PROJECT.md"]));
    assert_eq!(project.statuses(), ["done", "done"]);
    assert_eq!(
        project.sh("git for-each-ref refs/heads; git fsck --strict 2>&1 | grep -v notice || true"),
        ""
    );

    let receipt = project.receipt(0);
    assert_eq!(receipt["verdict"], "passed");
    assert_eq!(receipt["tree"], project.sh("git rev-parse 'refs/looper/accepted^{tree}'"));
    assert_eq!(receipt["base"], project.sh("git rev-parse refs/looper/accepted~1"));
    assert_eq!(receipt["checks"][1]["command"], "test -e A.txt -a -e B.txt");
    let trailers = project.sh("git log -1 --format='%s%n%(trailers:key=Looper-Task)' refs/looper/accepted");
    assert_eq!(trailers, "Second\nLooper-Task: B");

    project.once(&[]).code(0);
    assert_eq!(project.calls().len(), 4, "a complete run costs nothing");
}

#[test]
fn without_requirements_nothing_starts() {
    let project = Project::bare_folder();
    project.write("requirements.txt", "flask\n");
    project.write("PROJECT.md", "\n");
    project.once(&[]).code(1).says("Write a PROJECT.md");
    assert!(project.calls().is_empty() && !project.has(".git"));
}

#[test]
fn git_init_can_be_refused() {
    let project = Project::bare_folder();
    project.write("PROJECT.md", "Build it.");
    project.once(&["--git-init", "0"]).code(1).says("git init");
    assert!(!project.has(".git"));
}

#[test]
fn a_plan_that_breaks_the_rules_is_refused_with_the_reason_a_bounded_number_of_times() {
    let project = Project::new();
    project.on(
        "plan",
        r#"case $CALL in
        1) touch MADE-UP.md; echo '{"source_files": ["MADE-UP.md"], "tasks": [{"id": "A", "title": "t"}]}';;
        2) echo '{"tasks": [{"id": "A", "title": "t", "depends_on": ["A"]}]}';;
        *) echo '{"source_files": ["../secret"], "tasks": [{"id": "A", "title": "t"}]}';; esac"#,
    );
    project.once(&[]).code(1).says("no usable plan after 3 calls");
    assert_has(&project.prompt("plan", 2), r#""MADE-UP.md", which is not a file"#);
    assert_has(&project.prompt("plan", 3), "dependency cycle: A -> A");
    assert!(!project.has("to-do.json"));
}

#[test]
fn a_task_file_that_the_user_writes_meanwhile_wins() {
    let project = Project::new();
    project.on(
        "plan",
        &format!("if [ $CALL = 1 ]; then mark planning; await_mark written; fi; echo '{}'", draft()),
    );
    let looper = project.start(&["--once"]);
    project.await_mark("planning");
    project.set_tasks([task("mine")]);
    project.mark("written");
    looper.wait().code(0);
    assert_eq!(project.task_file()["tasks"], json!([task_with("mine", json!({"status": "done"}))]));
    assert_eq!(project.count("work A"), 0);
}

#[test]
fn no_verify_publishes_with_no_check_and_says_so() {
    let project = Project::with_tasks(&["A"]);
    project.replies("plan", json!({"setup": "false", "verify": "false"}));
    project.once(&["--no-verify", "--setup", ""]).code(0).says("No check was run for A.");
    assert_eq!(project.receipt(0)["verdict"], "unchecked");
}

#[test]
fn a_check_is_not_tied_to_the_planners_workspace_and_a_mistyped_id_is_reported() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on(
        "plan",
        r#"cat <<REPLY
        {"verify": "true", "scopes": [{"task_id": "A", "verify": "test -e '$PWD/A.txt'"}, {"task_id": "b"}]}
REPLY"#,
    );
    project
        .once(&["--jobs", "1"])
        .code(0)
        .says("gave B no check of its own, but gave one to the unknown id b");
    assert_eq!(project.receipt(1)["checks"][1]["command"], "test -e 'A.txt'");
}

#[test]
fn requirements_in_an_untracked_subfolder_are_not_planned_for_the_repository_around_it() {
    let project = Project::new();
    project.write("sub/PROJECT.md", "Something else.");
    Running::start(project.looper(&["--once"]).current_dir(project.root.join("sub")))
        .wait()
        .code(1)
        .says("git init");
    assert!(project.calls().is_empty());
}
