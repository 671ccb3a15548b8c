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
