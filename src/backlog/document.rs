//! What the readers of the JSON and the checklist formats have in common.

use super::reading::Reading;
use crate::model::graph::Flaw;
use crate::model::{Backlog, TaskId, TaskSpec};

pub struct Document {
    pub backlog: Backlog,
    /// Each task with all its fields, in the file's order.
    pub raw_tasks: Vec<serde_json::Value>,
    pub reading: Reading,
}

pub fn describe(tasks: &[TaskSpec], flaw: &Flaw) -> String {
    let (task, what) = match flaw {
        Flaw::DuplicateId { task, .. } => (task, "duplicate id".to_owned()),
        Flaw::UnknownDependency { task, dependency } => {
            (task, format!("unknown dependency {:?}", dependency.0))
        }
        Flaw::Cycle { task, path } => {
            let path: Vec<_> = path.iter().map(TaskId::to_string).collect();
            (task, format!("dependency cycle: {}", path.join(" -> ")))
        }
    };
    format!("task {:?}: {what}", tasks[*task].id.0)
}
