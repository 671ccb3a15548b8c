//! `looper import`.

use serde_json::{Value, json};

use crate::support::{Project, assert_has, conforming};

fn imported(name: &str, content: &str, more: &[&str]) -> (Project, Vec<Value>) {
    let project = Project::new();
    project.write(name, content);
    project.run(&[&["import", name], more].concat()).code(0);
    let tasks = conforming("task-file", &project.read("to-do.json"))["tasks"].as_array().unwrap().clone();
    (project, tasks)
}

fn column(tasks: &[Value], field: &str) -> Value {
    tasks.iter().map(|task| task[field].clone()).collect()
}

#[test]
fn ralph_stories_run_by_rank_and_keep_every_word() {
    let story = |id, priority: Value, passes| json!({"id": id, "title": "T", "description": "As a user", "acceptanceCriteria": ["It \"works\""], "priority": priority, "passes": passes, "notes": "A remark"});
    let stories =
        [story("US-1", json!(40), false), story("US-2", json!(1), true), story("US-3", json!("7"), false)];
    let prd =
        json!({"project": "Shop", "branchName": "ralph/shop", "description": "Sell", "userStories": stories});
    let (project, tasks) = imported("prd.json", &format!("\u{feff}{prd:#}").replace('\n', "\r\n"), &[]);
    assert_eq!(
        (column(&tasks, "priority"), project.statuses()),
        (json!([3, 1, 2]), ["todo", "done", "todo"].map(String::from).into())
    );
    assert_eq!(tasks[0]["details"], "As a user\n\nAcceptance criteria:\n- It \"works\"\n\nnotes: A remark");
    ["Shop", "ralph/shop", "Sell"].iter().for_each(|word| assert_has(&project.read("to-do.json"), word));

    project.once(&[]).code(0);
    project.once(&["prd.json"]).code(0);
    assert_eq!(project.calls(), ["plan", "work US-3", "work US-1", "review"]);
    let before = project.read("to-do.json");
    project.run(&["import", "prd.json"]).code(1).says("exists already");
    assert_eq!(
        (project.read("to-do.json"), project.sh("git status --short | grep -c looper || true")),
        (before, "0".into())
    );
}

#[test]
fn task_master_keeps_subtasks_dependencies_and_statuses_with_or_without_a_tag() {
    let list = json!({"tasks": [
        {"id": 1, "title": "One", "status": "done", "priority": "high", "testStrategy": "Run it", "dependencies": null},
        {"id": 2, "title": "Two", "status": "In-Progress", "priority": "low", "dependencies": [1], "subtasks": [
            {"id": 1, "title": "Part", "status": "done"}, {"id": 2, "title": "Rest", "status": "pending", "dependencies": [1]}]},
        {"id": "3", "title": "Three", "status": "deferred", "dependencies": ["2.1"]},
        {"id": 4, "title": "Four", "status": "cancelled"}]});
    let tagged = json!({"other": {"tasks": []}, "master": list}).to_string();
    let ((project, tasks), (_, untagged)) =
        (imported("tasks.json", &tagged, &[]), imported("tasks.json", &list.to_string(), &[]));
    assert_eq!(tasks, untagged);
    assert_eq!(column(&tasks, "id"), json!(["1", "2", "2.1", "2.2", "3", "4"]));
    assert_eq!(column(&tasks, "status"), json!(["done", "doing", "done", "todo", "blocked", "blocked"]));
    assert_eq!(column(&tasks, "priority"), json!([2, 4, 4, 4, 3, 3]));
    assert_eq!(
        column(&tasks, "depends_on"),
        json!([null, ["1", "2.1", "2.2"], ["1"], ["1", "2.1"], ["2.1"], null])
    );
    assert_eq!(tasks[0]["details"], "testStrategy: Run it");

    project.sh("rm to-do.json");
    project.run(&["import", "tasks.json", "--tag", "mastr"]).code(1).says("other, master");
    assert!(!project.has("to-do.json"));
}

#[test]
fn the_example_plan_is_a_checklist_that_imports_in_its_order() {
    let example = Project::bare_folder().run(&["plan", "--example"]).code(0).stdout;
    let (project, tasks) = imported("PLAN.md", &example.replacen("[ ]", "[x]", 2), &[]);
    assert_eq!(project.statuses(), ["done", "todo", "todo", "todo"]);
    assert_eq!(
        (&tasks[2]["depends_on"], &tasks[3]["tags"]),
        (&json!(["refuse-bad-input"]), &json!(["section: Afterwards", "looper:operator"]))
    );
    assert_has(&project.read("to-do.json"), "python3 -m unittest");
}
