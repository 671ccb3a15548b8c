//! `looper gc`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use jiff::Timestamp;

use super::output;
use super::project::Project;
use crate::config::{self, Flags};
use crate::controller::Seat;
use crate::model::{Context, Result, State, text};
use crate::process::remove_tree;
use crate::store::{self, Expendable};

#[derive(clap::Args)]
pub struct Arguments {
    /// Drop what is older than this
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = config::duration)]
    older_than: Duration,
    /// Then drop the oldest of the rest until it fits, as in 500MB
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Say what would be dropped
    #[arg(long)]
    dry_run: bool,
}

enum Item {
    Ref(Expendable),
    Workspace(PathBuf),
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let seat = Seat::take(project.require_repository()?.clone(), &project.settings(flags)?)?;
    let state = project.state()?;
    let refs = store::expendable_refs(&seat.repository, &state)?
        .into_iter()
        .map(|found| (found.time, Item::Ref(found)));
    // After a crash, a workspace may hold the only copy of a worker's latest files.
    let idle = if state.operations.is_empty() { seat.runtime.workspaces() } else { Vec::new() };
    let idle = idle
        .into_iter()
        .map(|(path, used)| (Timestamp::try_from(used).unwrap_or_default(), Item::Workspace(path)));
    let mut newest_first: Vec<_> = refs.chain(idle).collect();
    newest_first.sort_by_key(|(time, _)| std::cmp::Reverse(*time));

    let cutoff = Timestamp::now().checked_sub(arguments.older_than).unwrap_or(Timestamp::MIN);
    let (mut size, mut names, mut folders) = (0, Vec::new(), Vec::new());
    for (time, item) in newest_first {
        if time > cutoff && arguments.max_size.is_some_and(|limit| size <= limit.0) {
            size += size_of(&seat, &state, &item)?;
        }
        match item {
            _ if time > cutoff && arguments.max_size.is_none_or(|limit| size <= limit.0) => {}
            Item::Ref(found) => names.push(found.name),
            Item::Workspace(path) => folders.push(path),
        }
    }
    let what = format!(
        "{} of evidence and finished attempts, and {}",
        text::count(names.len(), "ref"),
        text::count(folders.len(), "idle workspace")
    );
    if arguments.dry_run {
        output::result(format_args!("Would drop {what}."));
        return Ok(());
    }
    seat.repository.delete_refs(names)?;
    folders.iter().try_for_each(|folder| remove_tree(folder).cannot_at("remove", folder))?;
    output::result(format_args!(
        "Dropped {what}. Git frees the refs' space in its own time, or at `git gc --prune=now`."
    ));
    Ok(())
}

fn size_of(seat: &Seat, state: &State, item: &Item) -> Result<u64> {
    match item {
        Item::Ref(found) => {
            seat.repository.disk_usage(&found.commit, state.run.as_ref().map(|run| &run.accepted).as_slice())
        }
        Item::Workspace(path) => Ok(folder_size(path)),
    }
}

fn folder_size(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| {
            entry
                .metadata()
                .ok()
                .map(|found| if found.is_dir() { folder_size(&entry.path()) } else { found.len() })
        })
        .sum()
}
