//! Turns a checklist's entries into tasks, each with an id and its dependencies.

use std::collections::{HashMap, HashSet};

use super::marks::Label;
use super::outline::Entry;
use crate::model::{MIDDLE_PRIORITY, OPERATOR_TAG, PRIORITIES, Status, TaskId, TaskSpec, text};

/// One for each entry, in their order.
pub fn specs(entries: &[Entry]) -> Vec<TaskSpec> {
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
    let mut duplicates = HashMap::<_, usize>::new();
    for (name, entry) in names.iter_mut().zip(entries).filter(|(_, entry)| entry.label.is_none()) {
        if counts[name.as_str()] > 1 {
            let distinction = serde_json::json!([entry.section, entry.contract.hash()]).to_string();
            *name += &format!(".{:.6}", text::digest(distinction.as_bytes()));
            let count = duplicates.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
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
