//! A Markdown checklist as a task file.

mod boxes;
mod edit;
mod entry;
mod headings;
mod markdown;
mod outline;
mod own_text;
mod reader;
mod structure;
mod tasks;
#[cfg(test)]
mod tests;
mod wording;

pub use self::edit::update;
use self::outline::Outline;
use self::tasks::specs;
use super::document::{Document, describe};
use super::edit::task_json;
use super::limits;
use crate::model::graph::find_flaw;
use crate::model::{Backlog, Problem, Result};

/// It may have no task.
pub fn read(name: &str, content: &str) -> Result<Document> {
    // Before the work of reading them all.
    limits::require_few_enough(
        name,
        content.lines().filter(|line| line.get(1..3) == Some(" [") && line.get(4..6) == Some("] ")).count(),
    )?;
    let Outline { entries, purpose, reading, .. } = Outline::of(name, content)?;
    limits::require_few_enough(name, entries.len())?;
    let tasks = specs(&entries);
    if let Some(flaw) = find_flaw(&tasks) {
        let remedy = "Correct or delete the `<!-- looper ... -->` comment on its line.";
        return Err(Problem::new(format!("{name}: {}", describe(&tasks, &flaw)), remedy));
    }
    Ok(Document {
        raw_tasks: tasks.iter().map(task_json).collect(),
        backlog: Backlog { purpose, tasks, text: content.into() },
        reading,
    })
}

pub fn parse(name: &str, content: &str) -> Result<Document> {
    Some(read(name, content)?).filter(|document| !document.backlog.tasks.is_empty()).ok_or_else(|| {
        Problem::new(
            format!("{name} has no checklist"),
            "Write a line `- [ ] TITLE` for each task; `looper plan --example` shows how. To have tasks made of prose, use `looper add --plan FILE`.",
        )
    })
}
