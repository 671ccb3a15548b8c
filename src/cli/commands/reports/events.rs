//! `looper events`.

use std::time::Duration;

use crate::cli::project::Project;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::git::Repository;
use crate::model::{Event, Result, TaskId, text};
use crate::report::{ActivityFeed, EventCursor, JournalFollower, poll};
use crate::runtime::Live;
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a line of JSON for each event
    #[arg(long)]
    pub json: bool,
    /// Go on printing new events, and what running operations do
    #[arg(long, short)]
    pub follow: bool,
    /// Only events with a higher id
    #[arg(long, value_name = "ID", default_value_t = 0, hide_default_value = true)]
    pub after: u64,
    /// Only this task's events
    #[arg(long)]
    pub task: Option<String>,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    if arguments.follow {
        return follow(arguments, project.require_repository()?, project.settings(flags)?.heartbeat);
    }
    let read_after = |id| {
        project.repository.as_ref().map_or(Ok(Vec::new()), |repository| store::read_events(repository, id))
    };
    if let Some(id) = arguments.task.clone().map(TaskId)
        && let Err(unknown) = project.observer()?.view.task(&id)
        && read_after(0)?.iter().all(|event| event.task.as_ref() != Some(&id))
    {
        return Err(unknown);
    }
    let events = read_after(arguments.after)?;
    if events.is_empty() && arguments.after == 0 && !arguments.json {
        output::note("No events: Looper has not run in this repository.");
    }
    print_events(arguments, &events)
}

/// Prints events as they come, across restarts of the controller, until stdout is closed.
fn follow(arguments: &Arguments, repository: &Repository, heartbeat: Duration) -> Result<()> {
    let (mut cursor, mut feed) = (EventCursor::after(arguments.after), ActivityFeed::new(heartbeat));
    let mut journal = JournalFollower::new(repository.clone());
    poll(|| {
        // Before the journal, so that an operation's activity is never printed before the event of its start.
        let live = journal.controller.as_ref().and_then(Live::of);
        journal.refresh()?;
        print_events(arguments, &journal.new_events(&mut cursor)?)?;
        for event in feed.updates(live) {
            print(
                arguments,
                &event,
                event.task.iter(),
                format_args!("{:4}  {}", "", line(event.time, &event.message)),
            )?;
        }
        Ok((!output::has_reader()).then_some(()))
    })
}

fn print_events(arguments: &Arguments, events: &[Event]) -> Result<()> {
    events.iter().try_for_each(|event| {
        print(
            arguments,
            event,
            event.tasks(),
            format_args!("{:>4}  {}", event.id, line(event.time, &event.message)),
        )
    })
}

fn line(time: jiff::Timestamp, message: &str) -> String {
    format!("{}  {}", output::local_time(time, "%Y-%m-%d %H:%M:%S"), text::one_line(message))
}

fn print<'e>(
    arguments: &Arguments,
    event: &impl serde::Serialize,
    mut tasks: impl Iterator<Item = &'e TaskId>,
    line: impl std::fmt::Display,
) -> Result<()> {
    match &arguments.task {
        Some(wanted) if tasks.all(|task| task.0 != *wanted) => {}
        _ if arguments.json => output::json_line(event)?,
        _ => output::result(line),
    }
    Ok(())
}
