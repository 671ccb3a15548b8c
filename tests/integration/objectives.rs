//! `looper do`.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Project, assert_has, wait_until};

const DO: [&str; 4] = ["do", "Write the file", "--check", "test -e file.txt"];
const BRANCH: &str = "looper/write-the-file";

fn with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&DO, more].concat()
}

fn writing() -> Project {
    let project = Project::new();
    project.on("work", "echo $CALL > file.txt; finish");
    project
}

fn receipt(project: &Project, branch: &str) -> Value {
    serde_json::from_str(&project.sh(&format!("git notes --ref looper show {branch}"))).unwrap()
}

#[test]
fn one_checked_commit_lands_on_its_own_branch_and_the_checkout_is_left_alone() {
    let project = writing();
    project.sh("echo mine >> PROJECT.md; touch untracked");
    let before = project.sh("git status --porcelain; git rev-parse HEAD");
    project.run(&with(&["--check", "test ! -e untracked", "--setup", "true"])).code(0).says(BRANCH);

    assert_eq!(project.sh("git status --porcelain; git rev-parse HEAD"), before);
    assert_eq!(
        project.sh(&format!("git log --format=%s HEAD..{BRANCH}; git diff --name-only HEAD {BRANCH}")),
        "Write the file\nfile.txt"
    );
    let receipt = receipt(&project, BRANCH);
    assert_eq!(receipt["tree"], project.sh(&format!("git rev-parse {BRANCH}^{{tree}}")));
    assert_eq!((&receipt["cache"], receipt["checks"].as_array().unwrap().len()), (&json!("cold"), 2));
    assert_eq!(project.calls(), ["work D1"]);

    project.run(&DO).code(0).says("looper/write-the-file-2");
}

#[test]
fn a_check_that_ran_no_tests_fails_under_test() {
    let project = Project::new();
    project.on("work", "echo \"test result: ok. $((CALL - 1)) passed; 0 failed\" > result; finish");
    project.run(&["do", "Add tests", "--test", "--check", "cat result"]).code(0);
    assert_has(&project.prompt("work D1", 2), "ran no tests");
}

