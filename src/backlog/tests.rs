use super::fields::Source;
use super::parse::parse;
use super::*;
use crate::model::{
    Backlog, Obstacle, Problem, ProjectPath, Status, TaskFileEdit, TaskFileState, TaskId, TaskSpec,
};

fn read(text: &str) -> Result<Backlog, Problem> {
    parse(Source { name: "to-do.json", text, allow_unknown_fields: false }).map(|document| document.backlog)
}

/// Each task on a line of its own, from line 2.
fn file(tasks: &[&str]) -> String {
    format!("{{\"tasks\": [\n{}\n]}}", tasks.join(",\n"))
}

fn task(id: &str, more: &str) -> String {
    format!(r#"{{"id": "{id}", "title": "t", "priority": 1, "status": "todo"{more}}}"#)
}

#[test]
fn mistakes_are_named_with_file_line_task_and_a_way_out() {
    let a = task("A", "");
    let on = |id, other| task(id, &format!(r#", "depends_on": ["{other}"]"#));
    for (text, cause, remedy) in [
        (file(&[&a, &a]), r#"to-do.json:3: task "A": duplicate id"#, "line 2"),
        (
            file(&[&task("build", ""), &on("B", "biuld")]),
            r#"to-do.json:3: task "B": unknown dependency "biuld""#,
            r#"mean "build""#,
        ),
        (
            file(&[&on("A", "B"), &on("B", "C"), &on("C", "B")]),
            r#"to-do.json:3: task "B": dependency cycle: B -> C -> B"#,
            "Remove",
        ),
        (file(&[&on("A", "A")]), r#"to-do.json:2: task "A": dependency cycle: A -> A"#, "Remove"),
        (
            file(&[&a.replace(": 1", ": 6")]),
            r#"to-do.json:2: task "A": priority cannot be 6"#,
            "1 (first) to 5",
        ),
        (
            file(&[&a.replace("todo", "open")]),
            r#"to-do.json:2: task "A": status cannot be "open""#,
            r#""blocked""#,
        ),
        (
            file(&[&task("A", r#", "depend_on": []"#)]),
            r#"to-do.json:2: task "A": unknown field "depend_on""#,
            r#"mean "depends_on""#,
        ),
        (
            file(&[&task("A", r#", "status": "done""#)]),
            r#"to-do.json:2: task "A": the field "status" appears twice"#,
            "Remove",
        ),
        (file(&[&a, r#"{"id": 7}"#]), "to-do.json:3: task number 2: id cannot be 7", "double quotes"),
        (file(&[r#"{"id": "A"}"#]), r#"to-do.json:2: task "A": the field "title" is missing"#, "Add it"),
        (r#"{"taks": []}"#.into(), r#"to-do.json:1: unknown field "taks""#, r#"mean "tasks""#),
        (
            r#"{"schema_version": 2, "tasks": []}"#.into(),
            "to-do.json:1: schema_version cannot be 2",
            "only version",
        ),
        (
            file(&[&task("A", r#", "dependencies": []"#)]),
            r#"to-do.json:2: task "A": unknown field"#,
            r#"mean "depends_on""#,
        ),
        (format!("Here:\n```json\n{}\n```", file(&[&a, "{"])), "to-do.json:6:", "Correct the JSON"),
        (file(&[&a.replace("\"t\"", "“t”")]), "to-do.json:2:", "curly quotes"),
        (" ".into(), "to-do.json is empty", "delete the file"),
        (
            file(&[&task("A", &format!(r#", "files": {}{}"#, "[".repeat(200), "]".repeat(200)))]),
            "to-do.json:2: values are nested",
            "Flatten",
        ),
    ] {
        let problem = read(&text).unwrap_err();
        assert!(
            problem.cause.starts_with(cause) && problem.remedy.contains(remedy),
            "{problem:?}\nfor {text}"
        );
    }
}

#[test]
fn a_very_long_chain_is_no_trouble() {
    let spec = |n: usize| TaskSpec {
        id: TaskId(n.to_string()),
        depends_on: vec![TaskId((n + 1).to_string())],
        ..TaskSpec::default()
    };
    let mut tasks: Vec<_> = (0..50_000).map(spec).collect();
    tasks[49_999].depends_on.clear();
    assert_eq!(crate::model::graph::find_flaw(&tasks), None);
    assert_eq!(crate::model::graph::chain_lengths(tasks.iter())[&tasks[49_999].id], 49_999);
}

const OLD_FILE: &str = "{\r\n\t\"$schema\": \"./x.json\", \"project\": {\"name\": \"p\"}, \"schema_version\": \"1.0\",\r\n\t\"tasks\": [\r\n\
    \t\t{\"status\":\"todo\", \"id\":\"a/b \\u00e9\", \"title\":\"t\", \"priority\":2, \"files\":{\"any\": 1.50},\r\n\
    \t\t \"description\":\"d\", \"reference\":[1], \"created_at\":17000000000000000000000, \"updated_at\":\"yesterday\", \"tags\":null}\r\n\t]\r\n}";

#[test]
fn writing_back_changes_no_other_byte() {
    let mut spec = read(OLD_FILE).unwrap().tasks.remove(0);
    spec.status = Status::Done;
    assert_eq!(
        edit::update(OLD_FILE, &[spec.clone()], &[]).unwrap(),
        OLD_FILE.replace("\"todo\"", "\"done\"")
    );

    let obstacle =
        Obstacle { blockers: vec!["a \"quoted\"\nreason \\ \u{1b}".into()], unblock_when: "then".into() };
    let blocked = TaskSpec { status: Status::Blocked, obstacle, ..spec.clone() };
    let added = TaskSpec { id: TaskId("new".into()), ..spec.clone() };
    let text = edit::update(OLD_FILE, std::slice::from_ref(&blocked), std::slice::from_ref(&added)).unwrap();
    assert_eq!(read(&text).unwrap().tasks, [blocked, added.clone()]);
    assert_eq!(read(&edit::update(&text, &[spec.clone()], &[]).unwrap()).unwrap().tasks, [spec, added]);
}

#[test]
fn only_what_a_task_asks_for_is_its_contract() {
    let hash = |more: &str| read(&file(&[&task("A", more)])).unwrap().tasks[0].contract.hash();
    assert_eq!(
        hash(""),
        hash(r#", "updated_at": 5, "blockers": ["x"], "tags": ["y"], "files": [], "details": """#)
    );
    assert_eq!(hash(r#", "files": {"a": 1, "b": 2}"#), hash(r#", "files": {"b": 2, "a": 1}"#));
    assert_ne!(hash(""), hash(r#", "description": "more""#));
    assert_ne!(hash(""), hash(r#", "steps": ["more"]"#));
}

#[test]
fn an_edit_made_since_the_file_was_read_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("to-do.json");
    std::fs::write(&path, file(&[&task("A", "")])).unwrap();
    let mut task_file = TaskFile::open(folder.path(), &ProjectPath::default_task_file(), false);
    let done =
        TaskSpec { status: Status::Done, ..task_file.document().unwrap().unwrap().backlog.tasks.remove(0) };
    let edit = TaskFileEdit::Update { purpose: None, changed: vec![done], added: Vec::new() };

    let edited = format!("\u{feff}{}", file(&[&task("A", ""), &task("B", "")]));
    std::fs::write(&path, &edited).unwrap();
    task_file.apply(&edit).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited);
    assert!(matches!(task_file.state(), TaskFileState::Valid(backlog) if backlog.tasks.len() == 2));

    task_file.apply(&edit).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), edited.replacen("todo", "done", 1));
}

#[test]
fn a_capital_letter_and_a_priority_in_quotes_mean_the_same() {
    let clean = file(&[&task("A", "")]);
    assert_eq!(
        read(&clean.replace("todo", "Todo").replace(": 1", r#": "1""#)).unwrap().tasks,
        read(&clean).unwrap().tasks
    );
}

#[test]
fn a_file_as_it_is_typed_reads_like_a_clean_one_and_keeps_every_byte() {
    let clean = file(&[&task("A", r#", "details": "a://b /* c */""#)]).replace(": 1", ": 3");
    let mut expected = read(&clean).unwrap().tasks;
    let typed = [
        clean.replace("\"}", "\",},"),
        format!("// Mine.\n{}", clean.replace(" \"status", " /* soon */ \"status")),
        format!("Here it is:\r\n\r\n```json\r\n{clean}\r\n```\r\nThen:\n```sh\nlooper\n```\n"),
        clean.replace("\"title\": \"t\"", "title: 't'"),
        clean.replace(": 3", ": 3.0"),
        clean.replace(": 3", ": null"),
        clean.replace("\"priority\": 3, ", ""),
    ];
    typed.iter().for_each(|text| assert_eq!(read(text).unwrap().tasks, expected, "{text}"));
    expected[0].status = Status::Done;
    for text in typed {
        assert_eq!(edit::update(&text, &expected, &[]).unwrap(), text.replace("todo", "done"));
    }
    for own in ["estimate", "notes", "time", "type", "stage", "owner", "started_at", "createdAt", "uid"] {
        let tasks = read(&file(&[&task("A", &format!(r#", "{own}": "x""#))])).unwrap().tasks;
        assert_eq!(tasks[0].contract.other[own], "x");
    }
}

#[test]
fn random_task_files_lose_nothing_when_they_are_written_to() {
    const PIECES: &[&str] = &["a", " ", "\n", "\r", "\"", "\\", "é", "🚀", "\u{1b}", "\u{2028}", "}", "//"];
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut words =
            || (0..rng.usize(1..6)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>();
        let mut spec = |number| {
            let contract = crate::model::Contract {
                title: words() + "t",
                details: words(),
                steps: vec![words()],
                other: [("files".into(), words().into())].into(),
            };
            TaskSpec {
                id: TaskId(format!("{}{number}", words())),
                contract,
                priority: 3,
                tags: vec![words()],
                ..TaskSpec::default()
            }
        };
        let (tasks, added) = ([0, 1, 2].map(&mut spec), [spec(3)]);
        let rendered = edit::render(&Default::default(), &tasks);
        let compact = serde_json::from_str::<serde_json::Value>(&rendered).unwrap().to_string();
        let obstacle = Obstacle { blockers: vec![words()], unblock_when: words() };
        let blocked = [TaskSpec { status: Status::Blocked, obstacle, ..tasks[seed as usize % 3].clone() }];
        for text in [rendered.replace('\n', "\r\n"), rendered.replace("\n  ", "\n\t"), compact, rendered] {
            assert_eq!(read(&text).unwrap().tasks, tasks, "seed {seed}");
            let written = edit::update(&text, &blocked, &added).unwrap();
            assert!(
                [&blocked[0], &added[0]].iter().all(|spec| read(&written).unwrap().tasks.contains(spec)),
                "seed {seed}"
            );
            let done = tasks.clone().map(|spec| TaskSpec { status: Status::Done, ..spec });
            assert_eq!(edit::update(&text, &done, &[]).unwrap(), text.replace("todo", "done"), "seed {seed}");
            assert_eq!(
                read(&edit::update(&written, &tasks, &[]).unwrap()).unwrap().tasks,
                [&tasks[..], &added].concat(),
                "seed {seed}"
            );
        }
    }
}
