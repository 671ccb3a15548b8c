//! A session that only answers one request, because no controller is running.

use serde_json::json;

use super::harness::*;
use crate::model::*;

/// A is done, B is blocked, and C was being worked on when the session crashed.
fn unfinished() -> Looper {
    let mut looper = Looper::with_tasks(&["A", "B", "C"]);
    looper.always("work B", says(json!({"status": "blocked"}))).hold("work C").start(&[]);
    assert_eq!(looper.statuses(), ["done", "blocked", "doing"]);
    looper
}

#[test]
fn no_request_makes_it_call_an_agent_although_there_is_work() {
    let import = Document { name: "more.md".into(), text: "Also this.".into() };
    for action in [
        about_task("B", TaskAction::Requeue { fresh: false, agent: None }),
        about_task("B", TaskAction::Note("Try harder.".into())),
        about_task("C", TaskAction::Cancel),
        about_task("A", TaskAction::Undo(UndoOptions::default())),
        RunAction::Add(task("new").into()).into(),
        RunAction::Import(import).into(),
        ControllerAction::Resume { force: false }.into(),
    ] {
        let mut looper = unfinished();
        let calls = looper.calls();
        looper.one_off(action.clone()).unwrap();
        assert_eq!(
            (looper.calls(), looper.exit),
            (calls, Some(Exit::because(ExitReason::Drained))),
            "{action:?}"
        );
    }
}

#[test]
fn it_writes_a_new_task_down_for_the_next_start() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.once(&[]);
    assert_eq!(
        looper.one_off(RunAction::Add(task("B").into())).unwrap(),
        "Added T001: Make B. Looper is not running; `looper` starts it."
    );
    assert_eq!((looper.statuses(), looper.calls().len()), (vec!["done", "todo"], 3));

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.calls()[3..], ["plan", "work T001", "review"]);
}

#[test]
fn it_checks_an_undo_with_the_runs_stored_command() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.once(&[("verify", "test all")]);
    looper.one_off(about_task("A", TaskAction::Undo(UndoOptions::default()))).unwrap();

    assert_eq!((looper.passed("A"), looper.has("A.txt")), (vec!["test all"], false));
}

#[test]
fn a_note_on_a_complete_run_waits_for_the_next_start_to_be_reviewed() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.once(&[]);
    assert_has(
        &looper.one_off(RunAction::Note("Is it fast?".into())).unwrap(),
        "when you next start `looper`",
    );
    assert_eq!(looper.count("review"), 1);

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.last_review().notes, ["Is it fast?"]);
}
