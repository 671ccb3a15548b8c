//! The adapters against output recorded from the real CLIs, and the reading of replies.

mod events;
mod usage;

use std::path::Path;

use Expected::*;
use serde_json::Value;

use super::registry::adapter;
use super::*;
use crate::model::secrets::Masker;
use crate::model::{
    AgentChoice, BuiltInAgent, Diagnosis, Ending, OperationKind, Plan, Result, Review, Usage, WorkReply,
    WorkStatus,
};

#[derive(Debug, PartialEq)]
enum Expected {
    Done,
    InvalidReply,
    Transient,
    Unrecognised,
    Limit,
    /// Each with a word from its remedy.
    Account(&'static str),
    Unusable(&'static str),
    Failed,
}

const CLAUDE: &[(&str, i32, Expected)] = &[
    ("success", 0, Done),
    ("plan", 0, Done),
    ("resume", 0, Done),
    ("retry-then-success", 0, Done),
    ("usage-warning", 0, Done),
    ("two-results", 0, Done),
    ("subagent", 0, Done),
    ("background-task", 143, Done),
    ("no-structured-output", 0, InvalidReply),
    ("off-schema", 1, InvalidReply),
    ("http-429", 1, Transient),
    ("http-500", 1, Transient),
    ("http-529", 1, Transient),
    ("stream-cut", 1, Transient),
    ("unreachable", 1, Transient),
    ("http-401", 1, Account("Log in")),
    ("not-logged-in", 1, Account("Log in")),
    ("unknown-model", 1, Account("--model")),
    ("no-credit", 1, Account("credit")),
    ("usage-limit", 1, Limit),
    ("usage-limit-weekly", 1, Limit),
    ("bad-schema", 1, Unusable("up to date")),
    ("root-refusal", 1, Account("ordinary user")),
    ("context-too-long", 1, Failed),
    ("resume-missing", 1, Failed),
    ("sigint", 0, Failed),
    ("sigterm", 143, Failed),
    ("http-402", 1, Account("credit")),
    ("http-408", 1, Transient),
    ("request-timeout", 1, Transient),
    ("org-disabled", 1, Account("Log in")),
    ("spend-limit", 1, Limit),
    ("stream-error", 1, Unrecognised),
    ("unknown-error", 1, Unrecognised),
    ("too-large", 1, Failed),
    ("refusal", 1, Failed),
    ("max-tokens", 1, Failed),
    ("filtered", 1, Failed),
];

const CODEX: &[(&str, i32, Expected)] = &[
    ("success", 0, Done),
    ("apply-patch", 0, Done),
    ("plan", 0, Done),
    ("workspace-write", 0, Done),
    ("resume", 0, Done),
    ("retry-then-success", 0, Done),
    ("off-schema", 0, InvalidReply),
    ("http-429", 1, Transient),
    ("http-500", 1, Transient),
    ("http-503", 1, Transient),
    ("stream-cut", 1, Transient),
    ("unreachable-bounded", 1, Transient),
    ("fail-after-tool", 1, Transient),
    ("http-401", 1, Account("Log in")),
    ("not-logged-in", 1, Account("Log in")),
    ("unknown-model", 1, Account("--model")),
    ("no-credit", 1, Account("credit")),
    ("usage-limit", 1, Limit),
    ("usage-limit-weekly", 1, Limit),
    ("bad-schema", 1, Unusable("schema")),
    ("resume-missing", 1, Unusable("up to date")),
    ("context-too-long", 1, Failed),
    ("sigint", 1, Failed),
    ("sigterm", 1, Failed),
    ("unreachable", 1, Failed),
    ("subagent", 0, Done),
    ("rate-limit", 1, Transient),
    ("http-402", 1, Account("credit")),
    ("out-of-credits", 1, Account("credit")),
    ("spend-cap", 1, Account("spending")),
    ("upgrade-required", 1, Account("plan")),
    ("unknown-error", 1, Unrecognised),
    ("refusal", 1, Failed),
    ("invalid-prompt", 1, Failed),
];

const OPENCODE: &[(&str, i32, Expected)] = &[
    ("success", 0, Done),
    ("plan", 0, Done),
    ("resume", 0, Done),
    ("http-429", 1, Transient),
    ("http-401", 1, Account("Log in")),
    ("not-logged-in", 1, Account("Log in")),
    ("unknown-model", 1, Account("--model")),
    ("no-credit", 1, Account("credit")),
    ("no-quota", 1, Account("credit")),
    ("usage-limit", 1, Limit),
    ("sigterm", 143, Failed),
    ("subagent", 0, Done),
    ("compaction", 0, Done),
    ("stop-with-tools", 0, Done),
    ("unknown-error", 1, Unrecognised),
    ("context-too-long", 1, Failed),
];

const GEMINI: &[(&str, i32, Expected)] = &[
    ("success", 0, Done),
    ("plan", 0, Done),
    ("resume", 0, Done),
    ("http-429", 173, Transient),
    ("http-503", 247, Transient),
    ("unreachable", 1, Transient),
    ("daily-quota", 173, Limit),
    ("quota-reset", 173, Limit),
    ("long-delay", 173, Limit),
    ("bad-key", 144, Account("Log in")),
    ("http-403", 147, Account("Log in")),
    ("not-logged-in", 41, Account("Log in")),
    ("unknown-model", 1, Account("--model")),
    ("untrusted", 55, Unusable("up to date")),
    ("sigterm", 143, Failed),
    ("default-model", 0, Done),
    ("unknown-error", 144, Unrecognised),
];

/// Not recordings: these were written from its documentation.
const ZCODE: &[(&str, i32, Expected)] = &[("success", 0, Done), ("no-result", 1, Unrecognised)];

type Cases = &'static [(&'static str, i32, Expected)];
const RECORDED: [(&str, Cases); 5] =
    [("codex", CODEX), ("claude", CLAUDE), ("opencode", OPENCODE), ("gemini", GEMINI), ("zcode", ZCODE)];

