//! When a session waits, and when it ends.

use crate::engine::backlog::readiness;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::Shared;
use crate::engine::context::task_file_watch::WriteProgress;
use crate::engine::helpers::hook;
use crate::engine::interface::{Effect, Mode};
use crate::model::{
    Attention, AttentionKind, Detail, Exit, ExitReason, Health, Label, OperationKind, Run, text,
};

/// Says what the session waits for, and ends it when nothing more will happen in it.
pub fn wait_or_exit(runs: &mut Runs) {
    let holds = holds(runs);
    let Some(session) = &mut runs.shared.state.session else { return };
    let holds_changed = std::mem::replace(&mut session.holds, holds.clone()) != holds;
    let exit = if is_busy(runs) { None } else { reason_to_exit(runs, &holds) };
    tell_hook(runs, &holds, exit.as_ref());

    // The hook may have just started.
    let (busy, shared) = (is_busy(runs), &mut runs.shared);
    if let Some(exit) = exit.filter(|_| !busy) {
        if shared.state.operations.is_empty() {
            return shut_down(shared, exit);
        }
        shared.stop(exit);
        return shared.cancel(|label| label.kind == OperationKind::Poll);
    }
    let Some(session) = &mut shared.state.session else { return };
    if holds_changed && holds.is_empty() && busy {
        shared.emit("The run goes on", Detail::Continuing {});
    } else if holds_changed || !(busy || session.idle) {
        session.idle = !busy;
        let attention = shared.state.attention();
        let message = match attention.len() {
            0 if shared.state.has_active_schedule() => {
                "There is nothing to do until a schedule is due".to_owned()
            }
            0 if shared.options.label.is_some() || shared.state.live_runs().any(Run::listens_to_forge) => {
                "There is nothing to do until something happens on the forge".to_owned()
            }
            0 => "There is nothing to do until the task file or a requirement changes".to_owned(),
            items => format!("The run is waiting for you on {}", text::count(items, "item")),
        };
        shared.emit(message, Detail::Waiting { attention });
    }
}

pub fn shut_down(shared: &mut Shared, exit: Exit) {
    if let Some(session) = &mut shared.state.session {
        session.exit = Some(exit.clone());
        // The sender of a request has been told of an invalid task file, and `status` reads the file for itself.
        session.holds.retain(|hold| !session.is_one_off || hold.kind != AttentionKind::InvalidTaskFile);
    }
    let message = match exit.reason {
        ExitReason::Complete => "Looper has stopped, since the run is complete",
        ExitReason::Drained if shared.is_one_off() => "Looper has stopped, since the request is dealt with",
        ExitReason::Drained if shared.options.plan_only => "Looper has stopped, since the plan is made",
        ExitReason::Drained if shared.state.current_run().is_some_and(Run::meets_criteria_now) => {
            "Looper has stopped, since the criteria for done are met"
        }
        ExitReason::Drained => "Looper has stopped, as you asked",
        ExitReason::Budget => "Looper has stopped, since the budget is spent",
        ExitReason::Panic => "Looper has stopped on a bug of its own",
        ExitReason::Cancelled => "Looper has stopped, since it was interrupted",
        ExitReason::Error => "Looper has stopped on an error",
        ExitReason::NoRunnableTasks => "Looper has stopped, since what is left needs you",
        ExitReason::DispatchLimit => "Looper has stopped, since it has reached max_iterations",
    };
    let detail = Detail::Shutdown {
        session: shared.facts.session.clone(),
        reason: exit.reason,
        last_event_id: shared.state.last_event,
        exit_code: exit.reason.exit_code(),
        error: exit.error.as_ref().map(|problem| problem.cause.clone()),
    };
    shared.emit(message, detail);
    shared.step.effects.push(Effect::Exit(exit));
}

/// What keeps the whole session from going on.
fn holds(runs: &Runs) -> Vec<Attention> {
    let shared = &runs.shared;
    let timers = runs.memories.values().flat_map(|memory| [&memory.pull.pushes, &memory.pull.looks]);
    let mut of_controller = vec![shared.disk_hold.clone(), shared.state.pause.clone()];
    for hold in timers.chain([&shared.label.looks]).map(|timer| &timer.hold) {
        // Several runs may have met the same refusal.
        if !of_controller.contains(hold) {
            of_controller.push(hold.clone());
        }
    }
    if shared.options.mode == Mode::Objectives {
        return of_controller.into_iter().flatten().collect();
    }
    let health = shared
        .state
        .backlogs()
        .map(|run| &run.health)
        .filter(|health| health.stops_work())
        .map(Health::attention);
    let of_side_runs = shared.state.side_runs().filter_map(|run| runs.memories.get(&run.id));
    let of_side_runs =
        of_side_runs.flat_map(|memory| [memory.task_file.hold.clone(), memory.sync.hold.clone()]);
    [shared.task_file.hold.clone(), runs.destination_hold().cloned()]
        .into_iter()
        .chain(of_controller)
        .chain(of_side_runs)
        .chain(health)
        .chain(ends_of_runs(runs).map(Exit::attention))
        .flatten()
        .collect()
}

