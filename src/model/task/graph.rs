//! Dependencies between tasks. Nothing here recurses, so a very long chain cannot overflow the stack.

use std::collections::{HashMap, HashSet};

use crate::model::{TaskId, TaskSpec};

/// A mistake in a list of tasks, with the index of the task to point at.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    DuplicateId { task: usize, first: usize },
    UnknownDependency { task: usize, dependency: TaskId },
    Cycle { task: usize, path: Vec<TaskId> },
}

pub fn find_flaw(tasks: &[TaskSpec]) -> Option<Flaw> {
    let mut index = HashMap::new();
    for (task, spec) in tasks.iter().enumerate() {
        if let Some(first) = index.insert(&spec.id, task) {
            return Some(Flaw::DuplicateId { task, first });
        }
    }
    for (task, spec) in tasks.iter().enumerate() {
        if let Some(dependency) = spec.depends_on.iter().find(|id| !index.contains_key(id)) {
            return Some(Flaw::UnknownDependency { task, dependency: dependency.clone() });
        }
    }
    let ordered: HashSet<_> = dependencies_first(tasks.iter()).into_iter().map(|spec| &spec.id).collect();
    // A task that could not be ordered waits for another such task, so following them ends in a cycle.
    let mut current = &tasks.iter().find(|spec| !ordered.contains(&spec.id))?.id;
    let (mut visited, mut seen) = (Vec::new(), HashSet::new());
    while seen.insert(current) {
        visited.push(current);
        current = tasks[index[current]].depends_on.iter().find(|id| !ordered.contains(id))?;
    }
    let path = visited.into_iter().skip_while(|id| *id != current).chain([current]).cloned().collect();
    Some(Flaw::Cycle { task: index[current], path })
}

/// For each task, the length of the longest chain of tasks that wait for it.
pub fn chain_lengths<'a>(tasks: impl Iterator<Item = &'a TaskSpec>) -> HashMap<&'a TaskId, usize> {
    let mut lengths = HashMap::new();
    for spec in dependencies_first(tasks).into_iter().rev() {
        let own = *lengths.entry(&spec.id).or_insert(0);
        for dependency in &spec.depends_on {
            let length = lengths.entry(dependency).or_insert(0);
            *length = (*length).max(own + 1);
        }
    }
    lengths
}

/// Leaves out tasks on or behind a cycle, and ignores dependencies that are not among `tasks`.
fn dependencies_first<'a>(tasks: impl Iterator<Item = &'a TaskSpec>) -> Vec<&'a TaskSpec> {
    let tasks: Vec<_> = tasks.collect();
    let index: HashMap<_, _> = tasks.iter().enumerate().map(|(at, spec)| (&spec.id, at)).collect();
    let mut waiting_for = vec![0; tasks.len()];
    let mut dependants = vec![Vec::new(); tasks.len()];
    for (at, spec) in tasks.iter().enumerate() {
        for &dependency in spec.depends_on.iter().filter_map(|id| index.get(id)) {
            waiting_for[at] += 1;
            dependants[dependency].push(at);
        }
    }
    let mut free: Vec<_> = (0..tasks.len()).filter(|&at| waiting_for[at] == 0).collect();
    let mut order = Vec::new();
    while let Some(at) = free.pop() {
        order.push(tasks[at]);
        for &dependant in &dependants[at] {
            waiting_for[dependant] -= 1;
            if waiting_for[dependant] == 0 {
                free.push(dependant);
            }
        }
    }
    order
}
