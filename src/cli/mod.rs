//! The command line. `commands` has a file for each command, `ui` has what they print, and the rest is shared by them.

mod background;
mod billing;
mod commands;
mod criteria;
mod dashboard_requests;
mod flags;
mod forge;
mod help;
mod landed;
mod launch;
mod plans;
mod prerequisites;
mod project;
mod request;
mod run_choice;
mod standalone;
mod terms;
mod trace;
mod ui;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::commands::git::{audit, forget, gc, hooks, land, prove, pull, push, restore, undo};
use self::commands::reports::{diff, doctor, events, inspect, ls, report, status, tail};
use self::commands::running::{demo, objective, run, start, tui, wait, web};
use self::commands::setup::{completions, config, import, init, plan, skills};
use self::commands::steering::{add, redo, schedule, steer};
use self::ui::output;
use crate::model::{Build, Context, Result};
use crate::process;

/// Looper runs coding agents unattended. It plans tasks from your PROJECT.md, runs your checks itself, and
/// delivers only the work that has passed them.
#[derive(Parser)]
#[command(
    name = "looper",
    version,
    disable_version_flag = true,
    args_override_self = true,
    max_term_width = 110
)]
#[command(
    after_help = "Exit codes: 0 finished, 1 failure or invalid input, 2 waits for you, 130 interrupted."
)]
struct Looper {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long = background::FLAG, hide = true)]
    detached: bool,
    /// Print the version
    #[arg(long, short = 'V')]
    version: bool,
    /// With --version, print it as JSON
    #[arg(long, requires = "version")]
    json: bool,
    #[command(flatten)]
    run: run::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Plan tasks and work through them; plain `looper` does the same
    Run(run::Arguments),
    /// Run in the background, so that you can close the terminal
    Start(start::Arguments),
    /// Make one change, and deliver it on a branch or as a pull request
    Do(objective::Arguments),
    /// Have work start when idle, on a timer, or when something changes
    Schedule(schedule::Arguments),
    /// Wait until the run is complete or needs you, and exit with its code
    Wait,
    #[command(flatten)]
    Steer(steer::Command),
    /// Add a task, or a file of requirements, to the run
    Add(add::Arguments),
    /// Send a finished task back, to be reworked as your feedback asks
    Redo(redo::Arguments),
    /// Show what was done, with its proof, what is left and what it cost
    Report(report::Arguments),
    /// Show where the run stands and what needs you
    Status(status::Arguments),
    /// Run, watch and steer in a terminal dashboard
    Tui(tui::Arguments),
    /// Watch and steer the run from a browser
    Web(web::Arguments),
    /// Show everything about one task
    Inspect(inspect::Arguments),
    /// Show the latest events, or a task's output
    Tail(tail::Arguments),
    /// List the tasks of the task file
    Ls(ls::Arguments),
    /// Print the run's events, or follow them
    Events(events::Arguments),
    /// Show the changes of the whole run, or of one task
    Diff(diff::Arguments),
    /// Commit the finished work to your branch, one commit for each task
    Land(land::Arguments),
    /// Take back one task's work if the checks pass without it, and block the task
    Undo(undo::Arguments),
    /// Write the finished work and the task file back into the working directory
    Restore(restore::Arguments),
    /// Send the run to another repository
    Push(push::Arguments),
    /// Take a run from another repository
    Pull(pull::Arguments),
    /// Run the tests to show that commits did their work and weakened no test
    Prove(prove::Arguments),
    /// Confirm that the journal is undamaged, and that every task's commit passed its checks
    Audit(audit::Arguments),
    /// Look for anything that would keep a run from working
    Doctor(doctor::Arguments),
    /// Free disk space: delete old logs, finished attempts and idle workspaces
    Gc(gc::Arguments),
    /// Add or remove Looper's optional git hooks
    #[command(subcommand)]
    Hooks(hooks::Command),
    /// Remove every trace of Looper from this repository
    Forget,
    /// Propose the project's setup, check and agent, and start a PROJECT.md
    Init(init::Arguments),
    /// Write a Markdown plan together with an agent
    Plan(plan::Arguments),
    /// Convert another tool's backlog, or a checklist, to to-do.json
    Import(import::Arguments),
    /// Show the settings and where each came from, or set one
    Config(config::Arguments),
    /// Teach Claude Code and Codex to explain a run and to write a task file
    #[command(subcommand)]
    Skills(skills::Command),
    /// Print shell completions, or write the man pages
    Completions(completions::Arguments),
    /// Show a whole run with a scripted agent; needs no account or network
    Demo(demo::Arguments),
    /// List every setting
    // A command, so that `looper help settings` finds it.
    #[command(hide = true)]
    Settings,
}

/// The whole program: reads the process's arguments and returns its exit code.
pub fn main() -> ExitCode {
    commands::running::service::abort_after_panic(run_program)
}

