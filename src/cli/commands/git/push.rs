//! `looper push`.

use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::git::Repository;
use crate::model::{Result, Run, State, text};
use crate::store;
use crate::workspace::History;

#[derive(clap::Args)]
pub struct Arguments {
    /// A remote's name, a URL or a path
    remote: String,
    /// Also send the agents' prompts and logs
    #[arg(long)]
    with_evidence: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Project::here()?;
    let state = project.state()?;
    let run = state.live_runs().next().ok_or_else(Project::no_run)?;
    let repository = project.require_repository()?;
    output::result(format_args!("Sending to {}:", text::one_line(&arguments.remote)));
    describe(repository, &state, run)?.iter().for_each(output::result);
    output::result(if arguments.with_evidence {
        "  the agents' prompts and logs"
    } else {
        "  no prompts or logs; --with-evidence sends those"
    });
    store::push(repository, &arguments.remote, arguments.with_evidence)?;
    output::result("Sent. In another clone, `looper pull REMOTE` takes it.");
    Ok(())
}

/// Lists what a push or a pull of this run carries.
pub fn describe(repository: &Repository, state: &State, run: &Run) -> Result<Vec<String>> {
    let count = |number: u64, noun| text::count(usize::try_from(number).unwrap_or(usize::MAX), noun);
    let attempts = state.live_runs().flat_map(Run::tasks).filter(|task| task.attempt.is_some()).count();
    let mut lines = vec![
        format!("  the journal ({}) with the task file", count(state.last_event, "event")),
        format!(
            "  {} with receipts, and the commits under them",
            count(
                state.live_runs().map(|run| run.totals.counts.integrations).fold(0, u64::saturating_add),
                "accepted change"
            )
        ),
        format!("  the code of all attempts, {attempts} of them unfinished"),
    ];
    let objects = repository.objects();
    let head = repository.head()?.map(|head| objects.tree_of(&head)).transpose()?;
    let mut uncommitted = Vec::new();
    for (path, entry) in History::of(&objects, &run.line)?.users_files()? {
        if head.as_ref().map(|head| objects.entry(head, &path)).transpose()?.flatten() != Some(entry) {
            uncommitted.push(path);
        }
    }
    uncommitted.sort();
    uncommitted.dedup();
    if !uncommitted.is_empty() {
        lines.push(format!(
            "  untracked or uncommitted files of yours, as the run saw them: {}",
            text::list(uncommitted)
        ));
    }
    Ok(lines)
}
