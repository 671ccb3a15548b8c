//! Finds the project and its task file from the current directory.

use std::path::{Path, PathBuf};

use crate::config::{self, Flags, Layers};
use crate::git::Repository;
use crate::model::{Context, Problem, ProjectPath, Result, Run, Settings, State, text};
use crate::store;

pub struct Project {
    pub root: PathBuf,
    /// Absent until the first run creates one.
    pub repository: Option<Repository>,
}

impl Project {
    pub fn here() -> Result<Self> {
        let directory = std::env::current_dir().cannot("find the current directory")?;
        let repository = Repository::discover(&directory)?;
        repository.iter().try_for_each(store::complete_fetch)?;
        Ok(Self {
            root: repository.as_ref().map_or(directory, |repository| repository.root.clone()),
            repository,
        })
    }

    pub fn layers(&self, flags: &Flags) -> Result<Layers> {
        Layers::load(&self.root, flags, crate::agent::names())
    }

    pub fn settings(&self, flags: &Flags) -> Result<Settings> {
        config::resolve(&self.layers(flags)?, &self.root)
    }

    pub fn require_repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            Problem::new(
                format!("{} is not in a git repository", self.root.display()),
                "Run this in the project.",
            )
        })
    }

    pub fn require_git_init(&self, settings: &Settings) -> Result<()> {
        if self.repository.is_none() && !settings.git_init {
            return Err(Problem::new(
                format!("{} is not in a git repository, and git_init is off", self.root.display()),
                "Run `git init` there, or turn git_init on.",
            ));
        }
        Ok(())
    }

    pub fn ensure_repository(&mut self, settings: &Settings) -> Result<Repository> {
        self.require_git_init(settings)?;
        if self.repository.is_none() {
            if !settings.quiet {
                super::output::note(format_args!("Creating a git repository in {}", self.root.display()));
            }
            self.repository = Some(Repository::init(&self.root)?);
        }
        self.require_repository().cloned()
    }

    pub fn current_run(&self) -> Result<(&Repository, Run)> {
        let run = self.state()?.run.ok_or_else(|| {
            Problem::new(
                "this repository has no run",
                "Start one with `looper`, or fetch one with `looper pull REMOTE`.",
            )
        })?;
        Ok((self.require_repository()?, run))
    }

    /// Empty where Looper has never run.
    pub fn state(&self) -> Result<State> {
        Ok(self.repository.as_ref().map(store::read_state).transpose()?.flatten().unwrap_or_default())
    }

    /// Requirements in a subfolder were hardly meant for the repository around it.
    pub fn refuse_nested_project(&self) -> Result<()> {
        let directory = std::env::current_dir().cannot("find the current directory")?;
        let own = ["PROJECT.md", "to-do.json"].into_iter().find(|name| directory.join(name).is_file());
        own.filter(|_| directory != self.root).map_or(Ok(()), |name| {
            Err(Problem::new(
                format!(
                    "this folder has its own {name}, but is part of the repository at {}",
                    self.root.display()
                ),
                "Run `git init` here to make it a project of its own, or run Looper from that root.",
            ))
        })
    }

    /// With no file named: the one of an unfinished run, else `to-do.json`, else the last run's.
    pub fn usual_task_file(&self, state: &State) -> ProjectPath {
        let default = ProjectPath::default_task_file();
        let exists = |path: &ProjectPath| self.root.join(path.as_ref()).exists();
        let last = state
            .run
            .as_ref()
            .filter(|run| !run.is_complete() || (exists(&run.task_file) && !exists(&default)));
        last.map_or(default, |run| run.task_file.clone())
    }

    /// Only `to-do.json` may be missing, so that a slip of the finger never starts a planner.
    pub fn named_task_file(&self, given: &Path) -> Result<ProjectPath> {
        let missing = || {
            let definitions = super::definitions();
            let commands = definitions.get_subcommands().map(clap::Command::get_name);
            let remedy = match text::nearest(&given.to_string_lossy(), commands)
                .filter(|_| given.extension().is_none())
            {
                Some(command) => {
                    format!("Did you mean `looper {command}`? `looper --help` lists the commands.")
                }
                None => "Check the name, or run plain `looper` to have to-do.json planned.".to_owned(),
            };
            Problem::new(format!("{} is neither a command nor a task file", given.display()), remedy)
        };
        // A git alias runs at the top of the checkout, and says where the user was.
        let typed_in =
            std::env::var_os("GIT_PREFIX").map(PathBuf::from).filter(|prefix| prefix.join(given).is_file());
        let absolute =
            std::path::absolute(typed_in.unwrap_or_default().join(given)).map_err(|_| missing())?;
        let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).ok_or_else(missing)?;
        let path = folder.join(absolute.file_name().ok_or_else(missing)?);
        let inside = path.strip_prefix(&self.root).ok().and_then(Path::to_str).and_then(ProjectPath::parse);
        match inside {
            Some(name) if path.is_file() || name == ProjectPath::default_task_file() => Ok(name),
            None if path.is_file() => Err(Problem::new(
                format!("the task file {} is outside the project {}", given.display(), self.root.display()),
                "Move it into the project, under a name that is valid UTF-8.",
            )),
            _ => Err(missing()),
        }
    }
}
