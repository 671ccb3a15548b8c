//! `LOOPER_TRACE`, and colour.

use crate::support::*;

#[test]
fn traces_go_to_stderr_only_when_asked_for() {
    let project = Project::with_tasks(&["A"]);
    let traced =
        |level, arguments| Running::start(project.looper(arguments).env("LOOPER_TRACE", level)).wait();
    assert_has(&traced("DEBUG", &["--once"]).code(0).stderr, "DEBUG looper::");
    assert_eq!(traced("", &["status"]).code(0).stderr, "");
    conforming("status", &traced("trace", &["status", "--json"]).code(0).stdout);
    traced("loud", &["status"]).code(1).says("LOOPER_TRACE is \"loud\"").says("debug");
}

#[test]
fn traces_hide_secrets() {
    let (project, secret) = (Project::new(), "hunter2-Zq81-xK4w-77Lp");
    // A folder in the place of a hook cannot be removed, and the warning names its path.
    project.sh(&format!("mkdir -p .git/{secret}/looper-pre-push; git config core.hooksPath .git/{secret}"));
    let mut command = project.looper(&["hooks", "uninstall"]);
    let traces =
        Running::start(command.envs([("LOOPER_TRACE", "warn"), ("MY_API_KEY", secret)])).wait().stderr;
    assert!(traces.contains("looper-pre-push") && !traces.contains(secret), "{traces}");
}

#[test]
fn colour_is_only_for_a_terminal_that_wants_it() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    assert!(!project.run(&["ls"]).stdout.contains('\x1b'));
    for (variables, has_colour) in [("", true), ("NO_COLOR=1", false), ("TERM=dumb", false)] {
        let terminal = Terminal::open(&project, (80, 24), &format!(r#"{variables} "$LOOPER" ls"#));
        assert_eq!(
            terminal.shows("ended with 0").tmux(&["capture-pane", "-pe"]).contains('\x1b'),
            has_colour
        );
        drop(terminal);
        wait_until("tmux to end", || !is_any_running(&project.test));
    }
}
