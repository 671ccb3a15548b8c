//! Results that wait for a check slot together.

use serde_json::{Value, json};

use crate::support::*;

const TASKS: [&str; 7] = ["A", "B", "C", "D", "E", "F", "G"];

/// A's check holds the only slot until the others have been merged, in their order. Each run of the project's check
/// notes the files that it saw.
fn crowded(work: &str, own_checks: &[(&str, &str)]) -> Project {
    let project = Project::with_tasks(&TASKS);
    let verify = r#". "$TEST/helpers.sh"; seen=$(find . -name '?.txt' | tr -dc A-G | tr -d '\n'); echo ${#seen} >> "$TEST/checked"
        if [ "$seen" = A ]; then await_event "$(cat "$TEST/last")"; fi; test ! -e broken"#;
    let scopes: Vec<_> =
        own_checks.iter().map(|(id, verify)| json!({"task_id": id, "verify": verify})).collect();
    project.replies("plan", json!({"verify": verify, "scopes": scopes}));
    project.sh(r#"echo 'G: merged' > "$TEST/last""#);
    let in_order = r#"case $TASK$CALL in A1) ;; B1) await_event 'A: checking';; ?1) await_event "$(tr C-G B-F <<<$TASK): the worker asks";; esac"#;
    project.on("work", &format!("{in_order}\n{work}\ntouch $TASK.txt; finish"));
    project
}

fn run(project: &Project, more: &[&str]) -> Ended {
    project.once(&[&["--jobs", "7", "--review-every", "0", "--recheck", "off"], more].concat()).code(0)
}

/// For each check, how many tasks' files it saw.
fn checked(project: &Project) -> String {
    project.note("checked").replace('\n', " ")
}

fn repaired(project: &Project) -> Vec<Value> {
    project.events("repair").iter().map(|event| event["task"].clone()).collect()
}

#[test]
fn a_batch_takes_one_check_and_each_task_gets_its_commit_and_receipt() {
    let own = r#"echo "${LOOPER_ROLE}:$(env | grep -c '^LOOPER_TASK_I.=')" >> "$TEST/own"; test -e C.txt"#;
    let project = crowded("", &[("C", own)]);
    run(&project, &[]).says("together with B, C, D, E, F");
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
fn a_failed_batch_is_bisected_and_only_the_culprit_pays() {
    let project =
        crowded("case $TASK$CALL in F1) touch broken;; F2) await_event 'G: done'; rm broken;; esac", &[]);
    run(&project, &[]).says("looking for the cause");
    // Up to D passes, up to E passes, and up to F fails. After a probe, G goes on without F.
    assert_eq!(checked(&project), "0 1 7 4 5 6 5 6 7");
    assert_eq!(repaired(&project), [json!("F")]);
    project.run(&["audit"]).code(0);
}

#[test]
fn the_last_of_a_batch_pays_for_breaking_the_check_of_another_and_has_to_pass_it() {
    let work =
        "case $TASK$CALL in G1) touch spoils-b;; G2) touch broken;; G3) rm broken;; G4) rm spoils-b;; esac";
    let project = crowded(work, &[("B", "test ! -e spoils-b")]);
    run(&project, &[]);
    assert_eq!(repaired(&project), ["G"; 3]);
    assert_has(&project.prompt("work G", 2), "test ! -e spoils-b");
}

#[test]
fn the_last_of_a_batch_does_not_pay_for_the_flaky_check_of_another() {
    let project = crowded("", &[("B", r#"test -e "$TEST/flaked" || { touch "$TEST/flaked"; false; }"#)]);
    run(&project, &[]).says("looking for the cause");
    assert_eq!((repaired(&project), project.events("integrated").len()), (vec![], 7));
}

#[test]
fn every_commit_is_checked_where_batches_are_off_or_a_check_asks_for_its_task() {
    for (own_check, more) in [
        ("test -e PROJECT.md", &["--batch", "off"][..]),
        ("test $LOOPER_TASK_ID.", &[]),
        ("git diff --check HEAD~1", &[]),
    ] {
        let project = crowded("", &TASKS.map(|id| (id, own_check)));
        project.sh(r#"echo 'G: the worker asks' > "$TEST/last""#);
        run(&project, more);
        assert!((0..7).all(|back| project.receipt(back)["verdict"] == "passed"));
        assert!(checked(&project).starts_with("0 1 2 3 4 5 6 7"), "{}", checked(&project));
    }
}

#[test]
fn a_crash_during_a_batch_loses_nothing() {
    let own = r#". "$TEST/helpers.sh"; if [ ! -e "$TEST/checking" ]; then mark checking; sleep 600; fi"#;
    let project = crowded("", &[("D", own)]);
    let looper = project.start(&["--jobs", "7"]);
    project.await_mark("checking");
    let stages = |status: Value| {
        status["queue"].as_array().unwrap().iter().filter(|line| line["stage"] == "checking").count()
    };
    assert_eq!(stages(project.json(&["status"])), 6);
    looper.end_with(nix::sys::signal::Signal::SIGKILL);
    run(&project, &[]);
    assert_eq!((project.events("integrated").len(), project.events("work-started").len()), (7, 7));
}

#[test]
fn stacked_candidates_are_checked_side_by_side_and_once() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    let check = r#". "$TEST/helpers.sh"; count=$(find . -name '?.txt' | grep -c .); echo $count >> "$TEST/checked"; mark $count
        case $count in 1) await_mark 2 && await_mark 3;; esac"#;
    project.once(&["--check-jobs", "3", "--verify", check]).code(0);
    let mut counts: Vec<_> = project.note("checked").lines().map(str::to_owned).collect();
    counts.sort();
    assert_eq!(counts, ["0", "1", "2", "3"]);
}

#[test]
fn a_tree_that_has_passed_is_not_checked_again() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "finish").replies("diagnose", json!({"verdict": "already_done"}));
    project
        .once(&["--verify", r#"echo ran >> "$TEST/checked""#])
        .code(0)
        .says("have passed its checks already");
    assert_eq!((project.note("checked"), &project.receipt(0)["verdict"]), ("ran".into(), &json!("passed")));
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
