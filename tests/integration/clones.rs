//! Clones that lack part of the history: partial and shallow ones.

use crate::support::*;

/// Each commit adds a line to `docs/story`.
fn origin(commits: usize) -> Project {
    let origin = Project::new();
    origin.sh(&format!(
        "git config uploadpack.allowFilter true; mkdir docs
        for line in $(seq {commits}); do echo $line >> docs/story; git add docs; git commit -qm $line; done"
    ));
    origin
}

fn clone_of(origin: &Project, options: &str) -> Project {
    let clone = Project::bare_folder();
    clone.sh(&format!("git clone -q {options} 'file://{}' .", origin.path()));
    clone.set_tasks([task("A")]);
    clone
}

#[test]
fn a_workspace_of_a_partial_clone_reads_the_whole_history() {
    let origin = origin(53);
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let clone = clone_of(&origin, filter);
        clone.on("work", "git show origin/main~52:docs/story > A.txt; finish");
        clone.once(&["--max-repairs", "0", "--verify", "git show origin/main~51:docs/story"]).code(0);
        assert_eq!(clone.read("A.txt"), "1\n");
        assert_has(&clone.sh("git rev-list --objects --missing=print main"), "\n?");
    }
}

#[test]
fn recent_history_needs_no_login_in_the_workspace() {
    let origin = origin(3);
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let clone = clone_of(&origin, filter);
        // A workspace does not inherit this, so only the user's repository can reach the remote.
        clone.sh(&format!(
            "git config 'url.file://{}.insteadOf' /private; git config remote.origin.url /private",
            origin.path()
        ));
        clone.once(&["--max-repairs", "0", "--verify", "git log --patch && git blame docs/story"]).code(0);
    }
}

#[test]
fn a_partial_clone_works_while_its_remote_is_gone() {
    let origin = origin(3);
    let clone = clone_of(&origin, "--filter=blob:none");
    origin.sh("rm -rf .git");
    clone.once(&["--max-repairs", "0"]).code(0);
    assert!(clone.has("A.txt"));
}

#[test]
fn old_files_that_only_the_workspace_has_fetched_take_no_work_back() {
    let origin = origin(53);
    let clone = clone_of(&origin, "--filter=tree:0");
    clone.on("work", "git checkout -q origin/main~52; touch A.txt; finish");
    clone.once(&["--max-repairs", "0"]).code(0);
    assert!(clone.has("A.txt"));
    assert_eq!(clone.read("docs/story"), origin.read("docs/story"));
}

#[test]
fn a_push_from_a_shallow_clone_sends_all_or_nothing_and_names_the_way_out() {
    let origin = origin(3);
    let clone = clone_of(&origin, "--depth=1");
    clone.once(&[]).code(0);
    clone.run(&["push", "origin", "--yes"]).code(0);
    assert_eq!(origin.sh("git rev-parse refs/looper/journal"), clone.sh("git rev-parse refs/looper/journal"));

    clone.sh("git init -q --bare $TEST/empty; git remote add empty $TEST/empty");
    clone.run(&["push", "empty", "--yes", "--with-evidence"]).code(1).says("`git fetch --unshallow`");
    assert_eq!(clone.sh("git ls-remote empty"), "");
    clone.sh("git fetch -q --unshallow origin");
    clone.run(&["push", "empty", "--yes"]).code(0);
    assert_has(&clone.sh("git ls-remote empty"), "refs/looper/accepted");
}

#[test]
fn a_pull_from_a_shallow_clone_takes_no_journal_without_its_code() {
    let origin = origin(3);
    let shallow = clone_of(&origin, "--depth=1");
    shallow.once(&[]).code(0);
    origin.sh("git commit -q --allow-empty -m Later");
    let later = clone_of(&origin, "--depth=1");
    later.run(&["pull", shallow.path()]).code(1).says("`git fetch --unshallow` there");
    assert!(!later.sh("git for-each-ref").contains("looper"));
    shallow.sh("git fetch -q --unshallow");
    later.run(&["pull", shallow.path()]).code(0);
    assert_eq!(later.sh("git show refs/looper/accepted:A.txt"), "A");
}
