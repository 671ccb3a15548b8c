//! Turns a checklist's entries into tasks, each with an id and its dependencies.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::entry::Entry;
use super::own_text::Label;
use crate::backlog::ids::slug;
use crate::backlog::limits::MOST_SIDE_BY_SIDE;
use crate::model::text::constant_regex;
use crate::model::{
    Contract, MIDDLE_PRIORITY, OPERATOR_TAG, PRIORITIES, SECTION_TAG_PREFIX, Status, TaskId, TaskSpec, text,
};

/// A title as Spec Kit writes it: `T012 [P] [US1] Add the command`.
struct Title {
    id: Option<String>,
    /// It may run beside its neighbours that say so too.
    is_parallel: bool,
    words: String,
}

impl Title {
    fn of(entry: &Entry) -> Self {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"^(\*\*)?\[?(T\d{2,}[a-z]?)\]?[:.]?(\*\*)?[:.]?\s+(?:[-–—]\s+)?")
        });
        static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
            constant_regex(r"(?:^|\s)(?:\*\*\[P\]\*\*|`\[P\]`|\[P\]|\[US\d+\])+(?:$|\b{start-half})")
        });
        let title = &entry.contract.title;
        let found = ID.captures(title).filter(|_| entry.label.is_none());
        let Some(found) = found else {
            return Self { id: None, is_parallel: false, words: title.clone() };
        };
        let (rest, bold) = (&title[found[0].len()..], found.get(1).filter(|_| found.get(3).is_none()));
        let words =
            format!("{}{}", bold.map_or("", |bold| bold.as_str()), SIGNS.replace_all(rest, "").trim());
        Self {
            id: Some(found[2].to_owned()),
            is_parallel: SIGNS.find_iter(rest).any(|sign| sign.as_str().contains("[P]")),
            words: if words.is_empty() { title.clone() } else { words },
        }
    }
}

/// One for each entry, in their order.
pub fn specs(entries: &[Entry]) -> Vec<TaskSpec> {
    let titles: Vec<_> = entries.iter().map(Title::of).collect();
    let ids = identify(entries, &titles);
    let known: HashSet<_> = ids.iter().collect();
    let (mut specs, mut order) = (Vec::new(), Order::default());
    for (index, ((entry, title), id)) in (0..).zip(entries.iter().zip(&titles).zip(&ids)) {
        let mut spec = TaskSpec {
            id: id.clone(),
            contract: Contract { title: title.words.clone(), ..entry.contract.clone() },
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
                order.place(&mut spec, index, title.is_parallel.then_some(&entry.section));
                // Workers see tags, and they are no part of what is asked for.
                let section = Some(&entry.section).filter(|section| !section.is_empty());
                spec.tags.extend(section.map(|section| format!("{SECTION_TAG_PREFIX}{section}")));
                spec.tags.extend(entry.hints.iter().filter(|_| !entry.is_done).cloned());
            }
        }
        spec.tags.extend(entry.is_manual.then(|| OPERATOR_TAG.to_owned()));
        if entry.is_done {
            spec.status = Status::Done;
        } else if !entry.obstacle.blockers.is_empty() {
            (spec.status, spec.obstacle) = (Status::Blocked, entry.obstacle.clone());
        }
        specs.push(spec);
    }
    specs
}

/// Tasks that may run side by side share a position, and each waits for all of the position before.
#[derive(Default)]
struct Order<'a> {
    position: u32,
    earlier: Vec<TaskId>,
    present: Vec<TaskId>,
    /// Set if the present ones are parallel.
    section: Option<&'a String>,
}

impl<'a> Order<'a> {
    fn place(&mut self, spec: &mut TaskSpec, index: u32, parallel_in: Option<&'a String>) {
        let Contract { title, details, .. } = &spec.contract;
        let names = |id: &TaskId| title.contains(&id.0) || details.contains(&id.0);
        let joins = parallel_in.is_some()
            && parallel_in == self.section
            && self.present.len() < MOST_SIDE_BY_SIDE
            && !self.present.iter().any(names);
        if !joins {
            (self.position, self.earlier, self.section) =
                (index, std::mem::take(&mut self.present), parallel_in);
        }
        self.present.push(spec.id.clone());
        (spec.position, spec.depends_on) = (Some(self.position), self.earlier.clone());
    }
}

/// Where the file holds no ids, they come from what a task says, and never from where it stands.
fn identify(entries: &[Entry], titles: &[Title]) -> Vec<TaskId> {
    let name = |(entry, title): (&Entry, &Title)| match &entry.label {
        Some(label) => label.id.0.clone(),
        None => title.id.clone().unwrap_or_else(|| slug(&title.words)),
    };
    let mut names: Vec<_> = entries.iter().zip(titles).map(name).collect();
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
