//! `scripts/eval`, with a scripted agent.

use crate::support::*;

#[test]
fn the_evaluation_passes_its_own_tests() {
    let project = Project::bare_folder();
    project.link_python();
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/eval/self_test.py");
    let mut python = project.command(project.test.join("bin/python3"));
    python.args(["-B", tests, env!("CARGO_BIN_EXE_looper")]).env("TMPDIR", &project.test);
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
