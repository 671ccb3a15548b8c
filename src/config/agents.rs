//! Which agent takes which role, with which model.

use std::path::PathBuf;

use super::layers::{Given, Layers, Rank};
use super::resolve::switch;
use crate::model::{AgentChoice, BuiltInAgent, Result};

const SMART_MODEL: &str = "gpt-6-astra";
const SMART_EFFORT: &str = "high";

enum Named {
    BuiltIn(&'static str),
    Command(String),
}

/// The workers' agent and the review agent.
pub fn choose_agents(layers: &Layers) -> Result<(AgentChoice, AgentChoice)> {
    let worker = match named(layers, "agent", "agent_cmd")? {
        Some(Named::Command(command)) => AgentChoice::Command(command),
        Some(Named::BuiltIn(agent)) => AgentChoice::BuiltIn(built_in(layers, agent, true)?),
        None => AgentChoice::BuiltIn(built_in(layers, first_installed(layers), true)?),
    };
    let reviewer = match named(layers, "review_agent", "review_agent_cmd")? {
        Some(Named::Command(command)) => AgentChoice::Command(command),
        Some(Named::BuiltIn(agent)) => AgentChoice::BuiltIn(built_in(layers, agent, worker.name() == agent)?),
        None => worker.clone(),
    };
    Ok((worker, reviewer))
}

/// A name and a command compete like two values of one setting.
fn named(layers: &Layers, name: &str, command: &str) -> Result<Option<Named>> {
    let agent = known(layers, name)?;
    let command = layers.get(command).filter(|command| {
        !command.text.trim().is_empty() && layers.get(name).is_none_or(|name| name.rank <= command.rank)
    });
    Ok(command.map(|command| Named::Command(command.text.clone())).or(agent.map(Named::BuiltIn)))
}

/// A setting that names a built-in agent.
pub fn known(layers: &Layers, setting: &str) -> Result<Option<&'static str>> {
    let expected = format!("one of {}, or any other program with --agent-cmd", layers.agents.join(", "));
    layers.read(setting, |text| {
        layers.agents.iter().copied().find(|agent| agent.eq_ignore_ascii_case(text)).ok_or(&expected)
    })
}

pub fn all_built_in(layers: &Layers) -> Result<Vec<BuiltInAgent>> {
    layers.agents.iter().map(|agent| built_in(layers, agent, false)).collect()
}

fn first_installed(layers: &Layers) -> &'static str {
    let installed = |agent: &&str| own(layers, agent, "BIN").is_some() || which::which(agent).is_ok();
    layers.agents.iter().copied().find(installed).unwrap_or("codex")
}

/// One of the agent's own variables, such as `CODEX_MODEL`.
fn own<'a>(layers: &'a Layers, agent: &str, suffix: &str) -> Option<&'a Given> {
    layers.get(&format!("{}_{suffix}", agent.to_uppercase()))
}

fn built_in(layers: &Layers, agent: &'static str, is_workers_agent: bool) -> Result<BuiltInAgent> {
    let is_codex = agent == "codex";
    let smart = layers.read("smart", switch)?.is_some_and(|on| on && is_codex);
    let smart_rank = layers.get("smart").filter(|_| smart).map(|given| given.rank);
    // The strongest layer wins. Within one, the general setting beats the preset, which beats the agent's own.
    let pick = |general: Option<&Given>, suffix: &str, preset: &str| {
        let preset = own(layers, agent, &format!("SMART_{suffix}")).map_or(preset, |given| &given.text);
        let ranked = |given: &Given| (given.rank, given.text.clone());
        [
            own(layers, agent, suffix).map(ranked),
            smart_rank.map(|rank| (rank, preset.to_owned())),
            general.map(ranked),
        ]
        .into_iter()
        .flatten()
        .max_by_key(|(rank, _): &(Rank, String)| *rank)
        .map(|(_, text)| text)
        .filter(|text| !text.is_empty())
    };
    let program = PathBuf::from(own(layers, agent, "BIN").map_or(agent, |given| &given.text));
    Ok(BuiltInAgent {
        name: agent,
        // Agents start in a workspace, where a relative path would mean something else.
        program: if program.components().count() > 1 {
            std::path::absolute(&program).unwrap_or(program)
        } else {
            program
        },
        model: pick(layers.get("model").filter(|_| is_workers_agent), "MODEL", SMART_MODEL),
        effort: pick(layers.get("effort"), "REASONING_EFFORT", SMART_EFFORT),
        sandboxed: is_codex && layers.read("CODEX_YOLO", switch)? == Some(false),
    })
}
