//! Cleanup of what a setup makes outside its workspace.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::*;

/// A file stands in for a container. `$TEST/stuck` makes its removal fail.
const SETUP: &str = r#"mkdir -p "$TEST/containers"
    echo 'test ! -e "$TEST/stuck" && rm -f "$TEST/containers/$LOOPER_RESOURCE_PREFIX"' >> "$LOOPER_RESOURCE_CLEANUP_FILE"
    touch "$TEST/containers/$LOOPER_RESOURCE_PREFIX""#;

fn containers(project: &Project) -> usize {
    project.sh(r#"ls "$TEST/containers""#).lines().count()
}

#[test]
fn resources_last_as_long_as_their_worker_or_check_passing_or_not() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"ls "$TEST/containers/$LOOPER_RESOURCE_PREFIX" && echo $CALL > A.txt && finish"#);
    let check = r#"ls "$TEST/containers/$LOOPER_RESOURCE_PREFIX" && ! grep -s 1 A.txt"#;
    project.once(&["--setup", SETUP, "--verify", check]).code(0);
    assert_eq!((containers(&project), project.count("work A")), (0, 2));
    let worker = &project.events("work-finished")[0];
    let record: Value = serde_json::from_str(&project.evidence(worker, "artifacts/resources.json")).unwrap();
    assert_eq!([&record["owner"]["task"], &record["status"]], ["A", "cleaned"]);
    assert_eq!(project.evidence(worker, "cleanup.log"), "");
    assert_eq!(project.sh("ls .git | grep looper"), "looper.lock");
}

#[test]
fn a_failed_cleanup_changes_no_result_and_is_retried_on_this_machine_only() {
    let project = Project::with_tasks(&["A"]);
    project.mark("stuck");
    project.once(&["--setup", SETUP]).code(0);
    let left = containers(&project);
    assert!(left > 0 && project.events("resource-cleanup-error").len() == left);

    project.sh(r#"rm -r "$TEST/stuck" ~/.cache; cp -a . "$TEST/copy""#);
    Running::start(project.looper(&["--once", "--setup", SETUP]).current_dir(project.test.join("copy")))
        .wait()
        .code(0);
    assert_eq!(containers(&project), left);
    project.once(&["--setup", SETUP]).code(0);
    assert_eq!(containers(&project), 0);
}

#[test]
fn an_interrupt_keeps_resources_until_the_resumed_work_ends_and_a_crash_does_not() {
    for (signal, seen_by_the_next_worker) in [(Signal::SIGINT, 2), (Signal::SIGKILL, 1)] {
        let project = Project::with_tasks(&["A"]);
        project.on("work", r#"touch A.txt; mark working; [ $CALL != 1 ] || sleep 600; ls "$TEST/containers" > "$TEST/seen"; finish"#);
        let looper = project.start(&["--setup", SETUP]);
        project.await_mark("working");
        looper.end_with(signal);
        assert_eq!(containers(&project), 1);
        project.once(&["--setup", SETUP]).code(0);
        assert_eq!(
            (project.note("seen").lines().count(), containers(&project)),
            (seen_by_the_next_worker, 0)
        );
    }
}

#[test]
fn a_cleanup_that_hangs_is_ended() {
    let project = Project::with_tasks(&["A"]);
    let setup = r#"[ -z "$LOOPER_TASK_ID" ] || echo 'sleep 600' >> "$LOOPER_RESOURCE_CLEANUP_FILE""#;
    project.once(&["--setup", setup, "--hook-timeout", "0.2"]).code(0).says("ran past hook_timeout");
    project.run(&["forget", "--yes"]).code(0).says(".cleanup.sh");
}

#[test]
fn kept_resources_give_way_to_a_setup_that_needs_their_place() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch A.txt; mark working; [ $CALL != 1 ] || sleep 600; finish");
    let setup = r#"mkdir "$TEST/port" && echo 'rm -r "$TEST/port"' >> "$LOOPER_RESOURCE_CLEANUP_FILE""#;
    let looper = project.start(&["--once", "--setup", setup]);
    project.await_mark("working");
    project.run(&["skip"]).code(0);
    looper.wait().code(0);
    assert!(project.events("backoff").is_empty());
}
