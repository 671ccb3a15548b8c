//! Sending finished work back, and the report on a run.

use serde_json::json;

use crate::support::*;

/// A has written `story.txt`, B has added a line to it, and A's rework rewrites the first line.
fn with_rework() -> Project {
    let project = Project::with_story();
    project.on(
        "work",
        r#"if grep -q 'sent it back' "$PROMPT"; then replace 's/^A$/Alpha/' story.txt; rm A.txt; message='Tell of Alpha'
        else echo $TASK >> story.txt; touch $TASK.txt; message="Tell of $TASK"; fi
        jq -n --arg message "$message" '{status: "done", commit_message: $message}'"#,
    );
    project
}

const LOG: &str = "git log --format=%s --patch --unified=0 --reverse \"$RANGE\" | grep -E '^(Tell|[+-][AB])'";

#[test]
fn a_task_that_is_reworked_before_it_is_landed_is_one_commit() {
    let project = with_rework();
    project.once(&[]).code(0);
    project.run(&["redo", "A", "Call it Alpha"]).code(0).says("as note 1");
    project.run(&["land", "B"]).code(1).says("you have sent A back");
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "Call it Alpha");
    assert_has(&project.prompt("work A", 2), "Tell of A");
    assert_has(&project.prompt("review", 2), "Feedback on task A (Make A): Call it Alpha");

    project.run(&["land"]).code(0);
    assert_eq!(project.sh(&format!("RANGE=HEAD~2..; {LOG}")), "Tell of Alpha\n+Alpha\nTell of B\n+B");
    assert_eq!(project.sh("git status --porcelain; git log --format=%s -- A.txt"), "?? to-do.json");
    project.run(&["audit", "HEAD"]).code(0);
    project.run(&["status"]).says("1. (feedback on A) Call it Alpha").says("All of this work is committed");
}

#[test]
fn a_landed_task_is_reworked_in_a_commit_of_its_own_and_undone_whole() {
    let project = with_rework();
    project.set_tasks([task("A")]);
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    project.run(&["redo", "A", "Call it Alpha"]).code(0);
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "a commit of its own");
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git log --format=%s"), "Tell of Alpha\nTell of A\nStart");

    project.run(&["undo", "A"]).code(0);
    assert!(!project.has("story.txt") && !project.has("A.txt"));
}

#[test]
fn a_rework_replaces_its_commit_on_a_branch_unless_something_else_has_that() {
    for (is_shared, expected) in [
        (false, "Tell of Alpha\n+Alpha\nTell of B\n+B"),
        (true, "Tell of A\n+A\nTell of B\n+B\nTell of Alpha\n-A\n+Alpha"),
    ] {
        let project = with_rework();
        project.once(&["--deliver", "branch"]).code(0);
        if is_shared {
            project.sh("git update-ref refs/remotes/origin/shared looper/to-do");
        }
        project.run(&["redo", "A", "Call it Alpha"]).code(0);
        project.once(&[]).code(0);
        assert_eq!(project.sh(&format!("RANGE=..looper/to-do; {LOG}")), expected);
        project.run(&["audit", "..looper/to-do", "--rerun"]).code(0);
        project.run(&["audit", "..looper/to-do"]).code(0);
    }
}

#[test]
fn a_rework_has_to_pass_the_checks_of_the_tasks_that_came_after_it() {
    let project = with_rework();
    let scope = |id, verify| json!({"task_id": id, "writes": [], "verify": verify});
    project.replies(
        "plan",
        json!({"verify": "true", "scopes": [scope("A", ""), scope("B", "grep -qx B story.txt")]}),
    );
    project.once(&["--deliver", "branch"]).code(0);
    project.run(&["redo", "A", "Call it Alpha"]).code(0);
    project.once(&[]).code(0);
    assert_has(&project.sh("git notes --ref looper show looper/to-do"), "grep -qx B");
}

#[test]
fn an_objective_is_reworked_on_its_branch() {
    let project = with_rework();
    project.on("work", "echo $CALL > answer; finish");
    project.run(&["do", "Answer", "--check", "test -e answer"]).code(0);
    project.run(&["redo", "D1", "Think again"]).code(0);
    project.once(&[]).code(0);
    assert_eq!(project.sh("git log --format=%s ..looper/answer; git show looper/answer:answer"), "Answer\n2");
}

#[test]
fn the_report_has_what_needs_you_before_the_work_its_decisions_and_what_is_left() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on(
        "work",
        r#"case $TASK in
        A) touch A.txt; echo '{"status": "done", "decisions": ["Tabs are <b>four</b> wide, @team"]}' ;;
        *) echo '{"status": "blocked", "blockers": ["No licence key"]}' ;;
        esac"#,
    );
    project.once(&[]).code(2).says("Workers made 1 decision");
    project.run(&["cancel", "C"]).code(0);

    let text = project.run(&["report"]).code(0).stdout;
    let places = [
        "Needs you:",
        "No licence key",
        "A Make A",
        "a reviewer approved of it",
        "A: Tabs are",
        "Left:",
        "cancelled",
        "Cost:",
    ]
    .map(|words| text.find(words).unwrap_or_else(|| panic!("no {words} in {text}")));
    assert!(places.is_sorted() && !text.contains("passed,"), "{text}");
    assert_has(
        &project.run(&["report", "--markdown"]).code(0).stdout,
        "- A: Tabs are \\<b\\>four\\</b\\> wide, @\u{2060}team",
    );
    let report = project.json(&["report"]);
    assert_eq!(report["done"][0]["proof"]["kind"], "reviewed");
    assert_eq!(
        report["left"][0],
        json!({"task": "B", "title": "Make B", "why": "blocked: No licence key", "is_cancelled": false})
    );
}
