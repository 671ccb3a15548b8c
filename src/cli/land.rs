//! `looper land`.

use super::project::Project;
use super::{output, request};
use crate::config::Flags;
use crate::controller::Location;
use crate::git::{Packs, Repository, Scratch};
use crate::model::{Action, CommitId, Context, Problem, Result, Run, Verdict, text};
use crate::workspace::{Landing, Observed, UserCheckout, is_same_apart_from};

#[derive(clap::Args)]
pub struct Arguments {
    /// Make one commit of all the tasks
    #[arg(long)]
    squash: bool,
    /// Say what would be committed
    #[arg(long)]
    dry_run: bool,
}

pub fn run(arguments: &Arguments, flags: &Flags) -> Result<()> {
    let project = Project::here()?;
    let (repository, run) = project.current_run()?;
    let settings = project.settings(flags)?;
    require_ready(&project, repository, &run)?;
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
        output::result(
            "Nothing to land: the branch has all the work of the current run. What an earlier run left \
             uncommitted counts as your own edits.",
        );
        return Ok(());
    }

    let checkout = run.checkouts.get(&repository.checkout_id()?);
    let user = UserCheckout::new(&scratch, folder.path().join("index"), &run.task_file);
    // Any branch will do, but work that the user has thrown away is not committed.
    if let Observed::Held(attention) =
        user.follow_line(&run.line(), repository.branch()?.as_deref(), checkout, None, None)?
    {
        return Err(attention.to_problem());
    }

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
        repository.advance_head(head.as_ref(), &head_tree, tip)?;
    }
    lines.iter().for_each(output::result);
    if landed.is_empty() {
        return Ok(());
    }
    request::send(repository, &Location::of(&run), Ok(settings), Action::Landed(landed)).map(drop)
}

fn require_ready(project: &Project, repository: &Repository, run: &Run) -> Result<()> {
    if let Some(delivery) = &run.delivery {
        return Err(Problem::new(
            format!("this run delivers to the branch {}", delivery.branch),
            format!("Take its work with `git merge {}`.", shell_words::quote(&delivery.branch)),
        ));
    }
    if let Some(attention) = project.state()?.running_elsewhere(&repository.home()?) {
        return Err(attention.to_problem());
    }
    if let Some(command) = repository.unfinished_command() {
        return Err(Problem::new(
            format!("a git {command} is in progress"),
            format!("Finish or abort the {command}."),
        ));
    }
    if run.checkouts.get(&repository.checkout_id()?).is_none_or(|checkout| checkout.published != run.accepted)
    {
        return Err(Problem::new(
            "this working directory does not have the accepted work yet",
            "Run `looper restore` first.",
        ));
    }
    Ok(())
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
