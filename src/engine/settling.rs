//! When a session waits, and when it ends.

use jiff::Timestamp;

use super::{Effect, Engine, Step};
use crate::model::{Attention, AttentionKind, Detail, Exit, ExitReason, Run, Session, text};

impl Engine {
    /// What keeps the whole run from going on.
    fn holds(&self) -> Vec<Attention> {
        let core = &self.core;
        if core.policy.objectives_only {
            return [&core.disk_hold, &core.state.pause].into_iter().flatten().cloned().collect();
        }
        let health = self.run.as_ref().map(|run| &run.health).filter(|health| health.stops_work());
        let health = health.and_then(|health| health.attention());
        [&core.task_file_hold, &core.checkout_hold, &core.disk_hold, &core.state.pause, &health]
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    fn is_busy(&self) -> bool {
        !self.is_at_rest() || self.core.retry_at.is_some()
    }

    /// Says what the run waits for, and ends the session when nothing more will happen in it.
    pub(super) fn settle(&mut self) {
        let holds = self.holds();
        let Some(session) = &mut self.core.state.session else { return };
        let holds_changed = std::mem::replace(&mut session.holds, holds.clone()) != holds;
        let exit = if self.is_busy() { None } else { self.reason_to_exit(&holds) };
        self.tell_hook(&holds, exit.as_ref());
        let busy = self.is_busy();
        let Some(session) = &mut self.core.state.session else { return };

        if let Some(exit) = exit.filter(|_| !busy) {
            if self.core.state.operations.is_empty() {
                return self.shut_down(exit);
            }
            self.core.stop(exit);
            return self.core.cancel(|label| label.kind == crate::model::OperationKind::Poll);
        }
        if holds_changed && session.holds.is_empty() && busy {
            self.emit("Going on".into(), Detail::Continuing {});
        } else if holds_changed || !(busy || session.idle) {
            session.idle = !busy;
            let attention = self.core.state_with(self.run.as_ref()).attention();
            let message = match attention.len() {
                0 if self.core.state.has_active_schedule() => "Nothing to do until a job is due".to_owned(),
                0 => "Nothing to do until the task file or a requirement changes".to_owned(),
                items => format!("Waiting for you on {}", text::count(items, "item")),
            };
            self.emit(message, Detail::Waiting { attention });
        }
    }

    /// The operator is needed once the run is held, or has come to rest with something left.
    fn tell_hook(&mut self, holds: &[Attention], exit: Option<&Exit>) {
        let core = &self.core;
        let is_users_doing = core.is_interrupted
            || exit.is_some_and(|exit| exit.reason == ExitReason::Drained)
            || holds.iter().any(|hold| hold.kind == AttentionKind::Paused);
        if core.policy.has_hook
            && !core.policy.is_only_an_errand()
            && !is_users_doing
            && (!holds.is_empty() || !self.is_busy())
        {
            let mut attention = Vec::from_iter(exit.and_then(Exit::attention).filter(|_| holds.is_empty()));
            attention.extend(if holds.is_empty() {
                core.state_with(self.run.as_ref()).attention()
            } else {
                holds.to_vec()
            });
            self.with_some_turn(|turn| turn.notify_of_needs(attention));
        }
        self.with_some_turn(|turn| turn.call_hook());
    }

    fn reason_to_exit(&mut self, holds: &[Attention]) -> Option<Exit> {
        if let Some(exit) = &self.core.stopping {
            return Some(exit.clone());
        }
        if self.core.policy.is_only_an_errand() {
            return Some(Exit::because(ExitReason::Drained));
        }
        if self.core.policy.objectives_only && self.core.draining.is_none() {
            let is_pending = self.core.state.objectives.values().any(Run::is_pending_objective);
            let is_paused = holds.iter().any(|hold| hold.kind == AttentionKind::Paused);
            let reason = if is_pending { ExitReason::NoRunnableTasks } else { ExitReason::Complete };
            return (!(is_pending && is_paused) || self.core.policy.once).then(|| Exit::because(reason));
        }
        let (once, complete) =
            (self.core.policy.once, self.core.state_with(self.run.as_ref()).is_fulfilled());
        if let Some(exit) = &self.core.draining {
            let has_made_it =
                complete && exit.reason == ExitReason::Budget && !self.core.state.has_active_schedule();
            return Some(if has_made_it { Exit::because(ExitReason::Complete) } else { exit.clone() });
        }
        if let Some(hold) = holds.first() {
            return once.then(|| match hold.kind {
                AttentionKind::InvalidTaskFile => Exit::failed(hold.to_problem()),
                _ => Exit::because(ExitReason::NoRunnableTasks),
            });
        }
        let mut exit = None;
        self.with_turn(|turn| exit = turn.dead_end());
        let reason = if complete { ExitReason::Complete } else { ExitReason::NoRunnableTasks };
        let has_met_criteria = complete && self.core.policy.criteria.is_some();
        exit.or((once || has_met_criteria).then(|| Exit::because(reason)))
    }

    /// Ends a session at once, from the state that was stored last: for when the controller cannot go on.
    pub fn abort(mut self, exit: Exit, now: Timestamp) -> Step {
        self.core.now = now;
        let is_own = |session: &Session| session.id == self.core.place.session && session.exit.is_none();
        if self.core.state.session.as_ref().is_some_and(is_own) {
            self.shut_down(exit);
        }
        self.core.step
    }

    fn shut_down(&mut self, exit: Exit) {
        if let Some(session) = &mut self.core.state.session {
            session.exit = Some(exit.clone());
            // Its sender has been told, and `status` reads the file for itself.
            session.holds.retain(|hold| !session.errand || hold.kind != AttentionKind::InvalidTaskFile);
        }
        let message = match exit.reason {
            ExitReason::Complete => "Stopped: the run is complete",
            ExitReason::Drained if self.core.policy.is_only_an_errand() => {
                "Stopped: the request is dealt with"
            }
            ExitReason::Drained if self.run.as_ref().is_some_and(Run::has_met_criteria_as_it_is) => {
                "Stopped: the criteria for done are met"
            }
            ExitReason::Drained => "Stopped, as you asked",
            ExitReason::Budget => "Stopped: the budget is spent",
            ExitReason::Panic => "Stopped on a bug in Looper",
            ExitReason::Cancelled => "Stopped: interrupted",
            ExitReason::Error => "Stopped on an error",
            ExitReason::NoRunnableTasks => "Stopped: what is left needs you",
            ExitReason::DispatchLimit => "Stopped: max_iterations reached",
        };
        let detail = Detail::Shutdown {
            session: self.core.place.session.clone(),
            reason: exit.reason,
            last_event_id: self.core.state.last_event,
            exit_code: exit.reason.exit_code(),
            error: exit.error.as_ref().map(|problem| problem.cause.clone()),
        };
        self.emit(message.into(), detail);
        self.core.step.effects.push(Effect::Exit(exit));
    }
}
