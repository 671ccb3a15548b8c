//! The proof in a run and in `looper prove`. `scripts/test-proof` has the many kinds of short cut.

use serde_json::{Value, json};

use crate::support::*;

const CHECK: &str = r#"echo >> "$TEST/runs"; python3 -B -m unittest -v"#;
const FIX: &str = "replace 's/return v.*/return (v[len(v) \\/\\/ 2] + v[~(len(v) \\/\\/ 2)]) \\/ 2/' calc.py";
const ADD_TEST: &str = "echo '    def test_even(self): self.assertEqual(median([1, 3]), 2)' >> test_calc.py";
const TESTS: &str = "import unittest\nfrom calc import median\n\nclass Calc(unittest.TestCase):\n    \
                     def test_one(self): self.assertEqual(median([7]), 7)\n    \
                     def test_odd(self): self.assertEqual(median([1, 5, 6]), 5)\n";

/// `median` is wrong for even lists, and no test says so.
fn calculator(tasks: &[&str]) -> Project {
    let project = Project::with_tasks(tasks);
    project.link_python();
    project.write("calc.py", "def median(v):\n    return v[len(v) // 2]\n");
    project.write("test_calc.py", TESTS);
    project.sh("git add .; git commit -qm Calculator");
    project.replies("plan", json!({"verify": CHECK}));
    project
}

fn runs(project: &Project) -> usize {
    std::fs::read_to_string(project.test.join("runs")).unwrap().len()
}

fn proof_on(project: &Project, branch: &str) -> Value {
    serde_json::from_str(&project.sh(&format!("git notes --ref looper show {branch} | jq .proof"))).unwrap()
}

#[test]
fn a_fix_with_a_new_test_is_proven_by_two_more_runs_and_nobody_is_asked() {
    let project = calculator(&["A"]);
    let words = "1 new test fails without this change; all 2 old tests pass unchanged";
    project.on("work", &format!("{FIX}; {ADD_TEST}; finish")).once(&[]).code(0).says(words);
    let proof = &project.receipt(0)["proof"];
    assert_eq!((&proof["kind"], &proof["red_tests"]), (&json!("red_green"), &json!(["test_even"])));
    // The base, the change, and the two mixtures.
    assert_eq!((runs(&project), project.count("review A"), project.count("diagnose A")), (4, 0, 0));
    project.run(&["status"]).says(words);
    project.run(&["inspect", "A"]).says(words).says("From red to green: test_even");
    assert_eq!(project.json(&["status"])["tasks"][0]["proof"], *proof);
}

