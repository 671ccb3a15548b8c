//! The commands that steer a run: `stop`, `pause`, `resume`, `skip`, `note`, `requeue`, `cancel` and `approve`.

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller;
use crate::model::{
    Action, ControllerAction, Problem, Result, Run, RunAction, Target, TaskAction, TaskId, text,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// End the run once the running agents have finished and their work is checked
    Stop {
        /// Interrupt the agents, and keep their files
        #[arg(long)]
        now: bool,
    },
    /// Call no more agents until `looper resume`
    Pause,
    /// Go on after a pause, or try again at once after a failure outside the tasks
    Resume {
        /// Have a worker mend a failure that Looper blames on the machine or on your edit
        #[arg(long)]
        force: bool,
    },
    /// End the current agent call; the next one starts from its files
    Skip {
        /// Needed if several are running
        task: Option<String>,
    },
    /// Give guidance to the next agent call, or answer a blocked task's question
    #[command(override_usage = "looper note [OPTIONS] [TASK] <TEXT>")]
    Note {
        /// The text, after the id of the task that it is for, if any
        #[arg(required = true, num_args = 1..=2, value_name = "[TASK] TEXT")]
        words: Vec<String>,
        #[command(flatten)]
        seen: ExpectedRevision,
    },
    /// Reopen a blocked, cancelled or finished task
    Requeue {
        task: String,
        /// Drop its saved work
        #[arg(long)]
        fresh: bool,
        /// The built-in agent that is to work on it
        #[arg(long = "agent", id = "task_agent", value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        seen: ExpectedRevision,
    },
    /// Release a blocked change that may weaken the checks
    Approve {
        task: String,
        #[command(flatten)]
        seen: ExpectedRevision,
    },
    /// End the work on a task, publish none of it, and leave the task blocked
    Cancel {
        /// A task, or the name of an imported plan to withdraw
        task: String,
        #[command(flatten)]
        seen: ExpectedRevision,
    },
}

#[derive(clap::Args)]
pub struct ExpectedRevision {
    /// Refuse unless the task still has this revision of `looper status --json`
    #[arg(long)]
    revision: Option<String>,
}

pub fn run(command: Command, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let run = project.state()?.current_run().cloned();
    let target = |task: String, revision: Option<String>| Target { id: TaskId(task), revision };
    let action = match command {
        Command::Stop { .. } if project.repository.is_none() => {
            output::result("Looper is not running.");
            return Ok(());
        }
        Command::Stop { now } => ControllerAction::Stop { now }.into(),
        Command::Pause => ControllerAction::Pause.into(),
        Command::Resume { force } => ControllerAction::Resume { force }.into(),
        Command::Skip { task: None } => RunAction::Skip.into(),
        Command::Skip { task: Some(task) } => Action::Task(target(task, None), TaskAction::Skip),
        Command::Note { mut words, seen } => {
            let text = controller::masker()?.text(words.pop().unwrap_or_default().trim());
            let task = words.pop().map(|task| target(task, seen.revision));
            require_text(&text, run.as_ref().filter(|_| task.is_none()))?;
            Action::note(task, text)
        }
        Command::Requeue { task, fresh, agent, seen } => {
            let unknown = |_| {
                Problem::new(
                    "--agent takes the name of a built-in agent",
                    format!("Those are: {}.", text::list(crate::agent::names())),
                )
            };
            let agent = agent.map(|name| name.to_lowercase().try_into().map_err(unknown)).transpose()?;
            Action::Task(target(task, seen.revision), TaskAction::Requeue { fresh, agent })
        }
        Command::Approve { task, seen } => Action::Task(target(task, seen.revision), TaskAction::Approve),
        Command::Cancel { task, seen } => Action::Task(target(task, seen.revision), TaskAction::Cancel),
    };
    send(&project, flags, action)
}

pub fn send(project: &Project, flags: &Flags, action: Action) -> Result<()> {
    ask(project, flags, action).map(|answer| output::result(text::one_line(&answer)))
}

pub fn ask(project: &Project, flags: &Flags, action: Action) -> Result<String> {
    Recipient::of(project, flags)?.send(action)
}

/// Refuses an empty note. One that is only a task's id counts as empty, since its text was forgotten.
fn require_text(text: &str, run: Option<&Run>) -> Result<()> {
    if text.is_empty() || run.is_some_and(|run| run.tasks.contains_key(&TaskId(text.into()))) {
        return Err(Problem::new(
            "the note has no text",
            "Write `looper note 'TEXT'` or `looper note TASK 'TEXT'`.",
        ));
    }
    Ok(())
}
