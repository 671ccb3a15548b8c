//! A run's terms outlast restarts and moves, and only the user changes them.

use serde_json::{Value, json};

use crate::support::{Ended, Project, Running, assert_has, task, task_with};

/// A is done under `flags`, and the worker of B always writes `bad.txt`.
fn stopped_before_a_bad_task(flags: &[&str]) -> Project {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.on("work", "touch $TASK.txt; [ $TASK = A ] || touch bad.txt; finish");
    project.once(&[&["--max-iterations", "1", "--max-repairs", "0"], flags].concat()).code(2);
    project
}

fn setting(project: &Project, name: &str) -> Value {
    serde_json::from_str::<Value>(&project.run(&["config", "--json", name]).code(0).stdout).unwrap()[0]
        .clone()
}

#[test]
fn a_plain_restart_keeps_the_rules_and_a_new_value_changes_them() {
    for (flag, rule, shown) in
        [("--verify", "test ! -e bad.txt", "verify"), ("--protect", "bad.txt", "protect")]
    {
        let project = stopped_before_a_bad_task(&[flag, rule]);
        project.once(&[]).code(2).says(&format!("{shown} = {rule}")).says("B (Make B) is blocked");
        assert!(!project.has("bad.txt"));
        assert_eq!(setting(&project, shown)["origin"], "kept by the run, from a flag");

        project.run(&["requeue", "B"]).code(0);
        let looser = if shown == "verify" { "test -e A.txt" } else { "" };
        project
            .once(&[flag, looser])
            .code(0)
            .says("settings of the run have changed")
            .says(&format!("(it was `{rule}`)"));
        assert!(project.has("bad.txt"));
        assert_eq!(project.events("terms-changed").len(), 1);
    }
}

#[test]
fn hidden_checks_and_the_budget_outlast_a_restart() {
    let project = Project::bare_folder();
    project.sh("echo 'test ! -e bad.txt' > clean.sh");
    let other = stopped_before_a_bad_task(&["--hidden-checks", project.path(), "--max-runtime", "9h"]);
    other.once(&[]).code(2).says("the hidden check `clean` failed").says("max_runtime = 9h");
    assert!(!other.has("bad.txt"));

    project.sh("rm clean.sh");
    other.once(&[]).code(1).says("it holds no check");
}

#[test]
fn an_unchanged_file_does_not_take_a_flag_back_but_an_edit_does() {
    let project = Project::with_tasks(&["A"]);
    project.write("looper.toml", "max_cost = 5\nmax_runtime = \"1h\"\n");
    project.once(&["--max-cost", "7"]).code(0);
    project.once(&[]).code(0).says("max_cost = 7");
    project.write("looper.toml", "max_cost = 9\n");
    project
        .once(&[])
        .code(0)
        .says("max_cost is now `9`, from looper.toml")
        .says("max_runtime is back to its default");
    let unchanged = project.once(&[]).code(0).stderr;
    assert!(
        !unchanged.contains("keeps these settings") && !unchanged.contains("have changed"),
        "{unchanged}"
    );
}

#[test]
fn a_term_that_is_back_at_its_default_is_not_listed_as_kept() {
    let project = Project::with_tasks(&["A"]);
    project
        .once(&["--protect", "x", "--max-tokens", "5M", "--max-runtime", "1h", "--review-agent", ""])
        .code(0);
    project
        .once(&["--protect", "", "--max-tokens", "0", "--max-runtime", "0"])
        .code(0)
        .says("protect is now empty");
    assert!(!project.once(&[]).code(0).stderr.contains("keeps"));
}

#[test]
fn a_secret_is_never_stored_and_is_asked_for_again() {
    const SECRET: &str = "hunter2-Very-Secret";
    let project = Project::with_tasks(&["A"]);
    let start = |flags: &[&str]| -> Ended {
        Running::start(project.looper(&[&["--once"], flags].concat()).env("MY_TOKEN", SECRET)).wait()
    };
    let check = format!("test -n {SECRET}");
    start(&["--verify", &check]).code(0);
    project.set_tasks([task("A"), task("B")]);
    start(&[]).code(1).says("may hold a secret").says("Give it again with --verify");
    assert_eq!(project.count("work B"), 0);
    start(&["--verify", &check]).code(0);
    assert!(project.has("B.txt") && !project.all_in_git().contains(SECRET));

    start(&["--verify", "test -n $MY_TOKEN"]).code(0).says("verify is now `test -n $MY_TOKEN`");
    start(&[]).code(0);
}

#[test]
fn a_fetched_run_keeps_its_rules_shows_its_commands_and_loosens_nothing_here() {
    let project = stopped_before_a_bad_task(&[
        "--protect",
        "bad.txt",
        "--setup",
        "echo brought",
        "--keep-env",
        "OPENAI_API_KEY",
    ]);
    project.add_schedule("nightly", &["--after", "9h", "--shell", "echo tonight"]);
    let clone = project.clone_elsewhere();
    clone.run(&["pull", project.path()]).code(0);
    clone.write("../home/.config/looper/config.toml", "hide_env = [\"PRIVATE_*\"]\n");
    clone.on("work", "touch bad.txt; finish");

    let ended = clone.once(&["--quiet"]).code(2).says("only the user may change");
    for command in ["setup: echo brought", "check: test ! -e broken", "schedule nightly: echo tonight"] {
        assert_has(&ended.stderr, command);
    }
    assert_eq!(
        [&setting(&clone, "keep_env")["value"], &setting(&clone, "hide_env")["value"]],
        [&Value::Null, &json!("PRIVATE_*")]
    );
    assert!(!clone.once(&[]).code(2).stderr.contains("another repository"));
}

