//! A result is what the worker meant to change: no more, and no less.

use serde_json::json;

use crate::support::*;

/// The user has an uncommitted edit and an untracked file. A is done first, and then B's worker runs `script`.
fn after_a(script: &str) -> Project {
    let project = Project::new();
    project.sh("seq 1 20 > list; git add list; git commit -qm List; git tag v1; git branch other
        replace 's/^2$/users edit/' list; echo mine > notes.txt");
    project.set_tasks([task("A"), task_with("B", json!({"depends_on": ["A"]}))]);
    let a = "replace 's/^10$/from A/' list; echo A > A.txt";
    project.on(
        "work",
        &format!("if [ $TASK = A ]; then {a}; else {{ {script}; }} >&2; echo B > B.txt; fi; finish"),
    );
    project
}

#[track_caller]
fn assert_nothing_is_taken_back(project: &Project) {
    assert_eq!(
        project.sh("grep '[a-z]' list | sed -n 1,2p; cat notes.txt A.txt"),
        "users edit\nfrom A\nmine\nA"
    );
}

#[test]
fn no_git_command_of_a_workers_takes_back_earlier_work() {
    for command in [
        "git checkout -b feature main",
        "git switch --detach v1",
        "git reset --hard HEAD~2",
        "git reset main; git clean -fd; git checkout .",
        "git checkout main -- .",
        "git restore --source=other .",
        "git switch --orphan empty",
        "git checkout main; git commit --allow-empty -m Own; git stash -u; git clean -fdx",
    ] {
        let project = after_a(&format!("{command}; [ ! -e list ] || replace 's/^18$/from B/' list"));
        project.once(&[]).code(0);
        assert_nothing_is_taken_back(&project);
        assert_eq!((project.read("B.txt").as_str(), project.count("work B")), ("B\n", 1), "{command}");
        assert_eq!(project.read("list").contains("from B"), !command.contains("orphan"), "{command}");
    }
}

#[test]
fn a_worker_that_may_have_meant_to_go_back_is_told_and_can_do_so_by_hand() {
    for command in [
        "git checkout main -- list",
        "git revert --no-edit HEAD",
        "git checkout main; git reset --soft work",
        "git show main:list > list",
        "git diff main -- list | git apply -R",
        "git branch gone main; git checkout gone -- list; git branch -D gone",
    ] {
        let project = after_a(&format!("if [ $CALL = 1 ]; then {command}; fi"));
        project.once(&[]).code(0);
        assert_nothing_is_taken_back(&project);
        assert_has(&project.prompt("work B", 2), "list (a git command took it back to an older version)");
    }
    let project = after_a(
        "git stash; git checkout -- list; git checkout -b own; rm A.txt; replace 's/^from A$/10/' list",
    );
    project.once(&[]).code(0);
    assert!(
        !project.has("A.txt") && !project.read("list").contains("from A") && project.count("work B") == 1
    );
}

#[test]
fn git_commands_that_wrote_no_older_file_here_change_nothing() {
    for command in [
        "git sparse-checkout list",
        "git commit --allow-empty -m Own; git reset HEAD~1",
        r#"git clone -q . "$TMPDIR/copy"; git -C "$TMPDIR/copy" checkout v1; (cd "$TMPDIR/copy"; git sparse-checkout set a)"#,
    ] {
        let project = after_a(&format!("{command}; git mv A.txt moved.txt"));
        project.once(&[]).code(0);
        assert!(!project.has("A.txt") && project.count("work B") == 1, "{command}");
    }
}

#[test]
fn a_change_made_on_an_older_commit_that_conflicts_is_sent_back() {
    let project = after_a(
        "if [ $CALL = 1 ]; then git checkout main; replace 's/^10$/from B/' list; else replace '/^[<=>]/d' list; fi",
    );
    project.once(&[]).code(0);
    assert_eq!(project.sh("grep '[a-z]' list"), "users edit\nfrom A\nfrom B");
}

#[test]
fn a_file_from_another_branch_is_the_workers_to_bring_in() {
    let project = after_a("git checkout other -- new");
    project.sh(
        "git worktree add -q ../other other; cd ../other; echo new > new; git add new; git commit -qm New",
    );
    project.once(&[]).code(0);
    assert_eq!((project.read("new").as_str(), project.count("work B")), ("new\n", 1));
}

#[test]
fn what_the_user_has_not_committed_is_deleted_only_if_they_agree() {
    let project = after_a(": > notes.txt; rm -f list A.txt PROJECT.md");
    project
        .once(&["--guard-checks=off"])
        .code(2)
        .says("deletes list, notes.txt, which the user has not committed");
    assert_nothing_is_taken_back(&project);
    assert_has(&project.prompt("work B", 2), "no other copy: list, notes.txt");
    assert_eq!(project.count("diagnose B"), 0);

    project.run(&["approve", "B"]).code(0);
    project.once(&[]).code(0);
    assert!(!project.has("list") && project.count("work B") == 2);
}

#[test]
fn a_moved_file_and_an_earlier_runs_file_need_no_agreement() {
    let project = after_a("mv notes.txt kept.txt; mv list renamed; echo more >> renamed");
    project.once(&[]).code(0);
    project.set_tasks([task("C")]);
    project.on("work", "rm A.txt; finish").once(&[]).code(0);
    assert!(project.has("kept.txt") && !project.has("A.txt"));
}

#[test]
fn a_name_or_a_placeholder_makes_no_secret_and_a_force_added_file_is_delivered() {
    let project = Project::with_tasks(&["A"]);
    project.sh("echo lib/ > .gitignore");
    project.on(
        "work",
        r#"if [ $CALL = 1 ]; then mkdir -p k8s en web/lib; echo 'secretKey: db-password' > k8s/external-secret.yaml
        echo '{"title": "API keys"}' > en/api-keys.json; echo 'API_KEY=your-key-here' > .env
        printf -- 'Paste:\n-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\n' > guide.md
        echo util > web/lib/util.js; git add -f web/lib/util.js; touch broken; else rm broken; fi; finish"#,
    );
    project.once(&[]).code(0);
    project.sh("ls k8s/external-secret.yaml en/api-keys.json .env guide.md web/lib/util.js");
    assert_eq!(project.json(&["status"])["withheld"], json!([]));
    project.once(&[]).code(0);
}

#[test]
fn whatever_is_withheld_is_named_to_the_worker_and_kept() {
    let key = format!("printf -- '-----BEGIN PRIVATE KEY-----\\n{}\\n' > test.key", "Ab1/".repeat(16));
    for (script, named, kept) in [
        (key.as_str(), "test.key (looks like a secret)", "test.key"),
        (
            "mkdir -p web/node_modules/a; touch web/node_modules/a/i.js",
            "web/node_modules/ (dependencies",
            "web/node_modules/a/i.js",
        ),
        ("mkdir env; touch env/pyvenv.cfg", "env/ (dependencies", "env/pyvenv.cfg"),
        ("git worktree add -q wt; touch wt/work", "wt/ (a git worktree", "wt/work"),
        ("git clone -q . copy; touch copy/work", "copy/ (a git worktree or clone", "copy/work"),
        ("mkdir lib; touch lib/util.js broken", "lib/ (git ignores it)", "lib/util.js"),
    ] {
        let project = Project::with_tasks(&["A"]);
        project.sh("echo lib/ > .gitignore");
        project.on(
            "work",
            &format!("touch A.txt; if [ $CALL = 1 ]; then {script}; else rm -f broken; fi; finish"),
        );
        project.once(&[]).code(0);
        let prompt = project.prompt("work A", 2);
        assert_has(&prompt, named);
        let folder = prompt.split("Copies are in `").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
        assert!(std::path::Path::new(folder).join(kept).is_file(), "{kept}");
        assert_eq!(project.sh("ls"), "A.txt\nPROJECT.md\nto-do.json");
        assert!(!project.all_in_git().contains("Ab1/Ab1/"));

        project.run(&["gc", "--older-than", "0s"]).code(0);
        assert!(!std::path::Path::new(folder).exists());
    }
}

#[test]
fn untracked_files_are_taken_in_up_to_a_total_and_the_rest_are_named() {
    let project = Project::with_tasks(&["A"]);
    project.sh("mkdir data shards; for n in 1 2 3; do truncate -s 4${n}M data/$n.bin; done
        for n in $(seq 300); do truncate -s 250K shards/$n; done; echo code > new.py");
    project.on("work", "test -e new.py -a -e data/1.bin && touch A.txt; finish");
    let ended = project.once(&[]).code(0);
    ended.says("data/2.bin (past the limit").says("data/3.bin (past").says("shards/ (past");
    project.once(&[]).code(0);
    assert_eq!(
        project.sh("git ls-tree -r --name-only refs/looper/accepted"),
        "A.txt\nPROJECT.md\ndata/1.bin\nnew.py"
    );
}

#[test]
fn an_ignored_file_that_no_check_needs_is_named_to_the_user() {
    let project = Project::with_tasks(&["A"]);
    project.sh(r"printf 'lib/\ndist/\n' > .gitignore");
    project.on("work", "mkdir -p web/lib dist; touch web/page web/lib/util.js dist/all.js; finish");
    project.once(&[]).code(0).says("web/lib/ (git ignores it)");
    assert_eq!(project.json(&["status"])["withheld"].as_array().unwrap().len(), 1);
}
