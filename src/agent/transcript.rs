//! Follows an agent's stdout as it grows, holding only a bounded part of it.

use std::collections::VecDeque;
use std::path::PathBuf;

use bstr::{ByteSlice, ByteVec};
use serde_json::Value;

use super::acp::{Acp, agents};
use super::adapter::{Activity, Adapter, AgentError, Answer, ProcessEnd, ResumeSupport};
use super::log_entry::{LogEntry, LogEntryKind};
use super::registry;
use super::reply::last_object;
use crate::model::{AgentChoice, Ending, Problem, Usage};

/// No reply is larger, and no event worth reading.
const LARGEST: usize = 4 << 20;

pub struct Transcript {
    agent: AgentChoice,
    /// A custom command may wrap any known CLI, so all of them listen.
    adapters: Vec<Box<dyn Adapter>>,
    /// The index of the adapter that last recognised a line.
    active_adapter: Option<usize>,
    /// Where a confined agent keeps its sessions.
    pub kept_home: PathBuf,
    line: Vec<u8>,
    tail: VecDeque<u8>,
    /// The conversation's id. Only a built-in agent has one, since Looper cannot tell a command to resume.
    pub thread: Option<ConversationId>,
}

pub struct ConversationId {
    pub id: String,
    pub reports_totals: bool,
}

/// What a piece of output shows of the agent's progress.
#[derive(Debug, Default, PartialEq)]
pub struct OutputSummary {
    /// The latest few words on what the agent is doing.
    pub activity: Option<String>,
    /// False if it held nothing but the agent's own retry notices.
    pub is_progress: bool,
    /// Whether the last thing of note was a retry notice. Absent if there was none.
    pub is_retrying: Option<bool>,
}

impl OutputSummary {
    pub fn then(self, later: Self) -> Self {
        Self {
            activity: later.activity.or(self.activity),
            is_progress: self.is_progress || later.is_progress,
            is_retrying: later.is_retrying.or(self.is_retrying),
        }
    }
}

impl Transcript {
    pub fn new(agent: &AgentChoice) -> Self {
        let adapters = match agent {
            AgentChoice::BuiltIn(agent) => registry::adapter(agent.name.as_ref()).into_iter().collect(),
            AgentChoice::Acp { .. } => vec![Acp::boxed(&agents::ANY)],
            AgentChoice::Command(_) => registry::names().into_iter().filter_map(registry::adapter).collect(),
        };
        Self {
            agent: agent.clone(),
            adapters,
            active_adapter: None,
            kept_home: "/nonexistent".into(),
            line: Vec::new(),
            tail: VecDeque::new(),
            thread: None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> OutputSummary {
        self.tail.drain(..(self.tail.len() + bytes.len()).saturating_sub(LARGEST).min(self.tail.len()));
        self.tail.extend(bytes);
        let mut summary = OutputSummary::default();
        for piece in bytes.lines_with_terminator() {
            if self.line.len() < LARGEST {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                let activity = self.read(&line).unwrap_or(Activity::Alive);
                let is_retrying = (activity != Activity::Notice).then_some(activity == Activity::Retrying);
                summary = summary.then(OutputSummary {
                    is_progress: activity.is_progress(),
                    is_retrying,
                    activity: activity.words(),
                });
            } else {
                // The start of a known CLI's event may turn out to be a retry notice, so its end decides.
                summary.is_progress |= self.active_adapter().is_none()
                    || !may_be_event(&self.line)
                    || self.line.len() >= LARGEST;
            }
        }
        summary
    }

    fn read(&mut self, line: &[u8]) -> Option<Activity> {
        if !may_be_event(line) || !line.trim_ascii_end().ends_with(b"}") {
            return None;
        }
        let mut adapters = self.adapters.iter_mut().enumerate();
        let (index, activity) = adapters.find_map(|(index, adapter)| Some((index, adapter.read(line)?)))?;
        self.active_adapter = Some(index);
        if self.thread.is_none() && self.is_built_in() {
            self.thread = thread_in(line, self.adapters[index].resume_support());
        }
        Some(activity)
    }

    /// A built-in agent's adapter is the active one even if the program printed nothing.
    fn active_adapter(&self) -> Option<&dyn Adapter> {
        let index = self.active_adapter.or(self.is_built_in().then_some(0))?;
        self.adapters.get(index).map(AsRef::as_ref)
    }

    pub fn has_final_event(&self) -> bool {
        self.active_adapter().is_some_and(|adapter| adapter.answer().is_some())
    }

    /// A custom command has no final event, so `ends_in_reply` judges its output.
    pub fn has_answered(&mut self, ends_in_reply: impl Fn(&str) -> bool) -> bool {
        self.has_final_event()
            || (!self.is_built_in() && ends_in_reply(&self.tail.make_contiguous().to_str_lossy()))
    }

    fn is_built_in(&self) -> bool {
        !matches!(self.agent, AgentChoice::Command(_))
    }

    /// As reported so far.
    pub fn usage(&self) -> Usage {
        let requested = self.agent.model();
        // A command may have tried one CLI and then another, and both were paid.
        Usage::of_call(
            self.adapters.iter().flat_map(|adapter| adapter.usage(requested, &self.kept_home)).collect(),
        )
    }

    pub fn conclude(mut self, end: &ProcessEnd) -> (Answer, Usage) {
        let output = Vec::from(std::mem::take(&mut self.tail)).into_string_lossy();
        // The last event may lack its line break, be indented, or stand in an array. One that was read as a
        // line is not read again, since its tokens would count twice.
        let unfinished = std::mem::take(&mut self.line);
        if self.read(&unfinished).is_none()
            && self.active_adapter.is_none()
            && let Some((object, _)) = last_object(&output)
        {
            self.read(object.to_string().as_bytes());
        }
        let usage = self.usage();
        if let Some(answer) = self.active_adapter().and_then(|adapter| adapter.last_answer(end)) {
            return (answer, usage);
        }
        let name = self.agent.name();
        let said = if end.stderr.is_empty() { String::new() } else { format!(": {}", end.stderr) };
        let answer = match (self.is_built_in(), self.active_adapter) {
            (false, _) if end.lingered || end.ending == Ending::SUCCESS => Ok(output),
            (true, None) => Err(AgentError::Unusable(Problem::new(
                format!("{name} {} before it started to work{said}", end.ending),
                format!("Make sure that `{name}` is up to date and runs by itself, then run `looper` again."),
            ))),
            _ => Err(AgentError::Failed(format!("it {}{said}", end.ending))),
        };
        (answer, usage)
    }
}

fn may_be_event(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

fn thread_in(
    line: &[u8],
    ResumeSupport { id_field, reports_totals }: ResumeSupport,
) -> Option<ConversationId> {
    let event: serde_json::Value = serde_json::from_slice(line).ok()?;
    Some(ConversationId { id: event[id_field].as_str()?.into(), reports_totals })
}

/// Turns whole lines of any program's output into log entries for a person to read.
pub fn readable(output: &str) -> Vec<LogEntry> {
    let adapters: Vec<_> = registry::names().into_iter().filter_map(registry::adapter).collect();
    let read = |line: &str| {
        let event = line.starts_with('{').then(|| serde_json::from_str::<Value>(line).ok()).flatten();
        let known = event.and_then(|event| adapters.iter().find_map(|adapter| adapter.log_entries(&event)));
        known.unwrap_or_else(|| vec![LogEntry { kind: LogEntryKind::Text, text: line.into() }])
    };
    output.lines().flat_map(read).flat_map(LogEntry::into_lines).collect()
}
