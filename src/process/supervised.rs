//! The controller's end of a guardian.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::environment::MARKER_VARIABLE;
use super::logging::LogError;
use super::protocol::{GUARDIAN_ARGUMENT, Launch, Report};
use super::tree::kill_marked;
use crate::model::{Context, Problem, Result};

/// What a guardian needs to make a temporary folder and a sandbox.
const OWN_VARIABLES: &[&str] = &["TMPDIR", "PATH"];

/// A path that stays this very program even after an upgrade has replaced its file.
pub fn guardian_program(runtime: &Path) -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        return Ok("/proc/self/exe".into());
    }
    let copy = runtime.join("guardian");
    super::cleanup::remove_tree(&copy)?;
    std::fs::copy(std::env::current_exe()?, &copy)?;
    Ok(copy)
}

/// Dropping it stops the child.
pub struct Supervised {
    /// The guardian's process id.
    pub guardian: u32,
    stdin: Option<ChildStdin>,
    report: Receiver<Option<Report>>,
    marker: Option<OsString>,
}

impl Supervised {
    /// The guardian inherits `lock`, and so holds it until the last descendant is gone.
    pub fn start(guardian: &Path, launch: &Launch, lock: &File) -> Result<Self> {
        const ACTION: &str = "start a guardian process";
        let mut child = Command::new(guardian)
            .arg0("looper")
            .arg(GUARDIAN_ARGUMENT)
            .env_clear()
            .envs(OWN_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(lock.try_clone().cannot(ACTION)?)
            .spawn()
            .cannot(ACTION)?;
        let (mut stdin, output) = (child.stdin.take(), child.stdout.take());
        let ((sender, report), guardian) = (mpsc::channel(), child.id());
        std::thread::spawn(move || {
            let line = output.and_then(|output| BufReader::new(output).lines().next()?.ok());
            child.wait().log_error("wait for a guardian");
            sender.send(line.and_then(|line| serde_json::from_str(&line).ok()))
        });
        let line = serde_json::to_string(launch).cannot(ACTION)? + "\n";
        if let Some(stdin) = &mut stdin {
            stdin.write_all(line.as_bytes()).cannot(ACTION)?;
        }
        Ok(Self { guardian, stdin, report, marker: launch.variable(MARKER_VARIABLE).cloned() })
    }

    pub fn stop(&mut self) {
        self.stdin = None;
    }

    /// Returns the report once nothing of the child is left, or nothing if `timeout` passes first.
    pub fn wait(&self, timeout: Duration) -> Result<Option<Report>> {
        match self.report.recv_timeout(timeout) {
            Ok(Some(report)) => Ok(Some(report)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => {
                kill_marked(self.marker.as_slice());
                Err(Problem::new(
                    "a guardian process was killed",
                    "Run `looper` again; the work so far is kept.",
                ))
            }
        }
    }
}
