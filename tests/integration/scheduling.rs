//! Which task runs when.

use serde_json::json;

use crate::support::*;

fn workers(project: &Project) -> Vec<String> {
    project.calls().iter().filter_map(|call| Some(call.strip_prefix("work ")?.to_owned())).collect()
}

#[test]
fn the_order_is_doing_then_priority_then_chain_then_natural_id() {
    let project = Project::new();
    project.set_tasks([
        task("T10"),
        task("T9"),
        task("needed"),
        task_with("last", json!({"priority": 5, "depends_on": ["needed"]})),
        task_with("urgent", json!({"priority": 1})),
        task_with("begun", json!({"priority": 4, "status": "doing"})),
    ]);
    project.once(&["--jobs", "1"]).code(0);
    assert_eq!(workers(&project), ["begun", "urgent", "needed", "T9", "T10", "last"]);
}

#[test]
fn a_free_worker_is_refilled_while_others_still_run() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on("work", "case $TASK in A) await_mark C;; C) mark C;; esac; touch $TASK.txt; finish");
    project.once(&["--jobs", "2", "--max-repairs", "0"]).code(0);
}

#[test]
fn overlapping_scopes_and_shared_resources_take_turns() {
    let project = Project::with_tasks(&["A", "B", "C", "D"]);
    let scopes = json!([
        {"task_id": "A", "writes": ["src/**"], "resources": ["database"]},
        {"task_id": "B", "writes": ["src/b.rs"]},
        {"task_id": "C", "resources": ["database"]},
    ]);
    project.replies("plan", json!({"verify": "true", "scopes": scopes}));
    project.on("work", "case $TASK in A) await_event 'D: done';; [BC]) test -e A.txt || exit 1;; esac; touch $TASK.txt; finish");
    project.once(&["--jobs", "4", "--max-repairs", "0"]).code(0);
}

#[test]
fn a_failing_task_holds_up_only_its_dependants() {
    let project = Project::new();
    let operators = task_with("D", json!({"tags": ["looper:operator"]}));
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]})), task("C"), operators]);
    project.on("work", "if [ $TASK = A ]; then touch broken; fi; touch $TASK.txt; finish");
    project
        .once(&["--jobs", "1", "--max-repairs", "1"])
        .code(2)
        .says("B  Make B (after A)")
        .says("D (Make D) is left to you");
    assert_eq!(project.statuses(), ["blocked", "todo", "done", "todo"]);
}
