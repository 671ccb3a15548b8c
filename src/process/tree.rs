//! Finds the processes that belong to an operation, and no others.

use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant};

use nix::unistd::getsid;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::environment::MARKER_VARIABLE;
use super::family::{Family, Seen};
use super::logging::LogError;
use super::protocol::GUARDIAN_ARGUMENT;

/// The living descendants of this process. Agents run their tools under `setsid`, so a process group would miss them.
pub struct Descendants<'a> {
    /// Whether orphans become this process's children, which only Linux can arrange.
    is_subreaper: bool,
    marker: Option<&'a OsStr>,
    family: Family,
}

impl<'a> Descendants<'a> {
    pub fn new(is_subreaper: bool, marker: Option<&'a OsStr>) -> Self {
        Self { is_subreaper, marker, family: Family::default() }
    }

    pub fn find(&mut self) -> Vec<Pid> {
        // The usual case, and far quicker to find out than by reading every process's parent.
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if self.is_subreaper && matches!(waitid(WaitId::All, only_look), Err(rustix::io::Errno::CHILD)) {
            return Vec::new();
        }
        let marker = self.marker.filter(|_| !self.is_subreaper).and_then(OsStr::to_str);
        let Some(system) = processes(marker.is_some()) else { return Vec::new() };
        members(&mut self.family, &system, |process| {
            is_own(process) || marker.is_some_and(|marker| marker_of(process) == Some(marker))
        })
    }
}

/// The processes whose first argument is this.
pub fn started_with(argument: &str) -> Vec<Pid> {
    let has_it = |process: &Process| process.cmd().get(1).is_some_and(|first| first == argument);
    processes(true).map(|system| living(&system, has_it)).unwrap_or_default()
}

/// Kills what is left of operations whose guardians are gone.
pub fn kill_marked(markers: &[OsString]) {
    if !markers.is_empty() {
        kill_all(|process| marker_of(process).is_some_and(|own| markers.iter().any(|one| one == own)));
    }
}

/// Kills what is left in the session of a guardian that is gone.
pub fn kill_session(guardian: u32) {
    kill_all(|process| session_of(process) == Some(guardian));
}

/// With all that they have started.
fn kill_all(is_wanted: impl Fn(&Process) -> bool) {
    const TIMEOUT: Duration = Duration::from_secs(5);
    let (started, mut family) = (Instant::now(), Family::default());
    while started.elapsed() < TIMEOUT {
        let Some(system) = processes(true) else { return };
        let escaped = members(&mut family, &system, &is_wanted);
        if escaped.is_empty() {
            return;
        }
        for pid in escaped {
            kill_process(pid, Signal::KILL).log_error("kill a leftover process");
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Kills the processes with a wanted marker whose guardian is gone. A guardian that lives ends its own more gently.
pub fn kill_unguarded(is_wanted: impl Fn(&str) -> bool) {
    const TIMEOUT: Duration = Duration::from_secs(20);
    let (started, mut family) = (Instant::now(), Family::default());
    while let Some(system) = processes(true).filter(|_| started.elapsed() < TIMEOUT) {
        let is_marked = |process: &Process| marker_of(process).is_some_and(&is_wanted);
        let is_guarded = |process: &Process| {
            let ancestors = std::iter::successors(Some(process), |child| system.process(child.parent()?));
            ancestors
                .take(system.processes().len())
                .any(|one| one.cmd().iter().any(|word| word == GUARDIAN_ARGUMENT))
        };
        let left = members(&mut family, &system, is_marked);
        if left.is_empty() {
            return;
        }
        for pid in
            living(&system, |process| !is_guarded(process)).into_iter().filter(|pid| left.contains(pid))
        {
            kill_process(pid, Signal::KILL).log_error("kill a leftover process");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// The ids of the processes whose marker has this ending.
pub fn marked_for(ending: &str) -> Vec<u32> {
    let is_marked = |process: &Process| marker_of(process).is_some_and(|marker| marker.ends_with(ending));
    let found = processes(true).map(|system| living(&system, is_marked)).unwrap_or_default();
    found.into_iter().map(|pid| pid.as_raw_pid().cast_unsigned()).collect()
}

fn marker_of(process: &Process) -> Option<&str> {
    process
        .environ()
        .iter()
        .find_map(|variable| variable.to_str()?.strip_prefix(MARKER_VARIABLE)?.strip_prefix('='))
}

fn session_of(process: &Process) -> Option<u32> {
    let session = getsid(Some(nix::unistd::Pid::from_raw(process.pid().as_u32().cast_signed())));
    session.ok().map(|session| session.as_raw().cast_unsigned())
}

fn is_own(process: &Process) -> bool {
    process.pid().as_u32() == std::process::id()
}

fn processes(with_environment: bool) -> Option<System> {
    const TRIES: usize = 5;
    let environment = if with_environment { UpdateKind::Always } else { UpdateKind::Never };
    let wanted =
        ProcessRefreshKind::nothing().without_tasks().with_environ(environment).with_cmd(environment);
    let mut system = System::new().ok()?;
    // On macOS the list comes back empty if many processes start while it is read.
    (0..TRIES).find(|_| system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted) > 0)?;
    Some(system)
}

fn members(family: &mut Family, system: &System, is_known: impl Fn(&Process) -> bool) -> Vec<Pid> {
    let see = |process: &Process| Seen {
        pid: process.pid().as_u32(),
        started: process.start_time(),
        parent: process.parent().map(sysinfo::Pid::as_u32),
        session: session_of(process),
        is_known: is_known(process),
    };
    // Zombies too: one whose threads are still ending has not yet handed its children on.
    let members = family.update(&system.processes().values().map(see).collect::<Vec<_>>());
    living(system, |process| members.contains(&process.pid().as_u32()))
}

fn living(system: &System, wanted: impl Fn(&Process) -> bool) -> Vec<Pid> {
    let others = system.processes().values().filter(|process| !is_own(process));
    others
        .filter(|process| process.status() != ProcessStatus::Zombie && wanted(process))
        .filter_map(|process| Pid::from_raw(process.pid().as_u32().cast_signed()))
        .collect()
}
