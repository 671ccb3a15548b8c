//! What each agent reports of its use.

use super::*;
use crate::model::{AgentChoice, BuiltInAgent, ModelUse, Tokens, Usage};

/// Each recorded model reply billed the same.
fn replies(n: u64) -> Option<Tokens> {
    Some(Tokens { input: 100 * n, cache_read: 1000 * n, cache_write: 200 * n, output: 50 * n })
}

fn usage(kind: &'static str, case: &str) -> Usage {
    replay(&built_in(kind), kind, case, 0).1
}

fn only_model(agent: &AgentChoice, stdout: &str) -> ModelUse {
    let [used] = conclude(agent, stdout, 0).1.models.try_into().unwrap();
    used
}

fn asked_for(kind: &'static str, model: &str) -> AgentChoice {
    let AgentChoice::BuiltIn(agent) = built_in(kind) else { panic!() };
    AgentChoice::BuiltIn(BuiltInAgent { model: Some(model.into()), ..agent })
}

#[test]
fn usage_counts_each_token_once() {
    assert_eq!(usage("codex", "success").tokens, replies(2));
    assert_eq!(usage("claude", "success").tokens, replies(2));
    assert_eq!(usage("claude", "two-results").tokens, replies(4));
    assert_eq!(usage("claude", "subagent").tokens, replies(4));
    assert_eq!(usage("opencode", "success").tokens, replies(2));
    // Google has no cache writes, and 40 of the output were thinking.
    let gemini = Tokens { input: 600, cache_read: 2000, cache_write: 0, output: 100 };
    assert_eq!(usage("gemini", "success").tokens, Some(gemini));

    let thinking =
        recording("opencode", "success.jsonl").replace(r#"50,"reasoning":0"#, r#"30,"reasoning":20"#);
    assert_eq!(conclude(&built_in("opencode"), &thinking, 0).1.tokens, replies(2));
}

#[test]
fn a_failed_call_keeps_what_it_reported_and_nothing_is_made_up() {
    assert_eq!(usage("claude", "sigint").tokens, replies(1));
    assert_eq!(usage("claude", "usage-limit-weekly").tokens, replies(1));
    let first_step: String = recording("opencode", "success.jsonl").split_inclusive('\n').take(3).collect();
    for stdout in
        [&first_step, first_step.trim_end(), &(first_step.clone() + &recording("opencode", "http-429.jsonl"))]
    {
        assert_eq!(conclude(&built_in("opencode"), stdout, 1).1.tokens, replies(1));
    }
    // With no result, the requests that it has printed count.
    let begun = Tokens { input: 100, cache_read: 1000, cache_write: 200, output: 1 };
    assert_eq!(usage("claude", "sigterm").tokens, Some(begun));
    for (kind, case) in
        [("codex", "sigint"), ("opencode", "sigterm"), ("gemini", "sigterm"), ("zcode", "success")]
    {
        assert_eq!(usage(kind, case), Usage { calls: 1, unmeasured_calls: 1, ..Usage::default() }, "{kind}");
    }
}

#[test]
fn a_model_is_named_by_the_agent_or_by_the_request_and_never_assumed() {
    let named = |agent: &AgentChoice| {
        let used = only_model(agent, &recording(agent.name().as_ref(), "success.jsonl"));
        [used.agent_provider, used.model].map(Option::unwrap_or_default)
    };
    assert_eq!(named(&asked_for("claude", "sonnet")), ["firstParty", "claude-sonnet-5-6"]);
    assert_eq!(named(&asked_for("gemini", "pro")), ["", "gemini-2.5-pro"]);
    assert_eq!(named(&asked_for("codex", "gpt-6-astra")), ["", "gpt-6-astra"]);
    assert_eq!(named(&asked_for("opencode", "openrouter/z-ai/glm-5")), ["openrouter", "z-ai/glm-5"]);
    assert_eq!([named(&built_in("codex")), named(&built_in("opencode"))], [["", ""], ["", ""]]);
}

#[test]
fn a_reported_cost_is_kept_with_its_basis() {
    let cost = |kind, stdout: &str| {
        let used = only_model(&built_in(kind), stdout);
        (used.reported_cost_usd, used.reported_cost_basis)
    };
    assert_eq!(cost("claude", &recording("claude", "success.jsonl")), (Some(0.0026), Some("list".into())));
    let opencode = recording("opencode", "success.jsonl");
    assert_eq!(cost("opencode", &opencode), (Some(0.0042), None));
    assert_eq!(cost("opencode", &opencode.replace("0.0021", "0")), (None, None));
}

#[test]
fn claude_tells_what_changes_its_price() {
    let billing = |from, to| {
        only_model(&built_in("claude"), &recording("claude", "success.jsonl").replace(from, to)).billing
    };
    let kept_for_an_hour = billing(r#"1hInputTokens":0"#, r#"1hInputTokens":300"#);
    assert_eq!((kept_for_an_hour.cache_write_1h, kept_for_an_hour.largest_input), (300, Some(1_000_000)));
    assert!(!kept_for_an_hour.is_unpriceable);
    assert!(billing(r#""speed":"standard""#, r#""speed":"fast""#).is_unpriceable);
    assert!(billing(r#""service_tier":"standard""#, r#""service_tier":"priority""#).is_unpriceable);
}

#[test]
fn counts_that_make_no_sense_cost_no_answer() {
    let count = regex::Regex::new(r#"("(input|input_tokens|inputTokens)"):[0-9]+"#).unwrap();
    for kind in ["codex", "claude", "opencode", "gemini"] {
        let (agent, stdout) = (built_in(kind), recording(kind, "success.jsonl"));
        for odd in ["-1", "1.5", "\"many\"", "null"] {
            let read = conclude(&agent, &count.replace_all(&stdout, format!("$1:{odd}")), 0);
            assert_eq!((read.0, read.1.tokens), (conclude(&agent, &stdout, 0).0, None), "{kind} {odd}");
        }
        let huge = conclude(&agent, &count.replace_all(&stdout, format!("$1:{}", u64::MAX)), 0).1;
        assert_eq!(
            estimate(huge, &Default::default(), jiff::Timestamp::MAX).tokens.unwrap().total(),
            u64::MAX
        );
    }
}

#[test]
fn a_command_that_falls_back_to_another_cli_has_its_answer_and_the_tokens_of_both() {
    let stdout = recording("claude", "usage-limit-weekly.jsonl") + &recording("opencode", "success.jsonl");
    let (answer, usage) = conclude(&custom(), &stdout, 0);
    assert!(is_workers_reply(&answer.unwrap()));
    assert_eq!((usage.calls, usage.tokens), (1, replies(3)));
}

#[test]
fn a_command_that_starts_a_cli_several_times_is_charged_for_each() {
    for (kind, id) in [("codex", "thread_id"), ("claude", "session_id")] {
        let once = recording(kind, "success.jsonl");
        let again = once.replace(&format!(r#""{id}":""#), &format!(r#""{id}":"other-"#));
        let total = |stdout: &str| conclude(&custom(), stdout, 0).1.tokens.unwrap().total();
        assert_eq!(total(&(once.clone() + &again)), 2 * total(&once), "{kind}");
    }
}

/// With these files in the agent's home, each given by its path there and its recording.
fn usage_with_files(kind: &'static str, case: &str, files: &[(String, String)]) -> Usage {
    let home = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = home.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    let mut transcript = listen(&built_in(kind), &recording(kind, &format!("{case}.jsonl")));
    transcript.kept_home = home.path().into();
    transcript.usage()
}

fn first_event(stdout: &str) -> Value {
    serde_json::from_str(stdout.lines().next().unwrap()).unwrap()
}

#[test]
fn codex_is_charged_for_its_subagents_and_for_no_other_session() {
    let [parent, subagent] = ["parent.jsonl", "subagent.jsonl"].map(|name| recording("codex-rollout", name));
    let id = |text: &str| first_event(text)["payload"]["id"].as_str().unwrap().to_owned();
    let stranger = subagent.replace(&id(&parent), "another").replace(&id(&subagent), &"f".repeat(36));
    let files = [parent, subagent, stranger]
        .map(|text| (format!(".codex/sessions/2027/01/01/rollout-0-{}.jsonl", id(&text)), text));
    let [used] = usage_with_files("codex", "subagent", &files).models.try_into().unwrap();
    assert_eq!((Some(used.tokens), used.billing.requests.len()), (replies(7), 7));
    assert_eq!(usage("codex", "subagent").tokens, replies(4));
}

#[test]
fn opencode_is_charged_once_for_each_request_and_names_its_model() {
    let used = only_model(&built_in("opencode"), &recording("opencode", "subagent.jsonl"));
    assert_eq!((Some(used.tokens), used.model.as_deref()), (replies(5), Some("claude-sonnet-4-5")));
    assert!((used.reported_cost_usd.unwrap() - 5.0 * 0.0021).abs() < 1e-9);
}

#[test]
fn a_default_gemini_call_is_priced_although_its_total_passes_a_price_tier() {
    let session = first_event(&recording("gemini", "default-model.jsonl"))["session_id"].clone();
    let path = format!(".gemini/tmp/project/chats/session-0-{:.8}.jsonl", session.as_str().unwrap());
    let priced = |files: &[_]| {
        let usage = usage_with_files("gemini", "default-model", files);
        estimate(usage, &Default::default(), "2027-01-01T00:00:00Z".parse().unwrap())
    };
    let (with_file, without) =
        (priced(&[(path, recording("gemini-session", "default-model.jsonl"))]), priced(&[]));
    assert_eq!((with_file.has_known_cost(), without.has_known_cost()), (true, false));
    assert_eq!((with_file.tokens, with_file.models.len()), (without.tokens, 2));
}
