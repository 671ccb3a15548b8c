//! How a command or a dashboard talks to a controller, and follows its run.

use crate::model::{Event, Label, OperationId, Result, State};

/// Sends requests to whichever controller is running. Each call blocks until it is answered.
pub trait RequestSender: Send + Sync {
    fn send(&self, action: crate::model::Action) -> Result<String>;
    fn add_plan(&self, file: &std::path::Path) -> Result<String>;
}

/// How a front end follows a run.
pub trait Progress {
    /// `state` is the one that the whole step has led to.
    fn event(&mut self, _event: &Event, _state: &State) {}
    fn started(&mut self, _label: &Label) {}
    fn activity(&mut self, _operation: &OperationId, _words: &str) {}
    fn ended(&mut self, _operation: &OperationId) {}
    /// Nothing more will happen until the user changes something.
    fn idle(&mut self, _state: &State) {}
    fn interrupted(&mut self) {}
}

/// Reports to two followers. The optional second one gets only the events.
impl<A: Progress, B: Progress> Progress for (A, Option<B>) {
    fn event(&mut self, event: &Event, state: &State) {
        self.0.event(event, state);
        self.1.iter_mut().for_each(|second| second.event(event, state));
    }
    fn started(&mut self, label: &Label) {
        self.0.started(label);
    }
    fn activity(&mut self, operation: &OperationId, words: &str) {
        self.0.activity(operation, words);
    }
    fn ended(&mut self, operation: &OperationId) {
        self.0.ended(operation);
    }
    fn idle(&mut self, state: &State) {
        self.0.idle(state);
    }
    fn interrupted(&mut self) {
        self.0.interrupted();
    }
}
