//! When a job is due. That is one fact however many ticks or changes led to it, so nothing piles up.

use std::collections::HashSet;

use super::waits_for_idle;
use crate::engine::core::Core;
use crate::engine::turn::Turn;
use crate::model::{
    Detail, Job, Label, OperationKind, Schedule, ScheduleId, ScriptJob, Standing, Trigger, seconds_after,
    text,
};

/// A command's further items stay unseen, and are taken from a later poll.
const MOST_WAITING: usize = 200;
const MOST_SEEN: usize = 10_000;
const SHORTEST_POLL: f64 = 0.1;

impl Turn<'_> {
    pub fn tend_schedules(&mut self) {
        if self.core.policy.errand {
            return;
        }
        self.run.serves_schedules |= !self.core.state.schedules.is_empty();
        let core = &mut *self.core;
        core.agenda.scripts.retain(|operation, _| core.state.operations.contains_key(operation));
        self.follow_scheduled_tasks();

        let announced = std::mem::take(&mut self.core.agenda.announced);
        if self.core.stopping.is_some() || self.core.draining.is_some() {
            return self.core.cancel(|label| label.kind == OperationKind::Poll);
        }
        for job in self.core.schedules() {
            if !matches!(job.standing, Standing::Ended { .. })
                && job.ends_at().is_some_and(|end| self.core.has_reached(end))
            {
                self.end_schedule(job.id, "its max_runtime has passed");
                continue;
            }
            self.poll(&job);
            if self.is_due(&job) {
                self.core.agenda.announced.insert(job.id);
            }
            if self.core.agenda.announced.contains(&job.id) && !announced.contains(&job.id) {
                // It is to start from the user's latest files.
                self.core.needs_look = true;
                self.core.retry_no_later_than(self.core.now);
            }
        }
    }

    fn is_due(&mut self, job: &Schedule) -> bool {
        let core = &mut *self.core;
        let may_repeat = !core.policy.once
            || job.is_forced
            || matches!(job.routine.trigger, Trigger::Idle | Trigger::When { .. });
        let is_under_way = job.current.is_some()
            || core.agenda.scripts.iter().any(|(operation, id)| {
                *id == job.id
                    && core.state.operations.get(operation).is_some_and(|script| script.label.kind.is_chore())
            })
            || self
                .run
                .tasks()
                .filter(|task| task.occurrence.as_ref().is_some_and(|own| own.schedule == job.id))
                .any(|task| {
                    // The processes of a run that was ended take a moment to go.
                    task.is_open() || core.running(|label| label.task.as_ref() == Some(&task.spec.id)) > 0
                });
        !is_under_way
            && (may_repeat || !core.agenda.have_run.contains(&job.id))
            && job.ready_at().is_some_and(|time| core.has_reached(time))
    }

    /// Gives free workers to the jobs that have been due for longest. Returns whether there was any.
    ///
    /// A job goes ahead of the backlog once, and then gets what the backlog leaves, so that neither starves the other.
    pub fn start_due_jobs(&mut self, is_ahead: bool) -> bool {
        if !self.core.has_due_job()
            || !self.may_call_agents()
            || self.core.needs_look
            || self.core.reached_dispatch_limit()
        {
            return false;
        }
        let unstarted = self
            .run
            .tasks()
            .filter(|task| {
                task.is_scheduled()
                    && task.is_open()
                    && task.attempt.is_none()
                    && !self.run.health.has_asked()
            })
            .count();
        let free = self
            .core
            .policy
            .jobs
            .saturating_sub(self.core.running_in_any_run(|label| label.kind.is_worker()) + unstarted);
        let mut due = self.core.schedules();
        due.retain(|job| {
            self.core.agenda.announced.contains(&job.id)
                && !(is_ahead && self.core.agenda.have_had_a_turn.contains(&job.id))
        });
        due.sort_by_key(|job| (waits_for_idle(job), job.due_at));
        let urgent = due.iter().filter(|job| !waits_for_idle(job)).count();
        due.truncate(free.min(urgent.max((!is_ahead && self.is_idle()).into())));
        due.iter().for_each(|job| self.start_occurrence(job));
        !due.is_empty()
    }

    /// Whether nothing else is left that could go on without the operator.
    fn is_idle(&self) -> bool {
        self.core.retry_at.is_none()
            && self
                .core
                .running_in_any_run(|label| label.kind != OperationKind::Poll && !label.kind.is_chore())
                == 0
            && !self.run.tasks().any(|task| task.is_open() && self.run.dependencies_met(task))
    }

    fn poll(&mut self, job: &Schedule) {
        let Trigger::When { command, .. } = &job.routine.trigger else { return };
        let (next, is_polling) = (
            self.core.agenda.next_polls.get(&job.id).copied(),
            self.core.agenda.scripts.values().any(|id| *id == job.id),
        );
        if job.is_active()
            && !is_polling
            && self.core.disk_hold.is_none()
            && next.is_none_or(|next| !self.core.policy.once && self.core.has_reached(next))
        {
            let script = ScriptJob { name: job.name.clone(), command: command.clone(), after: None };
            let operation = self.launch(None, Job::Poll(script));
            self.core.agenda.scripts.insert(operation, job.id);
        }
    }

    /// Only news is an event.
    pub fn polled(&mut self, label: &Label, printed: Result<Vec<String>, String>) {
        let (now, usual) = (self.core.now, self.core.policy.poll.as_secs_f64());
        let Some(id) = self.core.agenda.scripts.remove(&label.id) else { return };
        let Some(job) = self.core.schedule_mut(id) else { return };
        let Trigger::When { seconds, .. } = job.routine.trigger else { return };
        let (schedule, shown, error) = (job.name.clone(), text::one_line(&job.name), printed.clone().err());
        let had_failed = std::mem::replace(&mut job.poll_error, error.clone()).is_some();
        let items = take_new(job, printed.unwrap_or_default());
        job.due_at = job.due_at.or((items > 0).then_some(now));
        self.core
            .agenda
            .next_polls
            .insert(id, seconds_after(now, seconds.unwrap_or(usual).max(SHORTEST_POLL)));
        if had_failed != error.is_some() {
            let message = format!(
                "The command of {shown} {}",
                error.as_deref().map_or("works again".into(), text::headline)
            );
            self.emit(None, message, Detail::SchedulePolled { schedule: schedule.clone(), error });
        }
        if items > 0 {
            self.emit(
                None,
                format!("{shown} has {}", text::count(items, "new item")),
                Detail::ScheduleDue { schedule, items },
            );
        }
    }
}

