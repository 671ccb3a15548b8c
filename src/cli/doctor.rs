//! `looper doctor`.

use std::process::ExitCode;

use serde::Serialize;

use super::output;
use super::project::Project;
use crate::config::Flags;
use crate::controller::Seat;
use crate::model::{Attention, AttentionKind, Result, text};
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Rewind a damaged journal to its last whole event, keeping the old tip aside
    #[arg(long)]
    repair: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    schema_version: u32,
    findings: Vec<Attention>,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    let repository = project.require_repository()?;
    if arguments.repair && store::journal_flaw(repository).is_some() {
        let seat = Seat::take(repository.clone(), &project.settings(flags)?)?;
        let (event, aside) = store::rewind(repository)?;
        seat.open_journal()?.catch_up()?;
        output::note(format_args!(
            "Rewound the journal to event {}: {}",
            event.id,
            text::one_line(&event.message)
        ));
        output::note(aside.map_or("There was no old tip to keep.".to_owned(), |name| {
            format!("The old tip is kept as {name}.")
        }));
    }
    let findings = Vec::from_iter(
        store::journal_flaw(repository).map(|problem| Attention::about(AttentionKind::Error, &problem)),
    );
    let code = if findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if arguments.json {
        return output::json(&Report { schema_version: 1, findings }).map(|()| code);
    }
    if findings.is_empty() {
        output::result("The journal is whole.");
    }
    for finding in findings {
        output::result(format_args!(
            "{}\n{}",
            output::indent(&finding.message, 0),
            output::indent(&finding.action, 2)
        ));
    }
    Ok(code)
}
