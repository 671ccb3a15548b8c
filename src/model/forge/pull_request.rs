//! What a run knows of its pull request.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Branch, CommitId, ForgeLink, IssueNumber, Push, TaskId};

#[derive(Clone, Debug, PartialEq)]
pub struct PullRequest {
    /// It exists only on the forge, so the user is free to check it out.
    pub branch: Branch,
    pub link: ForgeLink,
    /// Absent until there is work to show.
    pub opened: Option<OpenedPull>,
    /// Set once the run is over.
    pub end: Option<PullEnd>,
    /// How far the run had come when the pull request was last brought up to date.
    pub shown: Option<PullProgress>,
    /// It has been a draft for the last time, as far as Looper is concerned.
    pub is_ready: bool,
    /// The comments that need no further look.
    pub seen: BTreeSet<CommentId>,
    /// The comments that still have to be acted on, or answered.
    pub feedback: Vec<Feedback>,
    /// The keys of what Looper has posted.
    pub posted: BTreeSet<String>,
    /// How often something on the forge has set agents to work.
    pub rounds: u32,
    /// Those for failed CI jobs, since a person last gave feedback.
    pub ci_rounds: u32,
    pub ci_task: Option<CiTask>,
    /// Set while the run's line holds the base branch with its conflicts still unresolved.
    pub base_merge: Option<BaseMerge>,
    /// The tip of the base branch whose merge the user has cancelled.
    pub declined_base: Option<CommitId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenedPull {
    pub number: IssueNumber,
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PullEnd {
    Merged,
    Closed,
    /// The issue was closed or lost its label before there was a pull request.
    Withdrawn,
}

/// It changes whenever a pull request's text has to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullProgress {
    pub head: CommitId,
    pub is_complete: bool,
    pub tasks_left: usize,
    pub tasks_blocked: usize,
    pub rounds: u32,
}

/// Each kind has numbers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentId {
    /// Under an issue or a pull request.
    Conversation(u64),
    /// The summary of a review.
    Review(u64),
    /// On a line of the diff.
    Line(u64),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    pub author: String,
    pub text: String,
    pub url: String,
    /// The file and the line, for a comment on the diff.
    pub place: Option<(String, Option<u64>)>,
    /// The first comment of its thread, where the forge takes replies there.
    pub thread: Option<u64>,
}

/// A comment by someone with write access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub comment: Comment,
    /// At first the task that last changed the comment's file, if any. Then the one that got the comment.
    pub task: Option<TaskId>,
    pub state: FeedbackState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FeedbackState {
    Waiting,
    /// Its task had this many commits then.
    Taken {
        commits: usize,
    },
    /// The reply that is to be posted, in Markdown.
    Answered(String),
}

/// The latest task that was opened for failed CI jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiTask {
    pub task: TaskId,
    pub commit: CommitId,
    /// All the jobs that have had a task for failing on that commit.
    pub jobs: BTreeSet<String>,
    /// What its worker said, if that changed nothing.
    pub explanation: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseMerge {
    pub task: TaskId,
    /// The second parent of that task's commit.
    pub base: CommitId,
}

impl PullRequest {
    pub fn new(branch: Branch, link: ForgeLink) -> Self {
        Self {
            branch,
            link,
            opened: None,
            end: None,
            shown: None,
            is_ready: false,
            seen: BTreeSet::new(),
            feedback: Vec::new(),
            posted: BTreeSet::new(),
            rounds: 0,
            ci_rounds: 0,
            ci_task: None,
            base_merge: None,
            declined_base: None,
        }
    }

    /// While the base is being merged, no other task is delivered.
    pub fn next_push(&self) -> Push {
        let (pull, merges) = (self.opened.as_ref(), self.base_merge.as_ref());
        Push {
            link: self.link.clone(),
            pull: pull.map(|pull| pull.number),
            merges: merges.map(|merge| merge.base.clone()),
        }
    }

    /// Whether work has been pushed that is neither merged nor turned down.
    pub fn is_open(&self) -> bool {
        self.branch.at.is_some() && self.end.is_none()
    }
}

impl fmt::Display for PullEnd {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Merged => "its pull request was merged",
            Self::Closed => "its pull request was closed",
            Self::Withdrawn => "its issue was closed or has lost its label",
        })
    }
}

impl CommentId {
    /// That of the post that answers it.
    pub fn reply_key(self) -> String {
        match self {
            Self::Conversation(id) => format!("comment-{id}"),
            Self::Review(id) => format!("review-{id}"),
            Self::Line(id) => format!("line-{id}"),
        }
    }
}
