//! Tells what kind of plan a file or a folder holds, and converts those of other tools. What Looper has no field for goes into a
//! task's details.

mod backlog_md;
mod beads;
mod input;
mod links;
mod list;
mod origin;
mod ralph;
mod ralphy;
mod record;
mod task_master;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;

use self::input::Input;
pub use self::input::plan_in;
use self::list::{Item, List};
pub use self::origin::{Imported, Origin, Update};
use self::record::any_has;
use super::document::Document;
use super::fields::Source;
use super::parse::{check_tasks, parse};
use super::reading::Reading;
use super::requirements::is_document;
use super::{checklist, limits};
use crate::model::{Problem, ProjectPath, Result, Status, is_markdown};

/// Each is absent for an input that is not its own. The first that takes one reads it.
type Format = fn(&Input) -> Option<Result<List, String>>;
const FORMATS: &[Format] = &[backlog_md::read, beads::read, ralphy::read, task_master::read, ralph::read];
const KNOWN: &str = "Looper reads to-do.json, Markdown, Backlog.md's folder, Beads' issues.jsonl, ralphy's YAML, a prd.json \
                     or feature list, and Task Master's tasks.json.";

pub enum Plan {
    /// A task file or a checklist, which Looper runs where it is.
    Own(Document),
    /// It has to become a task file first.
    Foreign(Imported),
    /// It has no tasks that rules can find.
    Requirements(Reading),
}

pub struct ReadOptions<'a> {
    /// As messages name it.
    pub name: &'a str,
    /// Which of Task Master's lists.
    pub tag: Option<&'a str>,
    pub allow_unknown_fields: bool,
}

pub fn read_plan(path: &Path, ReadOptions { name, tag, allow_unknown_fields }: ReadOptions) -> Result<Plan> {
    let input = Input::read(path, name, tag)?;
    let as_task_file = || parse(Source { name, text: &input.text, allow_unknown_fields }).map(Plan::Own);
    let is_yaml = input.has_extension(&["yaml", "yml"]);
    if path.ends_with(ProjectPath::default_task_file().as_ref())
        || (input.data.as_ref().is_some_and(is_task_file) && !is_yaml)
    {
        return as_task_file();
    }
    if let Some(list) = FORMATS.iter().find_map(|read| read(&input)) {
        return finish(name, list.map_err(|why| refusal(name, &why))?).map(Plan::Foreign);
    }
    let unknown = || Problem::new(format!("{name} holds no plan that Looper knows"), KNOWN);
    match &input.data {
        Some(Value::Object(_)) if is_named_as_requirements(path) => {
            return Ok(Plan::Requirements(Reading::default()));
        }
        Some(Value::Object(_)) if !is_yaml => {
            return as_task_file()
                .map_err(|Problem { cause, remedy }| Problem::new(cause, format!("{remedy} {KNOWN}")));
        }
        Some(_) => return Err(unknown()),
        None if path.is_dir() => return Err(unknown()),
        None => {}
    }
    match checklist::read(name, &input.text)? {
        _ if input.text.trim().is_empty() => {
            Err(Problem::new(format!("{name} is empty"), "Write what you want built in it."))
        }
        Document { backlog, reading, .. } if backlog.tasks.is_empty() => {
            is_document(name).then_some(Plan::Requirements(reading)).ok_or_else(unknown)
        }
        document if is_markdown(name) => Ok(Plan::Own(document)),
        document => import_checklist(name, document).map(Plan::Foreign),
    }
}

fn is_named_as_requirements(path: &Path) -> bool {
    ["prd", "requirements", "spec"]
        .iter()
        .any(|name| path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name)))
}

/// Whether it was meant for Looper, so that a slip in it is refused and not taken for another tool's way.
fn is_task_file(file: &Value) -> bool {
    let Some(tasks) = file["tasks"].as_array() else { return file.is_null() };
    let status = |task: &Value| {
        Status::named(&task["status"].as_str()?.trim().to_lowercase()).filter(|_| task["id"].is_string())
    };
    let has_own_words = tasks.iter().any(|task| matches!(status(task), Some(Status::Todo | Status::Doing)));
    let fits =
        tasks.iter().all(|task| status(task).is_some()) && !any_has(tasks, &["dependencies", "subtasks"]);
    let has_own_tag = |task: &Value| {
        task["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|tag| tag.as_str().is_some_and(|tag| tag.starts_with("looper:")))
    };
    let is_likely = file.get("schema_version").is_some() || fits || tasks.iter().any(has_own_tag);
    if any_has(tasks, &["passes"]) { has_own_words && is_likely } else { has_own_words || is_likely }
}

fn refusal(name: &str, why: &str) -> Problem {
    Problem::new(format!("cannot import {name}: {why}"), format!("Correct that. {KNOWN}"))
}

fn finish(name: &str, mut list: List) -> Result<Imported> {
    limits::require_few_enough(name, list.items.len())?;
    if list.items.is_empty() {
        return Err(refusal(name, "it has no task"));
    }
    let tasks = links::linked_tasks(&mut list);
    check_tasks(&tasks).map_err(|why| refusal(name, &why))?;
    Ok(Imported { purpose: list.purpose, tasks, reading: list.reading, tag: list.tag })
}

pub fn import_checklist(name: &str, Document { backlog, reading, .. }: Document) -> Result<Imported> {
    let (mut purpose, mut items, mut order) = (backlog.purpose, Vec::new(), Vec::<Vec<usize>>::new());
    let document = std::mem::take(&mut purpose.document);
    purpose.other.extend((!document.is_empty()).then(|| ("description".into(), document.into())));
    let mut last_position = None;
    for (index, mut spec) in backlog.tasks.into_iter().enumerate() {
        if let Some(position) = spec.position.take() {
            match order.last_mut().filter(|_| last_position == Some(position)) {
                Some(group) => group.push(index),
                None => order.push(vec![index]),
            }
            (last_position, spec.depends_on) = (Some(position), Vec::new());
        }
        items.push(Item { spec, parent: None });
    }
    finish(name, List { purpose, items, reading, order, tag: None })
}
