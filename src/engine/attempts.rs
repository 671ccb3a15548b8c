//! What follows from a worker's result: the queue, a repair, a diagnosis, or a blocked task.

use super::turn::{Origin, Turn};
use crate::model::{
    AttentionKind, Block, BlockReason, Code, Detail, Evidence, Failure, Label, Obstacle, Occasion,
    OperationId, OperationKind, Outcome, Problem, Setback, Stage, Status, TaskId, Trace, Try, WorkReply,
    WorkStatus, text,
};

/// Failures of one step in a row that count as a repeat, even though its output keeps changing.
const STREAK_TO_DIAGNOSE: u32 = 3;
/// Of one attempt's workers.
const FOLLOW_UPS_KEPT: usize = 20;
const TRIES_KEPT: usize = 8;

impl Turn<'_> {
    pub fn checkpoint(&mut self, operation: &OperationId, code: Code) {
        let Some(label) = self.core.state.operations.get(operation).map(|running| running.label.clone())
        else {
            return;
        };
        let commit = code.head.clone();
        self.keep_code(&label, code);
        self.emit(
            label.task.as_ref(),
            format!("saved files as {}", commit.short()),
            Detail::Checkpoint { commit },
        );
    }

    pub fn keep_code(&mut self, label: &Label, code: Code) {
        self.announce_withheld(label.task.as_ref(), &code.withheld);
        if let Some(attempt) = self.attempt_of(label) {
            attempt.code = Some(code);
        }
    }

    pub fn work_outcome(&mut self, label: &Label, id: &TaskId, outcome: Outcome, origin: Origin) {
        let failure = match outcome {
            Outcome::Worked(reply) => return self.take_reply(id, reply, origin),
            Outcome::Failed(failure) => failure,
            _ => return,
        };
        let Origin { trace, evidence, has_edited } = origin;
        let Some(attempt) = self.attempt_mut(id) else { return };
        let is_report = label.kind == OperationKind::Report;
        let was_fruitless = if is_report { !attempt.has_edits() } else { !has_edited };
        let may_report = !is_report && matches!(failure, Failure::InvalidReply { .. });
        if may_report {
            attempt.stage = Stage::Report(Box::new(Setback::first(failure.clone(), evidence.clone())));
        }
        let is_first_idle =
            !std::mem::replace(&mut attempt.went_idle, matches!(failure, Failure::Idle { .. }));
        self.emit(Some(id), failure.to_string(), Detail::Rejected { failure: failure.clone(), trace });
        match failure {
            _ if may_report => {}
            Failure::Idle { .. } if is_first_idle => {}
            Failure::AgentFailed { .. } | Failure::InvalidReply { .. }
                if was_fruitless || self.core.disk_hold.is_some() =>
            {
                self.crashed(label, id, failure, evidence);
            }
            _ => self.fail(id, failure, evidence),
        }
    }

    fn take_reply(&mut self, id: &TaskId, reply: WorkReply, origin: Origin) {
        let WorkReply { status, summary, blockers, unblock_when, follow_ups } = reply;
        let Some(attempt) = self.attempt_mut(id) else { return };
        for follow_up in follow_ups {
            if attempt.follow_ups.len() < FOLLOW_UPS_KEPT && !attempt.follow_ups.contains(&follow_up) {
                attempt.follow_ups.push(follow_up);
            }
        }
        (attempt.summary, attempt.went_idle) = (summary.clone(), false);
        let edited = attempt.has_edits();
        let lost = attempt.code.iter().flat_map(|code| &code.withheld).filter(|file| file.reason.is_a_loss());
        let failure = match text::list(lost) {
            problem if !problem.is_empty() => Some(Failure::Unstorable { problem }),
            _ => (!edited).then_some(Failure::NoChange),
        };
        if status == WorkStatus::Done && failure.is_none() {
            attempt.stage = Stage::Queued;
        }
        let claim = match (status, edited) {
            (WorkStatus::Done, true) => "asks for its checks",
            (WorkStatus::Done, false) => "changed nothing",
            _ => "cannot go on",
        };
        let said = if summary.is_empty() { String::new() } else { format!(": {}", text::headline(&summary)) };
        let detail = Detail::WorkFinished { status, summary: summary.clone(), trace: origin.trace };
        self.emit(Some(id), format!("the worker {claim}{said}"), detail);

        let is_scheduled = self.note_summary(id, &summary);
        let blockers = if blockers.is_empty() { vec![summary] } else { blockers };
        let obstacle = Obstacle { blockers, unblock_when };
        match status {
            WorkStatus::Done if is_scheduled && failure == Some(Failure::NoChange) => {
                self.finish_without_files(id)
            }
            WorkStatus::Done => {
                failure.into_iter().for_each(|failure| self.fail(id, failure, origin.evidence.clone()))
            }
            WorkStatus::Blocked => self.block(id, BlockReason::Worker, obstacle),
            WorkStatus::CannotSatisfy => self.fail(id, Failure::Claim(obstacle), origin.evidence),
        }
    }

    /// Counts a failure against the task. A step is diagnosed once for as long as it keeps failing.
    pub fn fail(&mut self, id: &TaskId, failure: Failure, evidence: Option<Evidence>) {
        if self.run.tasks.get(id).is_some_and(|task| task.is_being_undone()) {
            return self.undo_failed(id, &failure);
        }
        if self.ends_occurrence(id, &failure) {
            return;
        }
        if let Failure::JudgeEdited { .. } = failure {
            return self.judge_edited(id, &failure);
        }
        if let Failure::Conflict { paths, users_edit: Some(commit) } = &failure {
            let (paths, commit) = (text::list(paths), commit.short());
            self.notice(format!("{id} conflicted with your edit of {paths}, and a worker was asked to merge the two. Your version is in commit {commit}."));
        }
        let Some(attempt) = self.attempt_mut(id) else { return };
        let earlier = attempt.setback.take().filter(|earlier| earlier.failure.same_step(&failure));
        let streak = earlier.as_ref().map_or(1, |earlier| earlier.streak.saturating_add(1));
        let is_again = |earlier: &Setback| {
            earlier.failure.repeats(&failure)
                || (earlier.failure.is_check_timeout() && failure.is_check_timeout())
        };
        let repeated = streak >= STREAK_TO_DIAGNOSE
            || matches!(failure, Failure::Idle { .. })
            || earlier.as_ref().is_some_and(is_again);
        // Another change, or another claim, has not been looked at yet.
        let needs_a_look = matches!(failure, Failure::Weakening(_) | Failure::Claim(_));
        let is_disputed = matches!(&earlier, Some(Setback { failure: refused @ Failure::Weakening(_), advice: Some(_), .. }) if *refused == failure);
        let advice = earlier.and_then(|earlier| earlier.advice).filter(|_| is_disputed || !needs_a_look);
        let diagnose = failure == Failure::NoChange || ((repeated || needs_a_look) && advice.is_none());
        attempt.setback = Some(Setback { failure: failure.clone(), evidence, streak, advice });
        if is_disputed {
            self.dispute_change(id);
        } else if diagnose {
            attempt.stage = Stage::Diagnose;
            let why = match failure {
                Failure::NoChange => "nothing changed".into(),
                _ if needs_a_look => failure.to_string(),
                _ => "the failure repeats".into(),
            };
            self.emit(Some(id), format!("needs a diagnosis: {why}"), Detail::Stalled { failure });
        } else {
            self.repair(id);
        }
    }

    /// The work is not at fault, so it goes straight back to its checks when the task is reopened.
    fn judge_edited(&mut self, id: &TaskId, failure: &Failure) {
        const REMEDY: &str = "Correct the assess command, which may only read the files.";
        let is_again = self.run.tasks().any(|task| task.block_reason() == Some(BlockReason::JudgeEdited));
        let obstacle = Obstacle {
            blockers: vec![format!("{failure}, so nothing was published")],
            unblock_when: REMEDY.into(),
        };
        self.block(id, BlockReason::JudgeEdited, obstacle);
        if is_again && self.core.state.pause.is_none() {
            let problem = Problem::new("the assess command keeps changing the files that it judges", REMEDY);
            self.pause(AttentionKind::Error, &problem, Trace::default());
        }
    }

    /// Sends the attempt back to a worker with its setback, or blocks the task if that was done too often.
    pub fn repair(&mut self, id: &TaskId) {
        let limit = self.core.policy.max_repairs;
        let Some(attempt) = self.attempt_mut(id) else { return };
        let Some(Setback { failure, evidence, .. }) = attempt.setback.clone() else {
            attempt.stage = Stage::Work;
            return;
        };
        if attempt.repairs >= limit && matches!(failure, Failure::Weakening(_)) {
            return self.dispute_change(id);
        }
        if attempt.repairs >= limit {
            let mut blockers =
                vec![format!("{failure}, after {}", text::count(attempt.repairs as usize, "repair"))];
            if let Some((evidence, log)) = evidence.zip(failure.log()) {
                blockers.push(format!("log: git show {}:{log}", evidence.reference));
            }
            if let Some(code) = attempt.code.as_ref().filter(|code| code.edited) {
                blockers.push(format!("code: git diff {} {}", code.base.short(), code.head.short()));
            }
            return self.block(
                id,
                BlockReason::RepairLimit,
                Obstacle { blockers, unblock_when: String::new() },
            );
        }
        attempt.repairs += 1;
        attempt.tries.push(Try { summary: text::headline(&attempt.summary), failure: failure.to_string() });
        attempt.tries.drain(..attempt.tries.len().saturating_sub(TRIES_KEPT));
        attempt.stage = Stage::Work;
        // The other failures have had an event of their own.
        let why = if matches!(failure, Failure::Unstorable { .. }) {
            format!(": {failure}")
        } else {
            String::new()
        };
        let message = format!("sent back for repair {} of {limit}{why}", attempt.repairs);
        let detail = Detail::Repair { attempt: attempt.id.clone(), repair: attempt.repairs, failure };
        if let Some(task) = self.run.task_mut(id) {
            task.effort.repairs = task.effort.repairs.saturating_add(1);
        }
        self.run.totals.count(self.core.now, |counts| &mut counts.repairs);
        self.emit(Some(id), message, detail);
    }

    pub fn block(&mut self, id: &TaskId, reason: BlockReason, mut obstacle: Obstacle) {
        let Some(task) = self.run.task_mut(id) else { return };
        obstacle.blockers.retain(|blocker| !blocker.trim().is_empty());
        if obstacle.blockers.is_empty() {
            obstacle.blockers.push("the agent gave no reason".into());
        }
        task.status = Status::Blocked;
        task.block = Some(Block { reason, obstacle: obstacle.clone() });
        if let Some(attempt) = task.attempt.as_mut().filter(|_| reason.is_agents()) {
            attempt.stage = Stage::Work;
        }
        if reason.is_agents() && task.notes.iter().any(|note| !note.delivered) {
            task.reopen();
            return self.emit(
                Some(id),
                "would be blocked, but has a note that no worker has read".into(),
                Detail::TaskStatus { status: Status::Todo },
            );
        }
        if reason.is_agents() {
            self.blocked_on_red_base(id);
        }
        if reason == BlockReason::Worker {
            self.doubt_machine();
        }
        let Obstacle { blockers, unblock_when } = obstacle;
        let message = format!("blocked: {}", text::headline(&blockers[0]));
        self.emit(Some(id), message, Detail::Blocked { reason, blockers, unblock_when });
        if !matches!(reason, BlockReason::Cancelled | BlockReason::Undone) {
            self.notify_of(id, Occasion::Blocked);
        }
        if let Some(attempt) = self.attempt_mut(id).filter(|_| reason.is_agents()) {
            let follow_ups = std::mem::take(&mut attempt.follow_ups);
            self.take_follow_ups(id, follow_ups, false);
        }
    }
}
