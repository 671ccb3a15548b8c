//! Decides on the system calls that Landlock does not guard, or not on every kernel: changes to a file's mode, owner or
//! times, connections to sockets, and signals. A thread outside the sandbox looks at each one before it runs.
//!
//! A program could change a call's arguments after the look. So this stops a mistake, and not a planned escape.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use bstr::ByteSlice;
use rustix::io::Errno;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::notifications::{Answer, Call, Listener};
use super::policy::{Access, Policy};

/// It has this number on every architecture, and libc lacks it on some.
const SYS_FCHMODAT2: i64 = 452;

#[derive(Clone, Copy)]
enum Kind {
    Change(Target),
    /// `access` with `W_OK` in this argument. Tools such as pip and pyenv choose what to do by the answer.
    AskToWrite(Target, u8),
    /// Watched only if something hidden lies in a writable folder, which Landlock cannot express.
    Open(Target),
    /// A rename or a hard link, watched in the same case.
    Move(Target),
    Connect,
    Kill,
    KillByDescriptor,
    OpenSocket,
    /// `prctl(PR_SET_DUMPABLE)`, after which the caller's arguments could not be read.
    HideMemory,
    /// Its operations are not system calls, so they would go unseen. Programs fall back to ordinary ones.
    StartIoUring,
}

/// How a call's first arguments name a file.
#[derive(Clone, Copy)]
enum Target {
    Descriptor,
    Path,
    /// A path whose last link is not followed.
    Link,
    /// A folder's descriptor and a path. The argument with this index, if any, may have `AT_SYMLINK_NOFOLLOW`.
    At(Option<usize>),
}

const WATCHED: &[(i64, Kind)] = &[
    (libc::SYS_fchmod, Kind::Change(Target::Descriptor)),
    (libc::SYS_fchmodat, Kind::Change(Target::At(None))),
    (SYS_FCHMODAT2, Kind::Change(Target::At(Some(3)))),
    (libc::SYS_fchown, Kind::Change(Target::Descriptor)),
    (libc::SYS_fchownat, Kind::Change(Target::At(Some(4)))),
    (libc::SYS_utimensat, Kind::Change(Target::At(Some(3)))),
    (libc::SYS_truncate, Kind::Change(Target::Path)),
    (libc::SYS_setxattr, Kind::Change(Target::Path)),
    (libc::SYS_lsetxattr, Kind::Change(Target::Link)),
    (libc::SYS_fsetxattr, Kind::Change(Target::Descriptor)),
    (libc::SYS_removexattr, Kind::Change(Target::Path)),
    (libc::SYS_lremovexattr, Kind::Change(Target::Link)),
    (libc::SYS_fremovexattr, Kind::Change(Target::Descriptor)),
    (libc::SYS_faccessat, Kind::AskToWrite(Target::At(None), 2)),
    (libc::SYS_faccessat2, Kind::AskToWrite(Target::At(Some(3)), 2)),
    (libc::SYS_openat, Kind::Open(Target::At(None))),
    (libc::SYS_openat2, Kind::Open(Target::At(None))),
    (libc::SYS_linkat, Kind::Move(Target::At(None))),
    (libc::SYS_renameat, Kind::Move(Target::At(None))),
    (libc::SYS_renameat2, Kind::Move(Target::At(None))),
    (libc::SYS_connect, Kind::Connect),
    (libc::SYS_kill, Kind::Kill),
    (libc::SYS_pidfd_send_signal, Kind::KillByDescriptor),
    (libc::SYS_socket, Kind::OpenSocket),
    (libc::SYS_prctl, Kind::HideMemory),
    (libc::SYS_io_uring_setup, Kind::StartIoUring),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Kind::Change(Target::Path)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Kind::Change(Target::Path)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Kind::Change(Target::Link)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Kind::Change(Target::Path)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Kind::Change(Target::Path)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_futimesat, Kind::Change(Target::At(None))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, Kind::AskToWrite(Target::Path, 1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Kind::Open(Target::Path)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Kind::Move(Target::Link)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Kind::Move(Target::Link)),
];

