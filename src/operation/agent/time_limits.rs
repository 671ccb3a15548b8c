//! When to give up on an agent that is still running.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::agent::OutputSummary;
use crate::model::{Failure, NoResult};
use crate::operation::early_exit::EarlyExit;

pub struct TimeLimits<'a> {
    workspace: &'a Path,
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    started: Instant,
    last_progress: Instant,
    is_retrying: bool,
}

impl<'a> TimeLimits<'a> {
    pub fn new(workspace: &'a Path, timeout: Option<Duration>, idle_timeout: Option<Duration>) -> Self {
        Self {
            workspace,
            timeout,
            idle_timeout,
            started: Instant::now(),
            last_progress: Instant::now(),
            is_retrying: false,
        }
    }

    pub fn note_output(&mut self, summary: &OutputSummary) {
        if summary.is_progress {
            self.last_progress = Instant::now();
        }
        self.is_retrying = summary.is_retrying.unwrap_or(self.is_retrying);
    }

    /// How the operation ends, if a limit has been passed. The files are scanned only once the output has been idle for
    /// too long.
    pub fn exceeded(&mut self) -> Option<EarlyExit> {
        if self.timeout.is_some_and(|limit| self.started.elapsed() > limit) {
            return Some(if self.is_retrying {
                NoResult::Transient("it was still retrying its request at its timeout".into()).into()
            } else {
                Failure::OutOfTime.into()
            });
        }
        let limit = self.idle_timeout.filter(|limit| self.last_progress.elapsed() > *limit)?;
        match time_since_last_change(self.workspace).filter(|time| *time < limit) {
            Some(time) => self.last_progress = Instant::now().checked_sub(time)?,
            None => return Some(Failure::Idle { retrying: self.is_retrying }.into()),
        }
        None
    }
}

/// Ignored files count, since a long build is progress. `.git` does not: `git status` writes there.
fn time_since_last_change(workspace: &Path) -> Option<Duration> {
    let entries = WalkDir::new(workspace).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let files = entries.filter_map(|entry| entry.ok()?.metadata().ok());
    let (seconds, nanoseconds) = files.map(|file| (file.ctime(), file.ctime_nsec())).max()?;
    let changed = Timestamp::new(seconds, nanoseconds.try_into().ok()?).ok()?;
    Some(Timestamp::now().duration_since(changed).unsigned_abs())
}
