//! `looper events`.

use std::time::Duration;

use super::output;
use super::project::Project;
use crate::config::Flags;
use crate::git::Repository;
use crate::model::{Result, TaskId, text};
use crate::report::LiveFeed;
use crate::runtime::{Holder, Live};
use crate::store;

pub const LOOK_EVERY: Duration = Duration::from_millis(100);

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
    if let Some(id) = arguments.task.clone().map(TaskId) {
        let observer = project.observer()?;
        if let Err(unknown) = observer.scene.task(&id)
            && observer.events(0)?.iter().all(|event| event.task.as_ref() != Some(&id))
        {
            return Err(unknown);
        }
    }
    let last =
        project.repository.as_ref().map(|repository| print_events(arguments, repository, arguments.after));
    if last.transpose()?.unwrap_or_default() == 0 && !arguments.json {
        output::note("No events: Looper has not run in this repository.");
    }
    Ok(())
}

/// Across restarts of the controller, until the reader goes away.
fn follow(arguments: &Arguments, repository: &Repository, heartbeat: Duration) -> Result<()> {
    let (mut last, mut feed) = (arguments.after, LiveFeed::new(heartbeat));
    while output::has_reader() {
        // First, so that an operation's activity never comes before the event of its start.
        let live = Holder::of(&repository.common_dir).as_ref().and_then(Live::of);
        last = print_events(arguments, repository, last)?;
        for event in feed.news(live) {
            print(
                arguments,
                &event,
                event.task.iter(),
                format_args!("{:4}  {}", "", line(event.time, &event.message)),
            )?;
        }
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(())
}

/// Returns the id to go on from.
fn print_events(arguments: &Arguments, repository: &Repository, mut after: u64) -> Result<u64> {
    for event in store::read_events(repository, after)? {
        after = event.id;
        print(
            arguments,
            &event,
            event.tasks(),
            format_args!("{:>4}  {}", event.id, line(event.time, &event.message)),
        )?;
    }
    Ok(after)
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
