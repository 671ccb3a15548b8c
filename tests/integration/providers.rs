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
    looper.wait().code(0).says("4 agent calls (1 gave no usable answer)");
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

/// `looper --once` with an idle timeout, and `None` if that cut off more calls than the `hanging` ones.
fn once_with_idle_timeout(
    project: Project,
    limit: u32,
    hanging: usize,
    more: &[&str],
) -> Option<(Project, Ended)> {
    let ended = project.once(&[&["--idle-timeout", &limit.to_string()], more].concat());
    (project.count_events("idle_timeout") <= hanging).then_some((project, ended))
}

#[test]
fn an_agent_that_only_retries_is_called_once_more_and_then_diagnosed() {
    let notice = format!("grep -m1 api_retry '{TRANSCRIPTS}/claude/unreachable.jsonl'");
    let (project, ended) = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        project.on(
            "work",
            &format!("touch half$CALL; [ $CALL = 3 ] || while :; do {notice}; sleep 0.1; done; finish"),
        );
        once_with_idle_timeout(project, limit, 2, &["--rate-limit-delay", "0"])
    });
    ended.code(0);
    assert_eq!(project.calls(), ["plan", "work A", "work A", "diagnose A", "work A", "review"]);
    assert!(project.has("half1") && project.prompt("work A", 2).contains("showed no progress"));
}

#[test]
fn a_silent_agent_that_changes_files_is_not_idle() {
    let (project, ended) = with_enough_time(|limit| {
        let project = Project::with_tasks(&["busy", "idle"]);
        // One goes on until the other has twice run into the limit, so it has outlasted the limit itself.
        project.on(
            "work",
            r#"still_busy() { echo more >> busy.txt; [ -e "$TEST/third call" ]; }
            case $TASK$CALL in
                busy*) mark busy; await still_busy ;;
                idle[12]) await_mark busy; sleep 600 ;;
                *) mark 'third call'; touch idle.txt ;;
            esac; finish"#,
        );
        once_with_idle_timeout(project, limit, 2, &[])
    });
    ended.code(0);
    assert_eq!((project.count("work busy"), project.count("work idle")), (1, 3));
}

#[test]
fn notices_of_retries_tell_an_outage_from_a_silent_agent() {
    let retrying =
        format!("grep -m1 api_retry '{TRANSCRIPTS}/claude/unreachable.jsonl'; mark said; sleep 600");
    let ended = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        project.on("plan", &retrying);
        let ended = project.once(&["--idle-timeout", &limit.to_string(), "--rate-limit-max", "1"]);
        (project.has_mark("said") && project.count("plan") == 1).then_some(ended)
    });
    ended.code(2).says("only retried its request");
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

#[test]
fn an_unknown_error_from_the_provider_costs_no_repair() {
    for agent in ["codex", "claude", "opencode", "gemini"] {
        let project = Project::with_tasks(&["A"]);
        project.install_replay(agent, &["unknown-error", "success"]);
        project.once_built_in(&["--max-repairs", "0", "--rate-limit-delay", "0"], &[]).code(0);
        assert_eq!((project.events("backoff").len(), project.events("repair").len()), (1, 0), "{agent}");
    }
}

#[test]
fn claudes_refusal_to_work_as_root_is_no_outage() {
    let project = Project::with_tasks(&["A"]);
    let refusal = format!("{TRANSCRIPTS}/claude/root-refusal.stderr");
    project.install("claude", &format!(r#"[ "$1" = --version ] || {{ cat '{refusal}' >&2; exit 1; }}"#));
    project.once_built_in(&[], &[]).code(2).says("ordinary user");
    assert_eq!((project.events("paused").len(), project.events("backoff").len()), (1, 0));

    if rustix::process::getuid().is_root() {
        project.sh(&format!(r#"cp '{refusal}' "$TEST/refusal""#));
        Running::start(&mut project.plain_looper(&["doctor"])).wait().code(1).says("as root");
        project.once_built_in(&[], &[]).code(1).says("ordinary user");
        assert_eq!(project.events("paused").len(), 1);
    }
}
