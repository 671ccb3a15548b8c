//! The runtime directory: workspaces, scratch objects and the logs of running operations.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::discard::discard_tree;
use crate::model::{AttemptId, CheckoutId, Context, OperationId, Problem, Result, ScheduleId, SessionId};
use crate::process::remove_tree;

/// Holds the workspaces' files while they are being deleted.
const TRASH: &str = "trash";
const WITHHELD: &str = "withheld";
const LOCK_FILE: &str = "lock";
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
    pub downloads: SharedFolder,
}

/// Caches that several workspaces use at once. They are freed like a workspace, once nobody holds their lock.
pub struct SharedFolder {
    pub path: PathBuf,
    _shared_lock: File,
}

/// A workspace that holds files, whether or not it is in use now.
pub struct UsedWorkspace {
    pub path: PathBuf,
    /// The id of the operation that claimed it last, and when.
    pub owner: String,
    pub claimed: SystemTime,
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
        // The project's folder may have had another name when the directory was made.
        let mut existing = fs::read_dir(base_dir).into_iter().flatten().flatten().map(|entry| entry.path());
        if let Some(path) = existing.find(|path| path.to_string_lossy().ends_with(&format!("-{checkout}"))) {
            return Ok(Self { path });
        }
        let name = project.file_name().unwrap_or_default().to_string_lossy();
        let plain: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(24).collect();
        Ok(Self { path: base_dir.join(format!("{plain}-{checkout}").trim_start_matches('-')) })
    }

    /// Creates the directory, readable by its owner alone.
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
                discard_tree(&entry.path());
            }
        }
        for folder in ["objects", super::inbox::FOLDER] {
            for entry in fs::read_dir(self.path.join(folder)).into_iter().flatten().flatten() {
                if entry.file_name() != session.as_ref() {
                    discard_tree(&entry.path());
                }
            }
        }
    }

    pub fn clear_operation(&self, id: &OperationId) {
        discard_tree(&self.operation(id));
    }

    pub fn objects(&self, session: &SessionId) -> PathBuf {
        self.path.join("objects").join(session.as_ref())
    }

    /// The file to which a controller in the background prints.
    pub fn controller_log(&self) -> PathBuf {
        self.path.join("controller.log")
    }

    /// The file that lists the packs that Looper may merge.
    pub fn pack_list(&self) -> PathBuf {
        self.path.join("packs")
    }

    pub fn checkout_index(&self) -> PathBuf {
        self.path.join("checkout.index")
    }

    /// Holds the files that an attempt's workers wrote and git did not take.
    pub fn withheld(&self, attempt: &AttemptId) -> PathBuf {
        self.path.join(WITHHELD).join(attempt.as_ref())
    }

    /// Those folders of all attempts, each with the time of its last change.
    pub fn all_withheld(&self) -> Vec<(PathBuf, SystemTime)> {
        let entries = fs::read_dir(self.path.join(WITHHELD)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.modified().ok()?))).collect()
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

    /// The first free workspace of a pool. One in which an earlier operation's processes are still running is not free.
    pub fn claim(&self, pool: Pool, owner: &OperationId) -> Result<Slot> {
        let name = match pool {
            Pool::Work => "work",
            Pool::Check => "check",
            Pool::Hidden => "check-hidden",
            Pool::Throwaway => "throwaway",
            Pool::Conversation(schedule) => &format!("job-{schedule}"),
        };
        let mut number = 0;
        loop {
            number += 1;
            let path = self.path.join(format!("{name}-{number}"));
            fs::create_dir_all(&path).cannot_at("create", &path)?;
            let lock = File::create(path.join(LOCK_FILE)).cannot_at("lock", &path)?;
            match lock.try_lock() {
                Ok(()) => {
                    fs::write(path.join(OWNER_FILE), owner.as_ref()).cannot_at("write into", &path)?;
                    return Ok(Slot {
                        path,
                        lock,
                        downloads: self.downloads(pool).cannot_at("write into", &self.path)?,
                    });
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error).cannot_at("lock", &path),
            }
        }
    }

    /// The workspace that a crashed operation had, once its processes are gone, unless another had it since.
    pub fn reclaim(&self, name: &Path, owner: &OperationId) -> Option<Slot> {
        const TIMEOUT: Duration = Duration::from_secs(15);
        let path = self.path.join(name);
        let (lock, started) = (File::open(path.join(LOCK_FILE)).ok()?, Instant::now());
        while lock.try_lock().is_err() {
            (started.elapsed() < TIMEOUT).then(|| std::thread::sleep(Duration::from_millis(20)))?;
        }
        let downloads = self.downloads(Pool::Work).ok()?;
        (fs::read_to_string(path.join(OWNER_FILE)).ok()? == owner.as_ref()).then_some(Slot {
            path,
            lock,
            downloads,
        })
    }

    /// No check uses what an agent has downloaded, and may have edited since.
    pub fn downloads(&self, pool: Pool) -> std::io::Result<SharedFolder> {
        self.shared_folder(match pool {
            Pool::Check => "downloads-checks",
            Pool::Hidden => "downloads-hidden",
            Pool::Work | Pool::Throwaway | Pool::Conversation(_) => "downloads-agents",
        })
    }

    /// Holds the copies of build caches with which new workspaces start.
    pub fn seeds(&self) -> Result<SharedFolder> {
        self.shared_folder("seeds").cannot_at("write into", &self.path)
    }

    /// The slot that a check gets whenever it is free.
    pub fn first_check_slot(&self) -> PathBuf {
        self.path.join("check-1")
    }

    fn shared_folder(&self, name: &str) -> std::io::Result<SharedFolder> {
        let path = self.path.join(name);
        fs::create_dir_all(&path)?;
        let lock = File::options().create(true).append(true).read(true).open(path.join(LOCK_FILE))?;
        lock.lock_shared().map(|()| SharedFolder { path, _shared_lock: lock })
    }

    /// Holds each agent's login as it was before its last renewal in the sandbox.
    pub fn earlier_logins(&self) -> PathBuf {
        self.path.join("earlier-logins")
    }

    /// The file that lists what the sandbox has denied to commands that passed all the same.
    pub fn harmless_denials(&self) -> PathBuf {
        self.path.join("harmless-denials")
    }

    pub fn workspaces(&self) -> Vec<UsedWorkspace> {
        let describe = |path: PathBuf| {
            let file = path.join(OWNER_FILE);
            Some(UsedWorkspace {
                owner: fs::read_to_string(&file).ok()?,
                claimed: file.metadata().ok()?.modified().ok()?,
                path,
            })
        };
        fs::read_dir(&self.path)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| describe(entry.path()))
            .collect()
    }

    /// Deletes the files that [`UsedWorkspace::move_to_trash`] has set aside, now or in a `gc` that was interrupted.
    pub fn empty_trash(&self) -> Result<()> {
        remove_tree(&self.path.join(TRASH)).cannot_at("remove", &self.path.join(TRASH))
    }
}

