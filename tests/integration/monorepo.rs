//! A project in a folder of a larger repository.

use serde_json::json;

use crate::support::{Project, Running, assert_has, task};

#[test]
fn it_is_planned_worked_on_and_checked_in_its_folder_with_the_rest_in_reach() {
    let project = Project::bare_folder();
    project.write("lib/shared.txt", "shared\n");
    project.write("apps/web/PROJECT.md", "Build the site.\n");
    project.write("apps/web/looper.toml", "protect = [\"golden\"]\n");
    project.sh("mkdir apps/web/src; git init -q && git add . && git commit -qm Start");
    let verify = "test -e ../../lib/shared.txt -a -e PROJECT.md";
    project.replies(
        "plan",
        json!({"goal": "A site", "source_files": ["PROJECT.md"], "tasks": [task("A")], "verify": verify}),
    );
    project.on("work", "cp ../../lib/shared.txt A.txt; rm -f golden; [ $CALL = 2 ] || touch golden; finish");
    let in_folder = |folder: &str, arguments: &[&str]| {
        Running::start(project.looper(arguments).current_dir(project.root.join(folder))).wait()
    };

    in_folder("apps/web", &["--once"]).code(0);
    assert_eq!(project.sh("git status --porcelain"), "?? apps/web/A.txt\n?? apps/web/to-do.json");
    assert_has(&project.prompt("work A", 2), "apps/web/golden");
    assert_has(&project.prompt("review", 1), "Build the site.");
    in_folder("apps/web/src", &["ls"]).code(0).says("Make A");
    in_folder("apps/web/src", &["audit"]).code(0);
}

#[test]
fn the_defences_of_the_top_hold_in_every_project_and_an_objective_starts_where_it_was_given() {
    let project = Project::new();
    project.write("looper.toml", "protect = [\"/golden\"]\nhide_env = [\"PROJECT\"]\n");
    project.write("a/looper.toml", "");
    project.sh("git add .; git commit -qm Projects");
    project.on("work", "touch ../golden here; echo >> looper.toml; finish");
    let arguments = ["do", "Work", "--attempts", "2", "--check", "test -z \"$PROJECT\" -a -e here"];
    let in_folder = || Running::start(project.looper(&arguments).current_dir(project.root.join("a"))).wait();
    in_folder().code(2).says("start in a").says("a/looper.toml, golden");
    project.on("work", "rm ../golden; git checkout -q looper.toml; finish").run(&["requeue", "D1"]).code(0);
    in_folder().code(0);
}
