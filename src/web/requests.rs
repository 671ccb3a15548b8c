//! What the page may ask for. It is less than a request can say: no command can be given here.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::controller::DashboardCommand;
use crate::model::{
    Action, Contract, ControllerAction, LONGEST_TITLE, NoteNumber, PRIORITIES, Problem, Resolution, Result,
    RunAction, ScheduleRequest, ScheduleVerb, Target, TaskAction, TaskId, TaskSpec,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum PageRequest {
    PreviewStart {},
    Start {},
    Pause {},
    Resume {
        force: bool,
    },
    Stop {
        now: bool,
    },
    Restore {
        keep_mine: bool,
    },
    Add {
        title: String,
        details: String,
        priority: u8,
    },
    Note {
        task: Option<ShownTask>,
        text: String,
    },
    WithdrawNote {
        number: NoteNumber,
    },
    DismissNotice {
        text: String,
    },
    Schedule {
        id: String,
        verb: ScheduleVerb,
    },
    Skip {
        task: ShownTask,
    },
    Requeue {
        task: ShownTask,
        fresh: bool,
    },
    Approve {
        task: ShownTask,
    },
    Cancel {
        task: ShownTask,
    },
    MarkDone {
        task: ShownTask,
    },
    Redo {
        task: ShownTask,
        feedback: String,
    },
    Undo {
        task: ShownTask,
    },
    /// With no task, for all the finished work.
    PreviewLand {
        task: Option<TaskId>,
    },
    /// An empty message leaves the workers' own. `preview` is the answer to `PreviewLand` that the user has seen.
    Land {
        task: Option<TaskId>,
        squash: bool,
        message: String,
        preview: String,
    },
}

/// A task as the page showed it.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ShownTask {
    id: TaskId,
    revision: Option<String>,
}

impl PageRequest {
    pub fn into_command(self) -> Result<DashboardCommand> {
        let target = |ShownTask { id, revision }| Target { id, revision };
        Ok(DashboardCommand::Action(match self {
            Self::PreviewStart {} => return Ok(DashboardCommand::PreviewStart),
            Self::Start {} => return Ok(DashboardCommand::Start),
            Self::Undo { task } => return Ok(DashboardCommand::Undo(target(task))),
            Self::Redo { task, feedback } => {
                return Ok(DashboardCommand::Redo {
                    task: target(task),
                    feedback: words(&feedback, "feedback")?,
                });
            }
            Self::PreviewLand { task } => return Ok(DashboardCommand::PreviewLand(task)),
            Self::Land { task, squash, message, preview } => {
                let (message, preview) = (words(&message, "message").ok(), Some(preview));
                return Ok(DashboardCommand::Land { task, squash, message, preview });
            }
            Self::Pause {} => ControllerAction::Pause.into(),
            Self::Resume { force } => ControllerAction::Resume { force }.into(),
            Self::Stop { now } => ControllerAction::Stop { now }.into(),
            Self::Restore { keep_mine } => {
                RunAction::Restore(if keep_mine { Resolution::Mine } else { Resolution::Accepted }).into()
            }
            Self::Add { title, details, priority } => {
                RunAction::Add(new_task(&title, details, priority)?.into()).into()
            }
            Self::Note { task, text } => Action::note(task.map(target), words(&text, "note")?),
            Self::WithdrawNote { number } => RunAction::WithdrawNote(number).into(),
            Self::DismissNotice { text } => RunAction::DismissNotice(text).into(),
            Self::Schedule { id, verb } => {
                ControllerAction::Schedule(ScheduleRequest::Steer { which: id, verb }).into()
            }
            Self::Skip { task } => Action::Task(target(task), TaskAction::Skip),
            Self::Requeue { task, fresh } => {
                Action::Task(target(task), TaskAction::Requeue { fresh, agent: None })
            }
            Self::Approve { task } => Action::Task(target(task), TaskAction::Approve),
            Self::Cancel { task } => Action::Task(target(task), TaskAction::Cancel),
            Self::MarkDone { task } => Action::Task(target(task), TaskAction::MarkDone),
        }))
    }
}

fn words(text: &str, what: &str) -> Result<String> {
    Some(text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| Problem::new(format!("the {what} is empty"), "Write one."))
}

fn new_task(title: &str, details: String, priority: u8) -> Result<TaskSpec> {
    let title = words(title, "title")?;
    let length = title.chars().count();
    if length > LONGEST_TITLE {
        let cause = format!("the title has {length} characters, and the limit is {LONGEST_TITLE}");
        return Err(Problem::new(cause, "Move the rest to the details."));
    }
    if !PRIORITIES.contains(&priority) {
        return Err(Problem::new(format!("there is no priority {priority}"), "Choose one from 1 to 5."));
    }
    Ok(TaskSpec {
        contract: Contract { title, details, ..Contract::default() },
        priority,
        ..TaskSpec::default()
    })
}
