//! Whose events a line holds, and what they show while the agent runs.

use jiff::Timestamp;

use super::*;
use crate::model::{Ending, Usage};

fn stdout(kind: &'static str, case: &str) -> String {
    recording(kind, &format!("{case}.jsonl"))
}

#[test]
fn no_adapter_takes_a_line_of_another_cli() {
    for (kind, case, _) in all_recordings() {
        for name in names() {
            let mut adapter = adapter(name).unwrap();
            for line in stdout(kind, case).lines() {
                assert_eq!(
                    adapter.read(line.as_bytes()).is_some(),
                    name == kind,
                    "{name} on {kind} {case}: {line}"
                );
            }
        }
    }
}

#[test]
fn a_custom_agents_own_output_is_left_as_it_is() {
    for output in [
        r#"{"status":"done","summary":"Did it"}"#,
        r#"{"type":"result","status":"done","summary":"Did it"}"#,
        r#"{"type":"result","status":"success","complete":true}"#,
        r#"{"type":"text","part":{"text":"x"},"status":"done"}"#,
        r#"{"type":"user","status":"done"}"#,
        r#"{"type":"error","message":"try again"}"#,
        r#"{"response":"Did it","status":"done"}"#,
    ] {
        assert!(
            names().into_iter().all(|name| adapter(name).unwrap().read(output.as_bytes()).is_none()),
            "{output}"
        );
        let line = format!("{output}\n");
        assert!(Transcript::new(&custom()).feed(line.as_bytes()).is_progress);
        assert_eq!(conclude(&custom(), &line, 0), (Ok(line), Usage::of_call(Vec::new())));
    }
}

#[test]
fn retry_notices_are_not_progress_however_they_are_cut() {
    // The lines that are not progress, counted from 0.
    for (kind, case, notices) in [
        ("claude", "http-429", 1..11),
        ("claude", "usage-warning", 3..4),
        ("codex", "unreachable", 2..17),
        ("codex", "retry-then-success", 2..4),
        ("opencode", "success", 0..0),
        ("gemini", "success", 0..0),
        ("zcode", "success", 0..0),
    ] {
        for (agent, size) in [(built_in(kind), 7), (custom(), 7), (built_in(kind), usize::MAX)] {
            let mut transcript = Transcript::new(&agent);
            for (index, line) in stdout(kind, case).split_inclusive('\n').enumerate() {
                let progress =
                    line.as_bytes().chunks(size).filter(|piece| transcript.feed(piece).is_progress).count();
                assert_eq!(progress == 0, notices.contains(&index), "{kind} {case} {index}");
            }
        }
    }
}

#[test]
fn an_error_that_the_agent_may_outlive_is_not_progress() {
    let warning = "{\"type\":\"error\",\"severity\":\"warning\",\"message\":\"Loop detected\"}\n";
    for (kind, error) in [("opencode", stdout("opencode", "http-429").as_str()), ("gemini", warning)] {
        let mut transcript = listen(&built_in(kind), &stdout(kind, "sigterm"));
        assert_eq!(transcript.feed(error.as_bytes()), OutputSummary::default(), "{kind}");
    }
}

#[test]
fn anything_beside_a_retry_notice_is_progress() {
    let notice = "{\"type\":\"error\",\"message\":\"Reconnecting... 1/5\"}\n";
    for other in ["compiling\n", ".", "{\"type\":\"item.updated\"}\n"] {
        let mut transcript = listen(&custom(), &stdout("codex", "unreachable"));
        assert_eq!(
            transcript.feed(notice.as_bytes()),
            OutputSummary {
                activity: Some("retrying its request".into()),
                is_progress: false,
                is_retrying: Some(true)
            }
        );
        assert!(transcript.feed(format!("{notice}{other}").as_bytes()).is_progress, "{other}");
    }
    assert!(Transcript::new(&custom()).feed(b"{\"half\":").is_progress);
}

#[test]
fn activity_names_a_tool_and_nothing_that_it_was_given() {
    let activities = |kind, stdout: &str| -> Vec<String> {
        let mut transcript = Transcript::new(&built_in(kind));
        stdout.split_inclusive('\n').filter_map(|line| transcript.feed(line.as_bytes()).activity).collect()
    };
    for (kind, case, _) in all_recordings() {
        assert!(!activities(kind, &stdout(kind, case)).concat().contains("hello"), "{kind} {case}");
    }
    for (kind, tool) in [("claude", "Bash"), ("opencode", "bash"), ("gemini", "run_shell_command")] {
        let stdout = stdout(kind, "success");
        assert!(activities(kind, &stdout).contains(&format!("using {tool}")), "{kind}");
        let invented = activities(kind, &stdout.replace(&format!(":\"{tool}\""), ":\"cat secret.txt\""));
        assert!(invented.contains(&"using a tool".into()) && !invented.concat().contains("secret"), "{kind}");
    }
}

