//! The tasks that a pull request brings by itself: to mend a failed CI job, and to merge a base that conflicts.

use crate::engine::attempt::block;
use crate::engine::backlog::findings;
use crate::engine::context::run_context::RunContext;
use crate::engine::destination::pull_request::rounds::{self, MOST_CI_ROUNDS};
use crate::engine::review::completion;
use crate::engine::steering::task_changes;
use crate::model::{
    Attempt, BaseConflict, BaseMerge, BlockReason, CiTask, Code, CommitId, Contract, Detail, FailedJob,
    Finding, Listing, Obstacle, Provenance, Pushed, Scope, Stage, Status, Task, TaskId, TaskSpec, text,
};

/// The run goes on from the branch as it is on the forge.
pub fn take_push(cx: &mut RunContext, Pushed { head, tip, dropped }: Pushed) {
    let Some(pull) = cx.run.destination.pull_request_mut() else { return };
    let (is_new, merge) =
        (pull.branch.at.replace(head.clone()).as_ref() != Some(&head), pull.base_merge.take());
    cx.run.line.tip = tip.clone();
    // They may have resolved the conflict. If not, the next look finds it again.
    merge.into_iter().for_each(|merge| give_up(cx, &merge.task, "somebody else has pushed to the branch"));
    let message = match is_new {
        true => format!("Somebody else has pushed {}, and the run goes on from there", head.short()),
        false => format!("The run goes on from {}, without the base branch", head.short()),
    };
    cx.emit(None, message, Detail::OutsideEdits { commit: tip });
    dropped.iter().for_each(|task| note_dropped(cx, task, &head));
}

/// Somebody with write access did not want the work, so it is not done again unless the user asks.
fn note_dropped(cx: &mut RunContext, id: &TaskId, head: &CommitId) {
    let was_done = |task: &&mut Task| task.status == Status::Done && task.listing != Listing::OfPullRequest;
    let Some(task) = cx.run.task_mut(id).filter(was_done) else { return };
    task.integrations.iter_mut().for_each(|done| done.lost = true);
    completion::restart_for_user(cx);
    let why = format!("its work is gone from the branch, since somebody pushed {}", head.short());
    block::block(cx, id, BlockReason::Undone, Obstacle::because(&why));
    task_changes::note_task_change(cx, id);
}

pub fn take_failed_jobs(cx: &mut RunContext, mut jobs: Vec<FailedJob>) {
    let Some(pull) = cx.run.destination.pull_request() else { return };
    let (Some(commit), earlier, ci_rounds) = (pull.branch.at.clone(), pull.ci_task.clone(), pull.ci_rounds)
    else {
        return;
    };
    let is_stuck = |ci: &&CiTask| cx.run.task(&ci.task).is_some_and(Task::is_unfinished);
    if let Some(stuck) = earlier.as_ref().filter(is_stuck) {
        return if jobs.is_empty() {
            give_up(cx, &stuck.task, "no CI job fails any more")
        };
    }
    let mut known = earlier.filter(|ci| ci.commit == commit).map(|ci| ci.jobs).unwrap_or_default();
    jobs.retain(|job| !known.contains(&job.name));
    if jobs.is_empty() || !rounds::can_work(cx) {
        return;
    }
    if !rounds::has_rounds_left(cx) || ci_rounds >= MOST_CI_ROUNDS {
        return cx.memory.pull.is_out_of_rounds = true;
    }
    known.extend(jobs.iter().map(|job| job.name.clone()));
    let contract = Contract {
        title: format!("Make CI pass again after {}", commit.short()),
        details: "CI has failed on the pull request. The later evidence has each failed job, with the end of its log. Find the \
                  cause and mend it. If it does not lie in this branch, as with a flaky job or an outage, change nothing, \
                  reply \"done\", and say so in your summary."
            .into(),
        ..Contract::default()
    };
    let evidence = |job: FailedJob| Finding {
        title: format!("The CI job {} failed", job.name),
        evidence: job.log,
        ..Finding::default()
    };
    let task = new_task(cx, contract, None, jobs.into_iter().map(evidence).collect());
    if let Some(pull) = cx.run.destination.pull_request_mut() {
        pull.ci_task = Some(CiTask { task: task.spec.id.clone(), commit, jobs: known, explanation: None });
        pull.ci_rounds += 1;
    }
    begin_round(cx, task);
}

