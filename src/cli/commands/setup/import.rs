//! `looper import`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use crate::backlog::{self, Converted};
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::model::{Context, Problem, Result, Status, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A Ralph prd.json, a Task Master tasks.json, or a Markdown checklist
    file: PathBuf,
    /// Which of Task Master's lists [default: master, or the only one]
    #[arg(long)]
    tag: Option<String>,
}

pub fn run(Arguments { file, tag }: &Arguments) -> Result<()> {
    let name = file.display().to_string();
    let bytes = backlog::read(file)
        .map_err(|error| Problem::new(format!("cannot import {name}: {error}"), "Check the name."))?;
    let Converted { purpose, tasks, tags_left_out } =
        backlog::convert(&name, &backlog::decode(&name, &bytes)?, tag.as_deref())?;

    let project = Project::here()?;
    let (target, folder) = (project.default_task_file(), project.directory());
    let mut draft = tempfile::Builder::new()
        .prefix(crate::runtime::TEMPORARY_PREFIX)
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
        .tempfile_in(&folder)
        .cannot_at("write into", &folder)?;
    draft.write_all(backlog::render(&purpose, &tasks).as_bytes()).cannot_at("write into", &folder)?;
    match draft.persist_noclobber(project.root.join(target.as_ref())) {
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {
            let remedy = "Move it away first, or add to it with `looper add --plan FILE`.";
            return Err(Problem::new(format!("{target} exists already, and was left as it is"), remedy));
        }
        written => written.cannot_at("write into", &folder)?,
    };
    if !tags_left_out.is_empty() {
        output::note(format_args!(
            "Left out the other tags: {}. --tag chooses one.",
            text::list(tags_left_out)
        ));
    }
    let done = tasks.iter().filter(|task| task.status == Status::Done).count();
    output::result(format_args!(
        "Wrote {target} with {}, {done} of them done. `looper ls` lists them, and `looper` runs them.",
        text::count(tasks.len(), "task")
    ));
    Ok(())
}
