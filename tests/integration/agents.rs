//! Starting agents, and telling a failure to launch from a failure to work.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_missing_program_stops_the_run_names_its_inputs_and_costs_no_repair() {
    let project = Project::with_tasks(&["A"]);
    for command in
        ["no-such-agent --flag", "cd . && no-such-agent", "env A=1 no-such-agent", "bash no-such-agent.sh"]
    {
        let ended = project.once(&["--agent-cmd", command, "--review-agent-cmd", &project.scripted_agent()]);
        ended.code(1).says("cannot launch").says("no-such-agent").says("invocation.json").says("prompt.txt");
    }
    assert_has(&project.evidence(&project.events("fault")[0], "prompt.txt"), "Make A");
    project.once(&["--max-repairs", "0", "--agent-cmd", &project.scripted_agent()]).code(0);
}

#[test]
fn a_prompt_too_large_for_an_argument_is_a_failure_to_launch() {
    let project = Project::with_tasks(&["A"]);
    project.write("looper.toml", &format!("verify = 'true {}'", "x".repeat(3 << 20)));
    let command = format!("{} {{prompt}}", project.scripted_agent());
    project.once(&["--agent-cmd", &command]).code(1).says("too large").says("{prompt_file}");
    assert!(project.calls().is_empty());
}

#[test]
fn an_agent_gets_its_prompt_its_variables_and_no_inherited_git_variable() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"set -e; [ "$1" = "$(cat "$PROMPT")" ] || [ "$1" = "$(cat "$PROMPT")"$'\n' ]; [ "$2" = "$LOOPER_PROMPT_FILE" ]
        grep -q cannot_satisfy "$LOOPER_SCHEMA_FILE"; [ -d "$LOOPER_ARTIFACT_DIR" -a -n "$LOOPER_ATTEMPT_ID" -a -z "$GIT_DIR" ]
        [ "$LOOPER_RESOURCE_PREFIX" = "$(cat "$LOOPER_ARTIFACT_DIR/prefix")" ]; touch A.txt; finish"#);
    let command = format!("{} {{prompt}} {{prompt_file}}", project.scripted_agent());
    let setup = r#"echo "$LOOPER_RESOURCE_PREFIX" > "$LOOPER_ARTIFACT_DIR/prefix""#;
    let mut looper =
        project.looper(&["--once", "--max-repairs", "0", "--agent-cmd", &command, "--setup", setup]);
    Running::start(looper.env("GIT_DIR", "/nowhere").env("GIT_INDEX_FILE", "/nowhere")).wait().code(0);
    let record: Value =
        serde_json::from_str(&project.evidence(&project.events("work-finished")[0], "invocation.json"))
            .unwrap();
    assert_eq!((&record["transport"], &record["argv"][2]), (&json!("argument"), &json!("{prompt}")));
    assert_eq!(record["prompt_bytes"], project.prompt("work A", 1).len() + 1);
}

#[test]
fn large_inputs_become_context_files_that_no_snapshot_takes() {
    let project = Project::new();
    project.write("PROJECT.md", &"A long requirement.\n".repeat(5000));
    project.set_tasks([task_with("A", json!({"details": "A long contract. ".repeat(5000)}))]);
    let reads = |text| {
        format!(
            r#"grep -q '{text}' "$(sed -n 's/^Read it in `\(.*\)`.$/\1/p' "$PROMPT" | head -n 1)" || exit 1;"#
        )
    };
    project.on("plan", &format!(r#"{} echo '{{"verify": "true"}}'"#, reads("long contract")));
    project.on("work", &format!("{} touch A.txt; finish", reads("long contract")));
    project.on("review", &format!(r#"{} echo '{{"complete": true}}'"#, reads("long requirement")));
    project.once(&["--max-repairs", "0"]).code(0);
    assert!(project.prompt("plan", 1).len() < 4 << 10);
    assert!(project.prompt("work A", 1).len() < 16 << 10 && project.prompt("review", 1).len() < 16 << 10);
    assert_eq!(project.sh("git ls-tree -r --name-only refs/looper/accepted"), "A.txt\nPROJECT.md");
}

#[test]
fn an_agent_that_stays_after_its_answer_is_ended_and_a_quiet_one_is_not() {
    let project = Project::with_tasks(&["quiet", "stays"]);
    project.on("work", "if [ $TASK = quiet ]; then echo Thinking; await_event 'stays: the task is done'; fi; touch $TASK.txt; finish; sleep 600");
    project.once(&["--exit-grace", "0.2", "--max-repairs", "0"]).code(0);
}

#[test]
fn the_first_installed_agent_is_used_and_its_usage_recorded() {
    let project = Project::with_tasks(&["A"]);
    project.once_built_in(&[], &[]).code(1).says("no coding agent is installed");
    project.install_replay("claude", &["success"]);
    project
        .once_built_in(&["--effort", "max"], &[("CLAUDE_MODEL", "sonnet"), ("CODEX_MODEL", "other")])
        .code(0)
        .says("2,700 tokens");
    assert_has(&project.note("claude-calls"), "--model sonnet --effort max --dangerously-skip-permissions");
    assert_eq!(
        (&project.receipt(0)["agent"], &project.receipt(0)["usage"]["reported_cost_usd"]),
        (&json!("claude"), &json!(0.0026))
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs bubblewrap")]
fn a_busy_provider_is_retried_within_a_bound_and_a_bad_login_pauses_the_run() {
    let project = Project::with_tasks(&["A"]);
    project.install_replay("codex", &["http-429", "http-500", "http-401", "http-503", "success"]);
    let arguments = ["--max-repairs", "0", "--rate-limit-delay", "0", "--rate-limit-max", "2", "--smart"];
    project.once_built_in(&arguments, &[]).code(2).says("provider failed 2 calls in a row");
    project.once_built_in(&arguments, &[]).code(2).says("codex login");
    project
        .once_built_in(&arguments, &[("CODEX_YOLO", "0")])
        .code(1)
        .says("inside bubblewrap but inside no other");
    let project = project.with_program("bwrap");
    project.once_built_in(&arguments, &[("CODEX_YOLO", "0")]).code(0);
    let calls = project.note("codex-calls");
    assert_has(
        calls.lines().next().unwrap(),
        r#"-m gpt-6.3-astra -c model_reasoning_effort="high" --dangerously-bypass"#,
    );
    assert_has(calls.lines().nth(4).unwrap(), "--sandbox workspace-write");
}

#[test]
fn chatter_after_the_final_event_does_not_keep_an_agent_alive() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        &format!("touch A.txt; cat '{TRANSCRIPTS}/codex/success.jsonl'; while sleep 0.02; do echo .; done"),
    );
    project.once(&["--exit-grace", "1", "--max-repairs", "0"]).code(0);
}
