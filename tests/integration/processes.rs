//! Nothing outlives the controller, and no other process is touched.

use nix::sys::signal::Signal;

use crate::support::*;

/// Leaves a grandchild in a group of its own that ignores polite signals and has no trace of Looper in
/// its environment. Only Linux can still tell whose that is.
fn detach() -> String {
    let environment = if cfg!(target_os = "linux") { r#"env -i TEST="$TEST" PATH="$PATH""# } else { "" };
    format!(
        r#"(set -m; {environment} bash -c 'trap "" INT TERM HUP; echo $$ > "$TEST/pid"; touch "$TEST/detached"; exec sleep 600' &)
        await_mark detached"#
    )
}

#[test]
fn a_detached_grandchild_ends_with_its_agent() {
    let project = Project::with_tasks(&["A"]);
    let bystander = Running::start(project.command(project.test.join("bin/sleep")).arg("600"));
    project.on("work", &format!("{}; touch A.txt; finish", detach()));
    project.once(&["--max-repairs", "0", "--verify", r#"! kill -0 "$(cat "$TEST/pid")""#]).code(0);
    assert!(!is_alive(&project.note("pid")) && is_alive(&bystander.pid().to_string()));
}

#[test]
fn children_end_when_the_controller_is_killed() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        &format!(r#"echo $$ > "$TEST/agent"; echo "$TMPDIR" > "$TEST/tmp"; {}; sleep 600"#, detach()),
    );
    let looper = project.start(&[]);
    project.await_mark("detached");
    looper.end_with(Signal::SIGKILL);
    wait_until("the children to end", || {
        !is_alive(&project.note("pid")) && !is_alive(&project.note("agent"))
    });
    wait_until("TMPDIR to go", || !std::path::Path::new(&project.note("tmp")).exists());
}

#[test]
fn the_next_start_sweeps_up_when_the_guardian_was_killed_too() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then echo $$ > "$TEST/agent"; echo $PPID > "$TEST/guardian"; rm -r "$TMPDIR"
        mark working; exec sleep 600; fi; touch A.txt; finish"#,
    );
    let looper = project.start(&[]);
    project.await_mark("working");
    project.sh(&format!("kill -STOP {0}; kill -KILL {1} {0}", looper.pid(), project.note("guardian")));
    looper.wait();
    assert!(is_alive(&project.note("agent")));
    project.once(&[]).code(0);
    assert!(!is_alive(&project.note("agent")));
}

#[test]
fn ctrl_c_keeps_partial_work_and_the_next_start_continues() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then echo half > A.txt; echo $$ > "$TEST/agent"; mark working; sleep 600; fi
        echo rest >> A.txt; finish"#,
    );
    let looper = project.start(&[]);
    project.await_mark("working");
    looper.end_with(Signal::SIGINT).code(130).says("Next: `looper` goes on");
    assert!(!is_alive(&project.note("agent")) && !project.has("A.txt"));

    project.sh("rm -r ~/.cache/looper");
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.read("A.txt"), "half\nrest\n");
    assert_eq!(project.calls(), ["plan", "work A", "work A", "review"]);
}

#[test]
fn a_second_controller_is_refused_from_any_worktree() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"git worktree add -q "$TEST/linked""#);
    project.on("work", "mark working; await_mark go; touch A.txt; finish");
    let first = project.start(&["--once"]);
    project.await_mark("working");
    for folder in [project.root.clone(), project.test.join("linked")] {
        let refused = Running::start(project.looper(&["--once"]).current_dir(folder)).wait().code(1);
        refused.says(&format!("pid {}", first.pid())).says("my project");
    }
    let status = project.json(&["status"]);
    assert_eq!(status["state"], "running");
    assert_eq!(status["observation"]["controller"]["pid"], first.pid());
    project.mark("go");
    first.wait().code(0);
}

#[test]
fn replacing_the_binary_does_not_disturb_a_run() {
    let project = Project::with_tasks(&["A"]);
    project.sh(&format!(r#"cp '{}' "$TEST/looper""#, env!("CARGO_BIN_EXE_looper")));
    project.on("work", r#"rm "$TEST/looper"; touch "$TEST/looper" A.txt; finish"#);
    let mut command = project.command(project.test.join("looper"));
    command
        .arg("--once")
        .envs(project.looper(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
    Running::start(&mut command).wait().code(0);
}

#[test]
fn an_agent_ends_when_the_controller_and_its_guardian_are_killed_together() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"echo $$ > "$TEST/agent"; echo $PPID > "$TEST/guardian"; mark began; await false"#);
    let looper = project.start(&[]);
    project.await_mark("began");
    // Stopped first, so that neither can clean up after the other.
    let both = format!("{} {}", looper.pid(), project.note("guardian"));
    project.sh(&format!("kill -STOP {both}; kill -KILL {both}"));
    wait_until("the agent to end", || !is_alive(&project.note("agent")));
}
