//! The beginning of a session.

use crate::engine::attempt::block;
use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::{Opening, Shared};
use crate::engine::interface::{Finished, Mode, StartFacts};
use crate::engine::limits::budget;
use crate::engine::results;
use crate::engine::source::task_file::{identity, reading};
use crate::engine::terms::start_terms;
use crate::model::{
    AttentionKind, Build, Detail, EditCheck, Exit, ExitReason, OperationId, QueueState, Session,
    TaskFileState,
};

pub fn begin_session(runs: &mut Runs, task_file: TaskFileState, recovered: Vec<Finished>) {
    let has_crashed = announce(&mut runs.shared);
    if !runs.shared.is_one_off() {
        // Whoever starts Looper again may have mended the cause of a pause. One of their own stays.
        runs.shared.state.pause.take_if(|pause| pause.kind != AttentionKind::Paused);
    }
    start_terms::apply(runs, &task_file);
    end_earlier_operations(runs, recovered);
    runs.with_each(|cx| prepare_run(cx, has_crashed));
    let is_for_current_run =
        runs.shared.options.mode == Mode::AllRuns && !runs.shared.options.is_for_side_run;
    if is_for_current_run {
        choose_run(runs, &task_file);
    }
    if runs.shared.task_file.hold.is_none() {
        reading::read_task_file(runs, task_file);
    }
    let is_other_backlog =
        runs.shared.task_file.hold.as_ref().is_some_and(|hold| hold.kind == AttentionKind::OtherBacklog);
    if is_other_backlog && is_for_current_run {
        runs.shared.stop(Exit::because(ExitReason::NoRunnableTasks));
    }
}

/// Records the new session, and how the one before it ended. Returns whether that one crashed in the middle of work.
fn announce(shared: &mut Shared) -> bool {
    let StartFacts { session: id, home, .. } = shared.facts.clone();
    shared.state.consents.extend(shared.options.has_consent.then(|| home.repository.clone()));
    let (started, is_one_off) = (Some(shared.now), shared.is_one_off());
    let session = Session {
        id: id.clone(),
        home,
        started,
        exit: None,
        idle: false,
        stopping: false,
        is_one_off,
        holds: Vec::new(),
    };
    let (previous, last_event_id, build) =
        (shared.state.session.replace(session), shared.state.last_event, Build::current());
    shared.emit(format!("Looper {} has started", build.version), Detail::Session { session: id, build });
    let Some(Session { id: previous_session, exit, is_one_off, .. }) = previous else { return false };
    match &exit {
        Some(Exit { reason, .. }) => {
            shared.emit(
                "Looper goes on where it stopped",
                Detail::Resume { previous_session, reason: *reason, shutdown_event_id: last_event_id },
            );
        }
        None => shared.emit(
            "Looper crashed or was killed last time, and goes on from what it had recorded",
            Detail::Recovery { previous_session, last_event_id },
        ),
    }
    exit.is_none() && !is_one_off
}

/// Takes the results that outlasted a crash, and forgets the operations that left none.
fn end_earlier_operations(runs: &mut Runs, recovered: Vec<Finished>) {
    let is_lost = |id: &OperationId| recovered.iter().all(|finished| finished.operation != *id);
    let lost: Vec<_> = runs
        .shared
        .state
        .operations
        .extract_if(.., |id, _| is_lost(id))
        .map(|(_, running)| running)
        .collect();
    for running in lost.iter().filter(|running| running.started.is_some()) {
        runs.with(&running.label.run, |cx| cx.run.record_time(running, None, [].iter(), cx.shared.now));
    }
    recovered.into_iter().for_each(|finished| results::take(runs, finished));
}

fn prepare_run(cx: &mut RunContext, has_crashed: bool) {
    budget::follow_prices(cx);
    let run = &mut *cx.run;
    run.totals.unknown_sessions = run.totals.unknown_sessions.saturating_add(has_crashed.into());
    if let Some(file) = run.source.task_file_mut().filter(|_| cx.is_active) {
        file.has_schedules = false;
    }
    for entry in &mut run.queue {
        entry.state = match std::mem::replace(&mut entry.state, QueueState::Waiting) {
            QueueState::Checking { candidate, .. } => QueueState::Merged { candidate },
            // The user may have mended something meanwhile, so a failure that was not charged yet is tried again.
            QueueState::Merging { .. } | QueueState::Failed { .. } | QueueState::Suspect { .. } => {
                QueueState::Waiting
            }
            kept => kept,
        };
    }
    // A push may have arrived, whichever checkout it came from.
    let is_local = run.destination.pull_request().is_none();
    run.publication.take_if(|publication| is_local && publication.checkout != cx.shared.facts.checkout);
    cx.memory.pull.was_complete = run.is_complete() || run.was_shown_complete();
    run.health.failed_probes = 0;
    // What the edits lacked may have been outside the project.
    if matches!(run.finish.edits, EditCheck::Failed { .. }) && cx.is_active {
        run.finish.edits = EditCheck::Due;
    }
    (cx.memory.sync.needs_look, cx.memory.sync.is_resuming, cx.memory.probing.is_stale) =
        (true, run.publication.is_some(), true);
    if cx.is_active && !cx.shared.options.plan_only {
        block::reopen_denied_tasks(cx);
    }
}

/// Decides whether the current run goes on, or a new one takes its place.
fn choose_run(runs: &mut Runs, task_file: &TaskFileState) {
    let Shared { state, settings, facts, options, .. } = &runs.shared;
    let run = state.current_run().filter(|_| !options.new_run);
    match run.map_or(Ok(Opening::Due), |run| identity::choose(run, settings, facts, task_file)) {
        Ok(Opening::Due) => return runs.shared.next_run.make_due(),
        Ok(stage) => runs.shared.next_run.stage = stage,
        Err(refusal) => runs.shared.task_file.hold = Some(refusal),
    }
    // A finished run follows a switch of branch. It is still the same backlog, which a new run would pay for again.
    runs.with_current(|cx| {
        let may_follow =
            !cx.run.has_unfinished_work() && !identity::was_elsewhere(cx.run, &cx.shared.facts.checkout);
        if let Some(directory) = cx.run.destination.working_directory_mut().filter(|_| may_follow) {
            directory.branch.clone_from(&cx.shared.facts.branch);
        }
    });
}
