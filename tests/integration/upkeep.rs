//! Hooks, pruning and leaving no trace.

use serde_json::json;

use crate::support::*;

fn put_on_path(project: &Project) {
    project.sh(&format!(
        r#"ln -s '{}' '{}' "$TEST/bin""#,
        env!("CARGO_BIN_EXE_looper"),
        env!("CARGO_BIN_EXE_git-looper")
    ));
}

#[test]
fn hooks_work_beside_the_users_own_and_come_out_cleanly() {
    let project = Project::with_story();
    put_on_path(&project);
    let own = "#!/bin/sh\ncat > \"$TEST/own-hook-read\"\n";
    project.write(".git/mine/pre-push", own);
    project.sh(r#"chmod +x .git/mine/pre-push; git config core.hooksPath .git/mine; git init -q --bare "$TEST/hub.git""#);
    project.once(&[]).code(0);
    for _ in 0..2 {
        project.run(&["hooks", "install"]).code(0);
    }

    project.sh("git add A.txt; git commit -qm Part; git add .; git commit -qm All");
    assert_eq!(project.sh("git log --notes=looper --format=%N | grep -c verdict"), "1");
    assert_has(&project.sh("git notes --ref looper show HEAD"), r#""task": "B""#);
    assert_has(&project.sh(r#"! git push --mirror "$TEST/hub.git" 2>&1"#), "--with-evidence");
    project.sh(r#"git push -q "$TEST/hub.git" main"#);
    assert!(project.note("own-hook-read").starts_with("refs/heads/main"));

    project.run(&["hooks", "uninstall"]).code(0);
    assert_eq!(project.sh("ls .git/mine; git config core.hooksPath"), "pre-push\n.git/mine");
    assert_eq!(project.read(".git/mine/pre-push"), own);
}

#[test]
fn looper_works_from_an_alias_and_from_inside_a_hook() {
    let project = Project::new();
    put_on_path(&project);
    project.write("sub/tasks.json", &json!({"tasks": [task("A")]}).to_string());
    assert_has(&project.sh("cd sub; git -c alias.peek='!looper --dry-run' peek tasks.json"), "start A");

    let agent = format!("bash {}/agent.sh", project.test.display());
    project.write(
        ".git/hooks/pre-commit",
        &format!("#!/bin/sh\nlooper sub/tasks.json --once --login-shell off --agent-cmd '{agent}'\n"),
    );
    project.sh("chmod +x .git/hooks/pre-commit; echo More >> PROJECT.md; git commit -qam Mine");
    assert_eq!(
        project.sh("git show --format= --name-only; git status --porcelain"),
        "PROJECT.md\n?? A.txt\n?? sub/"
    );
}

#[test]
fn gc_drops_only_what_is_finished_and_the_run_goes_on() {
    let project = Project::with_tasks(&["A", "B-2"]);
    project.on("work", r#"if [ $TASK$CALL = B-21 ]; then touch half; echo '{"status": "blocked"}'; else touch $TASK.txt; finish; fi"#);
    project.once(&[]).code(2);
    let refs = || project.sh("git for-each-ref --format='%(refname)' refs/looper");
    let before = refs();
    project.run(&["gc"]).code(0).says("Dropped 0 refs");
    project.run(&["gc", "--max-size", "1GB"]).code(0).says("Dropped 0 refs");
    project.run(&["gc", "--older-than", "0", "--dry-run"]).code(0).says("Would drop 9 refs");
    assert_eq!(refs(), before);

    project.run(&["gc", "--max-size", "0"]).code(0).says("Dropped 9 refs");
    project.sh("git gc -q --prune=now; ! ls -d ~/.cache/looper/*/work-*/files 2>/dev/null");
    assert_eq!(refs().lines().filter(|name| name.contains("B-2")).count(), 2);
    project.edit_task(1, "status", json!("todo"));
    project.once(&[]).code(0);
    project.run(&["audit"]).code(0);
    assert!(project.has("half"));
}

#[test]
fn gc_spares_the_unfinished_work_of_a_run_that_was_set_aside() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"touch $TASK.txt; if [ $TASK = A ]; then echo '{"status": "blocked"}'; else finish; fi"#,
    );
    project.once(&[]).code(2);
    project.set_tasks([task("B")]);
    project.once(&["--new-run"]).code(0);
    project.run(&["gc", "--max-size", "0"]).code(0);
    assert_eq!(
        project.sh("git for-each-ref --format='%(subject)' refs/looper/attempts"),
        "Work on A: Make A"
    );
}

#[test]
fn gc_works_beside_a_controller_and_spares_what_is_in_use() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.on("work", "touch $TASK.txt; if [ $TASK = B ]; then mark working; await_mark go; fi; finish");
    let _controller = project.start(&[]);
    project.await_mark("working");
    let refs =
        || project.sh("git for-each-ref --format='%(refname)' refs/looper/attempts refs/looper/evidence");
    assert_has(&refs(), "/A/");
    project.run(&["gc", "--max-size", "0"]).code(0);
    assert!(!refs().contains("/A/"));
    project.mark("go");
    project.await_state("complete");
    assert!(project.has("B.txt"));
    project.run(&["audit"]).code(0).says("2 of 2");
}

#[test]
fn gc_at_any_moment_of_a_run_costs_it_nothing() {
    let project = Project::with_tasks(&["A", "B", "C", "D", "E", "F"]);
    // Each task fails its first check, so that its second worker needs that check's log.
    project.on("work", "echo $CALL > $TASK.txt; finish");
    let mut controller = project.start(&["--once", "--verify", "! grep -qs 1 ?.txt"]);
    wait_until("the run to end", || {
        project.run(&["gc", "--older-than", "0"]).code(0);
        project.sh("git prune --expire=now 2>/dev/null || true");
        controller.has_ended()
    });
    controller.wait().code(0);
    assert_eq!((project.events("fault").len(), project.count("work A")), (0, 2));
    project.run(&["audit"]).code(0);
    project.sh("git fsck --strict");
}

#[test]
fn gc_spares_the_only_files_of_a_worker_that_a_crash_cut_off() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "if [ $CALL = 1 ]; then touch half; mark working; await_mark never; fi; finish");
    let controller = project.start(&[]);
    project.await_mark("working");
    drop(controller);
    wait_until("the worker to end", || !is_any_running(&project.test));
    project.run(&["gc", "--max-size", "0"]).code(0);
    project.once(&[]).code(0);
    assert!(project.has("half"));
}

#[test]
fn gc_spares_the_log_of_a_failure_that_holds_the_run() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--verify", "echo broken-base; false"]).code(2);
    project.run(&["gc", "--max-size", "0"]).code(0);
    let status = project.run(&["status"]).stdout;
    let logs: Vec<_> =
        status.split("git show ").skip(1).filter_map(|rest| rest.split([' ', '\n', '`']).next()).collect();
    assert!(!logs.is_empty(), "{status}");
    logs.iter().for_each(|log| assert_has(&project.sh(&format!("git show {log}")), "broken-base"));
}

