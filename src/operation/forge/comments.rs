//! Makes a run's posts, and reads what people have written to it.

use crate::forge::{Connection, Writers, marked};
use crate::model::{
    Comment, CommitId, Feedback, FeedbackState, FollowRequest, ForgeError, IssueNumber, Post, PullNews,
    Result, TaskId, text, wording,
};
use crate::operation::context::OperationContext;
use crate::process::crash_point;

/// As much as GitHub takes.
const LONGEST_COMMENT: usize = 64 << 10;

impl OperationContext<'_> {
    /// `comments` are all that there are so far. New ones go under `number`.
    pub(super) fn exchange_comments(
        &self,
        connection: &Connection,
        request: &FollowRequest,
        (number, comments): (IssueNumber, Vec<Comment>),
        news: &mut PullNews,
    ) -> Result<(), ForgeError> {
        let mut writers = Writers::new(&*connection.api);
        let mark_of = |key: &str| format!("{} {key}", self.label.run);
        let has_news =
            !request.posts.is_empty() || comments.iter().any(|comment| !request.seen.contains(&comment.id));
        let made = if has_news { writers.marks(&comments)? } else { Default::default() };
        for post in request.posts.iter().filter(|post| !made.contains(&mark_of(&post.key))) {
            let text = format!("{}\n\n{}", self.for_the_forge(&post.text), marked(&mark_of(&post.key)));
            news.tolerate("A comment could not be posted", send(connection, number, post, &text))?;
            crash_point("comment posted");
        }
        for mut comment in comments.into_iter().filter(|comment| !request.seen.contains(&comment.id)) {
            // A later copy of this run may have answered it, on another machine.
            if made.contains(&mark_of(&comment.id.reply_key())) || !writers.is_feedback(&comment)? {
                news.ignored.push(comment.id);
                continue;
            }
            comment.text =
                text::shortened(self.machine.masker.text(&wording::visible(&comment.text)), LONGEST_COMMENT);
            let task = self.last_to_change(&request.work, &comment)?;
            news.feedback.push(Feedback { comment, task, state: FeedbackState::Waiting });
        }
        news.notices.extend(writers.doubt());
        Ok(())
    }

    fn last_to_change(&self, work: &[(TaskId, CommitId)], comment: &Comment) -> Result<Option<TaskId>> {
        let (objects, Some((path, _))) = (self.machine.scratch.objects(), &comment.place) else {
            return Ok(None);
        };
        for (task, commit) in work {
            let commit = objects.commit(commit)?;
            let before = commit
                .parents
                .first()
                .map(|parent| objects.entry(&objects.tree_of(parent)?, path))
                .transpose()?;
            if before.flatten() != objects.entry(&commit.tree, path)? {
                return Ok(Some(task.clone()));
            }
        }
        Ok(None)
    }
}

fn send(connection: &Connection, number: IssueNumber, post: &Post, text: &str) -> Result<(), ForgeError> {
    let Some(comment) = &post.reply_to else { return connection.api.add_comment(number, text) };
    if connection.api.reply_in_thread(number, comment, text)? {
        return Ok(());
    }
    let link = url::Url::parse(&comment.url).map(|url| format!(" [this comment](<{url}>)"));
    let quote = wording::escaped(&text::headline(&comment.text));
    connection
        .api
        .add_comment(number, &format!("In reply to{}:\n\n> {quote}\n\n{text}", link.unwrap_or_default()))
}
