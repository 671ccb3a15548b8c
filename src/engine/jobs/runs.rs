//! One run of a job, from the task that it opens to what its end means for the job.

use std::sync::Arc;

use jiff::Timestamp;

use crate::engine::turn::{Origin, Turn};
use crate::model::{
    BlockReason, CommandSource, Contract, Deed, Detail, Failure, Job, Label, Lifetime, Listing, Obstacle,
    Occasion, Occurrence, Outcome, PREFLIGHT_LOG, Provenance, Ran, RanResult, Schedule, ScheduleId, Scope,
    ScriptJob, Standing, Status, Task, TaskId, TaskSpec, Trail, Trigger, in_sequence, seconds_after, text,
};

/// Ahead of every task of the backlog.
const PRIORITY: u8 = 0;
const FRUITLESS_TO_PAUSE: u32 = 2;
/// For an idle job that may fail without end.
const FAILURES_WITHOUT_REST: u32 = 3;
const REST_SECONDS: f64 = 60.0;
/// Of a job's runs that published nothing. The journal's history has the rest.
const RUNS_KEPT: usize = 10;
const SUMMARIES_KEPT: usize = 5;
const LONGEST_SUMMARY: usize = 8000;

impl Turn<'_> {
    pub(super) fn start_occurrence(&mut self, job: &Schedule) {
        let (now, mut job) = (self.core.now, job.clone());
        let id = loop {
            let id = TaskId(format!("{}#{}", job.name, crate::engine::core::next(&mut job.serial)));
            if !self.run.tasks.contains_key(&id) {
                break id;
            }
        };
        let usual_batch = if matches!(job.routine.trigger, Trigger::When { .. }) { 1 } else { usize::MAX };
        let batch = job.routine.limits.batch.map_or(usual_batch, |batch| batch as usize).min(job.items.len());
        let occurrence = Occurrence {
            schedule: job.id,
            name: job.name.clone(),
            action: job.routine.action.clone(),
            terms: job.routine.terms.clone(),
            items: job.items.drain(..batch).collect(),
            summary: String::new(),
            only_took_notes: false,
            has_failed_check: false,
            is_repair: false,
            defined: job.added,
        };
        (job.current, job.is_forced) = (Some((self.run.id.clone(), id.clone())), false);
        job.due_at = job
            .due_at
            .filter(|_| !job.items.is_empty() || matches!(job.routine.trigger, Trigger::Every { .. }));
        job.note_start(now);
        age_memory(&mut job, now);

        let (Deed::Prompt { text: words } | Deed::Ask { text: words } | Deed::Shell { command: words, .. }) =
            &occurrence.action;
        let title = text::subject(words);
        let contract = Contract {
            details: if title == *words { String::new() } else { words.clone() },
            title,
            ..Contract::default()
        };
        let spec = TaskSpec { id: id.clone(), contract, priority: PRIORITY, ..TaskSpec::default() };
        let mut task = Task {
            provenance: Provenance::Schedule,
            worded_for_operator: false,
            occurrence: Some(occurrence.into()),
            ..Task::new(spec, Listing::Scheduled)
        };
        // The planner is paid only to find a check where there is none.
        task.scope = self.is_checkable(&task).then(Scope::default);
        self.run.tasks.insert(id.clone(), Arc::new(task));

        if let Some(delivery) = &self.run.delivery {
            self.notice(format!(
                "Jobs work on the branch {}, and do not see what you change elsewhere.",
                delivery.branch
            ));
        }
        self.core.agenda.have_had_a_turn.insert(job.id);
        let detail = Detail::ScheduleStarted { schedule: job.name.clone() };
        let message = format!("its job is due, {}", job.routine.trigger);
        self.core.agenda.announced.remove(&job.id);
        self.core.agenda.have_run.insert(job.id);
        self.core.state.schedules.insert(job.id, Arc::new(job));
        self.emit(Some(&id), message, detail);
    }

    /// Ends the runs that cannot go on, and tells each job of its run's end.
    pub(super) fn follow_scheduled_tasks(&mut self) {
        let open: Vec<_> = self
            .run
            .tasks
            .values()
            .filter(|task| task.is_scheduled() && task.is_open() && !task.is_being_undone())
            .cloned()
            .collect();
        for task in open {
            let mut published = self.run.publication.iter().flat_map(|publication| &publication.results);
            if !published.any(|(_, receipt)| receipt.task == task.spec.id)
                && let Some((reason, why)) = self.reason_to_end(&task)
            {
                self.halt(&task.spec.id);
                self.give_up(&task.spec.id, reason, why);
            }
        }
        for job in self.core.schedules() {
            let Some((run, id)) = &job.current else { continue };
            match self.run.tasks.get(id).filter(|_| *run == self.run.id).cloned() {
                Some(task) if task.is_open() => {}
                Some(task) => self.conclude_occurrence(&job, &task),
                // Another backlog's run has taken the place of the one that it was in.
                None => {
                    let now = self.core.now;
                    self.core
                        .schedule_mut(job.id)
                        .into_iter()
                        .for_each(|job| (job.current, job.due_at) = (None, Some(now)));
                }
            }
        }
    }

    fn reason_to_end(&mut self, task: &Task) -> Option<(BlockReason, String)> {
        let own = task.occurrence.as_ref()?;
        if !self.core.state.schedules.contains_key(&own.schedule) {
            return Some((BlockReason::Cancelled, "you removed its job".into()));
        }
        if task.scope.is_some() && !self.is_checkable(task) {
            return Some((
                BlockReason::Fault,
                "there is no check for its work; add the job again with --verify".into(),
            ));
        }
        let limit = own.terms.timeout_seconds? * f64::from(task.reopenings.saturating_add(1));
        let running = self
            .core
            .state
            .operations
            .values()
            .filter(|running| running.label.task.as_ref() == Some(&task.spec.id) && !running.abandoned);
        let since = running.filter_map(|running| running.started).min()?;
        let is_over = self.core.has_reached(seconds_after(since, limit - task.effort.times.active_seconds));
        is_over
            .then(|| (BlockReason::Budget, format!("it ran past its timeout of {}", text::brief_span(limit))))
    }

    fn give_up(&mut self, id: &TaskId, reason: BlockReason, why: String) {
        self.block(id, reason, Obstacle { blockers: vec![why], unblock_when: String::new() });
    }

    fn conclude_occurrence(&mut self, job: &Schedule, task: &Task) {
        let (now, id) = (self.core.now, job.id);
        let (Some(own), Some(job)) = (&task.occurrence, self.core.schedule_mut(id)) else { return };
        let result = match (task.block_reason(), &own.action) {
            (Some(BlockReason::Cancelled), _) => RanResult::Cancelled,
            (Some(_), _) => RanResult::Failed,
            _ if task.is_proven() => RanResult::Published,
            (_, Deed::Prompt { .. }) => RanResult::Unchanged,
            (_, Deed::Ask { .. }) => RanResult::Answered,
            (_, Deed::Shell { .. }) => RanResult::Passed,
        };
        let blockers = task
            .block
            .as_ref()
            .filter(|_| task.status == Status::Blocked)
            .map(|block| block.obstacle.blockers.join("; "));
        let ran = Ran {
            task: task.spec.id.clone(),
            time: now,
            result,
            summary: blockers.unwrap_or(own.summary.clone()),
        };
        let in_a_row = |count: u32, again: bool| if again { count.saturating_add(1) } else { 0 };
        (job.current, job.last) = (None, Some(ran.clone()));
        // A run of an earlier definition says nothing about this one.
        let counts = own.defined == job.added;
        if counts {
            job.runs = job.runs.saturating_add(1);
            job.failures = job.failures.saturating_add((result == RanResult::Failed).into());
            job.failures_in_a_row = in_a_row(job.failures_in_a_row, result == RanResult::Failed);
            job.fruitless_in_a_row =
                in_a_row(job.fruitless_in_a_row, result != RanResult::Published || own.only_took_notes);
            job.due_at = next_due(job, now);
        }
        if own.terms.keep_context && !own.summary.is_empty() {
            job.memory.summaries.push(own.summary.clone());
            job.memory.summaries.drain(..job.memory.summaries.len().saturating_sub(SUMMARIES_KEPT));
        }

        let job = job.clone();
        self.forget_old_runs(id);
        let (message, detail) = (
            format!("{result}, and its job has had {}", text::count(job.runs as usize, "run")),
            Detail::ScheduleRan { schedule: job.name.clone(), ran: ran.clone() },
        );
        let (limits, why) = (&job.routine.limits, text::headline(&ran.summary));
        self.emit(Some(&task.spec.id), message, detail);
        if result == RanResult::Failed
            && matches!(job.routine.trigger, Trigger::When { .. })
            && !own.items.is_empty()
        {
            self.notice(format!("Runs of {} have failed, and their items are not tried again by themselves. `looper schedule list` counts them, and `looper events` names them.", job.name));
        }
        match job.routine.trigger {
            _ if !counts || matches!(job.standing, Standing::Ended { .. }) => {}
            Trigger::After { .. } if job.due_at.is_none() => self.end_schedule(id, "it has had its one run"),
            _ if limits.max_runs.is_some_and(|most| job.runs >= most) => {
                self.end_schedule(id, "it has had its max_runs")
            }
            _ if !job.is_active() => {}
            _ if own.has_failed_check && result == RanResult::Failed => self.halt_schedule(id, why, true),
            _ if limits.max_failures.is_some_and(|most| job.failures_in_a_row >= most) => {
                self.halt_schedule(
                    id,
                    format!(
                        "{} in a row failed; the last: {why}",
                        text::count(job.failures_in_a_row as usize, "run")
                    ),
                    true,
                );
            }
            Trigger::Idle if job.fruitless_in_a_row >= FRUITLESS_TO_PAUSE && result != RanResult::Failed => {
                self.halt_schedule(id, "it changed nothing twice in a row".into(), false);
            }
            _ => {}
        }
        if let Some(command) = own.terms.postrun.clone().filter(|_| !self.core.is_interrupted) {
            let operation =
                self.launch(None, Job::Postrun(ScriptJob { name: job.name, command, after: Some(ran) }));
            self.core.agenda.scripts.insert(operation, id);
        }
    }

    /// A published one stays, for its receipt.
    fn forget_old_runs(&mut self, id: ScheduleId) {
        let is_spent = |task: &&Task| {
            task.occurrence.as_ref().is_some_and(|own| own.schedule == id)
                && !task.is_open()
                && task.integrations.is_empty()
        };
        let mut spent: Vec<_> = self.run.tasks().filter(is_spent).map(|task| task.spec.id.clone()).collect();
        spent.sort_by(TaskId::natural_cmp);
        spent.iter().rev().skip(RUNS_KEPT).for_each(|id| drop(self.run.tasks.remove(id)));
    }

    pub(super) fn end_schedule(&mut self, id: ScheduleId, why: &str) {
        let Some(job) = self.core.schedule_mut(id) else { return };
        job.standing = Standing::Ended { why: why.into() };
        let (message, schedule) =
            (format!("{} has ended: {why}", text::one_line(&job.name)), job.name.clone());
        self.emit(None, message, Detail::ScheduleEnded { schedule, reason: why.into() });
    }

    fn halt_schedule(&mut self, id: ScheduleId, why: String, has_failed: bool) {
        let Some(job) = self.core.schedule_mut(id) else { return };
        job.standing = Standing::Halted { why: why.clone(), has_failed };
        let (message, schedule) =
            (format!("{} is paused: {why}", text::one_line(&job.name)), job.name.clone());
        self.emit(None, message, Detail::SchedulePaused { schedule, reason: why });
    }

    fn occurrence_mut(&mut self, id: &TaskId) -> Option<&mut Occurrence> {
        self.run.tasks.get(id)?.occurrence.as_ref()?;
        self.run.task_mut(id)?.occurrence.as_deref_mut()
    }

    pub fn follow_trail(&mut self, label: &Label, trail: Trail, has_worked: bool) {
        let Some(own) = label.task.as_ref().and_then(|id| self.occurrence_mut(id)) else { return };
        own.only_took_notes = if has_worked { trail.only_took_notes } else { own.only_took_notes };
        let id = own.schedule;
        if let Some((conversation, job)) = trail.conversation.zip(self.core.schedule_mut(id)) {
            job.memory.conversation = Some(conversation);
        }
    }

    /// Returns whether it is a job's.
    pub fn note_summary(&mut self, id: &TaskId, summary: &str) -> bool {
        self.occurrence_mut(id)
            .map(|own| own.summary = text::shortened(summary.into(), LONGEST_SUMMARY))
            .is_some()
    }

    /// For a job, having nothing to change is no failure, unless its command has just failed.
    pub fn finish_without_files(&mut self, id: &TaskId) {
        if self.occurrence_mut(id).is_some_and(|own| own.is_repair) {
            return self.give_up(
                id,
                BlockReason::Fault,
                "its command fails, and the worker changed nothing".into(),
            );
        }
        self.run.task_mut(id).into_iter().for_each(|task| task.status = Status::Done);
        self.notify_of(id, Occasion::Done);
        self.run.task_mut(id).into_iter().for_each(|task| task.attempt = None);
    }

    /// Of a question or a command.
    pub fn deed_outcome(&mut self, id: &TaskId, outcome: Outcome, origin: Origin) {
        match outcome {
            Outcome::Answered(answer) => {
                self.note_summary(id, &answer);
                self.attempt_mut(id).into_iter().for_each(|attempt| attempt.summary.clone_from(&answer));
                self.finish_without_files(id);
                let message = Some(text::headline(&answer))
                    .filter(|words| !words.is_empty())
                    .unwrap_or("it passed".into());
                self.emit(Some(id), message, Detail::Replied { text: answer, trace: origin.trace });
            }
            Outcome::Failed(failure) => {
                self.emit(
                    Some(id),
                    failure.to_string(),
                    Detail::Rejected { failure: failure.clone(), trace: origin.trace },
                );
                if !self.ends_occurrence(id, &failure) && !self.turn_into_repair(id, &failure) {
                    self.give_up(id, BlockReason::Fault, failure.to_string());
                }
            }
            _ => {}
        }
    }

    /// Returns whether this failure ends a job's run, with no repair.
    pub fn ends_occurrence(&mut self, id: &TaskId, failure: &Failure) -> bool {
        let (Some(own), Failure::Command(failed)) = (self.occurrence_mut(id), failure) else { return false };
        let is_the_deed = matches!(&own.action, Deed::Shell { command, .. } if *command == failed.command);
        own.has_failed_check =
            own.terms.pause_on_verify_fail && failed.source != CommandSource::Setup && !is_the_deed;
        let ends = own.has_failed_check || failed.log == PREFLIGHT_LOG;
        // Nothing was done about them.
        let (job, items) = (
            own.schedule,
            if failed.log == PREFLIGHT_LOG { std::mem::take(&mut own.items) } else { Vec::new() },
        );
        let now = self.core.now;
        if let Some(job) = self.core.schedule_mut(job).filter(|_| !items.is_empty()) {
            job.items.splice(..0, items);
            job.due_at.get_or_insert(now);
        }
        if ends {
            self.give_up(id, BlockReason::Fault, failure.to_string());
        }
        ends
    }

    /// The task goes to a worker, with the command as its check.
    fn turn_into_repair(&mut self, id: &TaskId, failure: &Failure) -> bool {
        let (Some(task), Failure::Command(failed)) = (self.run.task_mut(id), failure) else { return false };
        let Some(own) = task.occurrence.as_mut().filter(|_| failed.source != CommandSource::Setup) else {
            return false;
        };
        let Deed::Shell { command, repair: true } = &own.action else { return false };
        let title = format!("Make `{}` pass", text::subject(command));
        let details =
            "A scheduled command has failed on the accepted work. Find the cause and fix it.".to_owned();
        own.terms.verify = in_sequence([Some(command), own.terms.verify.as_ref()]);
        own.items.push(format!("{failed}\n{}", failed.excerpt));
        (own.action, own.is_repair) = (Deed::Prompt { text: title.clone() }, true);
        task.spec.contract = Contract { title: title.clone(), details, ..Contract::default() };
        task.contract_hash = task.spec.contract.hash();
        self.emit(
            Some(id),
            format!("goes to a worker: {}", text::headline(&title)),
            Detail::TaskAdded { title },
        );
        true
    }
}

/// Ticks that have passed meanwhile are skipped.
fn next_due(job: &Schedule, now: Timestamp) -> Option<Timestamp> {
    match (&job.routine.trigger, job.due_at) {
        (Trigger::Idle, _) if job.failures_in_a_row > FAILURES_WITHOUT_REST => {
            Some(seconds_after(now, REST_SECONDS))
        }
        (Trigger::Idle, _) => Some(now),
        (Trigger::Every { seconds }, Some(tick)) if tick <= now => {
            Some(seconds_after(now, seconds - now.duration_since(tick).as_secs_f64() % seconds))
        }
        (_, due_at) => due_at,
    }
}

fn age_memory(job: &mut Schedule, now: Timestamp) {
    let is_too_old = |(since, runs): &mut (Timestamp, u32)| match job.routine.terms.compact_every {
        Some(Lifetime::Runs(most)) => *runs >= most,
        Some(Lifetime::Seconds(most)) => seconds_after(*since, most) <= now,
        None => false,
    };
    if job.memory.age.take_if(is_too_old).is_some() {
        job.memory.conversation = None;
    }
    let (_, runs) = job.memory.age.get_or_insert((now, 0));
    *runs = runs.saturating_add(1);
}
