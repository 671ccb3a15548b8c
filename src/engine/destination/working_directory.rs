//! Keeps the user's working directory and the run's line in step: their edits come in, and checked work goes out.

use super::obstacles;
use crate::engine::context::memory::PendingRequest;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::shared::Opening;
use crate::engine::destination::publication;
use crate::engine::destination::publication::DestinationSteps;
use crate::engine::review::completion;
use crate::engine::review::later_edits;
use crate::model::{
    Attention, AttentionKind, Checkout, CommitId, ContractHash, Detail, Integration, Line, Observation,
    ObserveRequest, OperationKind, OperationRequest, Publication, PublishMode, PublishRequest, PublishResult,
    Receipt, Result, Run, Status, Task, TaskChange, text,
};

/// A file that is different at this many looks in a row, such as a log, no longer holds up a publication.
const LOOKS_TO_BE_VOLATILE: u32 = 3;
/// After the user's edits have sent a candidate back to its checks this often, it is published around them.
const MAX_DEFERRALS: u32 = 5;

pub struct Steps;

impl DestinationSteps for Steps {
    fn sync(&self, cx: &mut RunContext) -> bool {
        if cx.is_running(OperationKind::Observe) {
            return false;
        }
        if cx.is_running(OperationKind::Publish) {
            return !cx.memory.sync.needs_look && !cx.memory.sync.is_resuming;
        }
        let checkout = cx.run.destination.checkout(&cx.shared.facts.checkout).cloned();
        if std::mem::take(&mut cx.memory.sync.needs_look) {
            let request = match &cx.run.publication {
                Some(intent) => publish_request(cx, intent, PublishMode::Resume),
                None => observe_request(cx, checkout),
            };
            cx.launch(None, request);
            return false;
        }
        if cx.memory.sync.hold.is_some() {
            return false;
        }
        if checkout.is_some_and(|checkout| checkout.published != cx.run.line.tip) {
            start_publication(cx, cx.run.line.tip.clone(), Vec::new(), PublishMode::Around);
        }
        true
    }

    fn publish(&self, cx: &mut RunContext, to: CommitId, results: Vec<(ContractHash, Receipt)>) {
        let has_waited_enough = cx.run.queue.first().is_some_and(|first| first.deferrals >= MAX_DEFERRALS);
        start_publication(
            cx,
            to,
            results,
            if has_waited_enough { PublishMode::Around } else { PublishMode::Exact },
        );
    }
}

fn checked_out_branch(run: &Run) -> Option<String> {
    run.destination.working_directory()?.branch.clone()
}

fn observe_request(cx: &mut RunContext, checkout: Option<Checkout>) -> OperationRequest {
    let resolution = cx.memory.pending.values_mut().find_map(|pending| match pending {
        PendingRequest::Restore { resolution, .. } => resolution.take(),
        PendingRequest::Undo(_) | PendingRequest::Failed(_) => None,
    });
    let (line, obstructed) = (cx.run.line.clone(), cx.memory.sync.obstructed.clone());
    OperationRequest::Observe(ObserveRequest {
        line,
        branch: checked_out_branch(cx.run),
        checkout,
        obstructed,
        waiting: obstacles::waiting_changes(cx.run),
        requirements: cx.run.requirement_files(),
        resolution,
    })
}

fn start_publication(
    cx: &mut RunContext,
    to: CommitId,
    results: Vec<(ContractHash, Receipt)>,
    mode: PublishMode,
) {
    let checkout = cx.shared.facts.checkout.clone();
    let Some(from) = cx.run.destination.checkout(&checkout).map(|known| known.published.clone()) else {
        return;
    };
    let intent = Publication { checkout, from, to, results };
    let request = publish_request(cx, &intent, mode);
    publication::begin(cx, intent, request);
}

fn publish_request(cx: &RunContext, intent: &Publication, mode: PublishMode) -> OperationRequest {
    let volatile = cx.memory.sync.edit_streaks.iter().filter(|(_, looks)| **looks >= LOOKS_TO_BE_VOLATILE);
    OperationRequest::Publish(PublishRequest {
        from: Line { base: cx.run.line.base.clone(), tip: intent.from.clone() },
        to: intent.to.clone(),
        branch: checked_out_branch(cx.run),
        changes: intent
            .results
            .iter()
            .map(|(_, receipt)| TaskChange {
                task: receipt.task.clone(),
                from: receipt.base.clone(),
                to: receipt.own_commit().clone(),
            })
            .collect(),
        mode,
        volatile: volatile.map(|(path, _)| path.clone()).collect(),
    })
}

