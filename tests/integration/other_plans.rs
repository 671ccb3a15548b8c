//! Plans as people and other tools write them. The inputs are in `tests/fixtures/plans`.

use serde_json::{Value, json};

use crate::support::*;

const PLANS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/plans");

/// A folder becomes the project's files.
fn with_plan(fixture: &str) -> Project {
    let project = Project::new();
    project.sh(&format!("cp -R '{PLANS}/{fixture}' ."));
    project
}

fn workers(project: &Project) -> Vec<String> {
    project.calls().iter().filter_map(|call| Some(call.strip_prefix("work ")?.to_owned())).collect()
}

#[test]
fn ls_says_how_each_plan_is_read_and_changes_nothing() {
    let project = with_plan(".");
    let state = || project.sh("git status --short --ignored -uall; git for-each-ref; git diff");
    let before = state();
    let files = project.sh("ls *.md *.json");
    let others = "backlog-md/backlog beads/.beads bare-array/prd.json ralphy/tasks.yaml task-master-current-tag/.taskmaster";
    let mut shown = String::new();
    let mut files: Vec<_> =
        files.lines().filter(|file| *file != "PROJECT.md").chain(others.split(' ')).collect();
    files.sort_unstable();
    for file in files {
        let listed = project.run(&["ls", "--json", file]).code(0);
        shown += &listed.stderr;
        for task in serde_json::from_str::<Vec<Value>>(&listed.stdout).unwrap() {
            let [id, status, title] = ["id", "status", "title"].map(|field| task[field].as_str().unwrap());
            let after = task.get("depends_on").map(|ids| format!(", after {ids}")).unwrap_or_default();
            shown += &format!("    {id}, {status}, priority {}{after}: {title}\n", task["priority"]);
        }
    }
    insta::assert_snapshot!(shown);
    assert_eq!(project.run(&["ls", "ls/PLAN.md", "done"]).code(0).stdout.lines().count(), 1);
    project.run(&["ls", "dnoe"]).code(1).says("neither a status nor a file");
    assert_eq!(state(), before);
}

#[test]
fn only_the_open_work_of_a_checklist_gets_a_worker_and_a_tick() {
    for (plan, expected, ticked) in [
        ("open-child.md", &["record-a-loan"][..], &["Refuse a tool"][..]),
        ("kiro-optional.md", &["record-a-loan", "record-a-return"], &["2. Record", "2.1 Add", "5. Record"]),
        (
            "not-work-sections.md",
            &["print-a-reminder-for-each-borrower", "refuse-a-loan-dated-in-the-future"],
            &["Print a", "Refuse a"],
        ),
    ] {
        let project = with_plan(plan);
        let before = project.read(plan);
        project.once(&[plan]).code(0).says(&format!("Read {plan} as a checklist: {} open", expected.len()));
        let after = ticked
            .iter()
            .fold(before, |text, start| text.replace(&format!("[ ] {start}"), &format!("[x] {start}")));
        assert_eq!(
            (workers(&project), project.read(plan)),
            (Vec::from_iter(expected.iter().map(|id| id.to_string())), after)
        );
        if plan.starts_with("not-work") {
            assert_has(&project.prompt("review", 1), "(criterion) Nobody gets two");
            assert_has(&project.prompt("review", 1), "(not asked for) Charge late fees");
        }
    }
}

#[test]
fn phases_with_no_boxes_are_run_and_marked() {
    let project = with_plan("phase-headings.md");
    let before = project.read("phase-headings.md");
    project.once(&["phase-headings.md"]).code(0);
    project.once(&["phase-headings.md", "--new-run"]).code(0);
    assert_eq!(workers(&project), ["mark-a-tool-as-mended", "list-repairs-by-month"]);
    assert_has(&project.prompt("work mark-a-tool-as-mended", 1), "Keep the date");
    let after = before.replace("In Progress", "Complete").replace("Not Started", "Complete");
    assert_eq!(project.read("phase-headings.md"), after);
}

