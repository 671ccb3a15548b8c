//! New workspaces start with the caches of the first check, and a setup that only installs is not repeated.

use serde_json::json;

use crate::support::*;

fn two_tasks_in_a_row() -> Project {
    let project = Project::new();
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    project
}

/// Its `npm` notes each run, and installs a script that names the workspace, as pip's scripts do.
fn add_installer(project: &Project) {
    project.write(".gitignore", "node_modules\ndist\n");
    project.write("package.json", "{}");
    project.write("index.js", "");
    project.sh(r#"printf '%s\n' '#!/usr/bin/env bash' 'echo "$LOOPER_ROLE" >> "$TEST/out/installs"' 'rm -rf node_modules; mkdir node_modules' \
        'echo "cat \"$PWD/index.js\"" > node_modules/run; ln -s "$PWD/index.js" node_modules/link' \
        'if [ -e "$TEST/also" ]; then . "$TEST/also"; fi' > "$TEST/bin/npm"; chmod +x "$TEST/bin/npm"; mkdir -p "$TEST/out""#);
}

fn installs(project: &Project) -> usize {
    project.note("out/installs").lines().count()
}

#[test]
fn packages_are_installed_once_and_for_the_final_check_and_lead_to_each_workspaces_own_code() {
    for sandbox in ["on", "off"] {
        let project = two_tasks_in_a_row();
        add_installer(&project);
        project.on(
            "work",
            r#"echo $TASK >> index.js; grep -q "$PWD/" node_modules/run && sh node_modules/run | cat - node_modules/link >> "$TEST/seen"; finish"#,
        );
        project.once(&["--setup", "npm ci", "--verify", "sh node_modules/run", "--sandbox", sandbox]).code(0);
        assert_eq!(project.note("seen").replace('\n', ""), "AAABAB");
        assert_eq!(installs(&project), 2);
        assert_eq!(project.receipt(0)["setup"]["skipped"], true);
    }
}

#[test]
fn setup_runs_again_where_its_inputs_or_its_packages_have_changed() {
    let project = two_tasks_in_a_row();
    add_installer(&project);
    project.on(
        "work",
        r#"cat node_modules/run >> "$TEST/seen"; echo spoilt > node_modules/run; echo $TASK >> index.js
        if [ $TASK = B ]; then echo '{"name": "b"}' > package.json; fi; finish"#,
    );
    project.once(&["--setup", "npm ci", "--verify", "grep -q cat node_modules/run"]).code(0);
    assert!(!project.note("seen").contains("spoilt"));
    assert_eq!(
        [1, 0].map(|back| project.receipt(back)["setup"]["skipped"].clone()),
        [json!(true), json!(null)]
    );
}

#[test]
fn setup_runs_again_when_a_file_that_the_manifest_names_is_added() {
    let project = Project::with_tasks(&["A"]);
    add_installer(&project);
    project.write("package.json", r#"{"bin": "./cli.js"}"#);
    project.on("work", "touch cli.js; finish");
    project.once(&["--setup", "npm ci", "--verify", "true"]).code(0);
    assert_eq!(project.receipt(0)["setup"]["skipped"], json!(null));
}

#[test]
fn a_package_that_a_python_manifest_no_longer_asks_for_is_gone() {
    let project = Project::with_tasks(&["A"]);
    project.write(".gitignore", ".venv\n");
    project.write("pyproject.toml", "needed\n");
    project.on(
        "work",
        "if [ $CALL = 1 ]; then echo other > pyproject.toml; else echo needed >> pyproject.toml; fi; finish",
    );
    let setup = "mkdir -p .venv; cd .venv; touch pyvenv.cfg $(cat ../pyproject.toml)";
    project.once(&["--setup", setup, "--verify", "test -e .venv/needed"]).code(0);
    assert_eq!(project.count("work A"), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn a_setup_that_leaves_more_than_packages_runs_every_time() {
    for (setup, also, is_skipped) in [
        ("npm ci", "", true),
        ("npm ci", "mkdir -p dist; cp index.js dist", false),
        // A file's time is coarser than the clock.
        ("npm ci", "touch -d tomorrow ~/tool", false),
        ("npm ci; true", "", false),
    ] {
        under_each_backend(|project| {
            add_installer(project);
            project.sh(&format!("echo '{also}' > \"$TEST/also\""));
            project.on("work", "echo A >> index.js");
            project.once(&["--setup", setup, "--verify", "true"]).code(0);
            assert_eq!(project.receipt(0)["setup"]["skipped"] == true, is_skipped, "{setup}, {also}");
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_build_is_taken_over_and_only_changed_files_are_newer_than_it() {
    let project = two_tasks_in_a_row().with_program("bwrap");
    project.write(".gitignore", "target\n");
    project.write("Cargo.toml", "");
    project.write("one", "1\n");
    project.write("two", "2\n");
    // Like a compiler, it leaves the workspace's path in a binary file.
    let build = r#"mkdir -p target; touch target/CACHEDIR.TAG; for file in one two; do
        if [ ! -e target/$file ] || [ $file -nt target/$file ]; then cp $file target; echo $file; fi; done
        [ -e target/path ] || printf '%s\0' "$PWD" > target/path"#;
    project.write("build.sh", build);
    project.on(
        "work",
        r#"echo "$TASK builds:" $(bash build.sh) >> "$TEST/seen"; echo $TASK >> two
        cat "$(tr -d '\0' < target/path)/two" | tail -1 >> "$TEST/seen"; finish"#,
    );
    project.on(
        "task-review",
        r#"echo "review builds:" $(bash build.sh) >> "$TEST/seen"; echo '{"complete": true}'"#,
    );
    project.once(&["--verify", "bash build.sh"]).code(0);
    assert_eq!(
        project.note("seen"),
        "A builds:\nA\nreview builds: two\nB builds: two\nB\nreview builds: two"
    );
}
