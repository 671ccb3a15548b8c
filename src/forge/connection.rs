//! A forge's API together with the git URLs of its repositories.

use std::sync::{Arc, Mutex, PoisonError};

use url::Url;

use super::api::Forge;
use super::client::Answer;
use super::gitea::Gitea;
use super::github::GitHub;
use super::remote_url::RemoteUrl;
use super::token::Token;
use super::writers::Writers;
use crate::git::{Remote, Repository};
use crate::model::{
    CommitId, Context, ForgeKind, ForgeLink, IssueNumber, Problem, RepositoryName, Result, Settings, text,
};
use crate::process;

pub struct Connection {
    pub api: Box<dyn Forge>,
    pub link: ForgeLink,
    /// Git's name or URL for the repository with the pull requests.
    pub base_source: String,
    /// That of the one that gets the branch.
    pub push_url: String,
}

/// The runs of a controller share these, and so the rate limit and the cached replies.
#[derive(Default)]
pub struct Connections(Mutex<Vec<Arc<Connection>>>);

impl Connections {
    pub fn to(
        &self,
        link: &ForgeLink,
        repository: &Repository,
        settings: &Settings,
    ) -> Result<Arc<Connection>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(connection) = known.iter().find(|connection| connection.link == *link) {
            return Ok(connection.clone());
        }
        let connection = Arc::new(Connection::open(link.clone(), repository, settings)?);
        known.push(connection.clone());
        Ok(connection)
    }
}

impl Connection {
    /// A link may come from a fetched run, so the token goes to its server only if this repository points there too.
    pub fn open(link: ForgeLink, repository: &Repository, settings: &Settings) -> Result<Self> {
        let server = Url::parse(&link.url).cannot("read the forge's URL")?;
        let mut remotes = Vec::new();
        for remote in repository.remotes()? {
            remotes.push((
                address_of(repository, &remote.url)?,
                address_of(repository, &remote.push_url)?,
                remote,
            ));
        }
        // The remote that the run began with is preferred, but another clone may have another name for it.
        remotes.sort_by_key(|(.., remote)| remote.name != link.remote);
        let is_on_server = |address: &RemoteUrl| {
            settings.forge_url.as_ref().is_some_and(|named| server_of(named) == server)
                || address.server.as_ref().is_some_and(|own| own.host() == server.host())
        };
        let is_of = |address: &Option<RemoteUrl>, name: &RepositoryName| {
            address
                .as_ref()
                .is_some_and(|address| address.repository.is_same_as(name) && is_on_server(address))
        };
        let Some((.., pushed)) = remotes.iter().find(|(_, pushed, _)| is_of(pushed, &link.push_repository))
        else {
            let url = text::one_line(&link.url);
            return Err(Problem::new(
                format!(
                    "the run pushes to {} at {url}, and no remote of this repository is there",
                    link.push_repository
                ),
                "Add it with `git remote add`. If its URL does not show the server, name that with --forge-url.",
            ));
        };
        let base = remotes.iter().find(|(fetched, ..)| is_of(fetched, &link.repository));
        Ok(Self {
            api: api_of(link.kind, &server, link.repository.clone(), link.is_named)?,
            base_source: base.map_or_else(|| url_beside(pushed, &link), |(.., remote)| remote.name.clone()),
            push_url: pushed.push_url.clone(),
            link,
        })
    }

    pub fn fetch_base(&self, repository: &Repository, branch: &str) -> Answer<CommitId> {
        let found = repository.fetch_ref(&self.base_source, &format!("refs/heads/{branch}"))?;
        let cause = || format!("{} has no branch {}", self.link.repository, text::one_line(branch));
        Ok(found.ok_or_else(|| Problem::new(cause(), "Push it, so that a pull request has a base."))?)
    }

    /// The branches that are there already, of those that Looper might choose.
    pub fn branches(&self, repository: &Repository, prefix: &str) -> Answer<Vec<String>> {
        let refs = repository.remote_refs(&self.push_url, &format!("refs/heads/{prefix}*"))?.into_iter();
        Ok(refs.filter_map(|(name, _)| Some(name.strip_prefix("refs/heads/")?.to_owned())).collect())
    }

