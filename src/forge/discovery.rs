//! Finds the forge, the repository and the base branch from a checkout's remotes.

use std::str::FromStr;

use serde_json::Value;
use ureq::http::Method;
use url::Url;

use super::client::{Answer, Client};
use super::connection::{Connection, address_of, api_of, server_of};
use super::remote_url::RemoteUrl;
use super::token::is_run_by_github;
use crate::git::Repository;
use crate::model::{
    ForgeError, ForgeKind, ForgeLink, IssueNumber, Problem, RepositoryName, Result, Settings, text,
};

/// An issue as the user named it.
#[derive(Clone, Debug)]
pub struct IssueAddress {
    pub number: IssueNumber,
    /// Set if they gave its URL.
    place: Option<(Url, RepositoryName)>,
}

impl FromStr for IssueAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let of_url = || {
            let url = Url::parse(text.trim()).ok()?;
            let (repository, number) = url[..url::Position::AfterPath].rsplit_once("/issues/")?;
            let RemoteUrl { server, repository } = RemoteUrl::parse(repository)?;
            let number = IssueNumber(number.trim_end_matches('/').parse().ok()?);
            Some(Self { number, place: Some((server?, repository)) })
        };
        let number = text.trim().trim_start_matches('#').parse().ok();
        let plain = number.map(|number| Self { number: IssueNumber(number), place: None });
        plain.or_else(of_url).ok_or("give an issue's number or its URL")
    }
}

/// The URL of an `issue` may choose between a fork and its parent. It never decides where the token goes.
pub fn discover(
    repository: &Repository,
    settings: &Settings,
    issue: Option<&IssueAddress>,
) -> Answer<Connection> {
    let remotes = repository.remotes()?;
    let remote = remotes.first().ok_or_else(|| {
        Problem::new(
            "this repository has no remote, so there is no forge",
            "Add one with `git remote add origin URL`.",
        )
    })?;
    let unclear = |what: &str, remedy: &str| {
        Problem::new(
            format!("the URL of the remote {} names no {what}", text::one_line(&remote.name)),
            remedy,
        )
    };
    let pushed = address_of(repository, &remote.push_url)?.ok_or_else(|| {
        unclear("repository on a forge", "It has to end in OWNER/NAME. `git remote set-url` changes it.")
    })?;
    let server = settings.forge_url.as_ref().map(server_of).or(pushed.server.clone());
    let server = server.ok_or_else(|| unclear("server", "Name the forge with --forge-url."))?;
    let kind = settings.forge.map_or_else(|| kind_at(&server, &pushed.repository), Ok)?;
    let is_named = settings.forge.is_some() || settings.forge_url.is_some();
    let api = api_of(kind, &server, pushed.repository.clone(), is_named)?;
    let own = api.repository(&pushed.repository)?;

    let mut known = Vec::new();
    for other in &remotes {
        let address = address_of(repository, &other.url)?.filter(|address| address.server == pushed.server);
        known.extend(address.map(|address| (other, address.repository)));
    }
    let chosen = known.iter().find(|(other, _)| other.is_default_of_gh).map(|(_, name)| name);
    let parent = own.parent.as_ref().map(|parent| &parent.full_name);
    let name = match issue.and_then(|issue| issue.place.as_ref()) {
        None => chosen.or(parent).unwrap_or(&pushed.repository),
        Some((its_server, name)) => {
            let mut candidates = [&pushed.repository, &own.full_name].into_iter().chain(parent).chain(chosen);
            let is_there = [Some(&server), pushed.server.as_ref()]
                .iter()
                .flatten()
                .any(|own| own.host() == its_server.host());
            candidates.find(|own| is_there && own.is_same_as(name)).ok_or_else(|| {
                Problem::new(
                    format!(
                        "that issue is in {name} at {its_server}, and this is a clone of {} at {server}",
                        own.full_name
                    ),
                    "Run the command in a clone of the issue's repository, or of a fork of it.",
                )
            })?
        }
    };
    // A repository that was renamed still answers to the name in the remote's URL.
    let name = if name.is_same_as(&own.full_name) { &pushed.repository } else { name };
    let base = api.repository(name)?;
    if base.archived {
        return Err(
            Problem::new(format!("{name} is archived"), "Unarchive it, or use --deliver branch.").into()
        );
    }
    let link = ForgeLink {
        kind,
        url: server.as_str().trim_end_matches('/').to_owned(),
        is_named,
        repository: name.clone(),
        push_repository: pushed.repository.clone(),
        remote: remote.name.clone(),
        base_branch: base.default_branch,
    };
    let mut connection = Connection::open(link, repository, settings)?;
    if let Some(followed) = repository.upstream_branch()?.or(repository.branch()?)
        && connection.base_repository_has(repository, &followed)?
    {
        connection.link.base_branch = followed;
    }
    Ok(connection)
}

/// Asks with no token.
fn kind_at(server: &Url, repository: &RepositoryName) -> Answer<ForgeKind> {
    if is_run_by_github(server) {
        return Ok(ForgeKind::GitHub);
    }
    let client = Client::new(server.as_str().trim_end_matches('/').to_owned(), repository.clone(), None, &[]);
    let endpoints = [
        (ForgeKind::Gitea, "api/v1/version", "version"),
        (ForgeKind::GitHub, "api/v3/meta", "installed_version"),
    ];
    for (kind, path, field) in endpoints {
        match client.send(Method::GET, &format!("{}/{path}", client.root), None) {
            Ok(reply) if reply.json::<Value>().is_ok_and(|reply| reply[field].is_string()) => {
                return Ok(kind);
            }
            Err(outage @ ForgeError::Outage { .. }) => return Err(outage),
            Ok(_) | Err(ForgeError::Refused { .. }) => {}
        }
    }
    Err(Problem::new(
        format!("{} does not show itself to be GitHub, Gitea or Forgejo", client.root),
        "If it is one of them, say which with --forge, and give its web address with --forge-url if that is another.",
    )
    .into())
}

#[test]
fn an_issue_is_named_by_its_number_or_its_url() {
    for (text, repository) in
        [(" #12", None), ("https://github.com/o/r/issues/12/?a=b#issuecomment-3", Some("o/r"))]
    {
        let IssueAddress { number, place } = text.parse().unwrap();
        assert_eq!((number.0, place.as_ref().map(|(_, name)| name.as_ref())), (12, repository));
    }
    for text in ["", "-1", "twelve", "https://github.com/o/r/pull/12", "https://github.com/issues/12"] {
        assert!(text.parse::<IssueAddress>().is_err(), "{text}");
    }
}
