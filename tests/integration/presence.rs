//! A run is complete only while its work is really in the working directory.

use serde_json::json;

use crate::support::*;

/// A has changed a line of `app.md` and added `A.txt`.
fn with_feature() -> Project {
    let project = Project::with_tasks(&["A"]);
    project.sh("seq 1 20 > app.md; git add -A; git commit -qm App");
    project.on("work", "replace 's/^3$/3\\nthe feature/' app.md; echo $TASK > $TASK.txt; finish");
    project.once(&["--verify", "test ! -e broken"]).code(0);
    project
}

#[test]
fn work_that_is_stashed_under_a_pulled_change_is_missed_and_restored_beside_it() {
    let project = with_feature();
    project.sh("git stash -q -- app.md; replace 's/^18$/pulled/' app.md; git commit -qm Pulled app.md");
    project.run(&["add", "B"]).code(0);
    project.once(&[]).code(2).says("finished work is gone from the working directory: Make A, in app.md");
    assert_eq!(project.count("work T001"), 0);

    project.run(&["restore"]).code(0);
    assert_eq!(project.sh("grep '[a-z]' app.md"), "the feature\npulled");
}

#[test]
fn a_new_file_that_git_clean_removes_is_missed_and_restored() {
    let project = with_feature();
    project.sh("git clean -fdq");
    let status = project.json(&["status"]);
    assert_eq!(
        (&status["state"], &status["attention"][0]["kind"]),
        (&json!("stopped"), &json!("work_vanished"))
    );
    project.once(&[]).code(2).says("in A.txt");
    project.run(&["restore"]).code(0);
    project.once(&[]).code(0);
    assert_eq!((project.read("A.txt").as_str(), project.count("review")), ("A\n", 1));

    project.sh("rm A.txt");
    project.run(&["restore", "--keep-mine"]).code(0).says("stay done");
    project.once(&[]).code(0);
    assert_eq!((project.has("A.txt"), project.count("work A"), project.count("review")), (false, 1, 2));
}

#[test]
fn edits_to_a_complete_run_are_checked_with_no_agent_call() {
    let project = with_feature();
    let calls = project.calls();
    project.sh("replace 's/the feature/the feature, reworded/' app.md; touch broken");
    assert_eq!(project.json(&["status"])["state"], "stopped");
    project.once(&[]).code(2).says("since your own edits, the check `test ! -e broken` exited with 1");

    project.sh("rm broken");
    project.once(&[]).code(0).says("The final check has passed");
    assert_eq!((project.json(&["status"])["state"].as_str(), project.calls()), (Some("complete"), calls));
}

#[test]
fn wait_goes_by_the_files_as_they_are_now() {
    let project = with_feature();
    project.sh("touch harmless");
    project.run(&["wait"]).code(2).says("Changed since the last check: harmless");
    let _looper = project.start(&[]);
    project.await_event("nothing to do");
    project.sh("touch broken");
    project.run(&["wait"]).code(2).says("since your own edits");
}

#[test]
fn a_stashed_task_file_is_left_alone_until_it_is_popped() {
    let project = Project::with_tasks(&["A"]);
    project.sh("git add -A; git commit -qm Tasks");
    let _looper = project.start(&[]);
    project.await_state("complete");
    project.sh("git stash -q");
    project.run(&["wait"]).code(0);
    project.sh("git stash pop -q");
    project.run(&["wait"]).code(0);
    assert_eq!((project.statuses(), project.count("work A")), (vec!["done".to_owned()], 1));
}

#[test]
fn the_users_further_work_on_a_tasks_lines_is_an_ordinary_edit() {
    for edit in [
        "replace 's/the feature/something else/' app.md",
        "replace 's/the feature/the change/' app.md; git commit -qam Mine",
        "mv A.txt B.txt; echo more >> B.txt",
    ] {
        let project = with_feature();
        project.sh(edit);
        project.once(&[]).code(0);
    }
    let project = with_feature();
    project.run(&["land"]).code(0);
    project.sh("git rm -q A.txt; replace '/feature/d' app.md; git commit -qam Remove");
    project.once(&[]).code(0).says("You have taken out work of A");
}

#[test]
fn a_stashed_change_is_missed_even_if_a_pulled_line_is_like_it() {
    let project = with_feature();
    project.sh(
        "git stash -q -- app.md; replace 's/^3$/3\\nthe other feature/' app.md; git commit -qm Pulled app.md",
    );
    project.once(&[]).code(2).says("finished work is gone");
}
