//! Opens a run's pull request, keeps it up to date, and finds out what has happened to it.

use crate::forge::{Body, Connection, NewPull, PullRecord, Status, Writers, read_template};
use crate::model::{
    CommitId, FollowRequest, ForgeError, Issue, OpenedPull, Problem, PullContent, PullEnd, PullNews, Verdict,
    text, wording,
};
use crate::operation::context::OperationContext;
use crate::operation::machine::Machine;
use crate::process::crash_point;

/// GitHub takes 140 characters.
const LONGEST_STATUS: usize = 139;

impl OperationContext<'_> {
    pub fn follow_pull_request(&self, request: &FollowRequest) -> Result<PullNews, ForgeError> {
        let (connection, mut news) = (&*self.machine.forge(&request.link)?, PullNews::default());
        let (api, head) = (&connection.api, request.branch.at.as_ref());
        let mut pull = self.find_pull(connection, request)?;
        // Once the run knows its pull request, the conversation goes on there.
        let issue = request.issue.as_ref().filter(|_| request.pull.is_none());
        let mut comments = Vec::new();
        if let Some(issue) = issue {
            if pull.is_none() && is_withdrawn(connection, issue)? {
                return Ok(PullNews { end: Some(PullEnd::Withdrawn), ..news });
            }
            comments = api.comments(issue.number)?;
        }
        if let Some((content, head)) =
            request.content.as_ref().zip(head).filter(|_| pull.as_ref().is_none_or(PullRecord::is_open))
        {
            news.tolerate(
                "The receipts could not be pushed",
                self.push_receipts(connection, &content.receipts),
            )?;
            pull = Some(self.show(connection, request, pull, (content, head), &mut news)?);
        }
        if let Some(pull) = &pull {
            news.opened = Some(OpenedPull { number: pull.number, url: text::one_line(&pull.html_url) });
            if !pull.is_open() {
                let end = if pull.merged_at.is_some() { PullEnd::Merged } else { PullEnd::Closed };
                return Ok(PullNews { end: Some(end), ..news });
            }
            news.renamed = pull.head_branch().filter(|name| *name != request.branch.name).map(str::to_owned);
            comments.extend(api.comments(pull.number)?);
            comments.extend(api.review_comments(pull.number)?);
        }
        if let Some(number) = pull.as_ref().map(|pull| pull.number).or(issue.map(|issue| issue.number)) {
            self.exchange_comments(connection, request, (number, comments), &mut news)?;
        }
        if request.is_delivering || news.renamed.is_some() {
            return Ok(news);
        }
        if head.is_some() || request.is_outdated {
            news.pushed = self.pushed(connection, request, pull.as_ref())?;
        }
        if let Some((pull, head)) =
            pull.as_ref().zip(head).filter(|_| request.is_at_rest && news.pushed.is_none())
        {
            news.failed_jobs = Some(self.failed_jobs(connection, request, head)?);
            news.conflict = self.base_conflict(connection, request, pull, head)?;
        }
        Ok(news)
    }

    /// Without secrets, or the names of this machine's folders.
    pub(super) fn for_the_forge(&self, markdown: &str) -> String {
        let Machine { runtime, scratch, masker, .. } = self.machine;
        let folders =
            [&runtime.path, &scratch.repository.root].into_iter().cloned().chain(std::env::home_dir());
        folders.fold(masker.text(markdown), |text, folder| {
            wording::without_folder(&text, &folder.to_string_lossy())
        })
    }

    /// One may have been opened whose number never arrived.
    fn find_pull(
        &self,
        connection: &Connection,
        request: &FollowRequest,
    ) -> Result<Option<PullRecord>, ForgeError> {
        if request.pull.is_some() || request.branch.at.is_none() {
            return request.pull.map(|number| connection.api.pull(number)).transpose();
        }
        let (repository, branch) = (&request.link.push_repository, &request.branch.name);
        let (mut writers, mut pulls) =
            (Writers::new(&*connection.api), connection.api.pulls_from(repository, branch)?);
        pulls.retain(|pull| {
            pull.is_from(repository, branch) && (pull.is_open() || Body::is_of(&self.label.run, &pull.body))
        });
        let mut in_the_way = None;
        // Anybody can open one from any branch, and would choose its base and its words.
        for pull in pulls {
            if writers.is_trusted(&pull.user.login)? {
                return Ok(Some(pull));
            }
            in_the_way = in_the_way
                .or((pull.is_open() && pull.base.branch == request.link.base_branch).then_some(pull));
        }
        let Some(PullRecord { user, html_url, .. }) = in_the_way else { return Ok(None) };
        let cause = format!(
            "{}, who is not known to have write access, has opened {html_url} from the run's branch",
            user.login
        );
        Err(Problem::new(text::one_line(&cause), "Close it. Looper then opens its own.").into())
    }

    /// Returns the pull request, which is new if there was none.
    fn show(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        pull: Option<PullRecord>,
        (content, head): (&PullContent, &CommitId),
        news: &mut PullNews,
    ) -> Result<PullRecord, ForgeError> {
        let (api, masker, objects) = (&connection.api, &self.machine.masker, self.machine.scratch.objects());
        let masked = PullContent {
            changes: self.for_the_forge(&content.changes),
            proof: self.for_the_forge(&content.proof),
            ..content.clone()
        };
        let body = Body { run: &self.label.run, content: &masked };
        let pull = match pull {
            Some(pull) => pull,
            None => {
                let subject = || objects.commit(head).map(|commit| text::subject(&commit.message));
                let pull = api.open_pull(&NewPull {
                    from: &request.link.push_repository,
                    branch: &request.branch.name,
                    base: &connection.base_for_new_pull(&self.machine.scratch.repository)?,
                    title: &wording::inert(&masker.text(&content.title.clone().map_or_else(subject, Ok)?)),
                    body: &body.written_into(&read_template(&objects, &request.base)?),
                    is_draft: !content.is_complete,
                })?;
                crash_point("pull request opened");
                pull
            }
        };
        let wanted = body.written_into(&pull.body);
        if wanted != pull.body.replace("\r\n", "\n").trim() {
            api.set_body(pull.number, &wanted)?;
        }
        news.tolerate(
            "The commit status could not be set",
            self.set_status(connection, request, content, &pull),
        )?;
        if content.becomes_ready {
            api.mark_ready(&pull)?;
        }
        Ok(pull)
    }

    /// A commit that somebody else has pushed gets none, since Looper has not checked it.
    fn set_status(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        content: &PullContent,
        pull: &PullRecord,
    ) -> Result<(), ForgeError> {
        let is_head = |(commit, _): &&(CommitId, _)| Some(commit) == request.branch.at.as_ref();
        let Some((head, receipt)) = content.receipts.iter().find(is_head).filter(|_| content.has_new_head)
        else {
            return Ok(());
        };
        let is_success = receipt.verdict != Verdict::Unchecked;
        let summary = match &receipt.proof {
            _ if !is_success => "no check has run",
            Some(proof) => &proof.summary,
            None => "the checks pass",
        };
        // GitHub refuses a description with a character outside the Basic Multilingual Plane.
        let description = wording::inert(&self.machine.masker.text(summary)).replace(|c| c > '\u{ffff}', "");
        let status = Status {
            is_success,
            description: &text::shortened(description, LONGEST_STATUS),
            url: &pull.html_url,
        };
        match connection.api.set_status(&request.link.repository, head, &status) {
            Err(ForgeError::Refused { .. }) if request.link.is_through_a_fork() => {
                connection.api.set_status(&request.link.push_repository, head, &status)
            }
            set => set,
        }
    }
}

fn is_withdrawn(connection: &Connection, issue: &Issue) -> Result<bool, ForgeError> {
    let Some(record) = connection.api.issue(issue.number)?.filter(|record| record.is_open()) else {
        // A repository that the token can no longer see has no issues either.
        return connection.api.repository(&issue.repository).map(|_| true);
    };
    let Some(own) = &issue.labelling else { return Ok(false) };
    let last = Writers::new(&*connection.api).last_labelling(&record, &own.label)?;
    Ok(!record.has_label(&own.label) || last.is_some_and(|last| last.id != own.id))
}
