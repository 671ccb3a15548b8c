//! What has passed in this session, so that no tree is checked twice with the same commands. A probe never asks here,
//! since it is meant to repeat a check. Nothing is stored, since the next start may be on another machine.

use crate::engine::context::memory::KnownPass;
use crate::engine::context::run_context::RunContext;
use crate::engine::queue::batches;
use crate::model::{CheckCommand, CheckRequest, CommandSource, CommitId, Evidence, Pass, TaskId, TreeId};

const PASSES_KEPT: usize = 64;

pub fn remember(
    cx: &mut RunContext,
    commit: &CommitId,
    task: Option<&TaskId>,
    pass: &Pass,
    evidence: &Option<Evidence>,
) {
    cx.memory.passes.push_front(KnownPass {
        cache_epoch: cx.run.cache_epoch,
        commit: commit.clone(),
        task: task.cloned(),
        pass: pass.clone(),
        evidence: evidence.clone(),
    });
    cx.memory.passes.truncate(PASSES_KEPT);
}

/// A pass that makes `request` needless. Another task's will do where the two could have been a batch.
pub fn earlier_pass(
    cx: &RunContext,
    task: &TaskId,
    tree: &TreeId,
    request: &CheckRequest,
) -> Option<(Pass, Option<Evidence>)> {
    let known = prepared_like(cx, request).find(|known| {
        known.pass.tree.as_ref() == Some(tree)
            && request.checks.iter().all(|check| includes(known, check))
            && (known.task.as_ref() == Some(task) || batches::may_share_a_check(cx, task))
    })?;
    // The `assess` command looks at the change, which may be another although the tree is the same.
    cx.settings().assess.is_none().then(|| (known.pass.clone(), known.evidence.clone()))
}

/// The checks of `request` that have not passed on its commit yet. The request is for no task.
pub fn checks_left(cx: &RunContext, request: &CheckRequest) -> Vec<CheckCommand> {
    let is_for_any_task =
        !batches::looks_at_one_task(request.command_set.commands.setup.as_ref(), &request.checks);
    let has_passed = |check: &CheckCommand| {
        prepared_like(cx, request).any(|known| {
            known.commit == request.commit
                && !known.pass.flaky
                && (is_for_any_task || known.task.is_none())
                && includes(known, check)
        })
    };
    request.checks.iter().filter(|check| !has_passed(check)).cloned().collect()
}

/// The passes that had the same setup and caches as `request` would have.
fn prepared_like<'a>(cx: &'a RunContext, request: &'a CheckRequest) -> impl Iterator<Item = &'a KnownPass> {
    cx.memory.passes.iter().filter(|known| {
        known.pass.setup.as_ref().map(|setup| &setup.command) == request.command_set.commands.setup.as_ref()
            && known.cache_epoch == request.command_set.cache_epoch
            && (known.pass.is_fresh || !request.cold)
    })
}

/// The user may have edited a hidden check, and only its name is known here, so it never counts as passed.
fn includes(known: &KnownPass, check: &CheckCommand) -> bool {
    check.source != CommandSource::Hidden && known.pass.checks.iter().any(|ran| ran.command == check.command)
}
