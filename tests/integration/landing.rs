//! Accepted work becomes the user's commits.

use serde_json::Value;

use crate::support::*;

fn note(project: &Project, commit: &str) -> Value {
    serde_json::from_str(&project.sh(&format!("git notes --ref looper show {commit}"))).unwrap()
}

#[test]
fn land_makes_a_commit_per_task_as_the_user_and_is_then_idle() {
    let project = Project::with_story();
    project.once(&[]).code(0);
    project.run(&["diff"]).code(0).says("# A: Make A (done)").says("+B");
    project.run(&["land", "--dry-run"]).code(0).says("Would commit Make B (passed)");
    assert_eq!(project.sh("git log --format=%s"), "Start");

    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git log --format='%s by %an'"), "Make B by Test\nMake A by Test\nStart by Test");
    assert_eq!(project.sh("git status --porcelain"), "?? to-do.json");
    assert_eq!(note(&project, "HEAD~")["verdict"], "passed");
    project.run(&["audit", "HEAD"]).code(0).says("2 of 2");
    project.run(&["land"]).code(0).says("Nothing to land");
    project.once(&[]).code(0);
    assert_eq!(project.count("review"), 1);
}

#[test]
fn the_users_own_edits_stay_uncommitted_and_the_tree_without_them_is_checked() {
    let project = Project::with_story();
    project.sh("echo one > mine; git add mine; git commit -qm Mine; echo unstaged >> mine; touch staged; git add staged");
    project.once(&[]).code(0);
    project
        .run(&["land", "--squash"])
        .code(0)
        .says("differs from the finished work in mine, staged")
        .says("A thing (passed)");
    assert_eq!(project.sh("git status --porcelain"), " M mine\nA  staged\n?? to-do.json");
    assert_eq!(project.sh("git show --format= --name-only"), "A.txt\nB.txt\nstory.txt");
    assert_eq!(note(&project, "HEAD")["covers"], serde_json::json!(["A", "B"]));
    assert_eq!(note(&project, "HEAD")["tree"], project.sh("git rev-parse HEAD^{tree}"));
    project.run(&["audit", "HEAD"]).code(0);
}

#[test]
fn work_that_needs_an_uncommitted_edit_is_not_committed_without_it() {
    let project = Project::with_story();
    project.sh("touch helper");
    project.once(&["--verify", "test -e helper"]).code(0);
    project.run(&["land"]).code(1).says("check `test -e helper` exited with 1").says("Nothing was committed");
    assert_eq!(project.sh("git log --format=%s"), "Start");
    project.run(&["land", "--no-verify"]).code(0).says("Make B (derived)");
    project.run(&["audit", "HEAD"]).code(1).says("this tree was never checked");
}

#[test]
fn land_commits_a_tasks_lines_and_leaves_the_users_beside_them() {
    let project = Project::with_story();
    project.sh("echo first > story.txt; git add story.txt; git commit -qm Story; echo mine >> story.txt");
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git show HEAD:story.txt; git diff | grep '^[+-][^+-]'"), "first\nA\nB\n+mine");
    project.sh("git commit -q --amend --no-edit --date=2001-01-01T00:00");
    project.run(&["land"]).code(0).says("Nothing to land");
}

#[test]
fn land_takes_named_tasks_with_those_that_they_depend_on() {
    let project = Project::new();
    project.set_tasks([
        task("A"),
        task("B"),
        task("C"),
        task_with("D", serde_json::json!({"depends_on": ["B"]})),
    ]);
    project.on("work", "case $TASK in C) echo edited > A.txt ;; *) echo $TASK > $TASK.txt ;; esac; finish");
    project.edit_task(0, "priority", 1.into());
    project.edit_task(2, "priority", 5.into());
    project.once(&["--jobs", "1", "--max-iterations", "1"]).code(2);
    project.once(&["--jobs", "1"]).code(0);
    project.run(&["land", "X"]).code(1).says("X");
    project.run(&["land", "D"]).code(0).says("That depends on B");
    project.run(&["status"]).says("commit it with `looper land`");
    project.run(&["land", "C"]).code(0).says("That depends on A");
    assert_eq!(project.sh("git log --format=%s"), "Make C\nMake A\nMake D\nMake B\nStart");
    project.run(&["audit", "HEAD"]).code(0);
    project.run(&["status"]).says("All of this work is committed");
}

