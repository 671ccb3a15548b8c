//! Where a task that a schedule has opened differs from any other on its way through the pipeline.

use crate::engine::attempt::block;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::helpers::hook;
use crate::model::{
    BlockReason, CommandSource, Contract, Detail, Failure, Label, NotificationKind, Obstacle, PREFLIGHT_LOG,
    Result, Run, ScheduleAction, ScheduleUpdate, ScheduledTask, Status, TaskId, in_sequence, text,
};

const LONGEST_SUMMARY: usize = 8000;

/// It looks before it asks to write, since asking marks a task as changed.
fn scheduled_mut<'r>(run: &'r mut Run, id: &TaskId) -> Option<&'r mut ScheduledTask> {
    run.task(id)?.scheduled.as_ref()?;
    run.task_mut(id)?.scheduled.as_deref_mut()
}

/// `has_files` says that the operation was a worker's, whose files were saved.
pub fn take_update(cx: &mut RunContext, label: &Label, update: ScheduleUpdate, has_files: bool) {
    let Some(scheduled) = label.task.as_ref().and_then(|id| scheduled_mut(cx.run, id)) else { return };
    if has_files {
        scheduled.only_took_notes = update.only_took_notes;
    }
    if let Some((conversation, schedule)) =
        update.conversation.zip(cx.shared.schedule_mut(scheduled.schedule))
    {
        schedule.context.conversation = Some(conversation);
    }
}

/// Returns whether the task is a schedule's.
pub fn keep_summary(run: &mut Run, id: &TaskId, summary: &str) -> bool {
    scheduled_mut(run, id)
        .map(|scheduled| scheduled.summary = text::shortened(summary.into(), LONGEST_SUMMARY))
        .is_some()
}

/// For a schedule, having nothing to change is no failure, unless its command has just failed.
pub fn finish_without_files(cx: &mut RunContext, id: &TaskId) {
    if scheduled_mut(cx.run, id).is_some_and(|scheduled| scheduled.is_repair) {
        return block::block(
            cx,
            id,
            BlockReason::Fault,
            Obstacle::because("its command fails, and the worker changed nothing"),
        );
    }
    cx.run.task_mut(id).into_iter().for_each(|task| task.status = Status::Done);
    hook::notify_of_task(cx, id, NotificationKind::Done);
    cx.run.task_mut(id).into_iter().for_each(|task| task.attempt = None);
}

/// Takes the answer to a schedule's question, or the output of its command.
pub fn take_answer(
    cx: &mut RunContext,
    label: &Label,
    answer: Result<String, Failure>,
    ResultInfo { trace, .. }: ResultInfo,
) {
    let Some(id) = &label.task else { return };
    match answer {
        Ok(answer) => {
            keep_summary(cx.run, id, &answer);
            cx.run.attempt_mut(id).into_iter().for_each(|attempt| attempt.summary.clone_from(&answer));
            finish_without_files(cx, id);
            let message =
                Some(text::headline(&answer)).filter(|words| !words.is_empty()).unwrap_or("it passed".into());
            cx.emit(Some(id), message, Detail::Replied { text: answer, trace });
        }
        Err(failure) => {
            cx.emit(Some(id), failure.to_string(), Detail::Rejected { failure: failure.clone(), trace });
            if !ends_without_repair(cx, id, &failure) && !hand_to_worker(cx, id, &failure) {
                block::block(cx, id, BlockReason::Fault, Obstacle::because(failure.to_string()));
            }
        }
    }
}

/// Blocks a schedule's task after a failed preflight, or a failed check under `--pause-on-verify-fail`. Returns whether it did.
pub fn ends_without_repair(cx: &mut RunContext, id: &TaskId, failure: &Failure) -> bool {
    let (Some(scheduled), Failure::Command(failed)) = (scheduled_mut(cx.run, id), failure) else {
        return false;
    };
    let is_its_own_command =
        matches!(&scheduled.action, ScheduleAction::Shell { command, .. } if *command == failed.command);
    let (is_preflight, now) = (failed.log == PREFLIGHT_LOG, cx.shared.now);
    scheduled.has_failed_check = scheduled.options.pause_on_verify_fail
        && failed.source != CommandSource::Setup
        && !is_its_own_command;
    // Nothing was done about its items, so the next task gets them.
    let items = if is_preflight { std::mem::take(&mut scheduled.items) } else { Vec::new() };
    if let Some(schedule) = cx.shared.schedule_mut(scheduled.schedule).filter(|_| !items.is_empty()) {
        schedule.items.splice(..0, items);
        schedule.due_at.get_or_insert(now);
    }
    let ends = scheduled.has_failed_check || is_preflight;
    if ends {
        block::block(cx, id, BlockReason::Fault, Obstacle::because(failure.to_string()));
    }
    ends
}

/// Under `--repair`, a failed command becomes a task for a worker, with that command as its check. Returns whether it did.
fn hand_to_worker(cx: &mut RunContext, id: &TaskId, failure: &Failure) -> bool {
    let (Some(task), Failure::Command(failed)) = (cx.run.task_mut(id), failure) else { return false };
    let Some(scheduled) = task.scheduled.as_mut().filter(|_| failed.source != CommandSource::Setup) else {
        return false;
    };
    let ScheduleAction::Shell { command, repair: true } = &scheduled.action else { return false };
    let title = format!("Make `{}` pass", text::subject(command));
    let details =
        "A scheduled command has failed on the accepted work. Find the cause and fix it.".to_owned();
    scheduled.options.verify = in_sequence([Some(command), scheduled.options.verify.as_ref()]);
    scheduled.items.push(format!("{failed}\n{}", failed.excerpt));
    (scheduled.action, scheduled.is_repair) = (ScheduleAction::Prompt { text: title.clone() }, true);
    task.spec.contract = Contract { title: title.clone(), details, ..Contract::default() };
    task.contract_hash = task.spec.contract.hash();
    cx.emit(
        Some(id),
        format!("the failure goes to a worker: {}", text::headline(&title)),
        Detail::TaskAdded { title },
    );
    true
}
