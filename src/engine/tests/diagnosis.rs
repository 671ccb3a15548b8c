//! What a diagnosis may do about a task that gets no further, and about the tasks that are blocked.

use serde_json::json;

use super::harness::*;
use crate::model::*;

#[test]
fn done_without_a_change_goes_to_diagnosis_and_then_to_the_checks() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    let scopes = json!([{"task_id": "B", "verify": "test -e B.txt"}]);
    looper.always("plan", says(json!({"verify": "test all", "scopes": scopes})));
    looper.always("work", edits(&[])).always("diagnose", says(json!({"verdict": "already_done"})));

    assert_eq!(looper.once(&[("max_repairs", "0")]), ExitReason::NoRunnableTasks);
    assert_eq!(looper.statuses(), ["done", "blocked"]);
    assert_eq!((looper.count("diagnose A"), looper.receipt("A").verdict), (1, Verdict::Passed));
}

#[test]
fn a_planners_wrong_check_is_corrected_and_the_work_is_kept() {
    let mut looper = Looper::with_backlog([task("A"), task_after("B", "A")]);
    looper.always("plan", says(json!({"verify": "test -e a.txt"})));
    looper.always("consult", says(json!({"verdict": "fix_commands", "verify": "test -e A.txt"})));

    assert_eq!(looper.once(&[("max_repairs", "0")]), ExitReason::Complete);
    assert_eq!(looper.calls(), ["plan", "plan", "work A", "consult", "work B", "review"]);
    let mut types = looper.event_types();
    types.retain(|kind| kind.starts_with("consult"));
    assert_eq!(
        types,
        [
            "consultation-started",
            "consulted",
            "consultation-applied",
            "consultation-integrated",
            "consultation-dispatched"
        ]
    );
}

#[test]
fn the_blocked_tasks_are_asked_about_once_and_that_changes_no_command_of_the_users_and_removes_no_check() {
    const CHECK: &str = "test ! -e A.txt";
    for (flags, advised) in
        [(&[("verify", CHECK)][..], "test -e A.txt"), (&[], "echo ok"), (&[], "test ! -e A.txt || true")]
    {
        let mut looper = Looper::with_tasks(&["A"]);
        looper.always("plan", says(json!({"verify": CHECK})));
        looper.always("consult", says(json!({"verdict": "fix_commands", "verify": advised})));

        for _ in 0..2 {
            assert_eq!(looper.once(&[flags, &[("max_repairs", "0")]].concat()), ExitReason::NoRunnableTasks);
        }
        assert_eq!(looper.calls(), ["plan", "work A", "consult"]);
        assert_eq!(looper.run().terms.project_checks(), [CHECK]);
    }
}
