//! New requirements after a complete run, and two plans side by side.

use serde_json::json;

use crate::support::*;

/// Its first plan has a task `T001`, and so has its second. Each worker writes a new file.
fn with_two_plans() -> Project {
    let project = Project::new();
    project.on(
        "plan",
        r#"jq -n --arg n $CALL '{goal: "Feature \($n)", source_files: ["PROJECT.md"], verify: "test ! -e broken",
            tasks: [{id: "T001", title: "Make \($n)"}]}'"#,
    );
    project.on("work", "touch feature-$CALL; finish");
    project
}

#[test]
fn new_requirements_are_a_new_run_with_a_plan_and_a_report_of_its_own() {
    let project = with_two_plans();
    project.run(&["note", "No new dependency"]).code(0);
    project.once(&["--max-cost", "5", "--max-runtime", "1h"]).code(0);
    project.sh("echo 'And another.' >> PROJECT.md");
    project.once(&[]).code(0);

    let file = project.task_file();
    assert_eq!((&file["goal"], file["tasks"].as_array().unwrap().len()), (&json!("Feature 2"), 1));
    assert_eq!(project.calls(), ["plan", "work T001", "review", "plan", "work T001", "review"]);
    assert_has(&project.prompt("plan", 2), "No new dependency");
    let (old, new) = (project.json(&["report", "--run", "r1"]), project.json(&["report"]));
    assert_eq!(
        (&old["state"], &old["done"][0]["title"], &new["done"][0]["title"]),
        (&json!("complete"), &json!("Make 1"), &json!("Make 2"))
    );
    assert_eq!(old["usage"]["calls"], new["usage"]["calls"]);
    project.run(&["--dry-run"]).code(0).says("1h");

    project.run(&["land"]).code(0);
    assert_eq!(
        project.sh("git log --format=%s; git status --porcelain"),
        "Make 2\nMake 1\nStart\n?? to-do.json"
    );
    project.run(&["audit", "HEAD"]).code(0);
}

#[test]
fn a_new_goal_or_an_imported_plan_does_the_same_under_a_running_controller() {
    let project = with_two_plans();
    let _running = project.start(&[]);
    project.await_state("complete");
    project.sh("replace 's/Feature 1/My own goal/' to-do.json");
    project.await_event("Make 2");
    project.run(&["wait"]).code(0);
    assert_has(&project.prompt("plan", 2), "My own goal");
    assert_eq!(project.task_file()["goal"], "My own goal");

    project.write("../more.md", "And a third.");
    project.run(&["add", "--plan", "../more.md"]).code(0);
    project.run(&["wait"]).code(0);
    assert_eq!(
        project.task_file()["tasks"],
        json!([{"id": "T001", "title": "Make 3", "priority": 3, "status": "done"}])
    );
    assert_eq!(project.json(&["report", "--run", "r3"])["goal"], "Feature 3");
}

#[test]
fn the_next_run_on_a_branch_starts_from_the_last_unless_that_is_merged() {
    for (take, expected) in
        [(":", "Make 2\nMake 1"), ("git merge -q --squash looper/to-do; git commit -qm Squashed", "Make 2")]
    {
        let project = with_two_plans();
        project.once(&["--deliver", "branch"]).code(0);
        project.sh(&format!("{take}; echo 'And another.' >> PROJECT.md"));
        project.once(&[]).code(0);
        assert_has(&project.prompt("plan", 2), "And another.");
        assert_eq!(project.sh("git log --format=%s ..looper/to-do-2"), expected);
    }
}

#[test]
fn a_file_that_asks_for_nothing_new_buys_no_run() {
    for flags in [&[][..], &["--deliver", "branch"]] {
        let project = with_two_plans();
        project.sh("cp PROJECT.md ../first; echo Second >> PROJECT.md; git commit -qam Second");
        project.sh("echo Third >> PROJECT.md; cp PROJECT.md ../third");
        project.once(flags).code(0);
        for edit in [
            "echo >> PROJECT.md; replace 's/$/\\r/' PROJECT.md",
            "git checkout PROJECT.md",
            "cp ../first PROJECT.md",
            "rm PROJECT.md",
            "echo > PROJECT.md",
            "cp ../third PROJECT.md",
        ] {
            project.sh(edit);
            project.once(&[]).code(0);
            assert_eq!(project.calls(), ["plan", "work T001", "review"], "{edit} {flags:?}");
        }
    }
}

#[test]
fn on_a_branch_a_discarded_requirement_is_dropped_and_a_stashed_one_is_kept() {
    for (command, is_kept) in [("git checkout PROJECT.md", false), ("git stash", true)] {
        let project = with_two_plans();
        project.sh("echo 'Paint it green.' >> PROJECT.md");
        project.run(&["--plan-only", "--deliver", "branch"]).code(0);
        project.sh(command);
        project.once(&[]).code(0);
        assert_eq!(project.prompt("work T001", 1).contains("Paint it green."), is_kept);
    }
}

#[test]
fn on_a_branch_no_secret_is_stored_as_a_requirement() {
    let project = Project::new();
    project.sh("echo private > .gitignore; ln -s private NOTES.md; git add -A; git commit -qm Link");
    project.sh("echo 'first secret' > .env; echo 'second secret' > private");
    let file = json!({"goal": "G", "source_files": [".env", "NOTES.md"], "tasks": [task("A")]});
    project.write("to-do.json", &file.to_string());
    project.run(&["--plan-only", "--deliver", "branch"]).code(0);
    let stored = project.sh("git cat-file --batch-all-objects --batch | grep -ac 't secret\\|d secret' || :");
    assert_eq!(stored, "0");
}

