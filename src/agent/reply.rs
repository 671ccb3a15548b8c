//! Finds the reply in an agent's final message and validates it. No CLI is trusted to have done that.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Deserializer, Value, json};

use crate::model::secrets::{MASK, Masker};
use crate::model::{AskReply, Diagnosis, Plan, Result, Review, WorkReply};

pub trait Reply: DeserializeOwned + JsonSchema {
    /// Fields may be left out, but an object with none of these is some other JSON, such as an error.
    const IDENTIFYING_FIELDS: &[&str];

    /// Checks the rules that the reply's type cannot express.
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }

    /// For a reply that is nothing but words.
    fn from_prose(_text: String) -> Option<Self> {
        None
    }
}

impl Reply for AskReply {
    const IDENTIFYING_FIELDS: &[&str] = &["answer", "summary"];

    fn from_prose(text: String) -> Option<Self> {
        (!text.is_empty()).then_some(Self { answer: text })
    }
}

impl Reply for Plan {
    const IDENTIFYING_FIELDS: &[&str] =
        &["goal", "source_files", "tasks", "setup", "verify", "cache", "scopes"];

    fn validate(&self) -> Result<(), String> {
        runnable([&self.setup, &self.verify].into_iter().chain(self.scopes.iter().map(|scope| &scope.verify)))
    }
}

impl Reply for WorkReply {
    const IDENTIFYING_FIELDS: &[&str] = &["status"];
}

impl Reply for Diagnosis {
    const IDENTIFYING_FIELDS: &[&str] = &["verdict"];

    fn validate(&self) -> Result<(), String> {
        runnable([&self.setup, &self.verify])
    }
}

/// A command in which something was masked would no longer do what its author meant.
fn runnable<'a>(commands: impl IntoIterator<Item = &'a String>) -> Result<(), String> {
    match commands.into_iter().find(|command| command.contains(MASK)) {
        Some(command) => {
            Err(format!("a command holds a secret's value, so name its variable instead: {command}"))
        }
        None => Ok(()),
    }
}

impl Reply for Review {
    const IDENTIFYING_FIELDS: &[&str] = &["complete", "findings"];

    fn validate(&self) -> Result<(), String> {
        match self.findings.iter().position(|finding| finding.title.trim().is_empty()) {
            Some(index) => Err(format!("findings[{index}] has no title")),
            None => Ok(()),
        }
    }
}

/// Masks secrets too, so that none reaches the journal or the task file by way of a reply.
pub fn parse_reply<R: Reply>(text: &str, masker: &Masker) -> Result<R, String> {
    parse_object(text, masker).or_else(|problem| R::from_prose(masker.text(text.trim())).ok_or(problem))
}

fn parse_object<R: Reply>(text: &str, masker: &Masker) -> Result<R, String> {
    let (mut object, _) = last_object(text).ok_or("the output holds no JSON object")?;
    if object != json!({}) && R::IDENTIFYING_FIELDS.iter().all(|field| object.get(field).is_none()) {
        return Err(format!(
            "the last JSON object lacks the reply's fields ({})",
            R::IDENTIFYING_FIELDS.join(", ")
        ));
    }
    drop_nulls(&mut object);
    masker.json(&mut object);
    let reply: R = serde_path_to_error::deserialize(object).map_err(|error| error.to_string())?;
    reply.validate()?;
    Ok(reply)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The last JSON object that is not inside another, and the text after it.
pub fn last_object(text: &str) -> Option<(Value, &str)> {
    // A broken object may hide the start of a whole one, so its text is read again. That is bounded, since each of a
    // million opening braces would otherwise be read to the end.
    let (mut rest, mut last, mut may_reread) = (text, None, 1_usize << 20);
    while let Some(start) = rest.find('{') {
        rest = &rest[start..];
        if !rest[1..].trim_start().starts_with(['"', '}']) {
            rest = &rest[1..];
            continue;
        }
        let mut values = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let length = match values.next()? {
            Ok(_) => {
                last = Some(rest.split_at(values.byte_offset()));
                values.byte_offset()
            }
            // Cut off: whatever follows is a part of it, and a part must not pass for a reply.
            Err(error) if error.is_eof() => return None,
            Err(error) => {
                let lines = rest.split_inclusive('\n').take(error.line().saturating_sub(1));
                let read = lines.map(str::len).sum::<usize>() + error.column();
                may_reread = may_reread.saturating_sub(read);
                if may_reread > 0 { 1 } else { rest.floor_char_boundary(read.saturating_sub(1)).max(1) }
            }
        };
        rest = &rest[length..];
    }
    last.and_then(|(object, after)| Some((serde_json::from_str(object).ok()?, after)))
}

pub fn ends_in_reply<R: Reply>(text: &str, masker: &Masker) -> bool {
    let is_last =
        |(object, after): (Value, &str)| object != json!({}) && after.trim().trim_matches('`').is_empty();
    last_object(text).is_some_and(is_last) && parse_object::<R>(text, masker).is_ok()
}

/// One schema for both CLIs: no `$schema`, which Claude refuses, and OpenAI's strict rules, under which
/// every property is required and no other is allowed.
pub fn schema<R: Reply>() -> String {
    let strict = RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["title", "default", "format"] {
            schema.remove(keyword);
        }
        if let Some(properties) = schema.get("properties").and_then(Value::as_object) {
            let names: Value = properties.keys().cloned().collect();
            schema.insert("required".into(), names);
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    let settings = SchemaSettings::draft07().with_transform(strict).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<R>().to_value().to_string()
}
