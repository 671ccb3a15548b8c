//! Tasks that change the same file.

use serde_json::json;

use crate::support::*;

/// `A` and `B` both start from the same files, and `B` ends once `A` is delivered. `again` is each later call of `B`.
fn one_after_the_other(project: &Project, a: &str, b: &str, again: &str) {
    let script = format!(
        "case $TASK$CALL in\nA1) await_mark B; {a};;\nB1) mark B; {b}; await_event 'A: the task is done';;\n*) {again};; esac; finish"
    );
    project.on("work", &script);
}

fn numbered_tasks(count: usize) -> (Project, Vec<String>) {
    let ids: Vec<_> = (1..=count).map(|number| format!("T{number}")).collect();
    (Project::with_tasks(&Vec::from_iter(ids.iter().map(String::as_str))), ids)
}

#[test]
fn tasks_that_each_add_to_a_changelog_run_together_and_need_one_call_each() {
    let (project, ids) = numbered_tasks(8);
    project.write("CHANGELOG.md", "# Changes\n\n- The start\n");
    let scopes = Vec::from_iter(ids.iter().map(|id| json!({"task_id": id, "writes": ["CHANGELOG.md"]})));
    project.replies("plan", json!({"verify": "test -e CHANGELOG.md", "scopes": scopes}));
    project.on(
        "work",
        r#"mark "$TASK"; for n in {1..8}; do await_mark "T$n"; done; echo "- $TASK" >> CHANGELOG.md; finish"#,
    );
    project.once(&["--jobs", "8", "--max-repairs", "0"]).code(0).says("in CHANGELOG.md; both are kept");
    assert_eq!(project.sh("tail -n +4 CHANGELOG.md | sort | tr -d '\n'"), "- T1- T2- T3- T4- T5- T6- T7- T8");
    assert!(ids.iter().all(|id| project.count(&format!("work {id}")) == 1), "{:?}", project.calls());
}

#[test]
fn tasks_that_all_change_one_line_resolve_it_once_each_and_use_no_repair() {
    let (project, ids) = numbered_tasks(6);
    project.write("names", "all:\n");
    project.on(
        "work",
        r#"mark "$TASK"; for n in {1..6}; do await_mark "T$n"; done
        echo "$(git show HEAD:names) $TASK" > names; finish"#,
    );
    project.once(&["--jobs", "6", "--max-repairs", "0"]).code(0).says("has to resolve a conflict in names");
    assert_eq!(project.sh("tr ' ' '\n' < names | grep T | sort | tr -d '\n'"), ids.concat());
    assert!(ids.iter().all(|id| project.count(&format!("work {id}")) <= 2), "{:?}", project.calls());
}

#[test]
fn additions_that_fail_together_go_to_the_worker_and_use_no_repair() {
    let project = Project::with_tasks(&["A", "B"]);
    project.write("ports", "80\n");
    one_after_the_other(
        &project,
        "echo 81 for a >> ports",
        "echo 81 for b >> ports",
        "replace 's/81 for b/82 for b/' ports",
    );
    project.once(&["--max-repairs", "0", "--verify", "test -z \"$(cut -c1,2 ports | uniq -d)\""]).code(0);
    assert_has(&project.prompt("work B", 2), "both add lines at one place in ports");
    assert_eq!(project.read("ports"), "80\n81 for a\n82 for b\n");
}

#[test]
fn the_users_merge_driver_decides_and_its_conflict_stands() {
    for (driver, calls, expected) in
        [("sort -u -r -o %A %A %B", 1, "c\nb\na\n"), ("false", 2, "by the worker\n")]
    {
        let project = Project::with_tasks(&["A", "B"]);
        project.write("words", "a\n");
        project.write(".gitattributes", "words merge=mine\n");
        project.sh(&format!("git config merge.mine.driver '{driver}'"));
        one_after_the_other(&project, "echo b >> words", "echo c >> words", "echo by the worker > words");
        project.once(&[]).code(0);
        assert_eq!((project.count("work B"), project.read("words").as_str()), (calls, expected));
    }
}

#[test]
fn the_worker_gets_both_versions_of_a_binary_file() {
    let project = Project::with_tasks(&["A", "B"]);
    project.write("logo.png", "\0start");
    let both = r#"cat $(grep -o '[^`]*-\(accepted\|task\)-logo.png' "$PROMPT") > logo.png"#;
    one_after_the_other(&project, r"printf '\0a' > logo.png", r"printf '\0b' > logo.png", both);
    project.once(&[]).code(0);
    assert_eq!(project.read("logo.png"), "\0a\0b");
}

fn with_two_new_packages(project: &Project, again: &str) {
    project.write(
        "package.json",
        "{\n  \"name\": \"top\",\n  \"dependencies\": {\n    \"a\": \"file:a\"\n  }\n}\n",
    );
    for name in ["a", "b", "c"] {
        project
            .write(&format!("{name}/package.json"), &json!({"name": name, "version": "1.0.0"}).to_string());
    }
    project.sh("npm install --package-lock-only --offline --no-audit");
    let add = |name| format!("npm install --package-lock-only --offline --no-audit ./{name} >&2");
    one_after_the_other(project, &add("b"), &add("c"), again);
}

#[test]
fn a_lock_file_is_made_anew_with_no_agent() {
    let project = Project::with_tasks(&["A", "B"]).with_program("npm").with_program("node");
    with_two_new_packages(&project, "false");
    project.once(&[]).code(0).says("B: the change has new lock files");
    assert_eq!(project.count("work B"), 1);
    assert_eq!(project.sh("grep -c '\"node_modules/[abc]\"' package-lock.json"), "3");
    project.sh("npm ci --offline --no-audit");
}

#[test]
fn a_lock_file_that_cannot_be_made_anew_goes_to_the_worker_with_no_markers() {
    let project = Project::with_tasks(&["A", "B"]);
    project.write("Cargo.toml", "[dependencies]\n");
    project.write("Cargo.lock", "a\n");
    let add = |name| format!("echo '{name} = \"1\"' >> Cargo.toml; echo {name} >> Cargo.lock");
    one_after_the_other(&project, &add("b"), &add("c"), "echo by the worker >> Cargo.lock");
    project.once(&["--max-repairs", "0"]).code(0).says("cannot write its lock files");
    assert_has(&project.prompt("work B", 2), "Cargo.lock has no markers: it is the accepted version");
    assert_eq!(project.read("Cargo.lock"), "a\nb\nby the worker\n");
}

#[test]
fn status_says_why_a_ready_task_waits() {
    let project = Project::with_tasks(&["A", "B", "C", "D"]);
    let uses_database = |id| json!({"task_id": id, "resources": ["the database"]});
    project.replies("plan", json!({"verify": "true", "scopes": [uses_database("A"), uses_database("B")]}));
    project.on("work", r#"mark "$TASK"; await_mark end; touch "$TASK.txt"; finish"#);
    let running = project.start(&["--once", "--jobs", "2"]);
    project.await_mark("A");
    project.await_mark("C");
    let expected = json!([null, "A, which is using the database", null, "a free worker"]);
    wait_until("the reasons", || {
        let status = project.json(&["status"]);
        json!(Vec::from_iter(status["tasks"].as_array().unwrap().iter().map(|task| &task["held_up_by"])))
            == expected
    });
    project.mark("end");
    running.wait().code(0);
}
