//! Finds the project and its task file from the current directory.

use std::path::{Path, PathBuf};

use crate::config::{self, Flags, Layers};
use crate::controller::{self, Location};
use crate::git::Repository;
use crate::model::{Context, Problem, ProjectPath, Result, Run, SETTINGS_FILE, Settings, State, text};
use crate::report::Observer;
use crate::store;

const PROJECT_FILES: [&str; 3] = ["to-do.json", SETTINGS_FILE, "PROJECT.md"];

pub struct Project {
    /// The top of the checkout.
    pub root: PathBuf,
    /// Where the project is, in a repository that holds several.
    pub folder: Option<ProjectPath>,
    /// Absent until the first run creates one.
    pub repository: Option<Repository>,
}

impl Project {
    /// Where no folder has one of Looper's files, it is the current run's project.
    pub fn here() -> Result<Self> {
        let directory = std::env::current_dir().cannot("find the current directory")?;
        let mut project = Self::nearest(&directory)?;
        if project.marked_folder(&directory).is_none() {
            project.folder = project.state().ok().and_then(|state| state.run?.folder);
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

    /// Of the current run, or else of the one that would start here.
    pub fn location(&self, state: &State) -> Location {
        match &state.run {
            Some(run) => Location::of(run),
            None => Location { task_file: self.usual_task_file(state), folder: self.folder.clone() },
        }
    }

    pub fn layers(&self, flags: &Flags) -> Result<Layers> {
        let mut layers = Layers::load(&self.directory(), flags, crate::agent::names())?;
        if self.folder.is_some() {
            layers.inherit_defences(&Layers::of_project_alone(&self.root)?);
        }
        Ok(layers)
    }

    pub fn settings(&self, flags: &Flags) -> Result<Settings> {
        let mut settings = config::resolve(&self.layers(flags)?, &self.directory())?;
        if let Some(hidden) = settings
            .hidden_checks
            .as_ref()
            .filter(|path| path.canonicalize().is_ok_and(|path| path.starts_with(&self.root)))
        {
            return Err(Problem::new(
                format!(
                    "hidden_checks {} is inside the repository, where agents would see it",
                    hidden.display()
                ),
                "Move the folder outside.",
            ));
        }
        if let Some(folder) = &self.folder {
            let own = settings.policy.protect.iter().map(|pattern| pattern_inside(folder, pattern));
            settings.policy.protect =
                own.chain(config::protected(&Layers::of_project_alone(&self.root)?)?).collect();
        }
        Ok(settings)
    }

    /// Refuses to start without something that would otherwise be missed only in the middle of the night.
    pub fn require_means(&self, flags: &Flags, settings: &Settings) -> Result<()> {
        let jobs = self.state().map(|state| state.schedules).unwrap_or_default();
        let has_backlog = || {
            self.state().is_ok_and(|state| self.root.join(self.usual_task_file(&state).as_ref()).exists())
                || self.directory().join("PROJECT.md").exists()
        };
        if jobs.is_empty() || jobs.values().any(|job| job.routine.action.may_call_an_agent()) || has_backlog()
        {
            config::require_agent(&self.layers(flags)?, settings)?;
        }
        config::require_programs(settings)?;
        crate::runner::require_programs(&settings.policy.runners)?;
        settings
            .local_sandbox()
            .map_or(Ok(()), |sandbox| crate::process::require_sandbox(!sandbox.check_network))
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
                super::output::note(format_args!("Creating a git repository in {}", self.root.display()));
            }
            self.repository = Some(Repository::init(&self.root)?);
        }
        self.require_repository().cloned()
    }

    pub fn current_run(&self) -> Result<(&Repository, Run)> {
        let state = self.state()?;
        if state.run.is_none() && !state.objectives.is_empty() {
            return Err(Problem::new(
                "this is for a backlog's run, and here there is only the work of `looper do`",
                "That is on the branches that `looper status` names. Use `git merge` or `git branch -D` on them.",
            ));
        }
        let run = state.run.ok_or_else(Self::no_run)?;
        Ok((self.require_repository()?, run))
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

    /// Empty where Looper has never run.
    pub fn state(&self) -> Result<State> {
        Ok(self.repository.as_ref().map(store::read_state).transpose()?.flatten().unwrap_or_default())
    }

    /// With no file named: the one of an unfinished run, else `to-do.json`, else the last run's.
    pub fn usual_task_file(&self, state: &State) -> ProjectPath {
        let default = self.default_task_file();
        let exists = |path: &ProjectPath| self.root.join(path.as_ref()).exists();
        let last = state
            .run
            .as_ref()
            .filter(|run| run.folder == self.folder)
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
            Some(name) if path.is_file() || name == self.default_task_file() => Ok(name),
            None if path.is_file() => Err(Problem::new(
                format!("the task file {} is outside the project {}", given.display(), self.root.display()),
                "Move it into the project, under a name that is valid UTF-8.",
            )),
            _ => Err(missing()),
        }
    }
}

/// What a `.gitignore` in `folder` would mean by `pattern`, as the one at the top has to say it.
fn pattern_inside(folder: &ProjectPath, pattern: &str) -> String {
    let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    let depth = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
    format!("{negation}/{}/{depth}{}", literal_pattern(folder), pattern.trim_start_matches('/'))
}

pub fn literal_pattern(path: &ProjectPath) -> String {
    path.as_ref()
        .chars()
        .flat_map(|c| r"\*?[]{}".contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
