//! The run as plain git shows it, and the man pages and completions.

use crate::support::*;

#[test]
fn every_recipe_in_the_manual_gives_its_answer() {
    let project = Project::with_tasks(&["T1", "T2"]);
    project.on("work", "echo Thinking aloud; echo made by $TASK > $TASK.txt; finish");
    project.once(&["--max-repairs", "0", "--verify", "! grep 'by T2' *.txt"]).code(2);
    let answers: &[&[&str]] = &[
        &["T1: the task is done: Make T1", "T2: the task is blocked"],
        &["T1: work has started", r#"+  "status": "done""#],
        &[r#""title": "Make T1""#, r#""integrations": []"#],
        &[r#""verdict": "passed""#, "T1.txt | 1 +"],
        &["+made by T1"],
        &["You are a worker", "Thinking aloud"],
        &["+made by T2", "made by T2"],
        &["Start"],
        &[r#""verdict": "passed""#],
    ];
    let recipes: Vec<_> = include_str!("../../docs/reference/git.md")
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split_once("```").unwrap().0)
        .collect();
    assert_eq!(recipes.len(), answers.len());
    for (recipe, wanted) in recipes.iter().zip(answers) {
        let printed = project.sh(&format!("TASK=T1 BLOCKED=T2\n{recipe}"));
        wanted.iter().for_each(|wanted| assert_has(&printed, wanted));
        assert!(!recipe.contains("--all") || printed.lines().count() == 1, "{printed}");
    }
}

#[test]
fn man_pages_and_completions_cover_every_command() {
    let project = Project::bare_folder();
    project.run(&["completions", "--man", "man1"]).code(0);
    assert_has(&project.read("man1/git-looper.1"), r"\-\-max\-repairs");
    assert!(project.has("man1/looper-land.1"));
    project.run(&["completions", "bash"]).code(0).says("--keep-mine");
}
