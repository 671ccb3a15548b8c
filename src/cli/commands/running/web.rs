//! `looper web`.

use std::process::ExitCode;
use std::sync::mpsc;

use crate::cli::dashboard_requests::DashboardRequests;
use crate::cli::launch::web_secret;
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{Context, ExitReason, Result};
use crate::runtime::{TERMINATION_SIGNALS, on_signals};
use crate::web::WebServer;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only watch: show no controls, and refuse every request
    #[arg(long)]
    read_only: bool,
    /// The secret that opens the page, of at least 16 characters; give it in LOOPER_WEB_UI to keep it out of the process list [default: a random one]
    #[arg(long)]
    secret: Option<String>,
    /// The port on 127.0.0.1 [default: the web_port setting, or any that is free]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run(Arguments { read_only, secret, port }: Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    project.require_repository()?;
    let settings = project.settings(flags)?;
    let requests = || DashboardRequests::of_project(&project, flags);
    let requests = (!read_only).then(requests).transpose()?;
    let server = WebServer::bind(
        port.unwrap_or(settings.web_port),
        secret.or(web_secret(&settings)),
        project.observer()?,
        requests,
    )?;
    // Without a handler of our own, Ctrl-C would do nothing once a request has run a controller in this process.
    let (interrupt, interrupted) = mpsc::channel();
    on_signals(&TERMINATION_SIGNALS, move || interrupt.send(()).is_ok())?;
    output::result(&server.address);
    output::note(format_args!(
        "Whoever has that address can {} this run. Ctrl-C ends the page, and no run.",
        if read_only { "read" } else { "read and steer" }
    ));
    let _guard = server.serve()?;
    interrupted.recv().cannot("wait for Ctrl-C")?;
    Ok(ExitReason::Cancelled.exit_code().into())
}
