//! `looper redo`.

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller;
use crate::git::{Repository, Scratch};
use crate::model::{Action, Problem, Result, Run, TaskAction, TaskId, text};
use crate::workspace::Head;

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

/// Whether the task's commit is one that Looper may no longer replace.
fn is_landed(repository: &Repository, run: &Run, id: &TaskId) -> Result<bool> {
    let (scratch, _folder) = Scratch::temporary(repository)?;
    let tip = repository.head()?;
    if !Head::new(&scratch, tip.as_ref())?
        .lacks(run, usize::MAX)?
        .iter()
        .any(|work| work.id() == id && work.is_missing)
    {
        return Ok(true);
    }
    let copy = run.task(id).and_then(|task| task.landings.last());
    let Some(((branch, copy), at)) =
        run.destination.branch().zip(copy).and_then(|found| Some((found, found.0.at.as_ref()?)))
    else {
        return Ok(false);
    };
    Ok(repository.contains(at, &copy.commit)?
        && !repository.commits_only_on(&branch.name, at)?.contains(&copy.commit))
}
