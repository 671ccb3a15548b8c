//! A node is another machine, and work on it has to come out as it would here.

use crate::runners::with_runner;
use crate::support::*;

#[test]
fn line_endings_follow_the_users_settings_and_any_file_can_come_back() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    project.sh(r"git config core.autocrlf true; printf 'a\r\n' > list; git add list; git commit -qm List");
    project.on(
        "work",
        r#"printf 'b\r\n' >> list; mkdir fixture; printf '[submodule "../x"]\npath = -x\n' > fixture/.gitmodules; finish"#,
    );
    project.once(&[]).code(0);
    assert_eq!((project.read("list").as_str(), project.has("fixture/.gitmodules")), ("a\r\nb\r\n", true));
    assert_eq!(project.sh("git show refs/looper/accepted:list"), "a\nb");
}

#[test]
fn a_cache_that_is_partly_deleted_or_too_shallow_is_filled_again() {
    let origin = Project::new();
    origin.sh("git commit -qm Second --allow-empty");
    let project = with_runner(Project::bare_folder(), "");
    project.sh(&format!("git clone -q --depth 1 'file://{}' .", origin.path()));
    project.set_tasks([task("first")]);
    let damage = [
        "true",
        "git fetch -q --unshallow",
        r#"find "$TEST/node" -name '*.pack' -delete"#,
        r#"find "$TEST/node" -name refs -empty -delete"#,
    ];
    for (number, damage) in damage.into_iter().enumerate() {
        project.sh(damage);
        project.run(&["add", &format!("Task {number}")]).code(0);
        project.once(&["--max-repairs", "0", "--verify", "git log --stat"]).code(0);
    }
    assert_eq!(project.events("integrated").len(), 5);
}

#[test]
fn a_failed_cleanup_is_tried_again_once_after_each_start() {
    let project = with_runner(Project::with_tasks(&["A"]), "");
    let setup = r#"if [ ! -e "$TEST/made" ]; then touch "$TEST/made"
        echo 'echo try >> "$TEST/tries"; test -e "$TEST/mended"' >> "$LOOPER_RESOURCE_CLEANUP_FILE"; fi"#;
    for (tries, is_mended) in [(1, false), (2, false), (3, true), (3, true)] {
        if is_mended {
            project.mark("mended");
        }
        project.run(&["add", &format!("Task {tries} {}", project.calls().len())]).code(0);
        project.once(&["--setup", setup, "--jobs", "1"]).code(0);
        assert_eq!(project.note("tries").lines().count(), tries);
    }
    assert_eq!(project.sh(r#"find "$TEST/node" -path '*visits/*'"#), "");
}

#[test]
#[cfg(target_os = "linux")]
fn the_sandbox_uses_the_nodes_home_and_veils_the_controllers_hidden_checks() {
    let project = with_runner(Project::with_tasks(&["A"]).with_program("bwrap"), "");
    project.sh(r#"mkdir "$TEST/hidden"; echo 'true # unseen-words' > "$TEST/hidden/one.sh""#);
    project.on(
        "work",
        r#"touch ~/tools/mark; cat "$TEST/hidden/one.sh" > seen; git log -1 --format=%s > A.txt; finish"#,
    );
    let (test, hidden) = (project.test.to_str().unwrap(), project.test.join("hidden"));
    let writable = format!("{test},~/tools");
    let flags = ["--sandbox", "--sandbox-writable", &writable, "--hidden-checks", hidden.to_str().unwrap()];
    project.run(&[&["doctor"], &flags[..]].concat()).code(1).says("node/tools");
    project.sh(r#"mkdir "$TEST/node/tools""#);
    project.once(&flags).code(0);
    assert!(project.test.join("node/tools/mark").exists());
    assert_eq!((project.read("seen").as_str(), project.read("A.txt").is_empty()), ("", false));
}
