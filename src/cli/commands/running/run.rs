//! `looper run`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{dry_run, side_run, wait};
use crate::backlog;
use crate::cli::commands::setup::init;
use crate::cli::launch::Launch;
use crate::cli::plans::Plans;
use crate::cli::prerequisites;
use crate::cli::project::Project;
use crate::cli::terms::{announce, offer};
use crate::cli::ui::{consent, output};
use crate::cli::{billing, criteria, forge};
use crate::config::{self, Flags};
use crate::controller::{self, Start};
use crate::engine::{Mode, StartOptions};
use crate::git::Repository;
use crate::model::{
    Backlog, DestinationKind, LabelWatch, Location, Problem, Result, Run, State, TermValues, Terms, text,
};
use crate::operation::plan_documents;
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// The plan: a task file, a Markdown checklist, another tool's backlog, or requirements [default: to-do.json, planned if it is missing]
    pub task_file: Option<PathBuf>,
    /// Exit when nothing is left to do, instead of waiting for changes
    #[arg(long)]
    once: bool,
    /// Give each open issue with this label a run and a pull request, in place of a task file
    #[arg(long, conflicts_with_all = ["task_file", "new_run", "plan_only", "dry_run", "no_verify"])]
    label: Option<String>,
    /// Start a new run, even if the current one is unfinished
    #[arg(long)]
    new_run: bool,
    /// Say what would happen, and call no agent
    #[arg(long)]
    dry_run: bool,
    /// Have the tasks planned and show them, but start no work
    #[arg(long, conflicts_with = "dry_run")]
    plan_only: bool,
    /// Deliver the work without running any check
    #[arg(long)]
    no_verify: bool,
    /// Continue a run that was still going on another machine when you fetched it
    #[arg(long)]
    take_over: bool,
    /// Has no effect, since Looper always goes on where it stopped
    #[arg(long, hide = true)]
    resume: bool,
}

impl Arguments {
    /// Merges the flags after the command with those before it.
    pub fn or(self, other: Self) -> Self {
        Self {
            task_file: self.task_file.or(other.task_file),
            once: self.once || other.once,
            label: self.label.or(other.label),
            new_run: self.new_run || other.new_run,
            dry_run: self.dry_run || other.dry_run,
            plan_only: self.plan_only || other.plan_only,
            no_verify: self.no_verify || other.no_verify,
            take_over: self.take_over || other.take_over,
            resume: self.resume,
        }
    }
}

/// What is left to do once a start is prepared.
pub enum Prepared {
    Launch(Box<Launch>),
    /// The controller that is running has taken the run.
    Joined,
    /// The command asked for no work, or its planning has failed.
    Done(ExitCode),
}

pub fn run(arguments: Arguments, flags: &Flags) -> Result<ExitCode> {
    match prepare(arguments, flags)? {
        Prepared::Launch(launch) => launch.run(),
        Prepared::Joined => wait::run(),
        Prepared::Done(code) => Ok(code),
    }
}

