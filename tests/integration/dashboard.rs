//! `looper tui`, in a real terminal.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{
    Project, TRANSCRIPTS, Terminal, assert_has, is_any_running, task, task_with, wait_until,
};

const WIDE: (u16, u16) = (130, 36);
const PHONE: (u16, u16) = (40, 12);
const TUI: &str = r#""$LOOPER" tui --yes"#;

#[test]
fn a_live_run_is_driven_by_keys_from_planning_to_the_end() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "plan",
        r#"await_mark planned; if [ $CALL = 1 ]; then echo '{"verify": "true"}'
        else echo '{"tasks": [{"id": "B", "title": "Make B"}]}'; fi"#,
    );
    project.on(
        "work",
        r#"case $TASK$CALL in
        A1) printf 'thinking \033[2Jhard\n'; touch half; await_mark never ;;
        A2) echo '{"status": "blocked", "blockers": ["Which colour?"]}' ;;
        *) echo "$CALL" > $TASK.txt; finish ;; esac"#,
    );
    let terminal = Terminal::open(&project, WIDE, TUI);
    terminal
        .shows("PLANNING")
        .shows("agents silent")
        .press(&["l"])
        .shows("Agents may buffer")
        .press(&["Escape"])
        .shows("Merge queue");
    project.mark("planned");
    terminal.shows("A Make A").press(&["2", "Enter"]).shows("The task").press(&["l"]).shows("thinking hard");
    terminal
        .press(&["Escape"])
        .shows("The task")
        .press(&["s"])
        .shows("Skip the agent call of A?")
        .press(&["y"]);

    terminal.shows("BLOCKED").shows("Which colour?").press(&["c"]).shows("Sent a handoff");
    let handoff = terminal.tmux(&["show-buffer"]);
    ["Event cursor: ", "Session: ", "Which colour?", "Excerpt: the diff of A", "looper inspect --json A\n"]
        .iter()
        .for_each(|part| assert_has(&handoff, part));
    terminal
        .press(&["Space"])
        .shows("PAUSED")
        .press(&["n", "Blue", "Enter"])
        .shows("goes on with your answer");
    terminal.press(&["Space"]).shows("COMPLETE").press(&["d"]).shows("+3");
    assert_has(&project.prompt("work A", 3), "Blue");

    terminal.press(&["r"]).shows("Requeue A").press(&["y"]).shows("+4").shows("COMPLETE");
    project.sh("echo 'Also B.' > ../more.md");
    terminal.press(&["1", "a", "../more.md", "Enter"]).shows("B: the task is done").shows("COMPLETE");
    terminal.press(&["4"]).shows("Hours active").press(&["q"]).shows("Interrupt, keep work").press(&["d"]);
    terminal.shows("complete, with 1 of 1 task done").shows("ended with 0").is_restored();
}

#[test]
fn settings_apply_to_the_running_controller() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"priority": 4}))]);
    project.replies("plan", json!({"verify": "true", "scopes": [{"task_id": "A", "writes": ["A.txt"]}, {"task_id": "B", "writes": ["B.txt"], "verify": "test -e B.txt"}]}));
    project.on("work", "mark working; await_mark never");
    project.install(
        "claude",
        &format!(r#"echo "$*" > "$TEST/arguments"; touch B.txt; cat '{TRANSCRIPTS}/claude/success.jsonl'"#),
    );
    let looper = project.start(&["--jobs", "1"]);
    project.await_mark("working");
    let terminal = Terminal::open(&project, WIDE, TUI);
    terminal
        .shows("Running 1 worker")
        .press(&["s", "C-u", "2", "Tab", "C-u", "nobody", "Enter"])
        .shows("is not among the agents");
    terminal
        .press(&["s", "C-u", "2", "Tab", "C-u", "claude", "Tab", "opus", "Enter"])
        .shows("B: the task is done");
    assert_has(&project.note("arguments"), "--model opus");
    terminal.press(&["s", "Tab", "Tab", "Tab", "Tab", "100", "Enter"]).shows("would stop the run at once");
    terminal.press(&["s", "BTab", "1h", "Enter"]).shows("at most 1h");
    terminal.press(&["s", "Tab", "Tab", "Tab", "Tab", "100", "Enter"]);
    looper.wait().code(2).says("max_tokens is 100");
}

