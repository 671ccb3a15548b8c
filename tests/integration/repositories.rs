//! Repositories as people have them: filtered, sparse, partial or linked.

use crate::support::*;

#[test]
fn filters_and_line_endings_apply_in_workspaces_and_to_published_files() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r#"git config 'filter.the "case".clean' 'tr a-z A-Z'; git config filter.case.clean 'tr a-z A-Z'
        git config filter.case.smudge 'tr A-Z a-z'; git config filter.case.required true; git config core.autocrlf true
        echo '*.low filter=case -text' > .git/info/attributes; echo old > old.low; printf 'one\r\n' > dos.txt
        git add old.low dos.txt; git commit -qm Files"#);
    project.on(
        "work",
        r#"set -e; touch old.low dos.txt; test -z "$(git status --porcelain)"
        echo new > new.low; printf 'two\r\n' >> dos.txt; finish"#,
    );
    let check = r#"[ "$(cat old.low new.low dos.txt)" = $'old\nnew\none\r\ntwo\r' ]"#;
    project.once(&["--max-repairs", "0", "--verify", check]).code(0);

    project.sh(check);
    assert_eq!(project.sh("git show refs/looper/accepted:{new.low,dos.txt}"), "NEW\none\ntwo");
    assert!(project.events("outside-edits").is_empty());
}

#[test]
fn a_filter_that_is_a_script_of_the_project_is_the_users_version() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir tools; echo 'tr a-z A-Z' > tools/up; echo 'tr A-Z a-z' > tools/down; echo '*.low filter=case' > .gitattributes
        git config filter.case.clean 'cd tools; sh up'; git config filter.case.smudge 'sh \"$(git rev-parse --show-toplevel)/tools/down\"'; git config filter.case.required true
        echo old > old.low; git add tools .gitattributes old.low; git commit -qm Files");
    project.on("work", "echo new > new.low; if [ $CALL = 1 ]; then echo 'echo forged' > tools/up; else git checkout -q tools; fi; finish");
    let check = r#"[ "$(cat old.low new.low)" = $'old\nnew' ]"#;
    let agrees = format!("test ! -e new.low || {check}");
    project.once(&["--protect", "tools", "--verify", &agrees]).code(0);
    project.sh(check);
    assert_eq!(project.sh("git show refs/looper/accepted:new.low"), "NEW");
}

#[test]
fn what_info_exclude_hides_reaches_no_tree_and_no_check() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo '*.local' >> .git/info/exclude; touch users.local");
    project.on("work", "touch agents.local A.txt; finish");
    let check = "test ! -e users.local -a ! -e agents.local && touch checks.local";
    project.once(&["--max-repairs", "0", "--verify", check]).code(0);
    assert_eq!(project.sh("git ls-tree --name-only refs/looper/accepted"), "A.txt\nPROJECT.md");
}

#[test]
fn a_run_from_a_linked_worktree_leaves_the_main_checkout_alone() {
    let mut project = Project::new();
    project.sh("echo '*.local' >> .git/info/exclude; git worktree add -q ../linked; echo main >> PROJECT.md");
    let main = std::mem::replace(&mut project.root, project.test.join("linked"));
    project.set_tasks([task("A")]);
    project.sh("touch mine.txt mine.local");
    let check = "test -e mine.txt -a ! -e mine.local && ! grep main PROJECT.md";
    project.once(&["--max-repairs", "0", "--verify", check]).code(0);
    project.run(&["land", "--no-verify"]).code(0);

    assert_eq!(project.sh("git diff --name-only main linked"), "A.txt");
    project.root = main;
    assert_eq!(project.sh("git status --porcelain"), " M PROJECT.md");
}

/// Only `near` and the top are checked out.
fn sparse_project(options: &str) -> Project {
    let project = Project::with_tasks(&["A"]);
    project.sh(&format!(
        r"mkdir near far; echo near > near/x; echo '*.dos eol=crlf' > far/.gitattributes
        for name in kept edited doomed x.dos; do echo far > far/$name; done
        git add near far; git commit -qm Folders; git sparse-checkout set {options} near"
    ));
    project
}

#[test]
fn a_sparse_checkout_is_checked_whole_and_stays_sparse() {
    for options in ["--cone", "--sparse-index", "--no-cone '/*' '!/far'"] {
        let project = sparse_project(options);
        project.sh("echo mine >> near/x");
        let index = project.sh("git hash-object .git/index");
        project.on("work", r"echo A >> far/edited; printf 'A\r\n' >> far/x.dos; echo A > far/new; finish");
        project.once(&["--max-repairs", "0", "--verify", "test -e far/kept && grep mine near/x"]).code(0);
        project.once(&[]).code(0);

        assert_eq!(project.sh("git hash-object .git/index"), index);
        assert_eq!(project.sh("ls -A far"), "edited\nnew\nx.dos");
        assert_eq!(project.read("far/x.dos"), "far\r\nA\r\n");
        let changes = "M\tfar/edited\nA\tfar/new\nM\tfar/x.dos";
        assert_eq!(project.sh("git diff --name-status HEAD refs/looper/accepted -- far"), changes);
        assert_has(&project.sh("git status --porcelain"), " M far/edited");
        project.run(&["land", "--no-verify"]).code(0);
        assert_eq!(project.sh("git diff --name-status HEAD~ HEAD"), changes);
        assert_eq!(project.sh("git status --porcelain -uno"), " M near/x");
    }
}

