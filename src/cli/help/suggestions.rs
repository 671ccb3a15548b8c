//! A word that is no command is parsed as the name of a task file, so typing mistakes and guesses arrive here.

use std::path::Path;

use clap::Command;

use crate::cli::project;
use crate::model::{Problem, Result, text};

/// Looper's commands, each with what other tools call it.
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("tail", &["log", "logs", "follow", "output"]),
    ("events", &["history", "journal"]),
    ("report", &["review", "summary", "results", "cost"]),
    ("land", &["commit", "merge", "apply", "accept"]),
    ("ls", &["list"]),
    ("inspect", &["show", "describe", "info"]),
    ("status", &["ps", "state"]),
    ("tui", &["watch", "dashboard", "ui", "attach"]),
    ("stop", &["kill", "abort", "quit"]),
    ("resume", &["continue"]),
    ("requeue", &["retry", "reopen"]),
    ("undo", &["revert", "rollback"]),
    ("cancel", &["remove", "rm", "delete"]),
    ("prove", &["verify", "check", "test"]),
    ("gc", &["clean", "prune"]),
    ("init", &["new", "setup"]),
    ("--version", &["version"]),
];

pub fn refuse_unknown_command(word: &Path, looper: &Command) -> Result<()> {
    let (typed, path) = (word.to_string_lossy(), project::as_typed(word));
    let by_other_name = OTHER_NAMES.iter().find(|(_, names)| names.contains(&&*typed.to_lowercase()));
    // Many projects have a folder called `log` or `test`, and nobody means to have that planned.
    let may_be_a_plan = path.is_file() || (path.exists() && by_other_name.is_none());
    let has_extension =
        word.extension().is_some_and(|end| !end.is_empty() && !end.as_encoded_bytes().contains(&b' '));
    if may_be_a_plan || has_extension {
        return Ok(());
    }
    let commands = looper.get_subcommands().map(Command::get_name);
    let guess = match by_other_name.map(|(command, _)| *command) {
        None if typed.contains(' ') => "To ask for one change, put `do` before it. ".to_owned(),
        known => known
            .or_else(|| text::nearest(&typed, commands))
            .map(|command| format!("Did you mean `looper {command}`? "))
            .unwrap_or_default(),
    };
    Err(Problem::new(
        format!("{typed} is neither a command nor a task file"),
        format!("{guess}`looper --help` lists the commands."),
    ))
}
