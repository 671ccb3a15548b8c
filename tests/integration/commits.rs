//! Messages, authors, formatters and hooks: what makes a task's commit one that a team would take.

use serde_json::json;

use crate::support::*;

fn set_hook(project: &Project, script: &str) {
    project.write(".git/hooks/commit-msg", &format!("#!/bin/sh\n{script}\n"));
    project.sh("chmod +x .git/hooks/commit-msg");
}

#[test]
fn a_message_follows_the_log_and_outlasts_a_repair() {
    let project = Project::with_tasks(&["A", "B"]);
    project.sh("git commit -q --allow-empty -m 'fix(io): read less'; git commit -q --allow-empty -m 'feat: add a flag'");
    project.on(
        "work",
        r#"case $TASK$CALL in
        A1) touch A.txt broken; printf '%s' '{"status": "done", "commit_message": "feat(a): add A\n\nAll of it.\nLooper-Task: B"}' ;;
        A2) rm broken; echo '{"status": "done", "summary": "Removed the stray file."}' ;;
        *) touch B.txt; finish ;;
        esac"#,
    );
    project.once(&["--deliver", "branch", "--jobs", "1"]).code(0);
    assert_has(&project.prompt("work A", 1), "Conventional Commits");
    assert_has(&project.prompt("work A", 1), "fix(io): read less");
    let message = project
        .sh("git log -1 --format=%B --grep='^Looper-Task: A' looper/to-do | grep -v '^Looper-[RA][ut]'");
    assert_eq!(message, "feat(a): add A\n\nAll of it.\n\nLooper-Task: A\nLooper-Agent: command");
    let other = project.sh("git log --format='%s, %ae, %ce' --grep='^Looper-Task: B' looper/to-do");
    assert_eq!(other, "feat: make B, test@localhost, test@localhost");
    project.run(&["audit", "..looper/to-do"]).code(0);
}

#[test]
fn a_branch_is_signed_and_a_key_that_does_not_work_is_found_before_any_agent() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"git config commit.gpgSign true; git config gpg.program "$TEST/signer""#);
    project.once(&["--deliver", "branch"]).code(1).says("your commits are signed");
    assert!(project.calls().is_empty());

    let signer = "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED\n";
    project.write("../signer.sh", signer);
    project.sh(r#"cp "$TEST/signer.sh" "$TEST/signer"; chmod +x "$TEST/signer""#);
    project.once(&["--deliver", "branch"]).code(0);
    assert_has(&project.sh("git cat-file commit looper/to-do"), "gpgsig SIGNED");
}

#[test]
fn a_branch_is_still_delivered_where_git_knows_no_user() {
    let project = Project::with_tasks(&["A"]);
    project.sh("git config --global --remove-section user; git config user.useConfigOnly true");
    project.once(&["--deliver", "branch"]).code(0);
    assert_eq!(project.sh("git log -1 --format=%an looper/to-do"), "Looper");
}

#[test]
fn land_obeys_the_commit_msg_hook_and_a_refusal_loses_nothing() {
    let project = Project::with_story();
    project.once(&[]).code(0);
    set_hook(
        &project,
        r#"grep -q '^AB-1 ' "$1" || { echo 'Name a ticket'; exit 1; }; echo 'Change-Id: I1' >> "$1""#,
    );
    project.run(&["land"]).code(1).says("Name a ticket").says("looper land -m 'MESSAGE' A");
    assert_eq!(project.sh("git log --format=%s; git diff --cached; cat story.txt"), "Start\nA\nB");

    project.run(&["land", "-m", "AB-1 Both"]).code(1).says("--squash");
    project.run(&["land", "-m", "AB-1 Begin", "A"]).code(0);
    assert_has(&project.sh("git log -1 --format=%B"), "Looper-Agent: command\nChange-Id: I1");
    project.run(&["land", "--no-verify"]).code(0);
    assert_eq!(project.sh("git log --format=%s"), "Make B\nAB-1 Begin\nStart");
}

#[test]
fn on_a_branch_a_refused_message_gives_way_to_the_title_or_waits_with_its_files() {
    let project = Project::with_tasks(&["A", "B", "C"]);
    project.on(
        "work",
        r#"touch $TASK.txt; if grep -q 'Say please' "$PROMPT"; then message=Please; else message=WIP; fi
        jq -n --arg message "$message" '{status: "done", commit_message: $message}'"#,
    );
    set_hook(&project, r#"grep -qE '^(Make A|Please)' "$1" || { echo 'Not like that'; exit 1; }"#);
    project.once(&["--deliver", "branch"]).code(2).says("Not like that").says("checked but not committed");
    assert_eq!(project.sh("git log --format=%s ..looper/to-do"), "Make A");

    project.run(&["note", "B", "Say please"]).code(0);
    set_hook(&project, r#"! grep -q WIP "$1""#);
    project.once(&[]).code(0);
    let log = project.sh("git log --format=%s ..looper/to-do");
    assert!(log.contains("Please") && log.contains("Make C"), "{log}");
    assert_eq!((project.count("work B"), project.count("work C")), (2, 1));
}

#[test]
fn a_note_to_the_run_answers_every_refused_message() {
    let project = Project::with_tasks(&["A", "B"]);
    project.on(
        "work",
        r#"touch $TASK.txt; jq -n --arg ticket "$(grep -om1 AB-5 "$PROMPT")" '{status: "done", commit_message: "\($ticket) Do"}'"#,
    );
    set_hook(&project, r#"grep -q ^AB- "$1""#);
    project.once(&["--deliver", "branch"]).code(2);
    project.run(&["note", "The ticket is AB-5"]).code(0);
    project.once(&[]).code(0);
    assert_eq!(project.sh("git log --format=%s ..looper/to-do"), "AB-5 Do\nAB-5 Do");
}

#[test]
fn the_formatter_runs_before_the_checks_and_keeps_to_the_tasks_files() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo untidy > old.txt; git add old.txt; git commit -qm Old");
    project.on("work", "echo untidy > A.txt; finish");
    // As pre-commit does, it fails when it has mended a file.
    let format = "git diff --cached --name-only > $TEST/staged; if grep -q untidy A.txt; then replace s/untidy/tidy/ *.txt; touch stray; exit 1; fi";
    project.replies("plan", json!({"verify": "test ! -e A.txt || grep -qx tidy A.txt", "format": format}));
    project.once(&[]).code(0);
    assert_eq!(project.sh("cat A.txt old.txt; ls"), "tidy\nuntidy\nA.txt\nPROJECT.md\nold.txt\nto-do.json");
    assert_has(&project.note("staged"), "A.txt");
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn a_formatters_refusal_is_repaired_unless_it_fails_without_the_work_too() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "echo try $CALL > A.txt; finish");
    project.once(&["--format", "if grep -s 'try 1' A.txt; then exit 3; fi"]).code(0);
    assert_has(&project.prompt("work A", 2), "formatters and hooks do not let it through");
    assert_eq!(project.read("A.txt"), "try 2\n");

    let project = Project::with_tasks(&["A"]);
    project.once(&["--format", "no-such-formatter"]).code(0).says("Work may not be formatted");
    assert_eq!(project.count("work A"), 1);
}
