//! The part of a task's change that waits for the user's approval.

use schemars::JsonSchema;
use serde::Serialize;

use super::calls::evidence_of;
use crate::model::{BlockReason, Failure, Task};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Dispute {
    /// All that an approval lets through, one thing each, such as `deletes tests/test_size.py`.
    pub claims: Vec<String>,
    pub paths: Vec<String>,
    /// What the checks showed.
    pub evidence: String,
}

impl Dispute {
    pub fn of(task: &Task) -> Option<Self> {
        let failure = task.last_failure().filter(|_| task.block_reason() == Some(BlockReason::Disputed))?;
        let (claims, paths) = match failure {
            Failure::Weakening(suspicion) => (
                suspicion.signs.iter().map(ToString::to_string).collect(),
                suspicion.paths().into_iter().map(str::to_owned).collect(),
            ),
            Failure::DeletesUncommitted { paths } => {
                let claim = |path| format!("deletes {path}, which you have not committed");
                (paths.iter().map(claim).collect(), paths.clone())
            }
            _ => return None,
        };
        Some(Self { claims, paths, evidence: evidence_of(failure) })
    }
}
