//! `looper init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::cli::ui::output;
use crate::model::{Context, Problem, Result, SETTINGS_FILE};

const STARTER: (&str, &str) = ("PROJECT.md", include_str!("PROJECT.md"));

#[derive(clap::Args)]
pub struct Arguments {
    /// Also write a progress.md, for schedules
    #[arg(long)]
    progress: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let progress = arguments.progress.then_some(("progress.md", include_str!("progress.md")));
    for (name, content) in [STARTER, (SETTINGS_FILE, include_str!("looper.toml"))].into_iter().chain(progress)
    {
        match File::create_new(name).and_then(|mut file| file.write_all(content.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                output::result(format_args!("Kept your {name}"))
            }
            written => written
                .cannot_at("write", Path::new(name))
                .map(|()| output::result(format_args!("Wrote {name}")))?,
        }
    }
    output::result("Next: say in PROJECT.md what you want, and run `looper`.");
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
