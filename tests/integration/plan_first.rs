//! What the user sees and can change before any worker is paid.

use serde_json::json;

use crate::support::*;

fn with_plan() -> Project {
    let project = Project::new();
    let planned =
        |id: &str, after: &[&str]| json!({"id": id, "title": format!("Make {id}"), "depends_on": after});
    let scope = |id: &str, resource: &str| json!({"task_id": id, "resources": [resource], "verify": format!("test -e {id}.txt")});
    project.replies(
        "plan",
        json!({
            "goal": "A thing", "source_files": ["PROJECT.md"], "setup": "echo ready", "verify": "test ! -e broken",
            "tasks": [planned("A", &[]), planned("B", &[]), planned("C", &["A"]), planned("D", &[])],
            "scopes": [scope("A", "a"), scope("B", "b"), scope("C", "c"), scope("D", "b")],
        }),
    );
    project
}

#[test]
fn plan_only_shows_the_plan_and_edits_of_it_need_no_second_one() {
    let project = with_plan();
    let shown = project.run(&["--plan-only"]).code(0).stdout;
    assert_has(&shown, "First, side by side:\n  A  Make A\n      check: test -e A.txt\n  B  Make B");
    assert_has(&shown, "C  Make C\n      after A, which it depends on");
    assert_has(&shown, "D  Make D\n      after B, which uses the same resource");
    assert_has(&shown, "setup: echo ready\n  format: none\n  check: test ! -e broken");
    assert_eq!(project.calls(), ["plan"]);

    let mut tasks = project.task_file()["tasks"].as_array().unwrap().clone();
    (tasks[0]["details"], tasks[3]) = (json!("In blue."), task("E"));
    project.set_tasks(tasks);
    project.run(&["--plan-only"]).code(0).says("E  Make E\n      check: only the project's");
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 1), "In blue.");
    assert_eq!((project.count("plan"), project.has("E.txt"), project.has("D.txt")), (1, true, false));
}

#[test]
fn a_first_run_at_a_terminal_shows_the_plan_and_asks_once() {
    let project = with_plan();
    Terminal::open(&project, (120, 70), "trap : INT; \"$LOOPER\" --once")
        .shows("First, side by side")
        .shows("[y/N]")
        .press(&["C-c"])
        .shows("ended with 130");
    assert_eq!(project.calls(), ["plan"]);
    let terminal = Terminal::open(&project, (120, 170), r#""$LOOPER" --once && "$LOOPER" --once"#);
    terminal.shows("First, side by side").shows("[y/N]").press(&["y", "Enter"]).shows("ended with 0");
    assert_eq!(project.count("plan"), 1);
}

#[test]
fn a_start_warns_that_an_api_key_is_billed() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"printf '#!/bin/sh\nexit 1\n' > "$TEST/bin/claude"; chmod +x "$TEST/bin/claude""#);
    let start = |key: &str| {
        let mut looper = project.looper(&[
            "--plan-only",
            "--agent",
            "claude",
            "--review-agent-cmd",
            "bash -c 'echo {}'",
            "--verify",
            "test -e PROJECT.md",
        ]);
        Running::start(looper.env("ANTHROPIC_API_KEY", key)).wait().code(0)
    };
    start("").says("claude's calls are billed to the account that it is logged in to");
    start("dummy-key").says("Warning: ANTHROPIC_API_KEY is set");
}

#[test]
fn a_run_on_a_branch_reads_its_requirements_from_the_working_directory() {
    let project = with_plan();
    project.sh("git rm -q --cached PROJECT.md; git commit -qm None; echo 'Paint it green.' > PROJECT.md");
    project.once(&["--deliver", "branch"]).code(0);
    for call in ["plan", "work A", "review"] {
        assert_has(&project.prompt(call, 1), "Paint it green.");
    }
    // Neither the commit nor the merge is a change of the requirements.
    project.sh("git add PROJECT.md; git commit -qm Requirements; git merge -q --no-edit looper/to-do");
    project.once(&[]).code(0).says("All of this work is committed");
    assert_eq!((project.count("plan"), project.count("review")), (1, 1));
}

#[test]
fn a_command_that_lacks_an_ignored_file_names_it_and_worktreeinclude() {
    for check in [". ./.env", "test -f .env", "echo ${DATABASE_URL:?}"] {
        let project = Project::with_tasks(&["A"]);
        project.sh("echo .env > .gitignore; echo 'export DATABASE_URL=somewhere' > .env");
        project.replies("plan", json!({"verify": check}));
        project.once(&[]).code(1).says("it needs .env").says(".worktreeinclude");
        assert_eq!(project.calls(), ["plan"]);
    }

    let project = Project::with_tasks(&["A"]);
    project.sh("echo data.csv > .gitignore; touch data.csv");
    project.replies("plan", json!({"scopes": [{"task_id": "A", "verify": "cat data.csv"}]}));
    project
        .once(&["--max-repairs", "0"])
        .code(2)
        .says("perhaps because it lacks data.csv, which git ignores: list it in .worktreeinclude");
}
