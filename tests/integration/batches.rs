//! Results that wait for a check slot together.

use serde_json::{Value, json};

use crate::support::*;

const TASKS: [&str; 7] = ["A", "B", "C", "D", "E", "F", "G"];
const FLAGS: [&str; 6] = ["--jobs", "7", "--review-every", "0", "--recheck", "off"];

/// With a hidden check still to run and no reviewer to pay, a proof leaves the checks of the change to the queue.
fn leave_checks_to_the_queue(project: &Project) {
    project.sh(r#"mkdir -p "$TEST/hidden" ~/.config/looper; echo true > "$TEST/hidden/one.sh""#);
    project.sh(r#"printf 'review_tasks = "off"\nhidden_checks = "%s"\n' "$TEST/hidden" > ~/.config/looper/config.toml"#);
}

/// A's check holds the only slot until the others have been merged, in their order. Each run of the project's check
/// notes the files that it saw.
fn crowded(own_checks: &[(&str, &str)]) -> Project {
    let project = Project::with_tasks(&TASKS);
    leave_checks_to_the_queue(&project);
    let verify = r#". "$TEST/helpers.sh"; seen=$(find . -name '?.txt' | tr -dc A-G | tr -d '\n'); echo ${#seen} >> "$TEST/checked"
        if [ "$seen" = A ]; then await_queued G; fi; test ! -e broken"#;
    let scopes: Vec<_> =
        own_checks.iter().map(|(id, verify)| json!({"task_id": id, "verify": verify})).collect();
    project.replies("plan", json!({"verify": verify, "scopes": scopes}));
    let in_order = r#"case $TASK$CALL in A1) ;; B1) await_event 'A: Looper is checking';; ?1) await_queued "$(tr C-G B-F <<<$TASK)";; esac"#;
    project.on("work", &format!("{in_order}\ntouch $TASK.txt; finish"));
    project
}

fn run(project: &Project) -> Ended {
    project.once(&FLAGS).code(0)
}

/// For each check, how many tasks' files it saw.
fn checked(project: &Project) -> String {
    project.note("checked").replace('\n', " ")
}

#[test]
fn a_batch_takes_one_check_and_each_task_gets_its_commit_and_receipt() {
    let own = r#"test -e C.txt; echo "${LOOPER_ROLE}:$(env | grep -c '^LOOPER_TASK_I.=')" >> "$TEST/own""#;
    let project = crowded(&[("C", own)]);
    run(&project).says("together with B, C, D, E, F");
    project.run(&["inspect", "C"]).code(0).says("together with B, D, E, F, G");
    // The base, A and the batch. The final check has nothing left to run.
    assert_eq!((checked(&project), project.note("own")), ("0 1 7".into(), "check:0".into()));

    let (last, rider) = (project.receipt(0), project.receipt(4));
    assert_eq!(
        (&last["verdict"], &rider["verdict"], &rider["task"]),
        (&json!("passed"), &json!("passed_in_batch"), &json!("C"))
    );
    assert_eq!(rider["tree"], project.sh("git rev-parse refs/looper/accepted^{tree}"));
    assert_eq!(rider["commit"], project.sh("git rev-parse refs/looper/accepted~4"));
    assert_eq!((&rider["covers"], &rider["checks"]), (&json!(TASKS[1..]), &last["checks"]));
    assert_eq!(project.sh("git show --format= --name-only refs/looper/accepted~4"), "C.txt");

    project
        .run(&["audit", "--rerun"])
        .code(0)
        .says("2 of 7 task commits passed on their own tree, and 5 in a batch");
    assert_eq!(checked(&project), "0 1 7 1 7");
    project.run(&["inspect", "C"]).code(0).says("passed in a batch").says("check-1.log");
    project.run(&["events", "--task", "C"]).code(0).says("together with B, C");
    project.run(&["land"]).code(0).says("Make C (passed in a batch)");
    project.run(&["audit", "HEAD"]).code(0).says("and 5 in a batch");
    assert_has(&project.sh("git notes --ref looper show HEAD~4 | jq -c .covers"), r#"["B","C","D","#);
    project.run(&["land"]).code(0).says("Nothing to land");
}

#[test]
fn a_check_can_look_at_its_task_and_at_the_parent_of_its_commit() {
    let project = Project::with_tasks(&["A"]);
    let scope = json!({"task_id": "A", "verify": r#"test "$(git diff --name-only HEAD~1)" = $LOOPER_TASK_ID.txt || test -z "$LOOPER_TASK_ID""#});
    project.replies("plan", json!({"verify": "true", "scopes": [scope]}));
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.receipt(0)["checks"][1]["command"], scope["verify"]);
}

#[test]
fn a_crash_during_a_batch_loses_nothing() {
    let own = r#". "$TEST/helpers.sh"; test -e D.txt; test -e "$TEST/checking" || { mark checking; sleep 600; false; }"#;
    let project = crowded(&[("D", own)]);
    let looper = project.start(&FLAGS);
    project.await_mark("checking");
    let stages = |status: Value| {
        status["queue"].as_array().unwrap().iter().filter(|line| line["stage"] == "checking").count()
    };
    assert_eq!(stages(project.json(&["status"])), 6);
    looper.end_with(nix::sys::signal::Signal::SIGKILL);
    run(&project);
    assert_eq!((project.events("integrated").len(), project.events("work-started").len()), (7, 7));
}

#[test]
fn two_checks_run_at_once_each_on_its_own_files() {
    let project = Project::with_tasks(&["A", "B"]);
    let check = r#". "$TEST/helpers.sh"; count() { find . -name '?.txt' | grep -c .; }; mark $(count)
        if [ $(count) = 1 ]; then await_mark 2; test $(count) = 1; fi"#;
    leave_checks_to_the_queue(&project);
    project.once(&["--check-jobs", "2", "--verify", check]).code(0);
    assert!(project.events("check-failed").is_empty() && project.has_mark("1"));
}

#[test]
fn a_check_and_a_merge_name_the_same_files_by_the_same_tree() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "finish").replies("diagnose", json!({"verdict": "already_done"}));
    project.once(&["--verbose"]).code(0).says("have passed the checks already");
}

#[test]
fn a_pass_is_not_reused_for_a_hidden_check_or_after_a_requeue() {
    for is_hidden in [true, false] {
        let project = Project::with_tasks(&["A"]);
        project.replies("diagnose", json!({"verdict": "already_done"}));
        project.sh(r#"mkdir "$TEST/hidden"; echo true > "$TEST/hidden/one.sh""#);
        let hidden = project.test.join("hidden");
        let flags =
            [["--verify", r#". "$TEST/hidden/one.sh""#], ["--hidden-checks", hidden.to_str().unwrap()]];
        let _looper = project.start(&flags[usize::from(is_hidden)]);
        project.await_state("complete");
        project.sh(r#"echo 'touch "$TEST/ran-again"' > "$TEST/hidden/one.sh""#);
        if is_hidden {
            project.on("work", "finish").run(&["add", "Change nothing"]).code(0);
        } else {
            project.run(&["requeue", "A"]).code(0);
        }
        project.await_mark("ran-again");
    }
}

/// B is at fault. It waits with C and D while A is checked, by a script that ends in `test`.
fn run_with_script(test: &str) -> Project {
    let (project, ids) = (Project::with_tasks(&["A", "B", "C", "D"]), ["A", "B", "C", "D"]);
    let wait = r#". "$TEST/helpers.sh"; [ ! -e A.txt ] || for task in B C D; do await_queued $task; done"#;
    leave_checks_to_the_queue(&project);
    project.write("lint.sh", &format!("{wait}\n{test}"));
    project.sh("git add lint.sh; git commit -qm Lint");
    let order = r#"case $TASK in B) await_event "A: Looper is checking" ;; C | D) await_queued B ;; esac"#;
    project.on("work", &format!("{order}; touch $TASK.txt; finish"));
    project.replies(
        "plan",
        json!({"scopes": ids.map(|id| json!({"task_id": id, "writes": [format!("{id}.txt")]}))}),
    );
    project.once(&["--verify", "bash lint.sh", "--jobs", "4", "--max-repairs", "0"]).code(2);
    assert_eq!(project.statuses(), ["done", "blocked", "done", "done"]);
    project
}

#[test]
fn a_batch_looks_like_one_commit_to_a_script() {
    let project = run_with_script("! git diff --name-only HEAD~ | grep B.txt");
    assert!(!project.events("batch-failed").is_empty());
}

#[test]
fn a_script_that_asks_for_its_task_gets_no_batch() {
    let project = run_with_script(r#"[ "$LOOPER_TASK_ID" != B ]"#);
    assert!(project.events("batch-failed").is_empty());
}
