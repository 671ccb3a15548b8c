//! A run keeps its own terms, and only the user changes them.

use serde_json::json;

use super::harness::*;
use crate::model::*;

const FLAGS: Flags =
    &[("verify", "test all"), ("protect", "docs/**"), ("max_runtime", "1h"), ("sandbox", "landlock")];

/// A's worker is running.
fn started_with_flags() -> Looper {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("work").start(FLAGS);
    looper
}

#[test]
fn terms_outlast_a_restart_with_no_flags_and_every_operation_carries_them() {
    let mut looper = started_with_flags();
    assert!(looper.start(&[]).release("work").run().is_complete());

    for Operation { terms, label, .. } in looper.operations() {
        assert_eq!(terms.verify.as_deref(), Some("test all"), "{label:?}");
        assert_eq!(terms.protect, ["docs/**"], "{label:?}");
        assert_eq!(
            (terms.max_runtime.map(|time| time.as_secs()), terms.sandbox),
            (Some(3600), SandboxChoice::Only(Backend::Landlock)),
            "{label:?}"
        );
    }
    assert_eq!(looper.count("work A"), 2);
    assert_eq!(looper.last_work("work A").protect, ["docs/**"]);
    assert_eq!(looper.passed("A"), ["test all"]);
    assert!(looper.events("terms-changed").is_empty());
}

#[test]
fn a_spent_budget_holds_after_a_restart_with_no_flags_until_a_flag_raises_it() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    looper.world.usage =
        vec![ModelUse { tokens: Tokens { output: 100, ..Tokens::default() }, ..ModelUse::default() }];
    assert_eq!(looper.once(&[("max_tokens", "200")]), ExitReason::Budget);

    assert_eq!(looper.once(&[]), ExitReason::Budget);
    assert_eq!(looper.calls(), ["plan", "work A"]);
    assert_eq!(looper.once(&[("max_tokens", "1000")]), ExitReason::Complete);
}

#[test]
fn a_new_flag_changes_one_term_and_that_is_an_event() {
    let mut looper = started_with_flags();
    let before = RunSettings::clone(looper.run().terms.settings());
    looper.start(&[("verify", "test more")]).start(&[]).release("work");

    let (from, to) = (Some("test all".into()), Some("test more".into()));
    let changes = vec![TermChange { name: "verify".into(), from, to, layer: Layer::Flag }];
    let details: Vec<_> = looper.events("terms-changed").iter().map(|event| event.detail.clone()).collect();
    assert_eq!(details, [Detail::TermsChanged { changes }]);
    assert_eq!(**looper.run().terms.settings(), RunSettings { verify: Some("test more".into()), ..before });
    assert_eq!(looper.passed("A"), ["test more"]);
}

#[test]
fn the_same_flags_again_are_no_change() {
    assert!(started_with_flags().start(FLAGS).events("terms-changed").is_empty());
}

#[test]
fn no_verify_is_no_term_so_a_restart_checks_again() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.setup.options.no_verify = true;
    looper.hold("work").start(&[]);

    looper.setup.options.no_verify = false;
    assert_eq!(looper.start(&[]).release("work").passed("A"), [PLANNED_CHECK]);
}

#[test]
fn an_objective_and_the_backlog_run_side_by_side_each_under_its_own_terms() {
    let mut looper = Looper::with_tasks(&["A"]).with_workers(2);
    looper.hold("work").start(&[("verify", "test all"), ("max_repairs", "1"), ("sandbox", "off")]);
    let objective = looper.objective("test -e D2.txt", &[("max_repairs", "3")]);
    looper.ask(objective).unwrap();
    assert_eq!(looper.running(), ["work A", "work D2"]);

    assert!(looper.start(&[]).release("work").run().is_complete());
    for Operation { terms, label, .. } in looper.operations() {
        let own = if label.run == looper.run().id { (1, false) } else { (3, true) };
        assert_eq!((terms.max_repairs, terms.sandbox.is_on()), own, "{label:?}");
    }
    assert_eq!((looper.passed("A"), looper.passed("D2")), (vec!["test all"], vec!["test -e D2.txt"]));
    assert_eq!(json!(looper.world.working_directory), json!(["A.txt"]));
}

#[test]
fn runs_share_the_workers_and_the_check_slots_and_an_objective_goes_first() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    looper.hold("work").hold("check").start(&[]);
    let objective = looper.objective("test -e D2.txt", &[]);
    looper.ask(objective).unwrap();
    assert_eq!(looper.running(), ["work A"]);

    assert_eq!(looper.finish("work A", Answer::Usual).running(), ["work D2", "check A"]);
    assert_eq!(looper.finish("work D2", Answer::Usual).running(), ["check A", "work B"]);
    assert_eq!(looper.finish("check A", Answer::Usual).running(), ["work B", "check D2"]);
}

#[test]
fn an_objective_cannot_loosen_the_restrictions_of_the_controller() {
    let mut looper = started_with_flags().with_workers(2);
    let objective = looper.objective("test -e D2.txt", &[("sandbox", "off"), ("protect", "LICENSE")]);
    looper.start(&[]).ask(objective).unwrap();

    assert!(looper.started("work D2")[0].terms.sandbox.is_on());
    assert_eq!(looper.last_work("work D2").protect, ["LICENSE", "docs/**"]);
}
