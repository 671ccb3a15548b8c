//! `looper tui`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::run;
use crate::cli::dashboard_requests::DashboardRequests;
use crate::cli::launch::Launch;
use crate::cli::project::Project;
use crate::cli::trace;
use crate::config::Flags;
use crate::controller::{self, LockedRepository, Progress};
use crate::model::{ControllerAction, Problem, Result};
use crate::runtime::Holder;
use crate::tui::{ControllerResult, Dashboard};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Only watch: start no run, and show no controls
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    run: run::Arguments,
}

pub fn run(arguments: Arguments, earlier: run::Arguments, flags: &Flags) -> Result<ExitCode> {
    require_terminal()?;
    let project = Project::here()?;
    let is_running = project
        .repository
        .iter()
        .filter_map(|git| Holder::of(&git.common_dir))
        .any(|holder| !holder.is_one_off);
    if !arguments.read_only && !is_running {
        let only_watch = |problem: Problem| Problem {
            remedy: problem.remedy + "\n`looper tui --read-only` only watches.",
            ..problem
        };
        match run::prepare(arguments.run.or(earlier), flags).map_err(only_watch)? {
            run::Prepared::Launch(launch) => return run_with_dashboard(*launch),
            run::Prepared::Joined => {}
            run::Prepared::Done(code) => return Ok(code),
        }
    }
    let requests = || DashboardRequests::of_project(&project, flags);
    let requests = (!arguments.read_only).then(requests).transpose()?;
    let observers = [project.observer()?, project.observer()?];
    let dashboard = Dashboard { observers, requests, own_controller: None, exits_with_controller: false };
    trace::keep_off_the_terminal(|| dashboard.run())?;
    Ok(ExitCode::SUCCESS)
}

pub fn require_terminal() -> Result<()> {
    (std::io::stdin().is_terminal() && std::io::stdout().is_terminal()).then_some(()).ok_or_else(|| {
        Problem::new("the dashboard needs a terminal", "Use `looper status`, or `looper tail --follow`.")
    })
}

/// Runs a controller on a thread of this process, and stops it when the user leaves the dashboard.
pub fn run_with_dashboard(mut launch: Launch) -> Result<ExitCode> {
    let log_file = launch.open_log_file()?;
    launch.check_repository()?;
    let _server = launch.serve_web_ui()?;
    let Launch { repository, start } = launch.clone();
    let requests = DashboardRequests::of_own_controller(launch.recipient())?;
    let result = ControllerResult::default();
    let dashboard = Dashboard {
        observers: [launch.observer()?, launch.observer()?],
        requests: Some(requests.clone()),
        own_controller: Some(result.clone()),
        exits_with_controller: start.options.once,
    };
    let (locked, slot) = (LockedRepository::take(repository, &start.settings)?, result.clone());
    std::thread::spawn(move || {
        slot.get_or_init(|| controller::run(locked, &start, None, &mut (NoProgress, log_file)));
    });
    let shown = trace::keep_off_the_terminal(|| dashboard.run());
    if result.get().is_none() {
        requests.send(ControllerAction::Stop { now: true }.into())??;
    }
    let (exit, state) = result.wait().clone()?;
    shown.and(launch.print_summary(&exit, &state))
}

/// Prints nothing: the dashboard reads the journal, as it does for a controller in another process.
struct NoProgress;

impl Progress for NoProgress {}
