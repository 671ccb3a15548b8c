//! The back end that gives a child its own view of the file system, and its own processes.

use std::ffi::OsStr;
use std::process::Command;

use super::policy::{Access, Policy};

const PROGRAM: &str = "bwrap";
/// Root keeps what it takes to unpack an archive or to run a test as another user. None of these gets past a mount.
const ROOTS_CAPABILITIES: [&str; 7] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID", "NET_BIND_SERVICE"];

pub fn command(policy: &Policy, program: &OsStr, directory: &OsStr) -> Command {
    // Looked up here, since the child's `PATH` can lead into its workspace. No program is in the root folder.
    let mut bwrap = Command::new(which::which(PROGRAM).unwrap_or_else(|_| format!("/{PROGRAM}").into()));
    bwrap.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    // With processes of its own, it can neither signal others nor read their environment through /proc.
    bwrap.args(["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]);
    bwrap.args(policy.offline.then_some("--unshare-net"));
    for name in ROOTS_CAPABILITIES.iter().filter(|_| rustix::process::getuid().is_root()) {
        bwrap.args(["--cap-add", &format!("CAP_{name}")]);
    }
    for device in super::accelerators() {
        bwrap.arg("--dev-bind-try").args([&device, &device]);
    }
    // A later mount covers an earlier one. A path may have gone since its rule was made.
    let rules: Vec<_> = policy.rules().filter(|(path, _)| path.exists()).collect();
    for &(path, access) in &rules {
        match access {
            Access::Read => bwrap.arg("--ro-bind-try").args([path, path]),
            Access::Write => bwrap.arg("--bind-try").args([path, path]),
            Access::Replaced(Some(other)) => bwrap.arg("--bind").arg(other).arg(path),
            Access::Hidden if !path.is_dir() => bwrap.args(["--ro-bind", "/dev/null"]).arg(path),
            Access::Hidden | Access::Replaced(None) => bwrap.arg("--tmpfs").arg(path),
        };
    }
    for (folder, alias) in &policy.aliases {
        bwrap.arg("--bind").args([folder, alias]);
    }
    for (folder, _) in rules.iter().filter(|(path, access)| **access == Access::Hidden && path.is_dir()) {
        bwrap.arg("--remount-ro").arg(folder);
    }
    bwrap.arg("--chdir").arg(directory).arg("--").arg(program);
    bwrap
}
