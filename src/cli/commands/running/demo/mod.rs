//! `looper demo`: the real controller on a sample project, with a script in the agent's place.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::tui;
use crate::cli::launch::Launch;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::cli::ui::report::{self, Style};
use crate::config::{self, Flags};
use crate::controller::Start;
use crate::engine::StartOptions;
use crate::git::Repository;
use crate::model::{Context, Location, Problem, ProjectPath, Result, State, WebUi};

const FILES: &[(&str, &str)] = &[
    ("PROJECT.md", include_str!("project/PROJECT.md")),
    ("looper.toml", include_str!("project/looper.toml")),
    ("scripted-agent.sh", include_str!("project/scripted-agent.sh")),
    ("check.sh", include_str!("project/check.sh")),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// A new or empty folder for the sample project [default: a new temporary one]
    dir: Option<PathBuf>,
    /// Show it in the terminal dashboard
    #[arg(long)]
    tui: bool,
    /// Show it in the web dashboard, until Ctrl-C
    #[arg(long, conflicts_with = "tui")]
    web: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    arguments.tui.then(tui::require_terminal).transpose()?;
    let temporary = |prefix| tempfile::TempDir::with_prefix(prefix).cannot("create a temporary folder");
    let root = match &arguments.dir {
        Some(given) => empty_folder(given)?,
        None => temporary("looper-demo-")?.keep(),
    };
    for (name, content) in FILES {
        fs::write(root.join(name), content).cannot_at("write into", &root)?;
    }
    let repository = Repository::create_sample(&root, "Describe the converter")?;

    let workspaces = temporary("looper-demo-runtime-")?;
    let project = Project { root: root.clone(), folder: None, repository: Some(repository.clone()) };
    // The user's own settings are left out, since they could name a real agent.
    let layers = project
        .no_layers()
        .with_project_files(|path| fs::read(root.join(path.as_ref())).map(Some).cannot_at("read", &root))?;
    let (mut settings, mut offer) =
        (config::settings(&layers)?, offer::read(&project, &layers, &State::default())?);
    settings.runtime_parent = workspaces.path().to_owned();
    settings.web_ui = if arguments.web { WebUi::On } else { WebUi::Off };
    let is_watched = arguments.tui || arguments.web;
    let (folder, pace) = (root.to_string_lossy(), if is_watched { " slowly" } else { "" });
    let folder = shell_words::quote(&folder);
    offer = offer.with_flag("agent_cmd", &format!("bash scripted-agent.sh {folder}{pace}"));
    if let Some(choice) = flags.get("sandbox") {
        config::require_valid(config::definition_of("sandbox")?, &choice.as_str().into(), "--sandbox", &[])?;
        offer = offer.with_flag("sandbox", choice);
    }
    let options = StartOptions { once: !is_watched, offer: Some(offer), ..StartOptions::default() };

    output::note(format_args!(
        "This demo builds a temperature converter in {}.\n\
         The agent is scripted, so no model, account or network is used. Everything else is the real Looper.\n\
         The agent misbehaves on purpose: in T001 it writes outside its workspace, and in T002 it claims that\n\
         failing tests pass, and then loosens a test.\n",
        root.display()
    ));
    let location = Location { task_file: ProjectPath::default_task_file(), folder: None };
    let mut launch = Launch { repository, start: Start { location, settings, options } };
    if arguments.tui {
        let code = tui::run_with_dashboard(launch)?;
        return print_report(&project).map(|()| code);
    }
    let (exit, state) = launch.run_without_summary()?;
    if !state.is_fulfilled() {
        return launch.print_summary(&exit, &state);
    }
    print_report(&project).map(|()| exit.reason.exit_code().into())
}

/// Prints nothing unless the run is complete.
fn print_report(project: &Project) -> Result<()> {
    let state = project.state()?;
    let Some(run) = state.current_run().filter(|run| run.is_complete()) else { return Ok(()) };
    output::result(format_args!(
        "\nThe whole run is plain git data. To look around:\n\n  \
         cd {}\n  \
         looper inspect T002\n  \
         git log --oneline refs/looper/journal\n  \
         git log --first-parent --notes=looper --stat HEAD..refs/looper/accepted\n\n\
         This is what `looper report` shows there:\n\n{}",
        shell_words::quote(&project.root.to_string_lossy()),
        report::render(&project.observer()?.report(&run.id)?.0, Style::Terminal)
    ));
    Ok(())
}

fn empty_folder(path: &Path) -> Result<PathBuf> {
    fs::create_dir_all(path).cannot_at("create", path)?;
    if fs::read_dir(path).cannot_at("read", path)?.next().is_some() {
        return Err(Problem::new(format!("{} is not empty", path.display()), "Name a new folder, or none."));
    }
    path.canonicalize().cannot_at("read", path)
}
