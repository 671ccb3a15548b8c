//! An undo goes through the merge queue, with options that hold for it alone.

use super::harness::*;
use crate::model::*;

fn undo(id: &str, options: UndoOptions) -> Action {
    about_task(id, TaskAction::Undo(options))
}

fn no_verify() -> UndoOptions {
    UndoOptions { no_verify: true, ..UndoOptions::default() }
}

fn verify(check: &str) -> UndoOptions {
    UndoOptions { no_verify: false, settings: [("verify".into(), Term::flag(check))].into() }
}

/// A and B are done, the session is still running, and the run's check needs A's file.
fn complete() -> Looper {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    assert!(looper.start(&[("verify", "test -e A.txt")]).run().is_complete());
    looper
}

/// The objective D2 is delivered beside a complete backlog.
fn with_delivered_objective() -> Looper {
    let mut looper = Looper::with_tasks(&["A"]);
    let objective = looper.start(&[]).objective("test -e D2.txt", &[]);
    looper.ask(objective).unwrap();
    assert!(is_on_the_branch(&looper, "D2.txt"));
    looper
}

fn is_on_the_branch(looper: &Looper, file: &str) -> bool {
    let branch = looper.state().objectives().next().unwrap().destination.branch().unwrap();
    looper.world.files(branch.at.as_ref().unwrap()).contains(file)
}

#[test]
fn an_undo_that_fails_the_runs_check_changes_nothing_and_calls_no_worker() {
    let mut looper = complete();
    let refusal = looper.ask(undo("A", UndoOptions::default())).unwrap_err();

    assert_has(&refusal.cause, "A cannot be undone: the check `test -e A.txt` exited with 1");
    assert_eq!((looper.statuses(), looper.has("A.txt"), looper.count("work")), (vec!["done"; 2], true, 2));
}

#[test]
fn an_undo_with_no_verify_runs_no_check() {
    let mut looper = complete();
    let checks = looper.checked();
    assert_has(&looper.ask(undo("A", no_verify())).unwrap(), "Undid A");

    assert_eq!((looper.checked(), looper.receipt("A").verdict), (checks, Verdict::Unchecked));
    assert_eq!((looper.statuses(), looper.has("A.txt")), (vec!["blocked", "done"], false));
}

#[test]
fn an_undos_own_check_takes_the_place_of_the_runs() {
    let mut looper = complete();
    looper.ask(undo("A", verify("test -e B.txt"))).unwrap();

    assert_eq!(looper.passed("A"), ["test -e B.txt"]);
    assert_eq!(looper.started("check A").pop().unwrap().terms.verify.as_deref(), Some("test -e B.txt"));
}

#[test]
fn an_undos_options_change_no_term_and_do_not_reach_the_tasks_next_attempt() {
    for options in [no_verify(), verify("test -e B.txt")] {
        let mut looper = complete();
        let terms = looper.run().terms.clone();
        looper.ask(undo("A", options)).unwrap();
        assert_eq!((&looper.run().terms, looper.events("terms-changed").len()), (&terms, 0));

        looper.ask(about_task("A", TaskAction::Requeue { fresh: false, agent: None })).unwrap();
        assert_eq!((looper.passed("A"), looper.has("A.txt")), (vec!["test -e A.txt"], true));
    }
}

#[test]
fn work_beside_an_undo_with_no_verify_is_still_checked() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    looper.hold("work B").hold("merge A").start(&[]).finish("merge A", Answer::Usual);
    looper.send(undo("A", no_verify()));

    // B's result waits in the queue behind the undo.
    looper.settle().release("work B").release("merge A");
    assert_eq!((looper.receipt("A").verdict, looper.passed("B")), (Verdict::Unchecked, vec![PLANNED_CHECK]));
}

#[test]
fn an_undo_of_an_objective_needs_another_check_than_the_objectives_own() {
    let mut looper = with_delivered_objective();
    let refusal = looper.ask(undo("D2", UndoOptions::default())).unwrap_err();

    assert_has(&refusal.cause, "without D2 there is no check to run");
    assert!(is_on_the_branch(&looper, "D2.txt"));
}

#[test]
fn an_undo_of_an_objective_moves_its_branch_and_leaves_the_backlog_alone() {
    for (options, passed) in [(verify("test all"), &["test all"][..]), (no_verify(), &[])] {
        let mut looper = with_delivered_objective();
        let calls = looper.calls();
        assert_has(&looper.ask(undo("D2", options)).unwrap(), "Undid D2");

        assert_eq!((looper.passed("D2"), is_on_the_branch(&looper, "D2.txt")), (passed.to_vec(), false));
        assert_eq!((looper.calls(), looper.has("A.txt"), looper.run().is_complete()), (calls, true, true));
    }
}
