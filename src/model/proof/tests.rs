//! The cases that a corpus of real changes cannot bring about at will.

use super::questions::{doubts, facts};
use crate::model::*;

/// `+a` passed and `-a` failed. Without any, the checks do not say which tests ran.
fn outcome(passed: bool, tests: &str) -> Option<CheckOutcome> {
    let named = |mark| {
        Tests::named(tests.split(' ').filter_map(|test| Some(test.strip_prefix(mark)?.to_owned())).collect())
    };
    let results = TestResults { passed: named('+'), failed: named('-'), ..TestResults::default() };
    Some(CheckOutcome { passed, tests: (!tests.is_empty()).then_some(results), ..CheckOutcome::default() })
}

fn signs(check: CheckOutcomes) -> Vec<SignKind> {
    doubts(&[check], &TextFindings::default()).signs.into_iter().map(|sign| sign.kind).collect()
}

#[test]
fn a_script_that_prints_only_on_failure_is_not_taken_to_have_stopped_the_tests() {
    let check = CheckOutcomes {
        old_code: outcome(false, "+a -b"),
        result: outcome(true, ""),
        ..CheckOutcomes::default()
    };
    assert_eq!(signs(check.clone()), [SignKind::TestNotRun]);
    assert_eq!(signs(CheckOutcomes { may_hide_output: true, ..check }), []);
}

#[test]
fn a_suite_that_always_prints_failures_hides_none() {
    let check =
        |old_code| CheckOutcomes { old_code, result: outcome(true, "+a -inner"), ..CheckOutcomes::default() };
    assert_eq!(signs(check(outcome(true, "+a -inner"))), []);
    assert_eq!(signs(check(outcome(true, "+a +inner"))), [SignKind::HiddenFailure]);
}

#[test]
fn old_tests_that_only_cover_too_little_accept_the_code() {
    let old_tests = |tests| {
        outcome(false, tests)
            .map(|old| CheckOutcome { excerpt: "Required test coverage of 100% not reached".into(), ..old })
    };
    let check = |tests| CheckOutcomes {
        old_tests: old_tests(tests),
        result: outcome(true, "+a +b"),
        ..CheckOutcomes::default()
    };
    assert_eq!((signs(check("+a")), signs(check("-a"))), (vec![], vec![SignKind::OldTestFails]));
}

#[test]
fn neither_a_failed_setup_nor_a_missing_test_file_is_a_red_check() {
    let red = |check| facts(&[check]).red_check.is_some();
    let failed_setup = outcome(false, "").map(|old| CheckOutcome { is_inconclusive: true, ..old });
    assert!(!red(CheckOutcomes { old_code: failed_setup, ..CheckOutcomes::default() }));
    let check =
        CheckOutcomes { base: outcome(false, ""), old_code: outcome(true, "+a"), ..CheckOutcomes::default() };
    assert!(red(check.clone()) && !red(CheckOutcomes { needs_new_tests: true, ..check }));
}
