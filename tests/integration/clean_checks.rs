//! A check sees what a fresh clone and setup would give it, whatever ran before.

use serde_json::json;

use crate::support::*;

/// Task A has `own` as its check, which runs besides the project's.
fn project_with_own_check(own: &str) -> Project {
    let project = Project::with_tasks(&["A"]);
    project.sh(
        "printf '%s\n' /deps /build '*.tmp' > .gitignore; mkdir src; touch src/main; git add .gitignore src
        git commit -qm Files",
    );
    project.replies("plan", json!({"scopes": [{"task_id": "A", "verify": own}]}));
    project
}

/// Each line that checks and setup wrote to `$TEST/log`, for the first candidate.
fn first_lines(project: &Project, count: usize) -> Vec<String> {
    project.note("log").lines().take(count).map(str::to_owned).collect()
}

const SETUP: &str =
    r#"mkdir deps; echo fresh > deps/db; if [ -e A.txt ]; then echo "setup $PWD" >> "$TEST/log"; fi"#;

#[test]
fn each_check_starts_as_setup_left_the_files_and_only_caches_carry_over() {
    let own = r#"echo "check $PWD" $(cat deps/db; ls -d *.tmp deps/new ../beside build/* .git/hooks/* 2>/dev/null; git diff --cached --name-only) >> "$TEST/log"
        mkdir -p deps/new build/cache; touch x.tmp ../beside build/junk build/cache/x .git/hooks/pre-commit; git add -f x.tmp"#;
    let (project, check) = (project_with_own_check(own), &format!("test -e A.txt || exit 0; {own}"));
    project
        .once(&["--max-repairs", "0", "--setup", SETUP, "--verify", check, "--cache", "build/cache"])
        .code(0);

    let lines = first_lines(&project, 3);
    let path = lines[0].strip_prefix("setup ").unwrap();
    assert_eq!(lines[1..], [format!("check {path} fresh"), format!("check {path} fresh build/cache")]);
}

#[test]
fn setup_runs_again_after_a_check_that_changed_what_it_made() {
    for change in ["echo used >> deps/db", "rm deps/db", "git config own.mark used"] {
        let own =
            format!(r#"echo "check $PWD" $(cat deps/db; git config own.mark) >> "$TEST/log"; {change}"#);
        let (project, check) = (project_with_own_check(&own), format!("test -e A.txt || exit 0; {own}"));
        project.once(&["--max-repairs", "0", "--setup", SETUP, "--verify", &check]).code(0);

        let lines = first_lines(&project, 4);
        assert_eq!(lines[..2], lines[2..]);
        assert!(lines[1].ends_with(" fresh"), "{lines:?}");
        assert_eq!(project.receipt(0)["checks"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn nothing_that_an_agent_or_an_earlier_check_left_reaches_a_check() {
    let project = project_with_own_check("true");
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    let litter = r#"touch left.tmp ../beside; git init -q --bare ../beside.git; git config own.mark left
        touch .git/hooks/pre-commit; git replace $(git rev-parse HEAD:PROJECT.md) $(git rev-parse HEAD:src/main)"#;
    let is_clean = r#"[ -z "$(ls -d *.tmp ../beside* src/.git .git/hooks/* 2>/dev/null; git config own.mark; git replace)" ]"#;
    project.on("plan", "echo {}").on("work", &format!("{litter}; touch $TASK.txt; finish"));
    let check = format!("{is_clean} || exit 1; {litter}; git init -q src");
    project.once(&["--jobs", "1", "--max-repairs", "0", "--verify", &check]).code(0);
    assert_eq!(project.statuses(), ["done", "done"]);
    assert!(project.events("check-passed").iter().all(|event| event["data"]["flaky"] != true));
}

#[test]
fn the_final_check_is_rid_even_of_what_git_does_not_notice() {
    let project = project_with_own_check("true");
    let check = r#"if [ -k src ]; then echo marked; else echo fresh; fi >> "$TEST/log"; chmod +t src"#;
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.on("plan", "echo {}").on("work", "touch $TASK.txt; finish");
    project.once(&["--verify", check]).code(0);
    // With no cache, the last task's check is the final one.
    assert_eq!(project.note("log"), "fresh\nmarked\nfresh");
    project.set_tasks([task("C")]);
    project.once(&["--verify", check, "--cache", "target"]).code(0);
    assert!(project.note("log").ends_with("marked\nfresh"), "{}", project.note("log"));
}

#[test]
fn new_attributes_apply_to_files_that_did_not_change() {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project.on(
        "work",
        "if [ $TASK = B ]; then echo '*.md eol=crlf' > .gitattributes; fi; touch $TASK.txt; finish",
    );
    let check = r"test ! -e B.txt || grep -q $'\r' PROJECT.md";
    project.once(&["--jobs", "1", "--max-repairs", "0", "--verify", check]).code(0);
    assert_eq!(project.statuses(), ["done", "done"]);
}

#[test]
fn a_file_committed_against_its_attributes_is_no_checks_change() {
    let project = Project::new();
    project.sh(r"git init -q ../lib; cd ../lib; printf 'x\r\n' > dos.txt; git add .; echo '*.txt text' > .gitattributes
        git add .gitattributes; git commit -qm Start; cd -; git -c protocol.file.allow=always submodule -q add ../lib
        git commit -qm Library");
    project.set_tasks([task("A")]);
    project.once(&["--max-repairs", "0", "--verify", "touch lib/dos.txt"]).code(0);
    assert!(project.has("A.txt"));
}
