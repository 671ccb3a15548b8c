//! Random everyday git commands, by the user and by workers, in the middle of a run. Each seed fixes the commands; when
//! exactly they fall is up to the machine. `LOOPER_INTERLEAVING_SEEDS=1..200` runs it long.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

const TASKS: [&str; 4] = ["1", "2", "3", "4"];
const COMMANDS_PER_RUN: usize = 14;

/// `$MINE` is a text that occurs nowhere else.
const USERS_COMMANDS: &[&str] = &[
    "echo $MINE >> shared.md",
    "echo $MINE >> README.md",
    "echo $MINE > $MINE.txt",
    "echo $MINE > $MINE.txt; git add $MINE.txt",
    "git add -A; git commit -m All",
    "git commit -am Tracked",
    "git commit --amend -am Amended",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git stash; replace \"1s/^/$MINE\\n/\" shared.md; git commit -m Pulled shared.md",
    "git checkout -- shared.md",
    "git clean -fd -e to-do.json",
    "git reset --hard",
    "git reset --soft HEAD~",
    "git branch -m $MINE",
    "git switch -c $MINE; git switch -",
    "git switch --detach start; git switch -",
    "git gc --quiet",
];

/// Each comes before the worker's own change.
const WORKERS_COMMANDS: &[&str] = &[
    "true",
    "git checkout -b feature start",
    "git reset --hard HEAD~",
    "git reset --hard start",
    "git reset start; git clean -fdx; git checkout .",
    "git checkout start -- .",
    "git restore --source=start .",
    "git checkout start -- shared.md",
    "git checkout start; git checkout work",
    "git checkout start; git reset work",
    "git stash -u; git clean -fdx",
    "git commit --amend --allow-empty -m Amended",
    "rm -f mine-*.txt",
];

#[test]
fn random_git_commands_lose_nothing_and_complete_nothing_falsely() {
    let seeds = std::env::var("LOOPER_INTERLEAVING_SEEDS").unwrap_or("1..3".into());
    let (first, last) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..=last.parse().unwrap()).for_each(play);
}

fn play(seed: u64) {
    let (mut rng, project) = (fastrand::Rng::with_seed(seed), Project::new());
    let tasks = TASKS.iter().enumerate().map(|(index, id)| {
        task_with(id, json!({"depends_on": Vec::from_iter(TASKS[..index].iter().filter(|_| rng.bool()))}))
    });
    project.set_tasks(tasks.collect::<Vec<_>>());
    project.sh("echo mine-before > mine-before.txt");
    project.sh("seq -f 'line %g' 50 > shared.md; git add shared.md; git commit -qm Shared; git tag start; git commit -qm Later --allow-empty");
    if rng.bool() {
        project.sh("git add to-do.json; git commit -qm Tasks");
    }
    let scopes = TASKS.map(|id| json!({"task_id": id, "writes": [id]}));
    project.replies("plan", json!({"verify": "test -e shared.md", "scopes": scopes}));
    let cases = TASKS.map(|id| format!("{id}) {} ;;", rng.choice(WORKERS_COMMANDS).unwrap())).join("\n");
    println!("Seed {seed}, with workers:\n{cases}");
    project.on("work", &format!(r#"if [ $CALL = 1 ]; then case $TASK in {cases} esac else git checkout HEAD -- 'mine-*.txt'; fi >&2
        replace "s/^line ${{TASK}}0$/task $TASK/" shared.md; replace '/^[<=>]\{{7\}}/d' shared.md; echo "file of $TASK" > $TASK.txt; finish"#));

    let (mut looper, mut mine) = (project.start(&["--poll", "1s"]), BTreeSet::new());
    for step in 0..COMMANDS_PER_RUN {
        let goal = last_event(&project) + rng.u64(1..7);
        wait_until("more events", || {
            last_event(&project) >= goal || is_at_rest(&project) || looper.has_ended()
        });
        assert_kept(&project, &mine, &looper.printed());
        // Otherwise the run would spend most of the test waiting.
        if is_at_rest(&project) && rng.bool() {
            project.run(&["restore"]);
            assert_kept(&project, &mine, &looper.printed());
        }
        let command = rng.choice(USERS_COMMANDS).unwrap();
        println!("At event {}: {command}", last_event(&project));
        project.sh(&format!("MINE=mine-{step}; ({command}) >/dev/null 2>&1 || true"));
        // The user's own command may have thrown some away.
        mine = users_texts(&project);
    }
    let printed = looper.end_with(Signal::SIGINT).stderr;
    assert_kept(&project, &mine, &printed);

    let mut printed = printed + &assert_complete_or_reported(&project);
    assert_kept(&project, &mine, &printed);
    // What Looper advises has to work.
    if let Some((_, advice)) = project.run(&["restore"]).stderr.split_once("Go back with `") {
        project.sh(&format!("{} --force --quiet", advice.split('`').next().unwrap()));
    }
    let Ended { stdout, stderr, .. } = project.run(&["restore"]);
    printed += &(stderr + &stdout);
    printed += &assert_complete_or_reported(&project);
    let calls = project.calls();
    assert!(calls.len() <= 6 * TASKS.len(), "{calls:?}\n{printed}");
    let status = project.json(&["status"]);
    println!("Seed {seed} ends {} after {} calls: {}", status["state"], calls.len(), status["attention"]);
    let is_mended = |kind: &str| !status["attention"].to_string().contains(kind);
    assert!(
        ["work_vanished", "edit_conflict", "other_backlog"].into_iter().all(is_mended),
        "{status}\n{printed}"
    );
    project.run(&["audit"]).code(0);
}

fn last_event(project: &Project) -> u64 {
    project.sh("git rev-list --count refs/looper/journal 2>/dev/null || echo 0").parse().unwrap()
}

fn is_at_rest(project: &Project) -> bool {
    project
        .sh("git log -1 --format=%s refs/looper/journal 2>/dev/null || true")
        .lines()
        .any(|line| line.contains("The run is waiting for you") || line.contains("There is nothing to do"))
}

fn users_texts(project: &Project) -> BTreeSet<String> {
    project.sh("cat *.md *.txt 2>/dev/null | grep '^mine-' || true").lines().map(str::to_owned).collect()
}

#[track_caller]
fn assert_kept(project: &Project, mine: &BTreeSet<String>, printed: &str) {
    // A worker may delete a file that the user has committed, even if they took that commit back a moment later.
    let committed = project.sh("git grep -h '^mine-' HEAD HEAD@{1} -- '*.txt' || true");
    let lost: Vec<_> = mine
        .difference(&users_texts(project))
        .filter(|text| !committed.lines().any(|line| line == *text))
        .cloned()
        .collect();
    assert!(lost.is_empty(), "the user has lost {lost:?}\n{printed}");
}

/// Finishes the run as far as it goes, and returns what it printed.
#[track_caller]
fn assert_complete_or_reported(project: &Project) -> String {
    let Ended { stdout, stderr, .. } = project.once(&[]);
    let (status, files) = (project.json(&["status"]), project.sh("cat *.md *.txt 2>/dev/null || true"));
    let is_held = status["attention"].as_array().unwrap().iter().any(|item| item["task"].is_null());
    for task in status["tasks"].as_array().unwrap().iter().filter(|task| task["status"] == "done") {
        let id = task["id"].as_str().unwrap();
        let is_there = files.contains(&format!("task {id}")) && files.contains(&format!("file of {id}"));
        assert!(
            is_there || is_held || stderr.contains("error: to-do.json"),
            "{id} is done and gone\n{stderr}{stdout}"
        );
    }
    stderr + &stdout
}
