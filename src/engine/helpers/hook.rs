//! When the user's hook is called, and with what.

use crate::engine::context::run_context::RunContext;
use crate::model::{
    Attention, Detail, Notification, NotificationKind, OperationKind, OperationRequest, TaskId, Trace,
    question, text,
};

pub fn notify(cx: &mut RunContext, notification: Notification) {
    if cx.is_active && cx.shared.settings.hook.is_some() {
        cx.shared.notifications.push_back(notification);
    }
}

/// Call this while the task still has its attempt.
pub fn notify_of_task(cx: &mut RunContext, id: &TaskId, status: NotificationKind) {
    let Some(task) = cx.run.task(id) else { return };
    let (attempt, attention) = (task.attempt.as_ref(), Vec::from_iter(question(task, cx.run)));
    let message = attention.first().map_or_else(
        || format!("{id} is {status}: {}", task.spec.contract.title),
        |item| item.message.clone(),
    );
    let notification = Notification {
        status,
        task: Some(id.clone()),
        attempt: attempt.map(|attempt| attempt.id.clone()),
        message: text::headline(&message),
        summary: attempt.map(|attempt| attempt.summary.clone()).unwrap_or_default(),
        attention,
    };
    notify(cx, notification);
}

/// The hook hears of the same items once, however often the run comes to wait for them.
pub fn notify_of_needs(cx: &mut RunContext, attention: Vec<Attention>) {
    let messages: String = attention.iter().map(|item| item.message.as_str()).collect();
    let digest = (!attention.is_empty()).then(|| text::digest(messages.as_bytes()));
    let is_known = std::mem::replace(&mut cx.shared.state.notified, digest.clone()) == digest;
    if let Some(first) = attention.first().filter(|_| !is_known) {
        let more = (attention.len() > 1).then(|| format!(" (and {} more)", attention.len() - 1));
        let message =
            text::headline(&format!("Looper needs you: {}", first.message)) + &more.unwrap_or_default();
        notify(cx, Notification { attention, ..Notification::of_run(NotificationKind::NeedsYou, message) });
    }
}

/// One call runs at a time, so that the hook hears of things in their order.
pub fn call_next(cx: &mut RunContext) {
    if !cx.shared.is_interrupted
        && cx.shared.running(|label| label.kind == OperationKind::Hook) == 0
        && let Some(notification) = cx.shared.notifications.pop_front()
    {
        cx.launch(None, OperationRequest::Hook(notification));
    }
}

pub fn note_failure(cx: &mut RunContext, error: String, trace: Trace) {
    cx.emit(
        None,
        format!("The hook failed: {}", text::headline(&error)),
        Detail::HookFailed { error, trace },
    );
}
