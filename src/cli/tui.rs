//! `looper tui`.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::logbook::Logbook;
use super::project::Project;
use super::{add, request, run};
use crate::config::Flags;
use crate::controller::{self, Location, Progress, Seat};
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{Action, Problem, Result, Settings};
use crate::report::Observer;
use crate::runtime::Holder;
use crate::tui::{Dashboard, Host, Link};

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
    let run::Start { repository, location, settings } = start.announced()?;
    let (root, closing) = (repository.root.clone(), settings.clone());
    let observer = || {
        let masker = controller::masker_for(Some(&repository))?;
        Observer::new(repository.root.clone(), Some(repository.clone()), location.task_file.clone(), masker)
    };
    let (ended, link) =
        (Host::default(), Requests::linked(repository.clone(), location.clone(), Ok(settings.clone()))?);
    let dashboard = Dashboard {
        observers: [observer()?, observer()?],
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

struct Requests {
    repository: Repository,
    location: Location,
    settings: Result<Settings>,
    masker: Masker,
}

impl Requests {
    fn linked(
        repository: Repository,
        location: Location,
        settings: Result<Settings>,
    ) -> Result<Arc<dyn Link>> {
        Ok(Arc::new(Self {
            masker: controller::masker_for(Some(&repository))?,
            repository,
            location,
            settings,
        }))
    }
}

impl Link for Requests {
    fn send(&self, mut action: Action) -> Result<String> {
        if let Action::Note { text, .. } = &mut action {
            *text = self.masker.text(text);
        }
        request::send(&self.repository, &self.location, self.settings.clone(), action)
    }

    /// No shell has expanded what was typed.
    fn add_plan(&self, file: &Path) -> Result<String> {
        let in_home =
            file.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        self.send(add::import(in_home.as_deref().unwrap_or(file), &self.masker)?)
    }
}

/// The dashboard follows the journal, as it would any other controller's.
struct Unseen;

impl Progress for Unseen {}
