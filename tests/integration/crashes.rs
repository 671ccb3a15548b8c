//! Kills the real binary at every named step, and at random moments.

use std::io::Write;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

/// A's first answer is wrong. A worker that is called again does the same again.
fn project(tasks: &[&str]) -> Project {
    let project = Project::with_tasks(tasks);
    project.on(
        "work",
        r#"if [ $TASK = A ] && ! grep -q '^## Repair' "$PROMPT"; then touch broken; else rm -f broken; fi
        mkdir -p $TASK; echo $TASK > $TASK/one; echo $TASK > $TASK/two; finish"#,
    );
    project
}

fn delete_runtime(project: &Project) {
    // Dying children may still be writing there.
    project.sh("rm -rf ~/.cache/looper .git/looper.lock 2>/dev/null || true");
}

fn assert_finished_once(project: &Project, tasks: &[&str]) {
    let events = project.events("");
    let of = |kind: &'static str| events.iter().filter(move |event| event["type"] == kind);
    let mut published: Vec<_> = of("integrated").map(|event| event["task"].as_str().unwrap()).collect();
    published.sort();
    assert_eq!(published, tasks);
    assert!(project.statuses().iter().all(|status| status == "done") && !project.has("broken"));
    for task in tasks {
        assert_eq!(project.sh(&format!("cat {task}/one {task}/two")), format!("{task}\n{task}"));
    }
    assert_eq!(of("repair").count(), 1, "a crash was charged to a task");
    assert_eq!(of("work-finished").count(), tasks.len() + 1, "a recorded call was made again");
    assert_eq!(of("outside-edits").count(), 0, "published files were taken for the user's edits");
    wait_until("every process to end", || !is_any_running(&project.test));
    assert_eq!(project.sh("git fsck --strict --no-dangling 2>&1; find . -name '.looper-*'"), "");
    project.run(&["audit"]).code(0);
}

