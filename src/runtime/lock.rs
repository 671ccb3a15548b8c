//! One controller per repository. The kernel frees the lock when its holder dies.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Build, Context, Problem, Result, SessionId};
use crate::process::LogError;

const FILE_NAME: &str = "looper.lock";
/// How long to retry, since a reader holds the lock for a moment to see whether it is free.
const RETRY_FOR: Duration = Duration::from_millis(300);

pub struct ControllerLock {
    file: File,
    /// Git's directory is locked as well, so deleting the lock file lets no second controller in.
    _directory: File,
    path: PathBuf,
    holder: Holder,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub pid: u32,
    pub host: String,
    pub session: SessionId,
    #[schemars(with = "String")]
    pub started: Timestamp,
    pub checkout: String,
    pub runtime: String,
    /// It runs only to answer a request, and is soon gone.
    #[serde(default, rename = "errand")]
    pub is_one_off: bool,
    #[serde(default)]
    pub build: Option<Build>,
}

impl ControllerLock {
    /// Returns `None` if another process holds the lock.
    pub fn try_acquire(common_dir: &Path, holder: Holder) -> Result<Option<Self>> {
        let directory = File::open(common_dir).cannot_at("open", common_dir)?;
        // Some network file systems cannot lock a directory; the journal's compare-and-swap covers those.
        if !try_lock_briefly(&directory).unwrap_or(true) {
            return Ok(None);
        }
        let path = common_dir.join(FILE_NAME);
        let file = lock_and_write(&path, &holder).cannot_at("lock", &path)?;
        Ok(file.map(|file| Self { file, _directory: directory, path, holder }))
    }

    /// Puts the lock file back if it was deleted, so that others can still see who runs.
    pub fn maintain(&mut self) {
        if !self.path.exists()
            && let Ok(Some(file)) = lock_and_write(&self.path, &self.holder)
        {
            self.file = file;
        }
    }

    /// For a repository that has been moved, with the lock file in it.
    pub fn rewrite(&mut self, common_dir: &Path, holder: Holder) {
        (self.path, self.holder) = (common_dir.join(FILE_NAME), holder);
        write_holder(&mut self.file, &self.holder).log_error("rewrite the lock file");
    }

    pub fn remove_file(self) -> Result<()> {
        std::fs::remove_file(&self.path).cannot_at("remove", &self.path)
    }
}

fn lock_and_write(path: &Path, holder: &Holder) -> io::Result<Option<File>> {
    let mut file = File::options().create(true).append(true).open(path)?;
    if !try_lock_briefly(&file)? {
        return Ok(None);
    }
    write_holder(&mut file, holder).map(|()| Some(file))
}

fn write_holder(file: &mut File, holder: &Holder) -> io::Result<()> {
    file.set_len(0)?;
    file.write_all((serde_json::to_string(holder)? + "\n").as_bytes())
}

fn try_lock_briefly(file: &File) -> io::Result<bool> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) if started.elapsed() < RETRY_FOR => {
                std::thread::sleep(RETRY_FOR / 20)
            }
            Err(TryLockError::WouldBlock) => return Ok(false),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

impl Drop for ControllerLock {
    fn drop(&mut self) {
        if let Err(error) = self.file.set_len(0) {
            tracing::warn!(%error, "cannot empty the lock file");
        }
    }
}

impl Holder {
    pub fn this_process(session: SessionId, checkout: &Path, runtime: &Path, is_one_off: bool) -> Self {
        Self {
            pid: std::process::id(),
            host: host_name(),
            session,
            started: Timestamp::now(),
            checkout: checkout.display().to_string(),
            runtime: runtime.display().to_string(),
            is_one_off,
            build: Some(Build::current()),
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

    /// What the lock file says, whether or not anyone holds it. Only a crash leaves that behind.
    pub fn last_written(common_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(common_dir.join(FILE_NAME)).ok()?).ok()
    }

    pub fn is_still_at(&self, common_dir: &Path) -> bool {
        Self::of(common_dir).is_some_and(|holder| holder.session == self.session)
    }
}

/// Keeps `looper gc` from overlapping with another gc, or with a pull or a repair, which can make a finished task
/// unfinished again. A controller does not take this lock.
pub struct PruneLock {
    _directory: File,
}

impl PruneLock {
    /// Locks git's folder of objects, so that no further file is left in the repository.
    pub fn acquire(common_dir: &Path) -> Result<Self> {
        let path = common_dir.join("objects");
        let directory = File::open(&path).cannot_at("open", &path)?;
        // Some network file systems cannot lock a directory.
        if try_lock_briefly(&directory).unwrap_or(true) {
            return Ok(Self { _directory: directory });
        }
        Err(Problem::new(
            "`looper gc`, `looper pull` or `looper doctor --repair` is running in this repository",
            "Try again once it has ended.",
        ))
    }
}

pub fn host_name() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

/// The error for a command that needs the lock while `holder` has it.
pub fn lock_refusal(holder: Option<Holder>) -> Problem {
    const CAUSE: &str = "another Looper holds this repository's lock";
    let Some(Holder { pid, host, started, checkout, .. }) = holder else {
        return Problem::new(CAUSE, "It is just starting or ending. Try again in a moment.");
    };
    Problem::new(
        format!("{CAUSE}: pid {pid} on {host}, running in {checkout} since {started:.0}"),
        "Watch it with `looper status`, or end it with `looper stop`.",
    )
}
