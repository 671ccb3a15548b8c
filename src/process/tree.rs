//! Finds the processes that belong to an operation, and no others.

use std::ffi::{OsStr, OsString};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::environment::MARKER_VARIABLE;
use super::logging::LogError;
use super::protocol::GUARDIAN_ARGUMENT;

/// The living descendants of this process. Agents run their tools under `setsid`, so a process group
/// would miss them. On Linux orphans come to the guardian; elsewhere only the marker finds them.
pub fn descendants(marker: Option<&OsStr>) -> Vec<Pid> {
    // The usual case, and far quicker to find out than by reading every process's parent.
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{WaitId, WaitIdOptions, waitid};
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if matches!(waitid(WaitId::All, only_look), Err(rustix::io::Errno::CHILD)) {
            return Vec::new();
        }
    }
    let markers: Vec<_> = marker.filter(|_| !cfg!(target_os = "linux")).map(assignment).into_iter().collect();
    let Some(system) = processes(!markers.is_empty()) else { return Vec::new() };
    let own = sysinfo::Pid::from_u32(std::process::id());
    let is_descendant = |process: &Process| {
        std::iter::successors(process.parent(), |&pid| system.process(pid)?.parent())
            .take(system.processes().len())
            .any(|ancestor| ancestor == own)
    };
    living(&system, |process| is_descendant(process) || is_marked(process, &markers))
}

/// The processes whose first argument is this.
pub fn started_with(argument: &str) -> Vec<Pid> {
    let has_it = |process: &Process| process.cmd().get(1).is_some_and(|first| first == argument);
    processes(true).map(|system| living(&system, has_it)).unwrap_or_default()
}

/// Kills what is left of operations whose guardians are gone.
pub fn kill_marked(markers: &[OsString]) {
    const TIMEOUT: Duration = Duration::from_secs(5);
    let markers: Vec<_> = markers.iter().map(|marker| assignment(marker)).collect();
    let started = Instant::now();
    while !markers.is_empty() && started.elapsed() < TIMEOUT {
        let Some(system) = processes(true) else { return };
        let escaped = living(&system, |process| is_marked(process, &markers));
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
    let started = Instant::now();
    while let Some(system) = processes(true).filter(|_| started.elapsed() < TIMEOUT) {
        let is_marked = |process: &Process| marker_of(process).is_some_and(&is_wanted);
        let is_guarded = |process: &Process| {
            let ancestors = std::iter::successors(Some(process), |child| system.process(child.parent()?));
            ancestors
                .take(system.processes().len())
                .any(|one| one.cmd().iter().any(|word| word == GUARDIAN_ARGUMENT))
        };
        if living(&system, is_marked).is_empty() {
            return;
        }
        for pid in living(&system, |process| is_marked(process) && !is_guarded(process)) {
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

fn assignment(marker: &OsStr) -> OsString {
    [OsStr::new(MARKER_VARIABLE), marker].join(OsStr::new("="))
}

fn is_marked(process: &Process, markers: &[OsString]) -> bool {
    process.environ().iter().any(|variable| markers.contains(variable))
}

fn processes(with_environment: bool) -> Option<System> {
    let environment = if with_environment { UpdateKind::Always } else { UpdateKind::Never };
    let wanted =
        ProcessRefreshKind::nothing().without_tasks().with_environ(environment).with_cmd(environment);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    Some(system)
}

fn living(system: &System, wanted: impl Fn(&Process) -> bool) -> Vec<Pid> {
    let others = system.processes().values().filter(|process| process.pid().as_u32() != std::process::id());
    others
        .filter(|process| process.status() != ProcessStatus::Zombie && wanted(process))
        .filter_map(|process| Pid::from_raw(process.pid().as_u32().cast_signed()))
        .collect()
}
