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
    project.run(&["diff"]).code(0).says("# A: Make A (accepted)").says("+B");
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
fn the_users_own_edits_stay_uncommitted_and_the_receipt_says_derived() {
    let project = Project::with_story();
    project.sh("echo unstaged >> PROJECT.md; touch staged; git add staged");
    project.once(&[]).code(0);
    project.run(&["land", "--squash"]).code(0).says("A thing (derived)");
    assert_eq!(project.sh("git status --porcelain"), " M PROJECT.md\nA  staged\n?? to-do.json");
    assert_eq!(project.sh("git show --format= --name-only"), "A.txt\nB.txt\nstory.txt");
    assert_eq!(note(&project, "HEAD")["covers"], serde_json::json!(["A", "B"]));
    project.run(&["audit", "HEAD"]).code(1).says("this tree was never checked");
    project.run(&["audit", "HEAD", "--rerun"]).code(0).says("test ! -e broken");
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
