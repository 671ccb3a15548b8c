//! `looper run`.

use std::path::{Path, PathBuf};

use std::process::ExitCode;

use super::logbook::Logbook;
use super::progress::Display;
use super::project::Project;
use super::{completion, consent, dry_run, init, output, summary};
use crate::backlog::{self, TaskFile};
use crate::config::Flags;
use crate::controller::{self, Location, Seat};
use crate::git::Repository;
use crate::model::{Exit, Result, Run, Settings, State, text};
use crate::report::Observer;
use crate::workspace::missing_submodules;

#[derive(clap::Args)]
pub struct Arguments {
    /// The backlog, in JSON or as a Markdown checklist [default: to-do.json, planned if it is missing]
    task_file: Option<PathBuf>,
    /// Exit when nothing is left to do, instead of waiting for changes
    #[arg(long)]
    once: bool,
    /// Set an unfinished run aside and start a new one
    #[arg(long)]
    new_run: bool,
    /// Print the settings and what would run, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Publish with no check
    #[arg(long)]
    no_verify: bool,
    /// Go on with a fetched run that was still going elsewhere
    #[arg(long)]
    take_over: bool,
    /// Changes nothing: Looper always goes on where it stopped
    #[arg(long)]
    resume: bool,
}

impl Arguments {
    pub fn or(self, other: Self) -> Self {
        Self {
            task_file: self.task_file.or(other.task_file),
            once: self.once || other.once,
            new_run: self.new_run || other.new_run,
            dry_run: self.dry_run || other.dry_run,
            no_verify: self.no_verify || other.no_verify,
            take_over: self.take_over || other.take_over,
            resume: self.resume,
        }
    }
}

/// All that a controller needs, checked.
#[derive(Clone)]
pub struct Start {
    pub repository: Repository,
    pub location: Location,
    pub settings: Settings,
}

impl Start {
    pub fn observer(&self) -> Result<Observer> {
        let repository = Some(self.repository.clone());
        Observer::new(
            self.repository.root.clone(),
            repository.clone(),
            self.location.task_file.clone(),
            controller::masker_for(repository.as_ref())?,
        )
    }

    /// Having said what the user should know before a controller runs.
    pub fn announced(mut self) -> Result<Self> {
        self.repository.timeout = self.settings.git_timeout;
        self.repository.require_supported()?;
        if !self.settings.quiet {
            note_missing_content(&self.repository, &self.settings)?;
        }
        Ok(self)
    }
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<ExitCode> {
    prepare(arguments, flags)?.map_or(Ok(ExitCode::SUCCESS), control)
}

/// Absent after a dry run.
pub fn prepare(arguments: Arguments, flags: &Flags) -> Result<Option<Start>> {
    let mut project = Project::here()?;
    let layers = project.layers(flags)?;
    let mut settings = project.settings(flags)?;
    let policy = &mut settings.policy;
    (policy.once, policy.new_run, policy.no_verify) =
        (arguments.once, arguments.new_run, arguments.no_verify);

    policy.take_over = arguments.take_over;

    let mut state = project.state()?;
    if arguments.new_run {
        state.run = None;
    }
    let name = match &arguments.task_file {
        Some(given) => project.named_task_file(given)?,
        None => project.usual_task_file(&state),
    };
    let backlog = TaskFile::open(&project.root, &name, settings.allow_unknown_fields)
        .document()?
        .map(|file| file.backlog);
    let has_task_file =
        backlog.as_ref().is_some_and(|backlog| !backlog.tasks.is_empty() || !backlog.purpose.goal.is_empty());
    if !has_task_file && state.run.is_none() {
        let can_plan = !backlog::requirement_files(&project.directory()).is_empty();
        let mut objectives =
            state.objectives.values().filter(|run| run.is_pending_objective()).flat_map(Run::tasks);
        // Whoever comes back to an objective has not asked for a backlog to be planned and paid for.
        if objectives.any(|task| task.is_open() || !can_plan) {
            output::note("Going on with the unfinished `looper do` alone. No backlog is planned this time.");
            (settings.policy.errand, settings.policy.objectives_only) = (true, true);
        } else if !can_plan && state.schedules.is_empty() {
            return Err(backlog::no_requirements(&format!("in {}", project.directory().display())));
        } else {
            init::refuse_starter(&project.directory())?;
        }
    }
    if state.run.as_ref().is_none_or(|run| run.folder != project.folder) {
        project.require_membership()?;
    }
    project.require_git_init(&settings)?;

    completion::load_criteria(&project, &name, &mut settings)?;
    let described = controller::masker()?.text(&format!("Settings:\n{layers}"));
    if arguments.dry_run {
        output::result(described);
        return dry_run::print(&project, &name, backlog.as_ref(), &state, &settings).map(|()| None);
    }
    if settings.verbose {
        output::note(described);
    }
    let sources = backlog.iter().flat_map(|backlog| &backlog.purpose.source_files);
    let missing = text::list(sources.filter(|source| !project.directory().join(source).is_file()));
    if !missing.is_empty() && !settings.quiet {
        output::note(format_args!(
            "source_files names {missing}, which the project does not have; the review will do without."
        ));
    }
    if let Some(folder) = project.folder.as_ref().filter(|_| !settings.quiet) {
        output::note(format_args!(
            "The project is {folder}, in the repository at {}",
            project.root.display()
        ));
    }
    project.require_means(flags, &settings)?;
    consent::ask_once(&project, &state, &mut settings)?;
    Ok(Some(Start {
        repository: project.ensure_repository(&settings)?,
        location: Location { task_file: name, folder: project.folder },
        settings,
    }))
}

/// Runs the controller with its progress on stderr, and prints how it ended.
pub fn control(start: Start) -> Result<ExitCode> {
    let (root, settings) = (start.repository.root.clone(), start.settings.clone());
    let (exit, state) = control_quietly(start)?;
    conclude(&root, &settings, &exit, &state)
}

pub fn conclude(root: &Path, settings: &Settings, exit: &Exit, state: &State) -> Result<ExitCode> {
    summary::print_closing(state, Some(exit));
    completion::write_summary(root, settings, exit, state)?;
    Ok(exit.reason.exit_code().into())
}

/// Without the summary.
pub fn control_quietly(start: Start) -> Result<(Exit, State)> {
    let logbook = Logbook::open(&start)?;
    let start = start.announced()?;
    let seat = Seat::take(start.repository.clone(), &start.settings)?;
    let _serving = super::web::serve_beside(&start)?;
    controller::run(
        seat,
        &start.location,
        &start.settings,
        None,
        &mut (Display::new(&start.settings), logbook),
    )
}

/// Looper fetches neither, and checks that need them would fail for no reason that a worker could mend.
fn note_missing_content(repository: &Repository, settings: &Settings) -> Result<()> {
    if settings.policy.runners.is_any() && repository.root.join(".gitmodules").exists() {
        output::note(
            "A runner's nodes leave submodules empty, unless setup runs `git submodule update --init`.",
        );
    }
    let submodules = text::list(missing_submodules(repository)?);
    if !submodules.is_empty() {
        output::note(format_args!(
            "Workspaces leave these submodules empty until you run `git submodule update --init --recursive`: {submodules}"
        ));
    }
    let pointers = text::list(repository.missing_lfs_files()?);
    if !pointers.is_empty() {
        output::note(format_args!(
            "Workspaces hold only pointers to these files until you run `git lfs fetch`: {pointers}"
        ));
    }
    Ok(())
}
