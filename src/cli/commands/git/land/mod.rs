//! `looper land`.

mod checks;
mod choice;

use self::choice::Choice;
use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::standalone::Standalone;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::git::{Committer, Packs, Repository, Scratch};
use crate::model::{
    CommitId, CommitMessage, Convention, Problem, Receipt, Result, Run, RunAction, TaskId, text,
};
use crate::store;
use crate::workspace::{Head, Landing, users_subjects};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these tasks, and those that they depend on [default: all]
    tasks: Vec<String>,
    /// Make one commit of all the tasks
    #[arg(long)]
    squash: bool,
    /// The message, for one task or with --squash
    #[arg(long, short)]
    message: Option<String>,
    /// Skip your commit-msg hook, and the check of a tree that differs from the checked one
    #[arg(long)]
    no_verify: bool,
    /// Say what would be committed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    run: RunChoice,
}

/// A commit that is made, and not yet on the branch.
struct Made {
    commit: CommitId,
    subject: String,
    receipt: Receipt,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let (project, named) = (Project::here()?, Vec::from_iter(arguments.tasks.iter().cloned().map(TaskId)));
    let (run, repository) = (arguments.run.or_usual(&project, named.first())?, project.require_repository()?);
    if run.destination.pull_request().is_some() {
        let remedy = "Merge that on the forge, and pull. `looper status` shows it.";
        return Err(Problem::new(format!("run {} delivers to {}", run.id, run.destination), remedy));
    }
    require_ready(&project, repository)?;
    // This also refuses invalid settings now, since the receipts could not be attached afterwards.
    let mut standalone = Standalone::new(&project, flags)?;
    let (scratch, old) = (standalone.scratch().clone(), repository.head()?);
    let (head, earlier) = (Head::new(&scratch, old.as_ref())?, store::earlier_runs(repository, &run)?);
    let Choice { mut series, remarks } = choice::choose(&project, &scratch, &head, &run, &earlier, &named)?;
    remarks.iter().for_each(|remark| output::note(text::one_line(remark)));
    if series.is_empty() {
        let whose = if named.is_empty() { "this run".to_owned() } else { text::list(&named) };
        output::result(format_args!(
            "Nothing to land: the branch has all the finished work of {whose}. `--run` names another run."
        ));
        return Ok(());
    }
    let convention =
        Convention::of(&old.as_ref().map(|old| users_subjects(&scratch.objects(), old)).unwrap_or_default());
    let landed: Vec<_> = series.iter().map(|landing| landing.origin.clone()).collect();
    if arguments.squash {
        series = squashed(&run, series, &convention);
    }
    arguments.message.iter().try_for_each(|message| reword(&mut series, message))?;
    let covers: Vec<_> = landed.iter().map(|work| work.id().clone()).collect();
    let mut receipts = checks::own_receipts(&scratch.objects(), &series)?;
    if arguments.squash && covers.len() > 1 {
        receipts.iter_mut().for_each(|receipt| receipt.covers.clone_from(&covers));
    }
    if arguments.dry_run {
        for (landing, receipt) in series.iter().zip(&receipts) {
            output::result(format_args!(
                "Would commit {} ({})",
                text::headline(&landing.message.subject),
                receipt.verdict
            ));
        }
        return Ok(());
    }

    let mut made = commit(&scratch, old.as_ref(), series.iter().zip(receipts), &convention, arguments)?;
    let Some(tip) = made.last().map(|last| last.commit.clone()) else { return Ok(()) };
    let packs = Packs::new(repository.clone(), None);
    let _kept = packs.import(&scratch, &tip, old.as_slice())?;
    if !arguments.no_verify {
        let checker = checks::Checker::new(&project, flags, &mut standalone, &run, &landed)?;
        checker.check_derived(&mut made, old.as_ref())?;
    }
    // Work that went to a branch of its own is not in the working directory yet.
    repository.advance_head(old.as_ref(), &head.tree, &tip, run.destination.branch().is_some())?;
    for Made { commit, subject, receipt } in &made {
        output::result(format_args!("{} {} ({})", commit.short(), text::headline(subject), receipt.verdict));
    }
    for of_one_run in made.chunk_by(|a, b| a.receipt.run == b.receipt.run) {
        let landings = of_one_run.iter().map(|made| (made.commit.clone(), made.receipt.clone())).collect();
        let run = Some(of_one_run[0].receipt.run.clone());
        Recipient { run, ..Recipient::of(&project, flags)? }.send(RunAction::Landed(landings))?;
    }
    Ok(())
}

