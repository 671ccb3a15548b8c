//! The table of built-in agents, and what is looked up in it by name.

use super::acp::{self, Acp, agents};
use super::adapter::{Adapter, Call, Invocation, Login};
use super::footprint::Footprint;
use super::{claude, codex, command, gemini, opencode, zcode};
use crate::model::{AgentChoice, BuiltInAgent, Context, Problem, Result};

type NewAdapter = fn() -> Box<dyn Adapter>;

/// In the order in which an installed one is chosen. Names, settings and variables all follow from this.
const BUILT_IN: &[(&str, NewAdapter)] = &[
    ("codex", new::<codex::Codex>),
    ("claude", new::<claude::Claude>),
    ("opencode", new::<opencode::OpenCode>),
    ("gemini", new::<gemini::Gemini>),
    ("zcode", new::<zcode::Zcode>),
    ("copilot", || Acp::boxed(&agents::COPILOT)),
    ("cursor", || Acp::boxed(&agents::CURSOR)),
    ("qwen", || Acp::boxed(&agents::QWEN)),
    ("kimi", || Acp::boxed(&agents::KIMI)),
    ("kiro", || Acp::boxed(&agents::KIRO)),
    // Last, since a tool for database migrations has this name too.
    ("goose", || Acp::boxed(&agents::GOOSE)),
];

fn new<A: Adapter + Default + 'static>() -> Box<dyn Adapter> {
    Box::<A>::default()
}

pub fn names() -> Vec<&'static str> {
    BUILT_IN.iter().map(|(name, _)| *name).collect()
}

pub fn adapter(name: &str) -> Option<Box<dyn Adapter>> {
    BUILT_IN.iter().find(|(own, _)| *own == name).map(|(_, new)| new())
}

pub fn interactive(agent: &BuiltInAgent, message: &str) -> Option<Vec<String>> {
    adapter(agent.name.as_ref())?.interactive(agent, message)
}

pub fn login(name: &str) -> Login {
    adapter(name).map(|adapter| adapter.login()).unwrap_or_default()
}

pub fn invocation(agent: &AgentChoice, call: &Call) -> Result<Invocation> {
    match agent {
        AgentChoice::BuiltIn(agent) => adapter(agent.name.as_ref())
            .ok_or_else(|| {
                Problem::new(format!("there is no agent {}", agent.name), "Choose one with --agent.")
            })?
            .invocation(agent, call),
        AgentChoice::Command(text) => command::invocation(text, call),
        AgentChoice::Acp { command, model, .. } => acp::invocation(
            shell_words::split(command).cannot("read the agent's command")?,
            model.as_deref(),
            call,
        ),
    }
}

pub fn all_footprints() -> Vec<Footprint> {
    BUILT_IN.iter().map(|(_, new)| new().footprint()).collect()
}

/// Those of the CLIs whose name is a word of `text`, or ends a path in it.
pub fn footprints_named_in(text: &str) -> Vec<Footprint> {
    let words = || {
        text.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c))
            .filter_map(|word| word.rsplit('/').next())
    };
    let is_named = |name: &str| {
        const ENDINGS: [&str; 7] = ["", "-code", "-cli", "-agent", "-acp", "-code-acp", "-agent-acp"];
        words().any(|word| word.strip_prefix(name).is_some_and(|rest| ENDINGS.contains(&rest)))
    };
    BUILT_IN.iter().filter(|(name, _)| is_named(name)).map(|(_, new)| new().footprint()).collect()
}
