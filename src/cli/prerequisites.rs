//! Refuses a start that lacks an agent, a program, a runner or a sandbox which its run would need later.

use super::project::Project;
use crate::agent;
use crate::config;
use crate::git::{Committer, Repository, Scratch};
use crate::model::{AgentChoice, Agents, Problem, Result, Runners, Settings, Terms};
use crate::process;
use crate::runner;

pub fn require_all(project: &Project, settings: &Settings, terms: &Terms) -> Result<()> {
    require_for_terms(settings, terms)?;
    let state = project.state().unwrap_or_default();
    let has_backlog = project.root.join(project.usual_task_file(&state).as_ref()).exists()
        || project.directory().join("PROJECT.md").exists();
    if has_backlog
        || state.schedules.is_empty()
        || state.schedules.values().any(|schedule| schedule.definition.action.may_call_an_agent())
    {
        config::require_agent(settings, terms)?;
        require_accepted_user(settings, terms)?;
    }
    config::require_programs(settings, terms)?;
    runner::require_programs(settings.runners())
}

/// A runner's node may have another user.
fn require_accepted_user(settings: &Settings, terms: &Terms) -> Result<()> {
    let agents = Agents::of(terms, &settings.known_agents).in_use();
    agents.iter().filter(|_| settings.runners().agents.is_none()).try_for_each(|agent| match agent {
        AgentChoice::BuiltIn(agent) => agent::require_accepted_user(agent),
        _ => Ok(()),
    })
}

/// The part that also concerns a run which joins a controller that is running already.
pub fn require_for_terms(settings: &Settings, terms: &Terms) -> Result<()> {
    terms.require_complete(|_| true)?;
    let Runners { agents, checks } = settings.runners();
    // A runner's node looks for its own sandbox.
    if agents.is_none() || checks.is_none() {
        config::require_writable_folders(terms.settings())?;
        process::proven_backend(terms.settings().sandbox, !terms.settings().check_network)?;
    }
    Ok(())
}

/// A run on a branch signs its commits while nobody is there. A passphrase is better asked for now.
pub fn require_signing(repository: &Repository) -> Result<()> {
    let (scratch, _folder) = Scratch::temporary(repository)?;
    let committer = Committer::new(&scratch, true)?;
    if !committer.signs {
        return Ok(());
    }
    committer.commit(&scratch.objects().write_tree(None, [])?, &[], "Try the signature").map(drop).map_err(
        |problem| {
            Problem::new(
                format!("your commits are signed, and so are those of the branch, but {}", problem.cause),
                "Make sure that `git commit` works here, and start Looper again.",
            )
        },
    )
}
