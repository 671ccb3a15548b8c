//! A run's plan: its open tasks in the order of their start, and the commands that will judge them.

use std::collections::HashMap;

use crate::engine::in_dispatch_order;
use crate::model::{Run, Task, TaskId, text};

pub struct PlanView<'a> {
    /// The tasks of one round can run side by side. One may start sooner, as soon as nothing holds it up.
    pub rounds: Vec<Vec<PlannedStart<'a>>>,
    /// How many more tasks there are for agents, past those that were asked for.
    pub later: usize,
    /// Those that no agent starts, because they are the user's, blocked, or wait for such a task. Each has its reason.
    pub left: Vec<(&'a Task, String)>,
}

pub struct PlannedStart<'a> {
    pub task: &'a Task,
    /// Why it is not in the first round.
    pub wait: Option<String>,
}

impl<'a> PlanView<'a> {
    /// Of the first `most` tasks that start.
    pub fn of(run: &'a Run, most: usize) -> Self {
        let unfinished = run.listed_tasks_where(|task| task.is_unfinished());
        let open = unfinished.iter().copied().filter(|task| task.is_open()).collect();
        let mut pending = in_dispatch_order(open, run.tasks());
        pending.sort_by_key(|task| task.spec.position);
        let (mut rounds, mut round_of) = (Vec::new(), HashMap::<&TaskId, usize>::new());
        while round_of.len() < most
            && let Some(index) = pending
                .iter()
                .position(|task| needs(run, &unfinished, task).all(|id| round_of.contains_key(id)))
        {
            let task = pending.remove(index);
            let needed: Vec<_> = needs(run, &unfinished, task).collect();
            let earliest = needed.iter().map(|id| round_of[id] + 1).max().unwrap_or(0);
            round_of.insert(&task.spec.id, place(&mut rounds, task, &needed, earliest));
        }
        let is_cut = round_of.len() == most;
        let is_left = |task: &&Task| !(round_of.contains_key(&task.spec.id) || is_cut && task.is_open());
        let left = unfinished.iter().copied().filter(is_left).map(|task| (task, why_left(run, task)));
        Self { rounds, later: if is_cut { pending.len() } else { 0 }, left: left.collect() }
    }
}

/// The unfinished tasks that `task` comes after.
fn needs<'a>(run: &'a Run, unfinished: &[&'a Task], task: &'a Task) -> impl Iterator<Item = &'a TaskId> {
    // Only a checklist's task follows tasks that it does not name.
    let (in_order, named) = match task.spec.position {
        Some(_) => (unfinished, &[][..]),
        None => (&[][..], &task.spec.depends_on[..]),
    };
    let named = named.iter().filter_map(|id| run.task(id)).filter(|other| other.is_unfinished());
    in_order.iter().copied().chain(named).filter(|other| task.follows(other)).map(|other| &other.spec.id)
}

fn why_left(run: &Run, task: &Task) -> String {
    match (task.is_open(), task.is_for_operator()) {
        (true, _) => format!("after {}", text::list(run.waits_for(task))),
        (_, true) => "left to you".into(),
        _ => "blocked".into(),
    }
}

/// Puts the task into the first round from `round` on in which no other uses the same resource. Returns that round.
fn place<'a>(
    rounds: &mut Vec<Vec<PlannedStart<'a>>>,
    task: &'a Task,
    needed: &[&TaskId],
    mut round: usize,
) -> usize {
    let is_in_the_way = |other: &&PlannedStart| {
        task.scope
            .as_ref()
            .zip(other.task.scope.as_ref())
            .is_some_and(|(own, its)| own.shared_resource(its).is_some())
    };
    let mut rivals = Vec::new();
    while let Some(rival) = rounds.get(round).and_then(|others| others.iter().find(is_in_the_way)) {
        rivals.push(&rival.task.spec.id);
        round += 1;
    }
    let after = match needed {
        [] => None,
        [_, _, ..] if task.spec.position.is_some() && task.only_after().is_none() => {
            Some("after the tasks above it".to_owned())
        }
        ids => Some(format!("after {}, which it depends on", text::list(ids))),
    };
    let turns =
        (!rivals.is_empty()).then(|| format!("after {}, which uses the same resource", text::list(rivals)));
    let wait =
        Some(after.into_iter().chain(turns).collect::<Vec<_>>().join("; ")).filter(|wait| !wait.is_empty());
    rounds.resize_with(rounds.len().max(round + 1), Vec::new);
    rounds[round].push(PlannedStart { task, wait });
    round
}
