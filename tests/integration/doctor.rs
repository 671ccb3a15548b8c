//! `looper doctor`.

use nix::sys::signal::Signal;

use crate::support::{Project, Running, conforming, wait_until};

/// Each finding as `severity kind`.
fn findings(doctor: &mut std::process::Command, code: i32) -> Vec<String> {
    let report =
        conforming("doctor", &Running::start(doctor.args(["doctor", "--json"])).wait().code(code).stdout);
    let findings = report["findings"].as_array().unwrap().iter();
    let findings = findings.inspect(|finding| assert_ne!(finding["action"], ""));
    findings.map(|finding| format!("{} {}", finding["severity"], finding["kind"]).replace('"', "")).collect()
}

#[test]
fn errors_exit_1_and_each_is_told_whatever_else_is_wrong() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["doctor"]).code(0).says("git version").says("Bash ").says("to-do.json is valid");
    project.write("to-do.json", "{");
    assert_eq!(findings(&mut project.plain_looper(&[]), 1), ["error settings", "error backlog"]);
    assert_eq!(
        findings(project.looper(&["--agent-cmd", "nobody"]).env("LOOPER_MIN_FREE_SPACE", "900PB"), 1),
        ["error agent", "error backlog", "error disk"]
    );
    assert_eq!(findings(&mut Project::bare_folder().looper(&[]), 0), ["warning backlog"]);
}

#[test]
fn a_crash_a_blocked_task_and_a_switched_branch_are_warnings() {
    let project = Project::with_tasks(&["A", "B"]);
    project.edit_task(1, "status", "blocked".into());
    project.on("work", "mark working; await_mark never");
    let looper = project.start(&[]);
    project.await_mark("working");
    assert_eq!(findings(&mut project.looper(&[]), 0), ["warning attention"]);
    looper.end_with(Signal::SIGKILL);
    project.sh("git switch -qc other");
    wait_until("the worker's guardian to end", || {
        findings(&mut project.looper(&[]), 0).contains(&"warning process".to_owned())
    });
    assert_eq!(
        findings(&mut project.looper(&[]), 0),
        ["warning attention", "warning process", "warning shutdown", "warning branch"]
    );
}

#[test]
fn a_missing_login_is_an_error_and_a_key_beside_a_subscription_a_warning() {
    let project = Project::with_tasks(&["A"]);
    project.install(
        "claude",
        r#"[ "$1" = --version ] || { [ -z "$ANTHROPIC_API_KEY" ] && cat "$TEST/login"; }"#,
    );
    let doctor = |key: &str, code| findings(project.plain_looper(&[]).env("ANTHROPIC_API_KEY", key), code);
    assert_eq!((doctor("", 1), doctor("dummy", 0)), (vec!["error login".to_owned()], vec![]));
    project.sh(r#"echo '{"authMethod": "oauth_token"}' > ../login"#);
    assert_eq!((doctor("", 0), doctor("dummy", 0)), (vec![], vec!["warning billing".to_owned()]));
}
