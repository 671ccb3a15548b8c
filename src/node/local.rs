//! What a node finds out for itself: its name, its agents, and whether it can meet the settings.

use crate::model::{AgentChoice, BuiltInAgent, Context, Result, Settings};
use crate::process::require_sandbox;
use crate::runner::NodeAgent;

/// Slurm can have several nodes on one host.
pub fn name() -> String {
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| crate::runtime::host_name())
}

pub fn check_requirements(settings: &Settings) -> Result<()> {
    crate::config::require_writable_folders(settings)?;
    settings.sandbox.iter().try_for_each(|sandbox| require_sandbox(!sandbox.check_network))
}

pub fn local_agent(agent: NodeAgent) -> Result<AgentChoice> {
    let (name, model, effort, sandboxed) = match agent {
        NodeAgent::Command(command) => return Ok(AgentChoice::Command(command)),
        NodeAgent::BuiltIn { name, model, effort, sandboxed } => (name, model, effort, sandboxed),
    };
    let name = crate::agent::names()
        .into_iter()
        .find(|known| *known == name)
        .ok_or(name)
        .cannot("find the agent")?;
    let program = std::env::var_os(format!("{}_BIN", name.to_uppercase())).unwrap_or_else(|| name.into());
    Ok(AgentChoice::BuiltIn(BuiltInAgent { name, program: program.into(), model, effort, sandboxed }))
}
