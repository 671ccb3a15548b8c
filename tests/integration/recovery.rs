//! After `kill -9`, plain `looper` carries on.

use nix::sys::signal::Signal;

use crate::support::*;

/// Puts a `git` on the path that kills the controller once, at the first call for which `condition` holds
/// in Bash. `$INPUT` is what an `update-ref` is about to be told.
fn crash_at(project: &Project, condition: &str) {
    let real = which::which("git").unwrap();
    let script = format!(
        r#"#!{bash}
        if [[ $* = *update-ref* ]]; then
    # It refuses to stay for several updates, so each gets a process of its own.
    read -r INPUT; [ "$INPUT" != start ] || exit 1
    INPUT=$(echo "$INPUT"; cat); exec <<<"$INPUT"
fi
        git() {{ '{real}' "$@"; }}
        if [ ! -e "$TEST/crashed" ] && {condition}; then touch "$TEST/crashed"; kill -KILL $PPID; exit 1; fi
        git "$@""#,
        bash = project.test.join("bin/bash").display(),
        real = real.display()
    );
    std::fs::write(project.test.join("git.sh"), script).unwrap();
    project.sh(r#"rm "$TEST/bin/git"; cp "$TEST/git.sh" "$TEST/bin/git"; chmod +x "$TEST/bin/git""#);
}

fn assert_recovers(project: &Project) {
    assert!(project.test.join("crashed").exists());
    project.sh("rm -r ~/.cache/looper .git/looper.lock");
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "review"]);
    assert_eq!((project.events("integrated").len(), project.statuses()), (1, vec!["done".to_owned()]));
    assert_eq!(project.sh("git fsck --strict --no-dangling; find . -name '*.keep' -o -name '.looper-*'"), "");
}

#[test]
fn a_result_that_was_pinned_but_not_journalled_is_not_paid_for_again() {
    let project = Project::with_tasks(&["A"]);
    crash_at(&project, "[[ $INPUT = *looper/journal* ]] && git for-each-ref | grep -q work-A");
    project.once(&[]);
    assert_recovers(&project);
}

#[test]
fn derived_refs_catch_up_with_the_journal() {
    let project = Project::with_tasks(&["A"]);
    crash_at(&project, "[[ $INPUT = *looper/notes* ]]");
    project.once(&[]);
    assert_recovers(&project);
    assert_eq!(project.receipt(0)["task"], "A");
}

#[test]
fn a_half_done_publication_is_completed_around_the_users_edit() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r"for name in one two three; do printf '1\n2\n3\n4\n5\n' > $name; done");
    project.on("work", r"for name in one two three; do printf 'new\n2\n3\n4\n5\n' > $name; done; finish");
    crash_at(&project, "[[ $* = *checkout-index* ]]");
    project.once(&[]);
    project.sh(r"printf 'new\n2\n3\n4\n5\n' > one; echo user >> two; touch .looper-tmp-publish");
    assert_recovers(&project);
    assert_eq!(project.sh("cat one two three | tr '\\n' ' '"), "new 2 3 4 5 new 2 3 4 5 user new 2 3 4 5");
}

#[test]
fn a_running_worker_resumes_from_its_checkpoint() {
    let project = Project::with_tasks(&["A"]);
    project.on("work", "if [ $CALL = 1 ]; then touch half; sleep 600; fi; mv half whole; finish");
    let looper = project.start(&["--checkpoint", "0.1"]);
    project.await_event("A: the worker's files are saved");
    looper.end_with(Signal::SIGKILL);
    assert_eq!(project.json(&["status"])["state"], "stopped");
    project.once(&["--max-repairs", "0"]).code(0);
    assert!(project.has("whole"));
}

#[test]
fn a_controller_whose_journal_moved_publishes_nothing() {
    let project = Project::with_tasks(&["A"]);
    project.on(
        "work",
        r#"await grep -q doing "$PROJECT/to-do.json"
        git -C "$PROJECT" update-ref refs/looper/journal refs/looper/journal~1; touch A.txt; finish"#,
    );
    project.once(&[]).code(1).says("something else moved or deleted refs/looper/journal");
    assert!(!project.has("A.txt"));
}

#[test]
fn a_newer_or_damaged_journal_is_refused_and_left_alone() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    for (file, content, message) in
        [("state.json", "[", "the journal is damaged"), ("format", "3", "Upgrade Looper")]
    {
        let tip = project.sh(&format!(
            "export GIT_INDEX_FILE=$TEST/index; git read-tree refs/looper/journal
            git update-index --cacheinfo 100644,$(echo '{content}' | git hash-object -w --stdin),{file}
            git update-ref refs/looper/journal $(git commit-tree -m Edit $(git write-tree)); git rev-parse refs/looper/journal"
        ));
        project.once(&[]).code(1).says(message);
        project.start(&["status"]).wait().code(1).says(message);
        assert_eq!(project.sh("git rev-parse refs/looper/journal"), tip);
    }
}
