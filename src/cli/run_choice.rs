//! `--run`, for the commands that work on any run.

use super::project::Project;
use crate::model::{Problem, Result, Run, TaskId, text};
use crate::report::Observer;
use crate::store;

#[derive(clap::Args)]
pub struct RunChoice {
    /// An earlier run's id, or the task of a `looper do` [default: the current run]
    #[arg(long = "run", id = "chosen_run", value_name = "RUN")]
    name: Option<String>,
}

impl RunChoice {
    /// `None` if the user named none.
    pub fn named(&self, project: &Project) -> Result<Option<Run>> {
        let Some(name) = &self.name else { return Ok(None) };
        let runs = store::read_runs(project.require_repository()?)?;
        let is_meant = |run: &&Run| {
            let id = run.id.as_ref();
            id == name
                || id.split('-').next() == Some(name)
                || run.source.single_task().is_some_and(|task| task.0 == *name)
        };
        match runs.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [run] => Ok(Some(run.clone())),
            _ if runs.is_empty() => Err(Project::no_run()),
            _ => Err(Problem::new(
                format!("{name:?} does not name one run"),
                format!("Give one of {}.", ids(runs.iter().rev())),
            )),
        }
    }

    /// The run that was named, else the one with `task`, else the current one, else the only one.
    pub fn or_usual(&self, project: &Project, task: Option<&TaskId>) -> Result<Run> {
        if let Some(run) = self.named(project)? {
            return Ok(run);
        }
        let state = project.state()?;
        let with_task = task.and_then(|id| state.live_runs().find(|run| run.tasks.contains_key(id)));
        match (with_task.or(state.current_run()), &state.objectives().collect::<Vec<_>>()[..]) {
            (Some(run), _) | (None, &[run]) => Ok(run.clone()),
            (None, []) => Err(Project::no_run()),
            (None, several) => Err(Problem::new(
                "there are several runs of `looper do`, and no backlog",
                format!(
                    "Choose one with --run: {}.",
                    text::list(several.iter().filter_map(|run| run.source.single_task()))
                ),
            )),
        }
    }

    /// It shows only the run that was named, if one was.
    pub fn observer(&self) -> Result<Observer> {
        let project = Project::here()?;
        let mut observer = project.observer()?;
        self.named(&project)?.map_or(Ok(()), |run| observer.show_only(run))?;
        Ok(observer)
    }
}

fn ids<'a>(runs: impl Iterator<Item = &'a Run>) -> String {
    text::list(runs.map(|run| &run.id))
}
