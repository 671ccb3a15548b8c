//! What the page may ask for. It is less than a request can say: no command can be given here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Action, Contract, PRIORITIES, Problem, Resolution, Result, Target, TaskId, TaskSpec};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    Pause {},
    Resume { force: bool },
    Stop { now: bool },
    Restore { keep_mine: bool },
    Add { title: String, details: String, priority: u8 },
    Note { task: Option<Seen>, text: String },
    Skip { task: Seen },
    Requeue { task: Seen, fresh: bool },
    Approve { task: Seen },
    Cancel { task: Seen },
}

/// A task as the page showed it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Seen {
    id: TaskId,
    revision: Option<String>,
}

impl Order {
    pub fn into_action(self) -> Result<Action> {
        let target = |Seen { id, revision }| Target { id, revision };
        let words = |text: String, what: &str| {
            Some(text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .ok_or_else(|| Problem::new(format!("the {what} is empty"), "Write one."))
        };
        Ok(match self {
            Self::Pause {} => Action::Pause,
            Self::Resume { force } => Action::Resume { force },
            Self::Stop { now } => Action::Stop { now },
            Self::Restore { keep_mine } => {
                Action::Restore(if keep_mine { Resolution::Mine } else { Resolution::Accepted })
            }
            Self::Add { priority, .. } if !PRIORITIES.contains(&priority) => {
                return Err(Problem::new(
                    format!("there is no priority {priority}"),
                    "Choose one from 1 to 5.",
                ));
            }
            Self::Add { title, details, priority } => Action::Add(TaskSpec {
                contract: Contract { title: words(title, "title")?, details, ..Contract::default() },
                priority,
                ..TaskSpec::default()
            }),
            Self::Note { task, text } => Action::Note { task: task.map(target), text: words(text, "note")? },
            Self::Skip { task } => Action::Skip(Some(target(task))),
            Self::Requeue { task, fresh } => Action::Requeue { task: target(task), fresh, agent: None },
            Self::Approve { task } => Action::Approve(target(task)),
            Self::Cancel { task } => Action::Cancel(target(task)),
        })
    }
}
