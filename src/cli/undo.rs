//! `looper undo`.

use super::project::Project;
use super::{output, request};
use crate::config::Flags;
use crate::controller::Location;
use crate::model::{Action, Result, TaskId, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The id of a task that Looper has finished
    task: String,
    /// Publish the revert with no check
    #[arg(long)]
    no_verify: bool,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let (repository, run) = project.current_run()?;
    let mut settings = project.settings(flags)?;
    settings.policy.no_verify = arguments.no_verify;
    output::result(text::one_line(&request::send(
        repository,
        &Location::of(&run),
        Ok(settings),
        Action::Undo(TaskId(arguments.task)),
    )?));
    Ok(())
}
