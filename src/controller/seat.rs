//! The lock, and with it the right to write to a repository's `refs/looper/`.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::backlog;
use crate::engine::Place;
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{ProjectPath, Result, Run, SessionId, Settings};
use crate::operation::Machine;
use crate::runtime::{ControllerLock, Holder, Ledger, RuntimeDir, lock_refusal};
use crate::store::Journal;
use crate::workspace::included_variables;

const ONE_OFF_COMMAND_WAIT: Duration = Duration::from_secs(10);

/// Where in its repository a backlog is.
#[derive(Clone)]
pub struct Location {
    pub task_file: ProjectPath,
    pub folder: Option<ProjectPath>,
}

impl Location {
    pub fn of(run: &Run) -> Self {
        Self { task_file: run.task_file.clone(), folder: run.folder.clone() }
    }
}

pub struct Seat {
    pub repository: Repository,
    pub session: SessionId,
    pub runtime: RuntimeDir,
    pub lock: ControllerLock,
}

impl Seat {
    /// Takes the lock. If a one-off command holds it, this waits for that to end.
    pub fn take(repository: Repository, settings: &Settings) -> Result<Self> {
        let (started, mut was_unnamed) = (Instant::now(), false);
        loop {
            if let Some(seat) = Self::try_take(repository.clone(), settings)? {
                return Ok(seat);
            }
            let holder = Holder::of(&repository.common_dir);
            let will_end_soon = holder
                .as_ref()
                .map_or_else(|| !std::mem::replace(&mut was_unnamed, true), |holder| holder.errand);
            if !will_end_soon || started.elapsed() > ONE_OFF_COMMAND_WAIT {
                return Err(lock_refusal(holder));
            }
        }
    }

    pub fn try_take(repository: Repository, settings: &Settings) -> Result<Option<Self>> {
        let session = SessionId::from_random(fastrand::u32(..));
        let runtime = RuntimeDir::locate(&settings.base_dir, &repository.root, &repository.checkout_id()?)?;
        let holder = Holder::this_process(
            session.clone(),
            &repository.root,
            &runtime.path,
            settings.policy.is_only_an_errand(),
        );
        let lock = ControllerLock::try_acquire(&repository.common_dir, holder)?;
        Ok(lock.map(|lock| Self { repository, session, runtime, lock }))
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ok(Ledger::new(self.repository.common_dir.clone(), self.repository.home()?))
    }

    pub fn open_journal(&self) -> Result<Journal> {
        Journal::open(self.repository.clone(), masker()?, self.runtime.pack_list())
    }

    pub(super) fn machine(&self, settings: &Settings) -> Result<Machine> {
        Machine::new(
            self.repository.clone(),
            self.runtime.clone(),
            &self.session,
            self.ledger()?,
            settings.clone(),
            masker_for(Some(&self.repository))?,
        )
    }

    pub(super) fn place(&self, Location { task_file, folder }: &Location) -> Result<Place> {
        let objects = self.repository.objects();
        let committed = self
            .repository
            .head()?
            .and_then(|head| objects.file(&objects.tree_of(&head).ok()?, task_file.as_ref()).ok()?);
        let documents =
            backlog::requirement_files(&self.repository.root.join(folder.as_ref().map_or("", AsRef::as_ref)));
        Ok(Place {
            session: self.session.clone(),
            checkout: self.repository.checkout_id()?,
            home: self.repository.home()?,
            task_file: task_file.clone(),
            folder: folder.clone(),
            committed_backlog: committed.and_then(|bytes| backlog::from_bytes(task_file.as_ref(), &bytes)),
            has_requirements: !documents.is_empty(),
            has_plain_requirements: documents.iter().any(|name| backlog::is_plainly_a_requirement(name)),
            branch: self.repository.branch()?,
        })
    }
}

/// A masker for the secrets in this process's environment.
pub fn masker() -> Result<Masker> {
    Masker::new(environment())
}

fn environment() -> impl Iterator<Item = (String, String)> {
    let lossy = |text: OsString| text.to_string_lossy().into_owned();
    std::env::vars_os().map(move |(name, value)| (lossy(name), lossy(value)))
}

/// A masker that also knows the secrets in the files that `.worktreeinclude` lists.
pub fn masker_for(repository: Option<&Repository>) -> Result<Masker> {
    Masker::new(environment().chain(repository.map(included_variables).transpose()?.into_iter().flatten()))
}