#[test]
fn attempts_run_out_with_a_takeover_prompt_for_each_and_a_note_brings_more() {
    let project = Project::new();
    project.on("work", r#"if grep -q 'Use file.txt' "$PROMPT"; then touch file.txt; fi; echo idea-$CALL > try.txt; echo "{\"status\": \"done\", \"summary\": \"Tried idea $CALL\"}""#);
    project.run(&with(&["--attempts", "2"])).code(2);
    assert_eq!(project.count("work D1"), 2);
    let takeover = project.prompt("work D1", 2);
    ["Tried idea 1", "test -e file.txt", "+idea-1"].iter().for_each(|part| assert_has(&takeover, part));

    project.run(&["note", "D1", "Use file.txt"]).code(0);
    project.run(&with(&["--attempts", "2"])).code(0).says(BRANCH);
}

#[test]
fn it_joins_a_running_controller_whose_backlog_it_does_not_touch() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "if [ $TASK = A ]; then await_mark go; touch A.txt; else touch file.txt; fi; finish");
    let looper = project.start(&["--once"]);
    wait_until("the worker", || project.count("work A") == 1);
    // Its own terms apply, although the controller was not started with them.
    project.run(&with(&["--hide-env", "PROJECT", "--check", r#"test -z "$PROJECT""#])).code(0).says(BRANCH);
    project.mark("go");
    looper.wait().code(0);
    assert_eq!(project.sh(&format!("git diff --name-only HEAD {BRANCH}")), "file.txt");
    assert!(project.has("A.txt") && !project.has("file.txt"));
    assert_eq!(project.statuses(), ["done"]);
}

#[test]
fn a_detached_one_can_be_watched_paused_and_cancelled() {
    let project = Project::new();
    project.on("work", "mark working; await_mark never");
    project.run(&with(&["--detach"])).code(0).says("D1");
    project.await_mark("working");
    assert_eq!(project.json(&["status"])["tasks"][0]["id"], "D1");
    project.run(&["pause"]).code(0);
    project.await_state("paused");
    project.run(&["resume"]).code(0);
    project.run(&["cancel", "D1"]).code(0);
    wait_until("its controller to end", || !crate::support::is_any_running(&project.test));
    assert_eq!(project.sh("git branch --list 'looper/*'"), "");
}

#[test]
fn after_a_kill_plain_looper_delivers_it_without_paying_again() {
    let project = writing();

    let check = "test -e file.txt && . $TEST/helpers.sh && mark checking && await_mark go";
    let looper = project.start(&["do", "Write the file", "--check", check]);
    project.await_mark("checking");
    looper.end_with(Signal::SIGKILL);
    project.mark("go");
    project.once(&[]).code(0);
    assert_eq!(
        (project.calls(), receipt(&project, BRANCH)["verdict"].clone()),
        (vec!["work D1".into()], json!("passed"))
    );
}

#[test]
fn its_own_runtime_limit_stops_it() {
    let project = Project::new();
    project.on("work", "await_mark never");
    project.run(&with(&["--max-runtime", "1s"])).code(2).says("max_runtime");
    assert_eq!(project.sh("git branch --list 'looper/*'"), "");
}

#[test]
fn a_branch_that_someone_else_made_is_never_moved() {
    let project = writing();
    project.run(&with(&["--branch", "main"])).code(1).says("is taken");
    project.run(&with(&["--branch", "a..b"])).code(1).says("not a name");
    project.on("work", r#"git -C "$PROJECT" branch mine; touch file.txt; finish"#);
    project.run(&with(&["--branch", "mine"])).code(2).says("moved by someone else");
    assert_eq!(project.sh("git rev-parse mine"), project.sh("git rev-parse HEAD"));

    project.sh("git branch -m mine theirs");

    project.run(&with(&["--branch", "mine"])).code(0);
    assert_eq!(
        (project.sh("git diff --name-only HEAD mine"), project.count("work D1")),
        ("file.txt".into(), 1)
    );
}

#[test]
fn a_setup_that_fails_without_the_work_is_never_charged_to_it() {
    let project = Project::new();
    let arguments = with(&["--setup", "test -e $TEST/online"]);
    project.run(&arguments).code(2).says("with no work done, the setup");
    project.mark("online");
    project.on("work", "rm $TEST/online; touch file.txt; finish");
    project.run(&arguments).code(2).says("with no work done, the setup");
    project.mark("online");
    project.run(&arguments).code(0).says(BRANCH);
    assert_eq!(project.calls(), ["work D1"]);
}

#[test]
fn a_setup_that_the_work_breaks_is_repaired() {
    let project = Project::new();
    project.on("work", "touch file.txt; rm -f broken; [ $CALL = 2 ] || touch broken; finish");
    project.run(&with(&["--setup", "test ! -e broken"])).code(0);
    assert_eq!(receipt(&project, BRANCH)["repairs"], 1);
}

#[test]
fn workdir_is_where_the_agent_and_the_checks_start() {
    let project = writing();
    project.sh("mkdir web; touch web/index; git add .; git commit -qm Web");
    project.run(&with(&["--workdir", "web"])).code(0);
    assert_eq!(project.sh(&format!("git diff --name-only HEAD {BRANCH}")), "web/file.txt");
    project.run(&with(&["--workdir", "none"])).code(1).says("--workdir none");
    project.run(&["do", " "]).code(1).says("needs an objective");
}

#[test]
fn it_keeps_its_hidden_checks_when_a_plain_start_goes_on_with_it() {
    let project = Project::new();
    project.sh("mkdir ../hidden; echo 'test -e file.txt' > ../hidden/secret.sh");
    project.on("work", "if [ $CALL = 1 ]; then mark working; await_mark never; fi; touch file.txt; finish");
    let arguments = with(&["--hidden-checks", "../hidden"]);
    let looper = project.start(&arguments);
    project.await_mark("working");
    looper.end_with(Signal::SIGINT).code(130);
    project.once(&[]).code(0);
    assert_eq!(receipt(&project, BRANCH)["hidden_checks"][0], "secret");
}

#[test]
fn given_again_it_takes_the_new_terms_and_with_no_work_done_the_new_head() {
    let project = Project::new();
    project.on("work", "touch try$CALL; [ $CALL = 1 ] || touch file.txt; finish");
    project.run(&with(&["--setup", "sh setup.sh", "--attempts", "1"])).code(2).says("with no work done");
    project.sh("touch setup.sh; git add .; git commit -qm Setup");
    project.run(&with(&["--setup", "sh setup.sh", "--attempts", "1"])).code(2).says("D2");
    project.run(&with(&["--setup", "sh setup.sh", "--attempts", "1", "--detach"])).code(2);
    project.run(&with(&["--setup", "sh setup.sh", "--attempts", "3"])).code(0);
    assert_eq!(project.sh(&format!("git diff --name-only HEAD {BRANCH}")), "file.txt\ntry1\ntry2");

    let clone = project.clone_elsewhere();
    project.run(&["push", clone.path()]).code(0);
    assert_eq!(clone.json(&["status"])["tasks"][1]["status"], "done");
    project.run(&["land"]).code(1).says("Choose one with --run: D1, D2");
}
