//! Reviews of the whole product: interim ones beside the workers, and a final one that decides whether the run is complete.

use crate::engine::backlog::findings;
use crate::engine::context::run_context::{ResultInfo, RunContext};
use crate::engine::helpers::hook;
use crate::engine::limits::{provider, rejections};
use crate::engine::review::completion;
use crate::engine::terms::commands;
use crate::model::{
    CheckCommand, CriteriaVerdict, Criterion, Detail, Document, Exit, Failure, Finding, FinishStage, Import,
    Label, Notification, NotificationKind, OperationKind, OperationRequest, Rejections, Result, Review,
    ReviewRequest, Run, Task, Trace, text,
};

/// Interim reviews that may add work before one of the user's own tasks is done.
const MAX_INTERIM_ROUNDS: u32 = 2;
/// An edit of the task file makes a running final review start again, and is not held against the reviewer. But a
/// reviewer can reach that file too, and nothing tells its edit from the user's, so this bounds what the edits cost.
const MAX_OUTDATED_REVIEWS: u32 = 5;

/// With nothing left to do, the final review takes its place.
pub fn start_interim_if_due(cx: &mut RunContext) {
    let (reviews, every) = (&cx.run.reviews, cx.settings().review_every);
    if (reviews.requested || (every > 0 && reviews.unseen >= every))
        && reviews.rounds < MAX_INTERIM_ROUNDS
        && cx.run.has_unfinished_work()
        && cx.running(|label| label.kind.role() == OperationKind::Review) == 0
    {
        start_interim(cx);
    }
}

pub fn start_interim(cx: &mut RunContext) {
    let imports = cx.run.planning.imports.iter().filter_map(|import| import.document().ok()).collect();
    start(cx, true, Vec::new(), imports);
}

pub fn start_final(cx: &mut RunContext, checks: Vec<CheckCommand>) {
    if cx.run.finish.outdated_reviews >= MAX_OUTDATED_REVIEWS {
        // The user's answer buys one more try.
        cx.run.finish.outdated_reviews = MAX_OUTDATED_REVIEWS - 1;
        let file = &cx.run.task_file;
        let message = format!(
            "{file} was changed during each of the last {MAX_OUTDATED_REVIEWS} final reviews, by you or by the reviewer"
        );
        return completion::dispute(cx.run, message);
    }
    match cx.run.planning.imports.iter().map(Import::document).collect() {
        Ok(imports) => start(cx, false, checks, imports),
        Err(problem) => cx.stop(Exit::failed(problem)),
    }
}

fn start(cx: &mut RunContext, is_interim: bool, checks: Vec<CheckCommand>, imports: Vec<Document>) {
    let Some(agent) = provider::available_reviewer(cx) else { return };
    let kind = if is_interim { OperationKind::InterimReview } else { OperationKind::Review };
    let request = ReviewRequest {
        is_interim,
        line: cx.run.line.clone(),
        backlog: cx.run.backlog_summary(),
        command_set: commands::command_set_for_call(cx, kind, None),
        checks,
        leads: cx.run.finish.leads.clone(),
        imports,
        criteria: cx.run.terms.criteria.as_deref().cloned(),
        notes: cx.run.guidance(),
        rejection: cx.run.retries.review.reason.clone().filter(|_| !is_interim),
    };
    let commit = cx.run.line.tip.clone();
    (cx.run.reviews.shown_tasks, cx.run.reviews.shown_leads) = (cx.run.reviews.unseen, request.leads.len());
    cx.run.reviews.commit = Some(commit.clone());
    let operation = cx.launch_with(Some(agent), None, OperationRequest::Review(request));
    let message =
        if is_interim { "A review of the work so far has started" } else { "The final review has started" };
    cx.emit(None, message, Detail::ReviewStarted { operation, interim: is_interim, commit });
}

pub fn is_final_running(cx: &RunContext) -> bool {
    cx.operations().any(|running| running.label.kind == OperationKind::Review && !running.abandoned)
}

/// The task file has changed under the running final review, which therefore starts again.
pub fn note_outdated(cx: &mut RunContext) {
    cx.abandon(|label| label.kind == OperationKind::Review);
    cx.run.finish.outdated_reviews = cx.run.finish.outdated_reviews.saturating_add(1);
}

pub fn take_review(cx: &mut RunContext, label: &Label, review: Result<Review, Failure>, info: ResultInfo) {
    let review = review.map(|review| without_cancelled_work(cx.run, review));
    match (review, label.kind == OperationKind::InterimReview) {
        (Ok(review), true) => {
            let new = record(cx, "The review", review, info.trace);
            cx.run.reviews.rounds = cx.run.reviews.rounds.saturating_add((!new.is_empty()).into());
            findings::open_tasks(cx, new);
        }
        // It is not tried again, since the next review sees the same leads, and more.
        (Err(failure), true) => {
            cx.run.reviews.shown_leads = 0;
            cx.run.finish.verdict.take_if(|verdict| verdict.met);
            forget_what_was_shown(cx.run);
            cx.emit(
                None,
                format!("The review was discarded: {failure}"),
                Detail::Rejected { failure, trace: info.trace },
            );
        }
        (Ok(review), false) => take_final(cx, review, info),
        (Err(failure), false) => reject(cx, failure, info),
    }
}

