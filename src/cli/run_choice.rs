//! `--run`, for the commands that work on any run.

use std::path::Path;

use super::project::Project;
use super::request::Recipient;
use super::ui::output;
use crate::config::Flags;
use crate::model::{Action, Problem, ProjectPath, Result, Run, TaskId, text};
use crate::report::Observer;
use crate::store;

#[derive(clap::Args, Default)]
pub struct RunChoice {
    /// A run's id, task file or branch, or the task of a `looper do` [default: the current run]
    #[arg(long = "run", id = "chosen_run", value_name = "RUN")]
    name: Option<String>,
}

impl RunChoice {
    /// `None` if the user named none.
    pub fn named(&self, project: &Project) -> Result<Option<Run>> {
        let Some(name) = &self.name else { return Ok(None) };
        let runs = store::read_runs(project.require_repository()?)?;
        let is_its_id = |run: &&Run| {
            let id = run.id.as_ref();
            id == name
                || id.split('-').next() == Some(name)
                || run.source.single_task().is_some_and(|task| task.0 == *name)
        };
        let file = project.named_plan(Path::new(name)).ok().or_else(|| ProjectPath::parse(name));
        let is_its_file_or_branch = |run: &&Run| {
            run.source.task_file().is_some_and(|_| Some(&run.task_file) == file.as_ref())
                || run.destination.branch().is_some_and(|branch| branch.name == *name)
        };
        match runs.iter().filter(is_its_id).collect::<Vec<_>>()[..] {
            [run] => Ok(Some(run.clone())),
            [] if let Some(run) = runs.iter().filter(is_its_file_or_branch).max_by_key(|run| run.started) => {
                Ok(Some(run.clone()))
            }
            _ if runs.is_empty() => Err(Project::no_run()),
            _ => Err(Problem::new(
                format!("{name:?} does not name one run"),
                format!("Give one of {}.", ids(runs.iter().rev())),
            )),
        }
    }

    /// The run that was named, else the one with `task`, else the only backlog, else the only `looper do`.
    pub fn or_usual(&self, project: &Project, task: Option<&TaskId>) -> Result<Run> {
        if let Some(run) = self.named(project)? {
            return Ok(run);
        }
        let state = project.state()?;
        let has_task = |run: &Run| task.is_none_or(|id| run.tasks.contains_key(id));
        let objective = || state.objectives().find(|run| task.is_some() && has_task(run));
        match (
            state.only_backlog(has_task)?.or_else(objective).or(state.current_run()),
            &state.objectives().collect::<Vec<_>>()[..],
        ) {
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

    /// Sends a request about the run that was named. If none was, the controller finds the one that it is about.
    pub fn send(&self, project: &Project, flags: &Flags, action: Action) -> Result<()> {
        let run = self.named(project)?.map(|run| run.id);
        let answer = Recipient { run, ..Recipient::of(project, flags)? }.send(action)?;
        output::result(text::one_line(&answer));
        Ok(())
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