#[test]
fn a_change_with_no_test_side_runs_only_the_tasks_own_check_once_more() {
    let project = calculator(&["A"]);
    let own = r#"echo >> "$TEST/own"; test -e A.txt"#;
    project.replies("plan", json!({"verify": CHECK, "scopes": [{"task_id": "A", "verify": own}]}));
    project.once(&[]).code(0).says("test -e A.txt` fails without this change");
    assert_eq!((runs(&project), project.sh(r#"grep -c '' "$TEST/own""#)), (2, "2".into()));
}

#[test]
fn a_check_that_names_the_test_that_the_task_is_to_write_asks_nobody() {
    let project = calculator(&["A"]);
    let scopes = json!([{"task_id": "A", "verify": "python3 -B -m unittest test_more"}]);
    project.replies("plan", json!({"verify": CHECK, "scopes": scopes}));
    let test = "sed '/def test/d' test_calc.py > test_more.py";
    project.on("work", &format!("{FIX}; {test}; {}; finish", ADD_TEST.replace("test_calc", "test_more")));
    project.once(&[]).code(0).says("1 new test fails without this change");
    assert_eq!(project.calls(), ["plan", "work A", "review"]);
}

#[test]
fn a_check_that_names_a_new_test_still_runs_the_old_ones_as_they_were() {
    let unittest = "python3 -B -m unittest";
    for check in [format!("{unittest} test_more && {unittest}"), format!("{unittest} test_calc test_more")] {
        let project = calculator(&[]);
        project.sh("replace 's/len(v) .. 2/0/' calc.py; replace 's/6]), 5/6]), 1/' test_calc.py; cp test_calc.py test_more.py");
        project.sh("git add .; git commit -qm Bend");
        project.run(&["prove", "HEAD~", "--check", &check]).code(2).says("`test_odd` as it was fails");
    }
}

#[test]
fn a_changed_test_goes_to_the_review_agent_with_the_evidence_and_its_approval_into_the_summary() {
    let project = calculator(&["A"]);
    project.on("work", "replace 's/len(v) .. 2/0/' calc.py; replace 's/6]), 5/6]), 1/' test_calc.py; finish");
    project.replies("diagnose", json!({"verdict": "approve", "cause": "The task asks for the first."}));
    project
        .once(&[])
        .code(0)
        .says("A changed test_calc.py, and the reviewer approved that it passes `test_odd` only with its changes to tests: The task");
    let prompt = project.prompt("diagnose A", 1);
    for part in ["`test_odd` as it was fails on the new code", "AssertionError: 1 != 5", "+    def test_odd"]
    {
        assert_has(&prompt, part);
    }
    assert_eq!(project.receipt(0)["approval"]["signs"][0]["kind"], "old_test_fails");
}

#[test]
fn a_test_that_cannot_fail_is_read_by_a_reviewer_whose_findings_are_a_repair() {
    let project = calculator(&["A"]);
    let empty = "echo '    def test_mean(self): pass' >> test_calc.py";
    project.on("work", &format!("if [ $CALL = 1 ]; then {empty}; else {FIX}; {ADD_TEST}; fi; finish"));
    project
        .replies("task-review", json!({"complete": false, "findings": [finding("The test is empty", "")]}));
    project.once(&[]).code(0);
    for part in ["Make A", "+    def test_mean", "Ran 3 tests"] {
        assert_has(&project.prompt("review A", 1), part);
    }
    assert_has(&project.prompt("work A", 2), "The test is empty");
    assert_eq!((project.count("review A"), &project.receipt(0)["proof"]["kind"]), (1, &json!("red_green")));
}

#[test]
fn documentation_passes_by_review_and_the_receipt_says_when_nothing_tells_which_tests_ran() {
    let project = Project::with_tasks(&["A"]);
    project.replies("task-review", json!({"complete": true, "summary": "It reads well."})).once(&[]).code(0);
    let proof = &project.receipt(0)["proof"];
    assert_eq!(
        json!([proof["kind"], proof["review"], proof["tests_known"], proof["summary"]]),
        json!([
            "reviewed",
            "It reads well.",
            "nothing",
            "no check fails without this change; a reviewer approved of it; the checks do not say which tests ran"
        ])
    );
}

#[test]
fn the_user_and_the_planner_can_add_to_the_test_side() {
    for (flags, planned, is_asked) in [
        (&[][..], json!([]), false),
        (&["--test-paths", "limit"], json!([]), true),
        (&[], json!(["limit"]), true),
    ] {
        let project = Project::with_tasks(&["A"]);
        project.sh("echo 1 > limit; echo 2 > size; git add .; git commit -qm Limit");
        project
            .replies("plan", json!({"verify": "test $(cat size) -le $(cat limit)", "test_paths": planned}));
        project.on("work", "echo 2 > limit; finish").replies("diagnose", json!({"verdict": "approve"}));
        project.once(flags).code(0);
        assert_eq!(project.count("diagnose A") == 1, is_asked, "{flags:?} {planned}");
    }
}

#[test]
fn a_check_that_reads_git_sees_each_mixture_as_a_clean_commit() {
    let project = calculator(&["A"]);
    let check = format!("git fsck --strict; git diff --exit-code HEAD; git show HEAD > /dev/null; {CHECK}");
    project
        .on("work", &format!("{FIX}; {ADD_TEST}; finish"))
        .once(&["--verify", &check])
        .code(0)
        .says("1 new test fails");
    assert_eq!(project.count("diagnose A"), 0);
}

#[test]
fn do_finds_the_commands_and_demands_a_failing_test_on_a_green_suite() {
    let project = calculator(&[]);
    project.on("work", &format!("if [ $CALL = 1 ]; then {FIX}; else {ADD_TEST}; fi; finish"));
    project
        .run(&["do", "median is wrong for even lists", "--branch", "fix"])
        .code(0)
        .says("Proof: 1 new test fails");
    assert_has(&project.prompt("work D1", 1), "Begin with a failing test");
    assert_has(&project.prompt("work D1", 2), "they pass without its change to the code too");
    assert_eq!(project.calls(), ["plan", "work D1", "work D1"]);
    assert_eq!(proof_on(&project, "fix")["kind"], "red_green");
}

#[test]
fn allow_green_waives_the_test_for_work_that_is_done_already() {
    let project = calculator(&[]);
    let words = ["do", "Describe it", "--check", CHECK, "--branch", "docs"];
    project.run(&words).code(2).says("no test fails without the change").says("--allow-green");
    project.run(&[&words[..], &["--allow-green"]].concat()).code(0);
    assert_eq!((project.count("work D1"), &proof_on(&project, "docs")["kind"]), (2, &json!("reviewed")));
}

#[test]
fn do_is_not_done_if_nobody_finds_a_check_or_anything_to_change() {
    let project = calculator(&[]);
    project.on("work", "finish").replies("diagnose", json!({"verdict": "already_done"}));
    project.run(&["do", "It is broken"]).code(2).says("found anything to change");
    project.replies("plan", json!({})).run(&["do", "Another thing"]).code(2).says("--check");
    assert_eq!(project.count("work D2"), 0);
}

/// Fails on every other run once `file` exists, starting with the first.
fn flaky_with(file: &str) -> String {
    format!(
        r#"if [ -e {file} ]; then if rm "$TEST/failed"; then true; else touch "$TEST/failed"; false; fi; fi"#
    )
}

#[test]
fn a_change_that_makes_the_check_flaky_is_sent_back() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch A.txt; if [ $CALL -le 2 ]; then touch race; else rm race; fi; finish");
    project.once(&["--verify", &flaky_with("race")]).code(0);
    // The second worker changes nothing, and its first run passes.
    assert_has(&project.prompt("work A", 3), "fails in some runs and passes in others");
    assert!(!project.has("race") && project.receipt(0)["flaky"] == false);
}

#[test]
fn a_check_that_was_flaky_before_accuses_nobody_and_is_in_the_summary() {
    let project = calculator(&["A"]);
    project.on("work", &format!("{FIX}; {ADD_TEST}; finish"));
    let check = format!("{}; {CHECK}", flaky_with("calc.py"));
    let ended =
        project.once(&["--verify", &check]).code(0).says("The checks of A passed only at the second try");
    ended.says("The final check is running 1 command in a fresh checkout");
    assert_eq!(project.calls(), ["plan", "work A", "review"]);
}

fn tests_then_code(second_worker: &str) -> Project {
    let project = calculator(&[]);
    let second = task_with("B", json!({"title": "Make them pass", "depends_on": ["A"]}));
    project.set_tasks([task_with("A", json!({"title": "Write the failing tests"})), second]);
    project.on("work", &format!("if [ $TASK = A ]; then {ADD_TEST}; else {second_worker}; fi; finish"));
    project
}

#[test]
fn failing_tests_and_their_code_are_proven_and_delivered_together() {
    let project = tests_then_code(FIX);
    project.once(&[]).code(0).says("delivered together");
    assert_eq!(project.calls(), ["plan", "work A", "work B", "review"]);
    assert_has(&project.prompt("work B", 1), "A: Write the failing tests");
    let files = |back| project.sh(&format!("git show --format= --name-only refs/looper/accepted~{back}"));
    assert_eq!([files(1), files(0)], ["test_calc.py", "calc.py"]);
    assert_eq!(project.receipt(1)["proof"]["red_tests"], json!(["test_even"]));
    project.run(&["land"]).code(0);
    project.run(&["audit", "--rerun"]).code(0).says("1 in a batch");
}

#[test]
fn the_second_task_cannot_bend_the_tests_of_the_first() {
    let project = tests_then_code("replace 's/3]), 2/3]), 3/' test_calc.py");
    project.replies("diagnose", json!({"verdict": "blocked"}));
    project.once(&[]).code(2).says("passes `test_even` only with its changes").says("(delivered with B)");
    assert_eq!(project.read("test_calc.py"), TESTS);
}

#[test]
fn prove_needs_no_run_and_leaves_nothing_behind() {
    let project = calculator(&[]);
    project
        .sh(&format!("git switch -qc topic; {FIX}; git commit -qam Fix; {ADD_TEST}; git commit -qam Test"));
    project.sh("git switch -q main; echo 'def median(v): pass' > calc.py; git commit -qam Later; git switch -q topic");
    let before = project.sh("find .git -type f");
    project
        .run(&["prove", "--check", &format!("touch litter; {CHECK}")])
        .code(0)
        .says("1 new test fails without this change");
    let report = project.json(&["prove", "main..topic", "--check", CHECK]);
    assert_eq!(json!([report["proof"]["kind"], report["needs_a_look"]]), json!(["red_green", false]));
    assert_eq!(project.sh("find .git -type f"), before);
    assert_eq!(project.sh("ls ~/.cache/looper"), "");
    assert!(project.calls().is_empty());

    project
        .sh("replace 's/^    def test_odd/    @unittest.skip(\"\")\\n&/' test_calc.py; git commit -qam Skip");
    project.run(&["prove", "HEAD~", "--check", CHECK]).code(2).says("Needs a look: it").says("`test_odd`");
    project.run(&["prove", "topic..main", "--check", CHECK]).code(2).says("exited with 1");
}

#[test]
fn prove_says_what_it_lacks() {
    let project = calculator(&[]);
    project.run(&["prove", "--check", "true"]).code(1).says("looper prove main..HEAD");
    project.run(&["prove", "HEAD~"]).code(1).says("--check");
    project.run(&["prove", "nowhere..HEAD", "--check", "true"]).code(1).says("no commit \"nowhere\"");
    project.run(&["prove", "HEAD..HEAD~", "--check", "true"]).code(1).says("has no commits that");
    project.run(&["prove", "HEAD~", "--check", "no-such-program"]).code(1).says("not on PATH");
}
