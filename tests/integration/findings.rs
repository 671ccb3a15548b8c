//! How findings, and the tasks that are left to the operator, are read and shown.

use serde_json::json;

use crate::support::*;

#[test]
fn findings_and_follow_ups_reach_the_task_file_and_the_prompts() {
    let project = Project::with_tasks(&["A"]);
    let follow_ups = [finding("Mend it", "key"), finding("Seen again", "key"), json!({"title": "A hunch"})];
    let reply = json!({"status": "done", "follow_ups": follow_ups});
    project.on("work", &format!("touch $TASK.txt; if [ $TASK = A ]; then echo '{reply}'; else finish; fi"));
    project.once(&[]).code(0);

    assert_eq!(project.task_file()["tasks"][1]["tags"], json!(["looper:finding:key"]));
    assert_has(&project.prompt("work F001", 1), "Seen again");
    assert_has(&project.prompt("review", 1), "A hunch");
}

#[test]
fn a_deferred_task_needs_a_condition_which_is_shown_with_what_waits_for_it() {
    let project = Project::new();
    let deferred = task_with("A", json!({"tags": ["looper:deferred"]}));
    project.set_tasks([deferred.clone()]);
    project.once(&[]).code(1).says("unblock_when");

    project.set_tasks([
        with(deferred, json!({"unblock_when": "Spring"})),
        task_with("B", json!({"depends_on": ["A"]})),
    ]);
    project.once(&[]).code(2).says("Needed: Spring").says("B  Make B (after A)");
}
