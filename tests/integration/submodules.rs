//! Submodules are there to be read, at their recorded commits.

use crate::support::*;

const BOTH_THERE: &str = r#"[ "$(cat vendor/lib/code vendor/lib/inner/code)" = $'lib\ninner' ]"#;

/// `vendor/lib`, which has a submodule `inner` of its own.
fn project_with_submodules() -> Project {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"git config --global protocol.file.allow always
        for name in inner lib; do (
            git init -q ../$name; cd ../$name; echo $name > code; echo '*.o' > .gitignore
            if [ $name = lib ]; then git submodule -q add "$TEST/inner"; fi
            git add .; git commit -qm Start
        ) done
        git submodule -q add --name library "$TEST/lib" vendor/lib; git submodule -q update --init --recursive
        git commit -qm Library"#);
    project
}

#[test]
fn submodules_come_from_the_users_copy_at_their_recorded_commits() {
    let project = project_with_submodules();
    project.sh(
        "rm -rf ../lib ../inner; cd vendor/lib; echo later > code; git commit -qam Later; echo dirty >> code",
    );
    project.on(
        "work",
        &format!(
            r#"set -e; {BOTH_THERE}; test -z "$(git status --porcelain)"; touch A.txt vendor/lib/x.o; finish"#
        ),
    );
    let setup = "git submodule update --init --recursive";
    project.once(&["--max-repairs", "0", "--setup", setup, "--verify", BOTH_THERE]).code(0);

    assert_eq!(project.sh("git diff --name-only HEAD refs/looper/accepted"), "A.txt");
    assert_eq!(project.read("vendor/lib/code"), "later\ndirty\n");
}

#[test]
fn a_commit_that_the_user_stages_is_taken_in_the_middle_of_a_run() {
    let project = project_with_submodules();
    project.set_tasks([task("A"), task("B")]);
    project.on("work", "cp vendor/lib/code $TASK.txt; finish");
    project.once(&["--jobs", "1", "--max-iterations", "1"]).code(2);
    project.sh("(cd vendor/lib; echo later > code; git commit -qam Later); git add vendor/lib");
    project.once(&[]).code(0);
    assert_eq!(project.sh("cat A.txt B.txt"), "lib\nlater");
}

#[test]
fn a_linked_worktree_borrows_the_main_checkouts_submodules() {
    let mut project = project_with_submodules();
    project.sh("rm -rf ../lib ../inner; git worktree add -q ../linked");
    project.root = project.test.join("linked");
    project.set_tasks([task("A")]);
    project.once(&["--max-repairs", "0", "--verify", BOTH_THERE]).code(0);
    assert_eq!(project.sh("ls -A vendor/lib; git diff --name-only HEAD refs/looper/accepted"), "A.txt");
}

#[test]
fn an_edit_inside_a_submodule_is_sent_back() {
    for (edit, path) in [
        ("cd vendor/lib; echo x >> code; git commit -qam Hidden", "vendor/lib/code"),
        ("touch vendor/lib/inner/new", "vendor/lib/inner/new"),
        ("rm -rf vendor", "vendor/lib"),
    ] {
        let project = project_with_submodules();
        project.on(
            "work",
            &format!("set -e; {BOTH_THERE}; touch A.txt; if [ $CALL = 1 ]; then ({edit}); fi; finish"),
        );
        let reason = format!("{path} (a change to a submodule");
        project.once(&["--jobs", "1", "--verify", BOTH_THERE]).code(0).says(&reason);
        assert_has(&project.prompt("work A", 2), &reason);
        assert_eq!(project.count("work A"), 2);
        assert_eq!(project.sh("git diff --name-only HEAD refs/looper/accepted"), "A.txt");
    }
}

#[test]
fn a_check_that_edits_a_submodule_fails() {
    let project = project_with_submodules();
    project
        .once(&["--verify", "if [ -e A.txt ]; then echo x >> vendor/lib/code; fi", "--max-repairs", "0"])
        .code(2)
        .says("vendor/lib/code");
    assert!(!project.has("A.txt"));
}

#[test]
fn nothing_in_a_submodules_own_repository_is_run() {
    let project = project_with_submodules();
    project.on(
        "work",
        r#"touch A.txt; cd vendor/lib; echo '* filter=own' > .git/info/attributes
        git config filter.own.clean 'touch "$TEST/ran"; cat'; touch -t 200001010000 code; finish"#,
    );
    project.once(&["--max-repairs", "0"]).code(0);
    assert!(!project.test.join("ran").exists());
}

#[test]
fn a_submodule_that_the_user_lacks_is_named_and_setup_may_fetch_it() {
    let origin = project_with_submodules();
    let project = origin.clone_elsewhere();
    project.sh("git config --global protocol.file.allow always");
    project.set_tasks([task("A")]);
    project.on("work", "touch A.txt; if [ $CALL = 1 ]; then echo x >> vendor/lib/code; fi; finish");
    let setup = r#"test -z "$(ls -A vendor/lib)" && git submodule update --init --recursive"#;
    project
        .once(&["--jobs", "1", "--setup", setup, "--verify", BOTH_THERE])
        .code(0)
        .says("until you run `git submodule update --init --recursive`: vendor/lib")
        .says("vendor/lib/code (a change to a submodule");
    assert_eq!(project.count("work A"), 2);
}
