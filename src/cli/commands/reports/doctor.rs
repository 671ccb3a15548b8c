//! `looper doctor`.

use std::process::ExitCode;

use crossterm::style::{Stylize, style};

use crate::backlog;
use crate::cli::commands::setup::init;
use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::{output, summary};
use crate::cli::{forge, prerequisites};
use crate::config::Flags;
use crate::controller::LockedRepository;
use crate::model::{Result, text};
use crate::report::{Checkup, Finding, Observer, Severity, StatusReport};
use crate::runtime::PruneLock;
use crate::store;

const MARGIN: usize = 9;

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
    let observer = project.clone().and_then(Project::observer);
    let mut checkup = Checkup::new(&observer, settings.clone(), prerequisites);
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
        print(&checkup, project.ok(), observer.ok());
    }
    Ok(if checkup.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Ends with the one thing to do now: the remedy for what keeps a run from working, or else how to start or go on.
fn print(checkup: &Checkup, project: Option<&Project>, observer: Option<Observer>) {
    for fact in &checkup.passed {
        let word = style(format!("{:MARGIN$}", "ok")).dark_green();
        output::result(format_args!("{word}{}", text::one_line(&fact.message)));
    }
    let has_run = observer.as_ref().is_some_and(|observer| !observer.view.state.runs.is_empty());
    let urgent = checkup.findings.iter().position(|finding| finding.stands_in_the_way(has_run));
    for (_, finding) in checkup.findings.iter().enumerate().filter(|(index, _)| Some(*index) != urgent) {
        print_finding(finding);
        output::result(output::indent(&finding.action, MARGIN + 2));
    }
    output::result("");
    match urgent.and_then(|index| checkup.findings.get(index)) {
        Some(finding) => {
            print_finding(finding);
            let action = output::indent(&finding.action, "Next: ".len());
            let mut letters = action.trim_start().chars();
            let first = letters.next().unwrap_or(' ').to_ascii_lowercase();
            output::result(format_args!("Next: {first}{}", letters.as_str()));
        }
        None => output::result(next_step(project, observer)),
    }
}

fn print_finding(finding: &Finding) {
    let word = match finding.severity {
        Severity::Error => style(format!("{:MARGIN$}", "error")).dark_red(),
        Severity::Warning => style(format!("{:MARGIN$}", "warning")).dark_yellow(),
    };
    output::result(format_args!("{}{}", word.bold(), output::indent(&finding.message, MARGIN).trim_start()));
}

fn next_step(project: Option<&Project>, observer: Option<Observer>) -> String {
    let folder = project.map(Project::directory).unwrap_or_default();
    let is_starter = init::refuse_starter(&folder).is_err();
    // After a `looper do`, requirements that no run has seen come first.
    let awaits_a_run = !is_starter
        && backlog::requirement_files(&folder).iter().any(|name| backlog::is_plainly_a_requirement(name));
    let is_relevant = |seen: &Observer| {
        seen.view.is_live()
            || seen.view.state.current.is_some()
            || !(awaits_a_run || seen.view.state.runs.is_empty())
    };
    let Some(Observer { view, repository, .. }) = observer.filter(is_relevant) else {
        return match is_starter {
            true => init::FILL_IN_THE_STARTER.into(),
            false => "Next: run `looper`, or `looper --plan-only` to see the plan first.".into(),
        };
    };
    let status = StatusReport::new(&view).with_later_edits(&view, repository.as_ref());
    match summary::next_step(&status.with_landings(&view, repository.as_ref())) {
        step if step.starts_with("Next: ") => step,
        _ => "Next: to ask for more, change your requirements and run `looper`, or use `looper do`.".into(),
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
