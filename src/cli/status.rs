//! `looper status`.

use super::project::Project;
use super::{output, summary};
use crate::backlog::TaskFile;
use crate::git::Repository;
use crate::model::{Result, text};
use crate::report::{RunState, StatusReport};
use crate::runtime::Holder;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::here()?;
    let controller = project.repository.as_ref().and_then(|repository| Holder::of(&repository.common_dir));
    let state = project.state()?;
    let name =
        state.run.as_ref().map_or_else(|| project.usual_task_file(&state), |run| run.task_file.clone());
    // Whether unknown fields are allowed is for the next start to say.
    let mut report =
        StatusReport::new(&state, controller, &TaskFile::open(&project.root, &name, true).state());
    let home = project.repository.as_ref().map(Repository::home).transpose()?;
    if let Some(attention) = home.and_then(|home| state.running_elsewhere(&home)) {
        report.state = RunState::Unknown;
        report.attention.insert(0, attention);
    }
    if arguments.json {
        return output::json(&report);
    }
    if let Some(goal) = &report.goal {
        output::result(format_args!("Goal: {}", text::headline(goal)));
    }
    if let Some(controller) = &report.observation.controller {
        let doing = report.observation.operations.iter().map(|operation| match &operation.task {
            Some(task) => format!("{} {task}", operation.kind),
            None => operation.kind.to_string(),
        });
        let doing =
            Some(text::list(doing)).filter(|doing| !doing.is_empty()).unwrap_or_else(|| "idle".into());
        output::result(format_args!("Controller: pid {}, {doing}", controller.pid));
    }
    output::result(format_args!("{}\n\n{}", summary::describe(&report), summary::next_step(&report)));
    Ok(())
}
