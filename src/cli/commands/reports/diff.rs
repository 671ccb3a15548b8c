//! `looper diff`.

use crossterm::style::Stylize;

use crate::cli::project::Project;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::model::{Result, TaskId};

#[derive(clap::Args)]
pub struct Arguments {
    /// Show only this task's change: its unfinished attempt if it has one, or else its finished work
    task: Option<String>,
    /// Show only which files changed, and by how much
    #[arg(long)]
    stat: bool,
    /// Print an array of changes, each with its patch
    #[arg(long, conflicts_with = "stat")]
    json: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let observer = arguments.run.observer()?;
    observer.view.main_run().ok_or_else(Project::no_run)?;
    let changes =
        observer.changes(arguments.task.clone().map(TaskId).as_ref(), arguments.stat, usize::MAX)?;
    if arguments.json {
        return output::json(&changes);
    }
    if changes.is_empty() {
        output::note("No changes yet.");
    }
    for change in changes {
        output::result(change.heading().bold());
        // An agent wrote these lines, so they go through the same escaping as all its text.
        output::result(output::diff(&change.patch));
    }
    Ok(())
}
