//! Everything about one task.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::changes::Change;
use super::dispute::Dispute;
use crate::model::{
    AttemptId, BlockReason, CommitId, Contract, Detail, Event, Failure, Finding, OperationId, Receipt,
    Result, Run, RunId, Status, Task, TaskId, Usage, question, text, together_with,
};
use crate::report::observer::first_activity;
use crate::report::observer::{Observer, RunView};
use crate::report::output::logs::show_command;
use crate::report::run::observation::OperationLine;
use crate::report::run::timing::TaskTiming;
use crate::report::schema_version::SCHEMA_VERSION;
use crate::store::StoredEvidence;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Inspection {
    schema_version: u32,
    /// Null until a controller has read the task.
    pub run: Option<RunId>,
    pub id: TaskId,
    pub status: Status,
    pub priority: u8,
    pub tags: Vec<String>,
    /// For `--revision`.
    pub revision: String,
    pub contract: Contract,
    pub depends_on: Vec<Relative>,
    pub dependants: Vec<Relative>,
    /// Why it waits for the operator, if it does.
    pub reason: Option<BlockReason>,
    pub blockers: Vec<String>,
    pub unblock_when: String,
    /// Set while a part of its change waits for the operator's approval.
    pub dispute: Option<Dispute>,
    /// What the operator can do about it.
    pub action: Option<String>,
    /// The notes that the user has left on it.
    pub notes: Vec<String>,
    /// Later findings that named it.
    pub findings: Vec<Finding>,
    /// The planner's check for this task, which runs beside the project's.
    pub check: Option<String>,
    /// For a run of a schedule: what started it, and its answer, output or summary.
    pub items: Vec<String>,
    pub reply: Option<String>,
    /// What its next worker is told about the last failure.
    pub feedback: Option<Feedback>,
    pub attempts: Vec<AttemptReport>,
    pub running: Vec<OperationLine>,
    /// One for each time that it was published.
    pub receipts: Vec<Receipt>,
    pub changed_files: Vec<ChangedFile>,
    pub timing: TaskTiming,
    /// Over all its attempts.
    pub usage: Usage,
    /// For each model the estimate, or else what the agent reported.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Relative {
    pub id: TaskId,
    pub title: String,
    pub status: Status,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Feedback {
    pub message: String,
    pub failure: Failure,
    /// What a diagnosis advised.
    pub advice: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct AttemptReport {
    pub id: AttemptId,
    pub steps: Vec<Step>,
}

/// One event of an attempt.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Step {
    pub event: u64,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub message: String,
    pub failure: Option<Failure>,
    /// The rest is set where it ended an operation.
    pub operation: Option<OperationId>,
    pub seconds: Option<f64>,
    /// A crash cut the operation off, so `seconds` reaches only to its last output.
    pub is_cut_off: bool,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub evidence: Option<String>,
    /// Whether that evidence is gone.
    pub pruned: bool,
    pub logs: Vec<LogFile>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct LogFile {
    pub name: String,
    pub open_with: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub change: FileChange,
    pub commit: CommitId,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Added,
    Modified,
    Deleted,
}

impl Inspection {
    /// Fills in everything except the changed files and the logs, which have to be read from git.
    pub fn new(id: &TaskId, view: &RunView, events: &[Arc<Event>]) -> Result<Self> {
        let (run, task) = view.task(id)?;
        let relative = |task: &Task| Relative {
            id: task.spec.id.clone(),
            title: task.spec.contract.title.clone(),
            status: task.status,
        };
        let others = || run.into_iter().flat_map(Run::tasks);
        let last_failure = task.attempt.as_ref().and_then(|attempt| attempt.last_failure.clone());
        let (spec, operations) =
            (task.desired_spec(), crate::report::run::observation::Observation::new(view).operations);
        Ok(Self {
            schema_version: SCHEMA_VERSION,
            run: run.map(|run| run.id.clone()),
            revision: task.revision(),
            depends_on: spec
                .depends_on
                .iter()
                .filter_map(|id| Some(relative(&view.task(id).ok()?.1)))
                .collect(),
            dependants: others()
                .filter(|other| other.is_required() && other.spec.depends_on.contains(id))
                .map(relative)
                .collect(),
            reason: task.block_reason(),
            dispute: Dispute::of(&task),
            action: run.and_then(|run| question(&task, run)).map(|item| item.action),
            notes: run
                .iter()
                .flat_map(|run| run.notes.about(&task.spec.id))
                .map(|note| note.text.clone())
                .collect(),
            findings: task.history.clone(),
            check: task.own_check().cloned(),
            items: task.scheduled.iter().flat_map(|own| own.items.clone()).collect(),
            reply: task.scheduled.as_ref().map(|own| own.summary.clone()).filter(|reply| !reply.is_empty()),
            feedback: last_failure.map(|last| Feedback {
                message: last.failure.to_string(),
                failure: last.failure,
                advice: last.advice,
            }),
            attempts: attempts(id, events),
            running: operations
                .into_iter()
                .filter(|operation| operation.tasks().any(|task| task == id))
                .collect(),
            receipts: task.integrations.iter().map(|done| done.receipt.clone()).collect(),
            changed_files: Vec::new(),
            timing: TaskTiming::of(&task, run, view),
            usage: task.totals.usage.clone(),
            cost_usd: task.totals.usage.cost_usd(),
            id: spec.id,
            status: spec.status,
            priority: spec.priority,
            tags: spec.tags,
            contract: spec.contract,
            blockers: spec.obstacle.blockers,
            unblock_when: spec.obstacle.unblock_when,
        })
    }
}

fn attempts(id: &TaskId, events: &[Arc<Event>]) -> Vec<AttemptReport> {
    let mut attempts = Vec::<AttemptReport>::new();
    for event in events.iter().filter(|event| event.tasks().any(|task| task == id)) {
        let failure = match &event.detail {
            Detail::WorkStarted { attempt, .. } if attempts.last().is_none_or(|last| last.id != *attempt) => {
                attempts.push(AttemptReport { id: attempt.clone(), steps: Vec::new() });
                None
            }
            Detail::CheckFailed { failure, .. }
            | Detail::Rejected { failure, .. }
            | Detail::Resolving { failure }
            | Detail::Repair { failure, .. } => Some(failure.clone()),
            Detail::Candidate { joined, .. } if !joined.is_empty() => None,
            Detail::Checkpoint { .. }
            | Detail::Candidate { .. }
            | Detail::CheckStarted { .. }
            | Detail::ProofStarted { .. }
            | Detail::FormatStarted { .. }
            | Detail::RegenerationStarted { .. }
            | Detail::TaskReviewStarted { .. }
            | Detail::Runtime { .. } => continue,
            _ => None,
        };
        let (Some(attempt), trace) = (attempts.last_mut(), event.detail.trace()) else { continue };
        attempt.steps.push(Step {
            event: event.id,
            time: event.time,
            message: message_for(id, event),
            failure,
            operation: trace.and_then(|trace| trace.operation.clone()),
            seconds: trace.map(|trace| trace.seconds),
            is_cut_off: trace.is_some_and(|trace| trace.is_cut_off),
            usage: trace.map(|trace| trace.usage.clone()),
            cost_usd: trace.and_then(|trace| trace.usage.cost_usd()),
            evidence: trace.and_then(|trace| trace.evidence.clone()),
            pruned: false,
            logs: Vec::new(),
        });
    }
    attempts
}

/// The event of a batch belongs to its last task, and names the others as that one sees them.
fn message_for(id: &TaskId, event: &Event) -> String {
    let own_words = event.task.as_ref().and_then(|own| event.message.strip_prefix(&format!("{own}: ")));
    let (words, batched) = (own_words.unwrap_or(&event.message), event.detail.batched());
    let others: Vec<_> = batched.iter().chain(&event.task).filter(|other| *other != id).cloned().collect();
    if let Some(said) = event.detail.agents_words()
        && let Some(start) = words.strip_suffix(&text::headline(said))
    {
        // An event's message is one short line.
        format!("{start}{}", said.trim())
    } else if batched.is_empty() {
        words.to_owned()
    } else {
        words.replace(&together_with(batched), &together_with(&others))
    }
}

impl Observer {
    /// Oldest first, from its first attempt on.
    pub(super) fn events_of(&self, id: &TaskId) -> Result<Vec<Arc<Event>>> {
        let (run, task) = self.view.task(id)?;
        let Some((run, start)) = run.and_then(|run| Some((run, first_activity(run, &task)?))) else {
            return Ok(Vec::new());
        };
        let mut events = self.latest_events(|event| event.time >= start)?;
        events.retain(|event| {
            event.tasks().any(|task| task == id) && event.run.as_ref().is_none_or(|own| *own == run.id)
        });
        Ok(events)
    }

    pub fn inspect(&self, id: &TaskId) -> Result<Inspection> {
        let (task, events) = (self.view.task(id)?.1, self.events_of(id)?);
        let mut inspection = Inspection::new(id, &self.view, &events)?;
        if self.repository.is_none() {
            return Ok(inspection);
        }
        for step in inspection.attempts.iter_mut().flat_map(|attempt| &mut attempt.steps) {
            let Some(reference) = &step.evidence else { continue };
            let names =
                StoredEvidence::open(self.git()?, reference)?.map(|evidence| evidence.names()).transpose()?;
            step.pruned = names.is_none();
            let logs =
                names.into_iter().flatten().filter(|name| name.ends_with(".log") || name.ends_with(".txt"));
            step.logs =
                logs.map(|name| LogFile { open_with: show_command(reference, &name), name }).collect();
        }
        let objects = self.git()?.objects();
        for Change { base, commit, .. } in Change::of_task(&task) {
            for file in objects.diff(&objects.tree_of(&base)?, &objects.tree_of(&commit)?)? {
                let change = match (file.old, file.new) {
                    (None, _) => FileChange::Added,
                    (_, None) => FileChange::Deleted,
                    _ => FileChange::Modified,
                };
                inspection.changed_files.push(ChangedFile {
                    path: file.path.to_string(),
                    change,
                    commit: commit.clone(),
                });
            }
        }
        Ok(inspection)
    }
}