/// Each as its agent, its case and its exit code.
fn all_recordings() -> impl Iterator<Item = (&'static str, &'static str, i32)> {
    RECORDED
        .into_iter()
        .flat_map(|(kind, cases)| cases.iter().map(move |(case, code, _)| (kind, *case, *code)))
}

fn custom() -> AgentChoice {
    AgentChoice::Command("wrapper".into())
}

fn conclude(agent: &AgentChoice, stdout: &str, code: i32) -> (Answer, Usage) {
    listen(agent, stdout).conclude(&ProcessEnd { ending: Ending::Exited(code), lingered: false, stderr: "" })
}

fn built_in(kind: &'static str) -> AgentChoice {
    AgentChoice::BuiltIn(BuiltInAgent {
        name: crate::model::AgentName::of(kind),
        program: kind.into(),
        model: None,
        effort: None,
        sandboxed: false,
    })
}

fn recording(kind: &str, file: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/transcripts").join(kind);
    std::fs::read_to_string(folder.join(file)).unwrap_or_default()
}

/// In small pieces, as a pipe would deliver it.
fn listen(agent: &AgentChoice, stdout: &str) -> Transcript {
    let mut transcript = Transcript::new(agent);
    for piece in stdout.as_bytes().chunks(97) {
        transcript.feed(piece);
    }
    transcript
}

fn replay(agent: &AgentChoice, kind: &'static str, case: &str, code: i32) -> (Answer, Usage) {
    let stderr = &recording(kind, &format!("{case}.stderr"));
    listen(agent, &recording(kind, &format!("{case}.jsonl"))).conclude(&ProcessEnd {
        ending: Ending::Exited(code),
        lingered: false,
        stderr,
    })
}

fn parse<R: Reply>(text: &str) -> Result<R, String> {
    parse_reply(text, &Masker::new([]).unwrap())
}

#[test]
fn every_recorded_call_is_read_as_what_it_was() {
    // The others share the adapter for the Agent Client Protocol, which `scripts/test-agents` runs.
    assert_eq!(names()[..RECORDED.len()], RECORDED.map(|(kind, _)| kind));
    for (kind, cases) in RECORDED {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/transcripts").join(kind);
        let recorded = folder
            .read_dir()
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().path().extension().unwrap() == "jsonl");
        assert_eq!(recorded.count(), cases.len(), "a recording of {kind:?} has no case");
        for (case, code, expected) in cases {
            let answer = replay(&built_in(kind), kind, case, *code).0;
            let matches = match (&answer, expected) {
                (Ok(text), Done) => {
                    parse::<WorkReply>(text).is_ok_and(|reply| reply.summary == "Wrote hello.txt")
                }
                (Ok(text), InvalidReply) => parse::<WorkReply>(text).is_err(),
                (Err(AgentError::UsageLimit { .. }), Limit)
                | (Err(AgentError::Unrecognised(_)), Unrecognised) => true,
                (Err(AgentError::Account(problem)), Account(hint))
                | (Err(AgentError::Unusable(problem)), Unusable(hint)) => problem.remedy.contains(hint),
                (Err(AgentError::Transient(_)), Transient) | (Err(AgentError::Failed(_)), Failed) => true,
                _ => false,
            };
            assert!(matches, "{kind:?} {case}: expected {expected:?}, got {answer:?}");
        }
    }
}

#[test]
fn a_custom_command_that_wraps_a_known_cli_is_unwrapped() {
    let command = custom();
    for (kind, case, code) in all_recordings() {
        // Without an event, nothing says which CLI it was.
        if !recording(kind, &format!("{case}.jsonl")).is_empty() {
            assert_eq!(
                replay(&command, kind, case, code),
                replay(&built_in(kind), kind, case, code),
                "{kind} {case}"
            );
        }
    }
    let result: Value =
        serde_json::from_str(recording("claude", "success.jsonl").lines().last().unwrap()).unwrap();
    for stdout in [result.to_string(), format!("{result:#}\n"), format!("[{{\"type\":\"system\"}},{result}]")]
    {
        let end = ProcessEnd { ending: Ending::SUCCESS, lingered: false, stderr: "" };
        assert_eq!(listen(&command, &stdout).conclude(&end), replay(&command, "claude", "success", 0));
    }
}

