//! The commands that steer a run: `stop`, `pause`, `resume`, `skip`, `note`, `requeue`, `cancel` and `approve`.

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller;
use crate::model::{
    Action, ControllerAction, NoteNumber, Problem, Result, RunAction, State, Target, TaskAction, TaskId, text,
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stop once the running agents have finished and their work is checked
    Stop {
        /// Interrupt the agents at once; their files are kept
        #[arg(long)]
        now: bool,
    },
    /// Call no more agents until `looper resume`
    Pause,
    /// Go on after a pause, or try again at once after a failure outside the tasks
    Resume {
        /// Have a worker fix a failure that Looper blames on the machine or on your edit
        #[arg(long)]
        force: bool,
    },
    /// End the current agent call; the next one starts from its files
    Skip {
        /// The task whose call to end; needed if several are running
        task: Option<String>,
        #[command(flatten)]
        run: RunChoice,
    },
    /// Tell the agents something, or answer a blocked task's question
    #[command(override_usage = "looper note [OPTIONS] [TASK] <TEXT>\n       looper note --withdraw <N>")]
    Note {
        /// The text, after the id of the task that it is for, if any
        #[arg(required_unless_present = "withdraw", num_args = 1..=2, value_name = "[TASK] TEXT")]
        words: Vec<String>,
        /// Take back a note or feedback, by its number in `looper status`
        #[arg(long, value_name = "N", conflicts_with = "words")]
        withdraw: Option<usize>,
        #[command(flatten)]
        seen: TaskChoice,
    },
    /// Reopen a blocked, cancelled or finished task
    Requeue {
        /// The id of the task
        task: String,
        /// Start from scratch, without the work that was saved
        #[arg(long)]
        fresh: bool,
        /// The built-in agent that is to work on it
        #[arg(long = "agent", id = "task_agent", value_name = "NAME")]
        agent: Option<String>,
        #[command(flatten)]
        seen: TaskChoice,
    },
    /// Allow a change that was blocked because it may weaken the checks
    Approve {
        /// The id of the task
        task: String,
        #[command(flatten)]
        seen: TaskChoice,
    },
    /// Give up a task: end the work on it, and deliver none of it
    Cancel {
        /// A task, or the name of an imported plan to withdraw
        task: String,
        #[command(flatten)]
        seen: TaskChoice,
    },
}

#[derive(clap::Args)]
pub struct TaskChoice {
    /// Refuse unless the task still has this revision of `looper status --json`
    #[arg(long)]
    revision: Option<String>,
    #[command(flatten)]
    run: RunChoice,
}

impl TaskChoice {
    fn ask(self, task: String, action: TaskAction) -> (RunChoice, Action) {
        (self.run, Action::Task(Target { id: TaskId(task), revision: self.revision }, action))
    }
}

pub fn run(command: Command, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let for_all_runs = |action: ControllerAction| (RunChoice::default(), action.into());
    let (run, action) = match command {
        Command::Stop { .. } if project.repository.is_none() => {
            output::result("Looper is not running.");
            return Ok(());
        }
        Command::Stop { now } => for_all_runs(ControllerAction::Stop { now }),
        Command::Pause => for_all_runs(ControllerAction::Pause),
        Command::Resume { force } => for_all_runs(ControllerAction::Resume { force }),
        Command::Skip { task: None, run } => (run, RunAction::Skip.into()),
        Command::Skip { task: Some(task), run } => (run, Action::Task(TaskId(task).into(), TaskAction::Skip)),
        Command::Note { withdraw: Some(number), seen, .. } => {
            (seen.run, RunAction::WithdrawNote(NoteNumber(number)).into())
        }
        Command::Note { mut words, seen, .. } => {
            let text = controller::masker()?.text(words.pop().unwrap_or_default().trim());
            let task = words.pop().map(|task| Target { id: TaskId(task), revision: seen.revision });
            require_text(&text, &if task.is_none() { project.state()? } else { State::default() })?;
            (seen.run, Action::note(task, text))
        }
        Command::Requeue { task, fresh, agent, seen } => {
            let unknown = |_| {
                Problem::new(
                    "--agent takes the name of a built-in agent",
                    format!("Those are: {}.", text::list(crate::agent::names())),
                )
            };
            let agent = agent.map(|name| name.to_lowercase().try_into().map_err(unknown)).transpose()?;
            seen.ask(task, TaskAction::Requeue { fresh, agent })
        }
        Command::Approve { task, seen } => seen.ask(task, TaskAction::Approve),
        Command::Cancel { task, seen } => seen.ask(task, TaskAction::Cancel),
    };
    run.send(&project, flags, action)
}

pub fn send(project: &Project, flags: &Flags, action: Action) -> Result<()> {
    RunChoice::default().send(project, flags, action)
}

pub fn ask(project: &Project, flags: &Flags, action: Action) -> Result<String> {
    Recipient::of(project, flags)?.send(action)
}

/// Refuses an empty note. One that is only a task's id counts as empty, since its text was forgotten.
fn require_text(text: &str, state: &State) -> Result<()> {
    if text.is_empty() || state.live_runs().any(|run| run.tasks.contains_key(&TaskId(text.into()))) {
        return Err(Problem::new(
            "the note has no text",
            "Write `looper note 'TEXT'` or `looper note TASK 'TEXT'`.",
        ));
    }
    Ok(())
}
