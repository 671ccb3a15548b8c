//! `looper do`: runs of one task, which take turns with the backlog's run and share its slots.

use std::collections::BTreeSet;
use std::mem::swap;
use std::sync::Arc;

use super::Engine;
use super::budget::Unmeasured;
use super::calls::Crash;
use super::core::{Core, Focus, next};
use super::health::Inquiry;
use super::turn::Turn;
use crate::model::{
    AgentName, Attempt, Attention, BlockReason, CommandFailure, Commission, Contract, Delivery, Detail,
    Listing, Objective, Obstacle, Problem, Result, Run, RunId, Scope, Status, Target, Task, TaskId, TaskSpec,
    text,
};

/// Those that stay in the status once they are over.
const FINISHED_KEPT: usize = 5;

/// The part of [`Core`] that each run has for itself. An objective's is swapped in for its turn.
#[derive(Default)]
pub struct Desk {
    inquiry: Inquiry,
    crashes: Vec<Crash>,
    replaced: BTreeSet<AgentName>,
    unmeasured: Unmeasured,
    dispatched: u32,
    needs_look: bool,
    resuming: bool,
    owes_task_file: bool,
    checkout_hold: Option<Attention>,
    task_file_hold: Option<Attention>,
}

impl Desk {
    fn swap_with(&mut self, core: &mut Core) {
        swap(&mut self.inquiry, &mut core.inquiry);
        swap(&mut self.crashes, &mut core.crashes);
        swap(&mut self.replaced, &mut core.replaced);
        swap(&mut self.unmeasured, &mut core.unmeasured);
        swap(&mut self.dispatched, &mut core.dispatched);
        swap(&mut self.needs_look, &mut core.needs_look);
        swap(&mut self.resuming, &mut core.resuming);
        swap(&mut self.owes_task_file, &mut core.owes_task_file);
        swap(&mut self.checkout_hold, &mut core.checkout_hold);
        swap(&mut self.task_file_hold, &mut core.task_file_hold);
    }
}

impl Engine {
    pub(super) fn with_objective(&mut self, id: &RunId, act: impl FnOnce(&mut Turn)) {
        let core = &mut self.core;
        let Some(policy) =
            core.state.objectives.get(id).and_then(|run| Some(run.objective.as_ref()?.policy(&core.policy)))
        else {
            return;
        };
        let Some(mut run) = core.state.objectives.remove(id) else { return };
        let (desk, policy) =
            (self.desks.entry(id.clone()).or_default(), std::mem::replace(&mut core.policy, policy));
        (core.focus, core.state.run) = (Focus::Objective(id.clone()), self.run.take());
        desk.swap_with(core);
        act(&mut Turn { run: &mut run, core });
        desk.swap_with(core);
        (core.focus, core.policy, self.run) = (Focus::Session, policy, core.state.run.take());
        core.state.objectives.insert(id.clone(), run);
    }

    /// Oldest first.
    fn objective_ids(&self) -> Vec<RunId> {
        let mut runs: Vec<_> = self.core.state.objectives.values().collect();
        runs.sort_by_key(|run| run.started);
        runs.into_iter().map(|run| run.id.clone()).collect()
    }

    pub(super) fn with_each_objective(&mut self, mut act: impl FnMut(&mut Turn)) {
        self.objective_ids().iter().for_each(|id| self.with_objective(id, &mut act));
    }

    pub(super) fn objective_of(&self, task: &TaskId) -> Option<RunId> {
        let is_backlogs = self.run.as_ref().is_some_and(|run| run.tasks.contains_key(task));
        let own = self.core.state.objectives.values().find(|run| run.tasks.contains_key(task));
        own.filter(|run| run.is_pending_objective() || !is_backlogs).map(|run| run.id.clone())
    }

    /// Only between steps, when their last events have been stored and their refs have moved.
    pub(super) fn retire_objectives(&mut self) {
        let (mut over, state) = (self.objective_ids(), &mut self.core.state);
        over.retain(|id| {
            state.objectives.get(id).is_some_and(|run| !run.is_pending_objective())
                && state.operations.values().all(|running| running.label.run != *id)
        });
        for id in over.iter().rev().skip(FINISHED_KEPT) {
            state.objectives.remove(id);
            self.desks.remove(id);
        }
    }