    /// The URL of an open pull request that some Looper has made for `issue`.
    pub fn open_pull_for(&self, repository: &Repository, issue: IssueNumber) -> Answer<Option<String>> {
        let is_for_it = |branch: &&String| {
            let rest = branch.get("looper/".len()..).and_then(|name| name.strip_prefix(&issue.slug()));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
        };
        let (source, mut writers) = (&self.link.push_repository, Writers::new(&*self.api));
        for branch in self.branches(repository, "looper")?.iter().filter(is_for_it) {
            for pull in self.api.pulls_from(source, branch)? {
                if pull.is_open() && pull.is_from(source, branch) && writers.is_trusted(&pull.user.login)? {
                    return Ok(Some(text::one_line(&pull.html_url)));
                }
            }
        }
        Ok(None)
    }

    /// The base of a new pull request. If the run's is gone, it is the default branch, as for a pull request that is open.
    pub fn base_for_new_pull(&self, repository: &Repository) -> Answer<String> {
        if self.base_repository_has(repository, &self.link.base_branch)? {
            return Ok(self.link.base_branch.clone());
        }
        Ok(self.api.repository(&self.link.repository)?.default_branch)
    }

    /// Whether the repository that pull requests go to has this branch.
    pub(super) fn base_repository_has(&self, repository: &Repository, branch: &str) -> Answer<bool> {
        let full_name = format!("refs/heads/{branch}");
        Ok(repository.remote_refs(&self.base_source, &full_name)?.iter().any(|(name, _)| *name == full_name))
    }

    /// The tip of the base branch, and a free name for a new branch: `looper/SLUG`, with a number if that is taken.
    pub fn start(
        &self,
        repository: &Repository,
        slug: &str,
        promised: &[impl AsRef<str>],
    ) -> Answer<(CommitId, String)> {
        let existing = self.branches(repository, "looper")?;
        let taken: Vec<_> =
            existing.iter().map(String::as_str).chain(promised.iter().map(AsRef::as_ref)).collect();
        let branch = repository.default_branch_for(slug, &taken)?;
        Ok((self.fetch_base(repository, &self.link.base_branch)?, branch))
    }
}

pub fn api_of(
    kind: ForgeKind,
    server: &Url,
    repository: RepositoryName,
    is_named: bool,
) -> Result<Box<dyn Forge>> {
    let token = Token::find(kind, server, is_named)?;
    Ok(match kind {
        ForgeKind::GitHub => Box::new(GitHub::new(server, repository, token)),
        ForgeKind::Gitea => Box::new(Gitea::new(server, repository, token)),
    })
}

/// People also give the root of the API, which is what other tools ask for.
pub fn server_of(named: &Url) -> Url {
    let text = named.as_str().trim_end_matches('/').replace("://api.github.com", "://github.com");
    let text = ["/api/v1", "/api/v3"].iter().find_map(|root| text.strip_suffix(root)).unwrap_or(&text);
    Url::parse(text).unwrap_or_else(|_| named.clone())
}

/// The URL as written says most, since a mirror may stand in for it. But its host may be short for another, to git or to ssh.
pub fn address_of(repository: &Repository, url: &str) -> Result<Option<RemoteUrl>> {
    let has_a_real_host = |address: &RemoteUrl| {
        address.server.as_ref().and_then(Url::host_str).is_some_and(|host| host.contains('.'))
    };
    let written = RemoteUrl::parse(url).filter(has_a_real_host);
    let url = if written.is_some() { url.to_owned() } else { repository.expanded_url(url)? };
    let mut address = RemoteUrl::parse(&url);
    let server =
        address.as_mut().and_then(|address| address.server.as_mut()).filter(|_| !url.starts_with("http"));
    if let Some(server) = server
        && let Some(host) = server.host_str().and_then(host_behind_ssh_alias)
    {
        server.set_host(Some(&host)).cannot("read a remote's host")?;
    }
    Ok(address)
}

fn host_behind_ssh_alias(alias: &str) -> Option<String> {
    let settings = process::ask(&which::which("ssh").ok()?, &["-G", "--", alias], &[])?.said;
    let host = settings.lines().find_map(|line| line.strip_prefix("hostname "))?;
    // A server that has its own name keeps it, wherever ssh goes for it.
    let is_github = ["github.com", "ssh.github.com"].contains(&host);
    if is_github { Some("github.com".to_owned()) } else { (!alias.contains('.')).then(|| host.to_owned()) }
}

/// The URL of a fork's parent, for which there is no remote.
fn url_beside(fork: &Remote, link: &ForgeLink) -> String {
    let name = link.push_repository.as_ref().to_ascii_lowercase();
    match fork.push_url.to_ascii_lowercase().rfind(&name) {
        Some(at) => {
            format!("{}{}{}", &fork.push_url[..at], link.repository, &fork.push_url[at + name.len()..])
        }
        None => format!("{}/{}.git", link.url, link.repository),
    }
}
