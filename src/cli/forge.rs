//! Reaches the forge before a run opens, so that nothing is paid for work that could not be delivered.

use std::time::Duration;

use jiff::Timestamp;

use super::ui::output;
use crate::forge::{Connection, IssueAddress, Writers, discover};
use crate::git::Repository;
use crate::model::{
    CommitId, Contract, DestinationKind, ForgeError, ForgeKind, ForgeLink, Issue, Problem, Result, Settings,
    State, text,
};

/// Somebody is waiting, so an outage gets less patience than during a run.
const TRIES: u32 = 5;

/// For a run that reads an issue, and pushes nothing.
pub fn connect(
    repository: &Repository,
    settings: &Settings,
    issue: Option<&IssueAddress>,
) -> Result<Connection> {
    patiently(|| discover(repository, settings, issue))
}

/// Refuses credentials that cannot push, and says where the pull request will go.
pub fn require_push(connection: &Connection, repository: &Repository, settings: &Settings) -> Result<()> {
    let base = patiently(|| try_push(connection, repository))?;
    if settings.quiet {
        return Ok(());
    }
    output::note(describe(&connection.link));
    let ahead = repository.head()?.map(|head| repository.commits_ahead(&head, &base)).transpose()?;
    if let Some(count) = ahead.filter(|count| *count > 0) {
        output::note(format_args!(
            "The work starts from that branch as the forge has it, so it is without {} of yours.",
            text::count(count, "commit")
        ));
    }
    Ok(())
}

/// Both of the above.
pub fn prepare_delivery(repository: &Repository, settings: &Settings) -> Result<Connection> {
    let connection = connect(repository, settings, None)?;
    require_push(&connection, repository, settings).map(|()| connection)
}

/// Returns the tip of the base branch.
fn try_push(connection: &Connection, repository: &Repository) -> Result<CommitId, ForgeError> {
    let base = connection.fetch_base(repository, &connection.link.base_branch)?;
    // Gitea lets any reader begin a push, and refuses only in its hook.
    repository.try_push(&connection.push_url, connection.link.kind != ForgeKind::Gitea).map(|()| base)
}

fn describe(link: &ForgeLink) -> String {
    let ForgeLink { kind, url, repository, push_repository, base_branch, .. } = link;
    let fork =
        if link.is_through_a_fork() { format!(", from your fork {push_repository}") } else { String::new() };
    text::one_line(&format!(
        "Pull requests go to the branch {base_branch} of {repository} on {kind} at {url}{fork}."
    ))
}

/// The user has named it, so it counts as it is now, whoever wrote it.
pub fn read_issue(
    connection: &Connection,
    IssueAddress { number, .. }: &IssueAddress,
) -> Result<(Issue, Contract)> {
    let (api, repository) = (&*connection.api, &connection.link.repository);
    let refuse = |what: &str| Problem::new(format!("{repository}{number} {what}"), "Name an open issue.");
    let record = patiently(|| api.issue(*number))?.ok_or_else(|| refuse("does not exist"))?;
    if record.is_pull_request() || !record.is_open() {
        return Err(refuse(if record.is_pull_request() { "is a pull request" } else { "is closed" }));
    }
    let mut writers = Writers::new(api);
    let objective = patiently(|| writers.objective(&record, &api.comments(*number)?, None))?;
    writers.doubt().into_iter().for_each(output::note);
    objective
}

/// For `looper doctor`. Absent if neither the settings nor a run have any use for a forge.
pub fn examine(repository: &Repository, settings: &Settings, state: &State) -> Option<Result<String>> {
    let of_run =
        state.live_runs().find_map(|run| run.destination.pull_request().filter(|pull| pull.end.is_none()));
    let is_set = settings.deliver == Some(DestinationKind::PullRequest)
        || settings.forge.is_some()
        || settings.forge_url.is_some();
    let connection = match of_run {
        _ if is_set => discover(repository, settings, None).map_err(Problem::from),
        Some(pull) => Connection::open(pull.link.clone(), repository, settings),
        None => return None,
    };
    Some(connection.and_then(|connection| {
        connection.api.repository(&connection.link.repository)?;
        try_push(&connection, repository)?;
        Ok(describe(&connection.link).trim_end_matches('.').to_owned())
    }))
}

pub fn patiently<T>(mut request: impl FnMut() -> Result<T, ForgeError>) -> Result<T> {
    for failures in 0..TRIES - 1 {
        let (cause, retry_at) = match request() {
            Err(ForgeError::Outage { cause, retry_at }) => (cause, retry_at),
            answer => return Ok(answer?),
        };
        let asked = retry_at.and_then(|time| Duration::try_from(time.duration_since(Timestamp::now())).ok());
        let delay = asked.unwrap_or_default().max(Duration::from_secs(1 << failures));
        output::note(format_args!(
            "Trying again in {}: {}",
            text::span(delay.as_secs_f64()),
            text::one_line(&cause)
        ));
        std::thread::sleep(delay);
    }
    Ok(request()?)
}
