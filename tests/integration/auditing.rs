//! Proving a run from git, and mending its journal.

use crate::support::*;

fn finished() -> Project {
    let project = Project::with_story();
    project.once(&["--verify", r#"test ! -e "$TEST/rotten""#]).code(0);
    project
}

#[test]
fn audit_names_commits_with_a_missing_forged_or_stale_proof() {
    let project = finished();
    project.run(&["audit", "--rerun"]).code(0).says("2 of 2 task commits passed");
    project.mark("rotten");
    project.run(&["audit", "--rerun"]).code(1).says("its checks fail now");

    project.sh("git update-ref refs/heads/forged $(git log -1 --format=%B refs/looper/accepted | git commit-tree -p HEAD 'HEAD^{tree}')");
    project.run(&["audit", "main..forged"]).code(1).says("Make B: it has no receipt");
    project.sh("git notes --ref looper copy refs/looper/accepted forged");
    project.run(&["audit", "main..forged"]).code(1).says("the journal does not know its receipt");
    project.run(&["audit", "no-such-range"]).code(1).says("main..HEAD");
}

#[test]
fn repair_rewinds_a_damaged_tip_and_keeps_it_aside() {
    let project = finished();
    let good = project.sh("git rev-parse refs/looper/journal");
    let bad = project.sh("git commit-tree -p refs/looper/journal -m Damaged $(git mktree </dev/null)");
    project.sh(&format!("git update-ref refs/looper/journal {bad}"));
    project.once(&[]).code(1).says("looper doctor --repair");
    project.run(&["doctor"]).code(1).says("damaged");
    project.run(&["audit"]).code(1).says("damaged");
    project.run(&["doctor", "--repair"]).code(0).says("refs/looper-damaged/");
    assert_eq!(
        project.sh("git for-each-ref --format='%(objectname)' refs/looper-damaged refs/looper/journal"),
        format!("{bad}\n{good}")
    );
    project.once(&[]).code(0);
}

#[test]
fn repair_finds_the_last_event_when_the_tips_commit_is_gone() {
    let project = finished();
    let good = project.sh("git rev-parse refs/looper/journal");
    project.write(".git/refs/looper/journal", &format!("{}\n", "1".repeat(40)));
    project.run(&["status"]).code(1).says("looper doctor --repair");
    project.run(&["doctor", "--repair"]).code(0);
    assert_eq!(project.sh("git rev-parse refs/looper/journal"), good);
}

#[test]
fn a_ref_that_lost_its_content_is_not_taken_for_no_run() {
    let project = finished();
    project.write(".git/refs/looper/journal", "");
    project.once(&[]).code(1).says("looper doctor --repair");
    project.run(&["doctor", "--repair"]).code(0);
    project.once(&[]).code(0);
    assert_eq!(project.calls().len(), 4);
}

#[test]
fn a_deleted_journal_is_noticed_and_found_again() {
    let project = finished();
    project.sh("git update-ref -d refs/looper/journal");
    for command in ["--once", "doctor", "audit"] {
        project.run(&[command]).code(1).says("refs/looper/journal is gone");
    }
    project.run(&["doctor", "--repair"]).code(0);
    project.run(&["audit"]).code(0).says("2 of 2");

    project.sh("git update-ref refs/looper/accepted $(git commit-tree -p refs/looper/accepted -m Extra 'HEAD^{tree}')");
    project.run(&["audit"]).code(1).says("the journal never accepted");
}
