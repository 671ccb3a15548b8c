//! What a start would do, for `--dry-run`.

use std::collections::HashSet;

use crate::engine::{in_dispatch_order, needs_plan};
use crate::model::{Backlog, Listing, Run, Status, Task, TaskId};

pub struct Preview {
    /// The tasks that the planner would be asked about.
    pub to_plan: Vec<TaskId>,
    /// In the order in which they would start.
    pub ready: Vec<Task>,
    /// Each with the tasks that it waits for.
    pub waiting: Vec<(Task, Vec<TaskId>)>,
    pub for_the_operator: Vec<Task>,
}

impl Preview {
    pub fn new(backlog: &Backlog, run: Option<&Run>) -> Self {
        let with_history = |mut task: Task| {
            if let Some(known) = run.and_then(|run| run.tasks.get(&task.spec.id)) {
                if known.contract_hash == task.contract_hash {
                    task.scope.clone_from(&known.scope);
                    task.status = if known.is_proven() { Status::Done } else { task.status };
                } else if known.is_proven() {
                    task.status = Status::Todo;
                }
            }
            task
        };
        let tasks: Vec<_> =
            backlog.tasks.iter().map(|spec| with_history(Task::new(spec.clone(), Listing::Listed))).collect();
        let unfinished: HashSet<_> =
            tasks.iter().filter(|task| task.is_unfinished()).map(|task| &task.spec.id).collect();
        let waits_for = |task: &Task| {
            task.spec.depends_on.iter().filter(|id| unfinished.contains(id)).cloned().collect::<Vec<_>>()
        };
        let (ready, waiting): (Vec<_>, Vec<_>) =
            tasks.iter().filter(|task| task.is_open()).partition(|task| waits_for(task).is_empty());
        Self {
            to_plan: tasks.iter().filter(|task| needs_plan(task)).map(|task| task.spec.id.clone()).collect(),
            ready: in_dispatch_order(ready, tasks.iter()).into_iter().cloned().collect(),
            waiting: waiting.into_iter().map(|task| (task.clone(), waits_for(task))).collect(),
            for_the_operator: tasks
                .iter()
                .filter(|task| task.is_unfinished() && !task.is_open())
                .cloned()
                .collect(),
        }
    }
}
