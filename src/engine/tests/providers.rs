//! Failures of an agent or its provider, which no task pays for.

use serde_json::json;

use super::harness::*;
use crate::model::*;

#[test]
fn a_broken_launcher_blocks_no_task() {
    let ids = ["A", "B", "C", "D", "E"];
    let mut looper = Looper::with_tasks(&ids);
    let scopes = ids.map(|id| json!({"task_id": id, "writes": ["src/**"]}));
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));
    looper.always("work", Answer::Fails(&[], Failure::AgentFailed { message: "launcher: bad flag".into() }));

    assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
    assert_has(&looper.attention(), "launcher: bad flag");
    assert_eq!(looper.calls(), ["plan", "work A", "work B"]);
    assert!(looper.events("repair").is_empty() && looper.events("blocked").is_empty());
}

#[test]
fn a_diagnosis_that_only_retries_too_shows_an_outage_which_costs_no_repair() {
    let mut looper = Looper::with_tasks(&["A"]);
    let retrying = Answer::Fails(&[], Failure::Idle { retrying: true });
    looper.always("work", retrying.clone()).always("diagnose", retrying);
    looper.setup.settings.rate_limit_max = 1;

    assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
    assert_has(&looper.attention(), "only retried its request");
    assert_eq!(looper.calls(), ["plan", "work A", "work A", "diagnose A"]);
    assert!(looper.events("repair").is_empty());
}

#[test]
fn an_unknown_error_is_bounded_even_if_the_worker_edits_each_time() {
    let mut looper = Looper::with_tasks(&["A"]);
    let tokens = Tokens { output: 100, ..Tokens::default() };
    (looper.world.usage, looper.setup.settings.rate_limit_max) =
        (vec![ModelUse { tokens, ..ModelUse::default() }], 3);
    looper.always("work", Answer::IsCutOff(NoResult::UnknownError("odd".into()))).start(&[]);
    looper.run_until(|looper| looper.state().pause.is_some());
    assert_eq!((looper.count("work"), looper.events("repair").len()), (3, 0));
}

#[test]
fn a_fallback_that_cannot_log_in_does_not_pause_the_run() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper
        .next("work", Answer::NoResult(NoResult::UsageLimit { message: "used up".into(), resets_at: None }));
    looper.next("work", Answer::NoResult(NoResult::Refused(Problem::new("not logged in", "Log in."))));
    looper.start(&[("agent", "claude"), ("fallback_agent", "codex")]);
    assert_has(&looper.log(), "the fallback cannot be used");
    assert_eq!((looper.attention().as_str(), &looper.state().pause), ("", &None));

    looper.run_until(|looper| looper.run().is_complete());
    let agents: Vec<_> = looper.started("work").iter().map(|work| json!(work.label.agent)).collect();
    assert_eq!(agents, ["claude", "codex", "claude"]);
}
