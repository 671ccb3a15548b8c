//! OpenCode, Gemini, zcode and the Agent Client Protocol through the real binary, and the usage that ends up in a receipt.

use serde_json::{Value, json};

use crate::support::*;

/// Takes the flags that zcode's documentation lists and refuses any other, as that says it does. It is
/// written from the documentation alone: the real program was never run.
const ZCODE_STAND_IN: &str = r#"
    while [ $# -gt 0 ]; do
        case $1 in
        --prompt) printf %s "$2" > "$TEST/zcode-prompt"; shift 2 ;;
        --cwd) cd "$2"; shift 2 ;;
        --mode | --output-format | --disallowed-tools) shift 2 ;;
        --no-color) shift ;;
        *) echo "Error: unknown option $1" >&2; exit 1 ;;
        esac
    done"#;

/// A program of that name that runs `script`, does the task and prints the agent's successful transcript.
fn install(project: &Project, name: &str, script: &str) {
    project.install(name, &format!("{script}\ntouch hello.txt; cat '{TRANSCRIPTS}/{name}/success.jsonl'"));
}

/// The installed agent works, and the scripted one plans and reviews. Returns the receipt.
fn finish(project: &Project, variables: &[(&str, &str)]) -> Value {
    let reviewer = project.scripted_agent();
    let mut looper = project.plain_looper(&["--once", "--login-shell", "off", "--max-repairs", "0"]);
    Running::start(looper.args(["--review-agent-cmd", &reviewer]).envs(variables.iter().copied()))
        .wait()
        .code(0);
    assert!(project.has("hello.txt"));
    project.receipt(0)
}

#[test]
fn zcode_gets_its_prompt_as_an_argument_and_no_model() {
    let project = Project::with_tasks(&["A"]);
    install(&project, "zcode", ZCODE_STAND_IN);
    let receipt = finish(&project, &[("LOOPER_MODEL", "glm-5"), ("LOOPER_EFFORT", "high")]);
    assert_eq!((&receipt["agent"], &receipt["usage"]["tokens"]), (&json!("zcode"), &Value::Null));
    let finished = &project.events("work-finished")[0];
    assert_eq!(finished["data"]["summary"], "Wrote hello.txt");
    assert_eq!(project.note("zcode-prompt"), project.evidence(finished, "prompt.txt"));
    assert_has(&project.note("zcode-prompt"), "cannot_satisfy");
    let record: Value = serde_json::from_str(&project.evidence(finished, "invocation.json")).unwrap();
    assert_eq!((&record["transport"], &record["argv"][2]), (&json!("argument"), &json!("{prompt}")));
}

#[test]
fn opencode_comes_before_gemini_and_is_priced_from_the_settings() {
    let project = Project::with_tasks(&["A"]);
    install(&project, "gemini", "exit 1");
    install(&project, "opencode", r#"echo "$*" > "$TEST/arguments""#);
    project.write(
        "looper.toml",
        "[prices.'local/mine']\ninput = 5000\noutput = 20000\ncache_read = 2000\ncache_write = 20000\n",
    );
    let receipt = finish(&project, &[("OPENCODE_MODEL", "local/mine")]);
    assert_has(&project.note("arguments"), "-m local/mine --auto");
    let usage = &receipt["usage"];
    assert_eq!((&usage["estimated_cost_usd"], &usage["reported_cost_usd"]), (&json!(15.0), &json!(0.0042)));
    assert_eq!(usage["models"][0]["estimate"]["prices"]["revision"], "settings");
}

#[test]
fn codex_names_its_model_in_its_session_file_under_codex_home() {
    let project = Project::with_tasks(&["A"]);
    let home = project.test.join("codex-home");
    let script = format!(
        r#"thread=$(sed -n 's/.*"thread_id":"\(.*\)".*/\1/p' '{TRANSCRIPTS}/codex/success.jsonl')
        day="$CODEX_HOME/sessions/2026/12/26"; mkdir -p "$day"
        sed s/priority/default/ '{TRANSCRIPTS}/codex-rollout/fail-after-tools.jsonl' > "$day/rollout-0-$thread.jsonl""#
    );
    install(&project, "codex", &script);
    let used = &finish(&project, &[("CODEX_HOME", home.to_str().unwrap())])["usage"]["models"][0];
    assert_eq!((&used["model"], &used["agent_provider"]), (&json!("gpt-6.3-astra"), &json!("openai")));
    assert_eq!(used["tokens"], json!({"input": 200, "cache_read": 2000, "cache_write": 400, "output": 100}));
    assert_has(used["estimate"]["prices"]["revision"].as_str().unwrap(), "genai-prices");
}

#[test]
fn an_acp_agent_gets_each_roles_model_and_resumes_a_schedules_conversation() {
    let project = Project::with_tasks(&["A"]);
    project.install("speaker", include_str!("support/acp-agent.sh"));
    let run = || {
        let flags = ["--once", "--agent", "acp:speaker", "--model", "small", "--plan-model", "big"];
        Running::start(&mut project.plain_looper(&flags)).wait().code(0);
        project.sh("cat $TEST/acp-requests; rm $TEST/acp-requests")
    };
    assert_has(&run(), "plan session/set_model maker/big\n");

    project.add_schedule(
        "j",
        &["--idle", "--prompt", "Go", "--verify", "true", "--keep-context", "--max-runs", "2"],
    );
    let requests = run();
    let of_workers: Vec<_> = requests.lines().filter_map(|line| line.strip_prefix("work session/")).collect();
    assert_eq!(of_workers, ["new", "set_model small", "prompt", "load", "set_model small", "prompt"]);
}

#[test]
fn a_model_that_a_command_cannot_be_given_is_named_at_the_start() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["--plan-only", "--plan-model", "big"]).code(0).says("`plan_model` has no effect");
}
