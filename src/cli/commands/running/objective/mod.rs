//! `looper do`.

mod outcome;

use std::path::PathBuf;
use std::process::ExitCode;

use crate::cli::launch::Launch;
use crate::cli::prerequisites;
use crate::cli::project::Project;
use crate::cli::terms::{announce, offer};
use crate::cli::ui::{consent, output};
use crate::cli::{background, billing};
use crate::config::{self, Flags};
use crate::controller::{self, Start};
use crate::engine::{Mode, StartOptions};
use crate::git::Repository;
use crate::model::{
    Context, ControllerAction, ControllerSettings, ObjectiveRequest, Offer, Problem, ProjectPath, Result,
    Run, State, Task, Terms, text,
};
use crate::runtime::Holder;

#[derive(clap::Args)]
pub struct Arguments {
    /// What is to be done
    objective: String,
    /// A command that passes once it is done; may repeat [default: verify, or else the planner's]
    #[arg(long = "check", value_name = "COMMAND")]
    checks: Vec<String>,
    /// Fail a check that ran no tests
    #[arg(long)]
    test: bool,
    /// A new branch for the commit [default: looper/SLUG]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The folder in which the agent and the commands start [default: the project's]
    #[arg(long, value_name = "DIR")]
    workdir: Option<PathBuf>,
    /// Workers that may try, the first included [default: max_repairs + 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    attempts: Option<u32>,
    /// If the checks pass already, accept work that brings no failing test
    #[arg(long)]
    allow_green: bool,
    /// Wait for the result (the default)
    #[arg(long, overrides_with = "detach")]
    wait: bool,
    /// Return at once
    #[arg(long)]
    detach: bool,
}

/// `is_detached` is set in the background copy of the command, whose objective is in the journal already.
pub fn run(arguments: &Arguments, flags: &Flags, is_detached: bool) -> Result<ExitCode> {
    let workdir = arguments
        .workdir
        .as_ref()
        .map(|given| {
            std::fs::read_dir(given).and_then(|_| given.canonicalize()).map_err(|error| {
                Problem::new(
                    format!("--workdir {}: {error}", given.display()),
                    "Name a folder in a git checkout.",
                )
            })
        })
        .transpose()?;
    let project = Project::nearest(
        &workdir.clone().map_or_else(std::env::current_dir, Ok).cannot("find the current directory")?,
    )?;
    let (repository, layers, state) =
        (project.require_repository()?.clone(), project.layers(flags)?, project.state()?);
    let (settings, mut offer) = (config::settings(&layers)?, offer::read(&project, &layers, &state)?);
    let options =
        StartOptions { mode: Mode::Objectives, offer: Some(offer.clone()), ..StartOptions::default() };
    let start = Start { location: project.location(&state), settings: settings.clone(), options };
    let mut launch = Launch { repository: repository.clone(), start };
    if is_detached {
        return background::detach_from_terminal().and_then(|()| launch.run());
    }
    let controller = || Holder::of(&repository.common_dir).filter(|holder| !holder.is_one_off);
    let terms = offer::preview(&project, &state, &launch.start)?;
    if let Some(attempts) = arguments.attempts {
        offer = offer.with_flag("max_repairs", &(attempts - 1).to_string());
    }

    let folder = workdir.map_or(project.folder.clone(), |folder| project.path_from_top(&folder));
    if let Some(folder) = folder.as_ref().filter(|_| !settings.quiet) {
        output::note(format_args!(
            "The agent and the commands start in {}.",
            text::one_line(folder.as_ref())
        ));
    }
    let request = request_for(arguments, folder, offer, &repository, &state)?;
    let earlier = state.objectives().find(|run| request.is_about(run));
    if controller().is_some() {
        prerequisites::require_for_terms(&settings, &terms.own)?;
        say_what_joining_means(flags, &state);
    } else {
        prerequisites::require_all(
            &project,
            &settings,
            earlier.and_then(|run| terms.by_run.get(&run.id)).unwrap_or(&terms.own),
        )?;
        announce::print(&state, &terms, &request.offer, true);
        billing::announce(&settings, &terms.own);
        launch.start.options.has_consent =
            consent::ask_once(Some(&repository), &state, &settings, &terms.own)?;
    }
    prerequisites::require_signing(&repository)?;
    let branch = request.branch.clone();
    let has_its_branch = |run: &&Run| run.destination.branch().is_some_and(|own| own.name == branch);
    if let Some(earlier) =
        state.objectives().filter(has_its_branch).find(|run| request.is_about(run) && !settings.quiet)
    {
        announce::print_changes(earlier, &earlier.terms.amended(&request.offer, |_| true));
    }
    launch.recipient().send(ControllerAction::Do(Box::new(request)))?;
    let answered = project.state()?;
    let own = answered
        .objectives()
        .filter(has_its_branch)
        .max_by_key(|run| run.started)
        .ok_or("it is not in the journal")
        .cannot("find the objective")?;

    if arguments.detach && own.single_task().is_some_and(Task::is_open) {
        own.single_task()
            .iter()
            .for_each(|task| output::result(format_args!("{} will be delivered to {branch}.", task.spec.id)));
        return if controller().is_some() {
            Ok(ExitCode::SUCCESS)
        } else {
            background::spawn(&repository, &launch.start)
        };
    }
    let exit = match controller().is_none().then(|| launch.run_without_summary()) {
        Some(Ok((exit, _))) => Some(exit),
        // Another command may have started one just now.
        Some(Err(problem)) if controller().is_none() => return Err(problem),
        _ => outcome::follow(&repository, own, state.last_event, &settings)?,
    };
    outcome::print(&repository, &own.id, exit.as_ref())
}

