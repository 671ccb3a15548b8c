//! `looper import`.

use std::path::PathBuf;

use crate::backlog::{self, Plan, ReadOptions, TaskFile};
use crate::cli::project::{self, Project};
use crate::cli::ui::output;
use crate::model::{Problem, Result, Status, is_markdown, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A Markdown checklist, or a backlog of Backlog.md, Beads, Ralph, ralphy or Task Master
    file: PathBuf,
    /// Which of Task Master's lists to import [default: its current one]
    #[arg(long)]
    tag: Option<String>,
}

pub fn run(Arguments { file, tag }: &Arguments) -> Result<()> {
    let (project, path) = (Project::here()?, backlog::plan_in(&project::as_typed(file)));
    let name = &path.display().to_string();
    let (imported, origin) = match backlog::read_plan(
        &path,
        ReadOptions { name, tag: tag.as_deref(), allow_unknown_fields: true },
    )? {
        Plan::Foreign(imported) => (imported, project.named_plan(&path).ok()),
        Plan::Own(document) if is_markdown(name) => (backlog::import_checklist(name, document)?, None),
        Plan::Own(_) => {
            return Err(Problem::new(
                format!("{name} is a task file of Looper's already"),
                "Run it with `looper FILE`.",
            ));
        }
        Plan::Requirements(_) => {
            let remedy = "`looper FILE` takes it as requirements, and has the planner make the tasks.";
            return Err(Problem::new(format!("{name} has no checklist"), remedy));
        }
    };
    let target = project.default_task_file();
    let mut task_file = TaskFile::open(&project.root, &target, true);
    if task_file.path().symlink_metadata().is_ok() {
        let remedy = "Move it away first, or add to it with `looper add --plan FILE`.";
        return Err(Problem::new(format!("{target} exists already, and was left as it is"), remedy));
    }
    task_file.replace(&imported.render(origin.as_ref().map(AsRef::as_ref)))?;
    output::note(imported.reading.describe(name, &imported.tasks));
    let done = imported.tasks.iter().filter(|task| task.status == Status::Done).count();
    output::result(format_args!(
        "Wrote {target} with {}, {done} of them done. `looper ls` lists them, and `looper` runs them.",
        text::count(imported.tasks.len(), "task")
    ));
    Ok(())
}
