//! What all the server's handlers share.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};

use crate::controller::RequestSender;
use crate::model::Result;
use crate::report::Observer;

pub struct Shared {
    pub observer: Mutex<Observer>,
    /// Sends requests. `None` makes the page read-only.
    pub requests: Option<Arc<dyn RequestSender>>,
    pub unanswered_requests: AtomicUsize,
}

impl Shared {
    /// Refreshes the observer and returns a copy of it, so that a slow report holds up no other.
    pub fn observe(&self) -> Result<Observer> {
        let mut observer = self.observer.lock().unwrap_or_else(PoisonError::into_inner);
        observer.refresh().map(|()| observer.clone())
    }
}
