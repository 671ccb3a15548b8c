//! `looper doctor`.

use std::process::ExitCode;

use crossterm::style::{Stylize, style};

use crate::cli::commands::setup::init;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::{output, summary};
use crate::cli::{forge, prerequisites};
use crate::config::Flags;
use crate::controller::LockedRepository;
use crate::model::{Result, text};
use crate::report::{Checkup, Severity, StatusReport};
use crate::runtime::PruneLock;
use crate::store;

#[derive(clap::Args)]
pub struct Arguments {
    /// Rewind a damaged journal to its last readable event, and keep a backup of the rest
    #[arg(long)]
    repair: bool,
    /// Print one JSON object
    #[arg(long, conflicts_with = "repair")]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here();
    if arguments.repair {
        return repair(&project?, flags).map(|()| ExitCode::SUCCESS);
    }
    let project = project.as_ref().map_err(Clone::clone);
    let settings = project
        .clone()
        .and_then(|project| Ok((project.settings(flags)?, offer::of_next_start(project, flags)?.0)));
    let prerequisites = project.clone().and_then(|project| {
        let (settings, terms) = settings.as_ref().map_err(Clone::clone)?;
        prerequisites::require_all(project, settings, terms)
    });
    let mut checkup =
        Checkup::new(project.clone().and_then(Project::observer), settings.clone(), prerequisites);
    if let (Ok(project), Ok((settings, terms))) = (&project, &settings) {
        crate::node::try_runners(&mut checkup, project.repository.as_ref(), settings, terms);
        let repository = project.repository.as_ref();
        let found =
            repository.and_then(|git| forge::examine(git, settings, &project.state().unwrap_or_default()));
        found.into_iter().for_each(|found| checkup.add_forge(found));
    }
    if arguments.json {
        output::json(&checkup)?
    } else {
        print(&checkup);
        output::result(format_args!("\n{}", next_step(&checkup, project.ok())));
    }
    Ok(if checkup.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(checkup: &Checkup) {
    const MARGIN: usize = 9;
    for fact in &checkup.passed {
        output::result(format_args!(
            "{}{}",
            style(format!("{:MARGIN$}", "ok")).dark_green(),
            text::one_line(&fact.message)
        ));
    }
    // The worst comes last, where the reader is looking.
    for finding in checkup.findings.iter().rev() {
        let word = match finding.severity {
            Severity::Error => style(format!("{:MARGIN$}", "error")).dark_red(),
            Severity::Warning => style(format!("{:MARGIN$}", "warning")).dark_yellow(),
        };
        output::result(format_args!(
            "{}{}",
            word.bold(),
            output::indent(&finding.message, MARGIN).trim_start()
        ));
        output::result(output::indent(&finding.action, MARGIN + 2));
    }
}

/// The one thing to do now: what keeps a run from starting, or else what a run would go on with.
fn next_step(checkup: &Checkup, project: Option<&Project>) -> String {
    let finding = checkup.findings.iter().find(|finding| finding.stands_in_the_way());
    if let Some(finding) = finding {
        let action = output::indent(&finding.action, 6);
        let mut letters = action.trim_start().chars();
        let first = letters.next().unwrap_or(' ').to_ascii_lowercase();
        return format!("Next: {first}{}", letters.as_str());
    }
    let starter = project.and_then(|project| init::refuse_starter(&project.directory()).err());
    let status = project
        .and_then(|project| project.observer().ok())
        .map(|seen| StatusReport::new(&seen.view).with_landings(&seen.view, seen.repository.as_ref()));
    match status.filter(|status| status.run.is_some()) {
        Some(status) => summary::next_step(&status),
        None if starter.is_some() => "Next: say in PROJECT.md what you want, and run `looper`.".into(),
        None => "Next: run `looper`. It shows its plan before it starts any work.".into(),
    }
}

fn repair(project: &Project, flags: &Flags) -> Result<()> {
    let repository = project.require_repository()?;
    if store::journal_flaw(repository).is_some() {
        let locked = LockedRepository::take(repository.clone(), &project.settings(flags)?)?;
        let _prune_lock = PruneLock::acquire(&repository.common_dir)?;
        let (event, aside) = store::rewind(repository)?;
        locked.open_journal()?.catch_up()?;
        output::note(format_args!(
            "Rewound the journal to event {}: {}",
            event.id,
            text::one_line(&event.message)
        ));
        output::note(aside.map_or("There was nothing after it to keep.".to_owned(), |name| {
            format!("The damaged journal is kept as {name}.")
        }));
    }
    store::journal_flaw(repository).map_or(Ok(()), Err)?;
    output::result("The journal is undamaged.");
    Ok(())
}
