//! Finds the reply in an agent's last words and validates it. No CLI is trusted to have done that.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

use crate::model::secrets::Masker;
use crate::model::{Diagnosis, Plan, Review, WorkReply};

pub trait Reply: DeserializeOwned + JsonSchema {
    /// What its type cannot say.
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

impl Reply for Plan {}
impl Reply for WorkReply {}
impl Reply for Diagnosis {}

impl Reply for Review {
    fn validate(&self) -> Result<(), String> {
        match self.findings.iter().position(|finding| finding.title.trim().is_empty()) {
            Some(index) => Err(format!("findings[{index}] has no title")),
            None => Ok(()),
        }
    }
}

/// Masks secrets too, so that none reaches the journal or the task file by way of a reply.
pub fn parse_reply<R: Reply>(text: &str, masker: &Masker) -> Result<R, String> {
    let (mut object, _) = last_object(text).ok_or("the output holds no JSON object")?;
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
    let (mut rest, mut last) = (text, None);
    while let Some(start) = rest.find('{') {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        match values.next() {
            Some(Ok(object)) => {
                rest = &rest[start + values.byte_offset()..];
                last = Some((object, rest));
            }
            // Cut off: whatever follows is a part of it, and a part must not pass for a reply.
            Some(Err(error)) if error.is_eof() && rest[start + 1..].trim_start().starts_with('"') => {
                return None;
            }
            _ => rest = &rest[start + 1..],
        }
    }
    last
}

/// Whether the output ends in something shaped like a reply.
pub fn looks_final(text: &str) -> bool {
    last_object(text).is_some_and(|(object, after)| {
        after.trim().trim_matches('`').is_empty()
            && (serde_json::from_value::<WorkReply>(object.clone()).is_ok()
                || ["verdict", "complete", "scopes", "tasks"].iter().any(|field| object.get(field).is_some()))
    })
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
