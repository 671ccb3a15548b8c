//! `looper pull`. It moves refs and nothing else: no fetched command runs, and no file changes.

use jiff::Timestamp;

use super::push;
use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::controller::LockedRepository;
use crate::engine;
use crate::model::{Problem, Result, text};
use crate::runtime::PruneLock;
use crate::store::{Incoming, Relation};

#[derive(clap::Args)]
pub struct Arguments {
    /// A remote's name, a URL, a path or a bundle
    remote: String,
    /// If the run has gone on in both repositories, which side to continue from; both histories are kept
    #[arg(long)]
    take: Option<Side>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Side {
    Ours,
    Theirs,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let locked = LockedRepository::take(project.require_repository()?.clone(), &project.settings(flags)?)?;
    let (repository, remote) = (&locked.repository, text::one_line(&arguments.remote));
    let _prune_lock = PruneLock::acquire(&repository.common_dir)?;
    let mut journal = locked.open_journal()?;
    let incoming = Incoming::fetch(repository, &arguments.remote)?;
    match (journal.relation_to(&incoming)?, arguments.take) {
        (Relation::NothingNew, _) => {
            journal.take(&incoming)?;
            output::result(format_args!("{remote} has no event that this repository lacks."));
            return Ok(());
        }
        (Relation::Newer, _) => journal.take(&incoming)?,
        (Relation::Diverged, None) => {
            return Err(Problem::new(
                format!(
                    "the journals have diverged: ours is at event {}, theirs at {}",
                    journal.state().last_event,
                    incoming.state.last_event
                ),
                "Nothing was changed. Go on with one of them: `looper pull REMOTE --take ours` or `--take theirs`.",
            ));
        }
        (Relation::Diverged, Some(side)) => {
            let (take_ours, here) = (side == Side::Ours, repository.checkout_id()?);
            let shared = journal.last_shared_state(&incoming)?;
            journal.join(&incoming, take_ours, |ours, line| {
                let sides = engine::Diverged { shared: &shared, ours, theirs: &incoming.state };
                let entry = engine::join(&sides, take_ours, line, &here, Timestamp::now());
                output::result(text::one_line(&entry.event.message));
                entry
            })?;
        }
    }

    let state = journal.state();
    output::result(format_args!("Pulled from {remote}. This repository now has:"));
    push::describe(state).iter().for_each(output::result);
    output::result(format_args!(
        "  the prompts and logs of {}",
        text::count(incoming.evidence_count(), "operation")
    ));
    output::result(match state.running_elsewhere(&repository.home()?) {
        Some(attention) => format!("Note: {}. {}", attention.message, attention.action),
        None => "Nothing has run, and no file has changed. `looper` goes on with the run and its commands; `looper restore` only writes its files.".to_owned(),
    });
    Ok(())
}
