//! Coding agents: how each is started, what it is told, and how its output is read.

mod adapter;
mod claude;
mod codex;
mod command;
mod prompt;
mod reply;
#[cfg(test)]
mod tests;
mod transcript;

pub use adapter::{Answer, Call, Invocation, Transport, Trouble};
pub use prompt::{Briefing, Requirement, Situation};
pub use reply::{Reply, ends_in_reply, parse_reply, schema};
pub use transcript::{ProcessEnd, Transcript};

use self::adapter::Adapter;
use crate::model::{AgentChoice, AgentKind, Result};

fn adapter(kind: AgentKind) -> Box<dyn Adapter> {
    match kind {
        AgentKind::Codex => Box::<codex::Codex>::default(),
        AgentKind::Claude => Box::<claude::Claude>::default(),
    }
}

pub fn invocation(agent: &AgentChoice, call: &Call) -> Result<Invocation> {
    match agent {
        AgentChoice::BuiltIn(agent) => Ok(adapter(agent.kind).invocation(agent, call)),
        AgentChoice::Command(text) => command::invocation(text, call),
    }
}
