//! Reviews beside the workers, workers' follow-ups, and what is left to the operator.

use serde_json::json;

use super::harness::*;
use crate::model::*;

fn titles(findings: &[Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.title.as_str()).collect()
}

#[test]
fn a_review_runs_beside_the_workers_and_a_known_finding_only_adds_evidence() {
    let mut looper = Looper::with_tasks(&["A", "B"]);
    looper.hold("work B").hold("interim").start(&[("review_every", "1")]);
    assert_eq!(looper.running(), ["work B", "interim"]);

    let about = |id| json!({"title": "Seen again", "existing_task_id": id});
    let findings =
        [about("A"), about("B"), finding("New", "new"), finding("Same", "new"), json!({"title": "Vague"})];
    looper.finish("interim", says(json!({"findings": findings}))).release("work B");
    assert_eq!(looper.tasks_with("finding-noted"), ["A", "B", "F001"]);
    assert_eq!(titles(&looper.last_work("work F001").history), ["Same"]);

    looper.release("interim");
    let OperationRequest::Review(second) = &looper.started("interim")[1].request else { unreachable!() };
    assert_eq!(titles(&second.leads), ["Seen again", "Seen again", "Vague"]);
    assert_eq!(looper.tasks_of("work"), ["A", "B", "F001"]);
    assert!(looper.run().is_complete());
}

#[test]
fn no_review_is_due_for_an_integration_that_changed_nothing() {
    let mut looper = Looper::with_backlog([task("A"), task_after("B", "A")]);
    looper.always("work A", edits(&[])).always("diagnose", says(json!({"verdict": "already_done"})));

    assert_eq!(looper.once(&[("review_every", "1")]), ExitReason::Complete);
    assert_eq!((looper.count("interim"), looper.count("review")), (0, 1));
}

#[test]
fn a_follow_up_needs_evidence_and_cannot_start_a_chain() {
    let mut looper = Looper::with_tasks(&["A"]);
    let reply =
        |key| json!({"status": "done", "follow_ups": [finding("Mend it", key), {"title": "A hunch"}]});
    looper.always("work A", Answer::Edits(&["A.txt"], reply("after-A")));
    looper.always("work F001", Answer::Edits(&["F001.txt"], reply("after-F001")));

    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.statuses(), ["done", "done"]);
    assert_eq!(looper.task_file.tasks[1].tags, ["looper:finding:after-A"]);
    let leads = &looper.last_review().leads;
    assert_eq!((titles(leads), leads[1].key.as_str()), (vec!["A hunch", "Mend it"], "after-F001"));
}

#[test]
fn the_operators_tasks_are_kept_from_workers_until_done_or_handed_over() {
    let obstacle = Obstacle { blockers: Vec::new(), unblock_when: "Spring".into() };
    let mut looper = Looper::with_backlog([
        TaskSpec { tags: vec![DEFERRED_TAG.into()], obstacle, ..task("D") },
        TaskSpec { tags: vec![OPERATOR_TAG.into()], status: Status::Blocked, ..task("O") },
        TaskSpec { contract: Contract::of_text("Operator: rotate the key"), ..task("W") },
    ]);
    assert_eq!(looper.once(&[]), ExitReason::NoRunnableTasks);
    assert_has(&looper.attention(), "Needed: Spring");
    assert_has(&looper.attention(), "W (Operator: rotate the key) is left to you");
    for id in ["D", "O", "W"] {
        let requeue = about_task(id, TaskAction::Requeue { fresh: false, agent: None });
        assert_has(&looper.one_off(requeue).unwrap_err().cause, "left to the operator");
    }
    assert!(looper.calls().is_empty());

    looper.edit_tasks(|tasks| {
        (tasks[0].status, tasks[2].status) = (Status::Done, Status::Done);
        tasks[1].tags.clear();
    });
    assert_eq!(looper.once(&[]), ExitReason::Complete);
    assert_eq!(looper.calls(), ["plan", "work O", "review"]);
}
