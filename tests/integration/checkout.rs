//! The user keeps working in the directory that Looper publishes to.

use serde_json::json;

use crate::support::*;

const GATED_CHECK: &str = r#". "$TEST/helpers.sh"; [ -e A.txt ] || exit 0; cat notes.txt >> "$TEST/checked"; mark checking; await_mark go"#;

/// Starts a run and returns while its first check is running.
fn run_until_checking(project: &Project) -> Running {
    project.write("notes.txt", "first\n");
    let looper = project.start(&["--once", "--verify", GATED_CHECK]);
    project.await_mark("checking");
    looper
}

#[test]
fn an_edit_during_a_check_is_kept_and_checked_together_with_the_work() {
    let project = Project::with_tasks(&["A"]);
    project.write("both.txt", "1\n2\n3\n4\n5\n");
    project.on("work", r"printf 'agent\n2\n3\n4\n5\n' > both.txt; touch A.txt; finish");
    let looper = run_until_checking(&project);
    project.sh(r"echo second > notes.txt; printf '1\n2\n3\n4\nuser\n' > both.txt; git add both.txt; git commit -qm Mine");
    project.mark("go");
    looper.wait().code(0);
    assert_eq!(project.read("both.txt"), "agent\n2\n3\n4\nuser\n");
    assert_eq!((project.note("checked").as_str(), project.count("work A")), ("first\nsecond", 1));
    project.sh("git merge-base --is-ancestor HEAD refs/looper/accepted");
}

#[test]
fn a_file_that_never_stops_changing_does_not_starve_the_work() {
    let project = Project::with_tasks(&["A", "B"]);
    project.once(&["--verify", r#"echo more >> "$PROJECT/tee.log""#]).code(0);
    assert!(project.has("A.txt") && project.has("B.txt"));
}

#[test]
fn loopers_own_log_is_not_an_edit() {
    let project = Project::with_tasks(&["A"]);
    let log = std::fs::File::create(project.root.join("nohup.out")).unwrap();
    assert!(
        project.looper(&["--once"]).stdout(log.try_clone().unwrap()).stderr(log).status().unwrap().success()
    );
    assert!(project.events("outside-edits").is_empty());
}

#[test]
fn an_ignored_file_in_the_way_is_not_overwritten() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo A.txt > .gitignore; git add .gitignore; git commit -qm Ignore; echo precious > A.txt");
    project.on("work", "rm .gitignore; echo new > A.txt; finish");
    project.once(&[]).code(2).says("would overwrite files of yours that git does not track: A.txt");
    assert_eq!(project.sh("cat .gitignore A.txt; rm A.txt"), "A.txt\nprecious");
    project.once(&[]).code(0);
    assert_eq!((project.read("A.txt").as_str(), project.count("work A")), ("new\n", 1));
}

#[test]
fn nothing_is_written_through_a_link() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"mkdir "$TEST/outside"; ln -s "$TEST/outside" out; echo /out > .gitignore; git add .gitignore; git commit -qm Ignore"#);
    project
        .on("work", "rm .gitignore; mkdir out; touch out/file; finish")
        .once(&[])
        .code(2)
        .says("does not track: out");
    assert_eq!(project.sh(r#"ls "$TEST/outside""#), "");
}

#[test]
fn a_switched_branch_is_waited_out() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "mark working; await_mark switched; touch A.txt; finish");
    let _looper = project.start(&[]);
    project.await_mark("working");
    project.sh("git switch -qc other");
    project.mark("switched");
    project.await_event("waiting for you");
    assert_has(project.json(&["status"])["attention"][0]["action"].as_str().unwrap(), "git switch main");
    assert!(!project.has("A.txt"));
    project.sh("git switch -q main");
    project.await_event("The run is complete");
}

#[test]
fn stashed_work_is_neither_dropped_nor_bought_again() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo old > A.txt; git add .; git commit -qm Backlog");
    project.once(&[]).code(0);
    project.sh("git stash -q");
    project.once(&[]).code(2).says("finished work is gone from the working directory: Make A");
    project.sh("git stash pop -q");
    project.once(&[]).code(0);
    assert_eq!(project.calls().len(), 3);
}

#[test]
fn the_user_may_commit_and_change_published_work_between_tasks() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.on("work", "echo $TASK >> story.txt; finish").once(&["--max-iterations", "1"]).code(2);
    project.sh("echo user >> story.txt; git add .; git commit -qm 'Keep A'");
    project.once(&[]).code(0);
    assert_eq!(project.read("story.txt"), "A\nuser\nB\n");
}

#[test]
fn the_way_back_to_vanished_work_spares_the_users_other_edits() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo old > A.txt; git add .; git commit -qm Backlog");
    project.once(&[]).code(0);
    project.sh("git checkout -q A.txt; echo More >> PROJECT.md");
    project.once(&[]).code(2);
    project.run(&["restore"]).code(0);
    assert_eq!(project.sh("cat A.txt PROJECT.md"), "A\nBuild the thing.\nMore");
    project.once(&[]).code(0);
}

#[test]
fn a_conflict_with_the_users_edit_is_named_as_such_to_the_worker_and_the_user() {
    let project = Project::with_tasks(&["A"]);
    project.write("both.txt", "start\n");
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then echo user > "$PROJECT/both.txt"; fi; echo agent > both.txt; finish"#,
    );
    let summary = project.once(&[]).code(0).says("A conflicted with your edit of both.txt").stdout;
    assert_has(&project.prompt("work A", 2), "the project owner's own");
    let commit = &summary.split_once("Your version is in commit ").unwrap().1[..10];
    assert_eq!(project.sh(&format!("git show {commit}:both.txt")), "user");
}

#[test]
fn each_new_edit_sends_the_work_back_to_its_checks() {
    let project = Project::with_tasks(&["A"]);
    let check = r#"if [ ! -e one ]; then touch "$PROJECT/one"; else touch "$PROJECT/two"; fi"#;
    project.once(&["--verify", check]).code(0);
    project.sh(&format!("git cat-file -e {}:two", project.receipt(0)["tree"].as_str().unwrap()));
}

#[test]
fn renaming_published_work_is_an_ordinary_edit() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project.sh("mv A.txt better.txt");
    project.once(&[]).code(0).says("The run now includes your edits to A.txt, better.txt");
}
