//! What stands around one run of a schedule.

use serde_json::json;

use crate::support::{Project, Running, TRANSCRIPTS, assert_has};

fn with_schedule(arguments: &[&str]) -> Project {
    let project = Project::bare_folder();
    project.write("README.md", "A thing.\n");
    project.add_schedule("j", arguments);
    project
}

const NOW: [&str; 3] = ["--every", "1h", "--now"];

#[test]
fn a_failed_command_can_go_to_a_worker_with_itself_as_the_check() {
    let project = with_schedule(
        &[
            &NOW[..],
            &[
                "--shell",
                "cat fixed",
                "--repair",
                "--postrun",
                "echo $LOOPER_TASK_ID $LOOPER_RESULT $(ls) > $TEST/after",
            ],
        ]
        .concat(),
    );
    project.on("work", "[ $CALL = 1 ] && touch other || touch fixed; finish");
    project.once(&[]).code(0);
    assert_has(&project.prompt("work j#1", 1), "No such file");
    assert_eq!(
        (project.count("work j#1"), project.note("after")),
        (2, "j#1 published README.md fixed other".into())
    );
}

#[test]
fn a_failed_preflight_calls_no_agent_and_failures_in_a_row_pause_the_schedule() {
    let project = with_schedule(&[
        "--idle",
        "--prompt",
        "Go",
        "--verify",
        "test -e ready",
        "--preflight",
        "test -e $TEST/up && touch ready",
        "--max-failures",
        "2",
        "--max-runs",
        "3",
    ]);
    project.write(".gitignore", "ready\n");
    project.once(&[]).code(2).says("2 runs in a row failed").says("looper schedule resume j");
    assert!(project.calls().is_empty());
    project.mark("up");
    project.run(&["schedule", "resume", "j"]).code(0);
    project.once(&[]).code(0);
    assert!(project.has("j#3.txt"));
}

#[test]
fn a_failed_check_can_pause_the_schedule_with_no_repair_and_its_work_kept() {
    let project = with_schedule(&["--idle", "--prompt", "Go", "--verify", "false", "--pause-on-verify-fail"]);
    project.once(&[]).code(2).says("the schedule j is paused");
    assert_eq!((project.calls(), project.has("j#1.txt")), (vec!["work j#1".to_owned()], false));
    project.run(&["diff", "j#1"]).code(0).says("+j#1");
}

#[test]
fn the_planner_finds_a_check_once_and_a_schedule_with_none_gets_no_worker() {
    let project =
        with_schedule(&["--idle", "--prompt", "/tidy all", "--max-runs", "2", "--include-file", "local.txt"]);
    project.sh("echo local.txt > .gitignore; echo 'Be brief.' > local.txt");
    project.once(&[]).code(0);
    assert_eq!(project.calls(), ["plan", "work j#1", "work j#2"]);
    let prompt = project.prompt("work j#1", 1);
    assert!(prompt.starts_with("/tidy all\n") && prompt.contains("Be brief.") && !project.has("to-do.json"));

    let project = with_schedule(&[&NOW[..], &["--prompt", "Go"]].concat());
    project.replies("plan", json!({})).once(&[]).code(2).says("there is no check");
    assert_eq!(project.calls(), ["plan"]);
}

#[test]
fn the_runs_budget_holds_for_schedules_after_the_backlog_is_complete() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project
        .install("claude", &format!(r#"touch "$LOOPER_TASK_ID"; cat '{TRANSCRIPTS}/claude/success.jsonl'"#));
    project.add_schedule("j", &["--idle", "--prompt", "More"]);
    project
        .run(&["--agent", "claude", "--max-tokens", "5000", "--review-tasks", "off"])
        .code(2)
        .says("max_tokens is 5000");
    assert!(project.has("j#2") && !project.has("j#3"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
fn safe_warns_the_agent_and_confines_it() {
    let project = Project::bare_folder().with_program("bwrap");
    project.add_schedule("j", &[&NOW[..], &["--prompt", "Go", "--verify", "true", "--safe"]].concat());
    let agent = r#"grep -c destructive > warned; touch "$PROJECT/escaped"; echo '{"status": "done", "complete": true}'"#;
    project.once(&["--agent-cmd", agent, "--sandbox", "off", "--sandbox-writable", ""]).code(0);
    assert_eq!((project.read("warned"), project.has("escaped")), ("1\n".into(), false));
}

#[test]
fn a_conversation_is_resumed_counted_once_compacted_and_replaced_when_it_is_lost() {
    let project = with_schedule(&[
        "--idle",
        "--prompt",
        "Go",
        "--verify",
        "true",
        "--keep-context",
        "--compact-every",
        "2",
        "--max-runs",
        "4",
    ]);
    project.install(
        "claude",
        &format!(
            r#"cat > "$TEST/prompt $LOOPER_TASK_ID"; recording=success
            case "$*" in *--resume*) recording=resume ;; esac
            [ "$LOOPER_TASK_ID$recording" != j#4resume ] || recording=resume-missing
            echo "$recording ${{PWD%/*}}" >> "$TEST/recordings"; touch "$LOOPER_TASK_ID"; cat '{TRANSCRIPTS}/claude/'$recording.jsonl"#
        ),
    );
    Running::start(&mut project.built_in(&["--once", "--agent", "claude"])).wait().code(0);
    assert_eq!(
        project.sh("sed 's/ .*job-S1-1.*//' $TEST/recordings"),
        "success\nresume\nsuccess\nresume-missing\nsuccess"
    );
    assert_has(&project.note("prompt j#3"), "Wrote hello.txt");
    let output = |task| project.json(&["inspect", task])["usage"]["tokens"]["output"].as_u64().unwrap();
    let recorded: u64 = project
        .sh(&format!("jq '.modelUsage[]?.outputTokens' '{TRANSCRIPTS}/claude/resume.jsonl'"))
        .parse()
        .unwrap();
    assert_eq!(output("j#1") + output("j#2"), recorded);
}

#[test]
fn a_conversation_that_the_provider_refuses_is_begun_anew() {
    let project =
        with_schedule(&["--idle", "--prompt", "Go", "--verify", "true", "--keep-context", "--max-runs", "2"]);
    project.install_replay("claude", &["success", "unknown-error", "success"]);
    project.once_built_in(&["--agent", "claude", "--max-repairs", "0"], &[]).code(0);
    let resumed: Vec<_> =
        project.note("claude-calls").lines().map(|call| call.contains("--resume")).collect();
    assert_eq!((resumed, project.events("backoff").len()), (vec![false, true, false], 0));
}

#[test]
fn a_repair_that_changes_nothing_is_a_failure() {
    let project = with_schedule(&["--every", "0.1", "--shell", "false", "--repair"]);
    let _looper = project.on("work", "finish").start(&[]);
    project.await_event("j is paused");
    assert_eq!(project.calls().len(), 3);
}

#[test]
fn items_wait_for_a_preflight_and_commands_alone_need_no_agent() {
    let project = with_schedule(&[
        "--when",
        "echo a; echo b",
        "--preflight",
        "test -e $TEST/up",
        "--shell",
        "cat $LOOPER_ITEMS_FILE >> $TEST/done",
    ]);
    let once = || Running::start(project.plain_looper(&["--once"]).env("LOOPER_LOGIN_SHELL", "0")).wait();
    once().code(2);
    project.mark("up");
    project.run(&["schedule", "resume", "j"]).code(0);
    once().code(0);
    assert_eq!(project.note("done"), "a\nb");
}