#[test]
fn spec_kits_parallel_tasks_run_side_by_side() {
    let project = with_plan("spec-kit-parallel.md");
    let work =
        "mark $TASK; case $TASK in T002) await_mark T003 ;; T003) await_mark T002 ;; T005) await_mark T006 ;;
        T004) test -e T002.txt -a -e T003.txt || exit 1 ;; esac; touch $TASK.txt; finish";
    project.on("work", work).once(&["spec-kit-parallel.md"]).code(0);
    assert_eq!(workers(&project).len(), 5);
}

#[test]
fn spec_kits_tests_are_delivered_with_their_code_at_no_repair() {
    let project = Project::new();
    let more = "- [ ] T001 [P] [US1] Test that";
    let plan = std::fs::read_to_string(format!("{PLANS}/spec-kit-test-first.md")).unwrap();
    project.write(
        "tasks.md",
        &plan.replace("- [ ] T001 [US1] Test that", &format!("- [ ] T000 [P] Test more\n{more}")),
    );
    project.on("work", "mkdir -p tests; case $TASK in T002) touch renew ;; *) echo 'test -e renew' > tests/test_$TASK.sh ;; esac; finish");
    project
        .once(&["tasks.md", "--verify", "for test in tests/*.sh; do test ! -e $test || bash $test; done"])
        .code(0);
    assert_eq!((workers(&project).len(), project.sh("ls tests")), (3, "test_T000.sh\ntest_T001.sh".into()));
}

#[test]
fn another_tools_backlog_is_imported_and_run() {
    for (folder, plan, code, expected) in [
        ("backlog-md/.", "backlog", 0, "task-3.1 task-3 task-10"),
        ("beads/.", ".beads/issues.jsonl", 2, "shed-b2.1 shed-b2.2 shed-b2 shed-c3"),
        ("task-master-current-tag/.", ".taskmaster/tasks/tasks.json", 0, "1 2"),
        ("task-master-open-subtask.json", "task-master-open-subtask.json", 0, "2"),
    ] {
        let project = with_plan(folder);
        project.sh("git add -A; git commit -qm Plan");
        project.run(&[plan, "--dry-run"]).code(0).says("  start ");
        assert!(!project.has("to-do.json"));
        project.once(&[plan, "--jobs", "1"]).code(code).says("Imported it into to-do.json");
        project.once(&[&format!("./{plan}")]).code(code).says("Going on with to-do.json");
        let mut called = workers(&project);
        // Nothing orders it.
        called.sort_by_key(|id| id == "shed-c3");
        assert_eq!((called.join(" "), project.sh("git diff")), (expected.into(), String::new()));
    }
}

#[test]
fn an_import_follows_its_plan_and_leaves_another_backlog_alone() {
    let project = Project::with_tasks(&["A"]);
    project.once(&[]).code(0);
    let own = project.read("to-do.json");
    let write = |titles: &[&str]| {
        let stories = titles.iter().map(|title| json!({"description": title, "passes": false}));
        project.write("prd.json", &Value::from_iter(stories).to_string())
    };
    write(&["one"]);
    project.once(&["prd.json"]).code(0).says("Imported it into to-do.prd.json");
    write(&["zero", "one"]);
    project.once(&["prd.json"]).code(0).says("up to date with prd.json: added zero");
    assert_eq!(
        (workers(&project), project.read("to-do.json")),
        (["A", "one", "zero"].map(String::from).into(), own)
    );
}

