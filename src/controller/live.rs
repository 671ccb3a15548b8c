//! Keeps the live snapshot up to date for followers.

use jiff::Timestamp;

use crate::model::{Label, OperationId, SessionId};
use crate::runtime::{Activity, Live, RuntimeDir};

pub struct Broadcast {
    runtime: RuntimeDir,
    live: Live,
    written: Option<Live>,
}

impl Broadcast {
    pub fn new(runtime: RuntimeDir, session: SessionId) -> Self {
        Self { runtime, live: Live { session, operations: Vec::new() }, written: None }
    }

    pub fn started(&mut self, label: &Label) {
        if !label.kind.is_bookkeeping() {
            let (label, started) = (label.clone(), Timestamp::now());
            self.live.operations.push(Activity { label, started, words: "starting".into(), log: None });
        }
    }

    /// Returns whether it went on to another log.
    pub fn activity(&mut self, operation: &OperationId, words: String, log: Option<String>) -> bool {
        let Some(activity) = self.live.operations.iter_mut().find(|own| own.label.id == *operation) else {
            return false;
        };
        let log = log.map(|name| self.runtime.evidence(operation).join(name));
        activity.words = words;
        log.is_some_and(|log| activity.log.replace(log.clone()) != Some(log))
    }

    pub fn ended(&mut self, operation: &OperationId) {
        self.live.operations.retain(|activity| activity.label.id != *operation);
    }

    /// Nothing depends on it, so a failure is only tried again next time.
    pub fn flush(&mut self) {
        if self.written.as_ref() != Some(&self.live) && self.live.write(&self.runtime.path).is_ok() {
            self.written = Some(self.live.clone());
        }
    }
}
