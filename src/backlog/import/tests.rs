use serde_json::json;

use super::*;
use crate::backlog::from_text;
use crate::model::{TaskSpec, graph};

fn import(name: &str, text: &str) -> Result<Imported> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    match read_plan(&folder.path().join(name), ReadOptions { name, tag: None, allow_unknown_fields: false })?
    {
        Plan::Foreign(imported) => Ok(imported),
        Plan::Own(_) | Plan::Requirements(_) => panic!("{text} is not taken for another tool's"),
    }
}

/// Such as `a done; b todo after a`.
fn outline(tasks: &[TaskSpec]) -> String {
    let line = |task: &TaskSpec| {
        let after = task.depends_on.iter().map(|id| format!(" after {id}")).collect::<String>();
        format!("{} {}{after}", task.id, task.status)
    };
    tasks.iter().map(line).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_tools_variants_are_read() {
    for (name, text, expected) in [
        (
            "tasks.json",
            r#"{"tasks": [{"id": 1, "title": "T", "status": "done", "subtasks": [{"id": 1, "title": "a", "status": "done"},
                {"id": 10, "title": "b", "status": "done"}]}, {"id": 2.0, "title": "U", "status": "odd", "dependencies": [1.10],},]}"#,
            "1 done after 1.1 after 1.10; 1.1 done; 1.10 done; 2 todo after 1.10",
        ),
        (
            "tasks.json",
            r#"{"tasks": [{"id": "1", "title": "T", "status": "deferred", "subtasks": [{"id": "1.1", "title": "a"}, "b"]}]}"#,
            "1 blocked after 1.1 after b; 1.1 blocked; b blocked",
        ),
        (
            "prd.json",
            r#"{"phases": [{"name": "P", "tasks": [{"name": "a", "passes": true, "status": "pending"}, {"name": "b", "complete": true}]}]}"#,
            "a todo; b done",
        ),
        (
            "tasks.yml",
            "tasks:\n- {title: a, parallel_group: 8}\n- {title: b}\n- {name: c, parallel_group: 8}\n- {title: d, depends_on: [a]}",
            "a todo; b todo after a after c; c todo; d todo after a after b",
        ),
        (
            "issues.jsonl",
            r#"{"_type": "memory"}
               {"id": "a", "title": "A", "status": "closed", "updated_at": "2026-02-01T00:00:00Z"}
               {"id": "a", "title": "A", "status": "open", "updated_at": "2026-01-01T00:00:00Z"}
               {"id": "b", "title": "B", "ephemeral": true}
               {"id": "c", "title": "C", "defer_until": "2999-01-01T00:00:00Z"}"#,
            "a done; c blocked",
        ),
        (
            "prd.json",
            r#"{"features": [{"name": "a", "passed": true, "subtasks": [{"name": "b", "status": "pending"}]}],
                "bugs": [{"name": "c", "completed": "2026-01-02"}]}"#,
            "a done after b; b todo; c done",
        ),
        ("prd.json", r#"{"prd": {"tasks": [{"id": 1, "title": "A", "passes": true}]}}"#, "1 done"),
        (
            "prd.json",
            r#"{"features": [{"name": "a", "stories": [{"name": "b", "passes": true}]}]}"#,
            "a done after b; b done",
        ),
        (
            "tasks.yaml",
            "tasks:\n- {id: 1.1, title: a, completed: true}\n- id: 1.10\n  title: b",
            "1.1 done; 1.10 todo",
        ),
        ("TODO", "[x] a\n[ ] b\n[ ] c\n", "a done; b todo; c todo after b"),
    ] {
        assert_eq!(outline(&import(name, text).unwrap().tasks), expected, "{text}");
    }
}

