//! `looper ls`. It needs only the task file.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::backlog::TaskFile;
use crate::cli::project::Project;
use crate::cli::ui::{output, summary};
use crate::config::Flags;
use crate::model::{Problem, Result, Status};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only tasks with this status
    #[arg(value_parser = PossibleValuesParser::new(Status::ALL.map(Status::name)).try_map(|name| Status::named(&name).ok_or("unknown status")))]
    status: Option<Status>,
    /// Print an array of tasks, with all their fields
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let settings = project.settings(flags)?;
    let name = project.usual_task_file(&project.state().unwrap_or_default());
    let document =
        TaskFile::open(&project.root, &name, settings.allow_unknown_fields).document()?.ok_or_else(|| {
            Problem::new(
                format!("there is no {name} in {}", project.root.display()),
                "Run `looper` to have one planned, or write one.",
            )
        })?;
    let tasks = document.backlog.tasks.iter().zip(&document.raw_tasks);
    let (tasks, raw): (Vec<_>, Vec<_>) =
        tasks.filter(|(task, _)| arguments.status.is_none_or(|status| task.status == status)).unzip();
    if arguments.json {
        return output::json(&raw);
    }
    let width = summary::id_width(tasks.iter().map(|task| &task.id));
    for task in tasks {
        output::result(format_args!(
            "P{}  {}",
            task.priority,
            summary::row(&task.id, width, task.status, &task.contract.title)
        ));
    }
    Ok(())
}
