//! Notes, feedback on finished work, and cancelled tasks.

use serde_json::json;

use super::harness::*;
use crate::model::*;

fn redo(id: &str, feedback: &str) -> Action {
    about_task(id, TaskAction::Redo { feedback: feedback.into(), is_landed: false })
}

#[test]
fn a_note_on_one_task_binds_every_later_agent_until_it_is_withdrawn() {
    let mut looper = Looper::with_backlog([task("A"), task_after("B", "A"), task_after("C", "B")]);
    looper.hold("plan").hold("work B").start(&[]);
    looper.ask(about_task("A", TaskAction::Note("Use tabs.".into()))).unwrap();
    looper.ask(RunAction::Note("Be brief.".into())).unwrap();
    looper.release("plan");
    assert_eq!(looper.last_work("work B").notes, ["On task A (Make A): Use tabs.", "Be brief."]);

    looper.ask(RunAction::WithdrawNote(NoteNumber(2))).unwrap();
    assert!(looper.ask(RunAction::WithdrawNote(NoteNumber(2))).is_err());
    assert!(looper.ask(RunAction::WithdrawNote(NoteNumber(0))).is_err());
    looper.release("work B");
    assert_eq!(looper.last_work("work C").notes, ["On task A (Make A): Use tabs."]);
    assert_eq!(looper.last_review().notes, looper.last_work("work C").notes);
}

#[test]
fn a_rework_is_proven_and_reviewed_like_any_work() {
    let mut looper = Looper::with_tasks(&["A"]);
    looper.hold("work").start(&[]);
    assert_has(&looper.ask(redo("A", "Too early")).unwrap_err().cause, "no finished work");
    looper.release("work").next("work", edits(&["broken"])).next("work", edits(&["-broken", "better"]));
    looper.ask(redo("A", "Make it better")).unwrap();
    assert_eq!(looper.last_work("work").rework.as_ref().unwrap().feedback, ["Make it better"]);
    assert!(looper.has("A.txt") && looper.has("better") && !looper.has("broken"));
    assert_eq!(
        (looper.receipt("A").repairs, looper.count("review"), looper.run().is_complete()),
        (1, 2, true)
    );
}

#[test]
fn a_rework_that_is_cancelled_or_withdrawn_leaves_the_task_done() {
    for give_up in [about_task("A", TaskAction::Cancel), RunAction::WithdrawNote(NoteNumber(1)).into()] {
        let mut looper = Looper::with_tasks(&["A"]);
        looper.start(&[]).hold("work").ask(redo("A", "Make it better")).unwrap();
        assert_eq!(looper.statuses(), ["doing"]);
        looper.ask(give_up).unwrap();
        assert_eq!((looper.statuses(), looper.run().proven_tasks().count()), (vec!["done"], 1));
        assert!(looper.run().is_complete() && looper.last_review().notes.is_empty());
    }
}

#[test]
fn a_run_completes_without_a_cancelled_task_whatever_the_reviewer_says_of_that() {
    let mut looper = Looper::with_backlog([
        task("A"),
        task("B"),
        TaskSpec { tags: vec![OPERATOR_TAG.into()], ..task_after("C", "B") },
    ]);
    let missing = json!({"title": "B is missing", "details": "Add it.", "evidence": "Not there.", "existing_task_id": "B"});
    looper.always("review", says(json!({"complete": false, "findings": [missing]})));
    looper.hold("work B").start(&[]).ask(about_task("B", TaskAction::Cancel)).unwrap();
    assert_has(&looper.attention(), "C cannot start without it");

    looper.ask(about_task("C", TaskAction::Cancel)).unwrap();
    assert!(looper.run().is_complete() && looper.attention().is_empty(), "{}", looper.log());
    assert_has(&looper.last_review().notes[0], "I have cancelled task B");
}

#[test]
fn a_choice_that_a_worker_tells_of_only_in_its_summary_counts_as_a_decision() {
    let mut looper = Looper::with_tasks(&["A"]);
    let reply = json!({"status": "done", "summary": "Added it. I chose tabs. All tests pass."});
    looper.next("work", Answer::Edits(&["A.txt"], reply)).start(&[]);
    let task = looper.run().tasks().next().unwrap();
    assert_eq!(task.integrations[0].description.decisions, ["I chose tabs."]);
}