pub struct Supervisor {
    listeners: Sender<Listener>,
    filter: BpfProgram,
}

/// Its thread has to start before the restrictions do, or it would inherit them.
pub fn start_supervisor(policy: Policy) -> io::Result<Supervisor> {
    let ((listeners, received), filter) =
        (mpsc::channel::<Listener>(), filter(&policy).map_err(io::Error::other)?);
    let others_sockets = abstract_sockets();
    thread::spawn(move || {
        let Ok(listener) = received.recv() else { return };
        while let Some(call) = listener.receive() {
            listener.answer(&call, decide(&policy, &others_sockets, &call));
        }
    });
    Ok(Supervisor { listeners, filter })
}

impl Supervisor {
    pub fn watch_this_thread(&self) -> io::Result<()> {
        let listener = Listener::install(&self.filter)
            .map_err(|error| io::Error::other(format!("seccomp cannot watch system calls here: {error}")))?;
        self.listeners.send(listener).map_err(|_| io::Error::other("the supervising thread is gone"))
    }
}

fn filter(policy: &Policy) -> Result<BpfProgram, BackendError> {
    let only_if = |argument, comparison, value: i32| {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value as u64)?;
        SeccompRule::new(vec![condition])
    };
    let hides_in_writable = policy.hidden_files().any(|hidden| {
        policy.rules().any(|(outer, access)| *access == Access::Write && hidden.starts_with(outer))
    });
    let mut rules = BTreeMap::new();
    for &(number, kind) in WATCHED {
        let cases = match kind {
            Kind::AskToWrite(_, mode) => {
                vec![only_if(mode, SeccompCmpOp::MaskedEq(libc::W_OK as u64), libc::W_OK)?]
            }
            Kind::HideMemory => vec![only_if(0, SeccompCmpOp::Eq, libc::PR_SET_DUMPABLE)?],
            Kind::OpenSocket if !policy.offline => continue,
            Kind::Open(_) | Kind::Move(_) if !hides_in_writable => continue,
            Kind::OpenSocket => {
                vec![
                    only_if(0, SeccompCmpOp::Eq, libc::AF_INET)?,
                    only_if(0, SeccompCmpOp::Eq, libc::AF_INET6)?,
                ]
            }
            _ => Vec::new(),
        };
        rules.insert(number, cases);
    }
    let architecture = std::env::consts::ARCH.try_into()?;
    let mut program: BpfProgram =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Trace(0), architecture)?.try_into()?;
    // seccompiler has no action for notifications, and would kill a 32-bit program.
    for instruction in program.iter_mut().filter(|instruction| u32::from(instruction.code) == libc::BPF_RET) {
        instruction.k = match instruction.k {
            libc::SECCOMP_RET_TRACE => libc::SECCOMP_RET_USER_NOTIF,
            _ => libc::SECCOMP_RET_ALLOW,
        };
    }
    Ok(program)
}

/// A call whose target cannot be found proceeds, so that the kernel gives the usual error.
fn decide(policy: &Policy, others_sockets: &HashSet<Vec<u8>>, call: &Call) -> Answer {
    let Some(&(_, kind)) = WATCHED.iter().find(|(number, _)| *number == call.number) else {
        return Answer::Proceed;
    };
    let (is_allowed, error) = match kind {
        Kind::Change(target) | Kind::AskToWrite(target, _) => {
            (file_of(call, target).is_none_or(|file| policy.can_write(&file)), Errno::ROFS)
        }
        Kind::Open(target) => {
            (file_of(call, target).is_none_or(|file| policy.can_read(&file) || file.is_dir()), Errno::ACCESS)
        }
        Kind::Move(target) => {
            let is_open = |file: PathBuf| {
                policy.can_read(&file) && !policy.hidden_files().any(|hidden| hidden.starts_with(&file))
            };
            (file_of(call, target).is_none_or(is_open), Errno::ACCESS)
        }
        Kind::Connect => match socket_name(call).as_deref() {
            None => return Answer::Proceed,
            Some([0, name @ ..]) => (!others_sockets.contains(name), Errno::ACCESS),
            Some(name) => {
                let socket = in_folder(call, libc::AT_FDCWD, name).canonicalize();
                (socket.ok().is_none_or(|socket| policy.can_connect(&socket)), Errno::ACCESS)
            }
        },
        Kind::Kill => (may_signal(call.arguments[0] as i32), Errno::PERM),
        Kind::KillByDescriptor => {
            let process =
                number_in(format!("/proc/{}/fdinfo/{}", call.thread, call.arguments[0] as i32), "Pid:");
            (process.filter(|id| *id > 0).is_none_or(may_signal), Errno::PERM)
        }
        Kind::OpenSocket => (false, Errno::NETUNREACH),
        Kind::HideMemory => return Answer::Skip,
        Kind::StartIoUring => (false, Errno::NOSYS),
    };
    if is_allowed { Answer::Proceed } else { Answer::Fail(error) }
}

