//! The user's words to a run: notes, feedback on finished work, and taking either back.

use crate::engine::context::run_context::RunContext;
use crate::engine::review::{completion, reviewer};
use crate::engine::steering::task_changes::{self, reopen, until_started};
use crate::model::{
    BlockReason, Failure, FinishStage, Note, NoteNumber, OperationKind, Problem, Redo, Result, Stage, Status,
    Task, TaskId, text,
};

pub fn add_to_run(cx: &mut RunContext, text: String) -> Result<String> {
    task_changes::require_source(cx)?;
    let number = cx.run.notes.add(Note::new(None, text));
    // It may say how commit messages have to read.
    let is_refused = |task: &&Task| {
        let failure = task.attempt.as_ref().and_then(|attempt| attempt.last_failure.as_ref());
        task.block_reason() == Some(BlockReason::Denied)
            && failure.is_some_and(|last| matches!(last.failure, Failure::CommitRefused { .. }))
    };
    for id in cx.run.tasks().filter(is_refused).map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
        reopen(cx, &id, false);
    }
    Ok(format!("Noted for every agent from now on, as note {number}.{}", review_again(cx)))
}

pub fn add_to_task(cx: &mut RunContext, task: &Task, text: String) -> String {
    let (id, typed) = (&task.spec.id, text::as_argument(&task.spec.id.0));
    cx.run.notes.add(Note::new(Some(id.clone()), text));
    let answers_it = |reason: BlockReason| {
        reason.is_agents() || matches!(reason, BlockReason::Disputed | BlockReason::Denied)
    };
    if task.status == Status::Done {
        format!(
            "Noted, but {id} is done. `looper redo {typed} 'FEEDBACK'` has it reworked.{}",
            review_again(cx)
        )
    } else if task.block_reason().is_some_and(answers_it) {
        reopen(cx, id, false);
        format!("Noted, and {id} goes on with your answer.{}", until_started(cx.shared))
    } else if cx.running(|label| label.kind == OperationKind::Work && label.task.as_ref() == Some(id)) > 0 {
        format!(
            "Noted for {id}'s next call. Its worker is running; `looper skip {typed}` starts a new one now."
        )
    } else {
        format!("Noted for {id}'s next call.{}", until_started(cx.shared))
    }
}

/// A rework that is under way starts again from its files, with this feedback added.
pub fn redo(cx: &mut RunContext, task: &Task, feedback: String, is_landed: bool) -> Result<String> {
    let (id, typed) = (&task.spec.id, text::as_argument(&task.spec.id.0));
    task_changes::require_unpublished(cx.run, task)?;
    task_changes::require_delivery(cx, task)?;
    if task.redo.is_none() && !(task.status == Status::Done && task.is_proven() && task.needs_a_worker()) {
        return Err(Problem::new(
            format!("{id} has no finished work of an agent's to rework"),
            format!(
                "`looper note {typed} 'TEXT'` tells its next worker, and `looper requeue {typed}` reopens it."
            ),
        ));
    }
    take_task_file_back(cx)?;
    cx.run.source.grant_budget_again();
    // What is in a pull request has been pushed.
    let number = send_back(cx, id, feedback, is_landed || cx.run.destination.pull_request().is_some());
    let when = if cx.is_active { "now" } else { "when you next start `looper`" };
    Ok(format!(
        "{id} is reworked {when}. Every agent is told of your feedback from now on, as note {number}."
    ))
}

/// For a task that is done, or is being reworked already.
pub fn send_back(cx: &mut RunContext, id: &TaskId, feedback: String, is_landed: bool) -> NoteNumber {
    let number = cx.run.notes.add(Note { is_feedback: true, ..Note::new(Some(id.clone()), feedback) });
    if let Some(task) = cx.run.task_mut(id) {
        task.redo.get_or_insert(Redo { feedback: Vec::new(), is_landed }).feedback.push(number);
        task.block = None;
        task.attempt.iter_mut().for_each(|attempt| attempt.stage = Stage::Work);
    }
    // Feedback is often about names or wording, which no test can show.
    cx.run.source.objective_mut().into_iter().for_each(|objective| objective.allow_green = true);
    reopen(cx, id, false);
    number
}

/// An earlier run on a branch gets agents again as a side run.
fn take_task_file_back(cx: &mut RunContext) -> Result<()> {
    let is_taken = cx.shared.state.backlogs().any(|other| other.task_file == cx.run.task_file);
    if cx.has_task_file() || cx.run.source.task_file().is_none() {
        return Ok(());
    }
    if is_taken {
        let cause = format!("a later run has taken {} over from run {}", cx.run.task_file, cx.run.id);
        return Err(Problem::new(cause, "Have the work changed there, with `looper add 'TITLE'`."));
    }
    cx.run.source.task_file_mut().into_iter().for_each(|file| file.is_side_run = true);
    cx.is_active = cx.shared.options.mode.works_on(cx.run, &cx.shared.state);
    Ok(())
}

pub fn withdraw(cx: &mut RunContext, number: NoteNumber) -> Result<String> {
    task_changes::require_source(cx)?;
    let is_its_feedback =
        |task: &&Task| task.redo.as_ref().is_some_and(|redo| redo.feedback.contains(&number));
    let reworked = cx.run.tasks().find(is_its_feedback).cloned();
    reworked.iter().try_for_each(|task| task_changes::require_unpublished(cx.run, task))?;
    let note = cx.run.notes.withdraw(number).ok_or_else(|| {
        Problem::new(format!("the run has no note {number}"), "`looper status` lists the notes.")
    })?;
    let mut answer = format!("Withdrew note {number}: {}", text::headline(&note.text));
    if let Some(Task { spec, redo: Some(redo), .. }) = reworked {
        if redo.feedback == [number] {
            task_changes::end_redo(cx, &spec.id);
            answer += &format!(" {} stays as it was.", spec.id);
        } else if let Some(redo) = cx.run.task_mut(&spec.id).and_then(|task| task.redo.as_mut()) {
            redo.feedback.retain(|other| *other != number);
        }
    }
    // What a review found may have rested on the note. Complete work is not judged again for having one demand less.
    if !cx.run.is_complete() {
        review_again(cx);
    }
    Ok(answer)
}

/// A final review that has not seen the notes as they are now does not count. Returns what to tell the user of that.
fn review_again(cx: &mut RunContext) -> String {
    if cx.run.finish.stage == FinishStage::Unreviewed && !reviewer::is_final_running(cx) {
        return String::new();
    }
    completion::restart_for_user(cx);
    let when = if cx.is_active { "" } else { " when you next start `looper`" };
    format!(" A new final review reads it{when}, and opens a task for anything that it asks for.")
}