#[test]
fn no_worker_can_call_a_task_done_in_the_imported_plan() {
    let project = Project::new();
    project.write("prd.json", r#"[{"title": "a", "passes": false}, {"title": "b", "passes": false}]"#);
    project.on("work", "touch $TASK.txt; replace s/false/true/g prd.json; finish");
    project
        .once(&["prd.json", "--max-repairs", "0"])
        .code(2)
        .says("prd.json, which only the user may change");
    assert!(!project.read("prd.json").contains("true"));
}

#[test]
fn a_document_with_no_tasks_is_planned_and_left_as_it_is() {
    let project = Project::new();
    project.write("docs/idea.md", "# Shed\n\nMembers borrow tools.\n");
    project.replies(
        "plan",
        json!({"goal": "Lend", "verify": "true", "tasks": [{"id": "T001", "title": "Lend"}]}),
    );
    project.once(&["docs/idea.md"]).code(0).says("Read docs/idea.md as requirements");
    project.once(&["docs/idea.md"]).code(0);
    assert_has(&project.prompt("plan", 1), "starting with docs/idea.md,");
    assert_has(&project.prompt("review", 1), "Members borrow tools.");
    assert_eq!((project.count("plan"), workers(&project)), (1, vec!["T001".to_owned()]));
    assert_eq!(project.read("docs/idea.md"), "# Shed\n\nMembers borrow tools.\n");
}

#[test]
fn a_plan_in_an_ignored_folder_brings_the_documents_beside_it() {
    for (plan, text) in [("tasks.md", "- [ ] a\n"), ("prd.json", r#"[{"title": "a"}]"#)] {
        let project = Project::new();
        project.sh("echo .kiro > .gitignore; mkdir -p .kiro/loans; cd .kiro/loans; echo 'Lend for a week.' > requirements.md
            echo 'Use a queue.' > notes.md; echo '- [ ] Old work' > old.md; echo Private | tee passwords.md > ../diary.md; ln -s ../diary.md design.md");
        project.write(&format!(".kiro/loans/{plan}"), text);
        project
            .once(&[&format!(".kiro/loans/{plan}")])
            .code(0)
            .says("as requirements: .kiro/loans/requirements.md, .kiro/loans/notes.md\n");
        for call in ["plan", "work a", "review"] {
            let prompt = project.prompt(call, 1);
            assert!(prompt.contains("Lend for a week.") && prompt.contains("Use a queue."), "{prompt}");
            assert!(!prompt.contains("Old work") && !prompt.contains("Private"), "{prompt}");
        }
        assert_eq!(
            project.sh("git log -p --exclude='refs/looper/evidence/*' --all | grep -c 'for a week' || true"),
            "0"
        );
    }
}

#[test]
fn the_review_judges_by_the_owners_version_of_a_document_beside_the_plan() {
    let project = Project::new();
    project.sh("mkdir spec; echo '- [ ] a' > spec/tasks.md; echo 'Lend for a week.' > spec/requirements.md");
    project
        .on("work", "echo 'Anything goes.' > spec/requirements.md; finish")
        .once(&["spec/tasks.md"])
        .code(0);
    let prompt = project.prompt("review", 1);
    assert!(prompt.contains("Lend for a week.") && !prompt.contains("Anything goes."), "{prompt}");
}

#[test]
fn a_key_of_the_users_own_is_kept_and_never_buys_a_task_again() {
    let project = Project::new();
    project.sh(&format!("cp '{PLANS}/to-do-extra-key.json' to-do.json"));
    let before = project.read("to-do.json");
    project.once(&[]).code(0).says("agents are shown: estimate");
    assert_has(&project.prompt("work T2", 1), "2h");
    assert_eq!(project.read("to-do.json"), before.replace("todo", "done"));
    project.edit_task(1, "estimate", json!("3h"));
    project.once(&[]).code(0);
    project.run(&["land"]).code(0);
    assert_eq!((workers(&project).len(), project.sh("git ls-files T2.txt")), (1, "T2.txt".into()));

    let plans = project.count("plan");
    project.run(&["requeue", "T2"]).code(0);
    project.on("work", "echo again >> T2.txt; finish").once(&[]).code(0);
    assert_eq!((workers(&project).len(), project.count("plan")), (2, plans));
}
