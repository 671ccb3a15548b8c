//! Finds the project and its task file from the current directory.

use std::path::{Path, PathBuf};

use crate::config::{self, Flags, Layers, ProjectFolders};
use crate::controller::{self};
use crate::git::Repository;
use crate::model::{Context, Location, Problem, ProjectPath, Result, SETTINGS_FILE, Settings, State};
use crate::report::Observer;
use crate::store;

const PROJECT_FILES: [&str; 3] = ["to-do.json", SETTINGS_FILE, "PROJECT.md"];

pub struct Project {
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where the project is, in a repository that holds several.
    pub folder: Option<ProjectPath>,
    /// `None` until the first run creates one.
    pub repository: Option<Repository>,
}

impl Project {
    /// The project around the current directory. If no folder has one of Looper's files, it is the current run's.
    pub fn here() -> Result<Self> {
        let directory = std::env::current_dir().cannot("find the current directory")?;
        let mut project = Self::nearest(&directory)?;
        if project.marked_folder(&directory).is_none() {
            project.folder = project.state().ok().and_then(|state| state.current_run()?.folder.clone());
        }
        Ok(project)
    }

    /// The nearest folder with one of Looper's files is the project.
    pub fn nearest(directory: &Path) -> Result<Self> {
        let repository = Repository::discover(directory)?;
        repository.iter().try_for_each(store::complete_fetch)?;
        let root =
            repository.as_ref().map_or_else(|| directory.to_owned(), |repository| repository.root.clone());
        let mut project = Self { root, folder: None, repository };
        project.folder = project.marked_folder(directory).and_then(|folder| project.path_from_top(folder));
        Ok(project)
    }

    fn marked_folder<'a>(&self, directory: &'a Path) -> Option<&'a Path> {
        let mut folders = directory.ancestors().take_while(|folder| folder.starts_with(&self.root));
        folders.find(|folder| PROJECT_FILES.iter().any(|name| folder.join(name).is_file()))
    }

    pub fn path_from_top(&self, path: &Path) -> Option<ProjectPath> {
        ProjectPath::parse(path.strip_prefix(&self.root).ok()?.to_str()?)
    }

    pub fn directory(&self) -> PathBuf {
        self.folder.as_ref().map_or_else(|| self.root.clone(), |folder| self.root.join(folder.as_ref()))
    }

    pub fn default_task_file(&self) -> ProjectPath {
        ProjectPath::default_task_file().inside(self.folder.as_ref())
    }

    /// The task file and folder of the current run, or else of the run that would start here.
    pub fn location(&self, state: &State) -> Location {
        match state.current_run() {
            Some(run) => run.location(),
            None => Location { task_file: self.usual_task_file(state), folder: self.folder.clone() },
        }
    }

    pub fn layers(&self, flags: &Flags) -> Result<Layers> {
        Layers::load(self.folders(), flags, crate::agent::names())
    }

    /// For a caller that adds only some of the layers.
    pub fn no_layers(&self) -> Layers {
        Layers::empty(self.folders(), crate::agent::names())
    }

    fn folders(&self) -> ProjectFolders {
        ProjectFolders { root: self.root.clone(), folder: self.folder.clone() }
    }

    pub fn settings(&self, flags: &Flags) -> Result<Settings> {
        config::settings(&self.layers(flags)?)
    }

    pub fn require_repository(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or_else(|| {
            Problem::new(
                format!("{} is not in a git repository", self.root.display()),
                "Run this in the project.",
            )
        })
    }

    /// A new project may merely lie inside a repository, such as one of dotfiles, which a run would take in whole.
    pub fn require_membership(&self) -> Result<()> {
        let Some((folder, repository)) = self.folder.as_ref().zip(self.repository.as_ref()) else {
            return Ok(());
        };
        let prefix = format!("{folder}/");
        if repository.tracked_files()?.iter().any(|path| path.starts_with(prefix.as_bytes())) {
            return Ok(());
        }
        Err(Problem::new(
            format!(
                "the project {folder} lies in the repository at {}, which tracks none of its files",
                self.root.display()
            ),
            "If it belongs there, `git add` one of them. If not, run `git init` in its folder.",
        ))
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
                crate::cli::ui::output::note(format_args!(
                    "Creating a git repository in {}",
                    self.root.display()
                ));
            }
            self.repository = Some(Repository::init(&self.root)?);
        }
        self.require_repository().cloned()
    }

    pub fn no_run() -> Problem {
        Problem::new(
            "this repository has no run",
            "Start one with `looper`, or fetch one with `looper pull REMOTE`.",
        )
    }

    pub fn observer(&self) -> Result<Observer> {
        Observer::new(
            self.root.clone(),
            self.repository.clone(),
            self.default_task_file(),
            controller::masker_for(self.repository.as_ref())?,
        )
    }

    /// The state in the journal, which is empty where Looper has never run. A task file that was moved is in its new place.
    pub fn state(&self) -> Result<State> {
        let Some(repository) = &self.repository else { return Ok(State::default()) };
        let mut state = store::read_state(repository)?.unwrap_or_default();
        if let Some(run) = state.current.as_ref().and_then(|id| state.runs.get_mut(id))
            && let Some(location) = controller::moved_location(repository, run)
        {
            run.move_to(location);
        }
        Ok(state)
    }

    /// The task file to use when none is named: that of an unfinished run, else `to-do.json`, else the last run's.
    pub fn usual_task_file(&self, state: &State) -> ProjectPath {
        let default = self.default_task_file();
        let exists = |path: &ProjectPath| self.root.join(path.as_ref()).exists();
        let last = state
            .current_run()
            .filter(|run| run.folder == self.folder)
            .filter(|run| !run.is_complete() || (exists(&run.task_file) && !exists(&default)));
        last.map_or(default, |run| run.task_file.clone())
    }

    /// Only `to-do.json` or a side run's file may be missing, so that a typing mistake never starts a planner.
    pub fn named_plan(&self, given: &Path) -> Result<ProjectPath> {
        let missing = || {
            Problem::new(
                format!("{} is neither a command nor a task file", given.display()),
                "Check the name. `looper --help` lists the commands.",
            )
        };
        let absolute = std::path::absolute(as_typed(given)).map_err(|_| missing())?;
        let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok()).ok_or_else(missing)?;
        let path = folder.join(absolute.file_name().ok_or_else(missing)?);
        let inside = path.strip_prefix(&self.root).ok().and_then(Path::to_str).and_then(ProjectPath::parse);
        match inside {
            Some(name) if path.exists() || name == self.default_task_file() => Ok(name),
            Some(name) if self.state()?.side_runs().any(|run| run.task_file == name) => Ok(name),
            None if path.exists() => Err(Problem::new(
                format!("the task file {} is outside the project {}", given.display(), self.root.display()),
                "Move it into the project, under a name that is valid UTF-8.",
            )),
            _ => Err(missing()),
        }
    }
}

/// A path relative to where the user typed it. A git alias runs at the top of the checkout, and passes that folder on.
pub fn as_typed(given: &Path) -> PathBuf {
    let in_prefix = std::env::var_os("GIT_PREFIX").map(|prefix| Path::new(&prefix).join(given));
    in_prefix.filter(|path| path.exists()).unwrap_or_else(|| given.to_owned())
}