fn commit<'a>(
    scratch: &Scratch,
    head: Option<&CommitId>,
    series: impl Iterator<Item = (&'a Landing<'a>, Receipt)>,
    convention: &Convention,
    arguments: &Arguments,
) -> Result<Vec<Made>> {
    let (committer, mut made) = (Committer::new(scratch, true)?, Vec::<Made>::new());
    for (landing, receipt) in series {
        let is_the_tasks_own = arguments.message.is_none() && !arguments.squash && receipt.undoes.is_none();
        let title =
            landing.origin.task().filter(|_| is_the_tasks_own).map(|task| task.spec.contract.title.as_str());
        let message = match arguments.no_verify {
            true => Ok(landing.message.to_string()),
            false => landing.accepted_message(&committer, convention, title)?,
        };
        let message = message.map_err(|said| {
            let what = if arguments.squash { "--squash".to_owned() } else { text::as_argument(&receipt.task.0) };
            Problem::new(
                format!("your commit-msg hook refuses the message \"{}\":\n{}", landing.message.subject, text::strip_escapes(&said)),
                format!("Nothing was committed, and nothing is lost. Give another with `looper land -m 'MESSAGE' {what}`."),
            )
        })?;
        let commit = committer
            .commit(&landing.tree, made.last().map(|last| &last.commit).or(head).as_slice(), &message)
            .map_err(|problem| {
                Problem::new(problem.cause, "Nothing was committed. Make sure that `git commit` works here.")
            })?;
        made.push(Made { commit, subject: CommitMessage::parse(&message).subject, receipt });
    }
    Ok(made)
}

fn require_ready(project: &Project, repository: &Repository) -> Result<()> {
    if let Some(attention) = project.state()?.running_elsewhere(&repository.home()?) {
        return Err(attention.to_problem());
    }
    if let Some(command) = repository.unfinished_command() {
        return Err(Problem::new(
            format!("a git {command} is in progress"),
            format!("Finish or abort the {command}."),
        ));
    }
    Ok(())
}

fn squashed<'a>(run: &Run, series: Vec<Landing<'a>>, convention: &Convention) -> Vec<Landing<'a>> {
    let [_, .., last] = &series[..] else { return series };
    let fallback = || CommitMessage::from_title(&format!("Land {}", text::count(series.len(), "task")));
    let mut message = CommitMessage::from_title(&run.purpose.goal).or_else(fallback).unwrap_or_default();
    message.body =
        series.iter().map(|one| format!("- {}", one.message.subject)).collect::<Vec<_>>().join("\n");
    series.iter().for_each(|one| message.add_trailers_of(&one.message));
    vec![Landing { message: convention.apply(message, &[]), ..last.clone() }]
}

fn reword(series: &mut [Landing], words: &str) -> Result<()> {
    let [only] = series else {
        let ids = text::list(series.iter().map(|landing| landing.origin.id()));
        return Err(Problem::new(
            format!("--message is for one commit, and each of {ids} would get one"),
            "Land them one at a time, in that order, or add --squash.",
        ));
    };
    let mut message = CommitMessage::parse(words.trim());
    if message.subject.is_empty() {
        return Err(Problem::new("the message is empty", "Write `looper land -m 'MESSAGE'`."));
    }
    message.trailers.clone_from(&only.message.trailers);
    only.message = message;
    Ok(())
}
