//! Runs a controller in the background, as a second copy of the command that the user typed.
//!
//! The copy's stdout and stderr go to a log file. Its stdin is a socket that leads back to the first process.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode};

use super::ui::output;
use crate::controller::Start;
use crate::git::Repository;
use crate::model::{Context, Result};
use crate::report::{JournalFollower, poll};
use crate::runtime::RuntimeDir;

/// The hidden flag that marks the background copy. It is always the first argument.
pub const FLAG: &str = "internal-detached";

/// Begins the line that says that the start has worked.
pub const IS_RUNNING: &str = "Looper is running";

/// Starts the background copy, and returns once its controller is at work or has exited.
pub fn spawn(repository: &Repository, Start { settings, options, .. }: &Start) -> Result<ExitCode> {
    let log = RuntimeDir::locate(&settings.runtime_parent, &repository.root, &repository.checkout_id()?)?
        .prepare()?
        .controller_log();
    let open = || File::options().append(true).open(&log).cannot_at("write", &log);
    File::create(&log).cannot_at("write", &log)?;
    let (mut from_child, to_parent) = UnixStream::pair().cannot("start the controller")?;
    let mut child = Command::new(std::env::current_exe().cannot("find Looper's own program")?)
        .arg(format!("--{FLAG}"))
        .args(options.has_consent.then_some("--yes"))
        .args(std::env::args_os().skip(1))
        .stdin(OwnedFd::from(to_parent))
        .stdout(open()?)
        .stderr(open()?)
        .spawn()
        .cannot("start the controller")?;

    let mut journal = JournalFollower::new(repository.clone());
    let early_exit = poll(|| {
        // If the journal cannot be read, the child exits and says why.
        if is_at_work(&mut journal, child.id()).unwrap_or(false) {
            return Ok(Some(None));
        }
        Ok(child.try_wait().cannot("follow the controller")?.map(Some))
    })?;
    if let Some(status) = early_exit {
        output::note(String::from_utf8_lossy(&fs::read(&log).cannot_at("read", &log)?).trim_end());
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        return Ok(code.map_or(ExitCode::FAILURE, ExitCode::from));
    }
    let mut unlogged = String::new();
    if let Err(error) =
        from_child.set_nonblocking(true).and_then(|()| from_child.read_to_string(&mut unlogged))
        && error.kind() != ErrorKind::WouldBlock
    {
        tracing::warn!(%error, "cannot read the dashboard's address from the controller");
    }
    output::result(format_args!(
        "{unlogged}{IS_RUNNING} as pid {}, and prints to {}.\n\
         `looper status` shows where it stands, `looper wait` waits for it, and `looper stop` ends it.",
        child.id(),
        log.display()
    ));
    Ok(ExitCode::SUCCESS)
}

fn is_at_work(journal: &mut JournalFollower, pid: u32) -> Result<bool> {
    journal.refresh()?;
    let state = journal.state()?;
    let is_child = journal.controller.as_ref().is_some_and(|holder| holder.pid == pid);
    Ok(journal.live_session(&state).is_some_and(|session| {
        is_child && !session.stopping && (state.live_runs().next().is_some() || session.idle)
    }))
}

/// Called by the background copy, so that closing the terminal does not end it.
pub fn detach_from_terminal() -> Result<()> {
    rustix::process::setsid().map(drop).cannot("detach from the terminal")
}

/// Prints a line that holds a secret. The background copy has the first process print it, to keep it out of the log.
pub fn print_unlogged(line: &str) -> Result<()> {
    if std::env::args_os().nth(1).is_none_or(|first| first != format!("--{FLAG}").as_str()) {
        output::result(line);
        return Ok(());
    }
    let parent = std::io::stdin().as_fd().try_clone_to_owned().map(File::from);
    parent.and_then(|mut parent| writeln!(parent, "{line}")).cannot("pass on the dashboard's address")
}
