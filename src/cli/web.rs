//! `looper web`, and `web_ui` on a run.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;
use std::process::ExitCode;

use super::link::Requests;
use super::output;
use super::project::Project;
use super::run::Start;
use crate::config::Flags;
use crate::model::{Context, ExitReason, Result, Settings, WebUi};
use crate::web::{Serving, Site};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only watch: show no controls, and refuse every request
    #[arg(long)]
    read_only: bool,
    /// In place of a random one; LOOPER_WEB_UI keeps it out of the process list
    #[arg(long)]
    secret: Option<String>,
    /// On 127.0.0.1 [default: web_port, or any that is free]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run(Arguments { read_only, secret, port }: Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    let (repository, settings) = (project.require_repository()?, project.settings(flags)?);
    let link =
        || Requests::linked(repository.clone(), project.location(&project.state()?), Ok(settings.clone()));
    let link = (!read_only).then(link).transpose()?;
    let site = Site::open(
        port.unwrap_or(settings.web_port),
        secret.or(given_secret(&settings)),
        project.observer()?,
        link,
    )?;
    // Answering a request with no controller takes these signals over, so they are handled from the start.
    let mut signals = signal_hook::iterator::Signals::new([
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGTERM,
        signal_hook::consts::SIGHUP,
    ])
    .cannot("handle Ctrl-C")?;
    output::result(&site.address);
    output::note(format_args!(
        "Whoever has that address can {} this run. Ctrl-C ends the page, and no run.",
        if read_only { "read" } else { "read and steer" }
    ));
    let _serving = site.serve()?;
    signals.forever().next();
    Ok(ExitReason::Cancelled.exit_code().into())
}

/// For as long as this process lasts.
pub fn serve_beside(start: &Start) -> Result<Option<Serving>> {
    let Start { repository, location, settings } = start;
    if settings.web_ui == WebUi::Off {
        return Ok(None);
    }
    let link = Requests::linked(repository.clone(), location.clone(), Ok(settings.clone()))?;
    let site = Site::open(settings.web_port, given_secret(settings), start.observer()?, Some(link))?;
    let line = format!("The dashboard is at {}", site.address);
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == format!("--{}", super::start::DETACHED).as_str())
    {
        // Its output is a log, so the address goes back to the command that started it.
        let starter = std::io::stdin().as_fd().try_clone_to_owned().map(File::from);
        starter
            .and_then(|mut starter| writeln!(starter, "{line}"))
            .cannot("pass on the dashboard's address")?;
    } else {
        output::result(line);
    }
    site.serve().map(Some)
}

fn given_secret(settings: &Settings) -> Option<String> {
    if let WebUi::WithSecret(secret) = &settings.web_ui { Some(secret.clone()) } else { None }
}
