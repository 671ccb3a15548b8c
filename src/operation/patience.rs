//! When to give up on an agent that is still running.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::model::Failure;

pub struct Patience<'a> {
    workspace: &'a Path,
    timeout: Option<Duration>,
    idle_timeout: Option<Duration>,
    started: Instant,
    last_progress: Instant,
}

impl<'a> Patience<'a> {
    pub fn new(workspace: &'a Path, timeout: Option<Duration>, idle_timeout: Option<Duration>) -> Self {
        Self { workspace, timeout, idle_timeout, started: Instant::now(), last_progress: Instant::now() }
    }

    pub fn renew(&mut self) {
        self.last_progress = Instant::now();
    }

    /// The files are looked at only when silence alone would end the call.
    pub fn run_out(&mut self) -> Option<Failure> {
        if self.timeout.is_some_and(|limit| self.started.elapsed() > limit) {
            return Some(Failure::OutOfTime);
        }
        let limit = self.idle_timeout.filter(|limit| self.last_progress.elapsed() > *limit)?;
        match time_since_last_change(self.workspace).filter(|time| *time < limit) {
            Some(time) => self.last_progress = Instant::now().checked_sub(time)?,
            None => return Some(Failure::Idle),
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
