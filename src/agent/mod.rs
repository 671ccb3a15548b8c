//! Coding agents: how each is started, what it is told, and how its output is read.

mod adapter;
mod claude;
mod codex;
mod command;
mod gemini;
mod opencode;
mod passage;
mod prices;
mod prompt;
mod registry;
mod reply;
#[cfg(test)]
mod tests;
mod transcript;
mod zcode;

pub use self::adapter::{Answer, Call, Invocation, Login, ProcessEnd, Transport, Trouble};
pub use self::passage::{Passage, PassageKind};
pub use self::prices::estimate;
pub use self::prompt::{Assignment, Briefing, Requirement, Situation};
pub use self::registry::{interactive, invocation, login, names, prepare_state};
pub use self::reply::{Reply, ends_in_reply, parse_reply, schema};
pub use self::transcript::{Heard, Thread, Transcript, readable};
