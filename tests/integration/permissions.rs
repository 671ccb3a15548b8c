//! Trouble with one path holds up only the task that needs it.

use std::process::Command;

use crate::support::*;

/// `looper` with these arguments, for whom permissions hold even if the tests run as root.
fn unprivileged(project: &Project, arguments: &[&str]) -> Command {
    let looper = project.looper(arguments);
    if !rustix::process::geteuid().is_root() {
        return looper;
    }
    let mut command = project.command(which::which("setpriv").expect("as root, this test needs setpriv"));
    command.args(["--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]);
    command.arg(looper.get_program()).args(looper.get_args());
    command.envs(looper.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn files_that_cannot_be_read_or_written_hold_up_only_their_tasks() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.sh("mkdir locked closed; echo old | tee locked/old closed/old tracked > private; git add locked closed tracked
        git commit -qm More; echo edit >> tracked; chmod 0 private tracked closed; chmod a-w locked");
    project.on(
        "work",
        "case $TASK in A) touch locked/new ;; B) echo B > tracked ;; C) touch C.txt ;; esac; finish",
    );
    let ended = Running::start(&mut unprivileged(&project, &["--once"])).wait().code(2);
    ended
        .says("private (no permission to read it)")
        .says("has to change locked, and")
        .says("has to change tracked, and");
    assert_eq!(project.statuses(), ["blocked", "blocked", "done"]);

    let _looper = Running::start(&mut unprivileged(&project, &["--poll", "1s"]));
    project.await_state("blocked");
    project.sh("chmod u+w locked");
    project.await_event("A: the task is done");
    assert_eq!(project.sh("chmod 700 tracked closed; cat tracked closed/old"), "old\nedit\nold");
    assert_eq!(project.count("work A"), 1);
}
