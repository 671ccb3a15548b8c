//! How a command or a dashboard talks to a controller, and follows its run.

use std::path::PathBuf;

use crate::model::{Action, Event, Label, OperationId, RequestId, Result, RunId, State, Target, TaskId};

/// Carries out what the user asks for in a dashboard. Each call blocks until it is answered.
pub trait RequestSender: Send + Sync {
    /// An error means that no answer came, so that the request may or may not have been carried out.
    fn send(&self, request: DashboardRequest) -> Result<Answer>;
    /// False where a start would not get the settings that the dashboard's own controller had.
    fn can_start(&self) -> bool;
}

/// What Looper said, or why it refused.
pub type Answer = Result<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct DashboardRequest {
    pub command: DashboardCommand,
    /// By default the one with its task, or else the current one.
    pub run: Option<RunId>,
    /// With this, a request that is repeated because its answer was lost gets that answer, and changes nothing.
    pub identity: Option<RequestIdentity>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RequestIdentity {
    pub id: RequestId,
    /// An event from before the request was first sent.
    pub after_event: u64,
}

/// Those besides `Action` have steps of their own before anything reaches a controller.
#[derive(Clone, Debug, PartialEq)]
pub enum DashboardCommand {
    Action(Action),
    AddPlan(PathBuf),
    Redo {
        task: Target,
        feedback: String,
    },
    Undo(Target),
    /// Says what `Land` would commit. With no task, that is all the finished work.
    PreviewLand(Option<TaskId>),
    /// With a `preview`, it is refused if something else would be committed by now.
    Land {
        task: Option<TaskId>,
        squash: bool,
        message: Option<String>,
        preview: Option<String>,
    },
    /// Says what agents may do and spend after a `Start`.
    PreviewStart,
    Start,
}

impl From<DashboardCommand> for DashboardRequest {
    fn from(command: DashboardCommand) -> Self {
        Self { command, run: None, identity: None }
    }
}

impl<A: Into<Action>> From<A> for DashboardRequest {
    fn from(action: A) -> Self {
        DashboardCommand::Action(action.into()).into()
    }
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
