//! A Markdown checklist as a task file.

mod edit;
mod outline;
mod structure;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

pub use self::edit::update;
use self::outline::{Entry, Outline};
use super::edit::task_json;
use super::limits;
use super::parse::{Document, describe};
use crate::model::graph::find_flaw;
use crate::model::{
    Backlog, MIDDLE_PRIORITY, OPERATOR_TAG, PRIORITIES, Problem, Result, Status, TaskId, TaskSpec, text,
};

/// Above the tasks that Looper appends.
const OWN_HEADING: &str = "Added by Looper";
const BLOCKED_NOTE: &str = "> Looper, blocked:";
const NEEDED_NOTE: &str = "> Looper, needed:";

/// What a box cannot say of a task that Looper appended. It stands in a comment after the title.
#[derive(Clone, Serialize, Deserialize)]
struct Label {
    id: TaskId,
    priority: u8,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    depends_on: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
}

pub fn parse(name: &str, content: &str) -> Result<Document> {
    // Before the work of reading them all.
    limits::require_few_enough(
        name,
        content.lines().filter(|line| line.get(1..3) == Some(" [") && line.get(4..6) == Some("] ")).count(),
    )?;
    let Outline { entries, purpose, .. } = Outline::of(name, content)?;
    if entries.is_empty() {
        return Err(Problem::new(
            format!("{name} has no checklist"),
            "Write a line `- [ ] TITLE` for each task; `looper plan --example` shows how. To have tasks made of prose, use `looper add --plan FILE`.",
        ));
    }
    limits::require_few_enough(name, entries.len())?;
    let tasks = specs(&entries);
    if let Some(flaw) = find_flaw(&tasks) {
        let remedy = "Correct or delete the `<!-- looper ... -->` comment on its line.";
        return Err(Problem::new(format!("{name}: {}", describe(&tasks, &flaw)), remedy));
    }
    Ok(Document {
        raw_tasks: tasks.iter().map(task_json).collect(),
        backlog: Backlog { purpose, tasks, text: content.into() },
    })
}

/// One for each entry, in their order.
fn specs(entries: &[Entry]) -> Vec<TaskSpec> {
    let ids = identify(entries);
    let known: HashSet<_> = ids.iter().collect();
    let mut previous = None;
    let spec = |(position, (entry, id)): (u32, (&Entry, &TaskId))| {
        let mut spec = TaskSpec {
            id: id.clone(),
            contract: entry.contract.clone(),
            priority: MIDDLE_PRIORITY,
            ..TaskSpec::default()
        };
        match entry.label.clone() {
            Some(Label { priority, mut depends_on, tags, .. }) => {
                depends_on.retain(|id| known.contains(id));
                (spec.depends_on, spec.tags) = (depends_on, tags);
                spec.priority = priority.clamp(*PRIORITIES.start(), *PRIORITIES.end());
            }
            None => {
                (spec.position, spec.depends_on) =
                    (Some(position), Vec::from_iter(previous.replace(id.clone())));
                // Workers see tags, and they are no part of what is asked for.
                spec.tags.extend((!entry.section.is_empty()).then(|| format!("section: {}", entry.section)));
                spec.tags.extend(
                    entry
                        .steps_done
                        .iter()
                        .filter(|_| !entry.is_ticked)
                        .map(|step| format!("done already: {step}")),
                );
            }
        }
        spec.tags.extend(entry.is_manual.then(|| OPERATOR_TAG.to_owned()));
        if entry.is_ticked {
            spec.status = Status::Done;
        } else if !entry.obstacle.blockers.is_empty() {
            (spec.status, spec.obstacle) = (Status::Blocked, entry.obstacle.clone());
        }
        spec
    };
    (0..).zip(entries.iter().zip(&ids)).map(spec).collect()
}

/// The file holds no ids, so they come from what a task says, and never from where it stands.
fn identify(entries: &[Entry]) -> Vec<TaskId> {
    let mut names: Vec<_> = entries
        .iter()
        .map(|entry| {
            entry.label.as_ref().map_or_else(|| slug(&entry.contract.title), |label| label.id.0.clone())
        })
        .collect();
    let mut counts = HashMap::<_, usize>::new();
    names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    let mut twins = HashMap::<_, usize>::new();
    for (name, entry) in names.iter_mut().zip(entries).filter(|(_, entry)| entry.label.is_none()) {
        if counts[name.as_str()] > 1 {
            let distinction = serde_json::json!([entry.section, entry.contract.hash()]).to_string();
            *name += &format!(".{:.6}", text::digest(distinction.as_bytes()));
            let count = twins.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            name.extend((*count > 1).then(|| format!(".{count}")));
        }
    }
    names.into_iter().map(TaskId).collect()
}

/// The first words of a title, in any script.
fn slug(title: &str) -> String {
    const ENOUGH: usize = 32;
    const LONGEST: usize = 48;
    let (lower, mut slug) = (title.to_lowercase(), String::new());
    for word in lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.chars().count() < ENOUGH {
            slug = format!("{slug}{word}-");
        }
    }
    slug.strip_suffix('-').unwrap_or("task").chars().take(LONGEST).collect()
}
