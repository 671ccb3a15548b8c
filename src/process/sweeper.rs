//! Ends a session's processes if the controller and their guardians are killed together, as by `pkill -9 looper`.
//!
//! A shell waits on a pipe from the controller. It does not have Looper's name, and costs next to nothing. If the pipe
//! closes without a word, it starts Looper again to do the work.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::Pid;

use super::logging::LogError;
use super::tree;

pub const SWEEPER_ARGUMENT: &str = "--internal-sweeper";
const SCRIPT: &str = r#"read -r _ || exec "$PROGRAM" "$ARGUMENT" "$START" "$END""#;
/// In the place of a marker's start, it says that the id of a session follows.
const SESSION: &str = "session";

/// Dropping it says that the session has ended in order.
pub struct Sweeper(Child);

impl Sweeper {
    /// It is for the processes whose marker begins with `start` and ends with `end`.
    pub fn start(start: &str, end: &str) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().env("PROGRAM", std::env::current_exe()?);
        shell
            .envs([("ARGUMENT", SWEEPER_ARGUMENT), ("START", start), ("END", end)])
            .current_dir("/")
            .process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// It is for the session that this guardian leads, since macOS hides the markers of its own programs.
    pub(super) fn for_guardian() -> io::Result<Self> {
        Self::start(SESSION, &std::process::id().to_string())
    }

    pub(super) fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        self.0.stdin.take().map_or(Ok(()), |mut pipe| writeln!(pipe)).log_error("dismiss the sweeper");
        self.0.wait().log_error("wait for the sweeper");
    }
}

/// The program that the shell starts.
pub fn sweep() {
    match &std::env::args().skip(2).collect::<Vec<_>>()[..] {
        [kind, guardian] if kind == SESSION => guardian.parse().into_iter().for_each(tree::kill_session),
        [start, end] => tree::kill_unguarded(|marker| marker.starts_with(start) && marker.ends_with(end)),
        _ => {}
    }
}
