//! `looper events`.

use super::output;
use super::project::Project;
use crate::model::{Context, Result, text};
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a line of JSON for each event
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let events =
        Project::here()?.repository.as_ref().map(store::read_events).transpose()?.unwrap_or_default();
    if events.is_empty() && !arguments.json {
        output::note("No events: Looper has not run in this repository.");
    }
    for event in events {
        if arguments.json {
            output::result(serde_json::to_string(&event).cannot("encode an event")?);
        } else {
            let time = output::local_time(event.time, "%Y-%m-%d %H:%M:%S");
            output::result(format_args!("{:>4}  {time}  {}", event.id, text::one_line(&event.message)));
        }
    }
    Ok(())
}
