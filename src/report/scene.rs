//! All that an observer can see at one moment. Every report is made from it.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::backlog::TaskFile;
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{
    Attention, CommitId, Context, Event, Home, Listing, ProjectPath, Result, Run, Running, State, Task,
    TaskFileState, TaskId,
};
use crate::runtime::{Holder, Live};
use crate::store;

/// A controller renews its snapshot every few seconds.
const OLDEST_SNAPSHOT: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone)]
pub struct Scene {
    pub now: Timestamp,
    pub state: Arc<State>,
    pub controller: Option<Holder>,
    /// It may be an earlier session's.
    pub live: Option<Live>,
    pub task_file: Arc<TaskFileState>,
    /// Set if the run was still going in another repository when it was fetched.
    pub elsewhere: Option<Attention>,
}

/// Looks again and again, and reads only what has changed.
#[derive(Clone)]
pub struct Observer {
    pub root: PathBuf,
    /// Absent where there is none yet.
    pub repository: Option<Repository>,
    pub(super) masker: Masker,
    home: Option<Home>,
    tip: Option<CommitId>,
    task_file: (ProjectPath, TaskFile),
    pub scene: Scene,
}

impl Scene {
    /// With no controller, and no look at the working directory.
    pub fn of(state: State, now: Timestamp) -> Self {
        Self {
            now,
            state: state.into(),
            controller: None,
            live: None,
            task_file: TaskFileState::Missing.into(),
            elsewhere: None,
        }
    }

    /// Whether the journal's last session is the one that holds the lock.
    pub fn is_live(&self) -> bool {
        let session = self.state.session.as_ref().filter(|session| session.exit.is_none());
        session.zip(self.controller.as_ref()).is_some_and(|(session, holder)| session.id == holder.session)
    }

    pub fn is_snapshot_overdue(&self) -> bool {
        self.live.as_ref().is_some_and(|live| self.now.duration_since(live.written) > OLDEST_SNAPSHOT)
    }

    /// Whether the journal's last session left no word of its end, and is not there either.
    pub fn has_crashed(&self) -> bool {
        !self.is_live()
            && self.elsewhere.is_none()
            && self.state.session.as_ref().is_some_and(|session| session.exit.is_none())
    }

    /// The one that the figures are about: the backlog's, or else that of the latest `looper do`.
    pub fn main_run(&self) -> Option<&Run> {
        self.state.run.as_ref().or(self.state.objectives.values().max_by_key(|run| run.started))
    }

    /// The agents, checks and chores that the journal has not seen end.
    pub fn operations(&self) -> impl Iterator<Item = &Running> + Clone {
        self.state.operations.values().filter(|running| !running.label.kind.is_bookkeeping())
    }

    /// A task that only the task file has so far belongs to no run.
    pub fn task(&self, id: &TaskId) -> Result<(Option<&Run>, Arc<Task>)> {
        let specs = if let TaskFileState::Valid(backlog) = self.task_file.as_ref() {
            backlog.tasks.as_slice()
        } else {
            &[]
        };
        let known = self.state.runs().find_map(|run| Some((Some(run), run.tasks.get(id)?.clone())));
        let unread = || {
            specs
                .iter()
                .find(|spec| spec.id == *id)
                .map(|spec| (None, Task::new(spec.clone(), Listing::Listed).into()))
        };
        known.or_else(unread).ok_or_else(|| {
            id.unknown_among(
                self.state.runs().flat_map(|run| run.tasks.keys()).chain(specs.iter().map(|spec| &spec.id)),
            )
        })
    }
}

impl Observer {
    /// `task_file` is the one to show until a run names its own.
    pub fn new(
        root: PathBuf,
        repository: Option<Repository>,
        task_file: ProjectPath,
        masker: Masker,
    ) -> Result<Self> {
        let mut observer = Self {
            home: repository.as_ref().map(Repository::home).transpose()?,
            // Whether unknown fields are allowed is for the next start to say.
            task_file: (task_file.clone(), TaskFile::open(&root, &task_file, true)),
            scene: Scene::of(State::default(), Timestamp::now()),
            tip: None,
            root,
            repository,
            masker,
        };
        observer.scene.task_file = observer.task_file.1.state().into();
        observer.look().map(|()| observer)
    }

    pub fn look(&mut self) -> Result<()> {
        let scene = &mut self.scene;
        if let Some(repository) = &self.repository {
            // In this order, so that the state of a controller that has gone is its last.
            scene.controller = Holder::of(&repository.common_dir);
            scene.live = scene.controller.as_ref().and_then(Live::read);
            let tip = store::journal_tip(repository)?;
            if tip != self.tip {
                (scene.state, self.tip) = (store::read_state(repository)?.unwrap_or_default().into(), tip);
            }
            // One that has started meanwhile must not be taken for one that has crashed.
            scene.controller = scene.controller.take().or_else(|| Holder::of(&repository.common_dir));
        }
        let other =
            scene.state.run.as_ref().map(|run| &run.task_file).filter(|name| **name != self.task_file.0);
        if let Some(name) = other {
            self.task_file = (name.clone(), TaskFile::open(&self.root, name, true));
        }
        if other.is_some() || self.task_file.1.refresh() {
            scene.task_file = self.task_file.1.state().into();
        }
        scene.elsewhere = self.home.as_ref().and_then(|home| scene.state.running_elsewhere(home));
        scene.now = Timestamp::now();
        Ok(())
    }

    /// Those with an id above `after`, oldest first.
    pub fn events(&self, after: u64) -> Result<Vec<Event>> {
        self.repository.as_ref().map_or(Ok(Vec::new()), |repository| store::read_events(repository, after))
    }

    pub(super) fn task_file_name(&self) -> &ProjectPath {
        &self.task_file.0
    }

    pub(super) fn git(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or("there is no repository").cannot("read the run")
    }
}