/// Returns whether it has become a task.
pub fn take_conflict(cx: &mut RunContext, conflict: BaseConflict) -> bool {
    let BaseConflict { branch, base, code, paths, without_markers } = conflict;
    let pull = cx.run.destination.pull_request().filter(|pull| pull.declined_base.as_ref() != Some(&base));
    if pull.is_none() || !rounds::can_work(cx) || !rounds::has_rounds_left(cx) {
        return false;
    }
    let unmarked = (!without_markers.is_empty()).then(|| {
        format!(
            " There are no markers in {}, being binary or deleted on one side. Each is now as this branch has it, so decide whether \
             that is right.",
            text::list(&without_markers)
        )
    });
    let contract = Contract {
        title: format!("Merge {} at {}", text::one_line(&branch), base.short()),
        details: format!(
            "The pull request's base branch has moved on, and conflicts with this branch in {}. The rest is merged already. \
             Between the conflict markers, the base branch's version comes first and this branch's second. Keep the intent of \
             both, and leave no marker behind. `HEAD` has the base branch's version of these files, and the commit {} has this branch's.{} \
             Wherever you give up one side's change, say so among your decisions.",
            text::list(&paths),
            cx.run.line.tip,
            unmarked.unwrap_or_default()
        ),
        ..Contract::default()
    };
    cx.run.line.tip = code.base.clone();
    let task = new_task(cx, contract, Some(code), Vec::new());
    if let Some(pull) = cx.run.destination.pull_request_mut() {
        pull.base_merge = Some(BaseMerge { task: task.spec.id.clone(), base });
    }
    begin_round(cx, task);
    true
}

/// It needs no planner: its work has to pass the project's checks, and those of every task that is done.
fn new_task(cx: &mut RunContext, contract: Contract, code: Option<Code>, history: Vec<Finding>) -> Task {
    let (run, own) = (&*cx.run, cx.run.source.single_task());
    // An objective's task is known by its id alone.
    let prefix = own.map_or_else(|| "PR".to_owned(), |own| format!("{own}."));
    let id = (1..)
        .map(|number| TaskId(format!("{prefix}{number}")))
        .find(|id| run.task(id).is_none())
        .unwrap_or_default();
    let verify =
        run.proven_tasks().find_map(Task::own_check).filter(|_| !run.terms.has_shared_checks()).cloned();
    let broken_checks_of = run.proven_tasks().map(|task| task.spec.id.clone()).collect();
    let spec = TaskSpec { id, contract, priority: 1, ..TaskSpec::default() };
    Task {
        scope: Some(Scope { verify, cold: own.is_some(), ..Scope::default() }),
        attempt: Some(Attempt { code, broken_checks_of, ..cx.shared.new_attempt() }),
        provenance: Provenance::Finding,
        worded_for_operator: false,
        history,
        ..Task::new(spec, Listing::OfPullRequest)
    }
}

fn begin_round(cx: &mut RunContext, task: Task) {
    cx.run.destination.pull_request_mut().into_iter().for_each(|pull| pull.rounds += 1);
    cx.run.source.objective_mut().into_iter().for_each(|objective| objective.allow_green = true);
    findings::insert(cx, task);
}

/// Ends the merge once its task is over. If that was not delivered, the line has to go back to the branch's files.
pub fn settle_merge(cx: &mut RunContext) {
    let Some(merge) = cx.run.destination.pull_request().and_then(|pull| pull.base_merge.clone()) else {
        return;
    };
    let task = cx.run.task(&merge.task);
    let is_delivered = task.is_some_and(|task| !task.integrations.is_empty());
    if !is_delivered && (task.is_some_and(Task::is_unfinished) || cx.run.publication.is_some()) {
        return;
    }
    cx.memory.pull.is_outdated |= !is_delivered;
    if let Some(pull) = cx.run.destination.pull_request_mut() {
        (pull.base_merge, pull.declined_base) = (None, Some(merge.base).filter(|_| !is_delivered));
    }
}

/// The base branch's version may be the right resolution, and a CI job may fail for a reason outside the branch.
pub fn take_no_change(cx: &mut RunContext, id: &TaskId, summary: &str) -> bool {
    let is_first_try = cx.run.task(id).is_some_and(|task| task.redo.is_none());
    let Some(pull) = cx.run.destination.pull_request_mut().filter(|_| is_first_try) else { return false };
    if pull.base_merge.as_ref().is_some_and(|merge| merge.task == *id) {
        cx.run.attempt_mut(id).into_iter().for_each(|attempt| attempt.stage = Stage::Queued);
        return true;
    }
    let Some(ci) = pull.ci_task.as_mut().filter(|ci| ci.task == *id) else { return false };
    ci.explanation = Some(summary.to_owned());
    give_up(cx, id, "its worker found nothing to change in this branch");
    true
}

pub fn give_up(cx: &mut RunContext, id: &TaskId, why: &str) {
    cx.halt(id);
    block::block(cx, id, BlockReason::Cancelled, Obstacle::because(why));
    task_changes::note_task_change(cx, id);
}
