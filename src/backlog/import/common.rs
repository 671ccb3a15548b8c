//! What the converters of other tools' backlogs share.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::{Purpose, Result, Status, TaskSpec};

pub type Fields = Map<String, Value>;

pub struct Converted {
    pub purpose: Purpose,
    pub tasks: Vec<TaskSpec>,
    /// Task Master's other lists.
    pub tags_left_out: Vec<String>,
}

/// A field that may be written as a number or as text.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a number or some text")]
pub enum Word {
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

/// Makes each task wait for the last unfinished one before it.
pub fn chain<'t>(tasks: impl Iterator<Item = &'t mut TaskSpec>) {
    let mut previous = None;
    for task in tasks {
        task.depends_on.clear();
        if task.status != Status::Done {
            task.depends_on.extend(previous.replace(task.id.clone()));
        }
    }
}

pub fn typed<T: DeserializeOwned>(mut fields: Fields) -> Result<T, String> {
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
pub fn paragraphs(first: impl IntoIterator<Item = String>, fields: Fields) -> String {
    let labelled = fields.into_iter().filter_map(|(name, value)| match value {
        Value::String(text) => (!text.trim().is_empty()).then(|| format!("{name}: {text}")),
        Value::Array(items) if items.is_empty() => None,
        other => Some(format!("{name}: {other}")),
    });
    first.into_iter().filter(|text| !text.trim().is_empty()).chain(labelled).collect::<Vec<_>>().join("\n\n")
}

pub fn purpose(goal: String, others: Fields) -> Purpose {
    let description = Some(paragraphs([], others)).filter(|text| !text.is_empty());
    Purpose {
        goal,
        other: description.into_iter().map(|text| ("description".into(), text.into())).collect(),
        ..Purpose::default()
    }
}
