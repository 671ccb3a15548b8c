//! Reads the journal, the lock, the live snapshot and the task file into a [`RunView`]. Every report is made from one.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::follow::{EventCursor, JournalFollower};
use crate::backlog::TaskFile;
use crate::git::Repository;
use crate::model::secrets::Masker;
use crate::model::{
    Attention, Context, Event, Home, Listing, Problem, ProjectPath, Result, Run, RunId, Running, State, Task,
    TaskFileState, TaskId,
};
use crate::runtime::{Activity, Holder, Live};

/// A controller renews its snapshot every few seconds.
const OLDEST_SNAPSHOT: SignedDuration = SignedDuration::from_secs(30);

/// Everything that can be seen of a run from outside its controller, at one moment.
#[derive(Clone)]
pub struct RunView {
    pub now: Timestamp,
    pub state: Arc<State>,
    pub controller: Option<Holder>,
    /// The live snapshot, which an earlier session may have left.
    pub live: Option<Live>,
    pub task_file: Arc<TaskFileState>,
    /// Set if the run was still going in another repository when it was fetched.
    pub elsewhere: Option<Attention>,
    /// The view is of one run alone, which is not the current one. So the working directory is not that run's.
    pub is_of_other_run: bool,
    /// No controller works on that run any more, either.
    pub is_of_earlier_run: bool,
}

/// Whether anything works on the run. A controller that only answers a request does not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ControllerState {
    Running,
    /// It holds the lock, but has stopped renewing its snapshot.
    Silent,
    Stopped,
    Crashed,
}

/// Keeps a [`RunView`] up to date, reading only what has changed.
#[derive(Clone)]
pub struct Observer {
    pub root: PathBuf,
    /// `None` until the first run creates one.
    pub repository: Option<Repository>,
    pub(super) masker: Masker,
    home: Option<Home>,
    journal: Option<JournalFollower>,
    task_file: (ProjectPath, TaskFile),
    /// The one run to show, if the user has named one.
    only: Option<Run>,
    pub view: RunView,
}

