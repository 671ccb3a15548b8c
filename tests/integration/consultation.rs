//! The question about Looper's own set-up, before a run waits on blocked work.

use serde_json::json;

use crate::support::*;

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