#[test]
fn only_tasks_that_are_still_finished_leave_the_task_file() {
    let project = Project::with_tasks(&["A", "B"]);
    project.run(&["--plan-only"]).code(0);
    project.run(&["cancel", "B"]).code(0);
    project.once(&[]).code(0);
    let (mut file, mut third) = (project.task_file(), task("C"));
    third["depends_on"] = json!(["A", "B"]);
    file["tasks"][0]["status"] = json!("Done");
    file["tasks"] =
        json!([file["tasks"][0], {"id": "B", "title": "Another B", "priority": 3, "status": "todo"}, third]);
    file["goal"] = json!("Another goal");
    project.write("to-do.json", &file.to_string());
    project.once(&[]).code(0);
    let tasks = project.task_file()["tasks"].clone();
    assert_eq!((&tasks[0]["title"], &tasks[1]["depends_on"]), (&json!("Another B"), &json!(["B"])));
}

#[test]
fn a_task_file_that_is_replaced_keeps_the_notes_and_the_work_to_land() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["note", "No new dependency"]).code(0);
    project.once(&[]).code(0);
    project.write("to-do.json", &json!({"goal": "Next", "tasks": [task("B")]}).to_string());
    project.once(&[]).code(0);
    assert_has(&project.prompt("work B", 1), "No new dependency");
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git log -2 --format=%s"), "Make B\nMake A");
}

#[test]
fn prose_that_is_added_to_a_finished_checklist_is_planned() {
    let project = Project::new();
    project.write("PLAN.md", "# Auth\n\n- [ ] Log in\n");
    project.once(&["PLAN.md"]).code(0);
    project.replies("plan", json!({"tasks": [{"id": "reset", "title": "Reset a password"}]}));
    project.sh("printf '\\nPasswords can be reset.\\n' >> PLAN.md");
    project.once(&["PLAN.md"]).code(0);
    assert_has(&project.read("PLAN.md"), "[x] Reset a password");
    project.run(&["land"]).code(0).says("PLAN.md stays uncommitted");
}

#[test]
fn a_side_run_whose_file_is_gone_can_be_set_aside() {
    let project = with_two_files();
    project.run(&["auth.json", "--deliver", "branch", "--plan-only"]).code(0);
    project.run(&["search.json", "--deliver", "branch", "--plan-only"]).code(0);
    project.sh("rm search.json");
    project.once(&[]).code(2).says("looper search.json --new-run");
    project.run(&["search.json", "--new-run"]).code(0).says("is set aside");
    project.once(&[]).code(0);
    assert_eq!(project.sh("git branch --list 'looper/*'").trim(), "looper/auth");
}

fn with_two_files() -> Project {
    let project = Project::new();
    for name in ["auth", "search"] {
        project.write(
            &format!("{name}.json"),
            &json!({"goal": name, "tasks": [task("A"), task(name)]}).to_string(),
        );
    }
    project
}

#[test]
fn two_plans_run_side_by_side_each_to_its_own_branch() {
    let project = Project::new();
    project.write("auth.md", "# Auth\n\n- [ ] Log in\n");
    project.write("search.md", "# Search\n\n- [ ] Find things\n");
    project.on("work", "mark $TASK; await_mark go; touch $TASK.txt; finish");
    project.run(&["start", "auth.md", "--deliver", "branch", "--once"]).code(0);
    project.run(&["start", "search.md", "--deliver", "branch"]).code(0).says("looper/search");
    wait_until("both workers", || {
        project.calls().iter().filter(|call| call.starts_with("work")).count() == 2
    });
    project
        .run(&["status"])
        .says("auth.md to looper/auth: 0 of 1")
        .says("search.md to looper/search: 0 of 1");
    project.run(&["note", "Be quick"]).code(1).says("Choose one with --run: auth.md, search.md");
    project.run(&["note", "--run", "search.md", "Be quick"]).code(0);
    project.mark("go");
    project.run(&["wait"]).code(0);

    assert_eq!(
        project.sh("git log --format=%s ..looper/auth; git log --format=%s ..looper/search"),
        "Log in\nFind things"
    );
    assert_eq!(project.sh("grep -h '\\[' auth.md search.md"), "- [x] Log in\n- [x] Find things");
    project.run(&["report"]).code(0).says("on looper/auth").says("on looper/search");
    assert_eq!(project.json(&["report", "--run", "looper/auth"])["notes"], json!([]));
    project.run(&["land"]).code(1).says("--run");
}

#[test]
fn one_plan_stops_at_its_own_budget_and_goes_on_after_a_restart() {
    let project = with_two_files();
    project.run(&["auth.json", "--deliver", "branch", "--plan-only"]).code(0);
    // This agent reports no usage, which ends a run that has a limit on it.
    project.once(&["search.json", "--deliver", "branch", "--max-cost", "1"]).code(2).says("max_cost");
    let runs = project.json(&["status"])["runs"].clone();
    assert_eq!((&runs[0]["is_complete"], &runs[1]["is_complete"]), (&json!(true), &json!(false)));

    project.run(&["cancel", "A"]).code(1).says("--run");
    project.run(&["cancel", "A", "--run", "search.json"]).code(0);
    project.once(&["search.json", "--max-cost", "0"]).code(0);
    project.run(&["redo", "search", "Once more"]).code(0);
    project.on("work", "echo again >> $TASK.txt; finish");
    project.once(&[]).code(0);
    assert_eq!(
        project.sh("git log --format=%s ..looper/search; git show looper/search:search.txt"),
        "Make search\nsearch\nagain"
    );
}
