//! What needs the user, with the buttons for it.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Attention, Task};
use crate::report::{RunView, Suggestion, schedule_of};

#[derive(Clone, Serialize, JsonSchema)]
pub struct Need {
    item: Attention,
    offers: Vec<Suggestion>,
    /// That of its task, for requests.
    revision: Option<String>,
    /// What its task's worker has asked for.
    needed: Option<String>,
    /// The id of the schedule that it is about.
    schedule: Option<String>,
}

impl Need {
    pub fn new(item: Attention, view: &RunView) -> Self {
        let run = item.run.as_ref().and_then(|id| view.state.runs.get(id));
        let task = run.zip(item.task.as_ref()).and_then(|(run, id)| run.task(id));
        Self {
            offers: Suggestion::for_attention(&item, view),
            revision: task.map(Task::revision),
            needed: task
                .map(|task| task.desired_spec().obstacle.unblock_when)
                .filter(|text| !text.is_empty()),
            schedule: schedule_of(&item, view).map(|schedule| schedule.id.to_string()),
            item,
        }
    }
}
