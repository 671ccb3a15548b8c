//! Converts other tools' backlogs. What Looper has no field for goes into a description, so no word is lost.

mod ralph;
mod task_master;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::parse::check_tasks;
use super::{checklist, limits};
use crate::model::{Backlog, Problem, Purpose, Result, Status, TaskSpec, is_markdown};

type Fields = Map<String, Value>;

pub struct Converted {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
    /// Task Master's other lists.
    pub tags_left_out: Vec<String>,
}

/// As a number or as text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number or some text")]
enum Word {
    Number(serde_json::Number),
    Text(String),
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.trim().fmt(f),
        }
    }
}

pub fn convert(name: &str, content: &str, tag: Option<&str>) -> Result<Converted> {
    let refuse = |why: String| {
        Problem::new(
            format!("cannot import {name}: {why}"),
            "Correct that. Looper imports a Ralph prd.json, a Task Master tasks.json or a Markdown checklist.",
        )
    };
    let converted = if is_markdown(name)
        || !(name.ends_with(".json") || content.trim_start().starts_with('{'))
    {
        of_checklist(checklist::parse(name, content)?.backlog)
    } else {
        let file: Fields =
            serde_json::from_str(content).map_err(|error| refuse(format!("invalid JSON: {error}")))?;
        if file.contains_key("schema_version") {
            return Err(Problem::new(
                format!("{name} is a task file of Looper's already"),
                "Run it with `looper FILE`.",
            ));
        }
        if file.contains_key("userStories") { ralph::convert(file) } else { task_master::convert(file, tag) }
            .map_err(refuse)?
    };
    limits::require_few_enough(name, converted.tasks.len())?;
    if converted.tasks.is_empty() {
        return Err(refuse("it has no task".into()));
    }
    check_tasks(&converted.tasks).map_err(refuse).map(|()| converted)
}

fn of_checklist(Backlog { mut purpose, mut tasks, .. }: Backlog) -> Converted {
    let document = std::mem::take(&mut purpose.document);
    purpose.other.extend((!document.is_empty()).then(|| ("description".into(), document.into())));
    chain(tasks.iter_mut().filter(|task| task.position.is_some()));
    Converted { purpose, tasks, tags_left_out: Vec::new() }
}

/// Makes each task wait for the last unfinished one before it.
fn chain<'t>(tasks: impl Iterator<Item = &'t mut TaskSpec>) {
    let mut previous = None;
    for task in tasks {
        task.depends_on.clear();
        if task.status != Status::Done {
            task.depends_on.extend(previous.replace(task.id.clone()));
        }
    }
}

fn typed<T: DeserializeOwned>(mut fields: Fields) -> Result<T, String> {
    fn drop_nulls(fields: &mut Fields) {
        fields.retain(|_, value| !value.is_null());
        fields
            .values_mut()
            .filter_map(Value::as_array_mut)
            .flatten()
            .filter_map(Value::as_object_mut)
            .for_each(drop_nulls);
    }
    drop_nulls(&mut fields);
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| error.to_string())
}

/// `first`, and then a paragraph for each field that says anything.
fn paragraphs(first: impl IntoIterator<Item = String>, fields: Fields) -> String {
    let labelled = fields.into_iter().filter_map(|(name, value)| match value {
        Value::String(text) => (!text.trim().is_empty()).then(|| format!("{name}: {text}")),
        Value::Array(items) if items.is_empty() => None,
        other => Some(format!("{name}: {other}")),
    });
    first.into_iter().filter(|text| !text.trim().is_empty()).chain(labelled).collect::<Vec<_>>().join("\n\n")
}

fn purpose(goal: String, others: Fields) -> Purpose {
    let description = Some(paragraphs([], others)).filter(|text| !text.is_empty());
    Purpose {
        goal,
        other: description.into_iter().map(|text| ("description".into(), text.into())).collect(),
        ..Purpose::default()
    }
}
