//! Asks a program something that it should know at once.

use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::logging::LogError;

const TIMEOUT: Duration = Duration::from_secs(20);

pub struct Answer {
    pub is_yes: bool,
    pub said: String,
}

/// Absent if it cannot be started, or does not answer in time. It does not get the variables in `without`.
pub fn ask(program: &Path, arguments: &[&str], without: &[&str]) -> Option<Answer> {
    let (mut output, mut environment) = (tempfile::tempfile().ok()?, super::environment::child_environment());
    environment.retain(|name, _| !without.iter().any(|unwanted| name == unwanted));
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(environment).process_group(0).stdin(Stdio::null());
    let mut child = command.stdout(output.try_clone().ok()?).stderr(output.try_clone().ok()?).spawn().ok()?;
    let started = Instant::now();
    while child.try_wait().ok()?.is_none() {
        if started.elapsed() > TIMEOUT {
            kill_process_group(Pid::from_child(&child), Signal::KILL)
                .log_error("stop a program that does not answer");
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let (code, mut said) = (child.wait().ok()?.code()?, Vec::new());
    output.rewind().and_then(|()| output.take(64 << 10).read_to_end(&mut said)).ok()?;
    Some(Answer { is_yes: code == 0, said: String::from_utf8_lossy(&said).trim().to_owned() })
}