impl RunView {
    /// A view of `state` alone, with no controller and no task file.
    pub fn of(state: State, now: Timestamp) -> Self {
        Self {
            now,
            state: state.into(),
            controller: None,
            live: None,
            task_file: TaskFileState::Missing.into(),
            elsewhere: None,
            is_of_other_run: false,
            is_of_earlier_run: false,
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

    /// Whether the journal's last session recorded no exit, and is no longer running.
    pub fn has_crashed(&self) -> bool {
        !self.is_live()
            && self.elsewhere.is_none()
            && self.state.session.as_ref().is_some_and(|session| session.exit.is_none())
    }

    pub fn controller_state(&self) -> ControllerState {
        let is_one_off = self.state.session.as_ref().is_some_and(|session| session.is_one_off);
        match &self.controller {
            Some(holder) if holder.is_one_off => ControllerState::Stopped,
            Some(_) if self.is_snapshot_overdue() && self.is_live() => ControllerState::Silent,
            Some(_) => ControllerState::Running,
            None if self.has_crashed() && !is_one_off => ControllerState::Crashed,
            None => ControllerState::Stopped,
        }
    }

    /// What the snapshot says of the operations that are running, or that were when the controller crashed.
    pub fn activities(&self) -> impl Iterator<Item = &Activity> {
        let all = self.live.iter().filter(|_| self.is_live() || self.has_crashed());
        let all = all.flat_map(|live| &live.operations);
        all.filter(|activity| self.is_live() || self.state.operations.contains_key(&activity.label.id))
    }

    /// The run that the figures are about: the backlog's, or else that of the latest `looper do`.
    pub fn main_run(&self) -> Option<&Run> {
        self.state.current_run().or(self.state.objectives().max_by_key(|run| run.started))
    }

    /// The agents, checks, hooks and cleanups that the journal has not seen end.
    pub fn operations(&self) -> impl Iterator<Item = &Running> + Clone {
        self.state.operations.values().filter(|running| !running.label.kind.is_bookkeeping())
    }

    /// Finds a task with its run. One that is so far only in the task file has no run.
    pub fn task(&self, id: &TaskId) -> Result<(Option<&Run>, Arc<Task>)> {
        let specs = if let TaskFileState::Valid(backlog) = self.task_file.as_ref() {
            backlog.tasks.as_slice()
        } else {
            &[]
        };
        self.state.only_backlog(|run| run.task(id).is_some_and(Task::is_workable))?;
        let known = self.state.live_runs().find_map(|run| Some((Some(run), run.tasks.get(id)?.clone())));
        let unread = || {
            specs
                .iter()
                .find(|spec| spec.id == *id)
                .map(|spec| (None, Task::new(spec.clone(), Listing::Listed).into()))
        };
        known.or_else(unread).ok_or_else(|| {
            id.unknown_among(
                self.state
                    .live_runs()
                    .flat_map(|run| run.tasks.keys())
                    .chain(specs.iter().map(|spec| &spec.id)),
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
            view: RunView::of(State::default(), Timestamp::now()),
            journal: repository.clone().map(JournalFollower::new),
            only: None,
            root,
            repository,
            masker,
        };
        observer.view.task_file = observer.task_file.1.state().into();
        observer.refresh().map(|()| observer)
    }

    pub fn show_only(&mut self, run: Run) -> Result<()> {
        self.only = Some(run);
        self.refresh()
    }

    /// A copy that shows only that run, which may be a finished one.
    pub fn of_run(&self, id: &RunId) -> Result<Self> {
        let run = match self.view.state.runs.get(id) {
            Some(run) => Some(run.clone()),
            None => self.finished_runs()?.iter().find(|run| run.id == *id).cloned(),
        };
        let unknown = || Problem::new(format!("there is no run {id}"), "It may have been forgotten.");
        let mut copy = self.clone();
        copy.show_only(run.ok_or_else(unknown)?).map(|()| copy)
    }

    pub fn refresh(&mut self) -> Result<()> {
        let (view, mut current) = (&mut self.view, None);
        if let Some(journal) = &mut self.journal {
            journal.refresh()?;
            // Before the state, so that no operation is seen at work before the event of its start.
            view.live = journal.controller.as_ref().and_then(Live::read);
            view.state = journal.state()?;
            current.clone_from(&view.state.current);
            if let Some(run) = &self.only {
                view.is_of_earlier_run = view.state.live_runs().all(|live| live.id != run.id);
                view.state = state_with_only(&view.state, run).into();
            }
            view.controller = journal.controller.clone();
            if view.has_crashed() {
                // The snapshot that it left says where the logs of its operations are.
                let holder = Holder::last_written(&journal.cache.repository.common_dir);
                view.live = holder.as_ref().and_then(Live::of);
            }
        }
        let other =
            view.state.current_run().map(|run| &run.task_file).filter(|name| **name != self.task_file.0);
        if let Some(name) = other {
            self.task_file = (name.clone(), TaskFile::open(&self.root, name, true));
        }
        if other.is_some() || self.task_file.1.refresh() {
            view.task_file = self.task_file.1.state().into();
        }
        view.is_of_other_run = self.only.as_ref().is_some_and(|run| Some(&run.id) != current.as_ref());
        if view.is_of_other_run {
            // The file on disk belongs to another run.
            view.task_file = TaskFileState::Missing.into();
        }
        view.elsewhere = self.home.as_ref().and_then(|home| view.state.running_elsewhere(home));
        view.now = Timestamp::now();
        Ok(())
    }

    /// The events after `cursor`, oldest first. Moves the cursor past them.
    pub fn new_events(&self, cursor: &mut EventCursor) -> Result<Vec<Event>> {
        self.journal.as_ref().map_or(Ok(Vec::new()), |journal| journal.new_events(cursor))
    }

    /// Goes from the newest event backwards, for as long as `is_wanted` accepts them. Returns them oldest first.
    pub fn latest_events(&self, is_wanted: impl FnMut(&Event) -> bool) -> Result<Vec<Arc<Event>>> {
        self.journal.as_ref().map_or(Ok(Vec::new()), |journal| journal.cache.latest_events(is_wanted))
    }

    /// The runs that the state no longer has.
    pub fn finished_runs(&self) -> Result<Arc<[Run]>> {
        self.journal.as_ref().map_or(Ok(Arc::default()), |journal| journal.cache.finished_runs())
    }

    /// False for an event of another run than the one that the user has named.
    pub fn shows(&self, event: &Event) -> bool {
        self.only.as_ref().zip(event.run.as_ref()).is_none_or(|(only, run)| only.id == *run)
    }

    pub(super) fn task_file_name(&self) -> &ProjectPath {
        &self.task_file.0
    }

    pub(super) fn git(&self) -> Result<&Repository> {
        self.repository.as_ref().ok_or("there is no repository").cannot("read the run")
    }
}

/// A time before which the journal has no event about the task's attempts. `None` if it has had no attempt.
pub(super) fn first_activity(run: &Run, task: &Task) -> Option<Timestamp> {
    let has_begun = task.attempt.is_some() || !task.integrations.is_empty();
    task.totals
        .times
        .first
        .into_iter()
        .chain(task.totals.first_queued)
        .min()
        .or(has_begun.then_some(run.started))
}

/// The state as it would be if `run` were the only one. It may be an earlier run, which `state` no longer has.
fn state_with_only(state: &State, run: &Run) -> State {
    let (id, mut state) = (&run.id, state.clone());
    if state.current.as_ref() != Some(id) {
        state.schedules.clear();
        state.session.iter_mut().for_each(|session| session.holds.clear());
    }
    let mut run = state.runs.remove(id).unwrap_or_else(|| run.clone());
    run.source.task_file_mut().into_iter().for_each(|file| file.is_side_run = false);
    state.operations.retain(|_, running| running.label.run == *id);
    state.current = run.source.task_file().map(|_| id.clone());
    State { runs: [(id.clone(), run)].into(), ..state }
}
