//! `looper audit`.

use std::collections::{HashMap, HashSet};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::cli::project::Project;
use crate::cli::terms::offer;
use crate::cli::ui::output;
use crate::config::{self, Flags};
use crate::controller;
use crate::model::{
    CheckCommand, CheckRequest, CommandSet, CommandSource, Commands, Context, Label, NoResult, Operation,
    OperationKind, OperationRequest, OperationResult, Problem, ProjectPath, Receipt, Result, Run,
    RunSettings, SessionId, Terms, text,
};
use crate::operation::{Machine, perform};
use crate::report::{Audit, AuditedCommit};
use crate::runtime::{CleanupScripts, RuntimeDir};

#[derive(clap::Args)]
pub struct Arguments {
    /// Commits as for `git log`, such as main..HEAD [default: the accepted work of every run]
    range: Option<String>,
    /// Show the recorded commands, then run them again on those trees
    #[arg(long)]
    rerun: bool,
    /// Instead, list the commits that guard_checks would flag [default range: HEAD]
    #[arg(long, conflicts_with = "rerun")]
    guard: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<ExitCode> {
    let project = Project::here()?;
    if arguments.guard {
        return super::audit_guard::run(
            &project,
            arguments.range.as_deref().unwrap_or("HEAD"),
            flags,
            arguments.json,
        )
        .map(|()| ExitCode::SUCCESS);
    }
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
    let folder = tempfile::tempdir().cannot("create a temporary folder")?;
    let (session, runtime) =
        (SessionId::from_random(fastrand::u32(..)), RuntimeDir { path: folder.path().to_owned() });
    let repository = project.require_repository()?;
    let runs = crate::store::read_runs(repository)?;
    let cleanup_scripts = CleanupScripts::new(folder.path().to_owned(), repository.home()?);
    let (layers, state) = (project.layers(flags)?, project.state()?);
    let offer = offer::read(project, &layers, &state)?;
    let machine = Machine::new(
        repository.clone(),
        runtime,
        &session,
        cleanup_scripts,
        config::settings(&layers)?,
        controller::masker()?,
    )?;
    let mut verdicts = HashMap::new();
    for ((receipt, commit), number) in reruns.iter_mut().zip(1..) {
        // The tasks of a batch have the same commands, and one run speaks for all.
        if let Some(&known) = verdicts.get(commit.checked()) {
            commit.rerun_passed = known;
            continue;
        }
        let label = Label {
            id: session.operation(number),
            kind: OperationKind::Check,
            run: receipt.run.clone(),
            task: Some(receipt.task.clone()),
            attempt: Some(receipt.attempt.clone()),
            agent: None,
        };
        let run = runs.iter().find(|run| run.id == receipt.run);
        let terms = run.map_or_else(|| Terms::offered(&offer), |run| run.terms.amended(&offer, |_| true));
        let operation = Operation {
            label,
            // A pass at the second try proves less than the receipt claims.
            terms: Arc::new(RunSettings { recheck: false, ..RunSettings::clone(terms.settings()) }),
            agent: None,
            task_file: ProjectPath::default_task_file(),
            folder: run.and_then(|run| run.folder.clone()),
            scheduled: None,
            share_usd: None,
            delay: Duration::ZERO,
            request: check_request(receipt, commit, run),
        };
        commit.rerun_passed = Some(
            match perform(&operation, &machine, &AtomicBool::new(false), &|_| Ok(())).conclusion.outcome {
                Err(NoResult::Fault(problem)) => return Err(problem),
                Err(NoResult::NodeLost { why, .. }) => return Err(Problem::of_machine(why)),
                Ok(OperationResult::Check(Err(failure))) => {
                    output::note(format_args!("{}: {failure}", commit.commit.short()));
                    false
                }
                outcome => matches!(outcome, Ok(OperationResult::Check(Ok(_)))),
            },
        );
        verdicts.insert(commit.checked().clone(), commit.rerun_passed);
    }
    Ok(())
}

fn check_request(receipt: &Receipt, commit: &AuditedCommit, run: Option<&Run>) -> OperationRequest {
    let first = receipt.covers.first().filter(|_| receipt.covers.len() > 1).and_then(|id| run?.task(id));
    let mut receipts = first.into_iter().flat_map(|task| &task.integrations).map(|done| &done.receipt);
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
        command_set: CommandSet { commands, ..CommandSet::default() },
        checks: checks.collect(),
        cold: true,
        batch_base,
        assess: None,
    })
}