#[test]
fn it_attaches_says_when_it_is_stale_reconnects_and_detaches() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "mark working; await_mark go; touch A.txt; finish");
    let first = project.start(&[]);
    project.await_mark("working");
    let terminal = Terminal::open(&project, PHONE, &format!("NO_COLOR=1 {TUI}"));
    terminal.shows("RUNNING").shows("? help");
    assert!(!terminal.tmux(&["capture-pane", "-pe"]).contains("[38;"));
    first.end_with(Signal::SIGKILL);
    terminal.shows("CRASHED").press(&["n", "Hurry", "Enter"]).shows("Noted");

    let mut second = project.start(&[]);
    terminal.shows("RUNNING").press(&["C-c"]).shows("ended with 0").is_restored();
    assert!(!second.has_ended());
    project.mark("go");
    project.await_state("complete");
}

#[test]
fn read_only_runs_nothing_and_sends_nothing() {
    let project = Project::with_tasks(&["A"]);
    project.run(&["tui"]).code(1).says("needs a terminal");
    let terminal = Terminal::open(&project, WIDE, &format!("{TUI} --read-only"));
    terminal
        .shows("STOPPED")
        .press(&["Space"])
        .shows("only watches")
        .press(&["2"])
        .shows("The task")
        .press(&["q"])
        .shows("ended with 0");
    assert_eq!(project.sh("git for-each-ref refs/looper"), "");
}

#[test]
fn its_own_run_ends_with_it_and_keeps_the_work() {
    for is_hung_up in [false, true] {
        let project = Project::with_tasks(&["A"]);
        project.on("work", "echo half > A.txt; mark working; await_mark never");
        let terminal = Terminal::open(&project, PHONE, TUI);
        project.await_mark("working");
        if !is_hung_up {
            terminal.shows("RUNNING").press(&["C-c"]).shows("ended with 130").is_restored();
        }
        drop(terminal);
        wait_until("all to end", || !is_any_running(&project.test));
        project.run(&["diff", "A"]).code(0).says("+half");
    }
}

#[test]
fn a_repeated_hang_up_does_not_cut_the_saving_short() {
    let project = Project::with_tasks(&["A"]);
    let work = "trap 'mark interrupted; await_mark go; exit' INT; echo half > A.txt; mark working";
    project.on("work", &format!("{work}; await_mark never"));
    let terminal = Terminal::open(&project, WIDE, r#""$LOOPER" --once --yes"#);
    project.await_mark("working");
    let hang_up = format!("kill -HUP {}", project.json(&["status"])["observation"]["controller"]["pid"]);
    project.sh(&hang_up);
    project.await_mark("interrupted");
    project.sh(&hang_up);
    std::fs::write(project.test.join("go"), "").unwrap();
    terminal.shows("ended with 130");
    project.run(&["diff", "A"]).code(0).says("+half");
}

#[test]
fn a_panic_restores_the_terminal() {
    let project = Project::with_tasks(&["A"]);
    Terminal::open(&project, WIDE, &format!("LOOPER_CRASH_AT_STEP='panic 9' {TUI}"))
        .shows("a test asked for a panic")
        .shows("ended with 1")
        .is_restored();
}

#[test]
fn the_demo_shows_it_off() {
    let project = Project::bare_folder();
    let terminal = Terminal::open(&project, WIDE, r#""$LOOPER" demo --tui ."#);
    terminal.shows("PLANNING").shows("T001 Convert Celsius").press(&["q", "i"]).shows("ended with 130");
}

#[test]
fn a_task_is_opened_in_its_own_run_where_two_runs_have_its_id() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        "if grep -q 'Side task' \"$PROMPT\"; then touch side.txt; finish; else await_mark never; fi",
    );
    project.write(
        "side.json",
        r#"{"goal": "Aside", "tasks": [{"id": "A", "title": "Side task", "status": "todo"}]}"#,
    );
    let _main = project.start(&[]);
    project.await_event("A: work has started");
    let _side = project.start(&["side.json", "--deliver", "branch"]);
    project.await_event("A: the task is done");
    let terminal = Terminal::open(&project, WIDE, TUI);
    terminal.shows("RUNNING").press(&["2"]).shows("r2").press(&["j", "d"]).shows("side.txt");
}