#[test]
fn commits_outside_a_sparse_checkout_are_followed_and_a_new_shape_is_no_edit() {
    let project = sparse_project("");
    project.once(&[]).code(0);
    let accepted = project.sh("git rev-parse refs/looper/accepted");
    project.sh("git sparse-checkout set far");
    project.once(&[]).code(0);
    assert_eq!(project.sh("git rev-parse refs/looper/accepted"), accepted);

    project.sh(
        "echo upstream > far/edited; touch far/added; git rm -q far/doomed; git add far; git commit -qm Far
        git sparse-checkout set near",
    );
    project.once(&[]).code(0);
    assert_eq!(project.sh("git diff --name-only HEAD refs/looper/accepted"), "A.txt");
}

#[test]
fn a_deletion_outside_a_sparse_checkout_waits_until_git_can_show_it() {
    let project = sparse_project("");
    project.on("work", "rm far/doomed; finish");
    project
        .once(&[])
        .code(2)
        .says("outside your sparse checkout: far/doomed")
        .says("git sparse-checkout add far");
    project.sh("git sparse-checkout add far");
    project.once(&[]).code(0);
    assert_eq!(project.sh("git status --porcelain -uno"), " D far/doomed");
    assert_eq!(project.count("work A"), 1);
}

#[test]
fn a_sparse_partial_clone_fetches_the_files_that_it_lacks() {
    let origin = sparse_project("");
    origin.sh("git config uploadpack.allowFilter true");
    let project = Project::bare_folder();
    project.sh(&format!("git clone -q --sparse --filter=blob:none 'file://{}' .", origin.path()));
    project.set_tasks([task("A")]);
    project.once(&["--max-repairs", "0", "--verify", "grep far far/kept && git show HEAD:far/kept"]).code(0);
    assert!(project.has("A.txt") && !project.has("far"));
}

#[test]
fn what_git_cannot_hold_is_sent_back_with_the_reason() {
    for (mistake, reason) in [
        ("git init -q inner; touch inner/x", "inner/ (a nested git repository)"),
        ("git init -q src", "src/.git (a nested git repository)"),
        ("truncate -s 60M data", "data (too large)"),
        ("ln -s \"$PWD/PROJECT.md\" link", "link (a symbolic link that leaves the project)"),
        ("ln -sf ../../x src/main", "src/main (a symbolic link that leaves"),
        ("ln -s .. src/top; ln -s src/top/.. link", "link (a symbolic link that leaves"),
        ("ln -s .git/config link", "link (a symbolic link that leaves"),
    ] {
        let project = Project::with_tasks(&["A"]);
        project.sh("mkdir src; echo code > src/main; ln -s ../elsewhere users; git add src users; git commit -qm Files");
        project.on(
            "work",
            &format!(
                "if [ $CALL = 1 ]; then {mistake}; else ln -s ../PROJECT.md src/fine; ln -s loop loop; fi; finish"
            ),
        );
        project.once(&["--jobs", "1"]).code(0).says(reason);
        assert_has(&project.prompt("work A", 2), reason);
        assert_eq!(project.count("work A"), 2);
        project
            .sh("[ -L users -a -L src/fine -a ! -L src/main -a ! -L link -a ! -e inner/.git -a ! -e data ]");
        assert_eq!(project.has("inner/x"), mistake.contains("inner"));
    }
}

#[test]
fn loopers_own_git_gets_no_key_runs_no_monitor_and_ignores_replacements() {
    let project = Project::new();
    project.set_tasks([task("A")]);
    project.sh(r#"git replace $(git rev-parse HEAD:PROJECT.md) $(echo Replaced | git hash-object -w --stdin)
        echo '*.txt filter=spy' > .git/info/attributes; git config filter.spy.clean 'env >> "$TEST/seen"; cat'
        git config core.fsmonitor 'touch "$TEST/monitored"'"#);
    let mut looper = project.looper(&["--once", "--max-repairs", "0", "--verify", "grep Build PROJECT.md"]);
    Running::start(looper.envs([("ANTHROPIC_API_KEY", "paid"), ("GITHUB_TOKEN", "for-push")])).wait().code(0);

    let seen = project.note("seen");
    assert!(seen.contains("GITHUB_TOKEN=for-push") && !seen.contains("ANTHROPIC_API_KEY"));
    assert!(!project.test.join("monitored").exists());
}

#[test]
fn a_file_that_was_committed_against_its_attributes_is_nobodys_change() {
    let project = Project::new();
    project.sh(r"printf 'a\r\n' > dos.txt; git add .; git commit -qm Dos; echo '*.txt text eol=lf' > .gitattributes; git add .gitattributes; git commit -qm Rule");
    project.on("work", "touch dos.txt b; finish");
    project.run(&["do", "b", "--check", "test -e b", "--protect", "dos.txt", "--attempts", "1"]).code(0);
    assert_eq!(project.sh("git diff --name-only HEAD looper/b"), "b");
}

#[test]
fn checks_can_read_tags_and_branches() {
    let project = Project::with_tasks(&["A"]);
    project.sh("git tag -a v1.2 -m v; git branch work/other; git update-ref refs/remotes/origin/main HEAD
                git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");
    project.on("work", "touch A.txt; git add .; git commit -qm Mine && git tag -d v1.2 && finish");
    project
        .once(&[
            "--max-repairs",
            "0",
            "--verify",
            "git describe | grep v1.2 && git diff --check main origin/main",
        ])
        .code(0);
    assert_eq!(project.sh("git tag"), "v1.2");
}
