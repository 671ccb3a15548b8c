//! Makes ids unique and dependencies sound. Other tools put up with what Looper's own file may not have, so each mend is named.

use std::collections::{HashMap, HashSet};

use super::list::List;
use crate::backlog::limits::MOST_SIDE_BY_SIDE;
use crate::model::{PROJECT_DONE_TAG, Status, TaskId, TaskSpec};

/// For each item, the indices of those that it waits for.
type Needs = Vec<Vec<usize>>;

/// More tasks than this under one id are taken for a broken file, and a dependency means only the first of them.
const MOST_OF_ONE_ID: usize = 16;

pub fn linked_tasks(list: &mut List) -> Vec<TaskSpec> {
    let mut needs = resolve(list);
    rename_duplicates(list);
    add_order(list, &mut needs);
    add_parts(list, &mut needs);
    break_cycles(list, &mut needs);
    let linked = |(index, mut needs): (usize, Vec<usize>)| {
        let mut seen = HashSet::new();
        needs.retain(|other| seen.insert(*other));
        let depends_on = needs.iter().map(|other| list.items[*other].spec.id.clone()).collect();
        TaskSpec { depends_on, ..list.items[index].spec.clone() }
    };
    needs.into_iter().enumerate().map(linked).collect()
}

/// An id that several tasks have means them all.
fn resolve(List { items, reading, .. }: &mut List) -> Needs {
    let (mut by_id, mut by_title) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, item) in items.iter().enumerate() {
        by_id.entry(item.spec.id.0.as_str()).or_default().push(index);
        by_title.entry(item.spec.contract.title.as_str()).or_default().push(index);
    }
    let mut needs = vec![Vec::new(); items.len()];
    for (index, item) in items.iter().enumerate() {
        for name in &item.spec.depends_on {
            match by_id.get(name.0.as_str()).or(by_title.get(name.0.as_str())) {
                Some(named) => {
                    needs[index].extend(named.iter().take(MOST_OF_ONE_ID).filter(|other| **other != index))
                }
                None => reading.remark(
                    "Dropped these dependencies, since there is no such task",
                    format_args!("{} on {name}", item.spec.id),
                ),
            }
        }
    }
    needs
}

fn rename_duplicates(List { items, reading, .. }: &mut List) {
    let all: HashSet<_> = items.iter().map(|item| item.spec.id.clone()).collect();
    let mut counts = HashMap::<TaskId, usize>::new();
    for item in items {
        let (id, count) = (item.spec.id.clone(), counts.entry(item.spec.id.clone()).or_default());
        *count += 1;
        while *count > 1 && all.contains(&TaskId(format!("{}-{count}", id.0))) {
            *count += 1;
        }
        if *count > 1 {
            item.spec.id = TaskId(format!("{}-{count}", id.0));
            reading.remark(
                "Duplicate ids, so a later task has a new one",
                format_args!("{id} is now {}", item.spec.id),
            );
        }
    }
}

/// Only unfinished tasks take part, so that a done one in between does not set a later one free.
fn add_order(list: &List, needs: &mut Needs) {
    let mut earlier = Vec::new();
    for mut group in list.order.iter().cloned() {
        group.retain(|index| {
            let spec = &list.items[*index].spec;
            spec.status != Status::Done && !spec.has_tag(PROJECT_DONE_TAG)
        });
        for part in group.chunks(MOST_SIDE_BY_SIDE) {
            part.iter().for_each(|index| needs[*index].extend(&earlier));
            earlier = part.to_vec();
        }
    }
}

/// A part waits for what its parent waits for, never for the parent, and is held back with it. The parent waits for its parts.
fn add_parts(list: &mut List, needs: &mut Needs) {
    const DEEPEST: usize = 16;
    let own = needs.clone();
    for (index, needs) in needs.iter_mut().enumerate() {
        let parents = std::iter::successors(list.items[index].parent, |parent| list.items[*parent].parent);
        let parents: Vec<_> = parents.take(DEEPEST).collect();
        let is_a_part = |other: usize, of: usize| list.items[other].parent == Some(of);
        let inherited = parents
            .iter()
            .rev()
            .flat_map(|&parent| own[parent].iter().copied().filter(move |other| !is_a_part(*other, parent)));
        *needs = inherited
            .chain(needs.iter().copied())
            .filter(|other| *other != index && !parents.contains(other))
            .collect();
        let held = parents
            .iter()
            .map(|parent| &list.items[*parent].spec)
            .find(|spec| spec.status == Status::Blocked);
        if let Some(parent) =
            held.cloned().filter(|_| matches!(list.items[index].spec.status, Status::Todo | Status::Doing))
        {
            let spec = list.spec(index);
            (spec.status, spec.tags, spec.obstacle) = (parent.status, parent.tags, parent.obstacle);
        }
    }
    for (index, item) in list.items.iter().enumerate() {
        item.parent.into_iter().for_each(|parent| needs[parent].push(index));
    }
}

/// Walks from the last task to the first, so that what is dropped tends to be a dependency on a later task.
fn break_cycles(List { items, reading, .. }: &mut List, needs: &mut Needs) {
    let (mut is_seen, mut is_on_path) = (vec![false; items.len()], vec![false; items.len()]);
    let (wholes, parts): (Vec<_>, Vec<_>) =
        (0..items.len()).rev().partition(|index| items[*index].parent.is_none());
    for first in wholes.into_iter().chain(parts) {
        // Each task on the path, with how many of its dependencies have been followed.
        let mut path = Vec::from_iter((!is_seen[first]).then_some((first, 0)));
        while let Some((task, followed)) = path.pop() {
            is_seen[task] = true;
            let next = needs[task].get(followed).copied();
            is_on_path[task] = next.is_some();
            match next {
                None => {}
                Some(next) if is_on_path[next] => {
                    needs[task].remove(followed);
                    let (id, other) = (&items[task].spec.id, &items[next].spec.id);
                    reading.remark(
                        "Dropped these dependencies, since each closes a cycle",
                        format_args!("{id} on {other}"),
                    );
                    path.push((task, followed));
                }
                Some(next) => path
                    .extend([(task, followed + 1)].into_iter().chain((!is_seen[next]).then_some((next, 0)))),
            }
        }
    }
}
