//! The lock, and with it the right to write to a repository's `refs/looper/`.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{Offer, Result, SessionId, Settings, State};
use crate::operation::Machine;
use crate::runtime::{CleanupScripts, ControllerLock, Holder, RuntimeDir, lock_refusal};
use crate::store::Journal;
use crate::workspace::included_variables;

const ONE_OFF_COMMAND_WAIT: Duration = Duration::from_secs(10);

pub struct LockedRepository {
    pub repository: Repository,
    pub session: SessionId,
    pub runtime: RuntimeDir,
    pub lock: ControllerLock,
}

impl LockedRepository {
    /// Takes the lock. If a one-off command holds it, this waits for that to end.
    pub fn take(repository: Repository, settings: &Settings) -> Result<Self> {
        let (started, mut was_unnamed) = (Instant::now(), false);
        loop {
            if let Some(locked) = Self::try_take(repository.clone(), settings, false)? {
                return Ok(locked);
            }
            let holder = Holder::of(&repository.common_dir);
            let will_end_soon = holder
                .as_ref()
                .map_or_else(|| !std::mem::replace(&mut was_unnamed, true), |holder| holder.is_one_off);
            if !will_end_soon || started.elapsed() > ONE_OFF_COMMAND_WAIT {
                return Err(lock_refusal(holder));
            }
        }
    }

    /// `is_one_off` tells other commands that the lock will soon be free again.
    pub fn try_take(repository: Repository, settings: &Settings, is_one_off: bool) -> Result<Option<Self>> {
        let session = SessionId::from_random(fastrand::u32(..));
        let runtime =
            RuntimeDir::locate(&settings.runtime_parent, &repository.root, &repository.checkout_id()?)?;
        let holder = Holder::this_process(session.clone(), &repository.root, &runtime.path, is_one_off);
        let lock = ControllerLock::try_acquire(&repository.common_dir, holder)?;
        Ok(lock.map(|lock| Self { repository, session, runtime, lock }))
    }

    /// The same repository has another path now.
    pub(super) fn move_to(&mut self, repository: Repository) {
        self.session = SessionId::from_random(fastrand::u32(..));
        self.lock.rewrite(
            &repository.common_dir,
            Holder::this_process(self.session.clone(), &repository.root, &self.runtime.path, false),
        );
        self.repository = repository;
    }

    pub fn cleanup_scripts(&self) -> Result<CleanupScripts> {
        Ok(CleanupScripts::new(self.repository.common_dir.clone(), self.repository.home()?))
    }

    pub fn open_journal(&self) -> Result<Journal> {
        Journal::open(self.repository.clone(), masker()?, self.runtime.pack_list())
    }

    pub(super) fn machine(&self, settings: &Settings, masker: Masker) -> Result<Machine> {
        Machine::new(
            self.repository.clone(),
            self.runtime.clone(),
            &self.session,
            self.cleanup_scripts()?,
            settings.clone(),
            masker,
        )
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

/// A masker that also knows the secrets in terms that `offer` gives again, which may be in no variable this time.
pub(super) fn masker_for_session(
    repository: &Repository,
    state: &State,
    offer: Option<&Offer>,
) -> Result<Masker> {
    let stored = state.runs.values().flat_map(|run| &run.terms.values().given);
    let given_again =
        stored.filter_map(|(name, term)| Some(term.secrets_in(offer?.strongest(name)?))).flatten();
    let given_again = given_again.map(|secret| ("SECRET".to_owned(), secret));
    Masker::new(environment().chain(included_variables(repository)?).chain(given_again))
}
