//! Starts a second task file beside the current run, with a branch of its own.

use crate::cli::launch::Launch;
use crate::cli::project::Project;
use crate::cli::terms::announce;
use crate::cli::ui::output;
use crate::cli::{billing, forge, prerequisites};
use crate::controller::Start;
use crate::engine::StartOptions;
use crate::model::{
    Context, ControllerAction, DestinationKind, Location, Problem, Result, SideRunRequest, State, Terms, text,
};
use crate::runtime::Holder;

pub fn has_controller(project: &Project) -> bool {
    project.repository.iter().filter_map(|git| Holder::of(&git.common_dir)).any(|holder| !holder.is_one_off)
}

/// Whether this start is for a side run. A current run that is complete simply makes way, unless a controller is running it.
pub fn is_wanted(project: &Project, state: &State, start: &Start) -> bool {
    let (file, Some(current)) = (&start.location.task_file, state.current_run()) else { return false };
    if current.task_file == *file {
        return !start.options.new_run && state.side_runs().next().is_some() && has_controller(project);
    }
    let is_in_use = !current.is_complete() || has_controller(project);
    state.side_runs().any(|run| run.task_file == *file)
        || (start.settings.deliver.is_some_and(|kind| kind != DestinationKind::WorkingDirectory)
            && is_in_use
            && !start.options.new_run)
}

/// Asks for the side run to be opened. Returns the controller to start for it, unless one is running.
pub fn open(project: &Project, state: &State, start: Start) -> Result<Option<Launch>> {
    let (repository, Start { location: Location { task_file, folder }, mut settings, options }) =
        (project.require_repository()?, start);
    let has_file = project.root.join(task_file.as_ref()).is_file();
    let sets_aside = options.new_run && state.side_runs().any(|run| run.task_file == task_file);
    if options.no_verify || !(has_file || sets_aside) {
        return Err(Problem::new(
            format!(
                "{task_file} cannot run beside the current run: that takes a task file that exists, and no --no-verify"
            ),
            "Let the current run finish first, or set it aside with --new-run.",
        ));
    }
    let offer = options.offer.clone().ok_or("the command offers none").cannot("work out the terms")?;
    let earlier = state.backlogs().find(|run| run.task_file == task_file).filter(|_| !options.new_run);
    let terms = earlier.map_or_else(|| Terms::offered(&offer), |run| run.terms.amended(&offer, |_| true));
    earlier.iter().for_each(|run| announce::print_changes(run, &terms));
    prerequisites::require_signing(repository)?;
    if has_controller(project) {
        if options.plan_only {
            return Err(Problem::new(
                "Looper is running, and would work on this plan too",
                "`looper stop` it first, or leave --plan-only out.",
            ));
        }
        prerequisites::require_for_terms(&settings, &terms)?;
        output::note(
            "Joining the running Looper, which has its own number of workers and its own environment.",
        );
    } else {
        prerequisites::require_all(project, &settings, &terms)?;
        let others = text::list(
            state
                .backlogs()
                .filter(|run| !run.is_complete() && run.task_file != task_file)
                .map(|run| &run.task_file),
        );
        if !others.is_empty() {
            output::note(format_args!("The unfinished run of {others} goes on too."));
        }
        state.live_runs().for_each(|run| announce::print_fetched_commands(run, &run.terms, &offer));
        billing::announce(&settings, &terms);
    }
    let promised: Vec<_> =
        state.live_runs().filter_map(|run| Some(run.destination.branch()?.name.as_str())).collect();
    let is_for_pull = settings.deliver == Some(DestinationKind::PullRequest) && earlier.is_none() && has_file;
    let connection = is_for_pull.then(|| forge::prepare_delivery(repository, &settings)).transpose()?;
    let (base, branch) = match &connection {
        Some(connection) => forge::patiently(|| connection.start(repository, &task_file.slug(), &promised))?,
        None => repository.start_of_branch_for(&task_file, &promised)?,
    };
    let link = connection.map(|connection| connection.link);
    let request =
        SideRunRequest { task_file, folder, base, branch, link, new_run: options.new_run, has_file, offer };
    settings.given.deliver = None;
    let options = StartOptions { is_for_side_run: true, new_run: false, ..options };
    let launch = Launch {
        repository: repository.clone(),
        start: Start { location: project.location(state), settings, options },
    };
    output::result(text::one_line(&launch.recipient().send(ControllerAction::SideRun(Box::new(request)))?));
    Ok((has_file && !has_controller(project)).then_some(launch))
}