    pub(super) fn commission(&mut self, commission: Commission) -> Result<String> {
        self.core.require_able_to_take(&commission.objective)?;
        if let Some(id) =
            self.core.state.objectives.values().find(|run| commission.repeats(run)).map(|run| run.id.clone())
        {
            let mut answer = None;
            self.with_objective(&id, |turn| answer = turn.take_up_again(&commission));
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
        let Commission { text: wanted, base, branch, folder, objective } = commission;
        let core = &mut self.core;
        let is_rival = |run: &&Run| run.is_pending_objective() || run.objective.is_none();
        if self
            .run
            .iter()
            .chain(core.state.objectives.values())
            .filter(is_rival)
            .any(|run| run.delivery.as_ref().is_some_and(|own| own.branch == branch))
        {
            return Err(Problem::new(
                format!("another run delivers to {branch}"),
                "Choose another name with --branch.",
            ));
        }
        let serial = next(&mut core.state.serials.runs);
        let mut id = TaskId(format!("D{serial}"));
        while self.run.as_ref().is_some_and(|run| run.tasks.contains_key(&id)) {
            id.0.insert(0, 'D');
        }
        let title = text::subject(&wanted);
        let details = if title == wanted { String::new() } else { wanted.clone() };
        let spec = TaskSpec {
            id: id.clone(),
            contract: Contract { title, details, ..Contract::default() },
            priority: 1,
            ..TaskSpec::default()
        };
        let task = Task {
            scope: Some(Scope { cold: true, ..Scope::default() }),
            worded_for_operator: false,
            ..Task::new(spec, Listing::Listed)
        };
        let run = Run {
            folder,
            delivery: Some(Delivery::to(branch.clone())),
            objective: Some(objective),
            tasks: [(id.clone(), Arc::new(task))].into(),
            ..Run::new(
                core.place.session.run(serial),
                core.now,
                core.place.task_file.clone(),
                None,
                base.clone(),
            )
        };
        let (run_id, message) = (run.id.clone(), format!("{id} will be delivered to {branch}"));
        core.state.objectives.insert(run_id.clone(), run);
        let detail = Detail::RunStarted { run: run_id.clone(), base };
        self.with_objective(&run_id, |turn| turn.emit(None, text::headline(&wanted), detail));
        Ok(message)
    }
}

impl Core {
    fn require_able_to_take(&self, objective: &Objective) -> Result<()> {
        if self.policy.is_only_an_errand() {
            return Ok(());
        }
        if self.stopping.is_some() || self.draining.is_some() {
            return Err(Problem::new(
                "the running Looper is stopping",
                "Run `looper wait`, and then this command again.",
            ));
        }
        objective.defences.missing_from(&self.policy.defences).map_or(Ok(()), |name| {
            Err(Problem::new(
                format!("the running Looper was not started with this {name}"),
                "End it with `looper stop`, and give the same `looper do` again.",
            ))
        })
    }
}

impl Turn<'_> {
    /// The same command was given again. Absent if it is to start anew, from another base.
    fn take_up_again(&mut self, Commission { base, objective, .. }: &Commission) -> Option<String> {
        let task = self.run.objective_task()?.clone();
        let (id, terms) = (&task.spec.id, self.run.objective.as_mut()?);
        if self.run.base != *base && !task.attempt.as_ref().is_some_and(Attempt::has_edits) {
            self.cancel(&Target { id: id.clone(), revision: None }).ok()?;
            return None;
        }
        let are_new =
            Objective { allowances: 1, ..terms.clone() } != *objective && self.run.publication.is_none();
        if are_new {
            terms.clone_from(objective);
        }
        // Whoever asks again may have removed an obstacle that was not the task's own.
        if are_new || matches!(task.block_reason(), Some(BlockReason::Fault | BlockReason::BranchTaken)) {
            self.reopen_by_request(&task, false);
        }
        Some(format!("{id} is taken up again{}", if are_new { ", on the new terms" } else { "" }))
    }

    pub fn advance_objective(&mut self) {
        let missing = self
            .run
            .objective
            .as_ref()
            .and_then(|terms| terms.defences.missing_from(&self.core.policy.defences));
        if let Some(name) = missing.filter(|_| !self.core.policy.errand) {
            let problem = Problem::new(
                format!("it was given a {name} setting that this Looper lacks"),
                "Give the same `looper do` again, once this Looper has ended.",
            );
            self.block_objective(BlockReason::Fault, &problem);
        }
        self.enforce_budget();
        self.clean_up_leftovers();
        if self.may_go_on() && self.run.is_pending_objective() && self.follow_checkout() {
            self.advance_queue();
            if self.may_call_agents() && !self.is_in_doubt() {
                self.dispatch();
            }
        }
        self.wake_for_runtime();
    }

    /// A check that passes without the work cannot show that it was done.
    pub fn finish_if_green(&mut self) {
        let is_due = |task: &&Task| task.is_open() && task.attempt.is_none() && task.reopenings == 0;
        let task = self
            .run
            .objective_task()
            .filter(is_due)
            .filter(|_| self.run.objective.as_ref().is_some_and(|terms| !terms.allow_green));
        let Some(task) = task.map(|task| task.spec.id.clone()).and_then(|id| self.run.task_mut(&id)) else {
            return;
        };
        task.status = Status::Done;
        self.emit(None, "its checks pass already, so no agent is called".into(), Detail::AlreadyGreen {});
    }

    /// No worker can be blamed for a setup that fails without its work.
    pub fn block_on_setup(&mut self, failure: &CommandFailure) {
        let remedy =
            "Mend the machine or the command. If mending it is the objective, make it part of --check.";
        self.block_objective(
            BlockReason::Fault,
            &Problem::new(format!("with no work done, {failure}"), remedy),
        );
    }

    /// What would stop the backlog's run, and the controller with it. Returns whether this run is an objective.
    pub fn block_objective(&mut self, reason: BlockReason, problem: &Problem) -> bool {
        let Some(task) = self.run.objective_task() else { return false };
        if task.is_open() {
            let id = task.spec.id.clone();
            self.halt(&id);
            self.core.abandon(|label| !label.kind.is_chore());
            self.run.publication = None;
            self.block(
                &id,
                reason,
                Obstacle { blockers: vec![problem.cause.clone()], unblock_when: problem.remedy.clone() },
            );
        }
        true
    }
}
