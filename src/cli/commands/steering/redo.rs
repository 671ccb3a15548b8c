//! `looper redo`.

use crate::cli::landed::is_landed;
use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller;
use crate::model::{Action, Problem, Result, TaskAction, TaskId, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of a task that Looper has finished
    task: String,
    /// What is to be different
    feedback: String,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<()> {
    let (project, id) = (Project::here()?, TaskId(arguments.task));
    let feedback = controller::masker()?.text(arguments.feedback.trim());
    if feedback.is_empty() {
        return Err(Problem::new("the feedback has no text", "Write `looper redo TASK 'FEEDBACK'`."));
    }
    let run = arguments.run.or_usual(&project, Some(&id))?;
    let is_landed = is_landed(project.require_repository()?, &run, &id)?;
    let recipient = Recipient { run: Some(run.id.clone()), ..Recipient::of(&project, flags)? };
    output::result(text::one_line(
        &recipient.send(Action::Task(id.into(), TaskAction::Redo { feedback, is_landed }))?,
    ));
    Ok(())
}
