//! Git LFS, with the real `git-lfs`.

use crate::support::*;

const POINTER: &str = "version https://git-lfs";

fn install_lfs(project: &Project, options: &str) {
    let program = which::which("git-lfs").expect("these tests need git-lfs on PATH");
    std::os::unix::fs::symlink(program, project.test.join("bin/git-lfs")).unwrap();
    project.sh(&format!("git lfs install {options}"));
}

fn project_with_lfs(options: &str) -> Project {
    let project = Project::with_tasks(&["A"]);
    install_lfs(&project, options);
    project
        .sh("git lfs track '*.bin'; echo old > old.bin; echo kept > kept.bin; git add .gitattributes *.bin
        git commit -qm Assets");
    project
}

#[test]
fn workspaces_and_the_user_get_content_and_history_gets_pointers() {
    for options in ["", "--local --skip-smudge"] {
        let project = project_with_lfs(options);
        project.sh("rm .git/hooks/*");
        let state = "cat .git/config; ls .git/hooks";
        let before = project.sh(state);
        project.on(
            "work",
            r#"set -e; grep -qx old old.bin; touch old.bin; test -z "$(git status --porcelain)"
            echo changed > old.bin; echo new > new.bin; finish"#,
        );
        let check = r#"[ "$(cat kept.bin old.bin new.bin)" = $'kept\nchanged\nnew' ]"#;
        project.once(&["--max-repairs", "0", "--verify", check]).code(0);

        project.sh(check);
        assert_eq!(project.sh(state), before);
        assert_has(&project.sh("git show refs/looper/accepted:new.bin"), POINTER);
        assert_eq!(project.sh("find .git/lfs/objects -type f").lines().count(), 4);
        assert!(project.events("outside-edits").is_empty());
    }
}

#[test]
fn a_large_file_under_lfs_is_not_too_large() {
    let project = project_with_lfs("");
    project.on("work", "set -e; rm kept.bin; git checkout -q kept.bin; grep -qx kept kept.bin; truncate -s 51M model.bin; finish");
    project.once(&["--max-repairs", "0", "--verify", "find model.bin -size 51M | grep ."]).code(0);
    assert_eq!(project.root.join("model.bin").metadata().unwrap().len(), 51 << 20);
    assert_has(&project.sh("git show refs/looper/accepted:model.bin"), POINTER);
}

#[test]
fn content_that_the_user_lacks_is_named_and_not_downloaded() {
    let origin = project_with_lfs("");
    let project = Project::bare_folder();
    install_lfs(&project, "--skip-repo");
    project.sh(&format!("GIT_LFS_SKIP_SMUDGE=1 git clone -q 'file://{}' .", origin.path()));
    project.set_tasks([task("A"), task("B")]);
    project.on("work", r#"cp kept.bin "$TEST/seen-$TASK"; touch $TASK.txt; finish"#);
    project
        .once(&["--jobs", "1", "--max-iterations", "1"])
        .code(2)
        .says("`git lfs fetch`: kept.bin, old.bin");
    assert_has(&project.note("seen-A"), POINTER);
    assert_eq!(project.sh("find .git/lfs -type f ! -path '*/tmp/*'"), "");

    project.sh("git lfs fetch");
    project.once(&[]).code(0);
    assert_eq!(project.note("seen-B"), "kept");
}

#[test]
fn new_content_travels_with_push_and_pull() {
    let project = project_with_lfs("");
    project
        .sh("git init -q --bare ../hub; git remote add origin \"file://$TEST/hub\"; git push -q origin main");
    project.on("work", "echo new > new.bin; finish").once(&[]).code(0);
    project.run(&["push", "origin"]).code(0);

    let (elsewhere, hub) = (Project::bare_folder(), project.test.join("hub"));
    install_lfs(&elsewhere, "--skip-repo");
    elsewhere.sh(&format!("git clone -q 'file://{}' .", hub.display()));
    elsewhere.run(&["pull", hub.to_str().unwrap()]).code(0);
    elsewhere.run(&["restore"]).code(0);
    assert_eq!(elsewhere.read("new.bin"), "new\n");
}

#[test]
fn a_blocked_tasks_content_outlasts_git_lfs_prune() {
    let project = project_with_lfs("");
    project.on("work", "if [ $CALL = 1 ]; then echo new > new.bin; touch broken; else rm broken; fi; finish");
    project.once(&["--max-repairs", "0"]).code(2);
    project.sh("git lfs prune --recent; rm -r ~/.cache/looper; ! grep -rx new .git/lfs/objects");
    project.run(&["requeue", "A"]).code(0);
    project.once(&[]).code(0);
    assert_eq!(project.read("new.bin"), "new\n");
}