/// Why single runs have ended while others went on.
fn ends_of_runs(runs: &Runs) -> impl Iterator<Item = &Exit> {
    let unfinished = runs.shared.state.backlogs().filter(|run| !run.is_complete());
    let memories = unfinished.filter_map(|run| runs.memories.get(&run.id));
    memories.filter_map(|memory| memory.stopping.as_ref().or(memory.draining.as_ref()))
}

/// Polls go on for ever, so only a schedule's first one is waited for.
fn is_busy(Runs { shared, memories }: &Runs) -> bool {
    let awaits_its_file = |run: &Run| {
        memories.get(&run.id).is_none_or(|memory| {
            !memory.task_file.is_read || memory.task_file.write == WriteProgress::Requested
        })
    };
    let is_later_poll = |label: &Label| {
        label.kind == OperationKind::Poll
            && shared
                .schedules
                .scripts
                .get(&label.id)
                .is_some_and(|id| shared.schedules.next_polls.contains_key(id))
    };
    shared.running(|label| !is_later_poll(label)) > 0
        || shared.task_file.write == WriteProgress::Requested
        || shared.state.side_runs().any(awaits_its_file)
        || shared.retry_at.is_some()
}

/// The user is needed once the session is held, or has nothing more to do with work left.
fn tell_hook(runs: &mut Runs, holds: &[Attention], exit: Option<&Exit>) {
    let shared = &runs.shared;
    let Some(run) = runs.main_id().filter(|_| shared.settings.hook.is_some() && !shared.is_one_off()) else {
        return;
    };
    let is_users_doing = shared.is_interrupted
        || exit.is_some_and(|exit| exit.reason == ExitReason::Drained)
        || holds.iter().any(|hold| hold.kind == AttentionKind::Paused);
    let needs = match holds {
        _ if is_users_doing => None,
        [] if is_busy(runs) => None,
        [] => Some(exit.and_then(Exit::attention).into_iter().chain(shared.state.attention()).collect()),
        holds => Some(holds.to_vec()),
    };
    runs.with(&run, |cx| {
        needs.into_iter().for_each(|attention| hook::notify_of_needs(cx, attention));
        hook::call_next(cx);
    });
}

/// For a session with nothing running.
fn reason_to_exit(runs: &mut Runs, holds: &[Attention]) -> Option<Exit> {
    let Shared { state, options, stopping, draining, .. } = &runs.shared;
    let (once, is_complete) = (options.once || options.plan_only, state.is_fulfilled());
    let has_met_criteria = is_complete && state.current_run().is_some_and(|run| run.terms.criteria.is_some());
    let awaits_forge = options.label.is_some() || state.objectives().any(Run::listens_to_forge);
    let has_ended =
        state.current.is_some() && state.backlogs().all(|run| run.end().is_some() && !run.is_superseded());
    match (stopping, options.mode, draining, holds.first()) {
        (Some(exit), ..) => Some(exit.clone()),
        (_, Mode::OneOff, ..) => Some(Exit::because(ExitReason::Drained)),
        (_, _, Some(exit), _)
            if exit.reason == ExitReason::Budget && is_complete && !state.has_active_schedule() =>
        {
            Some(Exit::because(ExitReason::Complete))
        }
        (_, _, Some(exit), _) => Some(exit.clone()),
        (_, Mode::Objectives, ..) if awaits_forge && runs.shared.watches_forge() => None,
        (_, Mode::Objectives, _, Some(hold)) if hold.kind == AttentionKind::Forge => {
            Some(Exit::because(ExitReason::NoRunnableTasks))
        }
        (_, Mode::Objectives, ..) if !state.objectives().any(Run::is_pending_objective) => {
            Some(Exit::because(ExitReason::Complete))
        }
        (_, Mode::Objectives, ..) => {
            let is_paused = holds.iter().any(|hold| hold.kind == AttentionKind::Paused);
            (once || !is_paused).then(|| Exit::because(ExitReason::NoRunnableTasks))
        }
        _ if has_ended && !awaits_forge => {
            Some(Exit::because(if is_complete { ExitReason::Complete } else { ExitReason::NoRunnableTasks }))
        }
        _ if let Some(exit) = ends_of_runs(runs).next().filter(|_| once || !state.has_active_schedule()) => {
            Some(exit.clone())
        }
        (.., Some(hold)) if hold.kind == AttentionKind::InvalidTaskFile => {
            once.then(|| Exit::failed(hold.to_problem()))
        }
        (.., Some(_)) => once.then(|| Exit::because(ExitReason::NoRunnableTasks)),
        (.., None) => {
            let reason = match (is_complete, options.plan_only) {
                (true, _) => ExitReason::Complete,
                (false, true) => ExitReason::Drained,
                (false, false) => ExitReason::NoRunnableTasks,
            };
            let mut dead_end = None;
            runs.with_each(|cx| {
                dead_end = dead_end.take().or_else(|| readiness::dead_end(cx).filter(|_| cx.has_task_file()))
            });
            dead_end.or((once || has_met_criteria).then(|| Exit::because(reason)))
        }
    }
}
