//! Runs that the first release stored, which every later version must show and finish.
//! `tests/fixtures/format-1/README.md` says what each holds.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

/// Where a stored run is opened.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Place {
    /// As after an upgrade: the files are as they were left, and the run knows the checkout as its own.
    SameCheckout,
    /// Only the commits and the run's refs have arrived.
    FreshClone,
}

fn clone_of(name: &str) -> Project {
    let project = Project::bare_folder();
    project.sh(&format!(
        "git clone -q '{FIXTURES}/{name}.bundle' .
        git fetch -q --atomic --no-prune origin 'refs/looper/*:refs/looper/*' 'refs/heads/looper/*:refs/heads/looper/*'"
    ));
    project
}

/// Hands the fixture to `test` once in each place.
fn in_both_places(name: &str, test: impl Fn(&Project, Place)) {
    for place in [Place::SameCheckout, Place::FreshClone] {
        println!("{name} in {place:?}");
        let project = clone_of(name);
        if place == Place::SameCheckout {
            make_it_the_same_checkout(&project);
        }
        // The stored check runs this file. Each run adds a line that names the tasks' files it saw.
        let check = r#"shopt -s nullglob; seen=(?.txt); echo "${seen[*]%.txt}" >> "$TEST/checked""#;
        std::fs::write(project.test.join("check.sh"), check).unwrap();
        project.mark("checked");
        project.on("work", "echo rest >> $TASK.txt; finish");
        test(&project, place);
        assert_eq!(project.sh("git fsck --strict --no-dangling 2>&1; find . -name '.looper-*'"), "");
        project.run(&["audit"]).code(0);
    }
}

/// Format 1 knows a checkout by the inode and birth time of `.git`, which no bundle can carry. So this writes the
/// clone's id over the stored one in the journal's last commit, and puts the working directory back.
///
/// The id is worked out here as the first release did it. A version that did it otherwise would take its users'
/// checkouts for new ones, and must fail these tests.
fn make_it_the_same_checkout(project: &Project) {
    let git_dir = project.root.join(".git").metadata().unwrap();
    let fingerprint = format!("{} {:?}", git_dir.ino(), git_dir.created().ok());
    let id = hex::encode(&Sha256::digest(fingerprint)[..8]);
    project.sh(&format!(
        r#"export GIT_INDEX_FILE="$TEST/index"
        git fetch -q origin refs/fixture/files; git read-tree FETCH_HEAD; git checkout-index -af

        tip=refs/looper/journal; stored=$(git show $tip:state.json | jq -r .session.home.repository)
        git read-tree $tip
        for file in $(git grep --cached -l $stored); do
            git update-index --cacheinfo 100644 $(git show :$file | sed s/$stored/{id}/g | git hash-object -w --stdin) $file
        done
        git update-ref $tip $(git cat-file commit $tip | sed "1s/ .*/ $(git write-tree)/" | git hash-object -w -t commit --stdin)"#
    ));
}

/// Runs the reading commands, and those in `more`, which must each print the words beside them. Nothing may change.
#[track_caller]
fn assert_shown(project: &Project, tasks: &[(&str, &str)], more: &[(&[&str], &str)]) {
    let everything = "git for-each-ref; git status --porcelain; git diff";
    let before = project.sh(everything);

    assert_eq!(listed(project), tasks.iter().map(|task| json!(task)).collect::<Vec<_>>());
    for (id, status) in tasks {
        assert_eq!(project.json(&["inspect", id])["status"], *status);
    }
    assert_eq!(project.events("").len().to_string(), project.sh("git rev-list --count refs/looper/journal"));
    project.run(&["audit"]).code(0);
    for (command, wanted) in more {
        project.run(command).code(0).says(wanted);
    }

    assert_eq!(project.sh(everything), before);
    assert!(project.calls().is_empty());
}

/// Each task's id and status.
fn listed(project: &Project) -> Vec<Value> {
    let status = project.json(&["status"]);
    status["tasks"].as_array().unwrap().iter().map(|task| json!([task["id"], task["status"]])).collect()
}

/// Goes on with a run that was killed. Seen from a clone, it may still be going somewhere else.
fn after_crash(project: &Project, place: Place) -> Ended {
    let take_over = (place == Place::FreshClone).then_some("--take-over");
    project.once(take_over.as_slice())
}

/// The tasks that became done over the whole journal, in order.
fn done(project: &Project) -> Vec<Value> {
    project.events("integrated").iter().map(|event| event["task"].clone()).collect()
}