#[test]
fn tasks_that_added_neighbouring_lines_can_be_landed_in_any_order() {
    let project = Project::with_tasks(&["A", "B"]);
    project.sh("echo first > story.txt; git add story.txt; git commit -qm Story");
    project.on("work", "echo line $TASK >> story.txt; finish").once(&["--max-iterations", "1"]).code(2);
    project.once(&[]).code(0);
    project.run(&["land", "B"]).code(0);
    assert_eq!(project.sh("git show HEAD:story.txt"), "first\nline B");
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git log -2 --format=%s; git status --porcelain"), "Make A\nMake B\n?? to-do.json");
}

#[test]
fn a_file_that_a_later_task_deleted_is_not_committed_for_good() {
    let project = Project::with_story();
    project.on("work", "case $TASK in A) touch A.txt draft ;; B) rm draft ;; esac; finish");
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git status --porcelain"), "?? to-do.json");
}

#[test]
fn the_quick_start_lands_with_its_requirements_and_passes_the_audit() {
    let project = Project::bare_folder();
    project.sh("echo 'Build it.' > PROJECT.md; echo 'jobs = 2' > looper.toml");
    project.set_tasks([task("A"), task("B")]);
    project.once(&[]).code(0);
    project.run(&["land"]).code(0).says("The first commit also has your PROJECT.md");
    assert_eq!(project.sh("git status --porcelain"), "?? looper.toml\n?? to-do.json");
    project.run(&["audit"]).code(0);
    project.run(&["audit", "HEAD"]).code(0);
    project.run(&["audit", "HEAD", "--rerun"]).code(0);
}

#[test]
fn land_skips_what_the_user_committed_even_with_changes_of_their_own() {
    let project = Project::with_story();
    project.once(&["--max-iterations", "1"]).code(2);
    project.sh("echo 'A, polished' > story.txt; git add .; git commit -qm Mine");
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!(
        project.sh("git log --format=%s; git show HEAD:story.txt"),
        "Make B\nMine\nStart\nA, polished\nB"
    );
}

#[test]
fn land_signs_and_commits_nothing_if_signing_fails() {
    let project = Project::with_story();
    project.once(&[]).code(0);
    project.sh(r#"git config commit.gpgSign true; git config gpg.program "$TEST/signer""#);
    project.run(&["land"]).code(1).says("Nothing was committed");
    assert_eq!(project.sh("git log --format=%s; git diff --cached"), "Start");

    let signer = "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED\n";
    std::fs::write(project.test.join("signer.sh"), signer).unwrap();
    project.sh(r#"cp "$TEST/signer.sh" "$TEST/signer"; chmod +x "$TEST/signer""#);
    project.run(&["land"]).code(0);
    assert_has(&project.sh("git cat-file commit HEAD"), "gpgsig SIGNED");
}

#[test]
fn land_makes_the_first_commits_of_a_new_repository() {
    let project = Project::bare_folder();
    project.set_tasks([task("A")]);
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git log --format=%s; git status --porcelain"), "Make A\n?? to-do.json");
}

#[test]
fn land_commits_the_rest_after_a_partial_commit() {
    let project = Project::with_story();
    project.once(&[]).code(0);
    project.sh("git add story.txt; git commit -qm Part");
    project.sh(&format!(
        "git -c user.name=Other -c alias.land='!\"{}\" land' land",
        env!("CARGO_BIN_EXE_looper")
    ));
    assert_eq!(
        project.sh("git log -2 --format='%s by %an' --name-only"),
        "Make B by Other\n\nB.txt\nMake A by Other\n\nA.txt"
    );
}
