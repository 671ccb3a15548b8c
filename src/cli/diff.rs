//! `looper diff`.

use serde::Serialize;

use super::output;
use super::project::Project;
use crate::git::Repository;
use crate::model::{CommitId, Result, Run, Task, TaskId, text};
use crate::workspace::History;

#[derive(clap::Args)]
pub struct Arguments {
    /// One task's change: its attempt if it has one, else what was accepted
    task: Option<String>,
    /// Show only which files changed, and by how much
    #[arg(long)]
    stat: bool,
    /// Print an array of changes, each with its patch
    #[arg(long, conflicts_with = "stat")]
    json: bool,
}

#[derive(Serialize)]
struct Change<'a> {
    task: &'a TaskId,
    title: &'a str,
    accepted: bool,
    base: &'a CommitId,
    commit: &'a CommitId,
    patch: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::here()?;
    let mut objectives = project.state()?.objectives.into_values();
    let (repository, run) = match objectives
        .find(|run| arguments.task.clone().is_some_and(|id| run.tasks.contains_key(&TaskId(id))))
    {
        Some(run) => (project.require_repository()?, run),
        None => project.current_run()?,
    };
    let mut changes = match arguments.task.clone().map(TaskId) {
        Some(id) => of_task(run.tasks.get(&id).ok_or_else(|| id.unknown_among(run.tasks.keys()))?),
        None => of_run(repository, &run)?,
    };
    if arguments.json {
        for change in &mut changes {
            change.patch = repository.diff(change.base, change.commit, false)?;
        }
        return output::json(&changes);
    }
    if changes.is_empty() {
        output::note("No changes yet.");
    }
    for Change { task, title, accepted, base, commit, .. } in changes {
        let state = if accepted { "accepted" } else { "attempted, not published" };
        output::result(console::style(format!("# {task}: {} ({state})", text::headline(title))).bold());
        // An agent wrote these lines, so they go through the same escaping as all its text.
        output::result(output::diff(&repository.diff(base, commit, arguments.stat)?));
    }
    Ok(())
}

fn change<'a>(task: &'a Task, accepted: bool, base: &'a CommitId, commit: &'a CommitId) -> Change<'a> {
    Change {
        task: &task.spec.id,
        title: &task.spec.contract.title,
        accepted,
        base,
        commit,
        patch: String::new(),
    }
}

fn accepted(task: &Task) -> impl Iterator<Item = Change<'_>> {
    task.integrations.iter().map(|done| change(task, true, &done.receipt.base, &done.commit))
}

fn of_task(task: &Task) -> Vec<Change<'_>> {
    match task.attempt.as_ref().and_then(|attempt| attempt.code.as_ref()).filter(|code| code.edited) {
        Some(code) => vec![change(task, false, &code.base, &code.head)],
        None => accepted(task).collect(),
    }
}

/// In the line's order, and without the user's own edits.
fn of_run<'a>(repository: &Repository, run: &'a Run) -> Result<Vec<Change<'a>>> {
    let objects = repository.objects()?;
    let order: Vec<_> =
        History::of(&objects, &run.line())?.tasks().map(|(commit, _)| commit.id.clone()).collect();
    let mut changes: Vec<_> = run.tasks().flat_map(accepted).collect();
    changes.sort_by_cached_key(|change| order.iter().position(|commit| commit == change.commit));
    Ok(changes)
}
