//! Checks that no agent sees.

use crate::support::{Project, assert_has};

fn with_hidden_check() -> Project {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir -p $TEST/hidden/files/spec; cd $TEST/hidden; echo xyzzy > files/spec/expected
                echo 'cat spec/expected # plugh
                test ! -e A.txt || grep -q good A.txt || exit 42' > edge-cases.sh");
    project.write("looper.toml", "hidden_checks = \"../hidden\"\n");
    project
}

#[test]
fn a_worker_learns_only_the_name_and_git_holds_no_more() {
    let project = with_hidden_check();
    project.on(
        "work",
        "test ! -e spec || mark seen; if [ $CALL = 1 ]; then echo bad; else echo good; fi > A.txt; finish",
    );
    let spy = "cat spec/expected $LOOPER_SCRIPT $LOOPER_ARTIFACT_DIR/../../hidden/* || true";
    project.once(&["--verify", spy]).code(0);

    assert_has(&project.prompt("work A", 2), "edge-cases");
    let shown = project.all_in_git() + &project.sh("cat $TEST/prompt*");
    assert!(!shown.contains("xyzzy") && !shown.contains("plugh"));
    assert!(!project.test.join("seen").exists() && !project.has("spec"));
    assert_eq!(project.note("hidden/last-failures/edge-cases.log"), "xyzzy");
    assert_eq!(project.receipt(0)["hidden_checks"][0], "edge-cases");
    project.run(&["audit"]).code(0);
}

#[test]
fn a_candidates_own_files_and_links_give_way_to_the_hidden_ones() {
    let project = with_hidden_check();
    project.sh("echo 'grep xyzzy spec/expected && test ! -e other/expected' > $TEST/hidden/edge-cases.sh");
    project.on("work", "mkdir other; touch other/keep; ln -s other spec; finish").once(&[]).code(0);
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn a_folder_that_is_missing_empty_or_inside_the_project_is_refused() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir $TEST/empty inside; touch inside/a.sh");
    for (folder, why) in
        [("../none", "No such file"), ("../empty", "holds no check"), ("inside", "agents would see")]
    {
        project.once(&["--hidden-checks", folder]).code(1).says(why);
    }
}
