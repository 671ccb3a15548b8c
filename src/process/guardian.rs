//! The guardian: a copy of this program that starts one child and stays until all its descendants are
//! gone. Its stdin is a pipe from the controller, and the end of that pipe is the order to stop.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, setsid, wait};

use super::cleanup::remove_tree;
use super::environment::MARKER_VARIABLE;
use super::logging::LogError;
use super::protocol::{ACP_ARGUMENT, Launch, LaunchFailure, Report};
use super::sandbox::Access;
use super::signals::on_interrupt;
use super::sweeper::Sweeper;
use super::tree;
use crate::model::{Backend, Ending, Result};

/// SIGINT comes first because Claude Code still reports its usage after it.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);
/// A process that survives this much SIGKILL is in the kernel or belongs to another user.
const KILL_TIMEOUT: Duration = Duration::from_secs(10);
const RECHECK: Duration = Duration::from_millis(20);
/// How often a guardian that is no subreaper looks at its descendants, so as to know them once they are orphans.
const WATCH: Duration = Duration::from_secs(1);
/// Has a debug build do without the subreaper, so that tests on Linux reach the search that macOS depends on.
const NO_SUBREAPER: &str = "LOOPER_TEST_NO_SUBREAPER";

enum Event {
    ChildEnded(Ending),
    Stop,
}

pub fn guard() -> io::Result<()> {
    // Out of the terminal's reach: Ctrl-C goes to the controller alone, and a password prompt fails at once.
    setsid().log_error("start a session");
    let (sender, events) = mpsc::channel();
    let (on_signal, on_hangup) = (sender.clone(), sender.clone());
    on_interrupt(move || on_signal.send(Event::Stop).log_error("pass a signal on"))?;

    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let launch: Launch = serde_json::from_str(&line)?;

    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).log_error("read the controller's pipe");
        on_hangup.send(Event::Stop)
    });

    let report = supervise(&launch, sender, &events).map_or_else(Report::NotLaunched, |ending| {
        Report::Ended { ending, peak_memory_bytes: peak_memory() }
    });
    writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)
}

fn supervise(
    launch: &Launch,
    sender: Sender<Event>,
    events: &Receiver<Event>,
) -> Result<Ending, LaunchFailure> {
    let other = |error: io::Error| LaunchFailure::Other(error.to_string());
    let is_subreaper =
        cfg!(target_os = "linux") && !(cfg!(debug_assertions) && launch.variable(NO_SUBREAPER).is_some());
    #[cfg(target_os = "linux")]
    if is_subreaper {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
            .map_err(|error| other(error.into()))?;
    }
    let sweeper = (!is_subreaper).then(Sweeper::for_guardian).transpose().map_err(other)?;
    let temporary = PrivateTemp::create().map_err(other)?;
    let child = spawn(launch, &temporary.0).map_err(other)?.map_err(|error| match error.kind() {
        ErrorKind::NotFound if Path::new(&launch.directory).is_dir() => LaunchFailure::MissingProgram,
        ErrorKind::ArgumentListTooLong => LaunchFailure::TooLarge,
        _ => other(error),
    })?;
    let child = Pid::from_child(&child);
    thread::spawn(move || reap(child, &sender));

    let marker = launch.variable(MARKER_VARIABLE).map(AsRef::as_ref);
    let mut descendants = tree::Descendants::new(is_subreaper, marker);
    let first_event = loop {
        match events.recv_timeout(if is_subreaper { Duration::MAX } else { WATCH }) {
            Err(RecvTimeoutError::Timeout) => drop(descendants.find()),
            received => break received,
        }
    };
    let is_bubblewrap = launch.policy.as_ref().is_some_and(|policy| policy.backend == Backend::Bubblewrap);
    // With no signal, it only says whether any descendant is left.
    let mut signal_all = |signal: Option<Signal>| {
        let mut descendants = descendants.find();
        descendants.retain(|&pid| Some(pid) != sweeper.as_ref().map(Sweeper::pid));
        // Bubblewrap would end at once, and take with it a child that still has something to say.
        let is_wrapper = |pid| pid == child && is_bubblewrap;
        // This client asks its agent to cancel, which the agent could not do if it were interrupted too.
        let is_acp = launch.arguments.first().is_some_and(|first| first == ACP_ARGUMENT)
            && signal == Some(Signal::INT);
        let clients = is_acp.then(|| tree::started_with(ACP_ARGUMENT));
        let is_spared = |pid| {
            signal == Some(Signal::INT)
                && (is_wrapper(pid) || clients.as_ref().is_some_and(|own| !own.contains(&pid)))
        };
        for &pid in descendants.iter().filter(|&&pid| !is_spared(pid)) {
            signal.map_or(Ok(()), |signal| kill_process(pid, signal)).log_error("signal a descendant");
        }
        !descendants.is_empty()
    };
    let mut ending = match first_event {
        Ok(Event::ChildEnded(ending)) => Some(ending),
        _ => {
            signal_all(Some(Signal::INT));
            await_child(events, INTERRUPT_GRACE)
        }
    };
    if signal_all(Some(Signal::TERM)) {
        // Each round of SIGKILL also catches what was forked during the one before.
        for (signal, timeout) in [(None, TERMINATE_GRACE), (Some(Signal::KILL), KILL_TIMEOUT)] {
            let started = Instant::now();
            while signal_all(signal) && started.elapsed() < timeout {
                thread::sleep(RECHECK);
            }
        }
    }
    ending = ending.or_else(|| await_child(events, INTERRUPT_GRACE));
    Ok(ending.unwrap_or(Ending::Signalled(Signal::KILL.as_raw())))
}

