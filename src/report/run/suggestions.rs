//! Which requests a dashboard suggests for a task, or for something that needs the user.

use schemars::JsonSchema;
use serde::Serialize;

use super::status::TaskLine;
use crate::model::{Attention, AttentionKind, BlockReason, Status};

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Suggestion {
    Answer,
    Note,
    Add,
    Requeue,
    Approve,
    Cancel,
    Skip,
    Resume,
    HaveItMended,
    Restore,
    KeepMine,
}

impl Suggestion {
    /// Returns none where only an edit or a command will help.
    pub fn for_attention(item: &Attention, task: Option<&TaskLine>) -> Vec<Self> {
        use AttentionKind::*;
        match item.kind {
            BlockedTask | DisputedChange => task.map(|task| Self::for_task(task, false)).unwrap_or_default(),
            Paused | AgentUnusable | RedBase => vec![Self::Resume],
            MachineFault | BrokenByEdit => vec![Self::Resume, Self::HaveItMended],
            Review => vec![Self::Answer, Self::Add],
            WorkVanished | EditConflict => vec![Self::Restore, Self::KeepMine],
            _ => Vec::new(),
        }
    }

    pub fn for_task(task: &TaskLine, has_a_call: bool) -> Vec<Self> {
        match (task.status, task.reason) {
            _ if task.for_operator => Vec::new(),
            (_, Some(BlockReason::Disputed)) => vec![Self::Approve, Self::Answer, Self::Cancel],
            (_, Some(BlockReason::Cancelled)) | (Status::Done, _) => vec![Self::Requeue, Self::Note],
            (_, Some(reason)) if reason.is_agents() => vec![Self::Answer, Self::Requeue, Self::Cancel],
            (_, Some(_)) => vec![Self::Requeue, Self::Note, Self::Cancel],
            _ if has_a_call => vec![Self::Note, Self::Skip, Self::Cancel],
            _ => vec![Self::Note, Self::Cancel],
        }
    }
}