#[test]
fn looper_says_when_gc_is_worth_running_and_prunes_nothing_unasked() {
    const ADVICE: &str = "`looper gc` drops those older";
    let project = Project::with_tasks(&["A"]);
    assert!(!project.once(&[]).code(0).stdout.contains(ADVICE));
    let commit = project.sh("git rev-parse HEAD");
    let refs: String =
        (0..5000).map(|number| format!("{commit} refs/looper/evidence/r0-0/{number:04}-0-check\n")).collect();
    project.write(".git/packed-refs", &refs);
    project.once(&[]).code(0).says(ADVICE);
    project.run(&["status"]).code(0).says(ADVICE);
    project.run(&["doctor"]).says(ADVICE);
    project.run(&["gc", "--older-than", "0"]).code(0).says("Dropped 500");
    assert!(!project.run(&["status"]).stdout.contains(ADVICE));
}

#[test]
fn forget_asks_first_and_then_leaves_no_trace() {
    let project = Project::with_story();
    project.once(&[]).code(0);
    project.run(&["hooks", "install"]).code(0);
    project.run(&["forget"]).code(1).says("--yes");
    project.run(&["audit"]).code(0).says("2 of 2");
    project.run(&["forget", "--yes"]).code(0);
    let traces = "git for-each-ref | grep -v refs/heads || true; git gc -q --prune=now; find .git ~/.cache/looper/* -type f -path '*/looper*' 2>/dev/null || true";
    assert_eq!(project.sh(traces), "");
    assert_eq!(project.sh("git fsck --strict; git rev-list --all --count; cat story.txt"), "1\nA\nB");
}
