//! A run moves to another machine, and back.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

fn fetch(project: &Project, from: &str) {
    project.sh(&format!("git fetch -q --atomic --no-prune '{from}' 'refs/looper/*:refs/looper/*'"));
}

/// A is published and uncommitted; B's worker is still running, with half of its work saved.
fn halfway() -> (Project, Running) {
    let project = Project::with_story();
    project.sh("git add .; git commit -qm Backlog; echo mine > notes.txt");
    project.on("work", "echo $TASK >> story.txt; if [ $TASK = B ]; then sleep 600; fi; finish");
    let looper = project.start(&["--checkpoint", "0.1"]);
    project.await_event("B: the worker's files are saved");
    (project, looper)
}

#[test]
fn clone_fetch_and_looper_continue_the_run_and_a_bundle_brings_it_back() {
    let (first, looper) = halfway();
    looper.end_with(Signal::SIGINT).code(130);
    let second = first.clone_elsewhere();
    fetch(&second, "origin");
    second.on("work", "echo rest of $TASK >> story.txt; finish");
    second.on("review", r#"if [ $CALL = 1 ]; then echo '{"findings": [{"title": "More", "details": "Add it", "evidence": "Absent"}]}'; else echo '{"complete": true}'; fi"#);
    second.once(&[]).code(0);
    assert_eq!(second.sh("cat story.txt notes.txt"), "A\nB\nrest of B\nrest of F001\nmine");
    assert_eq!(second.calls(), ["work B", "review", "plan", "work F001", "review"]);
    assert_eq!(second.json(&["status"])["statistics"]["integrations"], 3);
    assert!(!second.sh("git grep -h '' refs/looper/journal").contains(first.test.to_str().unwrap()));

    second.sh(r#"git bundle create -q "$TEST/run.bundle" --all"#);
    fetch(&first, second.test.join("run.bundle").to_str().unwrap());
    let calls = first.calls();
    first.sh("echo later >> notes.txt");
    first.once(&[]).code(0);
    assert_eq!(first.sh("cat story.txt notes.txt"), "A\nB\nrest of B\nrest of F001\nmine\nlater");
    assert_eq!((first.task_file(), first.calls()), (second.task_file(), calls));
}

#[test]
fn push_says_what_travels_and_a_run_that_is_still_going_is_read_only() {
    let (first, looper) = halfway();
    let hub = first.test.join("hub.git");
    let hub = hub.to_str().unwrap();
    first.sh(&format!("git init -q --bare '{hub}'"));
    first.run(&["push", hub, "--yes"]).code(0).says("you have not committed them so:\n    notes.txt");
    let evidence = format!("git ls-remote '{hub}' 'refs/looper/evidence/*'");
    assert_eq!(first.sh(&evidence), "");

    let second = first.clone_elsewhere();
    second.run(&["pull", hub]).code(0).says("read-only");
    assert_eq!(second.json(&["status"])["state"], "unknown");
    second.run(&["diff", "B"]).code(0).says("+B");
    for command in [&["--once"][..], &["restore"], &["undo", "A"], &["land"]] {
        second.run(command).code(1).says("--take-over");
    }
    assert!(second.calls().is_empty() && !second.has("story.txt"));
    second.once(&["--take-over"]).code(0);

    looper.end_with(Signal::SIGINT);
    first.run(&["push", hub, "--with-evidence", "--yes"]).code(0);
    assert_has(&first.sh(&evidence), "work-A");
    second.run(&["push", hub, "--yes"]).code(1).says("looper pull");
}

/// Both sides have finished B, each in its own way.
fn diverged() -> (Project, Project) {
    let first = Project::with_story();
    first.once(&["--max-iterations", "1"]).code(2);
    let second = first.clone_elsewhere();
    second.run(&["pull", "origin"]).code(0);
    second.on("work", "echo other B >> story.txt; touch other.txt; finish").once(&[]).code(0);
    first.once(&[]).code(0);
    (first, second)
}

#[test]
fn diverged_journals_are_reported_and_then_joined_with_both_histories() {
    for (side, story) in [("ours", "A\nother B\n"), ("theirs", "A\nB\n")] {
        let (first, second) = diverged();
        let refs = "git for-each-ref | grep looper";
        let (before, tips) =
            (second.sh(refs), [&first, &second].map(|one| one.sh("git rev-parse refs/looper/journal")));
        second.run(&["pull", "origin"]).code(1).says("diverged").says("--take");
        assert_eq!(second.sh(refs), before);

        second.run(&["pull", "origin", "--take", side]).code(0);
        let parents = second.sh("git log -1 --format=%P refs/looper/journal");
        assert!(tips.iter().all(|tip| parents.contains(tip)));
        // Every ref has moved forward, so the plain fetch takes the join.
        fetch(&first, second.path());
        for project in [&first, &second] {
            let calls = project.calls();
            project.once(&[]).code(0);
            project.run(&["audit"]).code(0);
            assert_eq!(
                (project.read("story.txt").as_str(), project.has("other.txt")),
                (story, side == "ours")
            );
            assert_eq!(project.calls(), calls);
        }
    }
}

#[test]
fn a_half_applied_fetch_is_put_right() {
    let (first, second) = diverged();
    second.sh("git fetch -q --no-prune origin 'refs/looper/*:refs/looper/*' 2>/dev/null || true");
    second.once(&[]).code(0);
    second.run(&["pull", "origin", "--take", "theirs"]).code(0);

    let third = first.clone_elsewhere();
    third.sh("rm -rf .git/objects/pack/* .git/objects/??; git update-ref -d HEAD; git remote remove origin");
    third.sh(&format!(
        "git fetch -q --update-head-ok '{}' main:main refs/looper/journal:refs/looper/journal",
        first.path()
    ));
    third.once(&[]).code(1).says("looper pull");
    third.run(&["pull", first.path()]).code(0);
    third.once(&[]).code(0);
    assert_eq!((third.read("story.txt").as_str(), third.calls().len()), ("A\nB\n", 0));
}

#[test]
fn an_edit_to_an_old_copy_of_the_task_file_counts_but_its_age_does_not() {
    let first = Project::with_story();
    first.sh("git add .; git commit -qm Backlog");
    first.on("work", r#"touch "$TASK.first"; finish"#).set_tasks(["A", "B", "added later"].map(task));
    first.once(&["--jobs", "1"]).code(0);
    let second = first.clone_elsewhere();
    fetch(&second, "origin");
    second.edit_task(1, "details", json!("Once more."));
    second.once(&[]).code(0);
    assert_eq!(
        (second.calls(), second.statuses().len()),
        (["plan", "work B", "review"].map(String::from).to_vec(), 3)
    );
}

#[test]
fn the_users_edits_on_a_dropped_side_survive_the_join() {
    let first = Project::with_story();
    first.once(&["--max-iterations", "1"]).code(2);
    let second = first.clone_elsewhere();
    second.run(&["pull", "origin"]).code(0);
    second.run(&["restore"]).code(0);
    second
        .sh("echo mine > notes.txt; touch own.c; git add own.c; git commit -qm Own; echo More >> PROJECT.md");
    second.on("work", "touch other.txt; finish").once(&[]).code(0);
    first.once(&[]).code(0);

    first.run(&["pull", second.path(), "--take", "ours"]).code(0);
    second.run(&["pull", "origin"]).code(0);
    second.once(&[]).code(0);
    assert_eq!(second.sh("cat own.c notes.txt story.txt; tail -n 1 PROJECT.md"), "mine\nA\nB\nMore");
    assert!(!second.has("other.txt"));
}

/// A is landed and B is not, and both have changed the same line.
fn half_landed() -> Project {
    let project = Project::with_story();
    project.on("work", "echo $TASK > story.txt; finish").once(&["--max-iterations", "1"]).code(2);
    project.run(&["land"]).code(0);
    project.once(&[]).code(0);
    project
}

#[test]
fn a_partial_clone_that_has_part_of_the_work_committed_is_brought_up_to_date() {
    let first = half_landed();
    first.sh("git config uploadpack.allowFilter true");
    for filter in ["blob:none", "tree:0"] {
        let second = Project::bare_folder();
        second.sh(&format!("git clone -q --filter={filter} 'file://{}' .", first.path()));
        fetch(&second, "origin");
        second.once(&[]).code(0);
        second.run(&["audit"]).code(0).says("2 of 2");
        assert_eq!((second.read("story.txt").as_str(), second.calls().len()), ("B\n", 0));
    }
}

#[test]
fn keeping_mine_in_a_conflict_reopens_the_task_that_gives_way() {
    let first = half_landed();
    let second = first.clone_elsewhere();
    fetch(&second, "origin");
    second.write("story.txt", "Mine\n");
    second.once(&[]).code(2).says("conflict with finished work in story.txt");
    second.run(&["restore", "--keep-mine"]).code(0).says("B is open again");
}

#[test]
fn another_branch_does_not_buy_a_finished_backlog_again() {
    let first = Project::with_story();
    first.sh("git add .; git commit -qm Backlog; git switch -qc feature");
    first.once(&[]).code(0);
    first.sh("git switch -qc next");
    first.once(&[]).code(0);
    first.sh("git stash -qu; git switch -q main");
    first.once(&[]).code(2).says("finished work is gone").says("--new-run");
    first.run(&["land"]).code(1).says("finished work is gone");
    assert_eq!(first.calls().len(), 4);

    let second = first.clone_elsewhere();
    second.sh("git switch -qc other");
    fetch(&second, "origin");
    second.once(&[]).code(2).says("the run belongs to branch");
    assert!(second.calls().is_empty());
}

#[test]
fn a_status_that_the_user_sets_in_an_old_copy_counts() {
    let first = Project::new();
    first.set_tasks([
        task("A"),
        task_with("B", json!({"status": "blocked"})),
        task_with("C", json!({"depends_on": ["B"]})),
    ]);
    first.sh("git add .; git commit -qm Backlog");
    first.once(&["--max-iterations", "1"]).code(2);
    let second = first.clone_elsewhere();
    fetch(&second, "origin");
    second.edit_task(1, "status", json!("todo"));
    second.once(&["--max-iterations", "1"]).code(2);
    assert_eq!(second.statuses(), ["done", "done", "todo"]);

    fetch(&first, second.path());
    first.edit_task(2, "status", json!("blocked"));
    first.once(&[]).code(2);
    assert_eq!(first.statuses(), ["done", "done", "blocked"]);
}
