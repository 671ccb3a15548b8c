//! The runtime directory: workspaces, scratch objects and the logs of running operations.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::model::{CheckoutId, Context, OperationId, Problem, Result, ScheduleId, SessionId};
use crate::process::remove_tree;

/// Names the operation that had a workspace last.
const OWNER_FILE: &str = "owner";

#[derive(Clone, Debug)]
pub struct RuntimeDir {
    pub path: PathBuf,
}

/// Workspaces never move between pools, so no check sees what an agent left, and no worker what a
/// reviewer left.
#[derive(Clone, Copy, Debug)]
pub enum Pool {
    Work,
    Check,
    Hidden,
    Throwaway,
    Conversation(ScheduleId),
}

/// The sole right to one workspace's folder, for as long as anyone holds `lock` open.
pub struct Slot {
    pub path: PathBuf,
    pub lock: File,
}

impl RuntimeDir {
    pub fn locate(base_dir: &Path, project: &Path, checkout: &CheckoutId) -> Result<Self> {
        let existing = base_dir.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        if existing.is_some_and(|existing| existing.starts_with(project)) {
            return Err(Problem::new(
                format!(
                    "base_dir {} is inside the project, so workspaces would become part of it",
                    base_dir.display()
                ),
                "Pass --base-dir with a folder outside the project.",
            ));
        }
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let plain: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(24).collect();
        Ok(Self { path: base_dir.join(format!("{plain}-{checkout}").trim_start_matches('-')) })
    }

    /// Only for the lock holder.
    pub fn prepare(self) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path).map_err(|error| {
            Problem::new(
                format!("cannot create the runtime directory {}: {error}", self.path.display()),
                "Pass --base-dir with a folder that you can write to.",
            )
        })?;

        // Children report their directory without links, and it should be the path that they were given.
        Ok(Self { path: self.path.canonicalize().cannot_at("read", &self.path)? })
    }

    /// Removes what earlier sessions left, apart from the workspaces and their caches. One of their
    /// children may still be dying in there, so whatever resists is left for the next time.
    pub fn clear_earlier(&self, session: &SessionId, unrecorded: &[OperationId]) {
        for entry in fs::read_dir(self.operations()).into_iter().flatten().flatten() {
            if !unrecorded.iter().any(|id| entry.file_name() == id.as_ref()) {
                let _ = remove_tree(&entry.path());
            }
        }
        for folder in ["objects", super::inbox::FOLDER] {
            for entry in fs::read_dir(self.path.join(folder)).into_iter().flatten().flatten() {
                if entry.file_name() != session.as_ref() {
                    let _ = remove_tree(&entry.path());
                }
            }
        }
    }

    pub fn clear_operation(&self, id: &OperationId) {
        let _ = remove_tree(&self.operation(id));
    }

    pub fn objects(&self, session: &SessionId) -> PathBuf {
        self.path.join("objects").join(session.as_ref())
    }

    /// What a detached controller prints.
    pub fn controller_log(&self) -> PathBuf {
        self.path.join("controller.log")
    }

    /// The names of the packs that Looper may merge.
    pub fn pack_list(&self) -> PathBuf {
        self.path.join("packs")
    }

    pub fn checkout_index(&self) -> PathBuf {
        self.path.join("checkout.index")
    }

    pub fn operations(&self) -> PathBuf {
        self.path.join("operations")
    }

    pub fn operation(&self, id: &OperationId) -> PathBuf {
        self.operations().join(id.as_ref())
    }

    /// An operation's prompt and logs.
    pub fn evidence(&self, id: &OperationId) -> PathBuf {
        self.operation(id).join("evidence")
    }

    pub fn artifacts(&self, id: &OperationId) -> PathBuf {
        self.evidence(id).join("artifacts")
    }

    /// The first free workspace of a pool. One whose guardian is still at work is not free.
    pub fn claim(&self, pool: Pool, owner: &OperationId) -> Result<Slot> {
        let name = match pool {
            Pool::Work => "work",
            Pool::Check => "check",
            Pool::Hidden => "check-hidden",
            Pool::Throwaway => "throwaway",
            Pool::Conversation(job) => &format!("job-{job}"),
        };
        let mut number = 0;
        loop {
            number += 1;
            let path = self.path.join(format!("{name}-{number}"));
            fs::create_dir_all(&path).cannot_at("create", &path)?;
            let lock = File::create(path.join("lock")).cannot_at("lock", &path)?;
            match lock.try_lock() {
                Ok(()) => {
                    fs::write(path.join(OWNER_FILE), owner.as_ref()).cannot_at("write into", &path)?;
                    return Ok(Slot { path, lock });
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error).cannot_at("lock", &path),
            }
        }
    }

    /// The workspace that a crashed operation had, once its processes are gone, unless another had it since.
    pub fn reclaim(&self, name: &Path, owner: &OperationId) -> Option<Slot> {
        const PATIENCE: Duration = Duration::from_secs(15);
        let path = self.path.join(name);
        let (lock, started) = (File::open(path.join("lock")).ok()?, Instant::now());
        while lock.try_lock().is_err() {
            (started.elapsed() < PATIENCE).then(|| std::thread::sleep(Duration::from_millis(20)))?;
        }
        (fs::read_to_string(path.join(OWNER_FILE)).ok()? == owner.as_ref()).then_some(Slot { path, lock })
    }

    /// Each workspace with the time of its last use.
    pub fn workspaces(&self) -> Vec<(PathBuf, SystemTime)> {
        let folders = fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.path());
        folders
            .filter_map(|path| Some((path.clone(), path.join(OWNER_FILE).metadata().ok()?.modified().ok()?)))
            .collect()
    }
}
