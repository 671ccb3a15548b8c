//! One object of another tool's file. Its fields are taken out one by one, and the rest becomes text for the worker.

use serde_json::{Map, Value};

use crate::model::Purpose;

#[derive(Clone, Default)]
pub struct Record(pub Map<String, Value>);

impl Record {
    /// Mere text is taken for a title. `place` names the value in the error.
    pub fn of(value: &Value, place: impl FnOnce() -> String) -> Result<Self, String> {
        match value {
            Value::Object(fields) => Ok(Self(fields.clone())),
            Value::String(_) => Ok(Self([("title".to_owned(), value.clone())].into_iter().collect())),
            _ => Err(format!("{} is not an object", place())),
        }
    }

    /// The first of these fields that is there.
    pub fn take(&mut self, names: &[&str]) -> Option<Value> {
        names.iter().find_map(|name| self.0.shift_remove(*name).filter(|value| !value.is_null()))
    }

    /// Text, or a number as it is written. Absent if it is blank.
    pub fn word(&mut self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| Some(as_word(&self.take(&[name])?)).filter(|word| !word.is_empty()))
    }

    /// One word counts as a list of one.
    pub fn words(&mut self, names: &[&str]) -> Vec<String> {
        let items = match self.take(names) {
            Some(Value::Array(items)) => items,
            one => Vec::from_iter(one),
        };
        items.iter().filter(|item| !item.is_null()).map(as_word).filter(|word| !word.is_empty()).collect()
    }

    /// The date on which it was set counts as yes.
    pub fn flag(&mut self, names: &[&str]) -> Option<bool> {
        let is_date =
            |word: &str| word.get(..10).is_some_and(|start| start.parse::<jiff::civil::Date>().is_ok());
        self.word(names)
            .map(|word| matches!(word.to_lowercase().as_str(), "true" | "yes" | "1") || is_date(&word))
    }

    pub fn dependencies(&mut self) -> Vec<String> {
        DEPENDENCIES.iter().flat_map(|name| self.words(&[name])).collect()
    }

    /// `first`, and then a paragraph for each field that is left. Times are not kept: a tool renews them without asking for more.
    pub fn into_text(self, first: impl IntoIterator<Item = String>) -> String {
        let is_time = |name: &str| ["_at", "At", "_date"].iter().any(|ending| name.ends_with(ending));
        let labelled =
            self.0.into_iter().filter(|(name, _)| !is_time(name)).filter_map(|(name, value)| match value {
                Value::String(text) => (!text.trim().is_empty()).then(|| format!("{name}: {text}")),
                Value::Array(items) if items.is_empty() => None,
                Value::Null => None,
                other => Some(format!("{name}: {other}")),
            });
        first
            .into_iter()
            .filter(|text| !text.trim().is_empty())
            .chain(labelled)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub fn into_purpose(self, goal: Option<String>) -> Purpose {
        let description = Some(self.into_text([])).filter(|text| !text.is_empty());
        Purpose {
            goal: goal.unwrap_or_default(),
            other: description.into_iter().map(|text| ("description".into(), text.into())).collect(),
            ..Purpose::default()
        }
    }
}

pub const DEPENDENCIES: [&str; 8] =
    ["dependencies", "depends", "depend_on", "deps", "dependsOn", "depends_on", "blockedBy", "blocked_by"];

fn as_word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// Whether any of `items` has one of these fields.
pub fn any_has(items: &[Value], names: &[&str]) -> bool {
    items.iter().any(|item| names.iter().any(|name| item.get(name).is_some_and(|value| !value.is_null())))
}
