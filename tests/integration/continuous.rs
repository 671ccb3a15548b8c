//! A controller that stays: in the background, and waiting for edits.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::*;

/// Ends a detached controller if the test fails first.
struct Detached<'a>(&'a Project);

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        if let Some(pid) = self.0.json(&["status"])["observation"]["controller"]["pid"].as_i64() {
            let _ = kill(Pid::from_raw(pid.try_into().unwrap()), Signal::SIGKILL);
        }
    }
}

#[test]
fn start_returns_once_it_runs_and_wait_gives_the_code_of_each_rest() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"await_mark go; touch $TASK.txt; if [ $TASK$CALL = B1 ]; then echo '{"status": "blocked"}'; else finish; fi"#);
    project.run(&["wait"]).code(1).says("has not run");
    let _controller = Detached(&project);
    project.run(&["start"]).code(0).says("Looper is running as pid");
    assert_eq!(project.json(&["status"])["state"], "running");
    project.run(&["start"]).code(1).says("looper stop");

    let waiting = project.start(&["wait"]);
    project.mark("go");
    waiting.wait().code(0).says("The run is complete");
    project.set_tasks([task("A"), task("B")]);
    project.run(&["wait"]).code(2).says("B (Make B) is blocked");
    project.edit_task(1, "status", json!("todo"));
    project.run(&["wait"]).code(0);
    assert!(project.has("B.txt"));

    project.run(&["stop"]).code(0);
    project.run(&["wait"]).code(0);
    project.run(&["stop"]).code(0).says("not running");
}

#[test]
fn start_returns_the_error_of_a_controller_that_does_not_get_going() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"echo '{"status": "blocked"}'"#).once(&[]).code(2);
    project.sh("cp to-do.json other.json");
    project.run(&["start", "other.json"]).code(2).says("is unfinished");
    project.write("to-do.json", "{");
    project.run(&["start"]).code(1).says("to-do.json");
}

#[test]
fn a_task_file_that_stops_parsing_is_waited_for_and_left_alone() {
    let project = Project::with_tasks(&["A"]);
    let looper = project.start(&[]);
    project.await_state("complete");
    let broken = project.read("to-do.json").replace("\"title\":", "\"title\"");
    project.write("to-do.json", &broken);
    let status = project.await_state("waiting");
    assert_eq!(
        (&status["attention"][0]["kind"], &status["tasks"][0]["id"]),
        (&json!("invalid_task_file"), &json!("A"))
    );

    project.run(&["add", "More"]).code(1).says("conflict").says("to-do.json");
    project.run(&["requeue", "A"]).code(1).says("conflict");
    project.write("more.md", "Also this.");
    project.run(&["add", "--plan", "more.md"]).code(0).says("once this is fixed");
    project.run(&["wait"]).code(1);
    project.run(&["stop"]).code(0);
    looper.wait().code(0);
    assert_eq!((project.read("to-do.json"), project.count("plan")), (broken, 1));
}

#[test]
fn a_complete_run_is_reviewed_again_when_a_requirement_changes() {
    let project = Project::with_tasks(&["A"]);
    let _looper = project.start(&[]);
    project.await_state("complete");
    project.write("PROJECT.md", "Build a better thing.\n");
    project.run(&["wait"]).code(0);
    assert_has(&project.prompt("review", 2), "a better thing");
}

#[test]
fn a_follower_sees_the_journal_once_and_a_review_s_activity_and_heartbeat() {
    let project = Project::with_tasks(&["A"]);
    project.on("review", r#"echo thinking; await_mark seen; echo '{"complete": true}'"#);
    let follower = project.start(&["events", "--follow", "--json", "--after", "1", "--heartbeat", "0.1"]);
    let lines = || {
        follower
            .printed()
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .collect::<Vec<_>>()
    };
    let looper = project.start(&["--once"]);
    wait_until("a heartbeat", || {
        lines().iter().any(|line| line["type"] == "review-heartbeat" && line["data"]["output_bytes"] == 9)
    });
    let activity =
        lines().into_iter().find(|line| line["type"] == "review-activity" && line["task"].is_null()).unwrap();
    assert_eq!(std::fs::read_to_string(activity["data"]["log"].as_str().unwrap()).unwrap(), "thinking\n");

    project.mark("seen");
    looper.wait().code(0);
    wait_until("the end", || lines().iter().any(|line| line["type"] == "shutdown"));
    let journalled: Vec<_> = lines().into_iter().filter(|line| !line["id"].is_null()).collect();
    assert_eq!(journalled, project.events("")[1..]);
    let looper = env!("CARGO_BIN_EXE_looper");
    assert_has(
        &project.sh(&format!("'{looper}' events --follow --task A | head -n 1")),
        "A: work has started",
    );
}

#[test]
fn saving_the_task_file_unchanged_costs_no_review() {
    let project = Project::with_tasks(&["A"]);
    let looper = project
        .on("review", r#"mark reviewing; await_mark go; echo '{"complete": true}'"#)
        .start(&["--once"]);
    project.await_mark("reviewing");
    project.sh("echo >> to-do.json");
    project.mark("go");
    looper.wait().code(0);
    assert_eq!(project.count("review"), 1);
}
