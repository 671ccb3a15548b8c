//! `looper start`.

use std::process::ExitCode;

use super::run::{self, Prepared};
use super::service;
use crate::cli::background;
use crate::cli::launch::Launch;
use crate::cli::project::Project;
use crate::config::Flags;
use crate::model::Result;
use crate::runtime::{Holder, lock_refusal};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Write a systemd user unit or launchd agent that runs this, and start nothing
    #[arg(long, conflicts_with = "dry_run")]
    install: bool,
    /// Remove the unit or agent that --install wrote
    #[arg(long, conflicts_with_all = ["install", "dry_run"])]
    uninstall: bool,
    #[command(flatten)]
    pub run: run::Arguments,
}

pub fn run(arguments: Arguments, earlier: run::Arguments, flags: &Flags) -> Result<ExitCode> {
    if arguments.uninstall {
        return service::uninstall(&Project::here()?).map(|()| ExitCode::SUCCESS);
    }
    let Launch { repository, start } = match run::prepare(arguments.run.or(earlier), flags)? {
        Prepared::Launch(launch) => *launch,
        Prepared::Joined => return Ok(ExitCode::SUCCESS),
        Prepared::Done(code) => return Ok(code),
    };
    if arguments.install && start.settings.web_ui != crate::model::WebUi::Off {
        return Err(crate::model::Problem::new(
            "a service would log the dashboard's secret",
            "Pass --web-ui off, and run `looper web` when you want to look.",
        ));
    }
    if arguments.install {
        return service::install(&Project::here()?, &start).map(|()| ExitCode::SUCCESS);
    }
    if let Some(holder) = Holder::of(&repository.common_dir).filter(|holder| !holder.is_one_off) {
        return Err(lock_refusal(Some(holder)));
    }
    background::spawn(&repository, &start)
}
