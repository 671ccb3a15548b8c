//! `looper add`.

use std::path::PathBuf;

use crate::cli::project::Project;
use crate::cli::request;
use crate::cli::run_choice::RunChoice;
use crate::config::Flags;
use crate::controller;
use crate::model::{Action, Contract, Problem, Result, RunAction, TaskId, TaskSpec};

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    #[arg(required_unless_present = "plan")]
    title: Option<String>,
    /// A longer description, with what has to be true when the task is done
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    details: String,
    /// 1 runs first, 5 last
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=5))]
    priority: u8,
    /// A task that has to be done first; may repeat
    #[arg(long, value_name = "TASK")]
    depends_on: Vec<String>,
    /// A file of new requirements, which the planner turns into tasks
    #[arg(long, value_name = "FILE", conflicts_with_all = ["title", "details", "priority", "depends_on"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<()> {
    let Arguments { title, details, priority, depends_on, plan, run } = arguments;
    let masker = controller::masker()?;
    let action = match (plan, title.as_deref().map(str::trim)) {
        (Some(path), _) => request::import_plan(&path, &masker)?,
        (None, None | Some("")) => {
            return Err(Problem::new("the task has no title", "Write `looper add 'TITLE'`."));
        }
        (None, Some(title)) => Action::Run(RunAction::Add(Box::new(TaskSpec {
            contract: Contract {
                title: masker.text(title),
                details: masker.text(&details),
                ..Contract::default()
            },
            priority,
            depends_on: depends_on.into_iter().map(TaskId).collect(),
            ..TaskSpec::default()
        }))),
    };
    let mut project = Project::here()?;
    if project.repository.is_none() {
        project.ensure_repository(&project.settings(flags)?)?;
    }
    run.send(&project, flags, action)
}
