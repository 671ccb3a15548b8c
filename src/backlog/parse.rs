//! Reads a task file, or says exactly what is wrong with it.

use jsonc_parser::ast::Value;
use jsonc_parser::{CollectOptions, parse_to_ast};

use super::document::{Document, describe};
use super::edit::render;
use super::fields::{Fields, STRICT, Source, as_text};
use crate::model::graph::{Flaw, find_flaw};
use crate::model::{
    Backlog, Contract, DEFERRED_TAG, Obstacle, PRIORITIES, Problem, Purpose, Result, Status, TaskId,
    TaskSpec, is_markdown, text,
};

/// Values are stored in the journal, whose reader refuses much deeper ones.
const DEEPEST: usize = 32;

const FILE_FIELDS: &[&str] = &["schema_version", "$schema", "goal", "source_files", "tasks"];
const FILE_NOTES: &[&str] = &["project", "description", "reference"];
const TASK_FIELDS: &[&str] = &[
    "id",
    "title",
    "priority",
    "status",
    "details",
    "steps",
    "depends_on",
    "blockers",
    "unblock_when",
    "tags",
    "created_at",
    "updated_at",
];
const TASK_NOTES: &[&str] = &["files", "description", "reference"];

pub fn parse(source: Source) -> Result<Document> {
    const SHAPE: &str =
        r#"Start from {"schema_version": 1, "tasks": []}, or delete the file to have it planned."#;
    if is_markdown(source.name) {
        return super::checklist::parse(source.name, source.text);
    }
    let parsed = parse_to_ast(source.text, &CollectOptions::default(), &STRICT).map_err(|error| {
        let (line, column) = (error.line_display(), error.column_display());
        Problem::new(
            format!("{}:{line}:{column}: invalid JSON: {}", source.name, error.kind()),
            "Correct the JSON there.",
        )
    })?;
    let root = parsed.value.ok_or_else(|| Problem::new(format!("{} is empty", source.name), SHAPE))?;
    let object =
        root.as_object().ok_or_else(|| source.problem(&root, "the file is not a JSON object", SHAPE))?;
    if let Some(deep) = too_deep(&root, DEEPEST) {
        return Err(source.problem(
            deep,
            &format!("values are nested more than {DEEPEST} deep"),
            "Flatten them.",
        ));
    }
    let file = Fields { source, object, subject: String::new() };
    file.optional("schema_version", "1, the only version that this Looper reads", |value| {
        let version = as_text(value).or_else(|| Some(value.as_number_lit()?.value.to_owned()))?;
        matches!(version.as_str(), "1" | "1.0").then_some(())
    })?;
    if object.get("userStories").or(object.get("master")).is_some() && object.get("tasks").is_none() {
        return Err(source.problem(
            &root,
            "this is another tool's backlog",
            format!("Convert it with `looper import {}`.", text::as_argument(source.name)),
        ));
    }
    file.check_names(&[FILE_FIELDS, FILE_NOTES].concat())?;
    let purpose = Purpose {
        goal: file.text("goal")?,
        source_files: file.texts("source_files")?,
        other: file.others(FILE_FIELDS),
        ..Purpose::default()
    };

    let items = &file.required("tasks", "a list of tasks", Value::as_array)?.elements;
    super::limits::require_few_enough(source.name, items.len())?;
    let tasks = items
        .iter()
        .enumerate()
        .map(|(index, item)| task(source, index, item))
        .collect::<Result<Vec<_>>>()?;
    if let Some(flaw) = find_flaw(&tasks) {
        return Err(locate(source, items, &tasks, &flaw));
    }
    Ok(Document {
        backlog: Backlog { purpose, tasks, text: source.text.into() },
        raw_tasks: items.iter().map(|item| item.clone().into()).collect(),
    })
}

/// A stored copy of a task file, if it is a valid one.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Option<Backlog> {
    let text = text::decode(name, bytes).ok()?;
    parse(Source { name, text: &text, allow_unknown_fields: true }).ok().map(|document| document.backlog)
}

fn too_deep<'a>(value: &'a Value<'a>, levels: usize) -> Option<&'a Value<'a>> {
    match value {
        _ if levels == 0 => Some(value),
        Value::Array(array) => array.elements.iter().find_map(|item| too_deep(item, levels - 1)),
        Value::Object(object) => {
            object.properties.iter().find_map(|property| too_deep(&property.value, levels - 1))
        }
        _ => None,
    }
}