fn is_workers_reply(text: &str) -> bool {
    ends_in_reply::<WorkReply>(text, &Masker::new([]).unwrap())
}

#[test]
fn only_a_final_answer_counts_as_having_answered() {
    let has_answered =
        |kind, case| listen(&built_in(kind), &recording(kind, case)).has_answered(is_workers_reply);
    assert!(has_answered("claude", "background-task.jsonl"));
    assert!(!has_answered("claude", "sigterm.jsonl"));
    assert!(!has_answered("codex", "unreachable.jsonl"));
    assert!(has_answered("opencode", "compaction.jsonl") && has_answered("gemini", "success.jsonl"));
    assert!(!has_answered("opencode", "sigterm.jsonl") && !has_answered("gemini", "sigterm.jsonl"));
    assert!(!has_answered("zcode", "no-result.jsonl"));
    let command = AgentChoice::Command("agent".into());
    assert!(listen(&command, "```json\n{\"status\": \"done\"}\n```\n").has_answered(is_workers_reply));
    assert!(!listen(&command, "{\"tasks\": []}\n").has_answered(is_workers_reply));
    assert!(
        !listen(&command, "I will end with {\"status\": \"done\"} later\n").has_answered(is_workers_reply)
    );
    assert!(!listen(&command, "{\"status\": \"compiling\"}\n").has_answered(is_workers_reply));
}

#[test]
fn the_reply_is_the_last_whole_object() {
    let status = |text| parse::<WorkReply>(text).map(|reply| reply.status);
    assert_eq!(
        status(r#"{"status":"blocked"} no { wait } ```{"status":"done","summary":null}``` bye"#),
        Ok(WorkStatus::Done)
    );
    assert_eq!(
        status(r#"{"summary":"a } b","follow_ups":[{"title":"x"}],"status":"done"}"#),
        Ok(WorkStatus::Done)
    );
    assert!(status("All done!").unwrap_err().contains("no JSON"));
    assert!(status(r#"{"status":"finished"}"#).unwrap_err().starts_with("status: unknown variant"));
    assert!(parse::<Plan>(r#"{"tasks":[{"id":"T1"},{"id":"#).is_err(), "a part of a cut-off reply passed");
    assert!(
        parse::<Plan>(r#"{"error":"overloaded"}"#).is_err() && parse::<Review>(r#"{"error":1}"#).is_err()
    );
    assert!(parse::<Plan>(&format!(r#"{{"verify":"test ghp_{}"}}"#, "a".repeat(36))).is_err());
    assert!(parse::<Review>(r#"{"complete":"yes"}"#).is_err());
    assert!(parse::<Review>(r#"{"findings":[{"details":"untitled"}]}"#).is_err());
}

/// Were each brace read to the end, this would not finish.
#[test]
fn megabytes_of_unclosed_json_are_read_about_once() {
    for unclosed in [r#"{"a":"#, r#"{"a":["#, "{"] {
        let text = format!(r#"{} oops {{"status": "done"}}"#, unclosed.repeat(300_000));
        assert!(parse::<WorkReply>(&text).is_ok(), "{unclosed}");
    }
}

#[test]
fn schemas_follow_the_strict_rules() {
    fn check(schema: &Value) {
        for keyword in ["$schema", "$ref", "allOf", "anyOf", "oneOf", "not", "if", "default"] {
            assert!(schema.get(keyword).is_none(), "{keyword} in {schema}");
        }
        assert!(schema.get("type").is_some(), "{schema}");
        if let Some(properties) = schema.get("properties").and_then(Value::as_object) {
            assert_eq!(schema["required"], properties.keys().cloned().collect::<Value>());
            assert_eq!(schema["additionalProperties"], false);
            properties.values().for_each(check);
        }
        schema.get("items").into_iter().for_each(check);
    }
    for schema in [schema::<Plan>(), schema::<WorkReply>(), schema::<Diagnosis>(), schema::<Review>()] {
        check(&serde_json::from_str(&schema).unwrap());
    }
}

#[test]
fn a_placeholder_is_one_argument_and_never_shell_text() {
    let path = Path::new("/a b/prompt.txt");
    let call = Call {
        max_cost_usd: None,
        backend: None,
        resume: None,
        role: OperationKind::Work,
        prompt: "$(boom) 'x'",
        prompt_file: path,
        schema: "",
        schema_file: path,
        context_dir: path,
        workspace: path,
        checkouts: &[],
    };
    let of = |command: &str| invocation(&AgentChoice::Command(command.into()), &call).unwrap();
    let direct = of(r#"agent --say 'a; b' "{prompt}" {prompt_file} x{prompt}"#);
    assert_eq!(direct.arguments, ["--say", "a; b", "$(boom) 'x'", "/a b/prompt.txt", "x{prompt}"]);
    assert_eq!((direct.script, direct.transport), (None, Transport::Argument));
    assert_eq!(
        of("A=1 agent {prompt_file}|tee 'a {prompt} b'").script.unwrap(),
        r#"A=1 agent "$LOOPER_PROMPT_FILE"|tee 'a {prompt} b'"#
    );
}
