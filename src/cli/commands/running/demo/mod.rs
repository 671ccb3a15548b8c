//! `looper demo`: the real controller on a sample project, with a script in the agent's place.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::tui;
use crate::cli::launch::Launch;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::{self};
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

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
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
    if is_watched {
        offer = offer.with_flag("agent_cmd", "bash scripted-agent.sh slowly");
    }
    let options = StartOptions { once: !is_watched, offer: Some(offer), ..StartOptions::default() };

    output::note(format_args!(
        "Demo in {}\n\
         The agent is scripted: scripted-agent.sh gives fixed answers, one of them wrong on purpose.\n\
         No model, account or network is used. Everything else is the real Looper.\n",
        root.display()
    ));
    let control = if arguments.tui { tui::run_with_dashboard } else { Launch::run };
    let code = control(Launch {
        repository,
        start: Start {
            location: Location { task_file: ProjectPath::default_task_file(), folder: None },
            settings,
            options,
        },
    })?;
    if code == ExitCode::SUCCESS {
        output::result(format_args!(
            "\nThe whole run is plain git data. Try:\n\n  \
             cd {}\n  \
             git log --oneline refs/looper/journal\n  \
             git log --first-parent --notes=looper --stat HEAD..refs/looper/accepted\n  \
             git log --oneline --graph --glob=refs/looper/attempts",
            shell_words::quote(&root.to_string_lossy())
        ));
    }
    Ok(code)
}

fn empty_folder(path: &Path) -> Result<PathBuf> {
    fs::create_dir_all(path).cannot_at("create", path)?;
    if fs::read_dir(path).cannot_at("read", path)?.next().is_some() {
        return Err(Problem::new(format!("{} is not empty", path.display()), "Name a new folder, or none."));
    }
    path.canonicalize().cannot_at("read", path)
}
