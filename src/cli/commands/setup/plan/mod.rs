//! `looper plan`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::agent;
use crate::backlog;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{AgentChoice, Agents, Context, Problem, Result, Settings, is_markdown, text};

const EXAMPLE: &str = include_str!("example.md");
const OTHER_WAYS: &str =
    "Name an interactive command with --planning-cmd, or start from `looper plan --example`.";

#[derive(clap::Args)]
pub struct Arguments {
    /// The plan to write or revise
    #[arg(default_value = "PLAN.md")]
    file: PathBuf,
    /// Print an example, and open no agent
    #[arg(long, conflicts_with = "file")]
    example: bool,
}

pub fn run(Arguments { file, example }: &Arguments, flags: &Flags) -> Result<()> {
    if *example {
        output::result(EXAMPLE.trim_end());
        return Ok(());
    }
    let name = file.display().to_string();
    if !is_markdown(&name) {
        return Err(Problem::new(
            format!("{name} would not be read as a plan"),
            "Give it a name that ends in .md.",
        ));
    }
    let message = include_str!("prompt.md").replace("{file}", &name) + EXAMPLE;
    let mut message_file = tempfile::NamedTempFile::new().cannot("create a temporary file")?;
    message_file.write_all(message.as_bytes()).cannot("write a temporary file")?;
    let project = Project::here()?;
    let settings = project.settings(flags)?;
    let worker = Agents::of(&offer::of_next_start(&project, flags)?.0, &settings.known_agents).worker;
    let mut command = command(&settings, &worker, &message, message_file.path())?;
    command.env("LOOPER_PLAN_FILE", file).env("LOOPER_PROMPT_FILE", message_file.path());

    // Ctrl-C is the agent's to deal with. Unlike ignoring it, a handler is not inherited.
    crate::runtime::on_signals(&[tokio::signal::unix::SignalKind::interrupt()], || true)?;
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .map_err(|error| Problem::new(format!("cannot launch `{program}`: {error}"), OTHER_WAYS))?;
    let bytes = backlog::read(file).map_err(|_| {
        Problem::new(format!("the agent ended ({status}) without writing {name}"), OTHER_WAYS)
    })?;
    if !status.success() {
        return Err(Problem::new(
            format!("the agent failed ({status})"),
            format!("See whether {name} is as you want it."),
        ));
    }
    let tasks = backlog::from_text(&name, &backlog::decode(&name, &bytes)?)?.tasks;
    let typed = text::one_line(&text::as_argument(&name));
    output::result(format_args!(
        "{} has {}. `looper {typed}` runs it.",
        text::one_line(&name),
        text::count(tasks.len(), "task")
    ));
    Ok(())
}

fn command(settings: &Settings, worker: &AgentChoice, message: &str, message_file: &Path) -> Result<Command> {
    let refuse = |why: &str| Problem::new(why, OTHER_WAYS);
    let (program, arguments) = match (&settings.planning_cmd, worker) {
        (Some(given), _) => {
            let script = [("{prompt}", r#""$1""#), ("{prompt_file}", r#""$2""#)].iter().fold(
                given.clone(),
                |script, (word, argument)| {
                    ["\"", "'", ""].iter().fold(script, |script, quote| {
                        script.replace(&format!("{quote}{word}{quote}"), argument)
                    })
                },
            );
            let script = if script == *given { script + r#" "$1""# } else { script };
            let words =
                ["-c", &script, "looper plan", message, &message_file.to_string_lossy()].map(str::to_owned);
            ("bash".into(), words.into())
        }
        _ if !std::io::stdin().is_terminal() => {
            return Err(refuse("`looper plan` talks with you, and there is no terminal"));
        }
        (None, AgentChoice::BuiltIn(agent)) => {
            let arguments = agent::interactive(agent, message);
            (
                agent.program.clone(),
                arguments.ok_or_else(|| refuse(&format!("Looper cannot open {} for you", agent.name)))?,
            )
        }
        (None, AgentChoice::Command(_) | AgentChoice::Acp { .. }) => {
            return Err(refuse("the agent's command is for unattended calls"));
        }
    };
    let mut command = Command::new(program);
    command.args::<Vec<String>, _>(arguments);
    Ok(command)
}
