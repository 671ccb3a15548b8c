//! Requests that concern all runs.

use crate::engine::context::run_context::RunContext;
use crate::engine::context::runs::Runs;
use crate::engine::context::shared::Shared;
use crate::engine::destination::pull_request::rounds;
use crate::engine::health::base;
use crate::engine::schedules::definitions;
use crate::engine::steering::{objectives, side_runs, tuning};
use crate::model::{Attention, AttentionKind, ControllerAction, Exit, ExitReason, RedCause, Result, text};

pub fn serve(runs: &mut Runs, action: ControllerAction) -> Result<String> {
    match action {
        ControllerAction::Stop { now } => Ok(stop(&mut runs.shared, now)),
        ControllerAction::Pause => Ok(pause(&mut runs.shared)),
        ControllerAction::Resume { force } => Ok(resume(runs, force)),
        ControllerAction::Do(request) => objectives::open(runs, *request),
        ControllerAction::SideRun(request) => side_runs::open(runs, *request),
        ControllerAction::Schedule(request) => definitions::serve(&mut runs.shared, request),
        ControllerAction::Tune { seen, wanted } => {
            tuning::change(runs, tuning::current(&runs.shared).changed(&seen, &wanted))
        }
    }
}

fn stop(shared: &mut Shared, now: bool) -> String {
    if now {
        shared.interrupt();
        return "Stopping now. The agents' files are kept.".into();
    }
    shared.draining.get_or_insert(Exit::because(ExitReason::Drained));
    match shared.agent_calls().count() {
        0 => "Stopping.".into(),
        calls => format!(
            "Stopping once {} and the checks of finished work have ended. `looper wait` waits for that, and `looper stop --now` does not.",
            text::count(calls, "agent call")
        ),
    }
}

fn pause(shared: &mut Shared) -> String {
    shared.state.pause =
        Some(Attention::new(AttentionKind::Paused, "you paused the run", "Go on with `looper resume`."));
    match shared.is_one_off() {
        true => "Looper is not running. Paused: no agent is called after its next start, until `looper resume`.",
        false => "Paused: no agent is called until `looper resume`. What is running is finished, checked and delivered.",
    }
    .into()
}

fn resume(runs: &mut Runs, force: bool) -> String {
    let was_stopping = runs.shared.draining.take_if(|exit| exit.reason == ExitReason::Drained).is_some();
    let mut was_waiting = runs.shared.state.pause.take().is_some() || was_stopping;
    runs.with_each(|cx| was_waiting |= resume_run(cx, force));
    match (was_waiting, runs.shared.is_one_off()) {
        (true, false) => "Resumed.",
        (true, true) => "Resumed. Looper is not running; `looper` starts it.",
        (false, false) => "The run was not paused.",
        (false, true) => "The run was not paused, but Looper is not running; `looper` starts it.",
    }
    .into()
}

/// Ends every wait that the user can know better about. Returns whether there was any.
fn resume_run(cx: &mut RunContext, force: bool) -> bool {
    let had_outage =
        std::mem::take(&mut cx.run.retries.outages).values().any(|outage| outage.until > cx.shared.now);
    let was_waiting = rounds::grant_again(cx) || had_outage || cx.run.health.attention().is_some();
    if let Some(red) = cx.run.health.red.clone() {
        (cx.memory.sync.needs_look, cx.memory.probing.is_stale, cx.run.health.failed_probes) =
            (true, true, 0);
        if force && matches!(red.cause, RedCause::Machine { .. } | RedCause::UsersEdit) {
            base::end_probing(cx);
            // What passed before is forgotten, or the next probe would blame the machine again.
            (cx.run.health.green, cx.run.health.green_cold) = (None, None);
            base::turn_red(cx, red);
        }
        base::stop_asking(cx);
    }
    was_waiting
}
