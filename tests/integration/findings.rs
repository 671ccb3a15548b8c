//! Reviews beside the workers, workers' follow-ups, and what is left to the operator.

use serde_json::json;

use crate::support::*;

#[test]
fn a_review_runs_beside_the_workers_and_a_known_finding_only_adds_evidence() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on("work", "[ $TASK != B ] || await_event 'F001: added'; touch $TASK.txt; finish");
    let about = |task| with(finding("Seen again", ""), json!({"existing_task_id": task}));
    let findings = json!({"findings": [about("A"), about("B"), finding("New", "new"), finding("Same", "new"), {"title": "Vague"}]});
    project.on("review", &format!(r#"if [ $CALL = 1 ]; then echo '{findings}'; elif grep -q 'final reviewer' "$PROMPT"; then echo '{{"complete": true}}'; else echo '{{}}'; fi"#));
    project.once(&["--jobs", "1", "--review-every", "1"]).code(0);

    assert_eq!(project.statuses(), ["done"; 3]);
    assert_eq!([project.count("work A"), project.count("work B")], [1, 1]);
    let noted: Vec<_> = project.events("finding-noted").iter().map(|event| event["task"].clone()).collect();
    assert_eq!(noted, ["A", "B", "F001"]);
    assert_has(&project.prompt("work F001", 1), "Same");
    let leads = project.prompt("review", 2);
    assert!(leads.contains("Vague") && leads.contains("Seen again"));
}

#[test]
fn no_review_is_due_for_an_integration_that_changed_nothing() {
    let project = Project::with_story();
    project
        .on("work", "[ $TASK = A ] || touch B.txt; finish")
        .replies("diagnose", json!({"verdict": "already_done"}));
    project.once(&["--review-every", "1"]).code(0);
    assert_eq!(project.count("review"), 1);
}

#[test]
fn a_follow_up_needs_evidence_and_cannot_start_a_chain() {
    let project = Project::with_tasks(&["A"]);
    let follow_ups = json!([finding("Mend it", "KEY"), {"title": "A hunch"}]);
    project.on("work", &format!(r#"touch $TASK.txt; echo '{{"status": "done", "follow_ups": {follow_ups}}}' | sed s/KEY/after-$TASK/"#));
    project.once(&[]).code(0);
    assert_eq!(project.task_file()["tasks"][1]["tags"], json!(["looper:finding:after-A"]));
    assert_eq!(project.statuses().len(), 2);
    let leads = project.prompt("review", 1);
    assert!(leads.contains("A hunch") && leads.contains("after-F001"));
}

#[test]
fn the_operator_s_tasks_are_kept_from_workers_until_done_or_handed_over() {
    let project = Project::new();
    let deferred = json!({"tags": ["looper:deferred"]});
    project.set_tasks([task_with("D", deferred.clone())]);
    project.once(&[]).code(1).says("unblock_when");

    project.set_tasks([
        task_with("D", with(deferred, json!({"unblock_when": "Spring"}))),
        task_with("O", json!({"tags": ["looper:operator"], "status": "blocked"})),
        task_with("W", json!({"title": "Operator: rotate the key"})),
    ]);
    project.once(&[]).code(2).says("Needed: Spring").says("W (Operator: rotate the key) is left to you");
    for id in ["D", "O", "W"] {
        project.run(&["requeue", id]).code(1).says("left to the operator");
    }
    assert!(project.calls().is_empty());

    project.edit_task(0, "status", json!("done"));
    project.edit_task(1, "tags", json!([]));
    project.edit_task(2, "status", json!("done"));
    project.once(&[]).code(0);
    assert_eq!(project.calls(), ["plan", "work O", "review"]);
}
