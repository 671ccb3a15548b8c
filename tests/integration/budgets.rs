//! Usage, and the limits of a run and a call.

use serde_json::json;

use crate::support::*;

/// Each worker reports 2,700 tokens and $0.0026.
fn with_paid_workers() -> Project {
    let project = Project::with_story();
    let result = format!("tail -n 1 '{TRANSCRIPTS}/claude/success.jsonl'");
    let as_claude = |reply: &str| {
        format!("{result} | jq -c '.result = ({reply} | tojson) | .structured_output = {reply}'")
    };
    project.on("plan", &as_claude(r#"{verify: "true", scopes: [{task_id: "A", verify: "test -e A.txt"}, {task_id: "B", verify: "test -e B.txt"}]}"#)).on("review", &as_claude("{complete: true}"));
    project.on("work", &format!("touch $TASK.txt; {result}"));
    project
}

#[test]
fn a_budget_stops_the_run_with_the_paid_work_published_and_its_total_survives() {
    for (flag, low, high) in [("--max-tokens", "5k", "1M"), ("--max-cost", "0.005", "1")] {
        let project = with_paid_workers();
        for _ in 0..2 {
            project.run(&[flag, low]).code(2).says(&format!("with a higher {flag}"));
            assert_eq!(
                (project.statuses(), project.calls().len()),
                (vec!["done".to_owned(), "todo".into()], 2)
            );
        }
        assert_eq!(project.events("shutdown")[0]["data"]["reason"], "budget");
        project
            .once(&[flag, high])
            .code(0)
            .says("10,800 tokens: 800 fresh")
            .says("peak memory")
            .says("$0.0104 as the agents report it");
    }
}

#[test]
fn the_user_s_price_gives_an_estimate_that_the_budget_prefers() {
    let project = with_paid_workers();
    project.write(
        "looper.toml",
        "[prices.claude-sonnet-5-6]\ninput = 1000\noutput = 1000\ncache_read = 1000\ncache_write = 1000\n",
    );
    project
        .once(&["--max-cost", "2"])
        .code(2)
        .says("$2.70 at list prices, for 100% of the tokens (an estimate, not a bill)");
    let statistics = &project.json(&["status"])["statistics"];
    assert_eq!(
        (&statistics["priced_share"], &statistics["usage"]["reported_cost_usd"]),
        (&json!(1.0), &json!(0.0026))
    );
}

#[test]
fn max_runtime_ends_the_run_with_the_files_kept_and_downtime_is_free() {
    let (project, limit) = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        project.on("work", "echo $CALL >> A.txt; mark working; [ $CALL != 1 ] || sleep 600; finish");
        project.run(&["--max-runtime", &limit.to_string()]).code(2).says("max_runtime");
        project.has_mark("working").then_some((project, limit))
    });
    let used = || project.json(&["status"])["timing"]["runtime_seconds"].as_f64().unwrap();
    let before = used();
    project.once(&["--max-runtime", &limit.to_string()]).code(2);
    assert!(before >= f64::from(limit) && used() == before);
    project.once(&["--max-runtime", "0"]).code(0);
    assert_eq!(project.read("A.txt"), "1\n2\n");
}

#[test]
fn a_worker_past_its_timeout_is_followed_by_one_that_has_its_files() {
    let (project, ended) = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        project.on("work", "echo $CALL >> A.txt; mark $CALL; [ $CALL != 1 ] || while :; do echo busy; sleep 0.1; done; finish");
        let ended = project.once(&["--max-time", &(f64::from(limit) / 60.0).to_string()]);
        let only_the_first_ran_out =
            project.has_mark("1") && project.count_events("ran past its timeout") <= 1;
        only_the_first_ran_out.then_some((project, ended))
    });
    ended.code(0).says("ran past its timeout");
    assert_eq!(project.read("A.txt"), "1\n2\n");
}

#[test]
fn the_totals_say_that_they_leave_out_a_call_that_reported_nothing() {
    let project = with_paid_workers();
    project.on("work", "touch A.txt; exit 1").once(&["--max-cost", "5"]).code(2).says("leaves out 1 call");
}

#[test]
fn a_crash_forgets_neither_a_planner_s_usage_nor_the_time() {
    let (project, seconds) = with_enough_time(|seconds| {
        let project = with_paid_workers();
        project.on("plan", &format!("tail -n 1 '{TRANSCRIPTS}/claude/success.jsonl'; mark paid; sleep 600"));
        // The time is stored whenever a quarter of the limit has passed.
        let mut looper = project.start(&["--max-runtime", &(seconds * 4).to_string(), "--exit-grace", "600"]);
        wait_until("the usage and the time", || {
            looper.has_ended()
                || (project.has_mark("paid") && project.count_events("has been working for") > 0)
        });
        if !looper.has_ended() {
            looper.end_with(nix::sys::signal::Signal::SIGKILL);
        }
        (project.count_events("max_runtime") == 0).then_some((project, seconds))
    });
    project.once(&["--max-tokens", "2000"]).code(2).says("2700 tokens");
    assert!(project.json(&["status"])["timing"]["runtime_seconds"].as_f64().unwrap() >= f64::from(seconds));
}

#[test]
fn workers_that_report_their_usage_are_ended_at_the_limit_with_their_files() {
    let project = Project::with_tasks(&["A", "B"]);
    let scopes = ["A", "B"].map(|id| json!({"task_id": id, "writes": [id]}));
    project.replies("plan", json!({"verify": "test ! -e broken", "scopes": scopes}));
    // Together they pass the limit, and neither ever ends by itself.
    let usage = json!({"input_tokens": 0, "output_tokens": 600});
    let request =
        json!({"type": "assistant", "message": {"id": "1", "model": "m", "content": [], "usage": usage}});
    project.install(
        "claude",
        &format!(r#"echo "$*" | grep -o -e '--max-budget-usd [0-9.]*' >> "$TEST/caps"; touch $LOOPER_TASK_ID.txt; echo '{request}'; await false"#),
    );
    let limits = [
        "--agent",
        "claude",
        "--jobs",
        "2",
        "--max-cost",
        "2",
        "--max-tokens",
        "1000",
        "--max-runtime",
        "1h",
    ];
    project.once_built_in(&limits, &[]).code(2).says("the run has used 1200 tokens");
    assert_eq!(project.note("caps"), "--max-budget-usd 1.0000\n--max-budget-usd 1.0000");
    project.run(&["diff", "B"]).code(0).says("B.txt");
}
