//! What all the operations on one machine share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::check::known_outcomes::KnownOutcomes;
use crate::forge::{Connection, Connections};
use crate::git::{Repository, Scratch};
use crate::model::secrets::Masker;
use crate::model::{
    CheckoutId, CommitId, Context, Convention, ForgeLink, Label, ResourcePrefix, Result, Runner, SessionId,
    Settings, Surroundings,
};
use crate::process::Sweeper;
use crate::process::guardian_program;
use crate::runtime::{CleanupScripts, RuntimeDir};
use crate::workspace::users_subjects;

/// The repository, folders and settings that operations use.
pub struct Machine {
    pub scratch: Scratch,
    pub runtime: RuntimeDir,
    pub cleanup_scripts: CleanupScripts,
    pub settings: Settings,
    pub masker: Masker,
    pub guardian: PathBuf,
    pub checkout: CheckoutId,
    pub session: SessionId,
    /// Whether this machine runs operations for a controller on another one.
    pub is_node: bool,
    /// On a node: the controller's private folders, which a shared file system may show here too.
    pub controllers_folders: Vec<PathBuf>,
    /// The runners that have found a node in this session.
    pub(super) proven_runners: Mutex<Vec<Runner>>,
    pub surroundings: OnceLock<Surroundings>,
    pub(super) known_outcomes: KnownOutcomes,
    convention: OnceLock<Convention>,
    forges: Connections,
    _sweeper: Sweeper,
}

impl Machine {
    pub fn new(
        repository: Repository,
        runtime: RuntimeDir,
        session: &SessionId,
        cleanup_scripts: CleanupScripts,
        settings: Settings,
        masker: Masker,
    ) -> Result<Self> {
        let runtime = runtime.prepare()?;
        let checkout = repository.checkout_id()?;
        Ok(Self {
            _sweeper: Sweeper::start(&ResourcePrefix::start_for(&checkout), &format!("-{session}"))
                .cannot("start /bin/sh")?,
            checkout,
            session: session.clone(),
            scratch: Scratch::create(repository, runtime.objects(session))?,
            guardian: guardian_program(&runtime.path).cannot("find Looper's own program")?,
            runtime,
            cleanup_scripts,
            settings,
            masker,
            is_node: false,
            controllers_folders: Vec::new(),
            proven_runners: Mutex::default(),
            surroundings: OnceLock::new(),
            known_outcomes: KnownOutcomes::default(),
            convention: OnceLock::new(),
            forges: Connections::default(),
        })
    }

    /// Makes a deleted runtime directory anew. No operation may be running.
    pub fn renew_if_deleted(&self) -> Result<()> {
        if !self.scratch.exists() {
            self.runtime.clone().prepare()?;
            Scratch::create(self.scratch.repository.clone(), self.runtime.objects(&self.session))?;
            guardian_program(&self.runtime.path).cannot("find Looper's own program")?;
        }
        Ok(())
    }

    /// Those of the user's checkout. A node is told them, and the controller looks once in a session.
    pub fn surroundings(&self) -> &Surroundings {
        self.surroundings.get_or_init(|| self.scratch.repository.surroundings())
    }

    /// How the repository's commits are worded. It is learned once in a session, from those before `commit`.
    pub fn convention(&self, commit: &CommitId) -> &Convention {
        self.convention.get_or_init(|| Convention::of(&users_subjects(&self.scratch.objects(), commit)))
    }

    pub fn forge(&self, link: &ForgeLink) -> Result<Arc<Connection>> {
        self.forges.to(link, &self.scratch.repository, &self.settings)
    }

    pub fn resource_prefix(&self, label: &Label) -> ResourcePrefix {
        ResourcePrefix::of(&self.checkout, &label.id)
    }
}
