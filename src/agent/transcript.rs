//! Follows an agent's stdout as it grows, holding only a bounded part of it.

use bstr::ByteSlice;

use super::adapter::{Adapter, Answer, Trouble};
use super::reply::last_object;
use crate::model::{AgentChoice, Ending, Problem, Usage};

/// No reply is larger, and no event worth reading.
const LARGEST: usize = 4 << 20;

pub struct Transcript {
    agent: AgentChoice,
    /// A custom command may wrap any known CLI, so all of them listen.
    adapters: Vec<Box<dyn Adapter>>,
    line: Vec<u8>,
    tail: Vec<u8>,
}

/// What a piece of output amounts to.
#[derive(Debug, Default, PartialEq)]
pub struct Heard {
    /// The latest few words on what the agent is doing.
    pub activity: Option<String>,
    /// False if it held nothing but the agent's own retry notices.
    pub is_progress: bool,
}

pub struct ProcessEnd<'a> {
    pub ending: Ending,
    /// Looper ended it, because it stayed after its answer.
    pub lingered: bool,
    pub stderr: &'a str,
}

impl Transcript {
    pub fn new(agent: &AgentChoice) -> Self {
        let adapters = match agent {
            AgentChoice::BuiltIn(agent) => super::adapter(agent.name).into_iter().collect(),
            AgentChoice::Command(_) => super::names().into_iter().filter_map(super::adapter).collect(),
        };
        Self { agent: agent.clone(), adapters, line: Vec::new(), tail: Vec::new() }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Heard {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * LARGEST {
            self.tail.drain(..self.tail.len() - LARGEST);
        }
        let mut activity = None;
        for piece in bytes.lines_with_terminator() {
            if self.line.len() < LARGEST {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                activity = self.read(&line).or(activity);
            }
        }
        Heard { activity, is_progress: true }
    }

    fn read(&mut self, line: &[u8]) -> Option<String> {
        if !line.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        self.adapters.iter_mut().filter_map(|adapter| adapter.read(line)).last()
    }

    pub fn has_final_event(&self) -> bool {
        self.adapters.iter().any(|adapter| adapter.answer().is_some())
    }

    /// A custom command has no final event, so `ends_in_reply` judges its output.
    pub fn has_answered(&self, ends_in_reply: impl Fn(&str) -> bool) -> bool {
        self.has_final_event() || (!self.is_built_in() && ends_in_reply(&self.tail.to_str_lossy()))
    }

    fn is_built_in(&self) -> bool {
        matches!(self.agent, AgentChoice::BuiltIn(_))
    }

    pub fn conclude(mut self, end: &ProcessEnd) -> (Answer, Usage) {
        let output = self.tail.to_str_lossy().into_owned();
        // The last event may lack its line break, be indented, or stand in an array.
        if self.adapters.iter().all(|adapter| adapter.answer().is_none())
            && let Some((object, _)) = last_object(&output)
        {
            self.read(object.to_string().as_bytes());
        }
        if let Some((answer, usage)) =
            self.adapters.iter().find_map(|adapter| Some((adapter.answer()?, adapter.usage())))
        {
            return (answer, usage);
        }
        let speaker = self.adapters.iter().find(|adapter| adapter.has_started());
        let usage = speaker.map_or(Usage { calls: 1, ..Usage::default() }, |adapter| adapter.usage());
        let name = self.agent.name();
        let said = if end.stderr.is_empty() { String::new() } else { format!(": {}", end.stderr) };
        let answer = match (self.is_built_in(), speaker) {
            (false, _) if end.lingered || end.ending == Ending::SUCCESS => Ok(output),
            (true, None) => Err(Trouble::Unusable(Problem::new(
                format!("{name} {} before it started to work{said}", end.ending),
                if end.stderr.contains("root/sudo") {
                    "Run Looper as an ordinary user.".to_owned()
                } else {
                    format!(
                        "Make sure that `{name}` is up to date and runs by itself, then run `looper` again."
                    )
                },
            ))),
            _ => Err(Trouble::Failed(format!("it {}{said}", end.ending))),
        };
        (answer, usage)
    }
}
