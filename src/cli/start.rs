//! `looper start`.

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode};

use super::project::Project;
use super::request::LOOK_EVERY;
use super::{output, run, service};
use crate::config::Flags;
use crate::git::Repository;
use crate::model::{Context, Result, Settings, State};
use crate::runtime::{Holder, RuntimeDir, lock_refusal};
use crate::store;

/// Marks the copy of the command that stays behind as the controller.
pub const DETACHED: &str = "internal-detached";

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Write a systemd user unit or launchd agent that runs this, and start nothing
    #[arg(long, conflicts_with = "dry_run")]
    install: bool,
    /// Remove that again
    #[arg(long, conflicts_with_all = ["install", "dry_run"])]
    uninstall: bool,
    #[command(flatten)]
    pub run: run::Arguments,
}

pub fn run(arguments: Arguments, earlier: run::Arguments, flags: &Flags) -> Result<ExitCode> {
    if arguments.uninstall {
        return service::uninstall(&Project::here()?).map(|()| ExitCode::SUCCESS);
    }
    let Some(run::Start { repository, settings, .. }) = run::prepare(arguments.run.or(earlier), flags)?
    else {
        return Ok(ExitCode::SUCCESS);
    };
    if arguments.install && settings.web_ui != crate::model::WebUi::Off {
        return Err(crate::model::Problem::new(
            "a service would log the dashboard's secret",
            "Pass --web-ui off, and run `looper web` when you want to look.",
        ));
    }
    if arguments.install {
        return service::install(&Project::here()?).map(|()| ExitCode::SUCCESS);
    }
    if let Some(holder) = Holder::of(&repository.common_dir).filter(|holder| !holder.errand) {
        return Err(lock_refusal(Some(holder)));
    }
    detach(&repository, &settings)
}

/// Runs this very command again, in the background.
pub fn detach(repository: &Repository, settings: &Settings) -> Result<ExitCode> {
    let log = RuntimeDir::locate(&settings.base_dir, &repository.root, &repository.checkout_id()?)?
        .prepare()?
        .controller_log();
    let open = || File::options().append(true).open(&log).cannot_at("write", &log);
    File::create(&log).cannot_at("write", &log)?;
    let (mut heard, said) = UnixStream::pair().cannot("start the controller")?;
    let mut child = Command::new(std::env::current_exe().cannot("find Looper's own program")?)
        .arg(format!("--{DETACHED}"))
        .args(settings.policy.has_consent.then_some("--yes"))
        .args(std::env::args_os().skip(1))
        .stdin(OwnedFd::from(said))
        .stdout(open()?)
        .stderr(open()?)
        .spawn()
        .cannot("start the controller")?;

    while !is_under_way(repository, child.id()) {
        if let Some(status) = child.try_wait().cannot("follow the controller")? {
            output::note(String::from_utf8_lossy(&fs::read(&log).cannot_at("read", &log)?).trim_end());
            return Ok(status
                .code()
                .and_then(|code| u8::try_from(code).ok())
                .map_or(ExitCode::FAILURE, ExitCode::from));
        }
        std::thread::sleep(LOOK_EVERY);
    }
    // Whatever it had to say that must not be logged.
    let mut address = String::new();
    let _ = heard.set_nonblocking(true).and_then(|()| heard.read_to_string(&mut address));
    output::result(format_args!(
        "{address}Looper is running as pid {}, and prints to {}.\n\
         `looper status` shows where it stands, `looper wait` waits for it, and `looper stop` ends it.",
        child.id(),
        log.display()
    ));
    Ok(ExitCode::SUCCESS)
}

/// In the detached copy.
pub fn leave_the_terminal() -> Result<()> {
    nix::unistd::setsid().map(drop).cannot("detach from the terminal")
}

fn is_under_way(repository: &Repository, pid: u32) -> bool {
    let Some(holder) = Holder::of(&repository.common_dir).filter(|holder| holder.pid == pid) else {
        return false;
    };
    let Ok(Some(State { session: Some(session), run, objectives, .. })) = store::read_state(repository)
    else {
        return false;
    };
    session.id == holder.session
        && session.exit.is_none()
        && !session.stopping
        && (run.is_some() || !objectives.is_empty() || session.idle)
}
