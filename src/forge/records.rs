//! The parts of replies that GitHub and Gitea have in common.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::model::{Comment, CommentId, CommitId, IssueNumber, RepositoryName};

/// Either forge may send `null` for an empty text or list, or for a user who is gone.
pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[derive(Clone, Default, Deserialize, PartialEq)]
pub struct User {
    #[serde(default)]
    pub login: String,
}

#[derive(Deserialize, PartialEq)]
pub struct Named {
    #[serde(default)]
    pub name: String,
}

#[derive(Deserialize)]
pub struct RepositoryRecord {
    pub full_name: RepositoryName,
    pub default_branch: String,
    #[serde(default)]
    pub archived: bool,
    /// Set for a fork.
    pub parent: Option<RepositoryReference>,
}

#[derive(Deserialize, PartialEq)]
pub struct RepositoryReference {
    pub full_name: RepositoryName,
}

#[derive(Deserialize, PartialEq)]
pub struct IssueRecord {
    pub number: IssueNumber,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    state: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Named>,
    pull_request: Option<serde_json::Value>,
}

#[derive(Deserialize, PartialEq)]
pub struct PullRecord {
    pub number: IssueNumber,
    pub html_url: String,
    pub title: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub user: User,
    state: String,
    pub merged_at: Option<Timestamp>,
    #[serde(default)]
    pub draft: bool,
    /// Null while the forge is working it out. Gitea says false of every draft.
    pub mergeable: Option<bool>,
    pub head: PullSide,
    pub base: PullSide,
    /// GitHub's id for GraphQL.
    #[serde(default)]
    pub node_id: String,
}

#[derive(Deserialize, PartialEq)]
pub struct PullSide {
    #[serde(rename = "ref")]
    pub branch: String,
    /// Gitea's name for the branch, which stays when that is deleted.
    #[serde(default, deserialize_with = "or_default")]
    label: String,
    #[serde(default)]
    sha: String,
    repo: Option<RepositoryReference>,
}

/// Under an issue, on a line of a diff, or the summary of a review.
#[derive(Deserialize, PartialEq)]
pub struct CommentRecord {
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    user: User,
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default)]
    html_url: String,
    path: Option<String>,
}

impl IssueRecord {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_pull_request(&self) -> bool {
        self.pull_request.is_some()
    }

    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own.is(label))
    }
}

impl Named {
    pub fn is(&self, name: &str) -> bool {
        self.name.to_lowercase() == name.to_lowercase()
    }
}

impl PullRecord {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_from(&self, repository: &RepositoryName, branch: &str) -> bool {
        let PullSide { branch: own, label, repo, .. } = &self.head;
        (own == branch || label == branch)
            && repo.as_ref().is_some_and(|repo| repo.full_name.is_same_as(repository))
    }

    /// The name of its branch now, which Gitea lets people change. For a branch that is deleted it gives a ref of its own.
    pub fn head_branch(&self) -> Option<&str> {
        Some(self.head.branch.as_str()).filter(|name| !name.is_empty() && !name.starts_with("refs/"))
    }

    pub fn head_commit(&self) -> Option<CommitId> {
        self.head.sha.clone().try_into().ok()
    }
}

impl CommentRecord {
    pub fn into_comment(self, kind: fn(u64) -> CommentId, line: Option<u64>, thread: Option<u64>) -> Comment {
        let Self { id, user, body, html_url, path } = self;
        let place = path.map(|path| (path, line));
        Comment { id: kind(id), author: user.login, text: body, url: html_url, place, thread }
    }
}
