//! What the planner expects a task to touch, and whether two tasks should therefore take turns.

use crate::model::TaskId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub writes: Vec<String>,
    pub resources: Vec<String>,
    /// The task's own check.
    pub verify: Option<String>,
    /// The task mends a check that failed without caches, so only a cold check proves it.
    pub cold: bool,
    /// Set if the planner found a checklist's task independent of all earlier ones but these.
    pub only_after: Option<Vec<TaskId>>,
}

impl Scope {
    /// Tasks that change the same files do not wait for each other, since their changes can be merged.
    pub fn shared_resource(&self, other: &Self) -> Option<&String> {
        self.resources.iter().find(|name| other.resources.contains(name))
    }
}
