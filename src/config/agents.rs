//! Which agent takes which role, with which model.

use std::path::PathBuf;

use super::layers::{Given, Layers, Rank};
use super::resolve::switch;
use crate::model::{AgentChoice, AgentKind, BuiltInAgent, Result};

const SMART_MODEL: &str = "gpt-6-astra";
const SMART_EFFORT: &str = "high";

enum Named {
    BuiltIn(AgentKind),
    Command(String),
}

/// The workers' agent and the review agent.
pub fn choose_agents(layers: &Layers) -> Result<(AgentChoice, AgentChoice)> {
    let worker = match named(layers, "agent", "agent_cmd")? {
        Some(Named::Command(command)) => AgentChoice::Command(command),
        Some(Named::BuiltIn(kind)) => built_in(layers, kind, true)?,
        None => built_in(layers, first_installed(layers), true)?,
    };
    let reviewer = match named(layers, "review_agent", "review_agent_cmd")? {
        Some(Named::Command(command)) => AgentChoice::Command(command),
        Some(Named::BuiltIn(kind)) => built_in(layers, kind, worker.name() == kind.name())?,
        None => worker.clone(),
    };
    Ok((worker, reviewer))
}

/// A name and a command compete like two values of one setting.
fn named(layers: &Layers, name: &str, command: &str) -> Result<Option<Named>> {
    let kind = layers.read(name, |text| {
        let known = AgentKind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        known.ok_or("codex or claude, or any other program with --agent-cmd")
    })?;
    let command = layers.get(command).filter(|command| {
        !command.text.trim().is_empty() && layers.get(name).is_none_or(|name| name.rank <= command.rank)
    });
    Ok(command.map(|command| Named::Command(command.text.clone())).or(kind.map(Named::BuiltIn)))
}

fn first_installed(layers: &Layers) -> AgentKind {
    let installed =
        |kind: &AgentKind| own(layers, *kind, "BIN").is_some() || which::which(kind.name()).is_ok();
    AgentKind::ALL.into_iter().find(installed).unwrap_or(AgentKind::Codex)
}

/// One of the agent's own variables, such as `CODEX_MODEL`.
fn own<'a>(layers: &'a Layers, kind: AgentKind, suffix: &str) -> Option<&'a Given> {
    layers.get(&format!("{}_{suffix}", kind.name().to_uppercase()))
}

fn built_in(layers: &Layers, kind: AgentKind, is_workers_agent: bool) -> Result<AgentChoice> {
    let is_codex = kind == AgentKind::Codex;
    let smart = layers.read("smart", switch)?.is_some_and(|on| on && is_codex);
    let smart_rank = layers.get("smart").filter(|_| smart).map(|given| given.rank);
    // The strongest layer wins. Within one, the general setting beats the preset, which beats the agent's own.
    let pick = |general: Option<&Given>, suffix: &str, preset: &str| {
        let preset = own(layers, kind, &format!("SMART_{suffix}")).map_or(preset, |given| &given.text);
        let ranked = |given: &Given| (given.rank, given.text.clone());
        [
            own(layers, kind, suffix).map(ranked),
            smart_rank.map(|rank| (rank, preset.to_owned())),
            general.map(ranked),
        ]
        .into_iter()
        .flatten()
        .max_by_key(|(rank, _): &(Rank, String)| *rank)
        .map(|(_, text)| text)
        .filter(|text| !text.is_empty())
    };
    let program = PathBuf::from(own(layers, kind, "BIN").map_or(kind.name(), |given| &given.text));
    Ok(AgentChoice::BuiltIn(BuiltInAgent {
        kind,
        // Agents start in a workspace, where a relative path would mean something else.
        program: if program.components().count() > 1 {
            std::path::absolute(&program).unwrap_or(program)
        } else {
            program
        },
        model: pick(layers.get("model").filter(|_| is_workers_agent), "MODEL", SMART_MODEL),
        effort: pick(layers.get("effort"), "REASONING_EFFORT", SMART_EFFORT),
        sandboxed: is_codex && layers.read("CODEX_YOLO", switch)? == Some(false),
    }))
}
