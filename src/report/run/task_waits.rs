//! Why a task that has nothing left to depend on is not being worked on.

use crate::model::{OperationKind, Run, Status, Task, text};
use crate::report::observer::{ControllerState, RunView};

pub struct TaskWaits<'a> {
    run: &'a Run,
    is_running: bool,
    /// The tasks that are under way with a resource.
    holders: Vec<&'a Task>,
    /// What holds up every task that has not begun.
    for_all: Option<&'static str>,
    workers_are_busy: bool,
}

impl<'a> TaskWaits<'a> {
    pub fn of(run: &'a Run, view: &RunView) -> Self {
        let (state, has_resources) =
            (&view.state, |task: &Task| task.scope.iter().any(|own| !own.resources.is_empty()));
        let running = |is_wanted: fn(OperationKind) -> bool| {
            view.operations().filter(|own| is_wanted(own.label.kind)).count()
        };
        let for_all = match &state.session {
            _ if state.pause.is_some() => Some("the run to be resumed"),
            Some(session) if session.stopping => Some("the next start"),
            Some(session) if !session.holds.is_empty() || run.health.attention().is_some() => {
                Some("what needs you")
            }
            _ if run.retries.outages.values().any(|outage| outage.until > view.now) => {
                Some("the agent's provider")
            }
            _ if running(|kind| kind == OperationKind::Probe) > 0 => {
                Some("a run of the checks with no task's work")
            }
            _ if run.health.red_base().is_some() => {
                Some("the checks to pass, since one worker runs at a time until then")
            }
            _ => None,
        };
        Self {
            run,
            is_running: view.controller_state() == ControllerState::Running,
            holders: run.tasks().filter(|task| task.is_under_way() && has_resources(task)).collect(),
            for_all,
            workers_are_busy: view
                .live
                .as_ref()
                .is_some_and(|live| running(OperationKind::is_worker) >= live.settings.jobs),
        }
    }

    /// Words that go on from "It waits for".
    pub fn reason(&self, task: &Task) -> Option<String> {
        if !self.is_running || !task.is_open() {
            return None;
        }
        if task.status == Status::Doing {
            let (ahead, turn) = (text::list(self.run.awaited_for_turn(task)), task.turn()?);
            return (!ahead.is_empty())
                .then(|| format!("its turn with {}, after {ahead}", text::list(&turn.paths)));
        }
        let Some(scope) = &task.scope else { return Some(self.for_all.unwrap_or("the planner").into()) };
        let shared = self.holders.iter().find_map(|other| {
            let resource = scope.shared_resource(other.scope.as_ref()?)?;
            Some(format!("{}, which is using {}", other.spec.id, text::one_line(resource)))
        });
        shared.or(self.for_all.or(self.workers_are_busy.then_some("a free worker")).map(str::to_owned))
    }
}
