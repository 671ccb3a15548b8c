//! What Looper writes on a forge. All that an agent or a user wrote is escaped, and no log or local path is part of it.

use crate::engine::context::run_context::RunContext;
use crate::engine::destination::pull_request::rounds::{MOST_CI_ROUNDS, MOST_ROUNDS};
use crate::model::wording::escaped;
use crate::model::{
    BlockReason, CommitMessage, FeedbackState, Post, PullContent, PullProgress, PullRequest, Results, Run,
    Section, Status, Task, text,
};

/// In characters, for what an agent says in a comment.
const LONGEST_QUOTE: usize = 2000;

/// Absent until something is pushed.
pub fn progress(run: &Run, pull: &PullRequest) -> Option<PullProgress> {
    let left = || run.tasks().filter(|task| task.is_unfinished());
    Some(PullProgress {
        head: pull.branch.at.clone()?,
        is_complete: run.has_done_its_work(),
        tasks_left: left().count(),
        tasks_blocked: left().filter(|task| !task.is_open()).count(),
        rounds: pull.rounds,
    })
}

pub fn of(run: &Run, pull: &PullRequest) -> PullContent {
    let (mut results, is_complete) = (Results::of(run), run.has_done_its_work());
    // The task file may list what was done long ago.
    results.done.retain(|task| !task.commits.is_empty());
    let [done, approvals, decisions, cost] = results.sections("the person who runs Looper");
    let left =
        run.listed_tasks().into_iter().filter(|task| task.is_required() && task.status != Status::Done);
    let left = Section {
        name: "Left",
        items: left.map(|task| (name_of(task), Some(why_left(task).into()))).collect(),
    };
    let goal = Some(run.purpose.goal.trim()).filter(|goal| !goal.is_empty());
    let closes = run.source.issue().map(|issue| format!("Closes {}.", issue.number));
    let receipts = format!(
        "Looper ran the checks itself, on the very trees that it pushed. Each commit's receipt is a git note in \
         `refs/notes/looper` of {}.",
        escaped(pull.link.push_repository.as_ref())
    );
    let receipts_of = |task: &Task| {
        task.landings.iter().map(|done| (done.commit.clone(), done.receipt.clone())).collect::<Vec<_>>()
    };
    PullContent {
        title: goal.map(text::subject),
        changes: paragraphs(
            closes.into_iter().chain(goal.map(escaped)).chain(description(run)),
            [done, decisions, left],
        ),
        proof: paragraphs([receipts], [approvals, cost]),
        is_complete,
        has_new_head: pull.shown.as_ref().map(|shown| &shown.head) != pull.branch.at.as_ref(),
        becomes_ready: is_complete && !pull.is_ready,
        receipts: run.tasks().flat_map(receipts_of).collect(),
    }
}

/// An objective's title says only what was wanted, so the message of its first commit says what was done.
fn description(run: &Run) -> Vec<String> {
    let first = run.source.single_task().and_then(|id| run.task(id)?.standing_work().last());
    let message = first.and_then(|done| CommitMessage::from_words(&done.description.commit_message));
    let body = message.map(|message| message.body).unwrap_or_default();
    let paragraph = |text: &str| {
        let line = |item: &str| {
            item.strip_prefix("- ").map_or_else(|| escaped(item), |item| format!("- {}", escaped(item)))
        };
        text.replace("\n- ", "\n\n- ").split("\n\n").map(line).collect::<Vec<_>>().join("\n")
    };
    body.split("\n\n").filter(|text| !text.is_empty()).map(paragraph).collect()
}

fn paragraphs(
    first: impl IntoIterator<Item = String>,
    sections: impl IntoIterator<Item = Section>,
) -> String {
    let sections =
        sections.into_iter().filter(|section| !section.items.is_empty()).map(|section| section.markdown());
    first.into_iter().chain(sections).collect::<Vec<_>>().join("\n\n")
}

fn name_of(task: &Task) -> String {
    format!("{} {}", task.spec.id, task.spec.contract.title)
}

fn why_left(task: &Task) -> &'static str {
    match task.block_reason() {
        None if task.redo.is_some() => "being reworked",
        None => "not done yet",
        Some(BlockReason::Cancelled) => "cancelled",
        Some(BlockReason::Undone) => "undone",
        Some(_) => "needs a person",
    }
}

/// The comments that are due. They follow from the run's state, so none can be lost in a crash.
pub fn posts(cx: &RunContext, pull: &PullRequest) -> Vec<Post> {
    if pull.branch.at.is_none() && cx.run.source.issue().is_none() {
        return Vec::new();
    }
    let replies = pull.feedback.iter().filter_map(|feedback| {
        let FeedbackState::Answered(text) = &feedback.state else { return None };
        let comment = feedback.comment.clone();
        Some(Post { key: comment.id.reply_key(), text: text.clone(), reply_to: Some(comment) })
    });
    let about_ci = pull.ci_task.iter().filter_map(|ci| {
        let text = format!(
            "Looper has changed nothing for the failed CI. Its worker says:\n\n{}",
            quoted(ci.explanation.as_ref()?)
        );
        Some(post(&format!("ci {}", ci.task), text))
    });
    let limit = cx.memory.pull.is_out_of_rounds.then(|| {
        let text = format!(
            "Looper has reached its limit here: {MOST_ROUNDS} rounds of changes, or {MOST_CI_ROUNDS} in a row for failed CI \
             jobs. Whoever runs it can allow more with `looper resume`."
        );
        post(&format!("limit {:?}", pull.branch.at), text)
    });
    let all = replies.chain(cx.run.tasks().filter_map(question)).chain(about_ci).chain(limit);
    all.filter(|post| !pull.posted.contains(&post.key)).collect()
}

fn question(task: &Task) -> Option<Post> {
    let block = task.block.as_ref().filter(|_| task.is_unfinished() && task.block_reason().is_some())?;
    let (name, obstacle) = (escaped(&name_of(task)), &block.obstacle);
    let (opening, said) = match block.reason {
        BlockReason::Worker | BlockReason::CannotSatisfy | BlockReason::Diagnosis => (
            "has a question about",
            obstacle.blockers.iter().chain([&obstacle.unblock_when]).collect::<Vec<_>>(),
        ),
        // The other blockers say where the logs are.
        BlockReason::RepairLimit => {
            ("has not got past the checks with", obstacle.blockers.iter().take(1).collect())
        }
        BlockReason::Operator | BlockReason::Undone | BlockReason::Cancelled => return None,
        reason => {
            let why = if reason == BlockReason::Budget {
                "the budget is spent"
            } else {
                "`looper status` says why"
            };
            let text = format!("Looper has stopped work on {name}, and needs whoever runs it: {why}.");
            return Some(post(&format!("stopped {} {reason:?}", task.spec.id), text));
        }
    };
    let said: Vec<_> = said
        .into_iter()
        .filter(|words| !words.trim().is_empty())
        .take(10)
        .map(|words| quoted(words))
        .collect();
    let text = format!(
        "Looper {opening} {name}:\n\n{}\n\nIt goes on when someone with write access answers here.",
        said.join("\n>\n")
    );
    Some(post(&format!("question {} {}", task.spec.id, task.reopenings), text))
}

fn post(subject: &str, text: String) -> Post {
    Post { key: text::digest(subject.as_bytes()), text, reply_to: None }
}

pub fn quoted(words: &str) -> String {
    format!("> {}", escaped(&text::shortened(words.to_owned(), LONGEST_QUOTE)))
}