/// Validates the project and its settings, and says what that means for the terms.
pub fn prepare(arguments: Arguments, flags: &Flags) -> Result<Prepared> {
    let mut project = Project::here()?;
    let (layers, stored) = (project.layers(flags)?, project.state()?);
    let settings = config::settings(&layers)?;
    let state = State { current: stored.current.clone().filter(|_| !arguments.new_run), ..stored.clone() };
    let plans = Plans { project: &project, allow_unknown_fields: settings.allow_unknown_fields };
    let mut choice = plans.choose(arguments.task_file.as_deref(), &state)?;
    let (task_file, backlog) = (choice.task_file.clone(), choice.backlog.clone());
    let mode = choose_mode(&project, &state, backlog.as_ref(), &arguments)?;
    if state.current_run().is_none_or(|run| run.folder != project.folder) {
        project.require_membership()?;
    }
    project.require_git_init(&settings)?;

    let (Arguments { once, new_run, no_verify, take_over, .. }, offer) =
        (&arguments, offer::read(&project, &layers, &stored)?);
    let options = StartOptions {
        mode,
        once: *once,
        stays_for_forge: true,
        label: None,
        link: None,
        new_run: *new_run,
        no_verify: *no_verify,
        take_over: *take_over,
        plan_only: arguments.plan_only,
        is_for_side_run: false,
        has_consent: false,
        offer: Some(offer.clone()),
    };
    let mut start =
        Start { location: Location { task_file, folder: project.folder.clone() }, settings, options };
    let terms = offer::preview(&project, &stored, &start)?;
    criteria::require_own_file(&terms.own, &start.location.task_file)?;
    let described = project.layers(flags)?.with_kept_terms(offer::kept(&terms.own, &offer));
    let described = controller::masker()?.text(&described.to_string());
    if arguments.dry_run {
        terms.own.require_complete(|_| true)?;
        choice.print_reading();
        print_remarks(&project, &start.location, backlog.as_ref())?;
        dry_run::print(&project, backlog.as_ref(), &state, &start, &terms)?;
        output::result(format_args!("\n{described}"));
        return Ok(Prepared::Done(ExitCode::SUCCESS));
    }
    if start.settings.verbose {
        output::note(described);
    }
    if !start.settings.quiet {
        choice.print_reading();
        print_remarks(&project, &start.location, backlog.as_ref())?;
    }
    choice.write()?.iter().for_each(output::note);
    if arguments.label.is_none() && side_run::is_wanted(&project, &stored, &start) {
        return match side_run::open(&project, &stored, start)? {
            Some(launch) => plan_first_if_due(launch, &terms.own, false),
            None => Ok(Prepared::Joined),
        };
    }
    if mode == Mode::Objectives && arguments.label.is_none() {
        let pending = stored.objectives().filter(|run| run.is_pending_beside());
        pending
            .filter_map(|run| terms.by_run.get(&run.id))
            .try_for_each(|own| prerequisites::require_all(&project, &start.settings, own))?;
    } else {
        prerequisites::require_all(&project, &start.settings, &terms.own)?;
    }
    announce::print(&stored, &terms, &offer, start.settings.quiet);
    billing::announce(&start.settings, &terms.own);
    // Only a confined planner may run before the user has agreed, and none of a fetched run's commands.
    let is_own_and_unstarted = |run: &Run| {
        let TermValues { repository, origin, .. } = run.terms.values();
        *repository == offer.repository
            && origin.is_none()
            && run.tasks().all(|task| task.totals.attempts == 0)
    };
    let is_safe_to_plan = mode == Mode::AllRuns
        && !arguments.new_run
        && stored.runs.values().all(is_own_and_unstarted)
        && terms.own.settings().sandbox.is_on();
    let asks_later =
        is_safe_to_plan && consent::is_due(project.repository.as_ref(), &state, &start.settings)?;
    if project.repository.is_none() {
        project.ensure_repository(&start.settings)?;
        // An offer names its repository, which did not exist until now.
        start.options.offer = Some(offer::read(&project, &layers, &stored)?);
    }
    let repository = project.require_repository()?.clone();
    let on_a_branch =
        state.current_run().is_some_and(|run| run.destination.branch().is_some() && !run.is_complete());
    let makes_commits = start.settings.deliver.is_some_and(|kind| kind != DestinationKind::WorkingDirectory);
    if on_a_branch || makes_commits || arguments.label.is_some() {
        prerequisites::require_signing(&repository)?;
    }
    reach_forge(&mut start, arguments.label, &repository, &state)?;
    plan_first_if_due(Launch { repository, start }, &terms.own, asks_later)
}

/// A run that goes on has its forge already, and waits out an outage by itself.
fn reach_forge(
    start: &mut Start,
    label: Option<String>,
    repository: &Repository,
    state: &State,
) -> Result<()> {
    let goes_on = state.current_run().is_some_and(|run| {
        run.task_file == start.location.task_file
            && run.destination.pull_request().is_some_and(|pull| pull.end.is_none())
    });
    let opens_one =
        start.settings.deliver == Some(DestinationKind::PullRequest) && start.options.mode == Mode::AllRuns;
    match label.as_deref().map(str::trim) {
        Some(label) if label.is_empty() || label.contains(',') => {
            return Err(Problem::new(
                format!("--label {label:?} is not one label"),
                "Give one name, with no comma.",
            ));
        }
        Some(label) => {
            if start.settings.deliver.is_some_and(|kind| kind != DestinationKind::PullRequest) {
                output::note("Labelled issues are delivered as pull requests, whatever `deliver` says.");
            }
            let link = forge::prepare_delivery(repository, &start.settings)?.link;
            start.options.label = Some(LabelWatch { label: label.to_owned(), link });
        }
        None if opens_one && !goes_on => {
            start.options.link = Some(forge::prepare_delivery(repository, &start.settings)?.link)
        }
        None => {}
    }
    Ok(())
}

