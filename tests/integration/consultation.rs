//! The question about Looper's own set-up, before a run waits on blocked work.

use serde_json::json;

use crate::support::*;

#[test]
fn a_planner_s_wrong_check_is_corrected_and_the_work_is_kept() {
    let project = Project::with_story();
    project.replies("plan", json!({"verify": "test -e storry.txt"}));
    project.replies(
        "diagnose",
        json!({"verdict": "fix_commands", "cause": "A typo", "verify": "test -e story.txt"}),
    );
    project.once(&["--max-repairs", "0"]).code(0);
    assert_eq!(project.calls(), ["plan", "work A", "diagnose", "work B", "review"]);
    let kinds: Vec<_> = project
        .events("")
        .iter()
        .map(|event| event["type"].as_str().unwrap().to_owned())
        .filter(|kind| kind.starts_with("consult"))
        .collect();
    assert_eq!(
        kinds,
        [
            "consultation-started",
            "consulted",
            "consultation-applied",
            "consultation-integrated",
            "consultation-dispatched"
        ]
    );
}

#[test]
fn it_is_asked_once_and_changes_no_command_of_the_user_s_and_removes_no_check() {
    for (arguments, advised) in [
        (&["--verify", "test ! -e A.txt"][..], "test -e A.txt"),
        (&[], "echo ok"),
        (&[], "test ! -e A.txt || true"),
    ] {
        let project = Project::with_tasks(&["A"]);
        project.replies("plan", json!({"verify": "test ! -e A.txt"}));
        project.replies("diagnose", json!({"verdict": "fix_commands", "verify": advised}));
        for _ in 0..2 {
            project.once(&[arguments, &["--max-repairs", "0"]].concat()).code(2);
        }
        assert_eq!(project.calls(), ["plan", "work A", "diagnose"]);
    }
}

#[test]
fn a_source_that_is_no_requirement_is_set_aside_but_a_requirement_never() {
    let project = Project::new();
    project.write("build-log.md", "Failed.\n");
    project.write("wishes.md", "Be quick.\n");
    let sources = ["PROJECT.md", "build-log.md", "wishes.md"];
    project.replies(
        "plan",
        json!({"source_files": sources, "tasks": [task("A")], "verify": "test ! -e broken"}),
    );
    project
        .on("work", r#"if [ $CALL = 1 ]; then echo '{"status": "blocked"}'; else touch A.txt; finish; fi"#);
    project.replies("diagnose", json!({"verdict": "fix_commands", "not_requirements": sources[..2]}));
    project.once(&[]).code(0);
    assert_has(&project.prompt("work A", 2), "are in: PROJECT.md, wishes.md.");
}
