//! When the resources that a setup has left behind, such as containers, are cleaned up.

use crate::engine::context::run_context::RunContext;
use crate::model::{
    CleanupRequest, Detail, Label, OperationKind, OperationRequest, ResourceStatus, Resources,
};

/// `has_result` is false for work that was cut short and will be resumed.
pub fn track_resources(
    cx: &mut RunContext,
    label: &Label,
    resources: Option<Resources>,
    has_result: bool,
    evidence: Option<String>,
) {
    // What was kept for this work to resume with is no longer needed.
    if has_result || resources.is_some() {
        let is_own =
            |kept: &&mut Resources| (kept.owner.kind, &kept.owner.attempt) == (label.kind, &label.attempt);
        cx.shared.leftovers.iter_mut().filter(is_own).for_each(|kept| kept.status = ResourceStatus::Active);
    }
    let Some(resources) = resources else { return };
    let Resources { owner, prefix, status, error } = resources.clone();
    match status {
        ResourceStatus::Kept | ResourceStatus::Active => cx.shared.leftovers.push(resources),
        ResourceStatus::Failed => {
            let error = error.unwrap_or_default();
            let message = format!("the cleanup of {prefix} {error}");
            cx.emit(owner.task.as_ref(), message, Detail::ResourceCleanupError { prefix, error, evidence });
        }
        ResourceStatus::Cleaned if label.kind == OperationKind::CleanUp => {
            cx.emit(
                owner.task.as_ref(),
                format!("the cleanup of {prefix} has finished"),
                Detail::ResourcesCleaned { prefix },
            );
        }
        ResourceStatus::Cleaned => {}
    }
}

/// What is kept for resumed work may hold the very port or name that setup needs. Returns whether there was any.
pub fn release_kept_resources(cx: &mut RunContext) -> bool {
    let kept = cx.shared.leftovers.iter_mut().filter(|left| left.status == ResourceStatus::Kept);
    kept.map(|left| left.status = ResourceStatus::Active).count() > 0
}

/// Each leftover is tried once in a session.
pub fn start_next(cx: &mut RunContext) {
    if cx.shared.stopping.is_some() || cx.shared.disk_hold.is_some() || cx.is_running(OperationKind::CleanUp)
    {
        return;
    }
    let will_be_resumed = |owner: &Label| {
        let task = owner.task.as_ref().and_then(|id| cx.run.task(id)).filter(|task| task.is_open());
        task.and_then(|task| task.attempt.as_ref())
            .is_some_and(|attempt| Some(&attempt.id) == owner.attempt.as_ref())
    };
    // Another live run cleans up for itself, so that the script runs under the isolation of the setup that wrote it.
    let is_due = |left: &Resources| {
        !cx.shared.state.runs.contains_key(&left.owner.run)
            && (left.status != ResourceStatus::Kept || !will_be_resumed(&left.owner))
    };
    if let Some(index) = cx.shared.leftovers.iter().position(is_due) {
        let prefix = cx.shared.leftovers.remove(index).prefix;
        cx.launch(
            None,
            OperationRequest::CleanUp(CleanupRequest { prefix, commit: cx.run.line.tip.clone() }),
        );
    }
}
