//! One step's access to the current run, and the order in which decisions are made.

use super::core::Core;
use super::{Finished, Opening};
use crate::model::{
    AgentName, Attempt, BlockReason, CheckCommand, CommandSource, Commands, DelayReason, Detail, Evidence,
    Exit, Failure, Job, Label, OperationId, OperationKind, Outcome, Problem, Rejections, Run, Running, Task,
    TaskId, Toolchain, Trace, Withheld, text,
};

/// Answers in a row that a planner or reviewer may get wrong before the run stops.
const MAX_REJECTIONS: u32 = 3;

pub struct Turn<'a> {
    pub run: &'a mut Run,
    pub core: &'a mut Core,
}

/// Where an outcome came from.
#[derive(Default)]
pub struct Origin {
    pub trace: Trace,
    pub evidence: Option<Evidence>,
    /// A worker has changed files in this call.
    pub has_edited: bool,
}

impl Turn<'_> {
    pub fn advance(&mut self) {
        self.follow_criteria();
        self.tend_schedules();
        self.enforce_budget();
        self.clean_up_leftovers();
        if self.may_go_on() && self.follow_checkout() && self.core.opening == Opening::No {
            self.start_due_jobs(true);
            self.advance_work();
            self.tend_schedules();
            if self.start_due_jobs(false) {
                self.advance_work();
                self.tend_schedules();
            }
        }
        if self.may_edit_task_file() {
            self.update_task_file();
        }
        self.answer_finished_requests();
        self.wake_for_runtime();
    }

    fn advance_work(&mut self) {
        self.apply_fix();
        self.advance_queue();
        if self.may_call_agents() {
            self.plan();
            if !self.is_in_doubt() {
                self.dispatch();
                self.review_meanwhile();
                self.advance_finish();
                self.consult();
            }
        }
    }

    /// After `git stash` or on another branch, the file on disk is not the run's, and an edit would be
    /// in the user's way. So a pending look comes first.
    fn may_edit_task_file(&self) -> bool {
        let core = &self.core;
        let look_is_pending =
            core.is_running(OperationKind::Observe) || (core.needs_look && core.stopping.is_none());
        core.has_business()
            && core.task_file_hold.is_none()
            && core.checkout_hold.is_none()
            && core.disk_hold.is_none()
            && core.opening == Opening::No
            && !look_is_pending
    }

    pub fn may_go_on(&self) -> bool {
        self.core.has_business()
            && self.core.stopping.is_none()
            && self.core.task_file_hold.is_none()
            && self.core.disk_hold.is_none()
    }

    pub fn finish(&mut self, running: Running, finished: Finished) {
        let Finished { operation, conclusion, evidence } = finished;
        let seconds = (!conclusion.is_salvaged).then_some(conclusion.seconds);
        self.run.record_time(&running, seconds, self.core.state.operations.values(), self.core.now);
        let Running { label, node, .. } = running;
        let trace = Trace {
            operation: Some(operation),
            agent: label.agent.clone(),
            seconds: conclusion.seconds,
            usage: conclusion.usage.clone(),
            evidence: evidence.as_ref().map(|evidence| evidence.reference.clone()),
        };
        self.run.totals.spend(self.core.now, label.kind, &conclusion.usage);
        if let Some(task) = label.task.as_ref().and_then(|id| self.run.task_mut(id)) {
            task.effort.usage += &conclusion.usage;
        }
        if let Some(attempt) = self.attempt_of(&label) {
            attempt.usage += &conclusion.usage;
            if let (OperationKind::Work, Some(agent)) = (label.kind, conclusion.agent) {
                attempt.agent = agent;
            }
        }
        let before =
            self.attempt_of(&label).and_then(|attempt| attempt.code.as_ref()).map(|code| code.head.clone());
        let has_edited =
            conclusion.code.as_ref().is_some_and(|code| code.edited && Some(&code.head) != before.as_ref());
        self.follow_trail(&label, conclusion.trail, conclusion.code.is_some());
        if let Some(code) = conclusion.code {
            self.keep_code(&label, code);
        }
        self.took_its_toll(&label, &conclusion.outcome, &conclusion.usage, has_edited);
        let outcome = (!running.abandoned).then(|| self.in_light_of_the_run(&label, conclusion.outcome));
        let has_ended = outcome.as_ref().is_some_and(Outcome::is_result);
        if has_ended {
            self.forget_losses(&label);
        }
        let log = trace.evidence.clone();
        match outcome {
            None => self.interrupted(&label, "is no longer needed", trace),
            Some(Outcome::Interrupted) => self.interrupted(&label, "was interrupted", trace),
            Some(Outcome::Lost { why, is_proven }) => self.lost(&label, node, why, is_proven, trace),
            Some(Outcome::Fault(problem)) if label.kind == OperationKind::Poll => {
                self.polled(&label, Err(problem.cause))
            }
            Some(Outcome::Fault(problem)) if label.kind.is_chore() => {
                self.chore_outcome(Some(problem.cause), trace)
            }
            Some(Outcome::Fault(problem) | Outcome::Unusable(problem)) => self.fault(&label, problem, trace),
            Some(Outcome::Transient(message)) => {
                self.back_off(&label, DelayReason::Provider, &message, None, trace)
            }
            Some(Outcome::UsageLimit { message, resets_at }) => {
                self.back_off(&label, DelayReason::UsageLimit, &message, resets_at, trace)
            }
            Some(Outcome::Refused(problem)) => self.pause_for(&label, &problem, trace),
            Some(Outcome::SetupFailed(failure)) => self.doubt_setup(&label, failure, trace),
            Some(outcome) => {
                self.call_ended(&label, &outcome);
                self.take_outcome(&label, outcome, Origin { trace, evidence, has_edited });
            }
        }
        self.track_resources(&label, conclusion.resources, has_ended, log);
    }

    fn take_outcome(&mut self, label: &Label, outcome: Outcome, origin: Origin) {
        use OperationKind::*;
        match (label.kind, &label.task) {
            (Observe | Publish, _) => self.checkout_outcome(label.kind, outcome),
            (Plan, _) => self.plan_outcome(outcome, origin),
            (Work | Report, Some(task)) => self.work_outcome(label, task, outcome, origin),
            (Diagnose, Some(task)) => self.diagnosis_outcome(task, outcome, origin),
            (Merge | Check, Some(task)) => self.queue_outcome(task, outcome, origin),
            (Check, None) => self.final_check_outcome(outcome, origin),
            (Review | InterimReview, _) => self.review_outcome(label.kind == InterimReview, outcome, origin),
            (Probe, _) => self.probe_outcome(outcome, origin),
            (Consult, _) => self.consultation_outcome(outcome, origin),
            (Hook | CleanUp, _) => {
                if let Outcome::Attended(error) = outcome {
                    self.chore_outcome(error, origin.trace);
                }
            }
            (Ask | Shell, Some(task)) => self.deed_outcome(task, outcome, origin),
            (Poll, _) => {
                if let Outcome::Polled(printed) = outcome {
                    self.polled(label, printed);
                }
            }
            (Work | Report | Diagnose | Merge | Ask | Shell, None) => {}
        }
    }

    fn interrupted(&mut self, label: &Label, why: &str, trace: Trace) {
        if !label.kind.is_bookkeeping() && !label.kind.is_chore() {
            self.emit(label.task.as_ref(), format!("{} {why}", label.kind), Detail::Interrupted { trace });
        }
    }

    pub fn fault(&mut self, label: &Label, problem: Problem, trace: Trace) {
        let message = format!("{} could not run: {}", label.kind, text::headline(&problem.cause));
        self.emit(label.task.as_ref(), message, Detail::Fault { error: problem.cause.clone(), trace });
        if !self.block_objective(BlockReason::Fault, &problem) {
            self.core.stop(Exit::failed(problem));
        }
    }

    /// Counts an unusable answer of the planner or the reviewer, and stops the run after too many.
    pub fn reject(&mut self, role: OperationKind, failure: Failure, origin: Origin) {
        let retries = &mut self.run.retries;
        let rejections = if role == OperationKind::Plan { &mut retries.plan } else { &mut retries.review };
        *rejections =
            Rejections { count: rejections.count.saturating_add(1), reason: Some(failure.to_string()) };
        if rejections.count >= MAX_REJECTIONS {
            // A person who starts Looper again gets a new allowance.
            rejections.count = 0;
            if role == OperationKind::Plan && self.give_up_import(&failure) {
                return self.emit(
                    None,
                    format!("The import cannot be planned: {failure}"),
                    Detail::Rejected { failure, trace: origin.trace },
                );
            }
            let log = origin.evidence.as_ref().zip(failure.log());
            let look = log
                .map(|(evidence, log)| format!("`git show {}:{log}` shows its output. ", evidence.reference));
            self.core.stop(Exit::failed(Problem::new(
                format!("no usable {role} after {MAX_REJECTIONS} calls; the last: {failure}"),
                format!(
                    "{}Run `looper` to try again, perhaps with another agent for this role (--review-agent, --review-agent-cmd).",
                    look.unwrap_or_default()
                ),
            )));
        }
        self.emit(
            None,
            format!("The {role} was discarded: {failure}"),
            Detail::Rejected { failure, trace: origin.trace },
        );
    }

    pub fn announce_withheld(&mut self, task: Option<&TaskId>, files: &[Withheld]) {
        let files: Vec<_> =
            files.iter().filter(|file| self.run.withheld.insert((*file).clone())).cloned().collect();
        if !files.is_empty() {
            self.emit(task, format!("Withheld from git: {}", text::list(&files)), Detail::Withheld { files });
        }
    }

    pub fn notice(&mut self, notice: String) {
        if !self.run.notices.contains(&notice) {
            self.run.notices.push(notice);
        }
    }

    pub fn emit(&mut self, task: Option<&TaskId>, message: String, detail: Detail) {
        let task = task.or(self.run.objective_task().map(|task| &task.spec.id));
        self.core.emit(Some(self.run), task, message, detail);
    }

    pub fn launch(&mut self, task: Option<&TaskId>, job: Job) -> OperationId {
        self.launch_with(None, task, job)
    }

    pub fn launch_with(&mut self, agent: Option<AgentName>, task: Option<&TaskId>, job: Job) -> OperationId {
        if self.core.policy.runners.of(job.kind()).is_some()
            && let Some(task) = task.and_then(|id| self.run.task_mut(id))
        {
            task.effort.first_queued.get_or_insert(self.core.now);
        }
        let task = task.and_then(|id| self.run.tasks.get(id)).map(AsRef::as_ref);
        self.core.launch(
            (self.run.id.clone(), self.run.folder.clone()),
            |label| super::nodes::delay_for(self.run, label),
            task,
            agent,
            job,
        )
    }

    pub fn attempt_mut(&mut self, task: &TaskId) -> Option<&mut Attempt> {
        self.run.task_mut(task)?.attempt.as_mut()
    }

    /// The attempt that an operation belongs to, unless the task has moved on to another.
    pub fn attempt_of(&mut self, label: &Label) -> Option<&mut Attempt> {
        self.attempt_mut(label.task.as_ref()?).filter(|attempt| Some(&attempt.id) == label.attempt.as_ref())
    }

    /// The user's commands where they gave any, otherwise the planner's.
    pub fn toolchain(&self) -> Toolchain {
        let (user, planner) = (&self.core.policy, &self.run.commands);
        let pick = |user: &Option<String>, planner: &Option<String>| {
            user.as_ref().or(planner.as_ref()).filter(|command| !command.trim().is_empty()).cloned()
        };
        Toolchain {
            commands: Commands {
                setup: pick(&user.setup, &planner.setup),
                verify: pick(&user.verify, &planner.verify),
                cache: user
                    .cache
                    .as_ref()
                    .unwrap_or(&planner.cache)
                    .iter()
                    .map(|path| path.inside(self.run.folder.as_ref()))
                    .collect(),
            },
            user_setup: user.setup.is_some(),
            user_verify: user.verify.is_some(),
            cache_epoch: self.run.cache_epoch,
            must_run_tests: self.run.objective.as_ref().is_some_and(|objective| objective.must_run_tests),
            proven: self.run.health.green.is_some() && self.run.health.red.is_none(),
        }
    }

    /// What a task's result has to pass.
    pub fn checks_of(&self, task: &Task) -> Vec<CheckCommand> {
        self.checks_with(task, [])
    }

    /// The same, with the checks of `others`. A task that broke another's check has to pass that one too.
    pub fn checks_with<'t>(
        &'t self,
        task: &'t Task,
        others: impl IntoIterator<Item = &'t Task>,
    ) -> Vec<CheckCommand> {
        if task.is_being_undone() {
            return self.checks_without(&task.spec.id);
        }
        let broken_by = |task: &'t Task| {
            let owners = task.attempt.iter().flat_map(|attempt| &attempt.answers_to);
            let owners = owners.filter_map(|owner| self.run.tasks.get(owner).map(AsRef::as_ref));
            owners.filter(|owner: &&Task| owner.is_required() && owner.is_proven())
        };
        self.checks_for(others.into_iter().chain([task]).flat_map(|task| broken_by(task).chain([task])))
    }

    /// Everything that has to keep passing when a task's work is taken out.
    pub fn checks_without(&self, id: &TaskId) -> Vec<CheckCommand> {
        self.checks_for(
            self.run.tasks().filter(|task| task.spec.id != *id && task.is_required() && task.is_proven()),
        )
    }

    /// The project's check, each task's own and then the hidden ones, with no command twice.
    pub fn checks_for<'t>(&self, tasks: impl IntoIterator<Item = &'t Task>) -> Vec<CheckCommand> {
        if self.core.policy.no_verify {
            return Vec::new();
        }
        let given = self.run.objective.iter().flat_map(|objective| objective.checks.clone());
        let project = self
            .toolchain()
            .commands
            .verify
            .into_iter()
            .chain(given)
            .map(|command| (CommandSource::Project, command));
        let own = tasks
            .into_iter()
            .filter_map(|task| Some((CommandSource::Task(task.spec.id.clone()), task.own_check()?.clone())));
        let mut seen = std::collections::HashSet::new();
        project
            .chain(own)
            .filter(|(_, command)| seen.insert(command.clone()))
            .chain(self.core.policy.hidden_checks.iter().map(|name| (CommandSource::Hidden, name.clone())))
            .map(|(source, command)| CheckCommand { source, command })
            .collect()
    }
}
