//! One controller per repository. The kernel frees the lock when its holder dies.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Context, Problem, Result, SessionId};

const FILE_NAME: &str = "looper.lock";
/// An observer holds the lock for a moment to see whether it is free.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct ControllerLock(File);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    pub pid: u32,
    pub host: String,
    pub session: SessionId,
    pub started: Timestamp,
    pub checkout: String,
    pub runtime: String,
}

impl ControllerLock {
    pub fn acquire(common_dir: &Path, holder: &Holder) -> Result<Self> {
        let path = common_dir.join(FILE_NAME);
        let mut file = File::options().create(true).append(true).open(&path).cannot_at("open", &path)?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => {
                    std::thread::sleep(PATIENCE / 20)
                }
                Err(TryLockError::WouldBlock) => return Err(refusal(Holder::of(common_dir))),
                Err(TryLockError::Error(error)) => return Err(error).cannot_at("lock", &path),
            }
        }
        let line = serde_json::to_string(holder).cannot_at("write", &path)? + "\n";
        file.set_len(0).and_then(|()| file.write_all(line.as_bytes())).cannot_at("write", &path)?;
        Ok(Self(file))
    }
}

impl Drop for ControllerLock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
    }
}

impl Holder {
    pub fn this_process(session: SessionId, checkout: &Path, runtime: &Path) -> Self {
        Self {
            pid: std::process::id(),
            host: nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned(),
            session,
            started: Timestamp::now(),
            checkout: checkout.display().to_string(),
            runtime: runtime.display().to_string(),
        }
    }

    /// The live controller of a repository, if it has one.
    pub fn of(common_dir: &Path) -> Option<Self> {
        let file = File::open(common_dir.join(FILE_NAME)).ok()?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => serde_json::from_reader(&file).ok(),
            _ => None,
        }
    }
}

fn refusal(holder: Option<Holder>) -> Problem {
    const CAUSE: &str = "another Looper holds this repository's lock";
    let Some(Holder { pid, host, started, checkout, .. }) = holder else {
        return Problem::new(CAUSE, "It is just starting or ending. `looper status` shows which.");
    };
    Problem::new(
        format!("{CAUSE}: pid {pid} on {host}, running in {checkout} since {started:.0}"),
        format!("Watch it with `looper status`, or stop it with Ctrl-C or `kill -INT {pid}`."),
    )
}
