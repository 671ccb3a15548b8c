//! `looper add`.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::project::Project;
use super::steer;
use crate::config::Flags;
use crate::controller;
use crate::model::secrets::Masker;
use crate::model::{Action, Contract, Problem, Result, TaskId, TaskSpec};

const LARGEST_PLAN: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    #[arg(required_unless_present = "plan")]
    title: Option<String>,
    /// More about it, with acceptance criteria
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
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<()> {
    let Arguments { title, details, priority, depends_on, plan } = arguments;
    let masker = controller::masker()?;
    let action = match (plan, title.as_deref().map(str::trim)) {
        (Some(path), _) => import(&path, &masker)?,
        (None, None | Some("")) => {
            return Err(Problem::new("the task has no title", "Write `looper add 'TITLE'`."));
        }
        (None, Some(title)) => Action::Add(TaskSpec {
            contract: Contract {
                title: masker.text(title),
                details: masker.text(&details),
                ..Contract::default()
            },
            priority,
            depends_on: depends_on.into_iter().map(TaskId).collect(),
            ..TaskSpec::default()
        }),
    };
    let mut project = Project::here()?;
    if project.repository.is_none() {
        project.ensure_repository(&project.settings(flags)?)?;
    }
    steer::send(&project, flags, action)
}

pub fn import(path: &Path, masker: &Masker) -> Result<Action> {
    Ok(Action::Import {
        text: masker.text(&read_plan(path)?),
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    })
}

fn read_plan(path: &Path) -> Result<String> {
    let unusable = |why: &str| {
        Problem::new(
            format!("cannot import {}: {why}", path.display()),
            "Name a text file of requirements, of at most 1 MB.",
        )
    };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_PLAN + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unusable(&error.to_string()))? as u64 > LARGEST_PLAN {
        return Err(unusable("it is too large"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, has_errors) if has_errors || text.contains('\0') => {
            Err(unusable("it is not text in UTF-8"))
        }
        (text, ..) if text.trim().is_empty() => Err(unusable("it is empty")),
        (text, ..) => Ok(text.into_owned()),
    }
}
