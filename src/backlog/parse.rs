//! Reads a task file, or says exactly what is wrong with it.

use std::collections::BTreeSet;

use jsonc_parser::ast::{Object, Value};

use super::document::{Document, describe};
use super::edit::render;
use super::fields::{Fields, Source, as_text};
use super::json_text;
use super::reading::Reading;
use crate::model::graph::{Flaw, find_flaw};
use crate::model::{
    Backlog, Contract, DEFERRED_TAG, MIDDLE_PRIORITY, Obstacle, PRIORITIES, Problem, ProjectPath, Purpose,
    Result, Status, TASK_NOTES, TaskId, TaskSpec, is_markdown, text,
};

/// Values are stored in the journal, whose reader refuses much deeper ones.
const DEEPEST: usize = 32;

const FILE_FIELDS: &[&str] = &["schema_version", "$schema", "goal", "source_files", "imported_from", "tasks"];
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

/// The fields that change what Looper does, each with other words that people use for it.
const FILE_MEANINGS: &[(&str, &[&str])] =
    &[("tasks", &[]), ("goal", &[]), ("source_files", &[]), ("schema_version", &[])];
const TASK_MEANINGS: &[(&str, &[&str])] = &[
    ("id", &[]),
    ("title", &[]),
    ("status", &["state"]),
    ("priority", &["prio"]),
    ("details", &[]),
    ("steps", &[]),
    ("depends_on", &["depends", "dependency", "dependencies", "deps", "blocked_by"]),
    ("blockers", &[]),
    ("unblock_when", &[]),
    ("tags", &[]),
];

pub fn parse(source: Source) -> Result<Document> {
    const SHAPE: &str =
        r#"Start from {"schema_version": 1, "tasks": []}, or delete the file to have it planned."#;
    if is_markdown(source.name) {
        return super::checklist::parse(source.name, source.text);
    }
    let (whole, json) = (source.text, json_text::without_fence(source.text));
    let source = Source { text: &json, ..source };
    let root = json_text::parse(source.name, &json)?
        .ok_or_else(|| Problem::new(format!("{} is empty", source.name), SHAPE))?;
    if root.as_array().is_some() || root.as_object().is_some_and(is_another_tools) {
        let remedy = "Give it another name, and run `looper NAME`, which imports it.";
        return Err(source.problem(&root, "this looks like another tool's backlog", remedy));
    }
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
    let mut own_keys =
        BTreeSet::from_iter(file.check_names(&[FILE_FIELDS, FILE_NOTES].concat(), FILE_MEANINGS)?);
    let purpose = Purpose {
        goal: file.text("goal")?,
        source_files: file.texts("source_files")?,
        imported_from: object
            .get_object("imported_from")
            .and_then(|origin| ProjectPath::parse(&origin.get_string("file")?.value)),
        other: file.others(FILE_FIELDS),
        ..Purpose::default()
    };

    let items = &file.required("tasks", "a list of tasks", Value::as_array)?.elements;
    super::limits::require_few_enough(source.name, items.len())?;
    let tasks = items
        .iter()
        .enumerate()
        .map(|(index, item)| task(source, index, item, &mut own_keys))
        .collect::<Result<Vec<_>>>()?;
    if let Some(flaw) = find_flaw(&tasks) {
        return Err(locate(source, items, &tasks, &flaw));
    }
    let mut reading = Reading::of("a task file");
    own_keys.iter().for_each(|key| reading.remark("Keys of your own, which agents are shown", key));
    Ok(Document {
        reading,
        raw_tasks: items.iter().zip(&tasks).map(|(item, spec)| as_if_clean(item, spec)).collect(),
        backlog: Backlog { purpose, tasks, text: whole.into() },
    })
}

fn as_if_clean(item: &Value, spec: &TaskSpec) -> serde_json::Value {
    let mut task = serde_json::Value::from(item.clone());
    (task["priority"], task["status"]) = (spec.priority.into(), spec.status.name().into());
    task
}

fn is_another_tools(file: &Object) -> bool {
    file.get("tasks").is_none() && ["userStories", "master"].iter().any(|name| file.get(name).is_some())
}

/// A stored copy of a task file, if it is a valid one.
pub fn from_bytes(name: &str, bytes: &[u8]) -> Option<Backlog> {
    from_text(name, &text::decode(name, bytes).ok()?).ok()
}

pub fn from_text(name: &str, text: &str) -> Result<Backlog> {
    parse(Source { name, text, allow_unknown_fields: true }).map(|document| document.backlog)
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

fn task<'a>(
    source: Source<'a>,
    index: usize,
    item: &'a Value<'a>,
    own_keys: &mut BTreeSet<&'a str>,
) -> Result<TaskSpec> {
    let position = format!("task number {}", index + 1);
    let object = item.as_object().ok_or_else(|| {
        source.problem(
            item,
            &format!("{position} is not an object"),
            "Write it with an id, a title and a status.",
        )
    })?;
    let name = object.get_string("id").map_or(position, |id| format!("task {:?}", id.value));
    let fields = Fields { source, object, subject: format!("{name}: ") };
    own_keys.extend(fields.check_names(&[TASK_FIELDS, &TASK_NOTES].concat(), TASK_MEANINGS)?);
    let some_text = |value: &Value| as_text(value).filter(|text| !text.trim().is_empty());
    let spec = TaskSpec {
        id: TaskId(fields.required("id", "some text in double quotes", some_text)?),
        contract: Contract {
            title: fields.required("title", "some text in double quotes", some_text)?,
            details: fields.text("details")?,
            steps: fields.texts("steps")?,
            other: fields.others(TASK_FIELDS),
        },
        priority: fields
            .optional("priority", "a number from 1 (first) to 5", |value| {
                let digits = as_text(value).or_else(|| Some(value.as_number_lit()?.value.to_owned()))?;
                let number: f64 = digits.trim().parse().ok()?;
                PRIORITIES.into_iter().find(|priority| f64::from(*priority) == number)
            })?
            .unwrap_or(MIDDLE_PRIORITY),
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
    assert_eq!(names(&schema["$defs"]["task"]), [TASK_FIELDS, &TASK_NOTES].concat());
}
