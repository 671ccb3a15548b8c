//! A run goes on when its branch, its folder or its task file gets another name.

use serde_json::json;

use crate::support::*;

/// A is done, and B is not begun.
fn halfway(project: &Project) {
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.once(&["--max-iterations", "1"]).code(2);
}

#[track_caller]
fn assert_each_call_was_made_once(project: &Project) {
    assert_eq!(project.calls(), ["plan", "work A", "work B", "review"]);
}

/// Runs `script` in the project while B's worker is running.
fn during_b(project: &Project, script: &str) {
    project.on("work", "mark began; await_mark go; echo B > B.txt; finish");
    let looper = project.start(&["--once"]);
    project.await_mark("began");
    project.sh(script);
    project.mark("go");
    looper.wait().code(0);
}

#[test]
fn a_renamed_branch_is_followed_and_another_branch_is_not() {
    let project = Project::new();
    halfway(&project);
    project.sh("git branch -m trunk");
    during_b(&project, "git branch -m again");
    assert_each_call_was_made_once(&project);

    project.run(&["add", "More"]).code(0);
    project.sh("git switch -qc other");
    project.once(&[]).code(2).says("the run belongs to branch again");
}

#[test]
fn a_task_file_that_the_user_moves_is_followed() {
    let project = Project::new();
    halfway(&project);
    project.sh("mkdir plans; mv to-do.json plans/first.json");
    during_b(&project, "mv plans/first.json tasks.json; echo >> tasks.json");
    project.once(&[]).code(0).says("the run goes on with tasks.json");
    assert_each_call_was_made_once(&project);
    assert_eq!(
        project.sh("grep -rl 'Make B' --exclude-dir=.git .; grep -c '\"done\"' tasks.json"),
        "./tasks.json\n2"
    );
}

#[test]
fn a_plan_that_a_task_moves_keeps_its_ticks_and_is_there_once() {
    let project = Project::new();
    project.sh(r"printf -- '- [ ] One\n- [ ] Move the plan\n' > PLAN.md; git add -A; git commit -qm Plan; echo '- [ ] Three' >> PLAN.md");
    project.on("work", r#"if grep -q '"title": "Move the plan"' "$PROMPT"; then mkdir docs; git mv PLAN.md docs/; else touch "$TASK"; fi; finish"#);
    project.once(&["PLAN.md"]).code(0);
    assert_eq!(project.read("docs/PLAN.md"), "- [x] One\n- [x] Move the plan\n- [x] Three\n");
    let calls = project.calls();
    project.once(&[]).code(0);
    assert!(!project.has("PLAN.md") && project.calls() == calls);
}

#[test]
fn a_projects_folder_in_a_repository_is_followed() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.sh("mkdir app; mv to-do.json app; touch app/code; git add -A; git commit -qm App");
    let once_in = |folder: &str, limit: &str| {
        let mut looper = project.looper(&["--once", "--max-iterations", limit]);
        Running::start(looper.current_dir(project.root.join(folder))).wait()
    };
    once_in("app", "1").code(2);
    project.sh("git mv app web");
    once_in("web", "0").code(0);
    assert_each_call_was_made_once(&project);
    assert_eq!(project.sh("ls . web"), ".:\nPROJECT.md\nweb\n\nweb:\nA.txt\nB.txt\ncode\nto-do.json");
}

#[test]
fn a_repository_that_is_moved_under_a_running_worker_goes_on_with_its_files() {
    let mut project = Project::with_tasks(&["A"]);
    project.on("work", "if [ $CALL = 1 ]; then touch early; mark began; await false; fi; touch late; finish");
    let looper = project.start(&["--once"]);
    project.await_mark("began");
    let moved = project.root.with_file_name("moved");
    std::fs::rename(std::mem::replace(&mut project.root, moved), &project.root).unwrap();
    looper.wait().code(0);
    assert!(project.has("early") && project.has("late"));
    project.run(&["audit"]).code(0);
}

#[test]
fn tasks_and_notes_that_were_added_on_the_side_that_is_not_taken_are_kept() {
    let first = Project::new();
    halfway(&first);
    let second = first.clone_elsewhere();
    second.run(&["pull", first.path()]).code(0);
    second.run(&["restore"]).code(0);
    second.run(&["add", "Theirs"]).code(0);
    first.run(&["add", "Ours"]).code(0);
    first.run(&["note", "Keep the old flag."]).code(0);

    first.run(&["pull", second.path(), "--take", "theirs"]).code(0).says("and kept: T002, note 1");
    first.run(&["status"]).code(0).says("Keep the old flag.");
    first.once(&[]).code(0);
    let tasks = first.task_file()["tasks"].clone();
    assert_eq!((&tasks[2]["title"], &tasks[3]["title"]), (&json!("Theirs"), &json!("Ours")));
    assert_eq!(first.statuses(), ["done"; 4]);
}
