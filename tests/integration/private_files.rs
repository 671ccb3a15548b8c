//! What the user never gave to git stays on their machine, and out of their commits.

use crate::support::*;

#[test]
fn push_asks_before_it_sends_an_untracked_file_of_any_run() {
    let project = Project::with_tasks(&["A"]);
    project.sh("git init -q --bare ../hub.git");
    project.once(&[]).code(0);
    project.set_tasks([task("B")]);
    project.once(&[]).code(0);
    // The first run's work was uncommitted during the second, and is not the user's own.
    project.run(&["push", "../hub.git"]).code(0);

    project.sh("echo 90000 > salaries.csv; echo draft > later.md");
    for id in ["C", "D"] {
        project.set_tasks([task(id)]);
        project.once(&[]).code(0);
        project.sh("rm -f salaries.csv; git add later.md; git commit -q --allow-empty -m Later");
    }
    let refs = project.sh("git ls-remote ../hub.git");
    project.run(&["push", "../hub.git"]).code(1).says("never gave to git: salaries.csv\n");
    assert_eq!(project.sh("git ls-remote ../hub.git"), refs);
    project.run(&["push", "../hub.git", "--yes"]).code(0).says("salaries.csv");
}

#[test]
fn land_leaves_git_overlooking_what_the_user_told_it_to() {
    let project = Project::with_tasks(&["A"]);
    project
        .sh("seq 20 | tee one > two; git add one two; git commit -qm Two; replace 's/^2$/private/' one two
        git update-index --assume-unchanged one; git update-index --skip-worktree two");
    project.on("work", "replace 's/^18$/task/' one two; finish").once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!(project.sh("git ls-files -v one two"), "h one\nS two");
    assert_eq!(
        project.sh("git commit -qam More --allow-empty; git grep -h '[a-z]' HEAD -- one two"),
        "task\ntask"
    );
}
