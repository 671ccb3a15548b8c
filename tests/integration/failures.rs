//! Workers that are wrong, stuck or silent.

use serde_json::json;

use crate::support::*;

#[test]
fn a_lying_agent_publishes_nothing_and_its_task_keeps_reason_code_and_logs() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", r#"cp "$(dirname "$LOOPER_PROMPT_FILE")/context/failure.log" "$TEST/full-log"; echo lie > A.txt; finish"#);
    project.replies(
        "diagnose",
        json!({"verdict": "already_done", "cause": "It lies.", "advice": "Tell the truth."}),
    );
    let check = "echo 'error: the first sign'; printf 'filler\\n%.0s' {1..20000}; echo 'the last word'; grep truth A.txt";
    project.once(&["--max-repairs", "2", "--verify", check]).code(2).says("A (Make A) is blocked");

    assert!(!project.has("A.txt"));
    assert_eq!(project.calls(), ["plan", "work A", "work A", "diagnose A", "work A", "diagnose"]);
    let prompt = project.prompt("work A", 3);
    for wanted in
        ["grep truth A.txt", "error: the first sign\nfiller", "filler\nthe last word", "Tell the truth."]
    {
        assert_has(&prompt, wanted);
    }
    assert!(prompt.len() < 16 << 10 && project.note("full-log").len() > 100_000);

    let blockers = project.task_file()["tasks"][0]["blockers"].clone();
    assert_has(blockers[0].as_str().unwrap(), "exited with 1, after 2 repairs");
    assert_has(&project.sh(blockers[1].as_str().unwrap().split('`').nth(1).unwrap()), "the last word");
    assert_has(&project.sh(blockers[2].as_str().unwrap().split('`').nth(1).unwrap()), "+lie");

    project.once(&["--verify", check]).code(2);
    assert_eq!(project.calls().len(), 6, "a restart retried a blocked task");
}

#[test]
fn a_blocked_worker_keeps_its_files_for_when_the_task_is_reopened() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then touch half
        echo '{"status": "blocked", "blockers": ["No licence"], "unblock_when": "A licence is bought"}'
        else mv half whole; finish; fi"#,
    );
    project.once(&[]).code(2).says("No licence").says("A licence is bought");
    assert_eq!(project.task_file()["tasks"][0]["unblock_when"], "A licence is bought");
    assert!(!project.has("half"));

    project.edit_task(0, "status", json!("todo"));
    project.once(&[]).code(0);
    assert!(project.has("whole"));
    assert_eq!(project.task_file()["tasks"][0], task_with("A", json!({"status": "done"})));
}

#[test]
fn a_diagnosis_gives_its_command_but_none_of_its_files() {
    let project = Project::with_tasks(&["A"]);
    project.replies("plan", json!({"verify": "no-such-runner"}));
    project.on(
        "diagnose",
        r#"touch diagnosed.txt; echo '{"verdict": "fix_commands", "verify": "test -e A.txt"}'"#,
    );
    project.once(&[]).code(0);
    assert_eq!(project.receipt(0)["checks"][0]["command"], "test -e A.txt");
    assert!(!project.has("diagnosed.txt"));
}

#[test]
fn an_invalid_reply_gets_one_report_call() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch A.txt; echo 'All finished!'").on("report", "test -e A.txt && finish");
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "report A", "review"]);
}

#[test]
fn a_report_that_edits_is_refused() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "touch A.txt; if [ $CALL = 1 ]; then echo prose; else finish; fi");
    project.on("report", "touch smuggled.txt; finish");
    project.once(&[]).code(0).says("the report call edited files");
    assert_eq!(project.calls(), ["plan", "work A", "report A", "work A", "review"]);
    assert!(project.has("A.txt") && !project.has("smuggled.txt"));
}

#[test]
fn an_agent_that_crashes_costs_a_repair_and_keeps_its_files() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "if [ $CALL = 1 ]; then touch half; echo 'out of cheese' >&2; exit 127; fi; finish");
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "out of cheese");
    assert!(project.has("half") && project.events("repair").len() == 1);
}

#[test]
fn files_that_git_cannot_hold_are_the_tasks_own_trouble() {
    let project = Project::with_tasks(&["gone", "nested", "odd"]);
    project.on(
        "work",
        r#"case $TASK$CALL in
        gone*) rm -r "$PWD";;
        nested1) git init -q app; touch app/main;;
        nested2) mkdir app; touch app/main;;
        odd1) touch locked; chmod 000 locked; rm PROJECT.md; mkfifo PROJECT.md;; esac; finish"#,
    );
    project.once(&["--jobs", "1", "--max-repairs", "1"]).code(2);
    assert_eq!(project.statuses(), ["blocked", "done", "done"]);
    assert_has(&project.prompt("work nested", 2), "app/ (a nested git repository)");
    assert!(project.has("app/main") && project.has("locked"));
}
