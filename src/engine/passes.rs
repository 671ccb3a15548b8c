//! What has passed in this session, so that no tree is checked twice with the same commands. A probe never asks
//! here, since it is meant to repeat a check. Nothing is stored: another start may have another machine or sandbox.

use std::collections::VecDeque;

use super::turn::Turn;
use crate::model::{CheckCommand, CheckJob, CommandSource, CommitId, Evidence, Pass, RunId, TaskId, TreeId};

const PASSES_KEPT: usize = 64;

pub struct KnownPass {
    run: RunId,
    cache_epoch: u32,
    commit: CommitId,
    task: Option<TaskId>,
    pass: Pass,
    evidence: Option<Evidence>,
}

pub type KnownPasses = VecDeque<KnownPass>;

impl KnownPass {
    fn includes(&self, check: &CheckCommand) -> bool {
        // The user may have edited a hidden check, and only its name is known here.
        check.source != CommandSource::Hidden
            && self.pass.checks.iter().any(|ran| ran.command == check.command)
    }

    fn was_prepared_for(&self, job: &CheckJob) -> bool {
        self.pass.setup.as_ref().map(|setup| &setup.command) == job.toolchain.commands.setup.as_ref()
            && self.cache_epoch == job.toolchain.cache_epoch
            && (self.pass.is_fresh || !job.cold)
    }
}

impl Turn<'_> {
    pub fn remember_pass(
        &mut self,
        commit: &CommitId,
        task: Option<&TaskId>,
        pass: &Pass,
        evidence: &Option<Evidence>,
    ) {
        self.core.passes.push_front(KnownPass {
            run: self.run.id.clone(),
            cache_epoch: self.run.cache_epoch,
            commit: commit.clone(),
            task: task.cloned(),
            pass: pass.clone(),
            evidence: evidence.clone(),
        });
        self.core.passes.truncate(PASSES_KEPT);
    }

    fn passes_for<'a>(&'a self, job: &'a CheckJob) -> impl Iterator<Item = &'a KnownPass> {
        self.core.passes.iter().filter(|known| known.run == self.run.id && known.was_prepared_for(job))
    }

    /// One that makes `job` needless. That of another task will do where the two could have been a batch.
    pub fn earlier_pass(
        &self,
        task: &TaskId,
        tree: &TreeId,
        job: &CheckJob,
    ) -> Option<(Pass, Option<Evidence>)> {
        let known = self.passes_for(job).find(|known| {
            known.pass.tree.as_ref() == Some(tree)
                && job.checks.iter().all(|check| known.includes(check))
                && (known.task.as_ref() == Some(task) || self.may_share_a_check(task))
        })?;
        // A judge looks at the change, which may be another although the tree is the same.
        (!self.core.policy.has_judge).then(|| (known.pass.clone(), known.evidence.clone()))
    }

    /// Of a job that is for no task.
    pub fn leave_out_passed_checks(&self, job: &mut CheckJob) {
        let is_impersonal = !super::batches::asks_for_its_task(&job.toolchain, &job.checks);
        let has_passed = |check: &CheckCommand| {
            self.passes_for(job).any(|known| {
                known.commit == job.commit && (is_impersonal || known.task.is_none()) && known.includes(check)
            })
        };
        job.checks = job.checks.iter().filter(|check| !has_passed(check)).cloned().collect();
    }
}
