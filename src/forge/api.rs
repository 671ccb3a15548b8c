//! What Looper needs of a forge. Gitea's API follows GitHub's in many places, and those have one implementation here.

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::client::{Answer, Client, if_visible};
use super::records::{CommentRecord, IssueRecord, PullRecord, RepositoryRecord, User, or_default};
use crate::model::{Comment, CommentId, CommitId, IssueNumber, RepositoryName};

/// The name of Looper's commit status.
const PROOF_STATUS: &str = "looper/proof";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Write,
    Less,
    /// The forge does not tell this token.
    Unknown,
}

/// The events of an issue that say what was approved, oldest first.
pub enum IssueEvent {
    Labelled { id: u64, by: String, at: Timestamp },
    Renamed,
}

pub struct NewPull<'a> {
    pub from: &'a RepositoryName,
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub is_draft: bool,
}

pub struct Status<'a> {
    pub is_success: bool,
    pub description: &'a str,
    pub url: &'a str,
}

pub struct JobFailure {
    pub name: String,
    pub description: String,
    /// Set if the forge's own CI ran it, and so has its log.
    pub job: Option<u64>,
}

#[derive(Deserialize)]
pub struct CombinedStatus {
    #[serde(default, deserialize_with = "or_default")]
    pub statuses: Vec<StatusRecord>,
}

#[derive(Deserialize, PartialEq)]
pub struct StatusRecord {
    context: String,
    #[serde(alias = "status")]
    state: String,
    #[serde(default, deserialize_with = "or_default")]
    description: String,
    #[serde(default, deserialize_with = "or_default")]
    pub target_url: String,
}

pub trait Forge: Send + Sync {
    fn client(&self) -> &Client;

    fn access_of(&self, login: &str) -> Answer<Access>;

    /// The open ones, oldest first. It may return pull requests and other issues too.
    fn issues_with(&self, label: &str) -> Answer<Vec<IssueRecord>>;

    /// Of its labellings, only those with `label`.
    fn events_of(&self, issue: IssueNumber, label: &str) -> Answer<Vec<IssueEvent>>;

    /// Whether the body was edited at `time` or later. `None` if the forge does not say.
    fn was_edited_since(&self, issue: IssueNumber, time: Timestamp) -> Answer<Option<bool>>;

    /// Under an issue or a pull request, oldest first.
    fn comment_records(&self, number: IssueNumber) -> Answer<Vec<CommentRecord>>;

    /// Those from this branch that are open or were closed lately. It may return others too.
    fn pulls_from(&self, repository: &RepositoryName, branch: &str) -> Answer<Vec<PullRecord>>;

    fn open_pull(&self, pull: &NewPull) -> Answer<PullRecord>;

    fn mark_ready(&self, pull: &PullRecord) -> Answer<()>;

    /// The comments on the diff, and the summaries of the reviews that do not approve. Only those that were submitted.
    fn review_comments(&self, pull: IssueNumber) -> Answer<Vec<Comment>>;

    /// Returns false if the comment has no thread that takes replies.
    fn reply_in_thread(&self, pull: IssueNumber, to: &Comment, text: &str) -> Answer<bool>;

    fn failed_jobs(&self, commit: &CommitId) -> Answer<Vec<JobFailure>>;

    /// Absent for a token that belongs to no user, as that of a GitHub Actions job.
    fn own_login(&self) -> Answer<Option<String>> {
        let user = if_visible(self.client().get::<User>(&format!("{}/user", self.client().root)))?;
        Ok(user.map(|user| user.login))
    }

    fn repository(&self, name: &RepositoryName) -> Answer<RepositoryRecord> {
        self.client().get(&format!("{}/repos/{name}", self.client().root))
    }

    /// Absent if there is none of that number.
    fn issue(&self, number: IssueNumber) -> Answer<Option<IssueRecord>> {
        match self.client().get(&self.client().url(format_args!("issues/{}", number.0))) {
            Err(error) if matches!(error.status(), Some(404 | 410)) => Ok(None),
            found => found.map(Some),
        }
    }

    fn comments(&self, number: IssueNumber) -> Answer<Vec<Comment>> {
        let records = self.comment_records(number)?.into_iter();
        Ok(records.map(|record| record.into_comment(CommentId::Conversation, None, None)).collect())
    }

    fn add_comment(&self, number: IssueNumber, text: &str) -> Answer<()> {
        let url = self.client().url(format_args!("issues/{}/comments", number.0));
        self.client().post::<IgnoredAny>(&url, json!({"body": text})).map(drop)
    }

    fn pull(&self, number: IssueNumber) -> Answer<PullRecord> {
        self.client().get(&self.client().url(format_args!("pulls/{}", number.0)))
    }

    fn set_body(&self, pull: IssueNumber, body: &str) -> Answer<()> {
        self.client().patch(&self.client().url(format_args!("pulls/{}", pull.0)), json!({"body": body}))
    }

    fn set_status(&self, repository: &RepositoryName, commit: &CommitId, status: &Status) -> Answer<()> {
        let state = if status.is_success { "success" } else { "failure" };
        let body = json!({"context": PROOF_STATUS, "state": state, "description": status.description, "target_url": status.url});
        let url = format!("{}/repos/{repository}/statuses/{commit}", self.client().root);
        self.client().post::<IgnoredAny>(&url, body).map(drop)
    }

    /// Absent if it has expired, or the token may not read it.
    fn job_log(&self, job: u64) -> Answer<Option<String>> {
        let url = self.client().url(format_args!("actions/jobs/{job}/logs"));
        let reply = if_visible(self.client().send(ureq::http::Method::GET, &url, None))?;
        Ok(reply.map(|reply| String::from_utf8_lossy(&reply.body).into_owned()))
    }
}

impl NewPull<'_> {
    /// As both forges name a branch that may be in a fork.
    pub fn head(&self, client: &Client) -> String {
        match self.from.is_same_as(&client.repository) {
            true => self.branch.to_owned(),
            false => format!("{}:{}", self.from.owner(), self.branch),
        }
    }
}

impl StatusRecord {
    pub fn has_failed(&self) -> bool {
        matches!(self.state.as_str(), "failure" | "error") && self.context != PROOF_STATUS
    }

    pub fn into_failure(self, job: Option<u64>) -> JobFailure {
        let description = format!("{}\n{}", self.description, self.target_url).trim().to_owned();
        JobFailure { name: self.context, description, job }
    }
}

/// GitHub reports `maintain` as `write`, and `triage` as `read`.
pub fn access_by_permission(client: &Client, login: &str) -> Answer<Access> {
    #[derive(Deserialize)]
    struct Permission {
        permission: String,
    }
    let url = client.url(format_args!("collaborators/{}/permission", super::client::encoded(login)));
    match client.get::<Permission>(&url) {
        Ok(found) if ["owner", "admin", "write"].contains(&found.permission.as_str()) => Ok(Access::Write),
        Ok(_) => Ok(Access::Less),
        Err(error) if error.status() == Some(404) => Ok(Access::Less),
        Err(error) if error.status() == Some(403) => Ok(Access::Unknown),
        Err(error) => Err(error),
    }
}
