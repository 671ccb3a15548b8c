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
    let arguments =
        ["--setup", NEEDS_NETWORK, "--verify", r#"[ "$LOOPER_TASK_ID" != A ] || touch "$TEST/offline""#];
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
fn on_a_red_base_one_worker_runs_and_is_shown_the_failure() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on("work", "[ $TASK = A ] || { test -e mended || mark too-early; mark $TASK; await_mark B; await_mark C; }; touch mended $TASK.txt; finish");
    project
        .once(&["--verify", "cat mended"])
        .code(0)
        .says("Before any work, check `cat mended` exited with 1");
    assert_has(&project.prompt("work A", 1), "mended: No such file");
    assert!(!project.test.join("too-early").exists() && !project.prompt("work B", 1).contains("fail so far"));
}

#[test]
fn a_task_blocked_on_the_red_base_spares_the_others_and_goes_on_once_that_is_mended() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    let arguments = ["--verify", "cat licence", "--max-repairs", "1"];
    project.once(&arguments).code(2).says("no other task is spent on it");
    project.once(&arguments).code(2);
    assert_eq!(project.statuses(), ["blocked", "todo", "todo"]);
    project.write("licence", "");
    project.once(&arguments).code(0);
    assert_eq!(project.count("work A"), 2);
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
    let project = Project::with_tasks(&["A"]);
    project.replies("diagnose", json!({"verdict": "blocked"}));
    let check = r#"[ ! -e A.txt ] || { echo run >> "$TEST/runs"; tr -dc a-z < /dev/urandom | head -c 9; sleep 600; }"#;
    project.once(&["--verify", check, "--check-timeout", "2"]).code(2);
    assert_eq!(project.note("runs"), "run\nrun");
    assert_eq!(project.calls()[1..4], ["work A", "work A", "diagnose A"]);
}

#[test]
fn a_result_that_keeps_breaking_the_machine_is_charged_in_the_end() {
    let project = Project::with_story();
    project.set_tasks([task("A"), task("B")]);
    project.on("work", "touch $TASK.txt; [ $TASK$CALL != A1 ] && rm -f bad || touch bad; finish");
    let check = r#"if [ -e bad ]; then touch "$TEST/jammed"; false; elif [ -z "$LOOPER_TASK_ID" ] && [ -e "$TEST/jammed" ]; then rm "$TEST/jammed"; false; fi"#;
    project.once(&["--verify", check, "--recheck", "off", "--jobs", "1"]).code(0);
    assert_eq!((project.events("backoff").len(), project.events("repair").len()), (3, 1));
}

#[test]
fn a_worker_that_a_machine_fault_blocked_is_the_only_one() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on("work", r#"mark offline; echo '{"status": "blocked"}'"#);
    let _looper = project.start(&["--verify", NEEDS_NETWORK, "--jobs", "1"]);
    project.await_event("The machine is at fault");
    assert_eq!(project.calls(), ["plan", "work A"]);
}