/// For each check that has run here, the tasks whose files it saw. Runs that saw none are left out.
fn checked(project: &Project) -> Vec<String> {
    project.note("checked").lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

#[test]
fn a_run_in_format_1_opens_whole_and_goes_on() {
    let project = clone_of("format-1");
    assert_shown(
        &project,
        &[("T1", "done"), ("T2", "blocked"), ("T3", "doing"), ("T4", "todo")],
        &[(&["audit"], "1 of 1 task commit passed"), (&["diff", "T2"], "+wrong")],
    );

    project.on("work", "rm -f broken; echo finished >> $TASK.txt; finish");
    project.once(&[]).code(2);
    project.edit_task(1, "status", json!("todo"));
    project.once(&[]).code(0);
    assert_eq!(
        project.sh("cat T?.txt notes.txt"),
        "done\nwrong\nfinished\nhalf\nfinished\nfinished\nuncommitted"
    );
    assert_eq!(
        (project.count("plan"), project.json(&["status"])["statistics"]["integrations"].clone()),
        (0, json!(4))
    );
    assert_eq!(project.sh("git fsck --strict --no-dangling 2>&1"), "");
    project.run(&["audit"]).code(0).says("4 of 4");
}

#[test]
fn an_objective_goes_on_from_its_saved_files() {
    in_both_places("objective", |project, place| {
        assert_shown(project, &[("D1", "doing")], &[(&["diff", "D1"], "+half")]);

        project.on("work", "echo rest >> file.txt; finish");
        let check = r#"bash "$TEST/check.sh" && grep -q rest file.txt"#;
        match place {
            Place::SameCheckout => project.run(&["do", "Write the file", "--check", check]).code(0),
            // `looper do` cannot take a run over.
            Place::FreshClone => after_crash(project, place).code(0),
        };
        assert_eq!(project.calls(), ["work D1"]);
        assert_eq!(project.sh("git log --format=%s HEAD..looper/write-the-file"), "Write the file");
        assert_eq!(
            project.sh("git show looper/write-the-file:file.txt; git status --porcelain"),
            "half\nrest"
        );
    });
}

#[test]
fn a_schedule_finishes_the_run_that_was_under_way_and_a_paused_one_stays_paused() {
    in_both_places("schedule", |project, place| {
        assert_shown(
            project,
            // Of a schedule's runs, `status` lists only the latest.
            &[("log#2", "doing"), ("tick#1", "done")],
            &[
                (&["schedule", "list"], "paused"),
                (&["inspect", "tick#1"], "ticked"),
                (&["inspect", "log#1"], "is done"),
                (&["diff", "log#2"], "+log#2"),
            ],
        );

        project.on("work", "echo rest >> log.txt; finish");
        after_crash(project, place).code(0).says("log has ended");
        assert_eq!(project.calls(), ["work log#2"]);
        assert_eq!(project.read("log.txt"), "log#1\nlog#2\nrest\n");
        let schedules = project.json(&["schedule", "list"]);
        let summary = |index: usize| json!(["name", "state", "runs"].map(|field| &schedules[index][field]));
        assert_eq!([summary(0), summary(1)], [json!(["tick", "paused", 1]), json!(["log", "ended", 2])]);
    });
}

#[test]
fn a_backlog_goes_on_to_its_branch_without_being_told_again() {
    in_both_places("branch", |project, _| {
        assert_shown(
            project,
            &[("A", "done"), ("B", "doing")],
            &[(&["diff", "A"], "+A"), (&["diff", "B"], "+half"), (&["audit"], "1 of 1")],
        );
        let with_a = project.sh("git rev-parse looper/to-do");

        project.once(&[]).code(0);
        assert_eq!(project.calls(), ["work B", "review"]);
        assert_eq!(project.sh("git rev-parse looper/to-do~"), with_a);
        assert_eq!(
            project.sh("git show looper/to-do:B.txt; git status --porcelain"),
            "half\nrest\n?? to-do.json"
        );
        assert_eq!(project.statuses(), ["done", "done"]);
    });
}

#[test]
fn a_disputed_change_waits_until_it_is_approved() {
    in_both_places("dispute", |project, _| {
        assert_shown(
            project,
            &[("A", "blocked"), ("B", "done")],
            &[(&["status"], "looper approve A"), (&["diff", "A"], "-def test_two")],
        );

        project.once(&[]).code(2).says("looper approve A");
        assert_has(&project.read("test_a.py"), "test_two");
        project.run(&["approve", "A"]).code(0);
        project.once(&[]).code(0);
        assert_eq!(project.calls(), ["review"]);
        assert_eq!(done(project), ["B", "A"]);
        assert_eq!(project.receipt(0)["approval"]["by"], "operator");
        assert!(!project.read("test_a.py").contains("test_two"));
    });
}

#[test]
fn a_batch_in_the_queue_is_checked_together_and_no_worker_is_called() {
    in_both_places("batch", |project, place| {
        assert_shown(
            project,
            &[("A", "done"), ("B", "doing"), ("C", "doing"), ("D", "doing")],
            &[(&["diff", "C"], "+C"), (&["events", "--task", "D"], "together with B, C")],
        );

        after_crash(project, place).code(0);
        assert_eq!(project.calls(), ["review"]);
        assert_eq!(done(project), ["A", "B", "C", "D"]);
        assert_eq!(project.sh("cat ?.txt"), "A\nB\nC\nD");
        assert_eq!(checked(project), ["A B C D"]);
        assert_eq!(project.receipt(0)["covers"], json!(["B", "C", "D"]));
    });
}

/// Only the same checkout has the half-written files, so only there is the publication itself resumed.
#[test]
fn an_interrupted_publication_is_completed_without_another_check() {
    in_both_places("publication", |project, place| {
        assert_eq!((project.has("A.txt"), project.has("last.txt")), (place == Place::SameCheckout, false));
        assert_shown(project, &[("A", "doing"), ("B", "todo")], &[(&["diff", "A"], "last.txt")]);

        after_crash(project, place).code(0);
        assert_eq!(project.calls(), ["work B", "review"]);
        assert_eq!(done(project), ["A", "B"]);
        assert_eq!(project.sh("cat A.txt PROJECT.md last.txt"), "A\nBuild the thing.\nMore\nA");
        // The second is for B's proof.
        assert_eq!(checked(project), ["A B", "A"]);
        assert!(
            project.events("outside-edits").is_empty(),
            "published files were taken for the user's edits"
        );
    });
}

#[test]
fn a_workers_result_that_is_only_in_the_evidence_is_used() {
    in_both_places("worker-result", |project, place| {
        assert_shown(project, &[("A", "doing"), ("B", "todo")], &[]);
        assert!(project.events("work-finished").is_empty());

        after_crash(project, place).code(0);
        assert_eq!(project.calls(), ["work B", "review"]);
        assert_eq!(done(project), ["A", "B"]);
        assert_eq!(project.sh("cat A.txt B.txt"), "A\nrest");
        assert_eq!(checked(project), ["A", "A B"]);
    });
}

#[test]
fn a_checks_result_that_is_only_in_the_evidence_is_used() {
    in_both_places("check-result", |project, place| {
        assert_shown(project, &[("A", "doing"), ("B", "todo")], &[(&["diff", "A"], "+A")]);

        after_crash(project, place).code(0);
        assert_eq!(project.calls(), ["work B", "review"]);
        assert_eq!(done(project), ["A", "B"]);
        assert_eq!(checked(project), ["A B", "A"]);
        assert_eq!(project.receipt(1)["verdict"], "passed");
    });
}

#[test]
fn a_consultation_is_not_repeated_and_its_task_goes_on_when_requeued() {
    in_both_places("consultation", |project, _| {
        assert_shown(
            project,
            &[("A", "blocked"), ("B", "todo")],
            &[(&["inspect", "A"], "No licence key"), (&["events"], "The commands are right.")],
        );

        project.once(&[]).code(2).says("No licence key");
        assert!(project.calls().is_empty());
        project.run(&["requeue", "A"]).code(0);
        project.once(&[]).code(0);
        assert_eq!(project.calls(), ["work A", "work B", "review"]);
        assert_eq!(project.sh("cat A.txt B.txt"), "half\nrest\nrest");
    });
}

#[test]
fn a_second_run_goes_on_and_the_first_keeps_its_history() {
    in_both_places("second-run", |project, _| {
        let first_run = "git for-each-ref 'refs/looper/runs/r1-*'";
        let before = project.sh(first_run);
        assert_shown(
            project,
            &[("B", "done"), ("C", "todo")],
            &[(&["events", "--task", "A"], "A: done"), (&["audit"], "2 of 2")],
        );

        project.once(&[]).code(0);
        assert_eq!(project.calls(), ["work C", "review"]);
        assert_eq!(done(project), ["A", "B", "C"]);
        assert_eq!(project.sh("cat ?.txt"), "A\nB\nrest");
        assert!(!before.is_empty() && project.sh(first_run) == before);
        project.run(&["audit"]).code(0).says("3 of 3");
    });
}

#[test]
fn the_migration_is_one_appended_commit_whatever_moment_a_crash_picks() {
    let mut formats = Vec::new();
    for step in ["1", "2"] {
        let project = clone_of("second-run");
        let (old_tip, tasks) = (project.sh("git rev-parse refs/looper/journal"), listed(&project));
        Running::start(project.looper(&["pause"]).env("LOOPER_CRASH_AT_STEP", step)).wait();
        formats.push(project.sh("git show refs/looper/journal:format"));
        assert_eq!(listed(&project), tasks);

        project.run(&["pause"]).code(0);
        let first_new =
            project.sh(&format!("git rev-list --reverse {old_tip}..refs/looper/journal | sed -n 1p"));
        assert_has(&project.sh(&format!("git log -1 {first_new}")), "Looper-Event: migrated");
        assert_eq!((project.events("migrated").len(), listed(&project)), (1, tasks));
        project.run(&["diff", "--run", "r1"]).code(0).says("A.txt");
        project.run(&["audit"]).code(0);
    }
    assert_eq!(formats, ["1", "2"]);
}
