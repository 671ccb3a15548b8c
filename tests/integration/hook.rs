//! The `hook` setting, and the examples that are built on it.

use serde_json::{Value, json};

use crate::support::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn with_a_question() -> Project {
    let project = Project::with_story();
    project.on("work", r#"touch $TASK.txt; if [ $TASK$CALL = B1 ]; then echo '{"status": "blocked", "blockers": ["Which?"]}'; else finish; fi"#);
    project
}

#[test]
fn the_hook_hears_of_each_result_and_each_need_once_and_its_failure_changes_nothing() {
    let project = with_a_question();
    project.once(&["--hook", "./nothing"]).code(1).says("not an executable file");
    project.install("hook", r#"echo "$1/$2/${4:0:2}/$(jq -r .summary "$3")" >> "$TEST/heard"; exit 3"#);
    for _ in 0..2 {
        project.once(&["--hook", "hook"]).code(2);
    }
    project.run(&["requeue", "B"]).code(0);
    project.once(&["--hook", "hook"]).code(0).says("The hook failed: it exited with 3");
    assert_eq!(
        project.note("heard"),
        "A/done/a1/Did it.\nB/blocked/a2/\n/needs-you//\nB/done/a2/Did it.\n/complete//"
    );
}

#[test]
fn a_hook_that_hangs_is_ended() {
    let project = Project::with_tasks(&["A"]);
    project.install("hook", "sleep 600");
    project.once(&["--hook", "hook", "--hook-timeout", "0.2"]).code(0).says("ran past hook_timeout");
}

#[test]
fn the_examples_say_that_the_run_needs_you() {
    let project = with_a_question();
    project.install("uname", "echo Linux");
    project.install("notify-send", r#"echo "$3" >> "$TEST/shown""#);
    project.once(&["--hook", &format!("{EXAMPLES}/hook-desktop.sh")]).code(2);
    assert_eq!(project.note("shown"), "Looper needs you: B (Make B) is blocked: Which?");

    let project = with_a_question();
    project.install("curl", r#"cat > "$TEST/posted""#);
    let hook = format!("{EXAMPLES}/hook-webhook.sh");
    Running::start(project.looper(&["--once", "--hook", &hook]).env("WEBHOOK_URL", "unused")).wait().code(2);
    let posted: Value = serde_json::from_str(&project.note("posted")).unwrap();
    assert_eq!((&posted["status"], &posted["text"]), (&json!("needs-you"), &posted["message"]));
}
