//! Questions for a person at a terminal. Before agents first run in a repository, they are told what those may do.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::atomic::{AtomicBool, Ordering};

use super::output;
use crate::git::Repository;
use crate::model::{Context, ExitReason, Problem, Result, Settings, State, Terms};
use crate::process::on_interrupt;

/// Whether the user has yet to agree, and is there to be asked.
pub fn is_due(repository: Option<&Repository>, state: &State, settings: &Settings) -> Result<bool> {
    let home = repository.map(Repository::home).transpose()?;
    let is_known = home.is_some_and(|home| state.consents.contains(&home.repository));
    Ok(!is_known && !settings.yes && stdin().is_terminal() && stderr().is_terminal())
}

/// Returns whether the user has agreed just now.
pub fn ask_once(
    repository: Option<&Repository>,
    state: &State,
    settings: &Settings,
    terms: &Terms,
) -> Result<bool> {
    if !is_due(repository, state, settings)? {
        return Ok(settings.yes);
    }
    let warning = warning(terms.settings().sandbox.is_on());
    output::note(format_args!("{warning}\nGo on? You are asked once for this repository. [y/N]"));
    read_yes()?.then_some(true).ok_or_else(|| {
        Problem::new(
            "not confirmed, so no work was started",
            "Answer y, or pass --yes. Any plan is kept, and you can edit it first.",
        )
    })
}

pub fn warning(has_sandbox: bool) -> String {
    let reach = match has_sandbox {
        true => {
            "In the sandbox they can write only to their workspaces and cannot read your keys. They can read your other files and reach the network."
        }
        false => "The sandbox is off, so they can do all that you can.",
    };
    format!("Agents will run with their permission prompts off.\n{reach}")
}

/// For a question after a controller has run in this process, whose handler would swallow Ctrl-C.
pub fn interruptibly<T>(ask: impl FnOnce() -> Result<T>) -> Result<T> {
    static IS_ASKING: AtomicBool = AtomicBool::new(true);
    let leave = || {
        if IS_ASKING.load(Ordering::Relaxed) {
            std::process::exit(ExitReason::Cancelled.exit_code().into());
        }
    };
    on_interrupt(leave).cannot("listen for signals")?;
    let answer = ask();
    IS_ASKING.store(false, Ordering::Relaxed);
    answer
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
