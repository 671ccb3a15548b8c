//! Gives each comment by someone with write access to a task, and answers it once that is done.

use crate::engine::context::run_context::RunContext;
use crate::engine::destination::pull_request::{content, rounds};
use crate::engine::steering::{notes, task_changes};
use crate::model::wording::escaped;
use crate::model::{Comment, Feedback, FeedbackState, Run, Status, Task, TaskId};

/// All the comments that can be handed out together are one round.
pub fn hand_out(cx: &mut RunContext) {
    let count = cx.run.destination.pull_request().map_or(0, |pull| pull.feedback.len());
    let mut has_begun = false;
    for index in (0..count).filter(|_| rounds::can_work(cx)).collect::<Vec<_>>() {
        let Some(pull) = cx.run.destination.pull_request() else { return };
        let feedback = pull.feedback[index].clone();
        let task = task_for(cx.run, &feedback).filter(|_| feedback.state == FeedbackState::Waiting);
        // A worker that is under way would finish without having read it.
        let is_free = |task: &&Task| task.status != Status::Doing && !(task.is_open() && task.is_queued());
        let Some(task) = task.filter(is_free).cloned() else { continue };
        if !rounds::has_rounds_left(cx) {
            return cx.memory.pull.is_out_of_rounds = true;
        }
        if let Some(pull) = cx.run.destination.pull_request_mut() {
            pull.feedback[index].task = Some(task.spec.id.clone());
            pull.feedback[index].state = FeedbackState::Taken { commits: task.integrations.len() };
        }
        if task.redo.is_some() || task.status == Status::Done {
            notes::send_back(cx, &task.spec.id, as_note(&feedback.comment), true);
        } else {
            notes::add_to_task(cx, &task, as_note(&feedback.comment));
        }
        has_begun = true;
    }
    if let Some(pull) = cx.run.destination.pull_request_mut().filter(|_| has_begun) {
        (pull.rounds, pull.ci_rounds, cx.memory.pull.is_out_of_rounds) = (pull.rounds + 1, 0, false);
        // An answer on the issue needs no reply.
        let has_no_pull = pull.branch.at.is_none();
        pull.feedback.retain(|feedback| !has_no_pull || feedback.state == FeedbackState::Waiting);
    }
}

/// The task that changed the comment's file, else the one that it names, else one that has asked something, else the one
/// that was done last.
fn task_for<'r>(run: &'r Run, feedback: &Feedback) -> Option<&'r Task> {
    let can_take_it = |task: &&Task| {
        task.is_workable()
            && task.needs_a_worker()
            && !task.is_for_operator()
            && !task.is_cancelled()
            && (task.is_proven() || task.is_unfinished())
    };
    let tasks = || run.tasks().filter(can_take_it);
    let words = feedback.comment.text.split(|c: char| c.is_whitespace() || ",:;()`".contains(c));
    // A plain number or word is too likely to mean something else.
    let is_id =
        |word: &&str| word.contains(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit());
    let mut named =
        words.map(|word| word.trim_end_matches('.')).filter(is_id).map(|word| TaskId(word.to_owned()));
    let find = |id: &TaskId| run.task(id).filter(can_take_it);
    let last_done = || {
        tasks().filter_map(|task| Some((task.integrations.last()?.time, task))).max_by_key(|(time, _)| *time)
    };
    (feedback.task.as_ref().and_then(find))
        .or_else(|| named.find_map(|id| find(&id)))
        .or_else(|| tasks().find(|task| task.block_reason().is_some_and(|reason| reason.is_agents())))
        .or_else(|| run.source.single_task().and_then(find))
        .or_else(|| last_done().map(|(_, task)| task))
}

fn as_note(Comment { author, text, place, .. }: &Comment) -> String {
    let place = match place {
        Some((path, Some(line))) => format!(" on line {line} of {path:?}"),
        Some((path, None)) => format!(" on {path:?}"),
        None => String::new(),
    };
    format!(
        "Quoted from a comment by the maintainer {author:?}{place}: {}",
        serde_json::Value::from(text.as_str())
    )
}

pub fn answer_finished(cx: &mut RunContext) {
    let Some(pull) = cx.run.destination.pull_request() else { return };
    let answers: Vec<_> = pull.feedback.iter().map(|feedback| answer_to(cx.run, feedback)).collect();
    let all = cx.run.destination.pull_request_mut().into_iter().flat_map(|pull| &mut pull.feedback);
    for (feedback, answer) in all.zip(answers) {
        feedback.state = answer.map_or(feedback.state.clone(), FeedbackState::Answered);
    }
}

fn answer_to(run: &Run, feedback: &Feedback) -> Option<String> {
    let FeedbackState::Taken { commits } = feedback.state else { return None };
    let task = feedback.task.as_ref().and_then(|id| run.task(id));
    if task.is_some_and(|task| task.is_open() || task.is_unfinished()) {
        return None;
    }
    let Some(done) =
        task.filter(|task| task.integrations.len() > commits).and_then(|task| task.landings.last())
    else {
        return Some("Whoever runs Looper has cancelled the work on this.".into());
    };
    let proof = done.receipt.proof.as_ref().map(|proof| format!(" Proof: {}.", escaped(&proof.summary)));
    Some(format!("Done in {}.{}", done.commit, proof.unwrap_or_default()))
}

/// A comment may be a question, or thanks. Returns whether the rework was for comments alone, which are now answered.
pub fn take_no_change(cx: &mut RunContext, id: &TaskId, summary: &str) -> bool {
    let asked = cx.run.task(id).and_then(|task| task.redo.as_ref()).map(|redo| redo.feedback.len());
    let Some(pull) = cx.run.destination.pull_request_mut() else { return false };
    let is_its = |feedback: &&mut Feedback| {
        feedback.task.as_ref() == Some(id) && matches!(feedback.state, FeedbackState::Taken { .. })
    };
    let comments: Vec<_> = pull.feedback.iter_mut().filter(is_its).collect();
    if asked != Some(comments.len()) {
        return false;
    }
    let answer =
        format!("Looper has changed nothing for this. Its worker says:\n\n{}", content::quoted(summary));
    comments.into_iter().for_each(|feedback| feedback.state = FeedbackState::Answered(answer.clone()));
    task_changes::end_redo(cx, id);
    true
}
