//! When the hook is called, and when resources that an operation left behind are cleaned up.

use super::turn::Turn;
use crate::model::{
    Attention, CleanupJob, Detail, Job, Label, Notification, Occasion, OperationKind, ResourceStatus,
    Resources, TaskId, Trace, question, text,
};

impl Turn<'_> {
    pub fn notify(&mut self, notification: Notification) {
        if self.core.policy.has_hook && !self.core.policy.errand {
            self.core.notifications.push_back(notification);
        }
    }

    /// Call it while the task still has its attempt.
    pub fn notify_of(&mut self, id: &TaskId, status: Occasion) {
        let Some(task) = self.run.tasks.get(id) else { return };
        let attempt = task.attempt.as_ref();
        let attention = Vec::from_iter(question(task, self.run));
        let message = attention.first().map_or_else(
            || format!("{id} is {status}: {}", task.spec.contract.title),
            |item| item.message.clone(),
        );
        self.notify(Notification {
            status,
            task: Some(id.clone()),
            attempt: attempt.map(|attempt| attempt.id.clone()),
            message: text::headline(&message),
            summary: attempt.map(|attempt| attempt.summary.clone()).unwrap_or_default(),
            attention,
        });
    }

    /// The same items are told once, however often the run comes to rest on them.
    pub fn notify_of_needs(&mut self, attention: Vec<Attention>) {
        let messages: String = attention.iter().map(|item| item.message.as_str()).collect();
        let digest = (!attention.is_empty()).then(|| text::digest(messages.as_bytes()));
        if !self.core.policy.has_hook
            || std::mem::replace(&mut self.core.state.notified, digest.clone()) == digest
        {
            return;
        }
        if let Some(first) = attention.first() {
            let more = (attention.len() > 1).then(|| format!(" (and {} more)", attention.len() - 1));
            let message =
                text::headline(&format!("Looper needs you: {}", first.message)) + &more.unwrap_or_default();
            self.notify(Notification { attention, ..Notification::of_run(Occasion::NeedsYou, message) });
        }
    }

    /// One at a time, so that the hook hears of things in their order.
    pub fn call_hook(&mut self) {
        if !self.core.is_interrupted
            && self.core.running_in_any_run(|label| label.kind == OperationKind::Hook) == 0
            && let Some(notification) = self.core.notifications.pop_front()
        {
            self.launch(None, Job::Hook(notification));
        }
    }

    pub fn chore_outcome(&mut self, error: Option<String>, trace: Trace) {
        if let Some(error) = error {
            self.emit(
                None,
                format!("The hook failed: {}", text::headline(&error)),
                Detail::HookFailed { error, trace },
            );
        }
    }

    /// `has_ended` is false for work that was cut short and will be resumed.
    pub fn track_resources(
        &mut self,
        label: &Label,
        resources: Option<Resources>,
        has_ended: bool,
        evidence: Option<String>,
    ) {
        for kept in &mut self.core.leftovers {
            if (has_ended || resources.is_some())
                && (kept.owner.kind, &kept.owner.attempt) == (label.kind, &label.attempt)
            {
                kept.status = ResourceStatus::Active;
            }
        }
        let Some(resources) = resources else { return };
        let Resources { owner, prefix, status, error } = resources.clone();
        match status {
            ResourceStatus::Kept | ResourceStatus::Active => self.core.leftovers.push(resources),
            ResourceStatus::Failed => {
                let error = error.unwrap_or_default();
                let message = format!("the cleanup of {prefix} {error}");
                self.emit(
                    owner.task.as_ref(),
                    message,
                    Detail::ResourceCleanupError { prefix, error, evidence },
                );
            }
            ResourceStatus::Cleaned if label.kind == OperationKind::CleanUp => {
                self.emit(
                    owner.task.as_ref(),
                    format!("cleaned up {prefix}"),
                    Detail::ResourcesCleaned { prefix },
                );
            }
            ResourceStatus::Cleaned => {}
        }
    }

    /// What is kept for resumed work may hold the very port or name that setup needs. Returns whether there was any.
    pub fn release_kept_resources(&mut self) -> bool {
        let kept = self.core.leftovers.iter_mut().filter(|left| left.status == ResourceStatus::Kept);
        kept.map(|left| left.status = ResourceStatus::Active).count() > 0
    }

    /// Each is tried once in a session.
    pub fn clean_up_leftovers(&mut self) {
        let core = &self.core;
        if core.policy.errand
            || core.stopping.is_some()
            || core.disk_hold.is_some()
            || core.is_running(OperationKind::CleanUp)
        {
            return;
        }
        let will_be_resumed = |owner: &Label| {
            let task =
                owner.task.as_ref().and_then(|id| self.run.tasks.get(id)).filter(|task| task.is_open());
            task.and_then(|task| task.attempt.as_ref())
                .is_some_and(|attempt| Some(&attempt.id) == owner.attempt.as_ref())
        };
        let is_another_runs = |left: &Resources| core.state.find_run(&left.owner.run).is_some();
        let is_due = |left: &Resources| {
            left.status != ResourceStatus::Kept || !(will_be_resumed(&left.owner) || is_another_runs(left))
        };
        if let Some(index) = core.leftovers.iter().position(is_due) {
            let prefix = self.core.leftovers.remove(index).prefix;
            self.launch(None, Job::CleanUp(CleanupJob { prefix, commit: self.run.accepted.clone() }));
        }
    }
}
