//! Keeps up to date the file from which `status` and the dashboards read what is running.

use jiff::{SignedDuration, Timestamp};

use crate::model::{Label, LiveSettings, OperationId, SessionId};
use crate::process::LogError;
use crate::runtime::{Activity, Live, RuntimeDir};

const RENEW_EVERY: SignedDuration = SignedDuration::from_secs(2);
const RENEW_WHILE_IDLE: SignedDuration = SignedDuration::from_secs(10);

/// Each write replaces a file, which takes longer than most steps.
const SHORTEST_PAUSE: SignedDuration = SignedDuration::from_millis(50);

pub struct LiveWriter {
    runtime: RuntimeDir,
    live: Live,
    written: Option<Live>,
}

impl LiveWriter {
    pub fn new(runtime: RuntimeDir, session: SessionId, settings: LiveSettings) -> Self {
        Self {
            runtime,
            live: Live { session, written: Timestamp::now(), settings, operations: Vec::new() },
            written: None,
        }
    }

    /// Written at once, since a dashboard fills in its settings form from them.
    pub fn update_settings(&mut self, settings: LiveSettings) {
        if std::mem::replace(&mut self.live.settings, settings) != self.live.settings {
            self.written = None;
            self.flush();
        }
    }

    pub fn process(&mut self, operation: &OperationId, pid: Option<u32>) {
        self.live
            .operations
            .iter_mut()
            .filter(|own| own.label.id == *operation)
            .for_each(|own| own.pid = pid);
    }

    pub fn started(&mut self, label: &Label) {
        if !label.kind.is_bookkeeping() {
            let (label, started) = (label.clone(), Timestamp::now());
            self.live.operations.push(Activity {
                label,
                started,
                words: "starting".into(),
                log: None,
                pid: None,
            });
        }
    }

    /// Returns whether the operation now writes to another log.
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
        let now = Timestamp::now();
        let age = now.duration_since(self.live.written).abs();
        let renewal = if self.live.operations.is_empty() { RENEW_WHILE_IDLE } else { RENEW_EVERY };
        if self
            .written
            .as_ref()
            .is_none_or(|written| age > if *written == self.live { renewal } else { SHORTEST_PAUSE })
        {
            self.live.written = now;
            let result = self.live.write(&self.runtime.path);
            self.written = result.is_ok().then(|| self.live.clone());
            result.log_error("write the live snapshot");
        }
    }
}
