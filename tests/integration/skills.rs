//! `looper skills install`.

use crate::support::{Project, conforming};

#[test]
fn both_agents_get_them_and_an_edited_copy_is_never_overwritten() {
    let project = Project::bare_folder();
    project.run(&["skills", "install"]).code(0);
    assert_eq!(
        project.sh("ls ~/.claude/skills; ls ~/.agents/skills"),
        ["looper-backlog\nlooper-diagnose"; 2].join("\n")
    );

    let install = ["skills", "install", "--dir", "here", "--with-workflow-skills"];
    project.run(&install).code(0).says("github-release");
    project.sh(
        "replace 's/^# Commit/# Mine/' here/git-commit/SKILL.md; echo mine > here/github-release/SKILL.md",
    );
    // As an earlier version would have left it.
    project.write(
        "here/looper-diagnose/SKILL.md",
        "\n<!-- Installed by Looper, which leaves it alone once you edit it: e3b0c44298fc1c14 -->\n",
    );
    let printed = project.run(&install).code(0).stdout;
    let outcomes: Vec<_> = printed.lines().map(|line| line[..13].trim()).collect();
    assert_eq!(outcomes, ["updated", "up to date", "kept, edited", "kept, edited"]);
    assert!(
        project.read("here/git-commit/SKILL.md").contains("# Mine")
            && project.read("here/looper-diagnose/SKILL.md").contains("looper status")
    );
}

#[test]
fn the_example_in_the_backlog_skill_is_a_valid_task_file() {
    let project = Project::bare_folder();
    project.run(&["skills", "install", "--dir", "."]).code(0);
    project.sh("sed -n '/^```json/,/^```$/{/^```/!p}' looper-backlog/SKILL.md > to-do.json");
    assert_eq!(project.json(&["ls"]), conforming("task-file", &project.read("to-do.json"))["tasks"]);
}
