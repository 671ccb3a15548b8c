//! Before agents first run in a repository, a person at a terminal is told what they may do.

use std::io::{IsTerminal, stderr, stdin};

use super::output;
use super::project::Project;
use crate::model::{Context, Problem, Result, Settings, State};

pub fn ask_once(project: &Project, state: &State, settings: &mut Settings) -> Result<()> {
    let home = project.repository.as_ref().map(|repository| repository.home()).transpose()?;
    let is_known = home.is_some_and(|home| state.consents.contains(&home.repository));
    settings.policy.has_consent = settings.yes;
    if is_known || settings.yes || !stdin().is_terminal() || !stderr().is_terminal() {
        return Ok(());
    }
    let reach = match settings.sandbox {
        Some(_) => {
            "In the sandbox they can write only their workspaces, but can read your files and reach the network."
        }
        None => {
            "They work in copies of the project, but can run any command that you can; --sandbox confines them."
        }
    };
    output::note(format_args!(
        "Agents will run with their permission prompts off.\n{reach}\nGo on? You are asked once for this repository. [y/N]"
    ));
    let mut answer = String::new();
    stdin().read_line(&mut answer).cannot("read your answer")?;
    settings.policy.has_consent = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    settings
        .policy
        .has_consent
        .then_some(())
        .ok_or_else(|| Problem::new("not confirmed, so nothing was started", "Answer y, or pass --yes."))
}
