//! What differs on macOS: orphans, whose environment may be hidden, and Bash 3.2. On Linux, the tests of orphans take
//! the guardian's subreaper away, and those of Bash show something only if an old one is first on `PATH`.

use nix::sys::signal::Signal;

use crate::support::*;

/// Shows no marker, like a program of Apple's.
const UNMARKED: &str = r#"env -i TEST="$TEST" PATH="$PATH" bash -c 'trap "" INT TERM HUP; echo $$ > "$TEST/pid"; touch "$TEST/began"; exec sleep 600'"#;

fn without_subreaper(project: &Project, arguments: &[&str]) -> Running {
    Running::start(project.looper(arguments).env("LOOPER_TEST_NO_SUBREAPER", "1"))
}

#[test]
fn an_unmarked_orphan_ends_with_its_agent_and_a_bystander_does_not() {
    let project = Project::with_tasks(&["A"]);
    let bystander = Running::start(project.command(project.test.join("bin/sleep")).arg("600"));
    project.on("work", &format!("(set -m; {UNMARKED} &); await_mark began; touch A.txt; finish"));
    without_subreaper(&project, &["--once"]).wait().code(0);
    assert!(!is_alive(&project.note("pid")) && is_alive(&bystander.pid().to_string()));
}

#[test]
fn an_unmarked_tool_in_its_own_session_ends_although_its_agent_ends_first() {
    let project = Project::with_tasks(&["A"]);
    project.link_python();
    let in_new_session = "python3 -c 'import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])'";
    project.on("work", &format!("{in_new_session} {UNMARKED}"));
    let looper = without_subreaper(&project, &[]);
    project.await_mark("began");
    looper.end_with(Signal::SIGTERM);
    assert!(!is_alive(&project.note("pid")));
}

#[test]
fn an_unmarked_orphan_ends_when_the_controller_and_its_guardian_are_killed() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", &format!("({UNMARKED} &); await_mark began; sleep 600"));
    let looper = without_subreaper(&project, &["--once"]);
    project.await_mark("began");
    let orphan = project.note("pid");
    let guardian = nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(orphan.parse().unwrap()))).unwrap();
    // Stopped first, so that neither can clean up after the other.
    project.sh(&format!("kill -STOP {0} {guardian}; kill -KILL {0} {guardian}", looper.pid()));
    wait_until("the orphan to end", || !is_alive(&orphan));
}

#[test]
fn a_check_fails_at_a_subshell_that_is_not_its_last_command() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch A.txt; if [ $CALL = 1 ]; then touch broken; else rm broken; fi; finish");
    project.once(&["--verify", "(cd . && test ! -e broken); test -e PROJECT.md"]).code(0);
    assert_eq!((project.count("work A"), project.has("broken")), (2, false));
}

#[test]
fn a_cleanup_fails_at_a_subshell_and_still_runs_the_rest() {
    for (status, fails) in [(3, true), (0, false)] {
        let project = Project::with_tasks(&["A"]);
        let setup = format!(
            r#"printf '%s\n' '(exit {status})' 'touch "$TEST/rest"' >> "$LOOPER_RESOURCE_CLEANUP_FILE""#
        );
        project.once(&["--setup", &setup]).code(0);
        assert_eq!(
            (!project.events("resource-cleanup-error").is_empty(), project.has_mark("rest")),
            (fails, true)
        );
    }
}

#[test]
fn git_looper_without_its_neighbour_says_so() {
    let project = Project::bare_folder();
    project.sh(&format!("cp '{}' .", env!("CARGO_BIN_EXE_git-looper")));
    Running::start(&mut project.command(project.root.join("git-looper")))
        .wait()
        .code(1)
        .says("in one folder");
}
