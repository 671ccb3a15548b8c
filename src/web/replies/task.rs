//! A task, as a row of a list and in full.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{BlockReason, Integration, LONGEST_TITLE, Result, RunId, Status, TaskId, text};
use crate::report::{DiffRange, Inspection, Observer, Suggestion, TaskLine, WorkerCall};

#[derive(Serialize, JsonSchema)]
pub struct TaskRow {
    run: Option<RunId>,
    id: TaskId,
    title: String,
    state: TaskState,
    priority: u8,
    depends_on: Vec<TaskId>,
    waiting_for: Vec<TaskId>,
    held_up_by: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TaskState {
    Todo,
    Doing,
    Blocked,
    /// Left to the user.
    Yours,
    Cancelled,
    Undone,
    Done,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskDetail {
    inspection: Inspection,
    state: TaskState,
    offers: Vec<Suggestion>,
    /// Its work that is not delivered, if it has any, and then each commit that was, newest first.
    changes: Vec<TaskChange>,
    calls: Vec<WorkerCall>,
    /// Comments on it are feedback for a rework, and not a note.
    takes_feedback: bool,
}

#[derive(Serialize, JsonSchema)]
struct TaskChange {
    kind: ChangeKind,
    range: DiffRange,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ChangeKind {
    Attempted,
    Delivered,
    Undo,
}

impl TaskState {
    fn of(status: Status, reason: Option<BlockReason>, is_for_operator: bool) -> Self {
        match (status, reason) {
            (Status::Done, _) => Self::Done,
            (_, Some(BlockReason::Cancelled)) => Self::Cancelled,
            (_, Some(BlockReason::Undone)) => Self::Undone,
            _ if is_for_operator => Self::Yours,
            (Status::Blocked, _) | (_, Some(_)) => Self::Blocked,
            (Status::Doing, _) => Self::Doing,
            (Status::Todo, _) => Self::Todo,
        }
    }
}

impl TaskRow {
    pub fn new(line: &TaskLine) -> Self {
        Self {
            run: line.run.clone(),
            id: line.id.clone(),
            title: text::shortened(line.title.clone(), LONGEST_TITLE),
            state: TaskState::of(line.status, line.reason, line.for_operator),
            priority: line.priority,
            depends_on: line.depends_on.clone(),
            waiting_for: line.waiting_for.clone(),
            held_up_by: line.held_up_by.clone(),
        }
    }
}

impl TaskDetail {
    pub fn new(observer: &Observer, id: &TaskId) -> Result<Self> {
        let (run, task) = observer.view.task(id)?;
        let code = task.attempt.as_ref().and_then(|attempt| attempt.code.as_ref()).filter(|code| code.edited);
        let attempted = code.map(|code| TaskChange {
            kind: ChangeKind::Attempted,
            range: DiffRange::new(&code.base, &code.head),
        });
        let delivered = |Integration { commit, receipt, .. }: &Integration| TaskChange {
            kind: if receipt.undoes.is_some() { ChangeKind::Undo } else { ChangeKind::Delivered },
            range: DiffRange::new(&receipt.base, commit),
        };
        let offers = Suggestion::for_task(run, &task, &observer.view);
        Ok(Self {
            inspection: observer.inspect(id)?,
            state: TaskState::of(task.status, task.block_reason(), task.is_for_operator()),
            takes_feedback: task.redo.is_some() || offers.contains(&Suggestion::Redo),
            offers,
            changes: attempted.into_iter().chain(task.integrations.iter().rev().map(delivered)).collect(),
            calls: observer.worker_calls(id)?,
        })
    }
}
