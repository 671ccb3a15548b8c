//! What goes into the dashboard's state, and what comes out of it.

use super::data::{Details, RunSummary, Wanted};
use super::history::Entry;
use crate::controller::DashboardRequest;
use crate::model::{Problem, Result, RunId, TaskId};

pub enum Message {
    Input(crossterm::event::Event),
    Status(Box<Result<(RunSummary, Vec<Entry>)>>),
    Fetched(Wanted, Result<Details>),
    Handoff(Result<String>),
    Answer(Result<String>),
    ControllerEnded(Option<Problem>),
    Terminate,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Box<DashboardRequest>),
    WriteHandoff(Option<RunId>, Option<TaskId>),
    Copy(String),
    Leave,
}

impl Effect {
    pub fn send(request: impl Into<DashboardRequest>) -> Self {
        Self::Send(Box::new(request.into()))
    }
}
