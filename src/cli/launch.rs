//! Runs a controller in this process, with the log file and the web dashboard that its settings ask for.

use std::process::ExitCode;

use super::dashboard_requests::DashboardRequests;
use super::request::Recipient;
use super::ui::log_file::LogFile;
use super::ui::progress::ProgressPrinter;
use super::ui::{output, plan, summary};
use super::{background, criteria};
use crate::controller::{self, LockedRepository, Start};
use crate::git::Repository;
use crate::model::{Exit, ExitReason, Result, Settings, State, WebUi, text};
use crate::report::Observer;
use crate::web::{ServerGuard, WebServer};
use crate::workspace::missing_submodules;

/// Everything that a controller needs in order to start, already validated.
#[derive(Clone)]
pub struct Launch {
    pub repository: Repository,
    pub start: Start,
}

impl Launch {
    /// Runs the controller with its progress on stderr, and prints how it ended.
    pub fn run(mut self) -> Result<ExitCode> {
        let (exit, state) = self.run_without_summary()?;
        self.print_summary(&exit, &state)
    }

    pub fn run_without_summary(&mut self) -> Result<(Exit, State)> {
        let log_file = self.open_log_file()?;
        self.check_repository()?;
        let locked = LockedRepository::take(self.repository.clone(), &self.start.settings)?;
        let _server = self.serve_web_ui()?;
        let mut progress = (ProgressPrinter::new(&self.start.settings), log_file);
        controller::run(locked, &self.start, None, &mut progress)
    }

    /// Plans what is not planned yet, and prints the plan. Returns the process's exit code if there is none to print.
    pub fn show_plan(&self) -> Result<Option<ExitCode>> {
        let mut planning = self.clone();
        (planning.start.options.plan_only, planning.start.settings.given.web_ui) = (true, WebUi::Off);
        let (exit, state) = planning.run_without_summary()?;
        let has_nothing_to_plan = exit.reason == ExitReason::Complete && !self.start.options.plan_only;
        if exit.reason != ExitReason::Drained && !has_nothing_to_plan {
            return self.print_summary(&exit, &state).map(Some);
        }
        for run in state.backlogs().filter(|run| !run.is_complete() && !run.has_only_schedules()) {
            let plan = plan::describe(run, self.start.settings.workers);
            output::result(format_args!("\n{plan}"));
        }
        Ok(None)
    }

    /// Also writes the summary file if the criteria for done are met. Returns the process's exit code.
    pub fn print_summary(&self, exit: &Exit, state: &State) -> Result<ExitCode> {
        summary::print_closing(state, Some(exit), Some(&self.repository));
        criteria::write_summary(&self.repository.root, exit, state)?;
        Ok(exit.reason.exit_code().into())
    }

    pub fn recipient(&self) -> Recipient {
        Recipient::new(self.repository.clone(), self.start.location.clone(), Ok(self.start.settings.clone()))
    }

    pub fn observer(&self) -> Result<Observer> {
        Observer::new(
            self.repository.root.clone(),
            Some(self.repository.clone()),
            self.start.location.task_file.clone(),
            controller::masker_for(Some(&self.repository))?,
        )
    }

    /// `None` unless the `log` setting names a file.
    pub fn open_log_file(&self) -> Result<Option<LogFile>> {
        let open = |path| LogFile::open(path, self.observer()?, self.start.settings.quiet);
        self.start.settings.log.as_deref().map(open).transpose()
    }

    /// Refuses a repository that Looper cannot work in, and warns of content that workspaces will lack.
    pub fn check_repository(&mut self) -> Result<()> {
        self.repository.timeout = self.start.settings.git_timeout;
        self.repository.require_supported()?;
        if !self.start.settings.quiet {
            note_missing_content(&self.repository, &self.start.settings)?;
        }
        Ok(())
    }

    /// Serves the web dashboard until this process ends, if the `web_ui` setting is on.
    pub fn serve_web_ui(&self) -> Result<Option<ServerGuard>> {
        let settings = &self.start.settings;
        if settings.web_ui == WebUi::Off {
            return Ok(None);
        }
        let requests = DashboardRequests::of_own_controller(self.recipient())?;
        let server =
            WebServer::bind(settings.web_port, web_secret(settings), self.observer()?, Some(requests))?;
        background::print_unlogged(&format!("The dashboard is at {}", server.address))?;
        server.serve().map(Some)
    }
}

/// The secret that the user chose for the web dashboard, if any.
pub fn web_secret(settings: &Settings) -> Option<String> {
    if let WebUi::WithSecret(secret) = &settings.web_ui { Some(secret.clone()) } else { None }
}

/// Looper fetches neither submodules nor LFS files, and no worker could mend a check that fails without them.
fn note_missing_content(repository: &Repository, settings: &Settings) -> Result<()> {
    if settings.runners().is_any() && repository.root.join(".gitmodules").exists() {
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
