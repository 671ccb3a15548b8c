//! `looper do`.

mod arguments;
mod outcome;
mod request;

use std::process::ExitCode;

pub use self::arguments::Arguments;
use crate::cli::launch::Launch;
use crate::cli::prerequisites;
use crate::cli::project::Project;
use crate::cli::terms::{announce, offer};
use crate::cli::ui::{consent, output};
use crate::cli::{background, billing};
use crate::config::{self, Flags};
use crate::controller::Start;
use crate::engine::{Mode, StartOptions};
use crate::model::{Context, ControllerAction, ControllerSettings, Problem, Result, Run, State, Task, text};
use crate::runtime::Holder;

/// `is_detached` is set in the background copy of the command, whose objective is in the journal already.
pub fn run(arguments: &Arguments, flags: &Flags, is_detached: bool) -> Result<ExitCode> {
    if flags.get("deliver").is_some_and(|place| place == "worktree") {
        return Err(Problem::new(
            "`looper do` delivers to a branch or a pull request, and not to the working directory",
            "Leave out --deliver. Afterwards, `looper land` commits the change to your branch.",
        ));
    }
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
    let options = StartOptions {
        mode: Mode::Objectives,
        // Nobody is waiting for a controller in the background to end.
        stays_for_forge: is_detached,
        offer: Some(offer.clone()),
        ..StartOptions::default()
    };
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
    let request = request::of(arguments, folder, offer, (&repository, &settings), &state)?;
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
        let say = |task: &Task| {
            output::result(format_args!("{} will be delivered to {}.", task.spec.id, own.destination))
        };
        own.single_task().into_iter().for_each(say);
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
