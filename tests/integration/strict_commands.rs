//! A failure anywhere in a command fails it, and a planner's check may not hide one.

use serde_json::json;

use crate::support::*;

/// Whether a task gets done with these arguments.
fn passes(project: &Project, arguments: &[&str]) -> bool {
    project.replies("diagnose", json!({"verdict": "blocked"}));
    project.once(arguments);
    project.statuses() == ["done"]
}

#[test]
fn a_failure_in_a_pipeline_or_an_earlier_line_fails_a_check() {
    for (check, expected) in [
        ("false | tail", false),
        ("false\ntrue", false),
        ("return 3\ntrue", false),
        ("return 0\nfalse", true),
        ("set +e +o pipefail; false; false | tail", true),
    ] {
        assert_eq!(passes(&Project::with_tasks(&["A"]), &["--verify", check]), expected, "{check}");
    }
    assert!(!passes(&Project::with_tasks(&["A"]), &["--setup", "false\ntrue"]));
}

#[test]
fn a_profile_neither_turns_the_options_off_nor_spreads_them() {
    let profile = "set +e +o pipefail -E; trap 'set +e' ERR; export SHELLOPTS";
    for (check, expected) in [("false | tail\ntrue", false), ("bash -c 'false; false | tail'", true)] {
        let project = Project::with_tasks(&["A"]);
        std::fs::write(project.test.join("home/.bash_profile"), profile).unwrap();
        assert_eq!(passes(&project, &["--login-shell", "on", "--verify", check]), expected, "{check}");
    }
}

#[test]
fn a_hidden_check_is_strict_and_may_have_a_byte_order_mark() {
    for (check, expected) in [("false | tail\ntrue", false), ("\u{feff}test -e A.txt", true)] {
        let project = Project::with_tasks(&["A"]);
        let folder = project.test.join("hidden");
        std::fs::create_dir(&folder).unwrap();
        std::fs::write(folder.join("secret.sh"), check).unwrap();
        assert_eq!(passes(&project, &["--hidden-checks", folder.to_str().unwrap()]), expected, "{check}");
    }
}

#[test]
fn the_judge_is_strict_and_the_agent_command_and_cleanup_are_not() {
    let project = Project::with_tasks(&["A"]);
    let setup = r#"printf 'false\ntouch "$TEST/cleaned"\n' >> "$LOOPER_RESOURCE_CLEANUP_FILE""#;
    let judge = r#"false | tail; echo '{"outcome": "pass"}' > "$LOOPER_ASSESS_REPORT""#;
    let agent = r#"false; bash "$TEST/agent.sh""#;
    project.once(&["--setup", setup, "--assess", judge, "--agent-cmd", agent]).code(0);
    assert_eq!(project.receipt(0)["assessment"]["outcome"], "error");
    assert!(project.test.join("cleaned").exists());
}

#[test]
fn a_schedule_s_commands_are_strict() {
    let project = Project::with_tasks(&["A"]);
    let command = |name: &str| format!("touch \"$TEST/{name}\"; false | tail; touch \"$TEST/went-on\"");
    let (shell, postrun) = (command("shell"), command("postrun"));
    project.add_schedule("strict", &["--after", "0.1s", "--shell", &shell, "--postrun", &postrun]);
    project.add_schedule("polling", &["--when", &command("poll"), "--shell", "true"]);
    let looper = project.start(&[]);
    ["shell", "poll", "postrun"].into_iter().for_each(|name| project.await_mark(name));
    project.await_event("the postrun of strict");
    drop(looper);
    assert!(!project.test.join("went-on").exists());
}

#[test]
fn a_plan_whose_check_swallows_its_failure_is_sent_back() {
    let project = Project::with_tasks(&["A"]);
    let plans = [
        json!({"verify": "test -e A.txt || true"}),
        json!({"scopes": [{"task_id": "A", "verify": "test -e A.txt || echo missing"}]}),
        json!({"verify": "test -e A.txt || { echo missing; exit 1; }"}),
    ];
    project.on("plan", &format!("sed -n ${{CALL}}p <<'END'\n{}\n{}\n{}\nEND", plans[0], plans[1], plans[2]));
    project.once(&[]).code(0);
    assert_has(&project.prompt("plan", 2), "the project's check, `test -e A.txt || true`, passes even when");
    assert_has(&project.prompt("plan", 3), "the check of task A, `test -e A.txt || echo missing`");
    assert_has(&project.prompt("work A", 1), "set -e -o pipefail");
}

#[test]
fn a_planner_s_check_that_the_user_s_replaces_is_not_judged() {
    let project = Project::with_tasks(&["A"]);
    project.replies("plan", json!({"verify": "make test || true"}));
    project.once(&["--verify", "test -e A.txt || true"]).code(0);
    assert_eq!(project.count("plan"), 1);
}