fn task<'a>(source: Source<'a>, index: usize, item: &'a Value<'a>) -> Result<TaskSpec> {
    let position = format!("task number {}", index + 1);
    let object = item.as_object().ok_or_else(|| {
        source.problem(
            item,
            &format!("{position} is not an object"),
            "Write it with an id, a title, a priority and a status.",
        )
    })?;
    let name = object.get_string("id").map_or(position, |id| format!("task {:?}", id.value));
    let fields = Fields { source, object, subject: format!("{name}: ") };
    fields.check_names(&[TASK_FIELDS, TASK_NOTES].concat())?;
    let some_text = |value: &Value| as_text(value).filter(|text| !text.trim().is_empty());
    let spec = TaskSpec {
        id: TaskId(fields.required("id", "some text in double quotes", some_text)?),
        contract: Contract {
            title: fields.required("title", "some text in double quotes", some_text)?,
            details: fields.text("details")?,
            steps: fields.texts("steps")?,
            other: fields.others(TASK_FIELDS),
        },
        priority: fields.required("priority", "a number from 1 (first) to 5", |value| {
            let digits = as_text(value).or_else(|| Some(value.as_number_lit()?.value.to_owned()))?;
            digits.trim().parse().ok().filter(|priority| PRIORITIES.contains(priority))
        })?,
        status: fields.required("status", r#""todo", "doing", "blocked" or "done""#, |value| {
            Status::named(&as_text(value)?.trim().to_lowercase())
        })?,
        depends_on: fields.texts("depends_on")?.into_iter().map(TaskId).collect(),
        position: None,
        tags: fields.texts("tags")?,
        obstacle: Obstacle {
            blockers: fields.texts("blockers")?,
            unblock_when: fields.text("unblock_when")?,
        },
    };
    if spec.has_tag(DEFERRED_TAG)
        && spec.status != Status::Done
        && spec.obstacle.unblock_when.trim().is_empty()
    {
        let cause = format!("{name}: it is tagged {DEFERRED_TAG}, but has no unblock_when");
        return Err(source.problem(
            item,
            &cause,
            "Say in unblock_when what it waits for, or remove the tag.",
        ));
    }
    Ok(spec)
}

fn locate(source: Source, items: &[Value], tasks: &[TaskSpec], flaw: &Flaw) -> Problem {
    let (task, field, remedy) = match flaw {
        Flaw::DuplicateId { task, first } => (
            *task,
            "id",
            format!("Give it another id; the first is on line {}.", source.line_of(&items[*first])),
        ),
        Flaw::UnknownDependency { task, dependency } => {
            let others = tasks.iter().map(|spec| spec.id.0.as_str()).filter(|id| *id != tasks[*task].id.0);
            let meant = text::nearest(&dependency.0, others)
                .map(|id| format!("Did you mean {id:?}? "))
                .unwrap_or_default();
            (*task, "depends_on", format!("{meant}Add that task, or take it out of depends_on."))
        }
        Flaw::Cycle { task, .. } => (*task, "depends_on", "Remove one of these dependencies.".to_owned()),
    };
    let item = &items[task];
    let node = item.as_object().and_then(|object| object.get(field)).map_or(item, |property| &property.value);
    source.problem(node, &describe(tasks, flaw), remedy)
}

/// Holds tasks from another source, such as the planner, to the task file's own rules.
pub fn check_tasks(tasks: &[TaskSpec]) -> Result<(), String> {
    let text = render(&Purpose::default(), tasks);
    let parsed = parse(Source { name: "", text: &text, allow_unknown_fields: true });
    // The line is one of a file that nobody has seen.
    parsed.map(drop).map_err(|problem| {
        let cause = problem.cause.split_once(": ").map_or(problem.cause.as_str(), |(_, cause)| cause);
        cause.to_owned()
    })
}

#[test]
fn the_published_schema_has_the_fields_that_are_read() {
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../docs/schemas/task-file.json")).unwrap();
    let names = |object: &serde_json::Value| {
        object["properties"].as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(names(&schema), [FILE_FIELDS, FILE_NOTES].concat());
    assert_eq!(names(&schema["$defs"]["task"]), [TASK_FIELDS, TASK_NOTES].concat());
}
