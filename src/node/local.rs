//! What a node finds out for itself: its name, its agents, and whether it can meet the settings.

use std::path::PathBuf;

use crate::model::{AgentChoice, BuiltInAgent, Result, RunSettings};
use crate::process::proven_backend;
use crate::runner::NodeSettings;

/// Slurm can have several nodes on one host.
pub fn name() -> String {
    std::env::var("SLURMD_NODENAME").unwrap_or_else(|_| crate::runtime::host_name())
}

/// The terms as they apply here: what was in the controller's home is looked for in this one. It fails if this machine
/// cannot meet them.
pub fn local_terms(mut terms: RunSettings, settings: &NodeSettings) -> Result<RunSettings> {
    if let Some((theirs, own)) = settings.controllers_home.as_ref().zip(std::env::home_dir()) {
        for folder in terms.sandbox_writable.iter_mut().chain(&mut terms.sandbox_readable) {
            *folder = folder.strip_prefix(theirs).map_or(folder.clone(), |rest| own.join(rest));
        }
    }
    crate::config::require_writable_folders(&terms)?;
    proven_backend(terms.sandbox, !terms.check_network)?;
    Ok(terms)
}

/// A node uses its own program and login.
pub fn local_agent(mut agent: AgentChoice) -> AgentChoice {
    if let AgentChoice::BuiltIn(BuiltInAgent { name, program, .. }) = &mut agent {
        let given = std::env::var_os(format!("{}_BIN", name.as_ref().to_uppercase()));
        *program = given.map_or_else(|| BuiltInAgent::named(name.clone()).program, PathBuf::from);
    }
    agent
}
