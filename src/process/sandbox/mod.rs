//! Confines a child. A [`Policy`] says what it may do, and each back end is a module that enforces one.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod notifications;
mod policy;
mod seatbelt;
#[cfg(target_os = "linux")]
mod system_calls;
mod trial;

use std::ffi::OsStr;
use std::io;
use std::process::{Child, Command};

pub use self::policy::{Access, Policy};
pub use self::trial::{TRIAL_ARGUMENT, proven_backend, try_forbidden_things};
use crate::model::Backend;

impl Policy {
    /// The caller adds the program's arguments, and starts it with [`Policy::spawn`].
    pub(super) fn command(&self, program: &OsStr, directory: &OsStr) -> Command {
        match self.backend {
            Backend::Bubblewrap => bubblewrap::command(self, program, directory),
            Backend::Landlock => Command::new(program),
            Backend::Seatbelt => seatbelt::command(self, program),
        }
    }

    /// The calling thread has to outlive the child, and may lose its own access to abstract sockets.
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        match self.backend {
            #[cfg(target_os = "linux")]
            Backend::Landlock => landlock::spawn(self, command),
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap => {
                landlock::close_abstract_sockets(command.get_program().as_ref());
                command.spawn()
            }
            Backend::Seatbelt => command.spawn(),
            #[cfg(not(target_os = "linux"))]
            Backend::Landlock | Backend::Bubblewrap => Err(io::Error::other("it runs only on Linux")),
        }
    }

    /// The reason in `output`, if that is all that a back end printed when it could not start the child.
    pub fn launch_failure<'a>(&self, output: &'a str) -> Option<&'a str> {
        let prefix = match self.backend {
            Backend::Bubblewrap => "bwrap: ",
            Backend::Seatbelt => "sandbox-exec: ",
            Backend::Landlock => return None,
        };
        output.strip_prefix(prefix).filter(|reason| reason.lines().count() == 1)
    }
}

/// The graphics cards and the like that this machine has, which a build or test may use.
fn accelerators() -> Vec<std::path::PathBuf> {
    let is_wanted = |name: &str| name.starts_with("nvidia") || ["dri", "dxg", "kfd", "kvm"].contains(&name);
    let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    devices
        .filter(|entry| is_wanted(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect()
}
