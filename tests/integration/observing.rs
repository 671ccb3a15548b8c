//! `status`, `inspect` and `tail`, on runs that are going on and on runs that are over.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Project, Running, TRANSCRIPTS, assert_has, conforming, task, task_with, wait_until};

#[test]
fn status_keeps_apart_the_lock_the_snapshot_the_process_and_its_output() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "mark working; await_mark speak; echo hello; await_mark never");
    let looper = project.start(&[]);
    project.await_mark("working");
    let observation = || project.json(&["status"])["observation"].clone();
    wait_until("its process", || observation()["operations"][0]["process"] == "exists");
    let seen = observation();
    assert_eq!([&seen["snapshot"], &seen["operations"][0]["progress"]], ["current", "unknown"]);
    assert_eq!(seen["controller"]["build"], project.json(&["--version"]));
    project.mark("speak");
    wait_until("its output", || observation()["operations"][0]["progress"] == "recent_output");

    project
        .sh(r#"lock=$(jq -c '.build.version = "0.0.1"' .git/looper.lock); echo "$lock" > .git/looper.lock"#);
    project.run(&["status"]).code(0).says("It is Looper 0.0.1").says("last output");
    looper.end_with(Signal::SIGKILL);
    wait_until("the guardian to end", || observation()["operations"][0]["process"] == "missing");
    let seen = observation();
    assert!(seen["controller"].is_null());
    assert_eq!(seen["snapshot"], "missing");
}

#[test]
fn inspect_tells_a_tasks_whole_story_with_no_controller_and_no_runtime_directory() {
    let project = Project::new();
    project.set_tasks([
        task("A"),
        task_with("parser", json!({"depends_on": ["A"], "details": "Be strict."})),
        task_with("C", json!({"depends_on": ["parser"]})),
    ]);
    project.run(&["inspect", "parser"]).code(0).says("Be strict.");
    project.on("work", r#"touch $TASK.txt; case $TASK$CALL in
        parser1) touch broken; finish ;; parser2) printf '\xff\n'; echo '{"status": "blocked", "blockers": ["Which?\rNo \u001b[2Jgrammar\u009b"]}' ;; *) finish ;; esac"#);
    project.once(&["--verify", "test ! -e broken || { echo it is broken; false; }"]).code(2);
    project.sh("rm -r ~/.cache");
    let refs = project.sh("git for-each-ref");

    let text = project.run(&["inspect", "parser"]).code(0).stdout;
    for part in [
        "Which?",
        "grammar",
        "looper note parser",
        "done     A",
        "it is broken",
        "A broken",
        "1 repair",
        "check-1.log",
    ] {
        assert_has(&text, part);
    }
    let status = project.run(&["status"]).stdout;
    assert!(status.find("Needs you") < status.find("Make A"));
    assert!(
        !(text + &status + &project.run(&["tail", "parser"]).code(0).says("\u{fffd}").stdout)
            .contains('\u{1b}')
    );
    assert!(!project.run(&["status", "--json"]).stdout.contains('\u{9b}'));
    let inspection = project.json(&["inspect", "parser"]);
    let steps = inspection["attempts"][0]["steps"].as_array().unwrap();
    let log = steps
        .iter()
        .flat_map(|step| step["logs"].as_array().unwrap())
        .find(|log| log["name"] == "check-1.log");
    assert_eq!(project.sh(log.unwrap()["open_with"].as_str().unwrap()), "it is broken");
    project.run(&["inspect", "praser"]).code(1).says("Did you mean \"parser\"?");
    project.run(&["events", "--task", "praser"]).code(1).says("Did you mean");
    assert_eq!(project.sh("git for-each-ref; ls ~/.cache 2>/dev/null || true"), refs);

    project.run(&["gc", "--max-size", "0"]).code(0);
    project.run(&["inspect", "A"]).code(0).says("passed in a fresh checkout").says("pruned");
    project.run(&["tail", "A"]).code(0).says("no output on record");
}

