//! What the page may ask for. It is less than a request can say: no command can be given here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Action, Contract, ControllerAction, PRIORITIES, Problem, Resolution, Result, RunAction, Target,
    TaskAction, TaskId, TaskSpec,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum PageRequest {
    Pause {},
    Resume { force: bool },
    Stop { now: bool },
    Restore { keep_mine: bool },
    Add { title: String, details: String, priority: u8 },
    Note { task: Option<ShownTask>, text: String },
    Skip { task: ShownTask },
    Requeue { task: ShownTask, fresh: bool },
    Approve { task: ShownTask },
    Cancel { task: ShownTask },
}

/// A task as the page showed it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ShownTask {
    id: TaskId,
    revision: Option<String>,
}

impl PageRequest {
    pub fn into_action(self) -> Result<Action> {
        let target = |ShownTask { id, revision }| Target { id, revision };
        let words = |text: String, what: &str| {
            Some(text.trim().to_owned())
                .filter(|text| !text.is_empty())
                .ok_or_else(|| Problem::new(format!("the {what} is empty"), "Write one."))
        };
        Ok(match self {
            Self::Pause {} => ControllerAction::Pause.into(),
            Self::Resume { force } => ControllerAction::Resume { force }.into(),
            Self::Stop { now } => ControllerAction::Stop { now }.into(),
            Self::Restore { keep_mine } => {
                RunAction::Restore(if keep_mine { Resolution::Mine } else { Resolution::Accepted }).into()
            }
            Self::Add { priority, .. } if !PRIORITIES.contains(&priority) => {
                return Err(Problem::new(
                    format!("there is no priority {priority}"),
                    "Choose one from 1 to 5.",
                ));
            }
            Self::Add { title, details, priority } => Action::Run(RunAction::Add(Box::new(TaskSpec {
                contract: Contract { title: words(title, "title")?, details, ..Contract::default() },
                priority,
                ..TaskSpec::default()
            }))),
            Self::Note { task, text } => Action::note(task.map(target), words(text, "note")?),
            Self::Skip { task } => Action::Task(target(task), TaskAction::Skip),
            Self::Requeue { task, fresh } => {
                Action::Task(target(task), TaskAction::Requeue { fresh, agent: None })
            }
            Self::Approve { task } => Action::Task(target(task), TaskAction::Approve),
            Self::Cancel { task } => Action::Task(target(task), TaskAction::Cancel),
        })
    }
}
