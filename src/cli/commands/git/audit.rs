//! `looper audit`.

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::Arc;

use crate::cli::project::Project;
use crate::cli::standalone::Standalone;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::model::{
    CheckCommand, CheckRequest, CommandSet, CommandSource, Commands, OperationRequest, OperationResult,
    Receipt, Result, Run, RunSettings, Terms, text,
};
use crate::report::{Audit, AuditedCommit};

#[derive(clap::Args)]
pub struct Arguments {
    /// Commits as for `git log`, such as main..HEAD [default: the finished work of every run]
    range: Option<String>,
    /// Show the recorded commands, then run them again on those trees
    #[arg(long)]
    rerun: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    let mut audit = Audit::new(project.require_repository()?, arguments.range.as_deref())?;
    if arguments.rerun {
        rerun(&project, flags, &mut audit.commits)?;
    }
    if arguments.json {
        output::json(&audit)?;
    } else {
        print(&audit);
    }
    Ok(if audit.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print(audit: &Audit) {
    output::result(
        audit.journal_flaw.as_deref().map_or("The journal is whole.".to_owned(), |flaw| {
            format!("NOT PROVEN  {}", text::one_line(flaw))
        }),
    );
    for commit in audit.commits.iter().filter(|commit| !commit.is_proven()) {
        let why = if commit.rerun_passed == Some(false) {
            "its checks fail now"
        } else {
            commit.flaw.as_deref().unwrap_or_default()
        };
        output::result(format_args!(
            "NOT PROVEN  {} {}: {why}",
            commit.commit.short(),
            text::headline(&commit.subject)
        ));
    }
    let proven = audit.commits.iter().filter(|commit| commit.is_proven());
    let (own, batched): (Vec<_>, Vec<_>) = proven.partition(|commit| *commit.checked() == commit.commit);
    let rest = if batched.is_empty() { String::new() } else { format!(", and {} in a batch", batched.len()) };
    output::result(format_args!(
        "{} of {} passed on their own tree{rest}.",
        own.len(),
        text::count(audit.commits.len(), "task commit")
    ));
}

fn rerun(project: &Project, flags: &Flags, commits: &mut [AuditedCommit]) -> Result<()> {
    let mut reruns: Vec<_> = commits
        .iter_mut()
        .filter(|commit| commit.can_be_rerun())
        .filter_map(|commit| Some((commit.receipt.clone()?, commit)))
        .collect();
    let mut announced = HashSet::new();
    for (receipt, commit) in reruns.iter().filter(|(_, commit)| announced.insert(commit.checked())) {
        output::note(format_args!("Will run on {}:", commit.checked().short()));
        receipt
            .setup
            .iter()
            .chain(&receipt.checks)
            .for_each(|step| output::note(output::indent(&step.command, 4)));
    }
    let runs = crate::store::read_runs(project.require_repository()?)?;
    let offer = offer::read(project, &project.layers(flags)?, &project.state()?)?;
    let mut standalone = Standalone::new(project, flags)?;
    let mut verdicts = HashMap::new();
    for (receipt, commit) in &mut reruns {
        // The tasks of a batch have the same commands, and one run speaks for all.
        if let Some(&known) = verdicts.get(commit.checked()) {
            commit.rerun_passed = known;
            continue;
        }
        let run = runs.iter().find(|run| run.id == receipt.run);
        let terms = run.map_or_else(|| Terms::offered(&offer), |run| run.terms.amended(&offer, |_| true));
        // A pass at the second try proves less than the receipt claims.
        let terms = Arc::new(RunSettings { recheck: false, ..RunSettings::clone(terms.settings()) });
        let folder = run.and_then(|run| run.folder.clone());
        let mut operation = standalone.operation(check_request(receipt, commit, run), terms, folder);
        (operation.label.task, operation.label.attempt) =
            (Some(receipt.task.clone()), Some(receipt.attempt.clone()));
        let result = standalone.perform(&operation)?;
        if let OperationResult::Check(Err(failure)) = &result {
            output::note(format_args!("{}: {failure}", commit.commit.short()));
        }
        commit.rerun_passed = Some(!result.is_failure());
        verdicts.insert(commit.checked().clone(), commit.rerun_passed);
    }
    Ok(())
}

fn check_request(receipt: &Receipt, commit: &AuditedCommit, run: Option<&Run>) -> OperationRequest {
    let first = receipt.covers.first().filter(|_| receipt.covers.len() > 1).and_then(|id| run?.task(id));
    let mut receipts = first
        .into_iter()
        .flat_map(|task| task.integrations.iter().chain(&task.landings))
        .map(|done| &done.receipt);
    let batch_base =
        receipts.find(|first| first.checked_commit == *commit.checked()).map(|first| first.base.clone());
    let commands =
        Commands { setup: receipt.setup.as_ref().map(|setup| setup.command.clone()), ..Commands::default() };
    let checks = receipt
        .checks
        .iter()
        .map(|check| CheckCommand { source: CommandSource::Project, command: check.command.clone() });
    OperationRequest::Check(CheckRequest {
        commit: commit.checked().clone(),
        base: None,
        command_set: CommandSet { commands, ..CommandSet::default() },
        checks: checks.collect(),
        cold: true,
        batch_base,
        assess: None,
    })
}
