//! `looper restore`.

use super::project::Project;
use super::{output, request};
use crate::config::Flags;
use crate::controller::Location;
use crate::model::{Action, Resolution, Result, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Take the directory as it is, and reopen the tasks whose work is gone
    #[arg(long)]
    keep_mine: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let (repository, run) = project.current_run()?;
    let resolution = if arguments.keep_mine { Resolution::Mine } else { Resolution::Accepted };
    let answer =
        request::send(repository, &Location::of(&run), project.settings(flags), Action::Restore(resolution))?;
    output::result(text::one_line(&answer));
    Ok(())
}