fn run_program() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::GUARDIAN_ARGUMENT) {
        return if process::guard().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::SWEEPER_ARGUMENT) {
        process::sweep();
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::TRIAL_ARGUMENT) {
        return if process::try_forbidden_things().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if std::env::args_os().nth(1).is_some_and(|argument| argument == process::ACP_ARGUMENT) {
        let options = std::env::args_os().nth(2).unwrap_or_default();
        let ended = crate::agent::run_acp_client(&options.to_string_lossy());
        return ended.inspect_err(output::error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    // After the guardian, which is never traced: its stderr is the lock file of its workspace.
    if let Err(problem) = trace::init() {
        output::error(&problem);
        return ExitCode::FAILURE;
    }
    if std::env::args_os().nth(1).is_some_and(|argument| argument == crate::runner::NODE_ARGUMENT) {
        return crate::node::serve()
            .inspect_err(output::error)
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    let arguments = flags::arguments(&definitions);
    let Ok(matches) = definitions().try_get_matches_from(&arguments) else {
        return print_help_or_mistake(&arguments);
    };
    dispatch(&matches).unwrap_or_else(|problem| {
        output::error(&problem);
        ExitCode::FAILURE
    })
}

fn definitions() -> clap::Command {
    flags::add_settings(Looper::command())
}

/// For arguments that name nothing to run. The help is put together only here, so that no other start pays for it.
fn print_help_or_mistake(arguments: &[OsString]) -> ExitCode {
    // In `looper log -f`, the mistake is not the flag.
    let first_word = arguments.iter().skip(1).find(|word| *word != "help");
    if let Some(Err(problem)) = first_word.map(|word| require_known(word.as_ref())) {
        output::error(&problem);
        return ExitCode::FAILURE;
    }
    let parsed = help::shorten(help::add_examples(definitions())).try_get_matches_from(arguments);
    let _ = parsed.as_ref().map_err(clap::Error::print);
    // Not clap's 2, which means here that the run waits for the operator.
    if parsed.is_err_and(|error| !error.use_stderr()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Refuses a word that is no flag or command, and cannot be meant as a task file.
fn require_known(word: &Path) -> Result<()> {
    let looper = definitions();
    let is_known =
        word.to_string_lossy().starts_with('-') || word == "help" || looper.find_subcommand(word).is_some();
    if is_known { Ok(()) } else { help::refuse_unknown_command(word, &looper) }
}

fn dispatch(matches: &clap::ArgMatches) -> Result<ExitCode> {
    let Looper { command, run, detached, version, json } =
        Looper::from_arg_matches(matches).cannot("read the arguments")?;
    if version {
        let build = Build::current();
        if json {
            output::json(&build)?
        } else {
            output::result(format_args!("looper {build}"))
        }
        return Ok(ExitCode::SUCCESS);
    }
    let flags = flags::given(matches);
    let Some(command) = command else {
        run.task_file.as_deref().map_or(Ok(()), require_known)?;
        return run::run(run, &flags);
    };
    match command {
        Command::Run(arguments) => return run::run(arguments.or(run), &flags),
        Command::Start(arguments) if detached => {
            return background::detach_from_terminal().and_then(|()| run::run(arguments.run.or(run), &flags));
        }
        Command::Start(arguments) => return start::run(arguments, run, &flags),
        Command::Do(arguments) => return objective::run(&arguments, &flags, detached),
        Command::Tui(arguments) => return tui::run(arguments, run, &flags),
        Command::Web(arguments) => return web::run(arguments, &flags),
        Command::Wait => return wait::run(),
        Command::Demo(arguments) => return demo::run(&arguments, &flags),
        Command::Audit(arguments) => return audit::run(&arguments, &flags),
        Command::Prove(arguments) => return prove::run(&arguments, &flags),
        Command::Doctor(arguments) => return doctor::run(&arguments, &flags),
        Command::Steer(command) => steer::run(command, &flags),
        Command::Add(arguments) => add::run(arguments, &flags),
        Command::Redo(arguments) => redo::run(arguments, &flags),
        Command::Report(arguments) => report::run(&arguments),
        Command::Status(arguments) => status::run(&arguments),
        Command::Inspect(arguments) => inspect::run(arguments),
        Command::Tail(arguments) => tail::run(arguments, &flags),
        Command::Init(arguments) => init::run(&arguments, &flags),
        Command::Plan(arguments) => plan::run(&arguments, &flags),
        Command::Import(arguments) => import::run(&arguments),
        Command::Config(arguments) => config::run(&arguments, &flags),
        Command::Schedule(arguments) => schedule::run(arguments, &flags),
        Command::Skills(command) => skills::run(&command),
        Command::Ls(arguments) => ls::run(&arguments, &flags),
        Command::Events(arguments) => events::run(&arguments, &flags),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Land(arguments) => land::run(&arguments, &flags),
        Command::Undo(arguments) => undo::run(arguments, &flags),
        Command::Restore(arguments) => restore::run(&arguments, &flags),
        Command::Push(arguments) => push::run(&arguments, &flags),
        Command::Pull(arguments) => pull::run(&arguments, &flags),
        Command::Gc(arguments) => gc::run(&arguments, &flags),
        Command::Hooks(command) => hooks::run(&command, &flags),
        Command::Forget => forget::run(&flags),
        Command::Settings => {
            help::print_settings();
            Ok(())
        }
        Command::Completions(arguments) => completions::run(&arguments, help::add_examples(definitions())),
    }?;
    Ok(ExitCode::SUCCESS)
}
