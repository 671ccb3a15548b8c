//! The operations that talk to a forge, each with its result. Any of them can be repeated without harm.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{
    Branch, Code, Comment, CommentId, CommitId, Contract, Feedback, ForgeError, ForgeLink, Issue,
    IssueNumber, LabelWatch, OpenedPull, PullEnd, Receipt, TaskId,
};

/// Makes the delivery to a branch a push.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Push {
    pub link: ForgeLink,
    pub pull: Option<IssueNumber>,
    /// The first commit is a merge, with this as its second parent.
    pub merges: Option<CommitId>,
}

/// Bring a pull request up to date, and see what has happened to it. Until there is one, look at the issue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowRequest {
    pub link: ForgeLink,
    pub branch: Branch,
    pub pull: Option<IssueNumber>,
    pub issue: Option<Issue>,
    /// These two are the ends of the run's line.
    pub base: CommitId,
    pub tip: CommitId,
    /// The run may have pushed what it does not know of yet, so the branch is left alone.
    pub is_delivering: bool,
    /// The line is meant to differ from the branch, since the base is being merged.
    pub is_merging: bool,
    /// Absent if the forge shows it already.
    pub content: Option<PullContent>,
    pub posts: Vec<Post>,
    pub seen: BTreeSet<CommentId>,
    /// The tasks' commits on the line, the newest first.
    pub work: Vec<(TaskId, CommitId)>,
    /// No work is under way, so the CI jobs and the base are worth a look.
    pub is_at_rest: bool,
    /// A failure or a conflict would get a task.
    pub may_start_work: bool,
    /// A delivery has found that the pull request is not as the run knows it.
    pub is_outdated: bool,
    /// The jobs whose logs are not wanted again.
    pub known_failures: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullContent {
    /// Absent if the subject of the last commit will do.
    pub title: Option<String>,
    /// These two are the parts of the body, in Markdown.
    pub changes: String,
    pub proof: String,
    pub is_complete: bool,
    /// Its last commit has no status yet.
    pub has_new_head: bool,
    /// It is to stop being a draft.
    pub becomes_ready: bool,
    pub receipts: Vec<(CommitId, Receipt)>,
}

/// A comment of Looper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Post {
    /// One word, which no other post of the run has. It is hidden in the comment, so that none is made twice.
    pub key: String,
    /// In Markdown.
    pub text: String,
    pub reply_to: Option<Comment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PullNews {
    pub opened: Option<OpenedPull>,
    pub end: Option<PullEnd>,
    pub feedback: Vec<Feedback>,
    /// The other new comments.
    pub ignored: Vec<CommentId>,
    /// The name that somebody has given the branch.
    pub renamed: Option<String>,
    pub pushed: Option<Pushed>,
    /// Absent unless they were looked for.
    pub failed_jobs: Option<Vec<FailedJob>>,
    pub conflict: Option<BaseConflict>,
    /// What could not be done, and holds nothing up.
    pub notices: Vec<String>,
}

/// The branch on the forge differs from the run's line, as after somebody else's push.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pushed {
    pub head: CommitId,
    /// A new tip for the line, with the files of `head`.
    pub tip: CommitId,
    /// The tasks whose work it has taken back.
    pub dropped: Vec<TaskId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedJob {
    pub name: String,
    /// What the forge says of it, and the end of its log.
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseConflict {
    /// The base branch, which people may have changed since the run began, and its tip.
    pub branch: String,
    pub base: CommitId,
    /// Its `base` is a new tip for the line: the merge, with the base branch's version of each file that conflicts. So only
    /// the resolution counts as the task's change. Its `head` has the conflict markers.
    pub code: Code,
    pub paths: Vec<String>,
    /// Those that can have no markers, being binary or deleted on one side. `head` has the pull request's version.
    pub without_markers: Vec<String>,
}

/// Find the issues with a label, and claim some of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindIssuesRequest {
    pub watch: LabelWatch,
    /// As in `LabelledIssues`.
    pub handled: BTreeSet<(IssueNumber, u64)>,
    /// Those that have a run here.
    pub running: BTreeSet<IssueNumber>,
    /// How many may be claimed.
    pub room: usize,
    /// The branches that other runs are going to push.
    pub promised: Vec<String>,
}

/// What has become of one labelling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FoundIssue {
    Claimed { issue: Issue, contract: Contract, base: CommitId, branch: String },
    Skipped { number: IssueNumber, labelling: u64, why: String },
}

impl PullNews {
    /// For a step that the pull request can do without. If the forge refuses it, the user is told and the rest goes on.
    pub fn tolerate(&mut self, what: &str, result: Result<(), ForgeError>) -> Result<(), ForgeError> {
        match result {
            Err(ForgeError::Refused { problem, status }) if status != Some(401) => {
                self.notices.push(format!("{what}: {}. {}", problem.cause, problem.remedy));
                Ok(())
            }
            other => other,
        }
    }
}
