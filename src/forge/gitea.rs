//! Gitea and Forgejo.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::api::{Access, CombinedStatus, Forge, IssueEvent, JobFailure, NewPull, access_by_permission};
use super::client::{Answer, Client, MOST_PAGES, encoded, if_visible, too_many_pages};
use super::records::{CommentRecord, IssueRecord, Named, PullRecord, User, or_default};
use super::token::Token;
use crate::model::text::constant_regex;
use crate::model::{Comment, CommentId, CommitId, IssueNumber, RepositoryName};

/// A draft is a pull request whose title begins so.
const DRAFT: &str = "WIP: ";

pub struct Gitea {
    client: Client,
    server: String,
}

#[derive(Deserialize, PartialEq)]
struct Event {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, deserialize_with = "or_default")]
    user: User,
    created_at: Timestamp,
    label: Option<Named>,
    /// "1" if the label was put on, and empty if it was taken off.
    #[serde(default)]
    body: String,
}

#[derive(Deserialize, PartialEq)]
struct Review {
    state: String,
    #[serde(default)]
    dismissed: bool,
    #[serde(default)]
    comments_count: u64,
    #[serde(flatten)]
    summary: CommentRecord,
}

#[derive(Deserialize)]
struct LineComment {
    /// The line in the new file, or 0 for a line that was removed.
    #[serde(default)]
    position: u64,
    #[serde(flatten)]
    record: CommentRecord,
}

#[derive(Deserialize)]
struct Team {
    #[serde(default, deserialize_with = "or_default")]
    units_map: BTreeMap<String, String>,
}

impl Gitea {
    pub fn new(server: &Url, repository: RepositoryName, token: Token) -> Self {
        let server = server.as_str().trim_end_matches('/').to_owned();
        let headers = &[("accept", "application/json")];
        Self { client: Client::new(format!("{server}/api/v1"), repository, Some(token), headers), server }
    }

    /// Not every list has a `Link` header, and the server may cap the size of a page. So the end is an empty page, or the
    /// same one again from a version that does not page this list. `path` ends in `?` or `&`.
    fn list_in<P: DeserializeOwned, T: PartialEq>(
        &self,
        path: String,
        items: fn(P) -> Vec<T>,
    ) -> Answer<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let url = self.client.url(format_args!("{path}limit=50&page={page}"));
            let found = self.client.get::<Option<P>>(&url)?.map(items).unwrap_or_default();
            if all.ends_with(&found) {
                return Ok(all);
            }
            all.extend(found);
        }
        Err(too_many_pages(&self.client.url(path)))
    }

    fn list<T: DeserializeOwned + PartialEq>(&self, path: String) -> Answer<Vec<T>> {
        self.list_in(path, |items: Vec<T>| items)
    }

    /// Whether everybody who can be given an issue may also push. Members of a team that only reads can be given one too.
    fn assignees_are_writers(&self) -> Answer<bool> {
        let may_push = |team: &Team| {
            team.units_map
                .get("repo.code")
                .is_some_and(|level| ["write", "admin", "owner"].contains(&level.as_str()))
        };
        match self.client.get::<Vec<Team>>(&self.client.url("teams")) {
            // The repository is a user's, and has no teams.
            Err(error) if error.status() == Some(405) => Ok(true),
            teams => Ok(if_visible(teams)?.is_some_and(|teams| teams.iter().all(may_push))),
        }
    }

    /// The job of Gitea Actions that a status links to.
    fn job_at(&self, target_url: &str) -> Answer<Option<u64>> {
        let Some((_, place)) = target_url.split_once("/actions/runs/") else { return Ok(None) };
        let url = self.client.url("actions/jobs?status=failure&limit=50");
        let jobs = if_visible(self.client.get::<Value>(&url))?.unwrap_or_default();
        let is_there = |job: &&Value| {
            job["html_url"].as_str().is_some_and(|url| url.ends_with(&format!("/actions/runs/{place}")))
        };
        Ok(jobs["jobs"].as_array().into_iter().flatten().find(is_there).and_then(|job| job["id"].as_u64()))
    }
}

impl Forge for Gitea {
    fn client(&self) -> &Client {
        &self.client
    }

    /// Only an admin of the repository may ask for another user's permission.
    fn access_of(&self, login: &str) -> Answer<Access> {
        let access = access_by_permission(&self.client, login)?;
        if access != Access::Unknown {
            return Ok(access);
        }
        Ok(match if_visible(self.client.get::<Vec<User>>(&self.client.url("assignees")))? {
            Some(users) if !users.iter().any(|user| user.login == login) => Access::Less,
            Some(_) if self.assignees_are_writers()? => Access::Write,
            _ => Access::Unknown,
        })
    }

