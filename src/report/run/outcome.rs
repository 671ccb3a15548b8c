//! What has come of a run: the report for the morning after.

use schemars::JsonSchema;
use serde::Serialize;

use super::notes::NoteLine;
use super::spending;
use super::status::{RunState, StatusReport, TaskLine};
use crate::model::{
    Approval, Attention, BlockReason, CommitId, Proof, Run, RunId, Status, Task, TaskId, Usage, Verdict, text,
};
use crate::report::run::notices::other_notices;
use crate::report::schema_version::SCHEMA_VERSION;

#[derive(Serialize, JsonSchema)]
pub struct RunReport {
    schema_version: u32,
    pub run: RunId,
    pub state: RunState,
    pub goal: Option<String>,
    /// Where the run delivers, if not to the working directory.
    pub branch: Option<String>,
    /// What needs the user.
    pub attention: Vec<Attention>,
    pub done: Vec<DoneTask>,
    /// Changes that may weaken the checks, and who let each through.
    pub approvals: Vec<ApprovedChange>,
    /// What workers chose where their task left room.
    pub decisions: Vec<Decision>,
    pub left: Vec<LeftTask>,
    pub notes: Vec<NoteLine>,
    pub notices: Vec<String>,
    pub usage: Usage,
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

#[derive(Serialize, JsonSchema)]
pub struct LeftTask {
    pub task: TaskId,
    pub title: String,
    pub why: String,
    pub is_cancelled: bool,
}

impl RunReport {
    /// `status` is that of `run` alone.
    pub fn new(run: &Run, status: &StatusReport) -> Self {
        let mut tasks = run.listed_tasks();
        tasks.extend(run.tasks().filter(|task| task.is_scheduled() && task.is_proven()));
        let done = || tasks.iter().copied().filter(|task| task.status == Status::Done);
        let approvals = done().flat_map(Task::standing_work).filter_map(|work| {
            Some(ApprovedChange { task: work.receipt.task.clone(), approval: work.receipt.approval.clone()? })
        });
        let is_left =
            |line: &&TaskLine| line.status != Status::Done && (line.required || line.reason.is_some());
        let totals = &run.totals;
        let spent =
            spending::of_run(&totals.counts, &totals.usage, &totals.shares, totals.times.active_seconds);
        Self {
            schema_version: SCHEMA_VERSION,
            run: run.id.clone(),
            state: status.state,
            goal: status.goal.clone(),
            branch: status.branch.clone(),
            attention: status.attention.clone(),
            done: done().map(DoneTask::new).collect(),
            approvals: approvals.collect(),
            decisions: done().flat_map(Decision::of).collect(),
            left: status
                .tasks
                .iter()
                .filter(is_left)
                .map(|line| LeftTask::new(line, run.task(&line.id)))
                .collect(),
            notes: status.notes.clone(),
            notices: other_notices(run),
            usage: totals.usage.clone(),
            spending: spent.iter().flat_map(|lines| lines.lines()).map(str::to_owned).collect(),
        }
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

impl LeftTask {
    fn new(line: &TaskLine, task: Option<&Task>) -> Self {
        let blockers = task.map(|task| task.desired_spec().obstacle.blockers).unwrap_or_default();
        let why = match (line.reason, blockers.first()) {
            (Some(BlockReason::Cancelled), _) => "cancelled".to_owned(),
            _ if line.for_operator => "left to a person".to_owned(),
            (Some(_), Some(blocker)) => format!("blocked: {blocker}"),
            (Some(_), None) => "blocked".to_owned(),
            _ if !line.waiting_for.is_empty() => format!("waits for {}", text::list(&line.waiting_for)),
            _ if task.is_some_and(|task| task.redo.is_some()) => "sent back for rework".to_owned(),
            _ if line.status == Status::Doing => "begun, and its files are kept".to_owned(),
            _ => "not begun".to_owned(),
        };
        Self {
            is_cancelled: task.is_some_and(Task::is_cancelled),
            task: line.id.clone(),
            title: line.title.clone(),
            why,
        }
    }
}
