//! `looper tui`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::link::Requests;
use super::logbook::Logbook;
use super::project::Project;
use super::{run, web};
use crate::config::Flags;
use crate::controller::{self, Progress, Seat};
use crate::model::{Action, Problem, Result};
use crate::runtime::Holder;
use crate::tui::{Dashboard, Host};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Only watch: run nothing, and send no request
    #[arg(long)]
    read_only: bool,
    #[command(flatten)]
    run: run::Arguments,
}

pub fn run(arguments: Arguments, earlier: run::Arguments, flags: &Flags) -> Result<ExitCode> {
    require_terminal()?;
    let project = Project::here()?;
    let is_running =
        project.repository.iter().filter_map(|git| Holder::of(&git.common_dir)).any(|holder| !holder.errand);
    if !arguments.read_only && !is_running {
        let only_watch = |problem: Problem| Problem {
            remedy: problem.remedy + "\n`looper tui --read-only` only watches.",
            ..problem
        };
        return run::prepare(arguments.run.or(earlier), flags)
            .map_err(only_watch)?
            .map_or(Ok(ExitCode::SUCCESS), host);
    }
    let link = || {
        Requests::linked(
            project.require_repository()?.clone(),
            project.location(&project.state()?),
            project.settings(flags),
        )
    };
    let link = (!arguments.read_only).then(link).transpose()?;
    Dashboard {
        observers: [project.observer()?, project.observer()?],
        link,
        host: None,
        leaves_with_host: false,
    }
    .run()?;
    Ok(ExitCode::SUCCESS)
}

pub fn require_terminal() -> Result<()> {
    (std::io::stdin().is_terminal() && std::io::stdout().is_terminal()).then_some(()).ok_or_else(|| {
        Problem::new("the dashboard needs a terminal", "Use `looper status`, or `looper tail --follow`.")
    })
}

/// Runs a controller behind the dashboard. It ends when the dashboard does.
pub fn host(start: run::Start) -> Result<ExitCode> {
    let logbook = Logbook::open(&start)?;
    let (start, observers) = (start.clone().announced()?, [start.observer()?, start.observer()?]);
    let _serving = web::serve_beside(&start)?;
    let run::Start { repository, location, settings } = start;
    let (root, closing) = (repository.root.clone(), settings.clone());
    let (ended, link) =
        (Host::default(), Requests::linked(repository.clone(), location.clone(), Ok(settings.clone()))?);
    let dashboard = Dashboard {
        observers,
        link: Some(link.clone()),
        host: Some(ended.clone()),
        leaves_with_host: settings.policy.once,
    };
    let (seat, result) = (Seat::take(repository, &settings)?, ended.clone());
    std::thread::spawn(move || {
        drop(result.set(controller::run(seat, &location, &settings, None, &mut (Unseen, logbook))))
    });
    let shown = dashboard.run();
    if ended.get().is_none() {
        link.send(Action::Stop { now: true })?;
    }
    let (exit, state) = ended.wait().clone()?;
    shown.and(run::conclude(&root, &closing, &exit, &state))
}

/// The dashboard follows the journal, as it would any other controller's.
struct Unseen;

impl Progress for Unseen {}
