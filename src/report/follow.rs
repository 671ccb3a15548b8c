//! Follows the journal from outside the controller, by polling. Every command and dashboard that waits uses this.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::git::Repository;
use crate::model::{CommitId, Event, Result, Session, State};
use crate::runtime::Holder;
use crate::store::{self, JournalCache};

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// Calls `step` until it returns a value or an error. The pause between calls grows with the time waited, so that a
/// quick answer is seen quickly and a long wait costs little.
pub fn poll<T>(mut step: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let started = Instant::now();
    loop {
        if let Some(value) = step()? {
            return Ok(value);
        }
        std::thread::sleep((started.elapsed() / 5).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

/// Who holds a repository's lock, and where its journal stands. Nothing is read again while the journal has not moved.
#[derive(Clone)]
pub struct JournalFollower {
    pub(super) cache: Arc<JournalCache>,
    pub controller: Option<Holder>,
    tip: Option<CommitId>,
    /// The state, once it has been asked for since `tip` last moved.
    state: Option<Arc<State>>,
}

/// A reader's place in the journal, so that it gets each event once.
pub struct EventCursor {
    pub last_event: u64,
    /// The journal's tip and the id of its newest event, at the last read.
    tip: Option<CommitId>,
    newest: u64,
}

impl EventCursor {
    pub fn after(last_event: u64) -> Self {
        Self { last_event, tip: None, newest: 0 }
    }
}

impl JournalFollower {
    /// It knows nothing until the first [`Self::refresh`].
    pub fn new(repository: Repository) -> Self {
        Self { cache: JournalCache::new(repository).into(), controller: None, tip: None, state: None }
    }

    /// Refreshes and calls `step`, again and again, until that returns a value or an error.
    pub fn follow<T>(&mut self, mut step: impl FnMut(&mut Self) -> Result<Option<T>>) -> Result<T> {
        poll(|| self.refresh().and_then(|()| step(self)))
    }

    /// Reads the lock before the journal. So if a controller is seen to be gone, all that it wrote is seen too.
    pub fn refresh(&mut self) -> Result<()> {
        self.controller = Holder::of(&self.cache.repository.common_dir);
        let tip = store::journal_tip(&self.cache.repository)?;
        if tip != self.tip {
            (self.tip, self.state) = (tip, None);
        }
        Ok(())
    }

    /// The state as of the last refresh or later. It is empty where Looper has never run.
    pub fn state(&mut self) -> Result<Arc<State>> {
        if let Some(state) = &self.state {
            return Ok(state.clone());
        }
        let state = Arc::new(self.cache.state()?);
        // A controller that started during the read must not be taken for one that has crashed.
        self.controller = self.controller.take().or_else(|| Holder::of(&self.cache.repository.common_dir));
        Ok(self.state.insert(state).clone())
    }

    /// The last session in `state`, if it has not ended and its controller holds the lock.
    pub fn live_session<'s>(&self, state: &'s State) -> Option<&'s Session> {
        let holder = self.controller.as_ref()?;
        state.session.as_ref().filter(|session| session.id == holder.session && session.exit.is_none())
    }

    /// The events after `cursor`, oldest first. Moves the cursor past them.
    pub fn new_events(&self, cursor: &mut EventCursor) -> Result<Vec<Event>> {
        if cursor.tip == self.tip {
            return Ok(Vec::new());
        }
        let mut newest = 0;
        let events = store::read_latest_events(&self.cache.repository, |event| {
            newest = newest.max(event.id);
            event.id > cursor.last_event
        })?;
        // After `doctor --repair` or `forget`, the journal uses ids again that the reader has passed.
        let was_rewound = newest < cursor.newest;
        let last_event = if was_rewound { newest } else { newest.max(cursor.last_event) };
        *cursor = EventCursor { last_event, tip: self.tip.clone(), newest };
        Ok(events)
    }
}
