//! What makes a run's final check and review out of date, and what bounds their repetition.

use crate::engine::context::run_context::RunContext;
use crate::model::{
    AssessOutcome, Assessment, Attempt, Attention, AttentionKind, EditCheck, Finding, FinishStage,
    OperationKind, Provenance, Run, TaskId, text,
};

/// Final checks and reviews that may add work before the user is asked.
const MAX_ROUNDS: u32 = 8;

/// What a running final check or review looks at is out of date now.
pub fn restart(cx: &mut RunContext) {
    let finish = &mut cx.run.finish;
    (finish.stage, finish.checked_with, finish.edits) = (FinishStage::Unreviewed, None, EditCheck::Passed);
    cx.abandon(|label| {
        label.task.is_none() && matches!(label.kind, OperationKind::Check | OperationKind::Review)
    });
}

/// A change by the user also renews the bounds on what agents may add and mend.
pub fn restart_for_user(cx: &mut RunContext) {
    cx.run.finish.verdict.take_if(|verdict| verdict.met);
    restart(cx);
    (cx.run.finish.rounds, cx.run.reviews.rounds, cx.run.blocked_diagnosis.fixes) = (0, 0, 0);
    cx.run.finish.opened_findings = 0;
}

/// The user has changed what they ask for. After a complete run, that is for a new one, unless its pull request is still open.
pub fn take_new_requirements(cx: &mut RunContext) {
    let is_over = cx.run.is_superseded() || (cx.is_current() && cx.run.is_closed_to_new_requirements());
    match cx.run.source.task_file_mut().filter(|_| is_over) {
        Some(file) => file.is_superseded = true,
        None => restart_for_user(cx),
    }
}

/// Returns whether more work may be added. If not, the user is told what is still wrong.
pub fn begin_round(run: &mut Run, defects: &str) -> bool {
    run.finish.rounds = run.finish.rounds.saturating_add(1);
    if run.finish.rounds > MAX_ROUNDS {
        dispute(
            run,
            format!("{MAX_ROUNDS} rounds of final checks and reviews kept adding work; now: {defects}"),
        );
    }
    run.finish.rounds <= MAX_ROUNDS
}

/// Leaves it to the user to say how the run can become complete.
pub fn dispute(run: &mut Run, message: String) {
    let action = format!(
        "Answer with `looper note 'TEXT'`, add a task with `looper add` or in {}, make the requirements clearer, or fix it by hand and start `looper` again. Each brings a new review.",
        run.task_file
    );
    run.finish.stage =
        FinishStage::Disputed { attention: Attention::new(AttentionKind::Review, message, action) };
}

/// Counts a finished task towards the next review beside the workers.
pub fn count_for_review(run: &mut Run, id: &TaskId, assessment: Option<&Assessment>) {
    let Some(task) = run.tasks.get(id) else { return };
    run.reviews.unseen =
        run.reviews.unseen.saturating_add(task.attempt.as_ref().is_some_and(Attempt::has_edits).into());
    if task.provenance != Provenance::Finding {
        run.reviews.rounds = 0;
    }
    if let Some(Assessment { outcome: AssessOutcome::Fail | AssessOutcome::Review, report }) = assessment {
        run.reviews.requested = true;
        let title = format!("An advisory judge has doubts about {id}: {}", task.spec.contract.title);
        run.finish.leads.push(Finding { title, evidence: report.clone(), ..Finding::default() });
    }
}

/// A verdict on other criteria for done says nothing about today's.
pub fn follow_criteria(cx: &mut RunContext) {
    let digest = cx.run.terms.criteria.as_ref().map(|criteria| text::digest(criteria.text.as_bytes()));
    if digest.is_some() && cx.run.finish.criteria != digest {
        (cx.run.finish.criteria, cx.run.finish.verdict) = (digest, None);
        restart_for_user(cx);
        cx.abandon(|label| label.kind == OperationKind::InterimReview);
    }
}
