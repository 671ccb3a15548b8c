//! `looper ls`. It needs only the plan, and changes nothing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::backlog::{self, Plan, ReadOptions, TaskFile};
use crate::cli::project::{self, Project};
use crate::cli::ui::{output, summary};
use crate::config::Flags;
use crate::model::{Problem, Result, Status, TaskSpec};

#[derive(clap::Args)]
pub struct Arguments {
    /// List only the tasks with this status (todo, doing, blocked or done), or those of this plan [default: all tasks of the task file]
    #[arg(value_name = "STATUS|FILE", num_args = 0..=2)]
    words: Vec<PathBuf>,
    /// Print an array of tasks, with all their fields
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let as_status = |word: &PathBuf| Status::named(word.to_str()?);
    let status = arguments.words.iter().find_map(as_status);
    let files: Vec<_> = arguments.words.iter().filter(|word| as_status(word).is_none()).collect();
    if files.len() + usize::from(status.is_some()) < arguments.words.len() || files.len() > 1 {
        return Err(Problem::new("`looper ls` takes at most one status and one file", "Leave one out."));
    }
    let project = Project::here()?;
    let allow_unknown_fields = project.settings(flags)?.allow_unknown_fields;
    let (tasks, raw) = match files.first() {
        Some(file) => tasks_of_plan(file, allow_unknown_fields)?,
        None => tasks_of_task_file(&project, allow_unknown_fields)?,
    };
    let (tasks, raw): (Vec<_>, Vec<_>) =
        tasks.iter().zip(&raw).filter(|(task, _)| status.is_none_or(|status| task.status == status)).unzip();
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

/// The tasks, and each of them as JSON.
fn tasks_of_task_file(project: &Project, allow_unknown_fields: bool) -> Result<(Vec<TaskSpec>, Vec<Value>)> {
    let name = project.usual_task_file(&project.state().unwrap_or_default());
    let document =
        TaskFile::open(&project.root, &name, allow_unknown_fields).document()?.ok_or_else(|| {
            Problem::new(
                format!("there is no {name} in {}", project.root.display()),
                "Run `looper` to have one planned, or write one.",
            )
        })?;
    Ok((document.backlog.tasks, document.raw_tasks))
}

/// It says how the plan was read.
fn tasks_of_plan(file: &Path, allow_unknown_fields: bool) -> Result<(Vec<TaskSpec>, Vec<Value>)> {
    let path = backlog::plan_in(&project::as_typed(file));
    let name = &path.display().to_string();
    if !path.exists() {
        let remedy = "Name a plan, or one of the statuses todo, doing, blocked, done.";
        return Err(Problem::new(format!("{name} is neither a status nor a file"), remedy));
    }
    let (tasks, raw, reading) =
        match backlog::read_plan(&path, ReadOptions { name, tag: None, allow_unknown_fields })? {
            Plan::Own(document) => (document.backlog.tasks, document.raw_tasks, document.reading),
            Plan::Foreign(imported) => {
                let raw = imported.tasks.iter().map(backlog::task_json).collect();
                (imported.tasks, raw, imported.reading)
            }
            Plan::Requirements(reading) => {
                output::note(reading.describe_as_requirements(name));
                return Ok(Default::default());
            }
        };
    output::note(reading.describe(name, &tasks));
    Ok((tasks, raw))
}
