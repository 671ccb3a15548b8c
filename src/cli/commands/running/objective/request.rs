//! Works out what a `looper do` asks for: its task, its checks, where it starts and its branch.

use super::arguments::Arguments;
use crate::cli::forge::{self, patiently};
use crate::controller;
use crate::forge::Connection;
use crate::git::Repository;
use crate::model::{
    Contract, DestinationKind, ObjectiveRequest, Offer, Problem, ProjectPath, Result, Run, Settings, State,
    Terms, text,
};

pub fn of(
    arguments: &Arguments,
    folder: Option<ProjectPath>,
    offer: Offer,
    (repository, settings): (&Repository, &Settings),
    state: &State,
) -> Result<ObjectiveRequest> {
    let (terms, masker) = (Terms::offered(&offer).settings().clone(), controller::masker()?);
    let wanted = masker.text(arguments.objective.as_deref().unwrap_or_default().trim());
    let mut checks = if arguments.checks.is_empty() {
        Vec::from_iter(terms.verify.clone())
    } else {
        arguments.checks.clone()
    };
    checks.retain(|check| !check.trim().is_empty());
    if wanted.is_empty() && arguments.issue.is_none() {
        return Err(Problem::new("`looper do` needs an objective", "Write `looper do 'OBJECTIVE'`."));
    }
    if checks.iter().chain(&terms.setup).any(|command| masker.text(command) != *command) {
        return Err(Problem::new(
            "a command holds a secret's value, and would be stored in git",
            "Name its variable instead, in single quotes.",
        ));
    }
    let is_for_pull = settings.deliver == Some(DestinationKind::PullRequest);
    let connection = (is_for_pull || arguments.issue.is_some())
        .then(|| forge::connect(repository, settings, arguments.issue.as_ref()))
        .transpose()?;
    let read = connection
        .as_ref()
        .zip(arguments.issue.as_ref())
        .map(|(forge, issue)| forge::read_issue(forge, issue));
    let (issue, contract) = read.transpose()?.unzip();
    let pushed_to = connection.filter(|_| is_for_pull);
    let base = match &pushed_to {
        Some(connection) => {
            forge::require_push(connection, repository, settings)?;
            patiently(|| connection.fetch_base(repository, &connection.link.base_branch))?
        }
        None => repository.head()?.ok_or_else(|| {
            Problem::new("a branch needs a commit to start from, and HEAD has none", "Make a first commit.")
        })?,
    };
    let mut request = ObjectiveRequest {
        contract: contract.map_or_else(|| Contract::of_text(&wanted), |contract| contract.masked(&masker)),
        issue,
        base,
        branch: String::new(),
        link: pushed_to.as_ref().map(|connection| connection.link.clone()),
        folder,
        checks,
        must_run_tests: arguments.test,
        allow_green: arguments.allow_green,
        offer,
    };
    request.branch =
        branch_for(&request, arguments.branch.as_deref(), repository, pushed_to.as_ref(), state)?;
    Ok(request)
}

fn branch_for(
    request: &ObjectiveRequest,
    named: Option<&str>,
    repository: &Repository,
    pushed_to: Option<&Connection>,
    state: &State,
) -> Result<String> {
    let branch_of = |run: &'_ Run| run.destination.branch().map(|branch| branch.name.clone());
    let earlier = state.objectives().find(|run| request.is_about(run)).and_then(branch_of);
    // The same command again must not open a second pull request.
    if let Some(earlier) = earlier.filter(|_| named.is_none() || pushed_to.is_some()) {
        return Ok(earlier);
    }
    if let Some((connection, issue)) = pushed_to.zip(request.issue.as_ref()).filter(|_| named.is_none())
        && let Some(url) = patiently(|| connection.open_pull_for(repository, issue.number))?
    {
        return Err(Problem::new(
            format!("the issue {} has an open pull request, {url}", issue.number),
            "Close that, or name a branch for a second one with --branch.",
        ));
    }
    let on_forge =
        pushed_to.map(|connection| patiently(|| connection.branches(repository, named.unwrap_or("looper"))));
    let mut taken = on_forge.transpose()?.unwrap_or_default();
    if let Some(name) = named {
        return new_branch(repository, name, &taken);
    }
    let promised =
        state.live_runs().filter(|run| run.is_pending_beside() || run.source.objective().is_none());
    taken.extend(promised.filter_map(branch_of));
    let Contract { title, details, .. } = &request.contract;
    let slug = match &request.issue {
        Some(issue) => issue.number.slug(),
        None => text::slug(if details.is_empty() { title } else { details }),
    };
    repository.default_branch_for(&slug, &taken.iter().map(String::as_str).collect::<Vec<_>>())
}

fn new_branch(repository: &Repository, name: &str, on_forge: &[String]) -> Result<String> {
    let refuse = |why| {
        Problem::new(
            format!("--branch {name:?} {why}"),
            "Choose another name. Looper moves no branch that it did not make.",
        )
    };
    if !repository.is_branch_name(name)? {
        return Err(refuse("is not a name that git accepts"));
    }
    let free = repository.free_branch([name.to_owned()])?.filter(|name| !on_forge.contains(name));
    free.ok_or_else(|| refuse("is taken by an existing branch"))
}
