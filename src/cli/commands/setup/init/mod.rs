//! `looper init`.

mod commands;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::backlog;
use crate::cli::project::Project;
use crate::cli::ui::{consent, output};
use crate::config::{self, Flags, Layers};
use crate::model::{Context, Problem, Result, SETTINGS_FILE, Settings, text};
use crate::workspace::usual_caches;

const STARTER: (&str, &str) = ("PROJECT.md", include_str!("PROJECT.md"));
pub const FILL_IN_THE_STARTER: &str = "Next: say in PROJECT.md what you want, and run `looper`.";

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write a progress.md, in which a schedule's agent keeps its notes
    #[arg(long)]
    progress: bool,
}

struct Proposal {
    setting: &'static str,
    value: toml::Value,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = project_in_this_folder()?;
    let layers = project.layers(flags)?;
    let settings = config::settings(&layers)?;
    let proposals = propose(&project, &layers, &settings)?;
    let has_own_file = Path::new(SETTINGS_FILE).exists();
    // A guess is only used if the user agrees to it, since the planner may not correct the user's commands.
    let is_accepted = !proposals.is_empty()
        && !has_own_file
        && (settings.yes || consent::confirm("Use these settings? If not, the planner finds the commands.")?);

    // Beside other requirements, a starter would only keep the run from starting.
    let mut documents = backlog::requirement_files(Path::new(".")).into_iter();
    let has_requirements = project.root.join(project.default_task_file().as_ref()).exists()
        || documents.any(|name| name != STARTER.0 && backlog::is_plainly_a_requirement(&name));
    if !has_requirements {
        create(STARTER.0, STARTER.1)?;
    }
    create(SETTINGS_FILE, &settings_file(&proposals, is_accepted))?;
    if arguments.progress {
        create("progress.md", include_str!("progress.md"))?;
    }
    match (proposals.is_empty() || is_accepted, has_own_file) {
        (true, _) => {}
        (false, true) => {
            output::result(format_args!("To use a proposed setting, copy its line into {SETTINGS_FILE}."))
        }
        (false, false) => output::result(format_args!(
            "The proposed settings are comments in {SETTINGS_FILE}. To use one, remove the # before it."
        )),
    }
    output::result("");
    output::result(if !has_agent(&layers) && !settings.known_agents.iter().any(|known| known.is_present) {
        "Next: install a coding agent, such as Codex or Claude Code, and run `looper doctor`."
    } else if refuse_starter(Path::new(".")).is_err() {
        FILL_IN_THE_STARTER
    } else {
        "Next: `looper --plan-only` shows what Looper would do with your requirements."
    });
    Ok(())
}

/// In a monorepo, this is how a folder becomes a project.
fn project_in_this_folder() -> Result<Project> {
    let directory = std::env::current_dir().cannot("find the current directory")?;
    let mut project = Project::nearest(&directory)?;
    let outer = project.directory().join(SETTINGS_FILE);
    if project.directory() != directory && outer.exists() {
        output::result(format_args!(
            "This folder becomes a project of its own. It does not use the commands or the agent of {}.\n",
            text::one_line(&outer.to_string_lossy())
        ));
    }
    project.folder = project.path_from_top(&directory);
    Ok(project)
}

fn is_ignored(project: &Project, path: &str) -> Result<bool> {
    let Some(repository) = &project.repository else {
        let rules = ignore::gitignore::Gitignore::new(".gitignore").0;
        return Ok(rules.matched(path.trim_end_matches('/'), path.ends_with('/')).is_ignore());
    };
    let from_top = project.folder.as_ref().map_or(path.to_owned(), |folder| format!("{folder}/{path}"));
    Ok(!repository.ignored_among(&[from_top.into()])?.is_empty())
}

/// Prints what suits the project, leaving out the settings that the user has given already.
fn propose(project: &Project, layers: &Layers, settings: &Settings) -> Result<Vec<Proposal>> {
    let show = |reason: String, values: Vec<(&'static str, Option<toml::Value>)>| {
        let open = values.into_iter().filter(|(setting, _)| !layers.has(setting));
        let proposals =
            Vec::from_iter(open.filter_map(|(setting, value)| Some(Proposal { setting, value: value? })));
        if !proposals.is_empty() {
            let lines: String = proposals.iter().map(|proposal| format!("  {}\n", proposal.line())).collect();
            output::result(format_args!("{reason}, Looper proposes:\n{lines}"));
        }
        proposals
    };
    let mut proposals = Vec::new();
    let (found, mut not_ignored) = (commands::guess(Path::new(".")), Vec::new());
    for path in found.iter().flat_map(|found| &found.writes) {
        not_ignored.extend((!is_ignored(project, path)?).then_some(*path));
    }
    match found {
        Some(found) if !not_ignored.is_empty() && !layers.has("verify") => output::result(format_args!(
            "Looper would propose `{}`, but git does not ignore what that leaves behind: {}\n\
             Add it to .gitignore. The planner will then choose the setup and the check.\n",
            found.verify,
            text::list(not_ignored)
        )),
        Some(_) if !not_ignored.is_empty() => {}
        Some(found) => proposals.extend(show(
            format!("Going by {}", found.source),
            vec![
                ("setup", found.setup.clone().map(Into::into)),
                ("verify", Some(found.verify.into())),
                (
                    "cache",
                    Some(usual_caches(Path::new("."), &found.setup.unwrap_or_default()))
                        .filter(|paths| !paths.is_empty())
                        .map(Into::into),
                ),
            ],
        )),
        None if layers.has("verify") => {}
        None => output::result(
            "Looper cannot tell how this project is tested, so the planner will find that out.\n",
        ),
    }
    if let Some(known) = settings.known_agents.iter().find(|known| known.is_present && !has_agent(layers)) {
        let name = known.agent.name.to_string();
        proposals.extend(show(format!("Since {name} is installed"), vec![("agent", Some(name.into()))]));
    }
    Ok(proposals)
}

fn has_agent(layers: &Layers) -> bool {
    layers.has("agent") || layers.has("agent_cmd")
}

impl Proposal {
    fn line(&self) -> String {
        format!("{} = {}", self.setting, self.value)
    }
}

/// The starter file, with each proposal in the place of that setting's example.
fn settings_file(proposals: &[Proposal], is_accepted: bool) -> String {
    let mark = if is_accepted { "" } else { "# " };
    let line = |line: &str| {
        let is_its_example = |proposal: &&Proposal| line.starts_with(&format!("# {} = ", proposal.setting));
        let proposed =
            proposals.iter().find(is_its_example).map(|proposal| format!("{mark}{}", proposal.line()));
        proposed.unwrap_or(line.to_owned()) + "\n"
    };
    include_str!("looper.toml").lines().map(line).collect()
}

/// Never overwrites.
fn create(name: &str, content: &str) -> Result<()> {
    match File::create_new(name).and_then(|mut file| file.write_all(content.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            output::result(format_args!("Kept your {name}."))
        }
        written => {
            written.cannot_at("write", Path::new(name))?;
            output::result(format_args!("Wrote {name}."))
        }
    }
    Ok(())
}

/// Refuses to start on the unedited starter file, so that no planner is paid to read it.
pub fn refuse_starter(project: &Path) -> Result<()> {
    let (name, content) = STARTER;
    if std::fs::read_to_string(project.join(name)).is_ok_and(|found| found == content) {
        return Err(Problem::new(
            format!("{name} is still as `looper init` wrote it"),
            "Say in it what you want, or delete it.",
        ));
    }
    Ok(())
}
