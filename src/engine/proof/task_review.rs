//! Has the review agent read one task's change before it joins the merge queue.

use crate::engine::attempt::{block, repair, request};
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::limits::{provider, rejections};
use crate::model::{
    Acceptance, BlockReason, Detail, Failure, Finding, Label, Obstacle, OperationKind, OperationRequest,
    Proof, Result, Review, TaskId, TaskReviewRequest, text,
};

pub fn start(cx: &mut RunContext, id: &TaskId) {
    let Some(agent) = cx.may_review_tasks().then(|| provider::available_reviewer(cx)).flatten() else {
        return;
    };
    let Some((task, attempt)) = cx.run.task(id).and_then(|task| Some((task, task.attempt.as_ref()?))) else {
        return;
    };
    let Some((progress, answers)) =
        attempt.proof.as_ref().and_then(|progress| Some((progress, progress.answers()?)))
    else {
        return;
    };
    let commit = progress.candidate.commit.clone();
    let request = TaskReviewRequest {
        work: request::work_request(cx, task, attempt, OperationKind::TaskReview),
        base: progress.candidate.base.clone(),
        commit: commit.clone(),
        proof: Proof::new(answers.facts.clone(), None).summary,
        output: answers.output.clone(),
        rejection: attempt.unusable_reviews.reason.clone(),
    };
    let operation = cx.launch_with(Some(agent), Some(id), OperationRequest::TaskReview(Box::new(request)));
    cx.emit(Some(id), "the reviewer is reading the change", Detail::TaskReviewStarted { operation, commit });
}

pub fn take(cx: &mut RunContext, label: &Label, review: Result<Review, Failure>, info: ResultInfo) {
    let Some((id, attempt)) = label.task.as_ref().zip(cx.run.attempt_of(label)) else { return };
    let Review { complete, summary, findings, .. } = match review {
        Ok(review) => review,
        Err(failure) => {
            let is_last = rejections::count(&mut attempt.unusable_reviews, &failure);
            let detail = Detail::Rejected { failure: failure.clone(), trace: info.trace };
            cx.emit(Some(id), format!("its review was discarded: {failure}"), detail);
            if is_last {
                give_up(cx, id, &failure);
            }
            return;
        }
    };
    attempt.unusable_reviews = Default::default();
    let head = attempt.code.as_ref().map(|code| code.head.clone());
    attempt.acceptance = head.filter(|_| complete).map(|head| Acceptance { head, summary: summary.clone() });
    let describe = |finding: &Finding| {
        [&finding.title, &finding.details, &finding.evidence].map(|part| part.trim()).join("\n")
    };
    let mut objections: Vec<_> = findings.iter().map(|finding| describe(finding).trim().to_owned()).collect();
    objections.extend(findings.is_empty().then(|| summary.clone()));
    let failure = Failure::Review { findings: objections };
    let message =
        if complete { "the reviewer approves of the change".to_owned() } else { failure.to_string() };
    cx.emit(Some(id), message, Detail::TaskReviewed { complete, summary, findings, trace: info.trace });
    if !complete {
        repair::fail(cx, id, failure, info.evidence);
    }
}

/// The work is not at fault, so it goes straight back to its review when the task is reopened.
fn give_up(cx: &mut RunContext, id: &TaskId, failure: &Failure) {
    let obstacle = Obstacle {
        blockers: vec![format!("the reviewer gave no usable answer about it: {}", text::headline(&failure.to_string()))],
        unblock_when: "A review agent that works (--review-agent, --review-agent-cmd), or --review-tasks off. The work is kept.".into(),
    };
    block::block(cx, id, BlockReason::Fault, obstacle);
}
