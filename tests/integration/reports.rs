//! What a person or a script sees, and how settings reach a run.

use serde_json::json;

use crate::support::*;

#[test]
fn status_ls_and_events_work_from_a_subdirectory_without_a_controller() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on("work", r#"touch $TASK.txt; if [ $TASK = A ]; then finish; else echo '{"status": "blocked", "blockers": ["No key"]}'; fi"#);
    project.once(&[]).code(2);
    project.sh("mkdir deep; rm -r ~/.cache/looper");
    let from_deep = |arguments| {
        Running::start(project.plain_looper(arguments).current_dir(project.root.join("deep"))).wait().code(0)
    };
    from_deep(&["status"]).says("blocked, with 1 of 2 tasks done").says("No key");
    assert_eq!(from_deep(&["ls", "done"]).stdout, "P3  done     A  Make A\n");
    from_deep(&["events"]).says("B: the task is blocked: No key");

    let status = project.json(&["status"]);
    assert_eq!(
        (&status["state"], &status["goal"], &status["schema_version"]),
        (&json!("blocked"), &json!("A thing"), &json!(1))
    );
    assert_eq!(
        (&status["tasks"][1]["status"], &status["attention"][0]["kind"]),
        (&json!("blocked"), &json!("blocked_task"))
    );
    assert!(["observation", "timing", "statistics"].iter().all(|part| status[part]["schema_version"] == 1));
    assert_eq!(project.json(&["ls", "blocked"]), json!([project.task_file()["tasks"][1]]));

    let events = project.events("");
    let trailers = project.sh("git log --reverse --format='%(trailers:key=Looper-Event,key=Looper-Event-Id,valueonly,separator=%x20)' refs/looper/journal");
    assert_eq!(trailers.lines().count(), events.len());
    for ((event, trailer), id) in events.iter().zip(trailers.lines()).zip(1..) {
        assert_eq!(
            (trailer, &event["id"]),
            (format!("{} {id}", event["type"].as_str().unwrap()).as_str(), &json!(id))
        );
        assert!(["time", "task", "message", "data"].iter().all(|field| event.get(field).is_some()));
    }
}

#[test]
fn reading_needs_no_repository_and_creates_none() {
    let project = Project::bare_folder();
    project.start(&["ls"]).wait().code(1).says("there is no to-do.json");
    project.set_tasks([task("A")]);
    assert_eq!(project.json(&["ls"]), json!([task("A")]));
    assert_eq!(project.json(&["status"])["tasks"][0]["id"], "A");
    assert!(project.events("").is_empty() && !project.has(".git"));
}

#[test]
fn text_from_users_and_agents_cannot_steer_the_terminal_or_forge_a_trailer() {
    let project = Project::new();
    project.set_tasks([task_with("A", json!({"title": "Red \u{1b}[31m\r\n\nLooper-Task: forged"}))]);
    project.on("work", r#"touch try$CALL; printf '%s\n' '{"status": "done", "summary": "\u001b]0;x\u0007\n\nLooper-Task: forged"}'"#);
    let run = project.once(&["--verify", r"printf '\033[2J\033c\xff\0'; test -e try2"]).code(0);
    let reports = ["status", "ls", "events"].map(|command| project.start(&[command]).wait().code(0).stdout);
    for text in reports.iter().chain([&run.stdout, &run.stderr]) {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
    }
    assert_eq!(
        project.sh("git log -1 --format='%(trailers:key=Looper-Task,valueonly)' refs/looper/accepted"),
        "A"
    );
}

#[test]
fn a_flag_beats_the_environment_which_beats_the_project_which_beats_the_user() {
    let project = Project::bare_folder();
    project.set_tasks([task_with("B", json!({"depends_on": ["A"]})), task("A")]);
    project.sh("mkdir -p ~/.config/looper; printf 'jobs = 1\\nmax_repairs = 1\\npoll = 1\\ncheck_jobs = 1\\nagent_cmd = \"x\"' > ~/.config/looper/config.toml");
    project.write(
        "looper.toml",
        "jobs = 2\nmax_repairs = 2\npoll = '2m'\nagent = 'claude'\nmodel = 'opus'\nreview_agent = 'codex'",
    );
    let mut looper = project.plain_looper(&["--dry-run", "--jobs", "4"]);
    let printed = Running::start(looper.envs([("LOOPER_JOBS", "3"), ("LOOPER_MAX_REPAIRS", "3")]))
        .wait()
        .code(0)
        .stdout;
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    for wanted in [
        "jobs 4 (--jobs)",
        "max_repairs 3 (LOOPER_MAX_REPAIRS)",
        "poll 2m (/",
        "check_jobs 1 (/",
        "work with claude, model opus",
        "review with codex create a git repository",
        "start A (Make A) start B (Make B) after A",
    ] {
        assert_has(&words, wanted);
    }
    assert!(
        words.starts_with("In /") && !words.contains("not set") && !words.contains("check_timeout"),
        "{words}"
    );
    assert!(!project.has(".git") && !project.test.join("home/.cache").exists());
}

#[test]
fn quiet_keeps_the_summary_and_verbose_adds_the_settings() {
    let project = Project::with_tasks(&["A"]);
    let quiet = project.once(&["-q"]).code(0).says("The run is complete, with 1 of 1 task done.");
    assert_eq!(quiet.stderr, "");
    assert_has(&project.once(&["--verbose"]).code(0).stderr, "(LOOPER_AGENT_CMD)");
}

#[test]
fn wrong_usage_exits_1_with_the_way_out() {
    let project = Project::with_tasks(&["A"]);
    for (arguments, message) in [
        (&["stauts"][..], "Did you mean `looper status`?"),
        (&["--jbos", "2"], "--jobs"),
        (&["--jobs", "0"], "jobs cannot be \"0\" (from --jobs)"),
        (&["--poll", "soon"], "such as 90s"),
        (&["--agent", "aider"], "--agent-cmd"),
        (&["--base-dir", "inside"], "outside the project"),
        (&["ls", "open"], "todo, doing, blocked, done"),
    ] {
        project.start(arguments).wait().code(1).says(message);
    }
    project.write("looper.toml", "verfy = 'true'");
    project.once(&[]).code(1).says(r#"Did you mean "verify"?"#);
    assert!(project.calls().is_empty());
}

#[test]
fn git_looper_is_the_same_program() {
    let project = Project::with_tasks(&["A"]);
    let listed = project.sh(&format!(
        r#"ln -s '{}' "$TEST/bin"; cd /; git -C "$PROJECT" looper ls"#,
        env!("CARGO_BIN_EXE_git-looper")
    ));
    assert_has(&listed, "Make A");
}

#[test]
fn inspect_shows_the_whole_of_a_long_summary() {
    let project = Project::with_tasks(&["A"]);
    let summary = format!("{}\nThe second line \u{1b}[2J ends here.", "Many words. ".repeat(40));
    project.write("../reply", &json!({"status": "done", "summary": summary}).to_string());
    project.on("work", r#"touch A.txt; cat "$TEST/reply""#).once(&[]).code(0);
    let shown = project.run(&["inspect", "A"]).code(0).says("ends here.").stdout;
    assert_eq!(shown.matches("Many words.").count(), 40);
    assert!(!shown.contains(['…', '\u{1b}']), "{shown}");
}
