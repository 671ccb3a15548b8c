//! `land`, `undo`, `diff` and the reports, on runs other than the current one.

use crate::support::{Project, task};

fn with_objective() -> Project {
    let project = Project::new();
    project.run(&["do", "Write it", "--check", "test -e D1.txt"]).code(0);
    project
}

#[test]
fn an_earlier_run_can_be_shown_and_landed() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project.set_tasks([task("B")]);
    project.once(&["--new-run"]).code(0);

    project.run(&["status"]).code(0).says("other runs, which `--run ID` shows: r1-");
    let status = project.json(&["status", "--run", "r1"]);
    assert_eq!((status["tasks"].as_array().unwrap().len(), &status["tasks"][0]["id"]), (1, &"A".into()));
    assert_eq!(project.json(&["inspect", "A", "--run", "r1"])["status"], "done");
    project.run(&["tail", "A", "--run", "r1"]).code(0).says("Did it.");
    assert!(!project.run(&["diff", "--run", "r1"]).code(0).says("A.txt").stdout.contains("B.txt"));
    project.run(&["diff", "--run", "r9"]).code(1).says("Give one of r2-");
    project.run(&["undo", "A", "--run", "r1"]).code(1).says("looper land --run r1-");

    project.run(&["land", "--run", "r1"]).code(0).says("Make A (passed)");
    project.run(&["land"]).code(0).says("Make B");
    assert_eq!(
        project.sh("git log --format=%s; git status --porcelain"),
        "Make B\nMake A\nStart\n?? to-do.json"
    );
    project.run(&["audit", "HEAD"]).code(0).says("2 of 2");
    project.once(&[]).code(0);
    assert_eq!(project.json(&["status"])["tasks"].as_array().unwrap().len(), 1);
}

#[test]
fn an_objective_lands_with_its_files_but_never_over_the_users() {
    let project = with_objective();
    project.write("D1.txt", "mine");
    project.run(&["land"]).code(1).says("Nothing was committed");
    assert_eq!(
        (project.read("D1.txt").as_str(), project.sh("git log --format=%s").as_str()),
        ("mine", "Start")
    );

    project.sh("rm D1.txt; echo edit >> PROJECT.md");
    project.run(&["land", "--run", "D1"]).code(0).says("Write it (passed)");
    assert_eq!(project.sh("cat D1.txt; git status --porcelain"), "D1\n M PROJECT.md");
    project.run(&["audit", "HEAD"]).code(0).says("1 of 1");
    project.run(&["land"]).code(0).says("Nothing to land");
}

#[test]
fn an_objective_is_undone_on_its_branch() {
    let project = with_objective();
    project.run(&["undo", "D1"]).code(1).says("no check to run");
    project.run(&["undo", "D1", "--verify", "test -e PROJECT.md"]).code(0);
    assert_eq!(
        project.sh("git diff HEAD looper/write-it; git log -1 --format=%s looper/write-it"),
        "Undo \"Write it\""
    );
}

#[test]
fn a_backlog_on_a_branch_lands_too() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--deliver", "branch"]).code(0);
    project.run(&["land"]).code(0).says("Make A (passed)");
    assert_eq!(project.sh("cat A.txt; git log -1 --format=%s"), "A\nMake A");
}