fn say_what_joining_means(flags: &Flags, state: &State) {
    let is_controllers = |name: &&&str| {
        ControllerSettings::DEFINITIONS.iter().any(|setting| setting.name == **name)
            && !["quiet", "verbose"].contains(name)
    };
    let others = text::list(flags.keys().filter(is_controllers).chain(&["environment"]));
    output::note(format_args!("Joining the running Looper, which has its own {others}."));
    if let Some(pause) = &state.pause {
        output::note(format_args!(
            "It is paused: {}. {}",
            text::one_line(&pause.message),
            text::one_line(&pause.action)
        ));
    }
}

fn request_for(
    arguments: &Arguments,
    folder: Option<ProjectPath>,
    offer: Offer,
    repository: &Repository,
    state: &State,
) -> Result<ObjectiveRequest> {
    let (terms, masker) = (Terms::offered(&offer).settings().clone(), controller::masker()?);
    let wanted = masker.text(arguments.objective.trim());
    let mut checks = if arguments.checks.is_empty() {
        Vec::from_iter(terms.verify.clone())
    } else {
        arguments.checks.clone()
    };
    checks.retain(|check| !check.trim().is_empty());
    if wanted.is_empty() {
        return Err(Problem::new("`looper do` needs an objective", "Write `looper do 'OBJECTIVE'`."));
    }
    if checks.iter().chain(&terms.setup).any(|command| masker.text(command) != *command) {
        return Err(Problem::new(
            "a command holds a secret's value, and would be stored in git",
            "Name its variable instead, in single quotes.",
        ));
    }
    let base = repository.head()?.ok_or_else(|| {
        Problem::new("a branch needs a commit to start from, and HEAD has none", "Make a first commit.")
    })?;
    let (must_run_tests, allow_green) = (arguments.test, arguments.allow_green);
    let mut request = ObjectiveRequest {
        text: wanted,
        base,
        branch: String::new(),
        folder,
        checks,
        must_run_tests,
        allow_green,
        offer,
    };
    let branch_of = |run: &'_ Run| run.destination.branch().map(|branch| branch.name.clone());
    request.branch =
        match (&arguments.branch, state.objectives().find(|run| request.is_about(run)).and_then(branch_of)) {
            (Some(name), _) => new_branch(repository, name)?,
            (None, Some(earlier)) => earlier,
            (None, None) => {
                let promised: Vec<_> = state
                    .live_runs()
                    .filter(|run| run.is_pending_objective() || run.source.objective().is_none())
                    .filter_map(branch_of)
                    .collect();
                repository.default_branch_for(
                    &text::slug(&request.text),
                    &promised.iter().map(String::as_str).collect::<Vec<_>>(),
                )?
            }
        };
    Ok(request)
}

fn new_branch(repository: &Repository, name: &str) -> Result<String> {
    let refuse = |why| {
        Problem::new(
            format!("--branch {name:?} {why}"),
            "Choose another name. Looper moves no branch that it did not make.",
        )
    };
    if !repository.is_branch_name(name)? {
        return Err(refuse("is not a name that git accepts"));
    }
    repository.free_branch([name.to_owned()])?.ok_or_else(|| refuse("is taken by an existing branch"))
}