#[test]
fn a_later_plan_cannot_replace_the_projects_check() {
    let project = Project::with_tasks(&["A"]);
    project.once(&["--max-repairs", "0"]).code(0);
    project.replies("plan", json!({"verify": "true"})).on("work", "touch broken; finish");
    project.run(&["add", "Break it"]).code(0);
    project.once(&[]).code(2).says("check `test ! -e broken` exited with 1");
    assert!(!project.has("broken"));
}

#[test]
fn a_pattern_may_hold_commas_and_braces() {
    for (file, flags, name) in [
        (r#"protect = ["a,b.csv"]"#, &[][..], "a,b.csv"),
        (r#"protect = ["*.{snap,golden}"]"#, &[], "x.golden"),
        ("", &["--protect", "other,*.{snap,golden}"], "x.snap"),
    ] {
        let project = Project::with_tasks(&["A"]);
        project.write("looper.toml", file);
        project.on("work", &format!("touch a b.csv '{name}'; finish"));
        project
            .once(&[&["--max-repairs", "0"], flags].concat())
            .code(2)
            .says(&format!("the worker changed {name}, which"));
    }
}

#[test]
fn an_undo_takes_its_own_flags_although_a_controller_is_live() {
    let project = Project::with_tasks(&["A"]);
    let looper = project.start(&["--verify", "test -e A.txt"]);
    project.await_state("complete");
    project.run(&["undo", "A"]).code(1).says("cannot be undone");
    project.run(&["undo", "A", "--no-verify"]).code(0);
    assert!(!project.has("A.txt"));
    assert_eq!(
        (&project.receipt(0)["verdict"], &setting(&project, "verify")["value"]),
        (&json!("unchecked"), &json!("test -e A.txt"))
    );
    project.run(&["stop"]).code(0);
    looper.wait().code(0);
}

#[test]
fn a_note_on_a_complete_run_reaches_a_new_review() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project.run(&["note", "Use tabs everywhere"]).code(0).says("new final review");
    project.once(&[]).code(0);
    assert_has(&project.prompt("review", 2), "Use tabs everywhere");
}

#[test]
fn a_secret_stays_out_of_git_when_it_is_spelled_out_or_given_again() {
    let project = Project::with_tasks(&["A", "B"]);
    let check = "DB=postgres://u:Hunter2Hunter2@db/x API_TOKEN=Zq8xV7wT55 test Kp3nM9aaBB != x";
    let mut first = project.looper(&["--once", "--max-iterations", "1", "--verify", check]);
    Running::start(first.env("MY_TOKEN", "Kp3nM9aaBB")).wait().code(2);
    project.once(&[]).code(1).says("Give it again with --verify");
    project.once(&["--verify", check]).code(0);
    let stored = project.all_in_git();
    assert!(["Hunter2", "Zq8xV", "Kp3nM"].iter().all(|secret| !stored.contains(secret)));
}

#[test]
fn a_diagnosis_cannot_replace_a_tasks_check_that_passes_without_the_task() {
    let project = Project::with_tasks(&["A"]);
    project.replies("plan", json!({"scopes": [{"task_id": "A", "verify": "test ! -e bad.txt"}]}));
    project.replies("diagnose", json!({"verdict": "fix_commands", "verify": "cat README.md"}));
    project.on("work", "touch bad.txt; finish").once(&["--max-repairs", "2"]).code(2);
    assert!(project.count("diagnose A") == 1 && project.count("diagnose") == 1 && !project.has("bad.txt"));
}

#[test]
fn a_flag_counts_although_the_task_file_is_missing() {
    let project = stopped_before_a_bad_task(&[]);
    project.sh("rm to-do.json");
    project.once(&["--protect", "bad.txt"]).code(2);
    project.run(&["restore"]).code(0);
    project.once(&[]).code(2).says("only the user may change");
}

#[test]
fn an_objective_goes_on_with_its_own_agent() {
    let project = Project::new();
    project.on("work", "if [ $CALL = 1 ]; then mark began; await false; fi; touch done.txt; finish");
    let looper = project.start(&["do", "Finish", "--check", "test -e done.txt"]);
    project.await_mark("began");
    looper.end_with(nix::sys::signal::Signal::SIGINT);
    Running::start(&mut project.plain_looper(&["--once", "--login-shell", "off"])).wait().code(0);
}

#[test]
fn a_stricter_check_that_is_committed_in_a_clone_is_a_new_value() {
    let first = Project::new();
    first.sh(r#"echo 'verify = "true"' > looper.toml; git add looper.toml; git commit -qm Settings"#);
    first.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    first.once(&["--max-iterations", "1"]).code(2);
    let second = first.clone_elsewhere();
    second.sh(r#"echo 'verify = "test ! -e B.txt"' > looper.toml; git commit -qam Stricter"#);
    second.run(&["pull", first.path()]).code(0);
    second.once(&["--max-repairs", "0"]).code(2).says("verify is now `test ! -e B.txt`");
}
