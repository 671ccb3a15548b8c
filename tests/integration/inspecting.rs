//! With Looper uninstalled, and with a Looper from the future.

use serde_json::json;

use crate::support::*;

#[test]
fn every_recipe_in_the_manual_gives_its_answer() {
    let project = Project::with_tasks(&["T1", "T2"]);
    project.on("work", "echo Thinking aloud; echo made by $TASK > $TASK.txt; finish");
    project.once(&["--max-repairs", "0", "--verify", "! grep 'by T2' *.txt"]).code(2);
    let answers: &[&[&str]] = &[
        &["T1: done: Make T1", "T2: blocked"],
        &["T1: started", r#"+  "status": "done""#],
        &[r#""title": "Make T1""#, r#""integrations": []"#],
        &[r#""verdict": "passed""#, "T1.txt | 1 +"],
        &["+made by T1"],
        &["You are a worker", "Thinking aloud"],
        &["+made by T2", "made by T2"],
        &["Start"],
        &[r#""verdict": "passed""#],
    ];
    let recipes: Vec<_> = include_str!("../../docs/git.md")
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
fn a_run_in_format_1_opens_whole_and_goes_on() {
    let project = Project::bare_folder();
    let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.bundle");
    project.sh(&format!(
        "git clone -q '{bundle}' .; git fetch -q --atomic --no-prune origin 'refs/looper/*:refs/looper/*'"
    ));
    let status = project.json(&["status"]);
    let statuses: Vec<_> = status["tasks"].as_array().unwrap().iter().map(|task| &task["status"]).collect();
    assert_eq!(statuses, ["done", "blocked", "doing", "todo"]);
    project.run(&["audit"]).code(0).says("1 of 1 task commit passed");
    project.run(&["diff", "T2"]).code(0).says("+wrong");

    project.on("work", "rm -f broken; echo finished >> $TASK.txt; finish");
    project.once(&[]).code(2);
    project.edit_task(1, "status", json!("todo"));
    project.once(&[]).code(0);
    assert_eq!(
        project.sh("cat T?.txt notes.txt"),
        "done\nwrong\nfinished\nhalf\nfinished\nfinished\nuncommitted"
    );
    assert_eq!(
        (project.count("plan"), project.json(&["status"])["statistics"]["integrations"].clone()),
        (0, json!(4))
    );
}

#[test]
fn man_pages_and_completions_cover_every_command() {
    let project = Project::bare_folder();
    project.run(&["completions", "--man", "man1"]).code(0);
    assert_has(&project.read("man1/git-looper.1"), r"\-\-max\-repairs");
    assert!(project.has("man1/looper-land.1"));
    project.run(&["completions", "bash"]).code(0).says("--keep-mine");
}
