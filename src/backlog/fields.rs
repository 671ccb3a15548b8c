//! Typed access to one JSON object of the task file, with errors that name the file, the line and the task.

use std::collections::{BTreeMap, HashSet};

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;

use crate::model::{Problem, Result, text};

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub allow_unknown_fields: bool,
}

impl Source<'_> {
    pub fn line_of(&self, node: &impl Ranged) -> usize {
        self.text.bytes().take(node.start()).filter(|&byte| byte == b'\n').count() + 1
    }

    pub fn problem(&self, node: &impl Ranged, cause: &str, remedy: impl Into<String>) -> Problem {
        Problem::new(format!("{}:{}: {cause}", self.name, self.line_of(node)), remedy)
    }
}

pub struct Fields<'a> {
    pub source: Source<'a>,
    pub object: &'a Object<'a>,
    /// Starts each message, as in `task "T1": `.
    pub subject: String,
}

impl<'a> Fields<'a> {
    pub fn problem(&self, node: &impl Ranged, cause: &str, remedy: impl Into<String>) -> Problem {
        self.source.problem(node, &format!("{}{cause}", self.subject), remedy)
    }

    /// Returns the names that are the user's own. A slip for one of `meanings` would lose what it says, and is refused.
    pub fn check_names(&self, known: &[&str], meanings: &[(&str, &[&str])]) -> Result<Vec<&'a str>> {
        let (mut seen, mut own) = (HashSet::new(), Vec::new());
        for property in &self.object.properties {
            let name = property.name.as_str();
            if !seen.insert(name) {
                return Err(self.problem(
                    property,
                    &format!("the field {name:?} appears twice"),
                    "Remove one of them.",
                ));
            }
            if known.contains(&name) {
                continue;
            }
            let is_meant = |(field, synonyms): &&(&str, &[&str])| {
                let may_be_missed = !REQUIRED.contains(field) || self.get(field).is_none();
                may_be_missed && [field].into_iter().chain(*synonyms).any(|word| is_slip_for(name, word))
            };
            match meanings.iter().find(is_meant).filter(|_| !self.source.allow_unknown_fields) {
                Some((meant, _)) => {
                    let remedy = format!(
                        "Did you mean \"{meant}\"? To keep it as it is, pass --allow-unknown-fields."
                    );
                    return Err(self.problem(property, &format!("unknown field {name:?}"), remedy));
                }
                None => own.push(name),
            }
        }
        Ok(own)
    }

    /// A null counts as left out.
    pub fn get(&self, name: &str) -> Option<&'a ObjectProp<'a>> {
        self.object.get(name).filter(|property| !matches!(property.value, Value::NullKeyword(_)))
    }

    /// Reads a field with `convert`; `expected` describes what that accepts.
    pub fn optional<T>(
        &self,
        name: &str,
        expected: &str,
        convert: impl Fn(&'a Value<'a>) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(property) = self.get(name) else { return Ok(None) };
        convert(&property.value).map(Some).ok_or_else(|| {
            let found = text::headline(property.value.text(self.source.text));
            self.problem(property, &format!("{name} cannot be {found}"), format!("Make it {expected}."))
        })
    }

    pub fn required<T>(
        &self,
        name: &str,
        expected: &str,
        convert: impl Fn(&'a Value<'a>) -> Option<T>,
    ) -> Result<T> {
        self.optional(name, expected, convert)?.ok_or_else(|| {
            self.problem(
                self.object,
                &format!("the field \"{name}\" is missing"),
                format!("Add it, as {expected}."),
            )
        })
    }

    pub fn text(&self, name: &str) -> Result<String> {
        Ok(self.optional(name, "text in double quotes", as_text)?.unwrap_or_default())
    }

    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let convert = |value: &Value| value.as_array()?.elements.iter().map(as_text).collect();
        Ok(self.optional(name, r#"a list of texts, such as ["a", "b"]"#, convert)?.unwrap_or_default())
    }

    /// Every field that is not empty and not one of `interpreted`.
    pub fn others(&self, interpreted: &[&str]) -> BTreeMap<String, serde_json::Value> {
        let is_empty = |value: &serde_json::Value| {
            value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
        };
        let others =
            self.object.properties.iter().filter(|property| !interpreted.contains(&property.name.as_str()));
        others
            .map(|property| (property.name.as_str().to_owned(), property.value.clone().into()))
            .filter(|(_, value)| !is_empty(value))
            .collect()
    }
}

pub fn as_text(value: &Value) -> Option<String> {
    Some(value.as_string_lit()?.value.to_string())
}

/// Beside one of these, a similar name cannot have been meant for it.
const REQUIRED: &[&str] = &["id", "title", "status", "tasks"];

fn is_slip_for(name: &str, word: &str) -> bool {
    let [name, word] = [name, word].map(|text| text.to_lowercase().replace(['_', '-', ' '], ""));
    strsim::damerau_levenshtein(&name, &word) <= if word.len() > 8 { 2 } else { 1 }
}