#[test]
fn a_usage_limit_has_the_reset_that_the_agent_stated() {
    let reset = |kind, stdout: &str| match conclude(&built_in(kind), stdout, 1).0 {
        Err(AgentError::UsageLimit { resets_at, .. }) => resets_at.map(Timestamp::as_second),
        other => panic!("{other:?}"),
    };
    let five_hours = stdout("claude", "usage-limit");
    assert_eq!(reset("claude", &five_hours), Some(1798223877));
    assert_eq!(reset("claude", &stdout("claude", "usage-limit-weekly")), Some(1798475877));
    assert_eq!(reset("claude", &five_hours.replace("usage_limit_reached", "other")), Some(1798223877));
    assert_eq!(reset("claude", &five_hours.replace(r#""status":"rejected""#, r#""status":"allowed""#)), None);
    assert_eq!(reset("claude", &five_hours.replace("1798223877", &i64::MAX.to_string())), None);
    assert_eq!(reset("opencode", &stdout("opencode", "usage-limit")), Some(1798272000));
    let second = |time: &str| Some(time.parse::<Timestamp>().unwrap().as_second());
    assert_eq!(reset("claude", &stdout("claude", "spend-limit")), second("2027-02-01T00:00:00Z"));
    let long_delay = stdout("gemini", "long-delay");
    assert_eq!(reset("gemini", &stdout("gemini", "quota-reset")), second("2026-12-26T06:30:49Z"));
    assert_eq!(reset("gemini", &long_delay), second("2026-12-26T05:23:19Z"));
    assert_eq!(reset("gemini", &long_delay.replace("3600s", "600.5s")), second("2026-12-26T04:33:20Z"));
    assert_eq!(reset("gemini", &stdout("gemini", "daily-quota")), None);
    let short_delay = conclude(&built_in("gemini"), &long_delay.replace("3600s", "60s"), 173).0;
    assert!(matches!(short_delay, Err(AgentError::Transient(_))));
    let local = jiff::civil::datetime(2026, 12, 29, 1, 37, 0, 0)
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .unwrap();
    assert_eq!(reset("codex", &stdout("codex", "usage-limit-weekly")), Some(local.timestamp().as_second()));
}

#[test]
fn what_an_agent_says_or_reads_is_never_taken_for_a_failure() {
    let alarming =
        "hit your usage limit, exhausted your daily quota, unexpected status 401, API key not valid";
    for kind in ["codex", "claude", "opencode", "gemini"] {
        let cut_off = stdout(kind, "success").replace("echo hello", alarming);
        let cut_off = &cut_off[..cut_off.trim_end().rfind('\n').unwrap()];
        let end = ProcessEnd { ending: Ending::Exited(1), lingered: false, stderr: alarming };
        assert!(
            matches!(listen(&built_in(kind), cut_off).conclude(&end).0, Err(AgentError::Failed(_))),
            "{kind}"
        );
    }
}

#[test]
fn geminis_answer_is_what_it_said_after_its_last_tool() {
    let says =
        |text: &str| format!(r#"{{"type":"message","role":"assistant","content":"{text}","delta":true}}"#);
    let recorded = stdout("gemini", "success");
    let [init, prompt, tool, tool_result, _, result] = recorded.lines().collect::<Vec<_>>()[..] else {
        panic!()
    };
    let answer = |lines: &[&str]| conclude(&built_in("gemini"), &lines.join("\n"), 0).0;
    assert_eq!(
        answer(&[init, prompt, &says("First"), tool, tool_result, &says("Do"), &says("ne"), result]),
        Ok("Done".into())
    );
    assert_eq!(answer(&[init, prompt, result]), Ok(String::new()));
}

#[test]
fn opencode_may_go_on_after_an_error_and_end_without_stop() {
    let (error, success, agent) =
        (stdout("opencode", "unknown-model"), stdout("opencode", "success"), built_in("opencode"));
    let reply = conclude(&agent, &success, 0).0;
    assert!(!listen(&agent, &error).has_final_event());
    assert_eq!(conclude(&agent, &(error.clone() + &success.replace(r#""stop""#, r#""other""#)), 0).0, reply);
    // A model that has answered exists.
    assert!(matches!(
        conclude(&agent, &(stdout("opencode", "sigterm") + &error), 1).0,
        Err(AgentError::Unrecognised(_))
    ));
}

#[test]
fn opencode_has_not_answered_at_a_stop_that_more_steps_follow() {
    let agent = built_in("opencode");
    for case in ["compaction", "stop-with-tools"] {
        let (recorded, mut so_far) = (stdout("opencode", case), String::new());
        for line in recorded.trim_end().rsplit_once('\n').unwrap().0.split_inclusive('\n') {
            so_far += line;
            assert!(!listen(&agent, &so_far).has_answered(is_workers_reply), "{case}: {line}");
            assert!(conclude(&agent, &so_far, 143).0.is_err(), "{case}: {line}");
        }
        assert!(so_far.contains(r#""reason":"stop""#));
    }
    let failed_later = stdout("opencode", "success") + &stdout("opencode", "http-429");
    assert!(matches!(conclude(&agent, &failed_later, 1).0, Err(AgentError::Transient(_))));
}
