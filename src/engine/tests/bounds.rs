//! Whatever repeats has a bound: spending, reviews, findings, checks on a full disk, and waits on a clock that was set back.

use std::time::Duration;

use serde_json::json;

use super::harness::*;
use crate::engine::Input;
use crate::model::*;

fn costing(dollars: f64) -> Vec<ModelUse> {
    let tokens = Tokens { output: 100, ..Tokens::default() };
    vec![ModelUse { tokens, reported_cost_usd: Some(dollars), ..ModelUse::default() }]
}

fn report_usage(looper: &mut Looper, name: &str, dollars: f64) {
    let id = looper.started(name)[0].label.id.clone();
    looper.tell(Input::Usage(id, Usage::of_call(costing(dollars))));
}

#[test]
fn running_calls_share_the_budget_and_are_ended_when_together_they_reach_it() {
    let mut looper = Looper::with_tasks(&["A", "B"]).with_workers(2);
    looper.world.usage = costing(0.5);
    let scopes = ["A", "B"].map(|id| json!({"task_id": id, "writes": [id]}));
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));
    looper.hold("work").start(&[("max_cost", "2.5")]);
    let shares: Vec<_> = looper.started("work").iter().map(|work| work.share_usd).collect();
    assert_eq!(shares, [Some(1.0), Some(1.0)]);

    report_usage(&mut looper, "work A", 1.2);
    assert!(looper.events("budget-reached").is_empty());
    report_usage(&mut looper, "work B", 0.9);
    assert_has(&looper.log(), "the run has used $2.60");
    assert!(looper.running().is_empty() && looper.count("work") == 2);
}

#[test]
fn a_restart_buys_no_further_call_that_cannot_be_measured() {
    let mut looper = Looper::with_tasks(&["A"]);
    for limit in ["5", "5", "50"] {
        assert_eq!(looper.once(&[("max_cost", limit)]), ExitReason::Budget);
    }
    assert_eq!(looper.calls(), ["plan"]);
    looper.once(&[("model", "another")]);
    assert_eq!(looper.calls(), ["plan", "work A"]);
}

#[test]
fn findings_beyond_a_share_of_the_plan_wait_for_the_user() {
    let mut looper = Looper::with_tasks(&["A"]);
    let findings: Vec<_> = (0..10).map(|n| finding(&format!("Defect {n}"), &format!("key-{n}"))).collect();
    looper.next("review", says(json!({"findings": findings})));
    assert_eq!(looper.once(&[("review_every", "0")]), ExitReason::NoRunnableTasks);
    assert_eq!((looper.count("work"), looper.count("review")), (9, 1));
    assert_has(&looper.attention(), "F010 (Defect 9) is waiting: agents have added 8 tasks");

    looper.one_off(about_task("F009", TaskAction::Requeue { fresh: false, agent: None })).unwrap();
    looper.once(&[]);
    assert_eq!(looper.count("work"), 10);
}

#[test]
fn files_that_keep_changing_buy_few_reviews_of_a_disputed_run() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("review", says(json!({"complete": false}))).start(&[]);
    for number in 0..20 {
        looper.write(&format!("{number}.log"));
        looper.tell(Input::Look);
    }
    assert_eq!(looper.count("review"), 4);
}

#[test]
fn an_edit_during_the_final_review_is_checked_and_does_not_restart_it() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]).write("broken");
    looper.tell(Input::Look).release("review");
    assert_eq!((looper.count("review"), looper.count("work"), looper.run().is_complete()), (1, 1, false));
    assert_has(&looper.attention(), "since your own edits");
}

fn low_space(is_low: bool) -> Input {
    Input::DiskSpace(is_low.then(|| Attention::new(AttentionKind::LowDiskSpace, "low", "")))
}

#[test]
fn a_check_that_fills_the_disk_is_left_to_end() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("check A").start(&[]).tell(low_space(true)).tell(low_space(false)).release("check A");
    assert_eq!((looper.count("check A"), looper.statuses()), (1, vec!["done"]));
}

#[test]
fn a_check_that_keeps_running_out_of_room_blocks_its_task_at_no_repair() {
    let failure = CommandFailure {
        denial: None,
        missing_file: None,
        source: CommandSource::Project,
        command: PLANNED_CHECK.into(),
        ending: Ending::Exited(1),
        changed: Vec::new(),
        excerpt: "write: No space left on device".into(),
        log: String::new(),
    };
    let fails = Answer::Fails(&[], Failure::Command(failure));
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("check A").start(&[]);
    for _ in 0..3 {
        looper.tell(low_space(true)).finish("check A", fails.clone()).tell(low_space(false));
    }
    assert_eq!((looper.count("check A"), looper.count("work A"), looper.statuses()), (3, 1, vec!["blocked"]));
    assert_has(&looper.attention(), "the disk filled up in each of 3 tries");

    // With room all along, those words are only a test's.
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("check A", fails).once(&[("max_repairs", "1")]);
    assert_eq!(looper.count("work A"), 2);
}

#[test]
fn a_running_call_that_cannot_be_priced_is_ended_under_a_limit_on_cost() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.world.usage = costing(0.5);
    let id = looper.hold("work").start(&[("max_cost", "5")]).started("work")[0].label.id.clone();
    let unpriced = ModelUse { reported_cost_usd: None, ..costing(0.0).remove(0) };
    looper.tell(Input::Usage(id, Usage::of_call(vec![unpriced])));
    assert!(looper.running().is_empty() && looper.log().contains("max_cost cannot be measured"));
}

#[test]
fn a_clock_that_is_set_back_does_not_put_off_the_end_of_the_runtime() {
    const DAY: Duration = Duration::from_secs(24 * 3600);
    for is_noticed in [true, false] {
        let mut looper = Looper::with_tasks(&["A"]);
        looper.hold("work").start(&[("max_runtime", "1h")]);
        looper.now -= DAY;
        looper.tell(if is_noticed { Input::ClockSetBack(DAY) } else { Input::Tick });
        assert!(looper.wake_at().is_some_and(|time| time <= looper.now + Duration::from_secs(60)));
        looper.now += Duration::from_secs(3601);
        assert_has(&looper.tell(Input::Tick).log(), "max_runtime is 1h");
    }
}
