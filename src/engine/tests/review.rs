//! The way from "nothing left to do" to "complete".

use serde_json::json;

use super::harness::*;
use crate::model::*;

/// An edit that gives nobody any work.
fn change_priority(looper: &mut Looper) {
    looper.edit_tasks(|tasks| tasks[0].priority = tasks[0].priority % 5 + 1);
}

#[test]
fn an_outstanding_finding_prevents_completion() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.always("review", says(json!({"complete": true, "findings": [finding("Still wrong", "same")]})));
    for _ in 0..2 {
        assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
        assert_has(&looper.attention(), "repeats findings whose tasks are done: Still wrong");
        assert_eq!(looper.count("review"), 2);
    }

    let mut for_operator = finding("Buy a domain", "");
    for_operator["owner"] = "operator".into();
    looper.always("review", says(json!({"complete": true, "findings": [for_operator]})));
    looper.write("fixed-by-hand");
    assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
    assert_has(&looper.attention(), "F002 (Buy a domain) is left to you");
}

#[test]
fn a_check_that_the_user_names_later_is_run_on_a_complete_run() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.setup.options.no_verify = true;
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.receipt("A").verdict, Verdict::Unchecked);

    looper.setup.options.no_verify = false;
    assert_eq!(looper.once(&[("verify", "test all")]), ExitReason::Complete);
    assert_eq!(looper.last_commands("final check"), ["test all"]);
    assert_eq!(looper.calls(), ["plan", "work A", "review"]);

    assert_eq!(looper.once(&[("verify", "test -e F001.txt")]), ExitReason::Complete);
    assert_has(&looper.log(), "The final check has failed");
    assert_eq!(looper.passed("F001"), ["test -e F001.txt"]);
}

#[test]
fn reviews_that_keep_adding_work_end_with_a_question() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]);
    for round in 1..=9 {
        // Something keeps changing files, as a log would. That is no answer of the user's, and renews no round.
        looper.write(&format!("{round}.log"));
        looper.finish("review", says(json!({"findings": [finding(&format!("More {round}"), "")]})));
    }

    assert_has(&looper.attention(), "kept adding work");
    assert_eq!((looper.count("review"), looper.running().len()), (9, 0));
    assert_eq!(looper.events("outside-edits").len(), 8);
}

#[test]
fn a_note_on_a_complete_run_brings_one_review_that_is_shown_the_note() {
    let mut looper = Looper::with_tasks(&["A"]);
    assert!(looper.start(&[]).run().is_complete());

    let answer = looper.hold("review").ask(RunAction::Note("Is it fast?".into())).unwrap();
    assert_has(&answer, "A new final review reads it");
    assert_eq!(looper.last_review().notes, ["Is it fast?"]);
    assert!(!looper.run().is_complete());

    assert!(looper.release("review").run().is_complete());
    assert_eq!(looper.calls(), ["plan", "work A", "review", "review"]);
}

#[test]
fn a_note_during_the_final_review_is_shown_to_another() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]).ask(RunAction::Note("Is it fast?".into())).unwrap();

    assert_eq!((looper.count("review"), looper.running()), (2, vec!["review".to_owned()]));
    assert_eq!(looper.last_review().notes, ["Is it fast?"]);
}

#[test]
fn an_edit_of_the_task_file_restarts_the_final_review_and_is_no_rejection() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]);

    // Three rejections would end the session.
    for reviews in 2..=5 {
        change_priority(&mut looper);
        assert_eq!((looper.count("review"), looper.running().len()), (reviews, 1));
    }
    assert_eq!((looper.events("rejected").len(), &looper.last_review().rejection), (0, &None));
    assert!(looper.release("review").run().is_complete());
}

#[test]
fn five_edits_during_final_reviews_end_with_a_question_and_an_answer_buys_one_more_review() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]);
    (0..5).for_each(|_| change_priority(&mut looper));
    assert_has(&looper.attention(), "to-do.json was changed during each of the last 5 final reviews");
    assert_eq!((looper.start(&[]).count("review"), looper.running().len()), (5, 0));

    looper.ask(RunAction::Note("That was me.".into())).unwrap();
    change_priority(&mut looper);
    assert_eq!((looper.count("review"), looper.running().len()), (6, 0));

    looper.ask(RunAction::Note("Me again.".into())).unwrap();
    assert!(looper.release("review").run().is_complete());
}

#[test]
fn saving_the_task_file_with_no_change_leaves_the_final_review_running() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("review").start(&[]);

    looper.task_file.text = "the same tasks, laid out differently".into();
    looper.edit_tasks(|_| ());
    assert!(looper.release("review").run().is_complete());
    assert_eq!(looper.count("review"), 1);
}
