//! Failures of an agent or its provider, which no task pays for.

use serde_json::json;

use crate::support::*;

#[test]
fn a_usage_limit_is_waited_out_and_shown_until_the_operator_knows_better() {
    let project = Project::with_tasks(&["A"]);
    project.install_replay("claude", &["usage-limit", "success"]);
    let looper = Running::start(&mut project.built_in(&["--once", "--max-repairs", "0"]));
    let wait = &project.await_state("waiting")["waits"][0];
    assert_eq!((&wait["reason"], &wait["until"]), (&json!("usage_limit"), &json!("2096-10-02T07:06:40Z")));
    project.run(&["status"]).code(0).says("claude has reached its usage limit");
    project.run(&["resume"]).code(0);
    looper.wait().code(0).says("4 agent calls (3 passed, 1 failed)");
}

#[test]
fn the_fallback_takes_over_at_a_usage_limit() {
    let project = Project::with_story();
    let arguments = ["--agent", "claude", "--fallback-agent", "codex", "--max-repairs", "0"];
    project.install_replay("claude", &["usage-limit"]);
    project.once_built_in(&arguments, &[]).code(1).says("codex is not installed");
    project.install_replay("codex", &["success"]);
    project.once_built_in(&arguments, &[]).code(0).says("codex takes over");
    assert_eq!(project.note("claude-calls").lines().count(), 1);
    assert_eq!([1, 0].map(|back| project.receipt(back)["agent"].clone()), ["codex", "codex"]);
}

#[test]
fn a_bad_login_pauses_once_however_many_workers_meet_it() {
    let project = Project::with_tasks(&["A", "B", "C", "D"]);
    project.install_replay("codex", &["http-401"]);
    let _looper = Running::start(&mut project.built_in(&["--jobs", "3", "--max-repairs", "0"]));
    project.await_state("paused");
    project.run(&["wait"]).code(2).says("codex login");
    assert_eq!(
        (project.json(&["status"])["attention"].as_array().unwrap().len(), project.events("paused").len()),
        (1, 1)
    );
    project.install_replay("codex", &["success"]);
    project.run(&["resume"]).code(0);
    project.run(&["wait"]).code(0);
}

#[test]
fn a_broken_launcher_blocks_no_task() {
    let project = Project::with_tasks(&["A", "B", "C", "D", "E"]);
    let scopes = ["A", "B", "C", "D", "E"].map(|id| json!({"task_id": id, "writes": ["src/**"]}));
    project.replies("plan", json!({"verify": "true", "scopes": scopes}));
    project
        .on("work", "echo 'launcher: bad flag' >&2; exit 2")
        .once(&["--jobs", "1"])
        .code(2)
        .says("launcher: bad flag");
    assert_eq!(project.calls(), ["plan", "work A", "work B"]);
    assert!(project.events("repair").is_empty() && project.events("blocked").is_empty());
}

#[test]
fn an_agent_that_only_retries_is_called_once_more_and_then_diagnosed() {
    let project = Project::with_tasks(&["A"]);
    let notice = format!("grep -m1 api_retry '{TRANSCRIPTS}/claude/unreachable.jsonl'");
    project.on(
        "work",
        &format!("touch half$CALL; [ $CALL = 3 ] || while :; do {notice}; sleep 0.1; done; finish"),
    );
    project.once(&["--idle-timeout", "3", "--rate-limit-delay", "0"]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "work A", "diagnose A", "work A", "review"]);
    assert!(project.has("half1") && project.prompt("work A", 2).contains("showed no progress"));
}

#[test]
fn a_silent_agent_that_changes_files_is_not_idle() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "while ((SECONDS < 5)); do echo more >> A.txt; sleep 0.1; done; finish");
    project.once(&["--idle-timeout", "3"]).code(0);
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn a_diagnosis_that_only_retries_too_shows_an_outage_which_costs_no_repair() {
    let project = Project::with_tasks(&["A"]);
    let retrying =
        format!("grep -m1 api_retry '{TRANSCRIPTS}/claude/unreachable.jsonl'; mark $LOOPER_ROLE; sleep 600");
    project.on("work", &retrying).on("diagnose", &retrying);
    project.once(&["--idle-timeout", "2", "--rate-limit-max", "1"]).code(2).says("only retried its request");
    assert!(project.events("repair").is_empty());
}

#[test]
fn a_fallback_that_cannot_log_in_does_not_pause_the_run() {
    let project = Project::with_tasks(&["A"]);
    project.install_replay("claude", &["usage-limit"]);
    project.install_replay("codex", &["not-logged-in"]);
    let _looper = Running::start(&mut project.built_in(&["--agent", "claude", "--fallback-agent", "codex"]));
    project.await_event("the fallback cannot be used");
    assert_eq!(project.await_state("waiting")["attention"], json!([]));
}

#[test]
fn an_agent_that_has_worked_is_called_again_after_dying_at_its_start() {
    let project = Project::with_story();
    let script = format!(
        r#"[ $LOOPER_TASK_ID = A ] || [ -e "$TEST/died" ] || {{ mark died; kill -9 $$; }}; touch $LOOPER_TASK_ID.txt; cat '{TRANSCRIPTS}/claude/success.jsonl'"#
    );
    project.install("claude", &script);
    project.once_built_in(&["--rate-limit-delay", "0", "--max-repairs", "0"], &[]).code(0);
    assert_eq!(project.events("backoff").len(), 1);
}
