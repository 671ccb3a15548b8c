//! Failures of setup and checks that are not the task's own.

use serde_json::json;

use crate::support::*;

const NEEDS_NETWORK: &str = r#"if [ -e "$TEST/offline" ]; then echo 'no network'; false; fi"#;

#[test]
fn a_check_that_fails_where_it_passed_blocks_no_task_and_is_probed_until_it_passes() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on(
        "work",
        r#"mark offline; touch $TASK.txt; mark $TASK; for task in A B C; do await_mark $task; done; finish"#,
    );
    let _looper = project.start(&["--verify", NEEDS_NETWORK, "--max-repairs", "0"]);
    wait_until("a second probe", || project.events("backoff").len() > 1);
    let status = project.json(&["status"]);
    assert_eq!(
        (&status["state"], &status["attention"][0]["kind"], &status["attention"][1]),
        (&json!("waiting"), &json!("machine_fault"), &json!(null))
    );
    project.sh(r#"rm "$TEST/offline""#);
    project.run(&["wait"]).code(0);
    assert_eq!(project.calls().len(), 5);
}

#[test]
fn no_agent_is_called_on_a_setup_that_the_machine_breaks() {
    let project = Project::with_story();
    let arguments = [
        "--setup",
        NEEDS_NETWORK,
        "--verify",
        r#"[ "$LOOPER_TASK_ID" != A ] || touch "$TEST/offline""#,
        "--review-tasks",
        "off",
    ];
    project.once(&arguments).code(2).says("the machine is at fault").says("no network");
    assert_eq!((project.count("work B"), project.statuses()[1].as_str()), (0, "doing"));
    project.sh(r#"rm "$TEST/offline""#);
    project.once(&arguments).code(0);
    assert!(project.events("repair").is_empty());
}

#[test]
fn a_check_that_the_user_s_edit_broke_waits_for_their_next_edit() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on("work", "mark working; await_mark go; touch $TASK.txt; finish");
    let _looper = project.start(&["--max-repairs", "0"]);
    project.await_mark("working");
    project.write("broken", "");
    project.mark("go");
    // The first check passes on the files from before the edit.
    project.await_state("waiting");
    project.run(&["wait"]).code(2).says("since your own edit");
    project.sh("rm broken");
    project.await_state("complete");
}

#[test]
fn a_full_disk_is_waited_for() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--min-free-space", "1000PB"]).code(2).says("min_free_space");
    assert_eq!(project.json(&["status"])["attention"][0]["kind"], "low_disk_space");
    assert!(project.calls().is_empty());
    project.once(&[]).code(0);
}

#[test]
fn a_worker_is_shown_the_output_of_a_red_base() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch mended; finish").once(&["--verify", "cat mended"]).code(0);
    assert_has(&project.prompt("work A", 1), "mended: No such file");
}

#[test]
fn a_failed_check_is_run_once_more_before_an_agent_is_paid() {
    let flaky = r#"[ -z "$LOOPER_TASK_ID" ] || [ -e "$TEST/failed" ] || { touch "$TEST/failed"; echo hiccup; false; }"#;
    let project = Project::with_tasks(&["A"]);
    project.once(&["--verify", flaky]).code(0).says("second try");
    assert_eq!((project.count("work A"), &project.receipt(0)["flaky"]), (1, &json!(true)));
    assert_eq!(project.evidence(&project.events("check-passed")[0], "first-check-1.log"), "hiccup");

    let project = Project::with_tasks(&["A"]);
    project.once(&["--verify", flaky, "--recheck", "off"]).code(0);
    assert_eq!((project.count("work A"), &project.receipt(0)["flaky"]), (2, &json!(false)));
}

#[test]
fn a_check_that_timed_out_is_not_rerun_and_a_second_timeout_is_diagnosed() {
    let (project, ended) = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        project.replies("diagnose", json!({"verdict": "blocked"}));
        let check = r#"[ ! -e A.txt ] || { echo run >> "$TEST/runs"; head -c 999 /dev/urandom | tr -dc a-z; sleep 600; }"#;
        let ended = project.once(&["--verify", check, "--check-timeout", &limit.to_string()]);
        let all_began =
            project.has_mark("runs") && project.note("runs").lines().count() >= project.count("work A");
        (all_began && project.count_events("The checks pass there") > 0).then_some((project, ended))
    });
    ended.code(2);
    assert_eq!(project.note("runs"), "run\nrun");
    assert_eq!(project.calls()[1..4], ["work A", "work A", "diagnose A"]);
}

#[test]
fn idle_workspaces_are_freed_when_the_disk_is_full() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    let copies = "find ~/.cache/looper -name PROJECT.md";
    assert_ne!(project.sh(copies), "");
    project.once(&["--min-free-space", "1000PB"]);
    assert_eq!(project.sh(copies), "");
}
