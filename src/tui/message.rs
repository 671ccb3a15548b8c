//! What goes into the dashboard's state, and what comes out of it.

use std::path::PathBuf;

use super::data::{DetailQuery, Details, RunSummary};
use super::history::Entry;
use crate::model::{Action, Problem, Result, TaskId};

pub enum Message {
    Input(crossterm::event::Event),
    Status(Box<Result<(RunSummary, Vec<Entry>)>>),
    Fetched(DetailQuery, Result<Details>),
    Handoff(Result<String>),
    Answer(Result<String>),
    ControllerEnded(Option<Problem>),
    Terminate,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Box<Action>),
    AddPlan(PathBuf),
    WriteHandoff(Option<TaskId>),
    Copy(String),
    Leave,
}

impl Effect {
    pub fn send(action: Action) -> Self {
        Self::Send(Box::new(action))
    }
}
