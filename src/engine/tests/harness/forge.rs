//! A make-believe forge. A test changes its fields, and the next look finds that.

use crate::model::*;

#[derive(Default)]
pub struct Forge {
    /// Every request fails so.
    pub error: Option<ForgeError>,
    /// The numbers of the labelled issues.
    pub labelled: Vec<u64>,
    pub end: Option<PullEnd>,
    pub comments: Vec<Feedback>,
    /// The names of the jobs that fail, on whichever commit.
    pub failing: Vec<&'static str>,
    /// It lasts until a merge is pushed.
    pub conflict: Option<BaseConflict>,
    /// A commit of somebody else's that no look has found yet.
    pub pushed: Option<CommitId>,
    /// The tasks whose work that takes back.
    pub dropped: Vec<TaskId>,
    pub pushes: Vec<MoveBranchRequest>,
    pub contents: Vec<PullContent>,
    pub posts: Vec<String>,
}

pub fn link() -> ForgeLink {
    let repository = RepositoryName::try_from("o/r".to_owned()).unwrap();
    ForgeLink {
        kind: ForgeKind::Gitea,
        url: "https://example.org".into(),
        is_named: false,
        push_repository: repository.clone(),
        repository,
        remote: "origin".into(),
        base_branch: "main".into(),
    }
}

impl Forge {
    pub fn comment(&mut self, text: &str) {
        let id = CommentId::Conversation(self.comments.len() as u64);
        let comment = Comment {
            id,
            author: "owner".into(),
            text: text.into(),
            url: String::new(),
            place: None,
            thread: None,
        };
        self.comments.push(Feedback { comment, task: None, state: FeedbackState::Waiting });
    }

    pub(super) fn push(&mut self, request: &MoveBranchRequest) -> Result<(), BranchRefusal> {
        let Some(push) = &request.push else { return Ok(()) };
        self.error.clone().map_or(Ok(()), |error| Err(BranchRefusal::Forge(error)))?;
        if self.pushed.is_some() || self.end.is_some() {
            return Err(BranchRefusal::Outdated);
        }
        self.conflict.take_if(|_| push.merges.is_some());
        self.pushes.push(request.clone());
        Ok(())
    }

    pub(super) fn follow(&mut self, request: &FollowRequest) -> Result<Box<PullNews>, ForgeError> {
        self.error.clone().map_or(Ok(()), Err)?;
        self.contents.extend(request.content.clone());
        self.posts.extend(request.posts.iter().map(|post| post.text.clone()));
        let at = request.branch.at.as_ref();
        let looks_around = at.is_some() && request.is_at_rest;
        let job = |name: &&str| FailedJob { name: (*name).to_owned(), log: format!("the log of {name}") };
        let is_apart = !request.is_merging && at.is_some_and(|at| *at != request.tip);
        let pushed = self.pushed.take_if(|_| !request.is_delivering).or(at.filter(|_| is_apart).cloned());
        Ok(Box::new(PullNews {
            opened: at
                .map(|_| OpenedPull { number: IssueNumber(100), url: "https://example.org/100".into() }),
            end: self.end,
            feedback: self
                .comments
                .iter()
                .filter(|one| !request.seen.contains(&one.comment.id))
                .cloned()
                .collect(),
            pushed: pushed.map(|head| Pushed { tip: head.clone(), head, dropped: self.dropped.clone() }),
            failed_jobs: looks_around.then(|| self.failing.iter().map(job).collect()),
            conflict: self.conflict.clone().filter(|_| looks_around && request.may_start_work),
            ..PullNews::default()
        }))
    }

    pub(super) fn find_issues(&self, request: &FindIssuesRequest, base: &CommitId) -> Vec<FoundIssue> {
        let new = self
            .labelled
            .iter()
            .copied()
            .map(IssueNumber)
            .filter(|number| !request.handled.contains(&(*number, 1)));
        let claimed = |number: IssueNumber| {
            let labelling = Some(Labelling { label: request.watch.label.clone(), id: 1 });
            let issue = Issue { repository: link().repository, number, labelling, comments: Vec::new() };
            let contract = issue.contract("owner", "Do it", "", &[]).unwrap();
            FoundIssue::Claimed { issue, contract, base: base.clone(), branch: number.slug() }
        };
        new.take(request.room).map(claimed).collect()
    }
}
