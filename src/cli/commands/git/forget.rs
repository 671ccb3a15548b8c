//! `looper forget`.

use std::io::{IsTerminal, stdin};

use super::hooks;
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller::LockedRepository;
use crate::model::{Context, Problem, Result};
use crate::process::remove_tree;
use crate::store;

const WARNING: &str = "This deletes the journal, receipts, evidence and all undelivered work of every run in this \
                       repository, with Looper's workspaces and hooks. Your files, task file and commits stay.";

pub fn run(flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let (repository, settings) = (project.require_repository()?, project.settings(flags)?);
    if !settings.yes {
        confirm()?;
    }
    let locked = LockedRepository::take(repository.clone(), &settings)?;
    store::forget(repository)?;
    repository.release_lfs_content()?;
    let cleanup_scripts = locked.cleanup_scripts()?;
    for left in cleanup_scripts.leftovers() {
        output::note(format_args!(
            "A cleanup has not succeeded yet. Run it yourself, and delete it with its .json: {}",
            cleanup_scripts.script(&left.prefix).display()
        ));
    }
    remove_tree(&locked.runtime.path).cannot_at("remove", &locked.runtime.path)?;
    // A hooks folder outside the repository serves other repositories too.
    let folder = repository.hooks_dir()?;
    if folder.starts_with(&repository.common_dir) || folder.starts_with(&repository.root) {
        hooks::uninstall(&folder)?;
    }
    locked.lock.remove_file()?;
    output::result(
        "Forgotten. `git gc --prune=now` also removes the objects at once. Copies that you pushed remain.",
    );
    Ok(())
}

fn confirm() -> Result<()> {
    output::note(WARNING);
    let mut answer = String::new();
    if stdin().is_terminal() {
        output::note("Type \"forget\" to go on:");
        stdin().read_line(&mut answer).cannot("read your answer")?;
    }
    (answer.trim() == "forget")
        .then_some(())
        .ok_or_else(|| Problem::new("not confirmed, so nothing was deleted", "Pass --yes to confirm."))
}
