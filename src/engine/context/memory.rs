//! What the engine knows of one run for the length of a session. None of it is stored.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::engine::context::forge_memory::PullMemory;
use crate::engine::context::task_file_watch::TaskFileWatch;
use crate::model::{
    AgentName, Attention, CommitId, Evidence, Exit, Failure, OperationId, OperationKind, Pass, Probe,
    Problem, RequestId, Resolution, TaskId, UndoOptions, Usage,
};

#[derive(Default)]
pub struct RunMemory {
    pub sync: SyncState,
    /// Only a side run's. The current run's outlasts it, and is shared.
    pub task_file: TaskFileWatch,
    /// As in `Shared`, but for this run alone, while other backlogs go on.
    pub stopping: Option<Exit>,
    pub draining: Option<Exit>,
    pub probing: Probing,
    pub pull: PullMemory,
    /// Checks that have passed, the latest first.
    pub passes: VecDeque<KnownPass>,
    /// Checks that have failed during a proof, until the merge queue takes that over.
    pub failed_proofs: BTreeMap<TaskId, KnownFailure>,
    pub crashes: Vec<Crash>,
    /// Agents whose calls now go to the fallback agent.
    pub replaced_agents: BTreeSet<AgentName>,
    pub running_costs: BTreeMap<OperationId, RunningCost>,
    pub disk: DiskMemory,
    /// How many tasks this session has given to a worker.
    pub dispatched: u32,
    /// A request has changed a task, and the task file does not show that yet.
    pub has_unwritten_changes: bool,
    /// The commit that the running final check is about.
    pub final_check_of: Option<CommitId>,
    /// How often an edit has brought a new final review of a run that was left to the user.
    pub answers_by_edit: u32,
    pub pending: BTreeMap<RequestId, PendingRequest>,
    /// For each task that is being undone.
    pub undo_options: BTreeMap<TaskId, UndoOptions>,
}

/// How the run stands to its destination.
#[derive(Default)]
pub struct SyncState {
    /// The destination may have changed, so no new work starts until Looper has looked.
    pub needs_look: bool,
    /// Why nothing can be delivered until the user acts.
    pub hold: Option<Attention>,
    /// A crash cut the stored publication short, so it may have written files already.
    pub is_resuming: bool,
    /// A commit whose publication found a path in its way.
    pub obstructed: Option<CommitId>,
    /// For each file in the user's latest edits, how many looks in a row have found it changed.
    pub edit_streaks: BTreeMap<String, u32>,
}

/// Probes run the commands without a task's work, to learn whose fault a failure is.
#[derive(Default)]
pub struct Probing {
    /// The running probe, and the tasks whose failures it is to explain.
    pub running: Option<(Probe, Vec<TaskId>)>,
    /// What is known may be out of date, because Looper was started again or the user said so.
    pub is_stale: bool,
    /// An agent's setup failed or a worker was blocked, and no probe has run since.
    pub is_wanted: bool,
    /// The calls whose setup failed. Once a probe has passed, their agent is called and shown the failure.
    pub failed_setups: BTreeSet<(OperationKind, Option<TaskId>)>,
    pub before_planning: EarlyProbe,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum EarlyProbe {
    #[default]
    NotDue,
    Due,
    Done,
}

pub struct KnownPass {
    pub cache_epoch: u32,
    pub commit: CommitId,
    pub task: Option<TaskId>,
    pub pass: Pass,
    pub evidence: Option<Evidence>,
}

pub struct KnownFailure {
    pub commit: CommitId,
    /// A hash of the commands.
    pub commands: String,
    pub failure: Failure,
    pub evidence: Option<Evidence>,
}

/// A worker failed without touching a file. Whose fault that is shows when its agent has had another task.
pub struct Crash {
    pub task: TaskId,
    pub agent: Option<AgentName>,
    pub failure: Failure,
    pub evidence: Option<Evidence>,
}

/// What a running agent call may cost, and what it has used so far.
#[derive(Default)]
pub struct RunningCost {
    pub share_usd: Option<f64>,
    pub usage: Usage,
}

#[derive(Default)]
pub struct DiskMemory {
    /// The checks during which the disk had too little room.
    pub affected: BTreeSet<OperationId>,
    /// How often each task's check, or else the final check, has been put down to the disk.
    pub retries: BTreeMap<Option<TaskId>, u32>,
}

/// A request that takes more than one step to answer.
#[derive(Clone, Debug)]
pub enum PendingRequest {
    /// The next look at the working directory takes `resolution`. `report` grows with what the restore did.
    Restore {
        resolution: Option<Resolution>,
        report: String,
    },
    Undo(TaskId),
    /// It is answered once the task file is up to date again.
    Failed(Problem),
}

impl RunMemory {
    /// Adds a sentence to the answer of a running `looper restore`.
    pub fn report_restored(&mut self, sentence: &str) {
        for pending in self.pending.values_mut() {
            if let PendingRequest::Restore { report, .. } = pending {
                *report += &format!(" {sentence}");
            }
        }
    }
}