/// The peak memory of the largest descendant. rustix has no `getrusage`, so this one call needs nix.
fn peak_memory() -> Option<u64> {
    const UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
    u64::try_from(getrusage(UsageWho::RUSAGE_CHILDREN).ok()?.max_rss()).ok()?.checked_mul(UNIT)
}

/// The outer error is about the files of its input and output.
fn spawn(launch: &Launch, temporary: &Path) -> io::Result<io::Result<Child>> {
    let append = |path| File::options().create(true).append(true).open(path);
    let stdout = append(&launch.stdout)?;
    let stderr = launch.stderr.as_ref().map_or_else(|| stdout.try_clone(), append)?;
    let mut policy = launch.policy.clone();
    if let Some(policy) = &mut policy {
        policy.set(temporary, Access::Write);
        // A script may open them again, as /dev/stdout and /dev/stderr.
        launch.stderr.iter().chain([&launch.stdout]).for_each(|log| policy.set(log, Access::Write));
    }
    let confined = policy.as_ref().map(|policy| policy.command(&launch.program, &launch.directory));
    let mut command = confined.unwrap_or_else(|| Command::new(&launch.program));
    command
        .args(&launch.arguments)
        .env_clear()
        .envs(launch.environment.iter().cloned())
        .env("TMPDIR", temporary)
        // Claude Code ignores `TMPDIR`.
        .env("CLAUDE_CODE_TMPDIR", temporary)
        // For a login shell to put back, should its profile set another.
        .env("LOOPER_TMPDIR", temporary)
        .current_dir(&launch.directory)
        // Its own group, so that a script's `kill 0` does not reach the guardian.
        .process_group(0)
        .stdin(launch.stdin.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from))
        .stderr(stderr)
        .stdout(stdout);
    Ok(match policy {
        Some(policy) => policy.spawn(&mut command),
        None => command.spawn(),
    })
}

/// Collects the child, and the orphans that a subreaper inherits.
fn reap(child: Pid, sender: &Sender<Event>) {
    loop {
        let event = match wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let signalled = || Ending::Signalled(status.terminating_signal().unwrap_or_default());
                Event::ChildEnded(status.exit_status().map_or_else(signalled, Ending::Exited))
            }
            Err(Errno::CHILD) => return sender.send(Event::Stop).log_error("report that no child is left"),
            _ => continue,
        };
        sender.send(event).log_error("report the child's end");
    }
}

fn await_child(events: &Receiver<Event>, timeout: Duration) -> Option<Ending> {
    let started = Instant::now();
    loop {
        match events.recv_timeout(timeout.saturating_sub(started.elapsed())) {
            Ok(Event::ChildEnded(ending)) => return Some(ending),
            Ok(Event::Stop) => {}
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return None,
        }
    }
}

/// The child's `TMPDIR`. The guardian owns it, so it goes even when the controller is killed.
struct PrivateTemp(PathBuf);

impl PrivateTemp {
    fn create() -> io::Result<Self> {
        // A socket's whole path must fit in about a hundred bytes.
        const LONGEST_PARENT: usize = 32;
        let parent = Some(std::env::temp_dir())
            .filter(|dir| dir.is_absolute() && dir.as_os_str().len() <= LONGEST_PARENT && dir.is_dir())
            .unwrap_or_else(|| "/tmp".into());
        let owner_only = fs::Permissions::from_mode(0o700);
        Ok(Self(
            tempfile::Builder::new().prefix("looper-").permissions(owner_only).tempdir_in(parent)?.keep(),
        ))
    }
}

impl Drop for PrivateTemp {
    fn drop(&mut self) {
        remove_tree(&self.0).log_error("remove the child's temporary folder");
    }
}
