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
    ("do", &["fix"]),
    ("gc", &["clean", "prune"]),
    ("init", &["new", "setup"]),
    ("--version", &["version"]),
];

pub fn refuse_unknown_command(word: &Path, looper: &Command) -> Result<()> {
    let (typed, path) = (word.to_string_lossy(), project::as_typed(word));
    let by_other_name = OTHER_NAMES.iter().find(|(_, names)| names.contains(&&*typed.to_lowercase()));
    let is_sentence = typed.contains(' ');
    // Many projects have a `log` folder or a `test` script, and nobody means to have that planned.
    if by_other_name.is_none() && (path.exists() || (word.extension().is_some() && !is_sentence)) {
        return Ok(());
    }
    let commands = looper.get_subcommands().map(Command::get_name);
    let guess = match by_other_name.map(|(command, _)| *command).or_else(|| text::nearest(&typed, commands)) {
        _ if is_sentence => "To ask for one change, put `do` before it. ".to_owned(),
        Some(command) => format!("Did you mean `looper {command}`? "),
        None => String::new(),
    };
    let for_the_file =
        if path.exists() { format!("To take it as a plan, write `./{typed}`. ") } else { String::new() };
    Err(Problem::new(
        format!("{typed} is neither a command nor a task file"),
        format!("{guess}{for_the_file}`looper --help` lists the commands."),
    ))
}
