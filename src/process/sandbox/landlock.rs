//! The back end that needs no install and no privilege. Landlock guards the content and names of files, and
//! `system_calls` guards what it leaves open.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{fs, io, thread};

use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::thread::CapabilitySet;

use super::policy::{Access, Policy};
use super::system_calls;
use crate::process::logging::LogError;

/// Linux 5.19. Under the first version, no file could be moved to another folder.
const OLDEST_ABI: ABI = ABI::V2;
const ABI_USED: ABI = ABI::V5;
const DEVICES: [&str; 7] = ["null", "zero", "full", "tty", "ptmx", "pts", "urandom"];

/// Both restrictions apply to one thread and its children. That thread ends at once, since the child could trace it.
pub fn spawn(policy: &Policy, command: &mut Command) -> io::Result<Child> {
    let policy = with_system_paths(policy.clone());
    let ruleset = ruleset(&policy).map_err(|error| {
        io::Error::other(format!("it needs Linux 5.19 or later, with Landlock enabled ({error})"))
    })?;
    let supervisor = system_calls::start_supervisor(policy)?;
    let start = || {
        ruleset.restrict_self().map_err(io::Error::other)?;
        drop_capabilities()?;
        supervisor.watch_this_thread()?;
        command.spawn()
    };
    thread::scope(|scope| scope.spawn(start).join()).map_err(|_| io::Error::other("a thread has panicked"))?
}

/// For bubblewrap, whose mounts do not cover sockets that have no path. This needs Linux 6.12, and would keep a
/// setuid `bwrap` from starting.
pub fn close_abstract_sockets(bwrap: &Path) {
    const SETUID: u32 = 0o4000;
    if bwrap.metadata().is_ok_and(|found| found.permissions().mode() & SETUID == 0) {
        let ruleset = Ruleset::default().scope(Scope::AbstractUnixSocket).and_then(Ruleset::create);
        ruleset.and_then(RulesetCreated::restrict_self).log_error("close abstract sockets");
    }
}

fn with_system_paths(mut policy: Policy) -> Policy {
    // Semaphores need the shared memory folder. Opening it must not open a project or a home that is in it.
    let memory = Path::new("/dev/shm").canonicalize().unwrap_or_default();
    if !policy.rules().any(|(path, access)| path.starts_with(&memory) && *access != Access::Write) {
        policy.set(memory, Access::Write);
    }
    let devices = DEVICES.iter().map(|name| Path::new("/dev").join(name)).chain(super::accelerators());
    devices.for_each(|device| policy.set(device, Access::Write));
    // A browser sets up its own sandbox through /proc/self. Root could change the kernel's settings there.
    if !rustix::process::geteuid().is_root() {
        policy.set("/proc", Access::Write);
    }
    policy
}

fn ruleset(policy: &Policy) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(OLDEST_ABI))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(ABI_USED))?
        .scope(Scope::AbstractUnixSocket | Scope::Signal)?
        .create()?;
    let hidden: Vec<_> = policy.hidden_files().collect();
    for (path, access) in [(Path::new("/"), &Access::Read)].into_iter().chain(policy.rules()) {
        ruleset = match access {
            Access::Read => grant_reading(ruleset, &hidden, path)?,
            Access::Write => ruleset.add_rules(path_beneath_rules([path], AccessFs::from_all(ABI_USED)))?,
            Access::Hidden | Access::Replaced(_) => ruleset,
        };
    }
    Ok(ruleset)
}

/// Landlock cannot take back in a folder what it has granted above. So a folder that holds something hidden can only be
/// listed, and each of its other entries gets a rule of its own.
fn grant_reading(
    ruleset: RulesetCreated,
    hidden: &[&Path],
    path: &Path,
) -> Result<RulesetCreated, RulesetError> {
    if !hidden.iter().any(|inner| inner.starts_with(path)) {
        return ruleset.add_rules(path_beneath_rules([path], AccessFs::from_read(ABI_USED)));
    }
    let ruleset = ruleset.add_rules(path_beneath_rules([path], AccessFs::ReadDir))?;
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    // A rule for a link would apply to its target.
    let entries = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let mut entries = entries.map(|entry| entry.path()).filter(|entry| !hidden.contains(&entry.as_path()));
    entries.try_fold(ruleset, |ruleset, entry| grant_reading(ruleset, hidden, &entry))
}

/// Root keeps what it keeps under bubblewrap.
fn drop_capabilities() -> io::Result<()> {
    let kept = CapabilitySet::CHOWN
        | CapabilitySet::DAC_OVERRIDE
        | CapabilitySet::FOWNER
        | CapabilitySet::FSETID
        | CapabilitySet::SETGID
        | CapabilitySet::SETUID
        | CapabilitySet::NET_BIND_SERVICE;
    let mut sets = rustix::thread::capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