impl SharedFolder {
    /// The part of the download caches that children write to, laid out like a home folder.
    pub fn home(&self) -> PathBuf {
        self.path.join("home")
    }

    pub fn mark_as_used(&self, by: &OperationId) -> std::io::Result<()> {
        fs::write(self.path.join(OWNER_FILE), by.as_ref())
    }
}

impl UsedWorkspace {
    /// Empties the workspace and returns true, unless it is in use or has been claimed since it was listed.
    ///
    /// The folder and its lock file stay: a controller may have opened that file already, and a second one of the same
    /// name would let two operations share the workspace. The rest is only renamed, so the lock is held for a moment.
    pub fn move_to_trash(&self) -> std::io::Result<bool> {
        let lock = File::create(self.path.join(LOCK_FILE))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(false),
            locked => locked?,
        }
        if fs::read_to_string(self.path.join(OWNER_FILE))? != self.owner {
            return Ok(false);
        }
        let trash = self.path.with_file_name(TRASH).join(fastrand::u64(..).to_string());
        fs::create_dir_all(&trash)?;
        let mut entries = fs::read_dir(&self.path)?.collect::<Result<Vec<_>, _>>()?;
        // In case this is interrupted, the files that vouch for a cache go before the cache, and the owner goes last.
        entries.sort_by_key(|entry| (entry.file_name() == OWNER_FILE, entry.path().is_dir()));
        for entry in entries.iter().filter(|entry| entry.file_name() != LOCK_FILE) {
            fs::rename(entry.path(), trash.join(entry.file_name()))?;
        }
        Ok(true)
    }
}
