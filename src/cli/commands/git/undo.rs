//! `looper undo`.

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::terms::{announce, offer};
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{Action, Result, TaskAction, TaskId, UndoOptions, text};

/// These name files that are read when a controller starts, so an undo cannot bring its own.
const RUNS_OWN_SETTINGS: [&str; 2] = ["hidden_checks", "completion_doc"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of a task that Looper has finished
    task: String,
    /// Take the work back without running the checks
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<()> {
    let (project, task) = (Project::here()?, TaskId(arguments.task));
    let run = arguments.run.or_usual(&project, Some(&task))?;
    let mut recipient = Recipient { run: Some(run.id.clone()), ..Recipient::of(&project, flags)? };
    let mut state = project.state()?;
    state.runs.entry(run.id.clone()).or_insert(run);
    let mut offer = offer::read(&project, &project.layers(flags)?, &state)?;
    let mut settings = offer.split_off_command_line();
    settings.retain(|name, _| !RUNS_OWN_SETTINGS.contains(&name.as_str()));
    recipient.offer = Some(offer.clone());
    let start = recipient.one_off_start()?;
    announce::print(&state, &offer::preview(&project, &state, &start)?, &offer, true);
    let options = UndoOptions { no_verify: arguments.no_verify, settings };
    output::result(text::one_line(&recipient.send(Action::Task(task.into(), TaskAction::Undo(options)))?));
    Ok(())
}