/// With `asks_later`, the user sees the plan before the one question.
fn plan_first_if_due(mut launch: Launch, terms: &Terms, asks_later: bool) -> Result<Prepared> {
    let ask = |launch: &Launch| {
        let state = store::read_state(&launch.repository)?.unwrap_or_default();
        consent::ask_once(Some(&launch.repository), &state, &launch.start.settings, terms)
    };
    if !asks_later {
        launch.start.options.has_consent = ask(&launch)?;
    }
    if asks_later || launch.start.options.plan_only {
        if let Some(code) = launch.show_plan()? {
            return Ok(Prepared::Done(code));
        }
        if launch.start.options.plan_only {
            output::result(
                "\nNext: edit the task file if you like, and run `looper`. Your edits need no second plan.",
            );
            return Ok(Prepared::Done(ExitCode::SUCCESS));
        }
        output::note("");
        launch.start.options.has_consent = consent::interruptibly(|| ask(&launch))?;
    }
    Ok(Prepared::Launch(Box::new(launch)))
}

/// Refuses a start that would have nothing to work from.
fn choose_mode(
    project: &Project,
    state: &State,
    backlog: Option<&Backlog>,
    arguments: &Arguments,
) -> Result<Mode> {
    if arguments.label.is_some() {
        return project.require_repository().map(|_| Mode::Objectives);
    }
    let asks_for_work = |Backlog { tasks, purpose, .. }: &Backlog| {
        !tasks.is_empty() || !purpose.goal.is_empty() || !purpose.source_files.is_empty()
    };
    if state.backlogs().next().is_some() || backlog.is_some_and(asks_for_work) {
        return Ok(Mode::AllRuns);
    }
    let can_plan = !backlog::requirement_files(&project.directory()).is_empty();
    // Whoever comes back to an objective has not asked for a backlog to be planned and paid for.
    if state
        .objectives()
        .filter(|run| run.is_pending_objective())
        .flat_map(Run::tasks)
        .any(|task| task.is_open() || !can_plan)
    {
        output::note("Going on with the unfinished `looper do` alone. No backlog is planned this time.");
        return Ok(Mode::Objectives);
    }
    let asks_for_a_plan = arguments.task_file.is_some() || arguments.new_run || arguments.plan_only;
    if state.objectives().any(Run::listens_to_forge) && !asks_for_a_plan && state.schedules.is_empty() {
        output::note(
            "Looking after the open pull requests and issues alone. `looper --new-run` plans a backlog too.",
        );
        return Ok(Mode::Objectives);
    }
    if !can_plan && state.schedules.is_empty() {
        return Err(backlog::no_requirements(&format!("in {}", project.directory().display())));
    }
    init::refuse_starter(&project.directory()).map(|()| Mode::AllRuns)
}

fn print_remarks(project: &Project, location: &Location, backlog: Option<&Backlog>) -> Result<()> {
    if let Some((repository, backlog)) = project.repository.as_ref().zip(backlog) {
        let documents = plan_documents(repository, location, &backlog.purpose.source_files, |_| true)?;
        if !documents.is_empty() {
            let names = text::one_line(
                &documents.iter().map(|document| document.name.as_str()).collect::<Vec<_>>().join(", "),
            );
            output::note(format_args!("Agents are given these as requirements: {names}"));
        }
    }
    let sources = backlog.iter().flat_map(|backlog| &backlog.purpose.source_files);
    let missing = text::list(sources.filter(|source| !project.directory().join(source).is_file()));
    if !missing.is_empty() {
        output::note(format_args!(
            "source_files names {missing}, which the project does not have; the review will do without."
        ));
    }
    if let Some(folder) = &project.folder {
        output::note(format_args!(
            "The project is {folder}, in the repository at {}",
            project.root.display()
        ));
    }
    Ok(())
}
