//! What a run has done, as its report and its pull request tell it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::wording::escaped;
use crate::model::{
    Approval, Approver, CommitId, Proof, Run, Status, Task, TaskId, Verdict, WorkerTotals, spending, text,
};

#[derive(Serialize, JsonSchema)]
pub struct Results {
    pub done: Vec<DoneTask>,
    /// Changes that may weaken the checks, and who let each through.
    pub approvals: Vec<ApprovedChange>,
    /// What workers chose where their task left room.
    pub decisions: Vec<Decision>,
    /// How each `AGENT[:MODEL]` has fared as a worker.
    pub workers: BTreeMap<String, WorkerTotals>,
    /// The cost and the effort in words, a line each.
    pub spending: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct DoneTask {
    pub task: TaskId,
    pub title: String,
    /// On the run's line, oldest first. A rework adds one, and a task that the user marked as done has none.
    pub commits: Vec<CommitId>,
    /// That of the last of them.
    pub proof: Option<Proof>,
    /// The proofs of all of them in words, or why there is none.
    pub summary: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ApprovedChange {
    pub task: TaskId,
    pub approval: Approval,
}

#[derive(Serialize, JsonSchema)]
pub struct Decision {
    pub task: TaskId,
    pub text: String,
}

/// A part of a report. One with no items is not shown.
pub struct Section {
    pub name: &'static str,
    /// Each is a line, and what stands under it.
    pub items: Vec<(String, Option<String>)>,
}

impl Results {
    pub fn of(run: &Run) -> Self {
        let mut tasks = run.listed_tasks();
        tasks.extend(run.tasks().filter(|task| task.is_scheduled() && task.is_proven()));
        let done = || tasks.iter().copied().filter(|task| task.status == Status::Done);
        let approvals = done().flat_map(Task::standing_work).filter_map(|work| {
            Some(ApprovedChange { task: work.receipt.task.clone(), approval: work.receipt.approval.clone()? })
        });
        let totals = &run.totals;
        let spent =
            spending::of_run(&totals.counts, &totals.usage, &totals.shares, totals.times.active_seconds);
        Self {
            done: done().map(DoneTask::new).collect(),
            approvals: approvals.collect(),
            decisions: done().flat_map(Decision::of).collect(),
            workers: totals.workers.clone(),
            spending: spent.iter().flat_map(|lines| lines.lines()).map(str::to_owned).collect(),
        }
    }

    /// What is done, the approvals, the decisions and the cost. `user` is how the reader knows whoever runs Looper.
    pub fn sections(&self, user: &str) -> [Section; 4] {
        let done =
            self.done.iter().map(|one| (format!("{} {}", one.task, one.title), Some(one.summary.clone())));
        // With one worker, the other lines say it all.
        let workers = self.workers.iter().filter(|_| self.workers.len() > 1).map(|(name, own)| {
            let cost = own.cost_usd.map(|cost| format!(", {}", text::dollars(cost))).unwrap_or_default();
            let (tasks, calls) =
                (text::count(own.tasks as usize, "task"), text::count(own.calls as usize, "call"));
            format!("{name} finished {} of its {tasks}, in {calls}{cost}", own.done)
        });
        [
            Section { name: "Done", items: done.collect() },
            Section::of_lines(
                "Changed tests that were approved",
                self.approvals.iter().map(|one| describe_approval(&one.task, &one.approval, user)),
            ),
            Section::of_lines(
                "Decisions that workers took",
                self.decisions.iter().map(|one| format!("{}: {}", one.task, one.text)),
            ),
            Section::of_lines("Cost", self.spending.iter().cloned().chain(workers)),
        ]
    }
}

impl Section {
    pub fn of_lines(name: &'static str, lines: impl Iterator<Item = String>) -> Self {
        Self { name, items: lines.map(|line| (line, None)).collect() }
    }

    pub fn markdown(&self) -> String {
        let item = |(line, more): &(String, Option<String>)| {
            let more = more.as_ref().map(|more| format!("\n  - {}", escaped(more)));
            format!("\n- {}{}", escaped(line), more.unwrap_or_default())
        };
        format!("### {}\n{}", self.name, self.items.iter().map(item).collect::<String>())
    }
}

impl DoneTask {
    fn new(task: &Task) -> Self {
        let mut work: Vec<_> = task.standing_work().collect();
        work.reverse();
        let proofs = work.iter().map(|work| match &work.receipt.proof {
            Some(proof) => proof.summary.as_str(),
            None if work.receipt.verdict == Verdict::Unchecked => "no check has run",
            None => "the checks pass",
        });
        let summary = proofs.collect::<Vec<_>>().join(". Reworked: ");
        Self {
            task: task.spec.id.clone(),
            title: task.spec.contract.title.clone(),
            commits: work.iter().map(|work| work.commit.clone()).collect(),
            proof: task.receipt().and_then(|receipt| receipt.proof.clone()),
            summary: if summary.is_empty() { "done with no commit of this run".into() } else { summary },
        }
    }
}

impl Decision {
    pub fn of(task: &Task) -> impl Iterator<Item = Self> {
        let texts = task
            .standing_work()
            .enumerate()
            .flat_map(|(age, work)| work.description.decisions.iter().map(move |text| (age, text)));
        // A rework may have overturned what was decided before it.
        let dated = |(age, text): (usize, &String)| {
            if age == 0 { text.clone() } else { format!("Before the rework: {text}") }
        };
        texts.map(dated).map(|text| Self { task: task.spec.id.clone(), text })
    }
}

pub fn describe_approval(task: &TaskId, approval: &Approval, user: &str) -> String {
    let who = if approval.by == Approver::Operator { user } else { "the reviewer" };
    let why = if approval.reason.is_empty() {
        ".".to_owned()
    } else {
        format!(": {}", text::one_line(&approval.reason))
    };
    let what = &approval.suspicion;
    format!("{task} changed {}, and {who} approved that it {what}{why}", text::list(what.paths()))
}