/// That a cancelled task is missing is no defect, and no reason to call the run incomplete.
fn without_cancelled_work(run: &Run, mut review: Review) -> Review {
    let is_cancelled = |finding: &Finding| {
        findings::task_covering(run, finding).and_then(|id| run.task(&id)).is_some_and(Task::is_cancelled)
    };
    review.complete |= !review.findings.is_empty() && review.findings.iter().all(is_cancelled);
    review.findings.retain(|finding| !is_cancelled(finding));
    review
}

fn reject(cx: &mut RunContext, failure: Failure, info: ResultInfo) {
    let is_last = rejections::count(&mut cx.run.retries.review, &failure);
    rejections::discard(cx, OperationKind::Review, is_last, failure, info);
}

fn take_final(cx: &mut RunContext, mut review: Review, info: ResultInfo) {
    // With no task left, nothing else would ever meet the criteria for done.
    if review.findings.is_empty() && cx.run.terms.criteria.is_some() {
        review.findings =
            review.criteria.iter().filter(|criterion| !criterion.met).map(Criterion::to_finding).collect();
    }
    let uncovered: Vec<_> =
        review.findings.iter().filter(|finding| findings::task_covering(cx.run, finding).is_none()).collect();
    if !uncovered.is_empty() && !uncovered.iter().any(|finding| finding.is_actionable()) {
        let titles = text::list(uncovered.iter().map(|finding| &finding.title));
        let problem =
            format!("a finding needs acceptance criteria in `details` and its `evidence`: {titles}");
        return reject(cx, Failure::InvalidReply { problem }, info);
    }
    (cx.run.retries.review, cx.run.finish.outdated_reviews) = (Rejections::default(), 0);
    let (is_satisfied, summary) = (review.complete, review.summary.clone());
    let titles = text::list(review.findings.iter().map(|finding| &finding.title));
    let new = record(cx, "The final review", review, info.trace);
    if !new.is_empty() {
        if completion::begin_round(cx.run, &titles) {
            findings::open_tasks(cx, new);
        }
    } else if !titles.is_empty() {
        completion::dispute(
            cx.run,
            format!("the final review repeats findings whose tasks are done: {titles}"),
        );
    } else if !is_satisfied {
        completion::dispute(
            cx.run,
            format!("the final review is not satisfied, but named no finding: {summary}"),
        );
    } else {
        complete(cx, summary);
    }
}

/// Returns the findings that can become tasks.
fn record(cx: &mut RunContext, name: &str, review: Review, trace: Trace) -> Vec<Finding> {
    forget_what_was_shown(cx.run);
    let Review { complete, summary, findings, .. } = review.clone();
    let message = format!(
        "{name} found {}: {}",
        if findings.is_empty() { "no problem".into() } else { text::count(findings.len(), "problem") },
        text::headline(&summary)
    );
    cx.emit(
        None,
        message.trim_end_matches(": "),
        Detail::Reviewed { complete, summary, findings: findings.clone(), trace },
    );
    record_verdict(cx, review);
    let (new, vague): (Vec<_>, Vec<_>) =
        findings::note_known(cx, findings).into_iter().partition(Finding::is_actionable);
    findings::keep_as_leads(cx.run, vague);
    new
}

fn record_verdict(cx: &mut RunContext, Review { complete, summary, findings, criteria }: Review) {
    let Some(commit) = cx.run.reviews.commit.clone().filter(|_| cx.run.terms.criteria.is_some()) else {
        return;
    };
    let unmet = text::list(criteria.iter().filter(|one| !one.met).map(|one| text::headline(&one.criterion)));
    // Leaving tasks undone takes a verdict on each criterion.
    let is_thorough = !criteria.is_empty() || !cx.run.has_unfinished_work();
    let met = complete && findings.is_empty() && unmet.is_empty() && is_thorough;
    let message = match (met, unmet.is_empty()) {
        (true, _) => "The criteria for done are met".to_owned(),
        (false, true) => "The criteria for done are not met yet".to_owned(),
        (false, false) => format!("Not met yet: {unmet}"),
    };
    let verdict = CriteriaVerdict { commit, met, summary, criteria };
    cx.run.finish.verdict = Some(verdict.clone());
    cx.emit(None, message, Detail::Judged { verdict });
}

fn forget_what_was_shown(run: &mut Run) {
    let (tasks, leads) =
        (std::mem::take(&mut run.reviews.shown_tasks), std::mem::take(&mut run.reviews.shown_leads));
    run.reviews.unseen = run.reviews.unseen.saturating_sub(tasks);
    run.finish.leads.drain(..leads.min(run.finish.leads.len()));
    run.reviews.requested &= run.reviews.unseen > 0 && !run.finish.leads.is_empty();
}

fn complete(cx: &mut RunContext, summary: String) {
    const MESSAGE: &str = "The run is complete";
    cx.run.finish.stage = FinishStage::Complete { summary: summary.clone() };
    // A schedule may have delivered more since the review began.
    let commit = cx.run.reviews.commit.clone().unwrap_or(cx.run.line.tip.clone());
    cx.emit(None, MESSAGE, Detail::Complete { commit });
    hook::notify(
        cx,
        Notification { summary, ..Notification::of_run(NotificationKind::Complete, MESSAGE.into()) },
    );
}
