//! `looper restore`.

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{Resolution, Result, RunAction, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep your files as they are, and reopen the tasks whose work is missing from them
    #[arg(long)]
    keep_mine: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    project.state()?.current.ok_or_else(Project::no_run)?;
    let resolution = if arguments.keep_mine { Resolution::Mine } else { Resolution::Accepted };
    let answer = Recipient::of(&project, flags)?.send(RunAction::Restore(resolution))?;
    output::result(text::one_line(&answer));
    Ok(())
}
