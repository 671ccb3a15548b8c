//! `looper gc`. It works beside a running controller: it leaves the journal alone, and deletes no git object or pack.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;
use walkdir::WalkDir;

use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::git::Repository;
use crate::model::settings::formats::duration;
use crate::model::{Context, Result, Run, State, text};
use crate::process::remove_tree;
use crate::runtime::{Holder, PruneLock, RuntimeDir, UsedWorkspace};
use crate::store::{self, Expendable};

/// Refs are deleted this many at a time, since some ref formats lock out a running controller meanwhile.
const REFS_AT_ONCE: usize = 500;

#[derive(clap::Args)]
pub struct Arguments {
    /// Delete what is older than this
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = duration)]
    older_than: Duration,
    /// Then delete the oldest of the rest until it fits this size, such as 500MB
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Say what would be deleted, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

enum Item {
    Ref(Expendable),
    Workspace(UsedWorkspace),
    /// A folder with copies of the files that were withheld from an attempt.
    Withheld(PathBuf),
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let repository = project.require_repository()?;
    let _lock = PruneLock::acquire(&repository.common_dir)?;
    let runtime_dirs = runtime_dirs(repository, &project.settings(flags)?.runtime_parent)?;
    // Listed before the state is read, so that the state knows of every operation that owns one.
    let workspaces: Vec<_> = runtime_dirs.iter().flat_map(RuntimeDir::workspaces).collect();
    let (refs, state) = store::list_expendable(repository)?;
    let refs = refs.into_iter().map(|found| (found.time, Item::Ref(found)));
    // The workspace of a worker that a crash cut off is not locked, but may hold the only copy of its latest files.
    let idle = workspaces.into_iter().filter(|workspace| !store::is_in_flight(&state, &workspace.owner)).map(
        |workspace| (Timestamp::try_from(workspace.claimed).unwrap_or_default(), Item::Workspace(workspace)),
    );
    let attempts = state.runs.values().flat_map(Run::tasks).filter_map(|task| task.attempt.as_ref());
    let unfinished: Vec<_> = attempts.map(|attempt| attempt.id.as_ref()).collect();
    let withheld = runtime_dirs.iter().flat_map(RuntimeDir::all_withheld);
    let withheld = withheld
        .filter(|(folder, _)| !unfinished.iter().any(|attempt: &&str| folder.ends_with(attempt)))
        .map(|(folder, time)| (Timestamp::try_from(time).unwrap_or_default(), Item::Withheld(folder)));
    let mut newest_first: Vec<_> = refs.chain(idle).chain(withheld).collect();
    newest_first.sort_by_key(|(time, _)| std::cmp::Reverse(*time));

    let cutoff = Timestamp::now().checked_sub(arguments.older_than).unwrap_or(Timestamp::MIN);
    let (mut size, mut names, mut workspaces) = (0, Vec::new(), Vec::new());
    for (time, item) in newest_first {
        if time > cutoff && arguments.max_size.is_some_and(|limit| size <= limit.0) {
            size += size_of(repository, &state, &item)?;
        }
        match item {
            _ if time > cutoff && arguments.max_size.is_none_or(|limit| size <= limit.0) => {}
            Item::Ref(found) => names.push(found.name),
            Item::Workspace(workspace) => workspaces.push(workspace),
            Item::Withheld(_) if arguments.dry_run => {}
            Item::Withheld(folder) => remove_tree(&folder).cannot_at("remove", &folder)?,
        }
    }
    let describe = |workspaces| {
        format!(
            "{} of evidence and finished attempts, and {}",
            text::count(names.len(), "ref"),
            text::count(workspaces, "idle workspace")
        )
    };
    if arguments.dry_run {
        output::result(format_args!("Would drop {}.", describe(workspaces.len())));
        return Ok(());
    }
    names.chunks(REFS_AT_ONCE).try_for_each(|names| repository.delete_refs(names.to_vec()))?;
    let mut emptied = 0;
    for workspace in workspaces {
        emptied += usize::from(workspace.move_to_trash().cannot_at("remove", &workspace.path)?);
    }
    runtime_dirs.iter().try_for_each(RuntimeDir::empty_trash)?;
    output::result(format_args!(
        "Dropped {}. Git frees the refs' space in its own time, or at `git gc --prune=now`.",
        describe(emptied)
    ));
    Ok(())
}

/// This checkout's runtime directory, and the running controller's, which may have been given another `base_dir`.
fn runtime_dirs(repository: &Repository, base_dir: &std::path::Path) -> Result<Vec<RuntimeDir>> {
    let own = RuntimeDir::locate(base_dir, &repository.root, &repository.checkout_id()?)?.path;
    let holder = Holder::of(&repository.common_dir)
        .filter(|holder| holder.checkout == repository.root.display().to_string());
    let paths = holder.map(|holder| PathBuf::from(holder.runtime)).into_iter().chain([own]);
    let existing: BTreeSet<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    Ok(existing.into_iter().map(|path| RuntimeDir { path }).collect())
}

fn size_of(repository: &Repository, state: &State, item: &Item) -> Result<u64> {
    match item {
        Item::Ref(found) => {
            repository.disk_usage(&found.commit, state.current_run().map(|run| &run.line.tip).as_slice())
        }
        Item::Workspace(UsedWorkspace { path, .. }) | Item::Withheld(path) => {
            let files = WalkDir::new(path).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
            Ok(files.filter(|file| !file.is_dir()).map(|file| file.len()).sum())
        }
    }
}
