//! `deliver = "branch"`.

use crate::support::Project;

const TO_A_BRANCH: [&str; 2] = ["--deliver", "branch"];

#[test]
fn a_backlog_becomes_a_commit_for_each_task_and_only_the_task_file_changes() {
    let project = Project::with_story();
    project.sh("echo mine >> PROJECT.md");
    project.once(&TO_A_BRANCH).code(0).says("looper/to-do");
    assert_eq!(project.sh("git log --format=%s HEAD..looper/to-do"), "Make B\nMake A");
    assert_eq!(project.sh("git diff --name-only HEAD looper/to-do"), "A.txt\nB.txt\nstory.txt");
    assert_eq!(project.sh("git status --porcelain"), " M PROJECT.md\n?? to-do.json");
    assert_eq!(project.statuses(), ["done", "done"]);
    project.run(&["audit"]).code(0);
}

#[test]
fn a_branch_that_is_checked_out_or_was_moved_is_left_alone_until_that_clears() {
    let project = Project::with_story();
    project.on(
        "work",
        r#"[ $TASK = A ] || git -C "$PROJECT" worktree add -q ../look looper/to-do; touch $TASK.txt; finish"#,
    );
    project.once(&TO_A_BRANCH).code(2).says("is checked out");
    project.sh("cd ../look; git commit -q --allow-empty -m Mine; git switch -q --detach");
    project.once(&TO_A_BRANCH).code(2).says("moved by someone else");
    assert_eq!(project.sh("git log --format=%s HEAD..looper/to-do"), "Mine\nMake A");

    project.sh("git branch -m looper/to-do mine");
    project.once(&TO_A_BRANCH).code(0);
    assert_eq!(project.sh("git log --format=%s HEAD..looper/to-do"), "Make B\nMake A");
    assert_eq!(project.count("work B"), 1);
}