pub fn take_observation(cx: &mut RunContext, observed: Result<Observation, Attention>) {
    cx.memory.sync.hold = observed.as_ref().err().cloned();
    let Ok(Observation {
        line,
        branch,
        checkout,
        edited,
        reverted,
        lost,
        partly_lost,
        removed,
        cleared,
        overruled,
        withheld,
    }) = observed
    else {
        return;
    };
    cx.memory.sync.obstructed = None;
    if cx.shared.next_run.stage == Opening::AfterLook {
        return cx.shared.next_run.make_due();
    }
    if !overruled.is_empty() {
        let (paths, commit) = (text::list(&overruled), checkout.published.short());
        cx.memory.report_restored(&format!("Wrote back {paths}; what was there is in commit {commit}."));
    }
    if let Some(directory) = cx.run.destination.working_directory_mut() {
        directory.checkouts.insert(cx.shared.facts.checkout.clone(), checkout);
        directory.branch = branch;
    }
    if line.tip != cx.run.line.tip {
        take_edits(cx, line.tip, &edited, &reverted);
    }
    reopen_lost_tasks(cx, &lost);
    if !partly_lost.is_empty() {
        completion::restart_for_user(cx);
        cx.memory.report_restored("Tasks that have lost only some of their files stay done. The next final check and review judge what is left.");
    }
    let is_removed =
        |task: &&Task| task.integrations.last().is_some_and(|done| removed.contains(&done.commit));
    let removed = text::list(cx.run.tasks().filter(is_removed).map(|task| &task.spec.id));
    if !removed.is_empty() {
        cx.run.add_notice(format!("You have taken out work of {removed} since you committed it. `looper requeue` has a task done again."));
    }
    obstacles::reopen(cx, &cleared);
    cx.announce_withheld(None, &withheld, None);
}

fn take_edits(cx: &mut RunContext, commit: CommitId, edited: &[String], reverted: &[String]) {
    cx.run.line.tip = commit.clone();
    let streaks = &mut cx.memory.sync.edit_streaks;
    *streaks =
        edited.iter().map(|path| (path.clone(), streaks.get(path).map_or(1, |looks| looks + 1))).collect();
    let is_volatile = streaks.values().all(|looks| *looks >= LOOKS_TO_BE_VOLATILE);
    later_edits::take(cx, edited, reverted, is_volatile);
    let message = if edited.is_empty() {
        "Looper has recorded the files of the working directory".to_owned()
    } else {
        format!("The run now includes your edits to {}", text::list(edited))
    };
    cx.emit(None, message, Detail::OutsideEdits { commit });
}

/// The user keeps a directory without the work of these commits, so their tasks are open again.
fn reopen_lost_tasks(cx: &mut RunContext, commits: &[CommitId]) {
    let is_lost = |done: &Integration| commits.contains(&done.commit);
    let lost =
        cx.run.tasks().filter(|task| task.is_proven() && task.integrations.last().is_some_and(is_lost));
    for id in lost.map(|task| task.spec.id.clone()).collect::<Vec<_>>() {
        let Some(task) = cx.run.task_mut(&id) else { continue };
        task.integrations.iter_mut().filter(|done| is_lost(done)).for_each(|done| done.lost = true);
        task.status = Status::Todo;
        completion::restart_for_user(cx);
        cx.memory.report_restored(&format!("{id} is open again."));
        cx.emit(
            Some(&id),
            "the task is open again, since its work is gone from your files",
            Detail::TaskStatus { status: Status::Todo },
        );
    }
}

pub fn take_publication(cx: &mut RunContext, result: PublishResult) {
    match result {
        PublishResult::Written(commit) => finish_publication(cx, commit),
        PublishResult::Outdated => {
            defer_publication(cx);
            cx.memory.sync.needs_look = true;
        }
        PublishResult::Obstructed(task, attention) => {
            cx.run.publication = None;
            obstacles::set_aside(cx, &task, attention);
        }
        PublishResult::Held(attention) => {
            // A resumed publication may have written files, so its intent has to stay.
            if !cx.memory.sync.is_resuming {
                cx.memory.sync.obstructed =
                    defer_publication(cx).filter(|_| attention.kind == AttentionKind::PathInTheWay);
            }
            cx.memory.sync.hold = Some(attention);
        }
    }
}

/// Returns the commit that was to be published.
fn defer_publication(cx: &mut RunContext) -> Option<CommitId> {
    let commit = cx.run.publication.take()?.to;
    if !std::mem::take(&mut cx.memory.sync.is_resuming) {
        cx.run.queue.iter_mut().for_each(|entry| entry.deferrals = entry.deferrals.saturating_add(1));
    }
    let message = "Delivery waits until Looper has looked at the working directory again";
    cx.emit(None, message, Detail::PublicationDeferred { commit: commit.clone() });
    Some(commit)
}

/// `written` is what the working directory now holds.
fn finish_publication(cx: &mut RunContext, written: CommitId) {
    let Some(Publication { checkout, to, results, .. }) = cx.run.publication.take() else { return };
    let sync = &mut cx.memory.sync;
    sync.needs_look |= std::mem::take(&mut sync.is_resuming) || written != to;
    sync.hold = None;
    if let Some(checkout) = cx
        .run
        .destination
        .working_directory_mut()
        .and_then(|directory| directory.checkouts.get_mut(&checkout))
    {
        checkout.published = written;
    }
    if results.is_empty() {
        return cx.emit(None, "The working directory is up to date", Detail::CheckoutUpdated { commit: to });
    }
    results.into_iter().for_each(|(contract_hash, receipt)| publication::accept(cx, contract_hash, receipt));
    // The final check has to see any edits that the publication wrote around.
    cx.memory.sync.needs_look |= !cx.run.has_unfinished_work();
}
