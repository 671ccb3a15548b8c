//! What the settings need of this machine. A start refuses to go without it, so that it is not missed in the middle of the night.

use crate::model::{Agents, Problem, Result, RunSettings, Settings, Terms, text};

/// Where the user has named an agent, its first call says what is wrong with it.
pub fn require_agent(settings: &Settings, terms: &Terms) -> Result<()> {
    let is_detected =
        terms.settings().agent.is_none() && terms.settings().agent_cmd.is_none() && settings.runner.is_none();
    if is_detected && !settings.known_agents.iter().any(|known| known.is_present) {
        let names = text::list(settings.known_agents.iter().map(|known| &known.agent.name));
        return Err(Problem::new(
            format!("no coding agent is installed: none of {names} is on PATH"),
            "Install a coding agent (`npm install -g @openai/codex` or `@anthropic-ai/claude-code`) and log in, \
             or name any command with --agent-cmd. `looper demo` needs none.",
        ));
    }
    Ok(())
}

pub fn require_programs(settings: &Settings, terms: &Terms) -> Result<()> {
    let agents = Agents::of(terms, &settings.known_agents);
    if let Some(fallback) =
        agents.fallback.as_ref().filter(|fallback| !agents.usable_names().contains(fallback))
    {
        return Err(Problem::new(
            format!("the fallback agent {fallback} is not installed"),
            "Install it, or choose another.",
        ));
    }
    if let Some(stronger) =
        agents.escalations.iter().find(|agent| !agents.usable_names().contains(&agent.name()))
    {
        return Err(Problem::new(
            format!("escalate names {}, which is not installed", stronger.name()),
            "Install it, or choose another.",
        ));
    }
    // A relative path is one in the workspace, and a node has programs of its own.
    for agent in
        agents.in_use().iter().filter(|agent| agent.name().is_acp() && settings.runners().agents.is_none())
    {
        let program =
            agent.command().and_then(|command| shell_words::split(command).ok()?.into_iter().next());
        let is_missing =
            |name: &String| (name.starts_with('/') || !name.contains('/')) && which::which(name).is_err();
        if let Some(program) = program.filter(is_missing) {
            return Err(Problem::new(
                format!("there is no program {program:?} for an agent"),
                "What follows `acp:` is the command that starts the agent. Install it, or correct that.",
            ));
        }
    }
    if let Some(hook) = settings.hook.as_ref().filter(|hook| which::which(hook).is_err()) {
        return Err(Problem::new(
            format!("the hook {} is not an executable file", hook.display()),
            "Name one program, with no arguments, and make it executable with `chmod +x`.",
        ));
    }
    Ok(())
}

pub fn require_writable_folders(terms: &RunSettings) -> Result<()> {
    match terms.sandbox_writable.iter().find(|path| terms.sandbox.is_on() && !path.exists()) {
        Some(missing) => Err(Problem::new(
            format!("sandbox_writable names {}, which does not exist", missing.display()),
            "Create it, or take it off the list.",
        )),
        None => Ok(()),
    }
}