fn file_of(call: &Call, target: Target) -> Option<PathBuf> {
    let [first, second, ..] = call.arguments;
    let (folder, address, follows_link) = match target {
        Target::Descriptor => (first as i32, 0, true),
        Target::Path => (libc::AT_FDCWD, first, true),
        Target::Link => (libc::AT_FDCWD, first, false),
        Target::At(flags) => {
            let flags = flags.map_or(0, |index| call.arguments[index] as i32);
            (first as i32, second, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    let name = if address == 0 { Vec::new() } else { read_memory(call, address, libc::PATH_MAX as usize)? };
    let path = in_folder(call, folder, &name);
    if !follows_link && name.first().is_some_and(|byte| *byte != 0) && path.is_symlink() {
        return Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    }
    path.canonicalize().ok()
}

/// A path by which this process reaches what the caller means by `name`, which may end in NUL.
fn in_folder(call: &Call, folder: i32, name: &[u8]) -> PathBuf {
    let name = Path::new(OsStr::from_bytes(name.split_str("\0").next().unwrap_or_default()));
    let own = PathBuf::from(format!("/proc/{}", call.thread));
    let aliases = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
    if let Some(path) =
        aliases.iter().find_map(|(alias, real)| Some(own.join(real).join(name.strip_prefix(alias).ok()?)))
    {
        return path;
    }
    if let Some(number) = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|alias| name == *alias)
    {
        return own.join(format!("fd/{number}"));
    }
    let folder = own.join(if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") });
    if name.as_os_str().is_empty() { folder } else { folder.join(name) }
}

/// Absent unless it is a Unix socket. An abstract one's name starts with NUL.
fn socket_name(call: &Call) -> Option<Vec<u8>> {
    let [_, address, length, ..] = call.arguments;
    let address = read_memory(call, address, size_of::<libc::sockaddr_un>().min(length as u32 as usize))?;
    address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes()).map(<[u8]>::to_vec)
}

fn read_memory(call: &Call, address: u64, most: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; most];
    let count = File::open(format!("/proc/{}/mem", call.thread)).ok()?.read_at(&mut bytes, address).ok()?;
    bytes.truncate(count);
    Some(bytes)
}

/// The names of those that exist now, and so are not the child's.
fn abstract_sockets() -> HashSet<Vec<u8>> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    table.lines().filter_map(|line| Some(line.split_once_str(" @")?.1.replace("@", "\0"))).collect()
}

/// `target` is as for `kill`. The sandbox's processes are this one's descendants, since it adopts their orphans.
fn may_signal(target: i32) -> bool {
    let parent_of = |id: &i32| number_in(format!("/proc/{id}/status"), "PPid:");
    let mut ancestors = std::iter::successors(parent_of(&target.saturating_abs()), parent_of).peekable();
    ancestors.peek().is_none() || ancestors.any(|id| id.cast_unsigned() == std::process::id())
}

fn number_in(file: String, label: &str) -> Option<i32> {
    fs::read(file)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(label.as_bytes())?.trim().to_str().ok()?.parse().ok())
}
