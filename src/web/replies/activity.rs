//! The journal, a page at a time.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Event, Result};
use crate::report::Observer;

const PAGE_EVENTS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct Activity {
    /// Newest first.
    events: Vec<Arc<Event>>,
    has_earlier: bool,
}

impl Activity {
    /// The latest events with an id below `before`.
    pub fn new(observer: &Observer, before: u64) -> Result<Self> {
        let (is_wanted, mut found) = (|event: &Event| event.id < before && observer.shows(event), 0);
        let passed = observer.latest_events(|event| {
            found += usize::from(is_wanted(event));
            found <= PAGE_EVENTS
        })?;
        let events = passed.into_iter().rev().filter(|event| is_wanted(event)).collect();
        Ok(Self { events, has_earlier: found > PAGE_EVENTS })
    }
}
