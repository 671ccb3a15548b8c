//! When Looper looks at a run's pull request or issue, and what it takes from that.

use crate::engine::context::forge_memory::Asked;
use crate::engine::context::run_context::RunContext;
use crate::engine::destination::pull_request::{content, ending, follow_ups, rounds};
use crate::engine::limits::forge;
use crate::model::{
    Detail, FollowRequest, ForgeError, OperationKind, OperationRequest, PullNews, PullRequest, Result, text,
};

pub fn start_if_due(cx: &mut RunContext) {
    let memory = &cx.memory.pull;
    let is_wanted = (cx.is_active && (cx.is_current() || cx.run.is_pending_beside()))
        || memory.is_outdated
        || memory.has_pushed;
    let Some(pull) = cx.run.destination.pull_request().filter(|pull| is_wanted && pull.end.is_none()) else {
        return cx.memory.pull.looks.hold = None;
    };
    if cx.is_stopping() || cx.shared.options.plan_only || cx.is_running(OperationKind::Forge) {
        return;
    }
    let progress = content::progress(cx.run, pull).filter(|progress| pull.shown.as_ref() != Some(progress));
    let posts = content::posts(cx, pull);
    let has_news = progress.is_some() || !posts.is_empty() || memory.is_outdated;
    let may_poll = memory.looks.succeeded_at.is_none() || cx.run.listens_to_forge();
    if !(has_news || (may_poll && forge::is_poll_due(cx.shared, &memory.looks)))
        || !forge::may_try(cx.shared, &memory.looks)
    {
        return;
    }
    let request = FollowRequest {
        content: progress.as_ref().map(|_| content::of(cx.run, pull)),
        posts: posts.clone(),
        ..plain_look(cx, pull)
    };
    cx.memory.pull.asked = Some(Asked {
        head: request.branch.at.clone(),
        tip: request.tip.clone(),
        progress,
        posts: posts.into_iter().map(|post| post.key).collect(),
        is_outdated: request.is_outdated,
    });
    cx.launch(None, OperationRequest::Follow(Box::new(request)));
}

fn plain_look(cx: &RunContext, pull: &PullRequest) -> FollowRequest {
    let issue = cx.run.source.issue().cloned();
    let mut work: Vec<_> = cx.run.tasks().flat_map(|task| &task.integrations).collect();
    work.sort_by_key(|done| std::cmp::Reverse(done.time));
    let ci_task = pull.ci_task.as_ref().filter(|ci| Some(&ci.commit) == pull.branch.at.as_ref());
    FollowRequest {
        link: pull.link.clone(),
        branch: pull.branch.clone(),
        pull: pull.opened.as_ref().map(|opened| opened.number),
        seen: pull.seen.iter().chain(issue.iter().flat_map(|issue| &issue.comments)).copied().collect(),
        issue,
        base: cx.run.line.base.clone(),
        tip: cx.run.line.tip.clone(),
        is_delivering: cx.run.publication.is_some(),
        is_merging: pull.base_merge.is_some(),
        content: None,
        posts: Vec::new(),
        work: work.into_iter().map(|done| (done.receipt.task.clone(), done.commit.clone())).collect(),
        is_at_rest: rounds::is_at_rest(cx),
        may_start_work: rounds::can_work(cx) && rounds::has_rounds_left(cx),
        is_outdated: cx.memory.pull.is_outdated,
        known_failures: ci_task.map(|ci| ci.jobs.clone()).unwrap_or_default(),
    }
}

pub fn take_news(cx: &mut RunContext, result: Result<Box<PullNews>, ForgeError>) {
    let Some(asked) = cx.memory.pull.asked.take() else { return };
    forge::note_outcome(cx.shared, Some(cx.run), &mut cx.memory.pull.looks, result.as_ref().err());
    let Ok(mut news) = result else { return };
    std::mem::take(&mut news.notices).into_iter().for_each(|notice| cx.run.add_notice(notice));
    take_what_was_written(cx, &asked, &news);
    if let Some(end) = news.end {
        return ending::end_run(cx, end);
    }
    cx.memory.pull.was_complete = false;
    let PullNews { feedback, ignored, renamed, pushed, failed_jobs, conflict, .. } = *news;
    let Some(pull) = cx.run.destination.pull_request_mut() else { return };
    pull.seen.extend(ignored.into_iter().chain(feedback.iter().map(|feedback| feedback.comment.id)));
    pull.feedback.extend(feedback.iter().cloned());
    // What was seen of the branch counts only if the run has delivered nothing since.
    let is_fresh =
        pull.branch.at == asked.head && cx.run.line.tip == asked.tip && cx.run.publication.is_none();
    for comment in feedback.iter().map(|feedback| &feedback.comment) {
        let message =
            format!("{} has commented: {}", text::one_line(&comment.author), text::headline(&comment.text));
        cx.emit(None, message, Detail::Feedback { author: comment.author.clone(), url: comment.url.clone() });
    }
    if let Some((pull, name)) = cx.run.destination.pull_request_mut().zip(renamed) {
        // The look went no further, so the next one comes at once.
        return (pull.branch.name, cx.memory.pull.looks.succeeded_at) = (name, None);
    }
    if !is_fresh {
        return;
    }
    cx.memory.pull.is_outdated &= !asked.is_outdated;
    match pushed {
        Some(pushed) => follow_ups::take_push(cx, pushed),
        None if asked.is_outdated => {
            let error =
                ForgeError::outage("the forge did not take the push, although the branch has not moved");
            forge::note_outcome(cx.shared, Some(cx.run), &mut cx.memory.pull.pushes, Some(&error));
        }
        // What people ask for comes first, and brings a new commit for CI to judge.
        None if !feedback.is_empty() || !rounds::is_at_rest(cx) => {}
        None => {
            if !conflict.is_some_and(|conflict| follow_ups::take_conflict(cx, conflict)) {
                failed_jobs.into_iter().for_each(|jobs| follow_ups::take_failed_jobs(cx, jobs));
            }
        }
    }
}

fn take_what_was_written(cx: &mut RunContext, asked: &Asked, news: &PullNews) {
    let Some(pull) = cx.run.destination.pull_request_mut() else { return };
    let is_new = pull.opened.is_none();
    pull.opened = news.opened.clone().or(pull.opened.take());
    if news.end.is_some() {
        return;
    }
    pull.posted.extend(asked.posts.iter().cloned());
    pull.feedback.retain(|feedback| !asked.posts.contains(&feedback.comment.id.reply_key()));
    if let Some((progress, opened)) = asked.progress.clone().zip(news.opened.as_ref()) {
        let becomes_ready = progress.is_complete && !pull.is_ready;
        (pull.is_ready, pull.shown) = (pull.is_ready || becomes_ready, Some(progress));
        let what = match (is_new, becomes_ready) {
            (true, true) => "Looper has opened the pull request",
            (true, false) => "Looper has opened a draft of the pull request",
            (false, true) => "The pull request is ready for review",
            (false, false) => "Looper has updated the pull request",
        };
        cx.emit(None, format!("{what}: {}", opened.url), Detail::PullRequest { url: opened.url.clone() });
    }
    if !asked.posts.is_empty() {
        cx.emit(
            None,
            format!("Looper has posted {}", text::count(asked.posts.len(), "comment")),
            Detail::Commented {},
        );
    }
}
