//! What all the server's handlers share.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::replies::Summary;
use crate::controller::RequestSender;
use crate::model::{Result, RunId};
use crate::report::Observer;

/// A summary also has times in it, such as when a schedule is due.
const OLDEST_SUMMARY: Duration = Duration::from_secs(5);
const EVENTS_AT_ONCE: usize = 500;

pub struct Shared {
    latest: Mutex<Seen>,
    /// By the run that a page has chosen, each with its version and when it was made.
    summaries: Mutex<HashMap<Option<RunId>, KeptSummary>>,
    /// Sends requests. `None` makes the page read-only.
    pub requests: Option<Arc<dyn RequestSender>>,
    pub unanswered_requests: AtomicUsize,
}

#[derive(Clone)]
pub struct Seen {
    pub observer: Observer,
    /// Counts the changes that the observer has seen. It starts at random, so that a restart is a change too.
    version: u32,
}

struct KeptSummary {
    summary: Arc<Summary>,
    version: u32,
    made: Instant,
}

impl Shared {
    pub fn new(observer: Observer, requests: Option<Arc<dyn RequestSender>>) -> Self {
        let latest = Seen { observer, version: fastrand::u32(..) }.into();
        Self { latest, summaries: Mutex::default(), requests, unanswered_requests: 0.into() }
    }

    /// Refreshes the observer and returns a copy of it, so that a slow report holds up no other.
    pub fn observe(&self, run: Option<&RunId>) -> Result<Seen> {
        let mut seen = {
            let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
            let before = latest.observer.view.clone();
            latest.observer.refresh()?;
            let now = &latest.observer.view;
            let is_same = Arc::ptr_eq(&before.state, &now.state)
                && Arc::ptr_eq(&before.task_file, &now.task_file)
                && before.controller_state() == now.controller_state();
            latest.version = latest.version.wrapping_add((!is_same).into());
            latest.clone()
        };
        if let Some(run) = run {
            seen.observer = seen.observer.of_run(run)?;
        }
        Ok(seen)
    }

    /// `seen` is of that `run`.
    pub fn summary(&self, run: Option<RunId>, Seen { observer, version }: &Seen) -> Arc<Summary> {
        let mut kept = self.summaries.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|_, own| own.version == *version && own.made.elapsed() < OLDEST_SUMMARY);
        let make = || KeptSummary {
            summary: Summary::new(observer, *version).into(),
            version: *version,
            made: Instant::now(),
        };
        kept.entry(run).or_insert_with(make).summary.clone()
    }

    /// Reads the events of the live runs before a page asks for them, a few at a time so that no request waits long.
    pub fn read_history(&self) -> Result<()> {
        let observer = self.observe(None)?.observer;
        let start = observer.view.state.live_runs().map(|run| run.started).min();
        for most in (EVENTS_AT_ONCE..).step_by(EVENTS_AT_ONCE) {
            let mut count = 0;
            let events = observer.latest_events(|event| {
                count += 1;
                count <= most && start.is_some_and(|start| event.time >= start)
            })?;
            if events.len() < most {
                break;
            }
            // The lock is not fair, so a request that waits for it needs a moment to get it.
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}
