//! Writes task files. An existing one is edited in place, so its order, layout and other fields stay.

use std::collections::{HashMap, HashSet};

use jsonc_parser::cst::{CstInputValue, CstObject};
use serde_json::{Map, Value, json};

use super::json_text;
use crate::model::{Backlog, FinishedBacklog, Purpose, TaskSpec};

pub fn render(purpose: &Purpose, tasks: &[TaskSpec]) -> String {
    let mut file = Map::new();
    file.insert("schema_version".into(), json!(1));
    file.insert("goal".into(), json!(purpose.goal));
    file.insert("source_files".into(), json!(purpose.source_files));
    file.extend(purpose.other.clone());
    file.insert("tasks".into(), tasks.iter().map(task_json).collect());
    format!("{:#}\n", Value::Object(file))
}

pub fn task_json(spec: &TaskSpec) -> Value {
    let required = [
        ("id", json!(spec.id)),
        ("title", json!(spec.contract.title)),
        ("priority", json!(spec.priority)),
        ("status", json!(spec.status)),
    ];
    let optional = [
        ("details", json!(spec.contract.details)),
        ("steps", json!(spec.contract.steps)),
        ("depends_on", json!(spec.depends_on)),
        ("tags", json!(spec.tags)),
    ];
    let optional = optional.into_iter().chain(obstacle_fields(spec)).filter(|(_, value)| !is_empty(value));
    let fields = required.into_iter().chain(optional).map(|(name, value)| (name.to_owned(), value));
    Value::Object(fields.chain(spec.contract.other.clone()).collect())
}

fn obstacle_fields(spec: &TaskSpec) -> [(&'static str, Value); 2] {
    [("blockers", json!(spec.obstacle.blockers)), ("unblock_when", json!(spec.obstacle.unblock_when))]
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

/// Sets the status and obstacle of `changed` tasks and appends `added` ones. `text` must be a valid file.
pub fn update(text: &str, changed: &[TaskSpec], added: &[TaskSpec]) -> Option<String> {
    json_text::edit(text, |root| {
        let tasks = root.object_value()?.array_value("tasks")?;
        let changed: HashMap<_, _> = changed.iter().map(|spec| (spec.id.0.as_str(), spec)).collect();
        for task in tasks.elements().iter().filter_map(|element| element.as_object()) {
            let id = task.get("id")?.to_serde_value()?;
            if let Some(spec) = changed.get(id.as_str()?) {
                set(&task, "status", json!(spec.status));
                for (name, value) in obstacle_fields(spec) {
                    set(&task, name, value);
                }
            }
        }
        for spec in added {
            tasks.append(input(task_json(spec)));
        }
        Some(())
    })
}

pub fn set_purpose(text: &str, purpose: &Purpose) -> Option<String> {
    json_text::edit(text, |root| {
        let file = root.object_value()?;
        for (name, value) in [("goal", json!(purpose.goal)), ("source_files", json!(purpose.source_files))] {
            match file.get(name) {
                Some(property) => property.set_value(input(value)),
                None => insert_above_tasks(&file, name, value),
            }
        }
        Some(())
    })
}

/// Takes out the goal and the tasks that are `finished`, and every dependency on those. `backlog` is what `text` holds.
pub fn clear(text: &str, backlog: &Backlog, finished: &FinishedBacklog) -> Option<String> {
    let gone: HashSet<_> =
        backlog.tasks.iter().filter(|spec| finished.has_task(spec)).map(|spec| &spec.id).collect();
    let mut left = backlog.tasks.clone();
    left.retain(|spec| !gone.contains(&spec.id));
    left.iter_mut().for_each(|spec| spec.depends_on.retain(|id| !gone.contains(id)));
    json_text::edit(&set_tasks(text, &backlog.tasks, &left)?, |root| {
        if finished.has_goal(&backlog.purpose) {
            root.object_value()?.get("goal")?.set_value(input(json!("")));
        }
        Some(())
    })
}

/// Sets a field of the file, above its tasks. An empty value removes it.
pub fn set_field(text: &str, name: &str, value: Value) -> Option<String> {
    json_text::edit(text, |root| {
        let file = root.object_value()?;
        match file.get(name) {
            Some(_) => set(&file, name, value),
            None if is_empty(&value) => {}
            None => insert_above_tasks(&file, name, value),
        }
        Some(())
    })
}

/// Makes the file's tasks `wanted`, and touches only those that differ from `found`, which is what `text` holds.
pub fn set_tasks(text: &str, found: &[TaskSpec], wanted: &[TaskSpec]) -> Option<String> {
    json_text::edit(text, |root| {
        let tasks = root.object_value()?.array_value("tasks")?;
        let mut left: HashMap<_, _> = wanted.iter().map(|spec| (&spec.id, spec)).collect();
        for (element, old) in tasks.elements().into_iter().zip(found) {
            let task = element.as_object()?;
            let Some(new) = left.remove(&old.id) else {
                task.remove();
                continue;
            };
            let [old, new] = [old, new].map(task_json);
            for name in old.as_object()?.keys().chain(new.as_object()?.keys()) {
                if old[name] != new[name] {
                    set(&task, name, new[name].clone());
                }
            }
        }
        for spec in wanted.iter().filter(|spec| left.contains_key(&spec.id)) {
            tasks.append(input(task_json(spec)));
        }
        Some(())
    })
}

/// The tasks are usually the last field, and long.
fn insert_above_tasks(file: &CstObject, name: &str, value: Value) {
    file.insert(file.properties().len().saturating_sub(1), name, input(value));
}

fn set(task: &CstObject, name: &str, value: Value) {
    let property = task.get(name);
    let old = property.as_ref().and_then(|property| property.to_serde_value()).unwrap_or_default();
    if old == value || (is_empty(&old) && is_empty(&value)) {
        return;
    }
    match property {
        Some(property) if is_empty(&value) => property.remove(),
        Some(property) => property.set_value(input(value)),
        None => drop(task.append(name, input(value))),
    }
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(name, value)| (name, input(value))).collect())
        }
    }
}
