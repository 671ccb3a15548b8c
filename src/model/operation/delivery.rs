//! The requests of the operations that read a run's destination, or write to it.

use serde::{Deserialize, Serialize};

use crate::model::{
    AttemptId, Branch, Checkout, CommitId, Document, Line, ProjectPath, Push, Resolution, TaskId,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenRequest {
    /// The last run's tip. The new line is joined to it, so that `refs/looper/accepted` only moves forward.
    pub previous: Option<CommitId>,
    /// The branch of the run that it follows. The new one starts there, unless `HEAD` has that work.
    pub earlier_branch: Option<String>,
}

/// Read the requirements in the working directory that differ from those of a run's line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReadRequirementsRequest {
    /// As they were read last.
    pub known: Vec<Document>,
    pub line: Line,
    /// From the project's folder. Absent until the planner has chosen among the project's documents.
    pub files: Option<Vec<ProjectPath>>,
}

/// Look for the user's edits in the working directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObserveRequest {
    pub line: Line,
    pub branch: Option<String>,
    pub checkout: Option<Checkout>,
    /// A commit whose publication found a path in its way, to see whether that has cleared.
    pub obstructed: Option<CommitId>,
    /// The same for the tasks that wait by themselves.
    pub waiting: Vec<TaskChange>,
    /// The files whose edits may start a new run.
    pub requirements: Vec<ProjectPath>,
    pub resolution: Option<Resolution>,
}

/// The two commits between which one task's work lies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskChange {
    pub task: TaskId,
    pub from: CommitId,
    pub to: CommitId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MoveBranchRequest {
    pub branch: Branch,
    /// The run's line before this delivery.
    pub from: Line,
    pub to: CommitId,
    pub deliveries: Vec<BranchDelivery>,
    /// Set if the branch is on a forge.
    pub push: Option<Push>,
}

/// One of the commits that go to a branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchDelivery {
    pub attempt: AttemptId,
    /// The subject to try if the user's hook refuses the commit's own message.
    pub title: String,
    /// For a rework: the attempt whose commit it becomes a part of, unless something else has that commit by now.
    pub joins: Option<AttemptId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublishRequest {
    /// Ends in what the working directory last held.
    pub from: Line,
    pub to: CommitId,
    pub branch: Option<String>,
    /// The tasks whose work it delivers, in order.
    pub changes: Vec<TaskChange>,
    pub mode: PublishMode,
    /// Files that were different at every look, such as a log. Waiting for them to hold still would send
    /// each candidate back to its checks for ever.
    pub volatile: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PublishMode {
    /// Write nothing if the user has edited any file but a volatile one.
    Exact,
    /// Write around edits to other files.
    Around,
    /// Finish what a crash cut short. If no file was written yet, write none.
    Resume,
}
