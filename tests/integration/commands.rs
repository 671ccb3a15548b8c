//! How setup and checks are run and judged.

use serde_json::json;

use crate::support::*;

#[test]
fn a_command_is_sourced_with_no_arguments_and_no_stdin() {
    let project = Project::with_tasks(&["A"]);
    let check = r#"[ $# = 0 ] && [ -z "$(cat)" ] && [ "$CI $LOOPER_ROLE" = '1 check' ] || return 3
        [[ $BASH_EXECUTION_STRING != *needle* ]] || return 4
        ls -l "${BASH_SOURCE[0]}" > "$TEST/script"; ls -ld "$TMPDIR" > "$TEST/mode"; echo "$TMPDIR" > "$TEST/tmp"
        return 0
        false needle"#;
    let long_folder = project.test.join("x".repeat(120));
    std::fs::create_dir(&long_folder).unwrap();
    let mut looper = project.looper(&["--once", "--max-repairs", "0", "--verify", check]);
    Running::start(looper.env("TMPDIR", long_folder)).wait().code(0);
    assert!(
        project.note("script").starts_with("-rw-------") && project.note("mode").starts_with("drwx------")
    );
    assert!(project.note("tmp").len() < 50 && !std::path::Path::new(&project.note("tmp")).exists());
}

#[test]
fn a_command_may_be_larger_than_any_argument() {
    let project = Project::with_tasks(&["A"]);
    project.write("looper.toml", &format!("verify = '''\n# {}\ntest -e A.txt'''", "x".repeat(300_000)));
    project.once(&["--max-repairs", "0"]).code(0);
}

#[test]
fn a_login_profile_runs_but_the_callers_path_and_the_workspace_come_first() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"echo 'export FROM_PROFILE=1 PATH=/profile/bin TMPDIR=/; cd /' > ~/.bash_profile"#);
    let check =
        r#"[ "$FROM_PROFILE $PATH" = "1 $TEST/bin:/profile/bin" ] && [ "$TMPDIR" != / ] && test -e A.txt"#;
    project.once(&["--login-shell", "on", "--max-repairs", "0", "--verify", check]).code(0);
}

#[test]
fn a_check_that_changes_files_fails_with_the_paths_named() {
    let project = Project::with_tasks(&["A"]);
    project.write("tracked.txt", "one\n");
    project.on(
        "work",
        r#"if [ $CALL = 2 ]; then echo 'build output' > .gitignore; echo two > tracked.txt; fi
        touch A.txt; finish"#,
    );
    project.once(&["--verify", "touch 'build output'; echo two > tracked.txt"]).code(0);
    assert_has(&project.prompt("work A", 2), "changed build output, tracked.txt");
    let changes = project.evidence(&project.events("check-failed")[0], "file-changes.txt");
    assert_eq!(changes, "created  build output\nmodified tracked.txt");
}

#[test]
fn setup_that_changes_files_fails_and_is_not_mistaken_for_work() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on("work", "if [ $TASK = B ]; then touch B.txt; fi; finish");
    project
        .once(&["--max-repairs", "0", "--setup", "echo $RANDOM$$ > stamp"])
        .code(2)
        .says("B: the setup `echo $RANDOM$$ > stamp` changed stamp");
    assert_eq!(project.count("diagnose A"), 1);
}

#[test]
fn a_setup_that_has_never_passed_goes_into_the_prompt() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--setup", "cat A.txt"]).code(0);
    assert_has(&project.prompt("work A", 1), "A.txt: No such file");
}

#[test]
fn a_check_that_hangs_fails_even_if_it_then_exits_with_zero() {
    let ended = with_enough_time(|limit| {
        let project = Project::with_tasks(&["A"]);
        let check = r#"[ -e A.txt ] || exit 0; trap 'exit 0' INT TERM; touch "$TEST/trapped"; sleep 600"#;
        let ended =
            project.once(&["--max-repairs", "0", "--check-timeout", &limit.to_string(), "--verify", check]);
        project.has_mark("trapped").then_some(ended)
    });
    ended.code(2).says("ran past check_timeout");
}

#[test]
fn only_named_caches_survive_and_never_cross_from_a_worker_to_a_check() {
    let project = Project::new();
    project.set_tasks([
        task("A"),
        task_with("B", json!({"depends_on": ["A"]})),
        task_with("C", json!({"depends_on": ["B"]})),
    ]);
    project.write(".gitignore", "target\nother\n");
    project.on(
        "work",
        "mkdir -p target; touch target/workers $TASK.txt; if [ $TASK = C ]; then touch new.lock; fi; finish",
    );
    let check = r#"echo "${LOOPER_TASK_ID:-all}:" $(ls other target 2>/dev/null) >> "$TEST/seen"
        mkdir -p target; touch other target/checks"#;
    project.once(&["--cache", "target", "--verify", check]).code(0);
    // Each task's check runs on its change and on its base.
    let seen =
        ["A: target: checks", "B: target: checks", "C:"].map(|line| format!("{line}\n{line}\n")).concat();
    assert_eq!(project.note("seen"), format!("all:\n{seen}all:"));
    assert_eq!([2, 1, 0].map(|back| project.receipt(back)["cache"].clone()), ["warm", "warm", "cold"]);
}

#[test]
fn a_missing_program_in_the_users_check_stops_the_run_and_costs_no_repair() {
    let project = Project::with_tasks(&["A"]);
    project
        .once(&["--verify", "no-such-runner test"])
        .code(1)
        .says("starts with `no-such-runner`, which is not on PATH");
    project.once(&["--verify", "true"]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "review"]);
}

#[test]
fn a_profile_that_never_reaches_the_check_passes_nothing() {
    let project = Project::with_tasks(&["A"]);
    for profile in ["exec sh", "exit 0"] {
        project.sh(&format!("echo '{profile}' > ~/.bash_profile"));
        project.once(&["--login-shell", "on", "--verify", "false"]).code(1).says("--login-shell off");
        assert!(!project.has("A.txt"));
    }
    project.sh("echo > ~/.bash_profile; echo false > ~/.bash_logout");
    project.once(&["--login-shell", "on", "--max-repairs", "0", "--verify", "set -e; exit 0"]).code(0);
}

#[test]
fn a_worker_cannot_change_the_settings() {
    let project = Project::with_tasks(&["A"]);
    project.write("looper.toml", "verify = 'test -e A.txt'\n");
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then echo "verify = 'true'" > looper.toml; else git checkout -q looper.toml; fi
        touch A.txt; finish"#,
    );
    project.once(&[]).code(0).says("changed looper.toml, which only the user may change");
    assert_eq!(project.read("looper.toml"), "verify = 'test -e A.txt'\n");
}
