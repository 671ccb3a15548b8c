//! The table of built-in agents, and what is looked up in it by name.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::adapter::{Adapter, Call, Invocation, Login, StatePath};
use super::{claude, codex, command, gemini, opencode, zcode};
use crate::model::{AgentChoice, BuiltInAgent, Problem, Result};

type NewAdapter = fn() -> Box<dyn Adapter>;

/// In the order in which an installed one is chosen. Names, settings and variables all follow from this.
const BUILT_IN: &[(&str, NewAdapter)] = &[
    ("codex", new::<codex::Codex>),
    ("claude", new::<claude::Claude>),
    ("opencode", new::<opencode::OpenCode>),
    ("gemini", new::<gemini::Gemini>),
    ("zcode", new::<zcode::Zcode>),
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
    }
}

/// Creates the agent's own folders, which a sandbox could not. A command has those of the CLIs that it names.
pub fn prepare_state(agent: &AgentChoice) -> Vec<PathBuf> {
    let adapters: Vec<_> = match agent {
        AgentChoice::BuiltIn(agent) => adapter(agent.name.as_ref()).into_iter().collect(),
        AgentChoice::Command(text) => text
            .split_whitespace()
            .filter_map(|word| adapter(Path::new(word).file_name()?.to_str()?))
            .collect(),
    };
    let prepare = |state| match state {
        StatePath::Folder(path) => {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path).ok().map(|()| path)
        }
        StatePath::File(path) => Some(path),
    };
    adapters.iter().flat_map(|adapter| adapter.state()).filter_map(prepare).collect()
}
