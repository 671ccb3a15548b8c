//! Converts other tools' backlogs. What Looper has no field for goes into a description, so no word is lost.

mod common;
mod ralph;
mod task_master;

pub use self::common::Converted;
use self::common::{Fields, chain};
use super::parse::check_tasks;
use super::{checklist, limits};
use crate::model::{Backlog, Problem, Result, is_markdown};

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
