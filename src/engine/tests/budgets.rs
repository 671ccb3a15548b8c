//! Limits on cost that the agents' reports cannot show to be kept.

use super::harness::*;
use crate::model::*;

#[test]
fn a_cost_cap_that_cannot_be_measured_stops_the_run_unless_another_cap_is_set() {
    let mut looper = Looper::with_tasks(&["A"]);
    assert_eq!(looper.once(&[("max_cost", "5")]), ExitReason::Budget);
    assert_has(&looper.attention(), "max_cost cannot be measured");
    assert_eq!(looper.calls(), ["plan"]);

    assert_eq!(looper.once(&[("max_cost", "5"), ("max_runtime", "1h")]), ExitReason::Complete);
}

#[test]
fn an_objective_whose_cap_cannot_be_measured_says_which_cap_to_add() {
    let mut looper = Looper::with_tasks(&[]);
    let objective = looper.objective("test -e never", &[("max_cost", "5")]);
    looper.start(&[]).ask(objective).unwrap();
    assert_has(&looper.attention(), "Add --max-runtime");
}

#[test]
fn a_worker_that_fails_after_unreported_work_makes_a_cap_unmeasurable() {
    let mut looper = Looper::with_tasks(&["A"]);
    let tokens = Tokens { output: 100, ..Tokens::default() };
    looper.world.usage = vec![ModelUse { tokens, reported_cost_usd: Some(0.01), ..ModelUse::default() }];
    looper.always("work", Answer::Fails(&["A.txt"], Failure::AgentFailed { message: "exit 1".into() }));

    assert_eq!(looper.once(&[("max_cost", "5")]), ExitReason::Budget);
    assert_has(&looper.attention(), "cannot be measured");
    assert_eq!((looper.count("work A"), looper.run().totals.usage.unmeasured_calls), (1, 1));
}