/// Every second step, so that two tests share the work.
fn crash_at_steps_from(first: usize) {
    let mut names = std::collections::BTreeSet::new();
    for step in (first..).step_by(2) {
        let project = project(&["A"]);
        let crashed =
            Running::start(project.looper(&["--once"]).env("LOOPER_CRASH_AT_STEP", step.to_string())).wait();
        let Some((_, name)) = crashed.stderr.split_once("crashing at: ") else {
            crashed.code(0);
            break;
        };
        names.insert(name.lines().next().unwrap().to_owned());
        if step % 4 < 2 {
            delete_runtime(&project);
        }
        project.once(&[]).code(0);
        assert_finished_once(&project, &["A"]);
    }
    assert!(names.len() >= 5, "only {names:?} were reached");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no crash points")]
fn a_kill_at_each_odd_step_loses_nothing() {
    crash_at_steps_from(1);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no crash points")]
fn a_kill_at_each_even_step_loses_nothing() {
    crash_at_steps_from(2);
}

/// The seed fixes the moments; what each one hits also depends on the machine.
#[test]
fn random_kills_lose_nothing() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (wanted, mut rng) =
        (number("LOOPER_SOAK_KILLS", 12), fastrand::Rng::with_seed(number("LOOPER_SOAK_SEED", 1)));
    let (tasks, mut kills, mut runs) = (["A", "B", "C", "D"], 0, 0);
    while kills < wanted {
        let project = project(&tasks);
        while kills < wanted {
            let mut looper = project.start(&["--once", "--check-jobs", "2"]);
            std::thread::sleep(Duration::from_millis(rng.u64(20..700)));
            if looper.has_ended() {
                looper.wait().code(0);
                break;
            }
            looper.end_with(Signal::SIGKILL);
            kills += 1;
            if kills % 2 == 0 {
                delete_runtime(&project);
            }
        }
        project.once(&[]).code(0);
        assert_finished_once(&project, &tasks);
        runs += 1;
    }
    println!("{kills} kills in {runs} runs");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no crash points")]
fn every_exit_and_start_is_in_the_journal() {
    let project = Project::with_tasks(&["A"]);
    let with_step =
        |step| Running::start(project.looper(&["--once"]).env("LOOPER_CRASH_AT_STEP", step)).wait();
    with_step("2");
    with_step("panic 4").code(1).says("a bug of its own");
    project.once(&[]).code(0);

    let events = project.events("");
    let of = |kind| events.iter().filter(|event| event["type"] == kind).collect::<Vec<_>>();
    let (sessions, shutdowns) = (of("session"), of("shutdown"));
    assert!(
        sessions[0]["data"]["build"]["revision"].is_string()
            && sessions[0]["data"]["build"]["modified"].is_boolean()
    );
    assert_eq!(
        of("recovery")[0]["data"],
        json!({"previous_session": sessions[0]["data"]["session"], "last_event_id": 1})
    );
    assert_eq!(
        shutdowns.iter().map(|event| &event["data"]["reason"]).collect::<Vec<_>>(),
        ["panic", "complete"]
    );
    assert_eq!(of("resume")[0]["data"]["shutdown_event_id"], shutdowns[0]["id"]);
    assert_eq!(shutdowns[1]["data"]["last_event_id"], events.len() - 1);
}

#[test]
fn a_workers_files_and_reply_are_salvaged_from_its_workspace() {
    let project = Project::with_tasks(&["answered", "halfway"]);
    project.on(
        "work",
        r#"if [ $CALL = 2 ]; then mv half whole; finish; exit; fi
        if [ $TASK = answered ]; then touch answered; finish; else touch half; fi; mark $TASK; sleep 600"#,
    );
    let looper = project.start(&["--exit-grace", "1h"]);
    ["answered", "halfway"].iter().for_each(|mark| project.await_mark(mark));
    looper.end_with(Signal::SIGKILL);
    project.once(&["--max-repairs", "0"]).code(0);
    assert!(project.has("answered") && project.has("whole"));
    assert_eq!(project.count("work answered"), 1);
}

#[test]
fn deleting_the_lock_or_the_runtime_directory_under_a_live_controller_harms_nothing() {
    let project = project(&["A"]);
    let check = r#". "$TEST/helpers.sh"; mark checking; await_mark go; cd "$PWD" && test ! -e broken"#;
    let looper = project.start(&["--once", "--verify", check]);
    project.await_mark("checking");
    project.sh("rm .git/looper.lock");
    project.once(&[]).code(1).says("holds this repository's lock");
    wait_until("the lock file to come back", || project.json(&["status"])["state"] == "running");
    delete_runtime(&project);
    project.mark("go");
    looper.wait().code(1).says("was deleted");
    project.once(&[]).code(0);
    assert_finished_once(&project, &["A"]);
}

#[test]
fn an_idle_controller_outlives_its_runtime_directory() {
    let project = Project::with_tasks(&["A"]);
    let _looper = project.start(&[]);
    project.await_event("nothing to do until");
    delete_runtime(&project);
    wait_until("the lock file to come back", || project.has(".git/looper.lock"));
    project.run(&["undo", "A"]).code(0);
    assert_eq!(project.events("session").len(), 1);
}

#[test]
fn a_finished_worker_is_not_paid_again_after_a_full_disk() {
    let project = Project::with_tasks(&["A"]);
    // It refuses to stay for several updates, so that each one meets the disk as it is then.
    let full = r#"if [[ $* = *update-ref* ]]; then
        read -r first; [ "$first" != start ] || exit 1; exec <<<"$(echo "$first"; cat)"
        if [ -e "$TEST/full" ]; then echo 'No space left on device' >&2; exit 128; fi
    fi"#;
    project.write(
        "git",
        &format!("#!/usr/bin/env bash\n{full}\nexec '{}' \"$@\"\n", which::which("git").unwrap().display()),
    );
    project.sh(r#"chmod +x git; mv git "$TEST/bin/git""#);
    project.on("work", "touch precious; mark full; finish");
    for _ in 0..2 {
        project.once(&[]).code(1).says("No space left");
    }
    project.sh(r#"rm "$TEST/full""#);
    project.once(&[]).code(0);
    assert!(project.has("precious") && project.count("work A") == 1);
}

#[test]
fn concurrent_gc_and_failing_hooks_and_signing_lose_nothing() {
    let tasks = ["A", "B", "C"];
    let project = project(&tasks);
    project.sh("git config commit.gpgSign true; git config gpg.program false");
    let mut looper = project.start(&["--once"]);
    while !looper.has_ended() {
        project.sh("git gc -q --prune=now 2>/dev/null || true; git pack-refs --all 2>/dev/null || true");
    }
    // It may have stopped on a file that git took from under it, but it must be able to go on.
    project.sh("for hook in pre-commit reference-transaction post-checkout; do echo 'exit 1' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done");
    project.once(&[]).code(0);
    assert_finished_once(&project, &tasks);
}

#[test]
fn reftable_shallow_and_partial_clones_work() {
    let origin = Project::new();
    origin.sh("echo More >> PROJECT.md; git commit -qam More; git config uploadpack.allowFilter true");
    for options in ["--depth=1", "--filter=blob:none", "--ref-format=reftable"] {
        let clone = project(&["A", "B"]);
        if options.contains("reftable") && !clone.sh("git clone -h 2>&1 || true").contains("ref-format") {
            writeln!(std::io::stderr(), "NOT RUN: this git is too old for reftable").unwrap();
            continue;
        }
        clone.sh(&format!(r#"rm -rf .git PROJECT.md; mv to-do.json "$TEST"; git clone -q {options} 'file://{}' .; mv "$TEST/to-do.json" ."#, origin.path()));
        clone.once(&[]).code(0);
        assert_finished_once(&clone, &["A", "B"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn objects_are_synced_before_the_journal_moves() {
    let project = Project::new().with_program("strace");
    // With nothing to do, the journal is the only thing that is written at the start and at the end.
    project.set_tasks([task_with("A", json!({"status": "blocked"}))]);
    let mut traced = project.command(project.test.join("bin/strace"));
    traced
        .args(["-f", "-y", "-e", "trace=fsync,rename,renameat,renameat2", "-o"])
        .arg(project.test.join("trace"));
    Running::start(traced.args([env!("CARGO_BIN_EXE_looper"), "--once", "--agent-cmd", "false"]))
        .wait()
        .code(2);

    let step = |line: &str| match (line.contains("fsync("), line.contains("rename")) {
        (true, _) if line.contains("tmp_pack") || line.contains("tmp_idx") => Some('P'),
        (true, _) if line.contains("objects/pack>") => Some('D'),
        (true, _) if line.contains("looper/journal.lock") => Some('R'),
        (_, true) if line.contains("looper/journal.lock") => Some('>'),
        _ => None,
    };
    let order: String = project.note("trace").lines().filter_map(step).collect();
    // Pack, index, their directory, the ref's new content, and only then the move.
    assert!(order.len() >= 10 && order == "PPDR>".repeat(order.len() / 5), "{order}");
}
