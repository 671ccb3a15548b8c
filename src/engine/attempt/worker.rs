//! Takes a worker's files and its reply.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::attempt::{block, crashes, repair};
use crate::engine::context::memory::Crash;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::destination;
use crate::engine::schedules::scheduled_task;
use crate::model::text::constant_regex;
use crate::model::{
    BlockReason, Code, Description, Detail, Failure, Label, Obstacle, OperationKind, RecordedFailure, Result,
    Stage, TaskId, WorkReply, WorkStatus, text,
};

/// Of all the workers of one attempt.
const FOLLOW_UPS_KEPT: usize = 20;

pub fn take_checkpoint(cx: &mut RunContext, label: &Label, code: Code) {
    let commit = code.head.clone();
    keep_code(cx, label, code);
    cx.emit(
        label.task.as_ref(),
        format!("the worker's files are saved as {}", commit.short()),
        Detail::Checkpoint { commit },
    );
}

pub fn keep_code(cx: &mut RunContext, label: &Label, code: Code) {
    cx.announce_withheld(label.task.as_ref(), &code.withheld, code.kept_in.as_deref());
    if let Some(attempt) = cx.run.attempt_of(label) {
        attempt.code = Some(code);
    }
}

/// For the call that did the work, and for one that only asked for its missing reply.
pub fn take_reply(cx: &mut RunContext, label: &Label, reply: Result<WorkReply, Failure>, info: ResultInfo) {
    let Some(id) = &label.task else { return };
    match reply {
        Ok(reply) => take_usable_reply(cx, id, reply, info),
        Err(failure) => take_failed_call(cx, label, id, failure, info),
    }
}

fn take_failed_call(cx: &mut RunContext, label: &Label, id: &TaskId, failure: Failure, info: ResultInfo) {
    let ResultInfo { trace, evidence, has_edited } = info;
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    let is_report = label.kind == OperationKind::Report;
    let did_nothing = if is_report { !attempt.has_edits() } else { !has_edited };
    let may_ask_for_reply = !is_report && matches!(failure, Failure::InvalidReply { .. });
    if may_ask_for_reply {
        attempt.stage = Stage::Report(Box::new(RecordedFailure::first(failure.clone(), evidence.clone())));
    }
    let was_idle_before = std::mem::replace(&mut attempt.went_idle, matches!(failure, Failure::Idle { .. }));
    cx.emit(Some(id), failure.to_string(), Detail::Rejected { failure: failure.clone(), trace });
    match failure {
        _ if may_ask_for_reply => {}
        Failure::Idle { .. } if !was_idle_before => {}
        Failure::AgentFailed { .. } | Failure::InvalidReply { .. }
            if did_nothing || cx.shared.disk_hold.is_some() =>
        {
            crashes::note_crash(
                cx,
                Crash { task: id.clone(), agent: label.agent.clone(), failure, evidence },
            );
        }
        _ => repair::fail(cx, id, failure, evidence),
    }
}

fn take_usable_reply(cx: &mut RunContext, id: &TaskId, reply: WorkReply, info: ResultInfo) {
    let WorkReply { status, summary, commit_message, decisions, blockers, unblock_when, follow_ups } = reply;
    let Some(attempt) = cx.run.attempt_mut(id) else { return };
    for follow_up in follow_ups {
        if attempt.follow_ups.len() < FOLLOW_UPS_KEPT && !attempt.follow_ups.contains(&follow_up) {
            attempt.follow_ups.push(follow_up);
        }
    }
    (attempt.summary, attempt.went_idle) = (summary.clone(), false);
    let decisions = if decisions.is_empty() { decisions_in(&summary) } else { decisions };
    attempt.description.update(Description { commit_message, decisions });
    let edited = attempt.has_edits();
    let missing =
        attempt.code.iter().flat_map(|code| &code.withheld).filter(|file| file.reason.is_missing_work());
    let failure = match text::list(missing) {
        problem if !problem.is_empty() => Some(Failure::Unstorable { problem }),
        _ => (!edited).then_some(Failure::NoChange),
    };
    if status == WorkStatus::Done && failure.is_none() {
        attempt.stage = Stage::Queued;
    }
    let claim = match (status, edited) {
        (WorkStatus::Done, true) => "has finished",
        (WorkStatus::Done, false) => "changed nothing",
        _ => "cannot go on",
    };
    let said = if summary.is_empty() { String::new() } else { format!(": {}", text::headline(&summary)) };
    cx.emit(
        Some(id),
        format!("the worker {claim}{said}"),
        Detail::WorkFinished { status, summary: summary.clone(), trace: info.trace },
    );
    let is_scheduled = scheduled_task::keep_summary(cx.run, id, &summary);
    let obstacle = Obstacle {
        blockers: if blockers.is_empty() { vec![summary.clone()] } else { blockers },
        unblock_when,
    };
    match (status, failure) {
        (WorkStatus::Done, None) => {}
        (WorkStatus::Done, Some(Failure::NoChange)) if is_scheduled => {
            scheduled_task::finish_without_files(cx, id)
        }
        (WorkStatus::Done, Some(Failure::NoChange))
            if destination::steps_of(cx.run).accepts_no_change(cx, id, &summary) => {}
        (WorkStatus::Done, Some(failure)) => repair::fail(cx, id, failure, info.evidence),
        (WorkStatus::Blocked, _) => block::block(cx, id, BlockReason::Worker, obstacle),
        (WorkStatus::CannotSatisfy, _) => repair::fail(cx, id, Failure::Claim(obstacle), info.evidence),
    }
}

/// For an agent that tells of its choices in its summary alone.
fn decisions_in(summary: &str) -> Vec<String> {
    static CHOICE: LazyLock<Regex> = LazyLock::new(|| {
        constant_regex(
            r"(?i)\b(chose|choice|decid|decision|assum|opted|went with|instead of|rather than|interpret|unclear|ambiguous|left (it )?(open|room)|(did|does)(n't| not) (say|specify))",
        )
    });
    let sentences = summary.lines().flat_map(|line| line.split_inclusive(". "));
    sentences
        .filter(|sentence| CHOICE.is_match(sentence))
        .map(|sentence| sentence.trim().to_owned())
        .collect()
}