#[test]
fn a_task_inherits_nothing_from_an_earlier_run_s_namesake() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    project.set_tasks([task_with("A", json!({"title": "Another", "status": "blocked"}))]);
    project.once(&[]).code(2);
    let inspection = project.json(&["inspect", "A"]);
    assert_eq!([&inspection["attempts"], &inspection["receipts"]], [&json!([]); 2]);
}

#[test]
fn tail_follows_a_task_from_its_worker_to_its_check_with_each_line_once() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"printf 'one\r\033[31mtwo\033[0m %s\n' "$MY_TOKEN"; await_mark go; echo three; touch A.txt; finish"#);
    let secret = ("MY_TOKEN", "s3cr3t-value");
    let follower = Running::start(project.looper(&["tail", "--follow", "A"]).envs([secret]));
    let looper = Running::start(project.looper(&["--once", "--verify", "echo checked"]).envs([secret]));
    wait_until("the first line", || follower.printed().contains("two"));
    project.mark("go");
    looper.wait().code(0);
    wait_until("the check", || follower.printed().contains("checked"));
    let printed = follower.printed();
    let lines: Vec<_> = printed.lines().filter(|line| !line.starts_with(['=', '{'])).collect();
    assert_eq!(lines, ["two [masked]", "three", "checked"]);

    let stored = project.run(&["tail", "A", "--json"]).code(0).stdout;
    let logs: Vec<_> = stored.lines().map(|line| conforming("tail", line)).collect();
    assert_eq!(
        [&logs[0]["log"], &logs[1]["lines"]],
        [&json!("stdout.log"), &json!([{"kind": "text", "text": "checked"}])]
    );
    let last = project.run(&["tail", "-n", "2", "--json"]).code(0).stdout;
    assert_eq!(
        last.lines().map(|line| conforming("events", line)).collect::<Vec<_>>(),
        project.events("").last_chunk::<2>().unwrap()
    );
}

#[test]
fn each_agent_s_events_are_made_readable() {
    for agent in ["claude", "codex", "opencode", "gemini"] {
        let project = Project::with_tasks(&["A"]);
        project.on("work", &format!("cat '{TRANSCRIPTS}/{agent}/success.jsonl' | grep -v '\"result\"\\|turn.completed\\|step_finish'; mark said; await_mark never"));
        let _looper = project.start(&["--exit-grace", "600"]);
        project.await_mark("said");
        let mut shown = String::new();
        wait_until(agent, || {
            shown = project.run(&["tail", "A"]).code(0).stdout;
            shown.contains("Wrote hello.txt")
        });
        assert!(
            shown.lines().any(|line| line.starts_with("$ ") && line.contains("echo hello > hello.txt")),
            "{shown}"
        );
        assert!(!shown.contains("\"type\""), "{shown}");
    }
}

#[test]
fn the_task_file_that_looper_writes_fits_its_schema() {
    let project = Project::new();
    project.replies("plan", json!({"goal": "A thing", "tasks": [task("A")], "verify": "true"}));
    project.replies("work", json!({"status": "blocked", "blockers": ["No"]})).once(&[]).code(2);
    assert_eq!(conforming("task-file", &project.read("to-do.json"))["tasks"][0]["status"], "blocked");
}

#[test]
fn a_growing_log_shows_stderr_and_the_end_of_a_huge_line_but_no_secret_that_a_colour_splits() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"printf '1\n2\n3\ns3cr\033[1m3t-value\n' >&2; mark said; await_mark go
        head -c 700000 /dev/zero | tr '\0' x; echo; mark more; await_mark never"#,
    );
    let looper = |arguments| Running::start(project.looper(arguments).env("MY_TOKEN", "s3cr3t-value"));
    let _controller = looper(&[]);
    project.await_mark("said");
    wait_until("its output", || {
        project.json(&["status"])["observation"]["operations"][0]["progress"] == "recent_output"
    });
    let follower = looper(&["tail", "-f", "-n", "2", "A"]);
    wait_until("the secret's line", || follower.printed().ends_with("stderr.log\n3\n[masked]\n"));
    project.mark("go");
    project.await_mark("more");
    project.run(&["tail", "A"]).says("xxx…");
}
