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

/// Those that are not in use.
#[derive(Debug, Default)]
pub struct RefMovers(Mutex<Vec<RefMover>>);

#[derive(Debug)]
struct RefMover {
    git: Child,
    updates: u32,
}

impl RefMovers {
    /// Returns whether git has confirmed the updates. If not, a git of their own can say why.
    pub fn apply(&self, commands: &str, timeout: Option<Duration>, git: impl FnOnce() -> Git) -> bool {
        let _span = tracing::debug_span!("git", subcommand = %"update-ref").entered();
        let (started, idle) = (Instant::now(), self.idle().pop());
        let Some(mut mover) = idle.or_else(|| Some(RefMover { git: git().start().ok()?, updates: 0 })) else {
            return false;
        };
        let is_confirmed = mover.transact(commands, timeout).is_some();
        tracing::debug!(is_confirmed, elapsed = ?started.elapsed(), "git answered");
        mover.updates += 1;
        if !is_confirmed {
            // Unlike SIGKILL, this lets git remove its lock files.
            kill_process_group(Pid::from_child(&mover.git), Signal::TERM).log_error("stop git update-ref");
        } else if mover.updates < UPDATES_FOR_EACH_PROCESS {
            self.idle().push(mover);
        }
        is_confirmed
    }

    pub fn dismiss(&self) {
        self.idle().clear();
    }

    fn idle(&self) -> MutexGuard<'_, Vec<RefMover>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl RefMover {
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

impl Drop for RefMover {
    fn drop(&mut self) {
        // This closes its stdin first.
        self.git.wait().log_error("wait for git update-ref");
    }
}
