//! Access to one run during a step.

use std::borrow::Cow;
use std::time::Duration;

use crate::engine::context::memory::RunMemory;
use crate::engine::context::shared::Shared;
use crate::engine::context::task_file_watch::TaskFileWatch;
use crate::engine::interface::Effect;
use crate::model::{
    AgentName, Agents, Detail, Evidence, Exit, ExitReason, Label, Operation, OperationId, OperationKind,
    OperationRequest, Run, RunSettings, Running, SourceFiles, Task, TaskId, Terms, Trace, UncommittedFile,
    Usage, Withheld, WithheldReason, text,
};

/// A runner is tried again at once after one lost node, then after a second, doubling up to this.
const LONGEST_NODE_DELAY: Duration = Duration::from_secs(5 * 60);

/// An agent refuses a limit of zero.
pub const SMALLEST_SHARE_USD: f64 = 0.0001;

pub struct RunContext<'a> {
    pub run: &'a mut Run,
    pub memory: &'a mut RunMemory,
    pub shared: &'a mut Shared,
    /// The controller works on this run. If not, it only answers the run's requests.
    pub is_active: bool,
}

/// What is known of an operation besides its result.
pub struct ResultInfo {
    pub trace: Trace,
    pub evidence: Option<Evidence>,
    /// A worker has changed files in this call.
    pub has_edited: bool,
}

