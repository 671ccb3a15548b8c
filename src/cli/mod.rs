//! Arguments and printing, with a file for each command.

mod demo;
mod dry_run;
mod events;
mod flags;
mod ls;
mod output;
mod progress;
mod project;
mod run;
mod status;
mod summary;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::{Context, Result};
use crate::process;

/// Runs coding agents unattended, and publishes only the exact tree that passed the checks.
/// Write what you want in PROJECT.md and run `looper`. With no command, it is `looper run`.
#[derive(Parser)]
#[command(name = "looper", version, args_override_self = true, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 finished, 1 failure or invalid input, 2 waits for you, 130 interrupted."
)]
struct Looper {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Plan, work, check and publish (the default)
    Run(run::Arguments),
    /// Show where the run stands and what needs you
    Status(status::Arguments),
    /// List the tasks of the task file
    Ls(ls::Arguments),
    /// Print the journal
    Events(events::Arguments),
    /// Run a small sample project with a scripted agent; needs no account or network
    Demo(demo::Arguments),
}

/// The whole program: reads the process's arguments and returns its exit code.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::GUARDIAN_ARGUMENT) {
        return if process::guard().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let matches = match flags::add_settings(Looper::command()).try_get_matches() {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            // Not clap's 2, which means here that the run waits for the operator.
            return if error.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    dispatch(&matches).unwrap_or_else(|problem| {
        output::error(&problem);
        ExitCode::FAILURE
    })
}

fn dispatch(matches: &clap::ArgMatches) -> Result<ExitCode> {
    let Looper { command, run } = Looper::from_arg_matches(matches).cannot("read the arguments")?;
    let flags = flags::given(matches);
    match command {
        None => run::run(run, &flags),
        Some(Command::Run(arguments)) => run::run(arguments.or(run), &flags),
        Some(Command::Demo(arguments)) => demo::run(&arguments),
        Some(Command::Status(arguments)) => status::run(&arguments).map(|()| ExitCode::SUCCESS),
        Some(Command::Ls(arguments)) => ls::run(&arguments, &flags).map(|()| ExitCode::SUCCESS),
        Some(Command::Events(arguments)) => events::run(&arguments).map(|()| ExitCode::SUCCESS),
    }
}
