//! A run's plan, as `looper --plan-only` prints it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Contract, Run, RunId, Task, TaskId};
use crate::report::PlanView;

#[derive(Serialize, JsonSchema)]
pub struct Plan {
    run: RunId,
    goal: String,
    task_file: String,
    /// Where the work goes, in words.
    destination: String,
    /// The tasks of one round can run side by side.
    rounds: Vec<Vec<PlannedTask>>,
    /// How many more tasks there are for agents.
    later: usize,
    /// The first of those that no agent starts until the user acts, out of `all_left`.
    left: Vec<PlannedTask>,
    all_left: usize,
    setup: Option<String>,
    format: Option<String>,
    checks: Vec<String>,
    /// What fails before any work.
    failing_base: Option<String>,
    has_sandbox: bool,
    max_cost_usd: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct PlannedTask {
    id: TaskId,
    contract: Contract,
    /// Why it does not start at once.
    wait: Option<String>,
    /// It runs beside the project's.
    check: Option<String>,
}

impl Plan {
    pub fn new(run: &Run, most: usize) -> Self {
        let (PlanView { rounds, later, left }, terms) = (PlanView::of(run, most), &run.terms);
        let planned = |task: &Task, wait| PlannedTask {
            id: task.spec.id.clone(),
            contract: task.spec.contract.clone(),
            wait,
            check: task.own_check().cloned(),
        };
        let rounds = rounds
            .into_iter()
            .map(|round| round.into_iter().map(|start| planned(start.task, start.wait)).collect());
        Self {
            run: run.id.clone(),
            goal: run.purpose.goal.clone(),
            task_file: run.task_file.to_string(),
            destination: run.destination.to_string(),
            rounds: rounds.collect(),
            later,
            all_left: left.len(),
            left: left.into_iter().take(most).map(|(task, why)| planned(task, Some(why))).collect(),
            setup: terms.setup().cloned(),
            format: terms.format().cloned(),
            checks: terms.project_checks().to_vec(),
            failing_base: run.health.red_base().map(|red| red.failure.to_string()),
            has_sandbox: terms.settings().sandbox.is_on(),
            max_cost_usd: run.budget().cost_usd,
        }
    }
}
