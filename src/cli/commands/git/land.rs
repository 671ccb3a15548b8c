//! `looper land`.

use std::path::Path;

use crate::cli::project::Project;
use crate::cli::request::Recipient;
use crate::cli::run_choice::RunChoice;
use crate::cli::ui::output;
use crate::config::Flags;
use crate::git::{Packs, Repository, Scratch};
use crate::model::{CommitId, Context, Problem, Result, Run, RunAction, Verdict, text};
use crate::workspace::{Landing, Observed, UserCheckout, is_same_apart_from};

#[derive(clap::Args)]
pub struct Arguments {
    /// Make one commit of all the tasks
    #[arg(long)]
    squash: bool,
    /// Say what would be committed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    run: RunChoice,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let (run, repository) = (arguments.run.or_usual(&project, None)?, project.require_repository()?);
    // Invalid settings are refused now, since the receipts could not be attached afterwards.
    project.settings(flags)?;
    require_ready(&project, repository)?;
    let folder = tempfile::tempdir().cannot("create a temporary folder")?;
    let scratch = Scratch::create(repository.clone(), folder.path().join("objects"))?;
    let objects = scratch.objects();
    let head = repository.head()?;
    let head_tree =
        head.as_ref().map_or_else(|| objects.write_tree(None, []), |head| objects.tree_of(head))?;
    let is_on_branch =
        |commit: &CommitId| head.as_ref().map_or(Ok(false), |head| repository.contains(head, commit));
    let landings = Landing::plan(&scratch, &run, &head_tree, is_on_branch)?;
    if landings.is_empty() {
        output::result("Nothing to land: the branch has all the work of this run. `--run` names another.");
        return Ok(());
    }

    require_work_in_place(&project, &scratch, folder.path(), &run)?;

    let (mut tip, mut landed, mut lines) = (head.clone(), Vec::new(), Vec::new());
    for group in landings.chunks(if arguments.squash { landings.len() } else { 1 }) {
        let Some(last) = group.last() else { continue };
        let message = if group.len() == 1 { last.message.clone() } else { squashed_message(&run, group) };
        let mut receipt = last.integration.receipt.clone();
        if group.len() > 1 {
            receipt.covers = group.iter().map(|one| one.integration.receipt.task.clone()).collect();
        }
        if matches!(receipt.verdict, Verdict::Passed | Verdict::PassedInBatch)
            && !is_same_apart_from(
                &objects,
                &last.tree,
                &objects.tree_of(receipt.own_commit())?,
                &run.task_file,
            )?
        {
            receipt.verdict = Verdict::Derived;
        }
        let what =
            format!("{} ({})", text::headline(message.lines().next().unwrap_or_default()), receipt.verdict);
        if arguments.dry_run {
            lines.push(format!("Would commit {what}"));
            continue;
        }
        let commit = scratch.commit_as_user(&last.tree, tip.as_ref(), &message)?;
        lines.push(format!("{} {what}", commit.short()));
        tip = Some(commit.clone());
        landed.push((commit, receipt));
    }
    if let Some((tip, _)) = landed.last() {
        let packs = Packs::new(repository.clone(), None);
        let _kept = packs.import(&scratch, tip, head.as_slice())?;
        // Work that went to a branch of its own is not in the working directory yet.
        repository.advance_head(head.as_ref(), &head_tree, tip, run.destination.branch().is_some())?;
    }
    lines.iter().for_each(output::result);
    if landed.is_empty() {
        return Ok(());
    }
    Recipient { run: Some(run.id.clone()), ..Recipient::of(&project, flags)? }
        .send(RunAction::Landed(landed))
        .map(drop)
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

/// Any branch will do, but work that the user has thrown out of the working directory is not committed.
fn require_work_in_place(project: &Project, scratch: &Scratch, temporary: &Path, run: &Run) -> Result<()> {
    let Some(directory) = run.destination.working_directory() else { return Ok(()) };
    let (repository, is_current) = (&scratch.repository, project.state()?.current.as_ref() == Some(&run.id));
    let checkout = directory
        .checkouts
        .get(&repository.checkout_id()?)
        .filter(|checkout| checkout.published == run.line.tip);
    let user = UserCheckout::new(scratch, temporary.join("index"), &run.task_file);
    let problem = match checkout
        .map(|checkout| {
            user.follow_line(&run.line, repository.branch()?.as_deref(), Some(checkout), None, None)
        })
        .transpose()?
    {
        Some(Observed::Current { .. }) => return Ok(()),
        Some(Observed::Held(attention)) => attention.to_problem(),
        None => Problem::new(
            "this working directory does not have the accepted work yet",
            "Run `looper restore` first.",
        ),
    };
    if is_current {
        return Err(problem);
    }
    let id = &run.id;
    Err(Problem::new(
        format!("the working directory no longer holds the work of run {id}"),
        format!("`looper diff --run {id}` shows that work."),
    ))
}

fn squashed_message(run: &Run, landings: &[Landing]) -> String {
    let goal = Some(text::headline(&run.purpose.goal)).filter(|goal| !goal.is_empty());
    let titles: String = landings
        .iter()
        .map(|one| format!("- {}\n", one.message.lines().next().unwrap_or_default()))
        .collect();
    let receipts = landings.iter().map(|one| &one.integration.receipt);
    let trailers: String = receipts
        .map(|receipt| format!("Looper-Task: {}\nLooper-Attempt: {}\n", receipt.task, receipt.attempt))
        .collect();
    let subject = goal.unwrap_or_else(|| format!("Land {}", text::count(landings.len(), "task")));
    format!("{subject}\n\n{titles}\nLooper-Run: {}\n{trailers}", run.id)
}
