//! `git update-ref` processes that stay for more than one update, since starting one takes longer than its work.

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::git::command::Git;
use crate::process::LogError;

/// Git holds on to every pack that it has seen, deleted ones too.
const UPDATES_FOR_EACH_PROCESS: u32 = 100;

/// The processes that are idle.
#[derive(Debug, Default)]
pub struct RefUpdaters(Mutex<Vec<RefUpdater>>);

#[derive(Debug)]
struct RefUpdater {
    git: Child,
    updates: u32,
}

impl RefUpdaters {
    /// Returns whether git has confirmed the updates. If not, the caller runs a separate git to get the
    /// error message.
    pub fn apply(&self, commands: &str, timeout: Option<Duration>, git: impl FnOnce() -> Git) -> bool {
        let _span = tracing::debug_span!("git", subcommand = %"update-ref").entered();
        let (started, idle) = (Instant::now(), self.idle().pop());
        let Some(mut updater) = idle.or_else(|| Some(RefUpdater { git: git().start().ok()?, updates: 0 }))
        else {
            return false;
        };
        let is_confirmed = updater.transact(commands, timeout).is_some();
        tracing::debug!(is_confirmed, elapsed = ?started.elapsed(), "git answered");
        updater.updates += 1;
        if !is_confirmed {
            // Unlike SIGKILL, this lets git remove its lock files.
            kill_process_group(Pid::from_child(&updater.git), Signal::TERM).log_error("stop git update-ref");
        } else if updater.updates < UPDATES_FOR_EACH_PROCESS {
            self.idle().push(updater);
        }
        is_confirmed
    }

    pub fn stop_idle(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<RefUpdater>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RefUpdater {
    /// Without its last line, as after a crash, git changes nothing.
    fn transact(&mut self, commands: &str, timeout: Option<Duration>) -> Option<()> {
        self.git.stdin.as_mut()?.write_all(format!("start\n{commands}commit\n").as_bytes()).ok()?;
        let timeout = timeout.and_then(|limit| Timespec::try_from(limit).ok());
        let mut replies = BufReader::new(self.git.stdout.as_mut()?);
        for expected in ["start: ok\n", "commit: ok\n"] {
            if replies.buffer().is_empty() {
                let mut output = [PollFd::new(replies.get_ref(), PollFlags::IN)];
                rustix::io::retry_on_intr(|| poll(&mut output, timeout.as_ref()))
                    .ok()
                    .filter(|ready| *ready > 0)?;
            }
            let mut reply = String::new();
            replies.read_line(&mut reply).ok().filter(|_| reply == expected)?;
        }
        Some(())
    }
}

impl Drop for RefUpdater {
    fn drop(&mut self) {
        // This closes its stdin first.
        self.git.wait().log_error("wait for git update-ref");
    }
}
