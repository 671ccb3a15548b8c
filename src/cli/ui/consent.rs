//! Questions for a person at a terminal. Before agents first run in a repository, they are told what those may do.

use std::io::{IsTerminal, stderr, stdin};

use super::output;
use crate::git::Repository;
use crate::model::{Context, Problem, Result, Settings, State, Terms};

/// Returns whether the user has agreed just now.
pub fn ask_once(
    repository: Option<&Repository>,
    state: &State,
    settings: &Settings,
    terms: &Terms,
) -> Result<bool> {
    let home = repository.map(Repository::home).transpose()?;
    let is_known = home.is_some_and(|home| state.consents.contains(&home.repository));

    if is_known || settings.yes || !stdin().is_terminal() || !stderr().is_terminal() {
        return Ok(settings.yes);
    }
    let reach = match terms.settings().sandbox.is_on() {
        true => {
            "In the sandbox they can write only to their workspaces and cannot read your keys. They can read your other files and reach the network."
        }
        false => "The sandbox is off, so they can do all that you can.",
    };
    output::note(format_args!(
        "Agents will run with their permission prompts off.\n{reach}\nGo on? You are asked once for this repository. [y/N]"
    ));
    read_yes()?
        .then_some(true)
        .ok_or_else(|| Problem::new("not confirmed, so nothing was started", "Answer y, or pass --yes."))
}

/// With no terminal, the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !stdin().is_terminal() || !stderr().is_terminal() {
        return Ok(false);
    }
    output::note(format_args!("{question} [y/N]"));
    read_yes()
}

fn read_yes() -> Result<bool> {
    let mut answer = String::new();
    stdin().read_line(&mut answer).cannot("read your answer")?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}