impl Core {
    /// `changed` is absent for what happened while no controller ran. Returns the event, if that made the job due.
    pub fn watched(
        &mut self,
        id: ScheduleId,
        digest: String,
        changed: Option<Vec<String>>,
    ) -> Option<(String, Detail)> {
        let now = self.now;
        let job = self.schedule_mut(id)?;
        let differs = job.watched.replace(digest.clone()).is_some_and(|earlier| earlier != digest);
        let paths = changed.map_or(differs.then(Vec::new), |paths| (!paths.is_empty()).then_some(paths))?;
        let what = if paths.is_empty() {
            "files changed while Looper was not running".into()
        } else {
            format!("{} changed", text::list(&paths))
        };
        let new: Vec<_> =
            paths.into_iter().take(MOST_WAITING).filter(|path| !job.items.contains(path)).collect();
        job.items.extend(new);
        job.items.truncate(MOST_WAITING);
        let is_news = job.due_at.is_none() && job.is_active();
        job.due_at.get_or_insert(now);
        let detail = Detail::ScheduleDue { schedule: job.name.clone(), items: job.items.len() };
        is_news.then(|| (format!("{} is due: {what}", text::one_line(&job.name)), detail))
    }
}

/// Returns how many there were.
fn take_new(job: &mut Schedule, printed: Vec<String>) -> usize {
    let (mut seen, before) = (HashSet::<_>::from_iter(job.seen.clone()), job.items.len());
    let keys: Vec<_> = printed.iter().map(|item| key_of(item)).collect();
    for (item, key) in printed.into_iter().zip(&keys) {
        if job.items.len() < MOST_WAITING && seen.insert(key.clone()) {
            job.seen.push(key.clone());
            job.items.push(item);
        }
    }
    // One that is still printed would count as new again.
    let (mut surplus, current) = (job.seen.len().saturating_sub(MOST_SEEN), HashSet::<_>::from_iter(keys));
    job.seen
        .retain(|key| current.contains(key) || surplus.checked_sub(1).map(|rest| surplus = rest).is_none());
    job.items.len() - before
}

/// A JSON object with an `id` stays the same item when its other fields change.
fn key_of(item: &str) -> String {
    let id = serde_json::from_str::<serde_json::Value>(item)
        .ok()
        .and_then(|item| Some(item.get("id")?.to_string()));
    text::digest(id.as_deref().unwrap_or(item).as_bytes())
}
