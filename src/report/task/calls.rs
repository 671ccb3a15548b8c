//! Each call of a task's worker: why it was made, and what it changed.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::git::Objects;
use crate::model::{Code, CommitId, Detail, Event, Failure, OperationId, Result, TaskId};
use crate::report::diff::files::DiffRange;
use crate::report::observer::Observer;
use crate::store;

#[derive(Serialize, JsonSchema)]
pub struct WorkerCall {
    /// The event of its start. The steps from there to the next call's belong to it.
    pub event: u64,
    /// Null for the first call of an attempt, and for one that only goes on after an interruption or an answer.
    pub cause: Option<Cause>,
    /// What this call alone changed. Null if that is nothing, or its commits were pruned.
    pub diff: Option<DiffRange>,
    pub operation: OperationId,
}

/// The failure that a repair was to mend.
#[derive(Serialize, JsonSchema)]
pub struct Cause {
    /// Null if the cause is newer work, which uses up no repair.
    pub repair: Option<u32>,
    pub message: String,
    /// What the check printed, or what the reviewer found.
    pub evidence: String,
    /// What a diagnosis made of it.
    pub diagnosis: Option<String>,
}

impl Observer {
    pub fn worker_calls(&self, id: &TaskId) -> Result<Vec<WorkerCall>> {
        let (Some(run), _) = self.view.task(id)? else { return Ok(Vec::new()) };
        let mut calls = calls_in(&self.events_of(id)?);
        if calls.is_empty() {
            return Ok(calls);
        }
        let (saved, objects) = (store::saved_work(self.git()?, &run.id, id)?, self.git()?.objects());
        let earlier_heads: Vec<_> = saved.values().collect();
        for call in &mut calls {
            let Some(head) = saved.get(&call.operation) else { continue };
            let chain = work_commits(&objects, head)?;
            let earlier = chain.iter().skip(1).find(|range| earlier_heads.contains(&&range.commit));
            call.diff = chain.first().map(|whole| whole.clone().since(earlier));
        }
        Ok(calls)
    }
}

fn calls_in(events: &[Arc<Event>]) -> Vec<WorkerCall> {
    let (mut calls, mut cause, mut diagnosis) = (Vec::new(), None::<Cause>, None);
    for event in events {
        match &event.detail {
            Detail::Repair { failure, .. } | Detail::Resolving { failure } => {
                let repair =
                    if let Detail::Repair { repair, .. } = event.detail { Some(repair) } else { None };
                let (message, evidence) = (failure.to_string(), evidence_of(failure));
                cause = Some(Cause { repair, message, evidence, diagnosis: None });
            }
            Detail::Diagnosed { cause, .. } => diagnosis = Some(cause.clone()),
            Detail::WorkStarted { operation, .. } => {
                let diagnosis = diagnosis.take();
                let cause = cause.take().map(|cause| Cause { diagnosis, ..cause });
                calls.push(WorkerCall { event: event.id, cause, diff: None, operation: operation.clone() });
            }
            _ => {}
        }
    }
    calls
}

pub(super) fn evidence_of(failure: &Failure) -> String {
    match failure {
        Failure::Command(failed) => failed.excerpt.clone(),
        Failure::Weakening(suspicion) => suspicion.evidence.clone(),
        Failure::Review { findings } => findings.join("\n\n"),
        Failure::Claim(claim) => claim.blockers.join("\n"),
        Failure::Unstorable { problem } | Failure::CommitRefused { problem } => problem.clone(),
        _ => String::new(),
    }
}

/// The commits of an attempt from `head` back to its first, each with the base that it stood on. The first commit's
/// parent is its base, and a commit that moved the attempt onto newer work has the new base as its second parent.
fn work_commits(objects: &Objects, head: &CommitId) -> Result<Vec<DiffRange>> {
    let (mut commits, mut commit) = (Vec::new(), objects.commit(head)?);
    while commit.is_loopers
        && commit.message.starts_with(Code::SUBJECT_START)
        && commit.message.lines().count() == 1
        && let Some(parent) = commit.parents.first()
    {
        let parent = objects.commit(parent)?;
        commits.push(std::mem::replace(&mut commit, parent));
    }
    let mut base = &commit.id;
    let oldest_first = commits.iter().rev().map(|commit| {
        base = commit.parents.get(1).unwrap_or(base);
        DiffRange::new(base, &commit.id)
    });
    Ok(oldest_first.collect::<Vec<_>>().into_iter().rev().collect())
}