    /// For a label that does not exist, it lists every issue.
    fn issues_with(&self, label: &str) -> Answer<Vec<IssueRecord>> {
        self.list(format!("issues?labels={}&state=open&type=issues&", encoded(label)))
    }

    fn events_of(&self, issue: IssueNumber, label: &str) -> Answer<Vec<IssueEvent>> {
        let event = |event: Event| match event.kind.as_str() {
            "label" if event.body == "1" && event.label?.is(label) => {
                Some(IssueEvent::Labelled { id: event.id, by: event.user.login, at: event.created_at })
            }
            "change_title" => Some(IssueEvent::Renamed),
            _ => None,
        };
        Ok(self.list(format!("issues/{}/timeline?", issue.0))?.into_iter().filter_map(event).collect())
    }

    /// The API does not have the edits. The web pages list them, but take no token, so only for a public repository.
    fn was_edited_since(&self, issue: IssueNumber, time: Timestamp) -> Answer<Option<bool>> {
        static TIME: LazyLock<Regex> = LazyLock::new(|| constant_regex(r#".*datetime="([^"]+)""#));
        #[derive(Deserialize)]
        struct Versions {
            #[serde(deserialize_with = "or_default")]
            results: Vec<Named>,
        }
        let url = format!(
            "{}/{}/issues/{}/content-history/list?comment_id=0",
            self.server, self.client.repository, issue.0
        );
        let reply = if_visible(self.client.send(ureq::http::Method::GET, &url, None))?;
        let Some(Versions { mut results }) = reply.and_then(|reply| reply.json().ok()) else {
            return Ok(None);
        };
        // The newest comes first, and the last is the issue as it was opened.
        results.pop();
        let Some(newest) = results.first() else { return Ok(Some(false)) };
        let edited = TIME.captures(&newest.name).and_then(|found| found[1].parse::<Timestamp>().ok());
        Ok(edited.map(|edited| edited >= time))
    }

    /// This list has no pages.
    fn comment_records(&self, number: IssueNumber) -> Answer<Vec<CommentRecord>> {
        self.client.get(&self.client.url(format_args!("issues/{}/comments", number.0)))
    }

    fn pulls_from(&self, _: &RepositoryName, _: &str) -> Answer<Vec<PullRecord>> {
        let mut pulls = self.list("pulls?state=open&".to_owned())?;
        let own = self.own_login()?.map(|login| format!("&poster={}", encoded(&login))).unwrap_or_default();
        let closed = self.client.url(format_args!("pulls?state=closed&sort=recentupdate&limit=50{own}"));
        pulls.extend(self.client.get::<Vec<PullRecord>>(&closed)?);
        Ok(pulls)
    }

    fn open_pull(&self, pull: &NewPull) -> Answer<PullRecord> {
        let title = format!("{}{}", if pull.is_draft { DRAFT } else { "" }, pull.title);
        let fields =
            json!({"head": pull.head(&self.client), "base": pull.base, "title": title, "body": pull.body});
        self.client.post(&self.client.url("pulls"), fields)
    }

    fn mark_ready(&self, pull: &PullRecord) -> Answer<()> {
        let Some(title) = pull.title.strip_prefix(DRAFT) else { return Ok(()) };
        self.client.patch(&self.client.url(format_args!("pulls/{}", pull.number.0)), json!({"title": title}))
    }

    fn review_comments(&self, pull: IssueNumber) -> Answer<Vec<Comment>> {
        let mut comments = Vec::new();
        let reviews: Vec<Review> = self.list(format!("pulls/{}/reviews?", pull.0))?;
        for review in reviews.into_iter().filter(|review| review.state != "PENDING") {
            if review.comments_count > 0 {
                let url =
                    self.client.url(format_args!("pulls/{}/reviews/{}/comments", pull.0, review.summary.id));
                comments.extend(self.client.get::<Vec<LineComment>>(&url)?.into_iter().map(|comment| {
                    comment.record.into_comment(
                        CommentId::Line,
                        Some(comment.position).filter(|line| *line > 0),
                        None,
                    )
                }));
            }
            if !review.dismissed && ["REQUEST_CHANGES", "COMMENT"].contains(&&*review.state) {
                comments.push(review.summary.into_comment(CommentId::Review, None, None));
            }
        }
        Ok(comments)
    }

    fn reply_in_thread(&self, _: IssueNumber, _: &Comment, _: &str) -> Answer<bool> {
        Ok(false)
    }

    fn failed_jobs(&self, commit: &CommitId) -> Answer<Vec<JobFailure>> {
        let statuses =
            self.list_in(format!("commits/{commit}/status?"), |page: CombinedStatus| page.statuses)?;
        let failed = statuses.into_iter().filter(|status| status.has_failed());
        failed.map(|status| self.job_at(&status.target_url).map(|job| status.into_failure(job))).collect()
    }
}