#[test]
fn what_is_no_plan_or_is_a_task_file_with_a_slip_is_refused() {
    for (name, text, said) in [
        (
            "other.json",
            r#"{"tasks": [{"id": "A", "title": "t", "status": "todo", "depend_on": []}]}"#,
            "depend_on",
        ),
        (
            "sprint.json",
            r#"{"tasks": [{"id": "A", "title": "t", "status": "todo", "completed": 1, "priority": 9}]}"#,
            "priority cannot",
        ),
        ("package.json", r#"{"name": "x"}"#, "\"tasks\" is missing"),
        ("prd.json", "[]", "no task"),
        ("prd.json", r#"[{"passes": false}]"#, "number 1 has no title"),
        ("issues.jsonl", "{}\n<<<<<<< HEAD", "line 2"),
        ("tasks.yaml", "tasks:\n  - a: [", "invalid YAML"),
        ("main.py", "print(1)", "no plan"),
        ("PLAN.md", " \n", "empty"),
    ] {
        let cause = import(name, text).err().unwrap().cause;
        assert!(cause.contains(said), "{cause}");
    }
}

#[test]
fn any_web_of_ids_becomes_a_sound_backlog_with_every_task() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut task = |subtasks: Vec<Value>| {
            let dependencies = [json!(rng.u8(1..6)), json!(format!("{}.{}", rng.u8(1..4), rng.u8(1..4)))];
            json!({"id": rng.u8(1..5), "title": "t", "dependencies": dependencies[..rng.usize(..3)], "subtasks": subtasks})
        };
        let mut whole = || {
            let subtasks = vec![task(Vec::new()), task(Vec::new())];
            task(subtasks)
        };
        let file = json!({"tasks": [whole(), whole(), whole()]}).to_string();
        let tasks = import("tasks.json", &file).unwrap().tasks;
        assert_eq!((tasks.len(), graph::find_flaw(&tasks)), (9, None), "{file}");
    }
}

#[test]
fn a_later_import_takes_what_changed_there_and_keeps_what_changed_here() {
    let stories = |stories: &[(&str, &str, bool)]| {
        let story = |(id, title, passes): &(&str, &str, bool)| json!({"id": id, "title": title, "passes": passes, "dependsOn": []});
        import("prd.json", &Value::from_iter(stories.iter().map(story)).to_string()).unwrap()
    };
    let first = [
        ("kept", "t", false),
        ("reworded", "t", false),
        ("closed", "t", false),
        ("gone", "t", false),
        ("reopened", "t", true),
        ("deleted", "t", false),
    ];
    let mut here = from_text("to-do.json", &stories(&first).render(Some("prd.json"))).unwrap();
    assert!(stories(&first).update("prd.json", &here).unwrap().is_none());

    let mut worked = here.tasks[..5].to_vec();
    worked[..2].iter_mut().for_each(|task| task.status = Status::Done);
    let text = crate::backlog::edit::set_tasks(&here.text, &here.tasks, &worked).unwrap();
    here = from_text("to-do.json", &format!("// Mine.\n{text}")).unwrap();
    let second = [
        ("kept", "t", false),
        ("reworded", "u", false),
        ("closed", "t", true),
        ("reopened", "t", false),
        ("deleted", "t", false),
        ("new", "t", false),
    ];
    let update = stories(&second).update("prd.json", &here).unwrap().unwrap();
    here = from_text("to-do.json", &update.text).unwrap();
    assert_eq!(outline(&here.tasks), "kept done; reworded todo; closed done; reopened todo; new todo");
    assert_eq!(
        update.changes,
        ["added new", "marked as done closed", "changed reworded, reopened", "removed gone"]
    );
    assert!(
        here.text.starts_with("// Mine.") && stories(&second).update("prd.json", &here).unwrap().is_none()
    );
}

#[test]
fn a_change_in_the_plan_neither_undoes_the_users_edits_nor_reopens_finished_work() {
    let plan = |notes: &str, ranks: [u8; 2], passes: bool| {
        let b_first = Vec::from_iter(passes.then_some("b"));
        let a_first = Vec::from_iter((!passes).then_some("a"));
        let stories = json!([{"id": "a", "title": "A", "notes": notes, "priority": ranks[0], "dependsOn": b_first},
            {"id": "b", "title": "B", "priority": ranks[1], "passes": passes, "dependsOn": a_first}]);
        import("prd.json", &stories.to_string()).unwrap()
    };
    let mut here = from_text("to-do.json", &plan("", [1, 2], false).render(Some("prd.json"))).unwrap();
    let mut edited = here.tasks.clone();
    (edited[0].status, edited[1].tags, edited[1].contract.details) =
        (Status::Done, vec!["looper:operator".into()], "Mine".into());
    here =
        from_text("to-do.json", &crate::backlog::edit::set_tasks(&here.text, &here.tasks, &edited).unwrap())
            .unwrap();
    let update = plan("Checked", [2, 1], false).update("prd.json", &here).unwrap().unwrap();
    (edited[0].priority, edited[1].priority) = (2, 1);
    assert_eq!(from_text("to-do.json", &update.text).unwrap().tasks, edited);
    assert_eq!(update.changes[1], "left a done, although their details differ now");

    let turned = plan("", [1, 2], true).update("prd.json", &here).unwrap().unwrap();
    assert_eq!(outline(&from_text("to-do.json", &turned.text).unwrap().tasks), "a done after b; b done");
    here.tasks[1].contract.title = "My own".into();
    assert!(!plan("", [1, 2], false).is_held_by(&here));
}