impl RunContext<'_> {
    pub fn emit(&mut self, task: Option<&TaskId>, message: impl Into<String>, detail: Detail) {
        self.shared.record(Some(self.run), task.or(self.run.source.single_task()), message.into(), detail);
    }

    pub fn settings(&self) -> &RunSettings {
        self.run.terms.settings()
    }

    pub fn agents(&self) -> Agents {
        Agents::of(&self.run.terms, &self.shared.settings.known_agents)
    }

    /// The terms under which a task's operations run. Only an undo has any of its own.
    pub fn terms_for(&self, task: &Task) -> Cow<'_, Terms> {
        if !task.is_being_undone() {
            return Cow::Borrowed(&self.run.terms);
        }
        Cow::Owned(self.run.terms.for_undo(self.memory.undo_options.get(&task.spec.id)))
    }

    pub fn is_current(&self) -> bool {
        self.shared.state.current.as_ref() == Some(&self.run.id)
    }

    /// Whether the controller reads and writes a task file for it.
    pub fn has_task_file(&self) -> bool {
        self.is_current() || self.run.is_side_run()
    }

    pub fn task_file(&self) -> &TaskFileWatch {
        if self.is_current() { &self.shared.task_file } else { &self.memory.task_file }
    }

    pub fn task_file_mut(&mut self) -> &mut TaskFileWatch {
        if self.is_current() { &mut self.shared.task_file } else { &mut self.memory.task_file }
    }

    /// Starts nothing more. The controller ends with it, unless it has another backlog.
    pub fn stop(&mut self, exit: Exit) {
        let is_alone = self.shared.state.backlogs().next().is_none();
        if is_alone { &mut self.shared.stopping } else { &mut self.memory.stopping }.get_or_insert(exit);
    }

    /// The same, but finished work is still checked and delivered.
    pub fn drain(&mut self, exit: Exit) {
        let is_alone = self.shared.state.backlogs().next().is_none();
        *if is_alone { &mut self.shared.draining } else { &mut self.memory.draining } = Some(exit);
    }

    pub fn is_stopping(&self) -> bool {
        self.shared.stopping.is_some() || self.memory.stopping.is_some()
    }

    pub fn draining(&self) -> Option<&Exit> {
        self.memory.draining.as_ref().or(self.shared.draining.as_ref())
    }

    /// `--no-verify` is for the current run alone, and so is `max_iterations`.
    pub fn skips_checks(&self) -> bool {
        self.is_current() && self.shared.options.no_verify
    }

    pub fn dispatch_limit(&self) -> Option<u32> {
        self.shared.settings.max_iterations.filter(|_| self.is_current())
    }

    pub fn has_reached_dispatch_limit(&self) -> bool {
        self.dispatch_limit().is_some_and(|limit| self.memory.dispatched >= limit)
    }

    pub fn may_call_agents(&self) -> bool {
        self.is_active && self.draining().is_none() && self.shared.state.pause.is_none()
    }

    /// A `looper stop` lets finished work be delivered, so it lets that be reviewed too.
    pub fn may_review_tasks(&self) -> bool {
        let has_money = self.draining().is_none_or(|exit| exit.reason == ExitReason::Drained);
        self.is_active && has_money && self.shared.state.pause.is_none()
    }

    /// Whether anything may touch the destination or the task file. An inactive run does so only for a request.
    pub fn has_reason_to_act(&self) -> bool {
        self.is_active || self.memory.has_unwritten_changes || !self.memory.pending.is_empty()
    }

    /// Starts an operation that calls no agent.
    pub fn launch(&mut self, task: Option<&TaskId>, request: OperationRequest) -> OperationId {
        self.launch_with(None, task, request)
    }

    pub fn launch_with(
        &mut self,
        agent: Option<AgentName>,
        task: Option<&TaskId>,
        request: OperationRequest,
    ) -> OperationId {
        let (id, kind) = (self.shared.new_operation_id(), request.kind());
        if self.shared.settings.runners().of(kind).is_some()
            && let Some(task) = task.and_then(|id| self.run.task_mut(id))
        {
            task.totals.first_queued.get_or_insert(self.shared.now);
        }
        let task = task.and_then(|id| self.run.task(id));
        let scheduled = task.and_then(|task| task.scheduled.as_deref()).map(|scheduled| {
            let schedule = self.shared.state.schedules.get(&scheduled.schedule);
            Box::new((
                scheduled.clone(),
                schedule.map(|schedule| schedule.context.clone()).unwrap_or_default(),
            ))
        });
        let terms =
            task.map_or(Cow::Borrowed(&self.run.terms), |task| self.terms_for(task)).settings().clone();
        let escalations =
            task.and_then(|task| task.attempt.as_ref()).map_or(0, |attempt| attempt.escalations);
        let (task, attempt) =
            task.and_then(|task| Some((task.spec.id.clone(), task.attempt.as_ref()?.id.clone()))).unzip();
        let label = Label { id: id.clone(), kind, run: self.run.id.clone(), task, attempt, agent };
        let doublings =
            self.run.retries.losses.get(&label.subject()).and_then(|losses| losses.checked_sub(2));
        let of_total = self.shared.label.share_usd.filter(|_| self.run.source.is_labelled_issue());
        let share_usd = label
            .agent
            .as_ref()
            .and_then(|_| self.share_of_budget(kind).into_iter().chain(of_total).reduce(f64::min));
        if share_usd.is_some() {
            self.memory.running_costs.entry(id.clone()).or_default().share_usd = share_usd;
        }
        let operation = Operation {
            share_usd,
            uses_forge: self.run.source.issue().is_some() || self.run.destination.pull_request().is_some(),
            delay: doublings.map_or(Duration::ZERO, |count| {
                Duration::from_secs(2u64.saturating_pow(count)).min(LONGEST_NODE_DELAY)
            }),
            agent: label.agent.as_ref().map(|name| self.agents().for_call(name, kind, escalations)),
            task_file: self.run.task_file.clone(),
            folder: self.run.folder.clone(),
            uncommitted: label
                .agent
                .iter()
                .flat_map(|_| &self.run.planning.uncommitted)
                .filter_map(UncommittedFile::document)
                .collect(),
            source_files: self.run.source.task_file().map(|_| SourceFiles {
                names: self.run.purpose.source_files.clone(),
                tip: self.run.line.tip.clone(),
            }),
            label,
            terms,
            scheduled,
            request,
        };
        self.shared.start(operation);
        id
    }

    /// With what the running calls have reported.
    pub fn usage_so_far(&self) -> Usage {
        let mut usage = self.run.totals.usage.clone();
        self.memory.running_costs.values().for_each(|running| usage += &running.usage);
        usage
    }

    /// What the next agent call may cost: an equal part, with the workers that may yet start, of what is neither spent
    /// nor promised to a running call.
    fn share_of_budget(&self, kind: OperationKind) -> Option<f64> {
        let left = self.run.budget().cost_usd? - self.usage_so_far().budgeted_cost_usd();
        let running = self.memory.running_costs.values();
        let unspent =
            running.filter_map(|call| Some((call.share_usd? - call.usage.budgeted_cost_usd()).max(0.0)));
        let free = left - unspent.sum::<f64>();
        let open = self
            .run
            .tasks()
            .filter(|task| task.is_open() && !task.is_queued() && self.run.dependencies_met(task));
        let idle = open
            .count()
            .min(self.shared.settings.workers)
            .saturating_sub(self.running(|label| label.kind.is_worker()));
        let (share, running) =
            (free / if kind.is_worker() { idle.max(1) } else { 1 } as f64, self.memory.running_costs.len());
        // Where all is promised, the limit on the total is what ends the calls.
        Some(if share >= SMALLEST_SHARE_USD {
            share
        } else {
            (left / (running + 1) as f64).max(SMALLEST_SHARE_USD)
        })
    }

    pub fn operations(&self) -> impl Iterator<Item = &Running> {
        self.shared.state.operations.values().filter(|running| running.label.run == self.run.id)
    }

    /// Counts this run's operations, the abandoned ones included.
    pub fn running(&self, wanted: impl Fn(&Label) -> bool) -> usize {
        self.operations().filter(|running| wanted(&running.label)).count()
    }

    pub fn is_running(&self, kind: OperationKind) -> bool {
        self.running(|label| label.kind == kind) > 0
    }

    pub fn free_check_slots(&self) -> usize {
        // What is being cleaned up may hold a port or a name that setup needs.
        if self.is_running(OperationKind::CleanUp) {
            return 0;
        }
        self.shared.settings.check_jobs.saturating_sub(self.shared.running(|label| label.kind.is_check()))
    }

    /// Ends operations of this run early. A result that they reach all the same still counts.
    pub fn cancel(&mut self, unwanted: impl Fn(&Label) -> bool) {
        self.shared.cancel(|label| label.run == self.run.id && unwanted(label));
    }

    /// Ends operations of this run early, and drops their results.
    pub fn abandon(&mut self, unwanted: impl Fn(&Label) -> bool) {
        for running in self.shared.state.operations.values_mut() {
            if running.label.run == self.run.id && !running.abandoned && unwanted(&running.label) {
                running.abandoned = true;
                self.shared.step.effects.push(Effect::Cancel(running.label.id.clone()));
            }
        }
    }

    /// Ends whatever is running or queued for a task. Its attempt keeps its code.
    pub fn halt(&mut self, task: &TaskId) {
        self.abandon(|label| label.task.as_ref() == Some(task));
        self.run.queue.retain(|entry| entry.task != *task);
        self.memory.failed_proofs.remove(task);
        self.memory.crashes.retain(|crash| crash.task != *task);
    }

    /// Tells the user of each withheld file once. What git has taken back is only the worker's concern.
    pub fn announce_withheld(&mut self, task: Option<&TaskId>, files: &[Withheld], kept_in: Option<&str>) {
        let files = files.iter().filter(|file| file.reason != WithheldReason::OlderVersion);
        let (new, known): (Vec<_>, Vec<_>) =
            files.cloned().partition(|file| self.run.messages.withheld.insert(file.clone()));
        if let Some((task, folder)) = task.zip(kept_in).filter(|_| !new.is_empty() || !known.is_empty()) {
            self.run.add_notice(format!("The files that were withheld from {task} are kept in {folder}."));
        }
        if !new.is_empty() {
            self.emit(
                task,
                format!("These files are withheld from git: {}", text::list(&new)),
                Detail::Withheld { files: new },
            );
        }
    }
}
