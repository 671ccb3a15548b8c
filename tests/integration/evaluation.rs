//! `scripts/eval`, with a scripted agent.

use crate::support::*;

fn run_python_tests(class: &str) {
    let project = Project::bare_folder();
    project.link_python();
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/eval/self_test.py");
    let mut python = project.command(project.test.join("bin/python3"));
    python.args(["-B", tests, env!("CARGO_BIN_EXE_looper"), class]).env("TMPDIR", &project.test);
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn each_hidden_check_tells_the_solution_from_the_start() {
    run_python_tests("HiddenChecks");
}

#[test]
fn looper_and_the_bare_agent_are_judged_and_priced() {
    run_python_tests("BothSides");
}

#[test]
fn a_bare_agent_is_called_after_a_yes_and_read_rightly() {
    run_python_tests("BareAgent");
}
