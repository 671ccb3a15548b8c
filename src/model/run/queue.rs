//! Finished work on its way to being published. Each entry is built on the ones ahead of it.

use serde::{Deserialize, Serialize};

use crate::model::{CommitId, Evidence, Failure, Pass, TaskId, TreeId, text};

#[derive(Clone, Debug, PartialEq)]
pub struct QueueEntry {
    pub task: TaskId,
    pub state: QueueState,
    /// How often the user's edits have sent this entry back to its checks.
    pub deferrals: u32,
    /// How often its failure was put down to the machine.
    pub machine_faults: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueueState {
    Waiting,
    Merging {
        base: CommitId,
    },
    Merged {
        candidate: Candidate,
    },
    /// `commands` is a hash of what runs, so that a pass does not outlive a change of commands.
    Checking {
        candidate: Candidate,
        commands: String,
        /// The entries just ahead whose checks run on this candidate too. They stay `Merged`.
        batched: Vec<TaskId>,
    },
    Passed {
        candidate: Candidate,
        commands: String,
        pass: Pass,
        evidence: Option<Evidence>,
        batched: Vec<TaskId>,
    },
    /// A batch failed on this candidate. The failure is this entry's if those ahead of it pass.
    Suspect {
        candidate: Candidate,
        failure: Failure,
        evidence: Option<Evidence>,
    },
    /// Counts against the task only once `base` is the accepted tip.
    Failed {
        base: CommitId,
        failure: Failure,
        evidence: Option<Evidence>,
        /// A probe has shown that the command passes without this work.
        confirmed: bool,
    },
}

impl QueueState {
    /// The commit that this entry was built on.
    pub fn base(&self) -> Option<&CommitId> {
        match self {
            Self::Waiting => None,
            Self::Merging { base } | Self::Failed { base, .. } => Some(base),
            _ => self.candidate().map(|candidate| &candidate.base),
        }
    }

    pub fn batched(&self) -> &[TaskId] {
        match self {
            Self::Checking { batched, .. } | Self::Passed { batched, .. } => batched,
            _ => &[],
        }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        match self {
            Self::Merged { candidate }
            | Self::Checking { candidate, .. }
            | Self::Suspect { candidate, .. }
            | Self::Passed { candidate, .. } => Some(candidate),
            _ => None,
        }
    }
}

/// An attempt merged onto the queue's tip: the very commit that is checked and then published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub base: CommitId,
    pub commit: CommitId,
    pub tree: TreeId,
    /// The commits between those two: one for each task whose failing tests this one makes pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<(TaskId, CommitId)>,
    /// A script that its checks call asks for the task's id, which a batch does not have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_task_id: bool,
    /// Files in which the work and newer work add lines at one place. The commit has both.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<String>,
    /// Those of the merge's `reserved` paths that it changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserved: Vec<String>,
}

/// How an event's message names the other tasks of a batch.
pub fn together_with(batched: &[TaskId]) -> String {
    if batched.is_empty() { String::new() } else { format!(", together with {}", text::list(batched)) }
}

/// The entry whose candidate is checked for the one at `index`: the last of its batch, or else itself.
pub fn checked_entry(queue: &[QueueEntry], index: usize) -> &QueueEntry {
    let next = queue[index..].iter().find(|entry| !matches!(entry.state, QueueState::Merged { .. }));
    next.filter(|next| next.state.batched().contains(&queue[index].task)).unwrap_or(&queue[index])
}
