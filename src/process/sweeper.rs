//! Ends a session's processes if the controller and their guardians are killed together, as by `pkill -9 looper`.
//!
//! A shell waits on a pipe from the controller. It does not have Looper's name, and costs next to nothing. If the pipe
//! closes without a word, it starts Looper again to do the work.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::logging::LogError;
use super::tree;

pub const SWEEPER_ARGUMENT: &str = "--internal-sweeper";
const SCRIPT: &str = r#"read -r _ || exec "$PROGRAM" "$ARGUMENT" "$START" "$END""#;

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
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        self.0.stdin.take().map_or(Ok(()), |mut pipe| writeln!(pipe)).log_error("dismiss the sweeper");
        self.0.wait().log_error("wait for the sweeper");
    }
}

/// The program that the shell starts.
pub fn sweep() {
    if let [start, end] = &std::env::args().skip(2).collect::<Vec<_>>()[..] {
        tree::kill_unguarded(|marker| marker.starts_with(start) && marker.ends_with(end));
    }
}
